// SPDX-License-Identifier: GPL-2.0
/*
 * Shared receive queues. One doubles its buffers when the device says that three
 * quarters are in use, and aims at half as many after each calm period. A posted
 * buffer cannot be taken back, so it shrinks as traffic or heartbeats use them.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "fabric/poller.h"
#include "mr/budget.h"
#include "mr/shared.h"

#define FEWEST_BUFFERS	32U
#define CALM_PERIOD	(2 * HZ)

static LIST_HEAD(queues);
static DEFINE_MUTEX(queues_mutex);

static void queue_event(struct ib_event *event, void *context)
{
	struct rdx_shared *shared = context;

	if (event->event != IB_EVENT_SRQ_LIMIT_REACHED)
		return;
	set_bit(0, &shared->ran_low);
	mod_delayed_work(rdx_control_wq, &shared->tend, 0);
}

static unsigned int fewest(const struct rdx_shared *shared)
{
	return min(FEWEST_BUFFERS, shared->kind.length);
}

static void fill(struct rdx_shared *shared)
{
	struct rdx_pool *pool = &shared->pool;

	while (READ_ONCE(pool->count) < shared->target) {
		struct rdx_buffer *buffer = NULL;

		if (READ_ONCE(pool->count) < fewest(shared))
			buffer = rdx_pool_grow(pool, GFP_KERNEL);
		else if (rdx_budget_spares(pool->size))
			buffer = rdx_pool_grow(pool, GFP_KERNEL | __GFP_NORETRY);
		if (!buffer)
			return;
		if (ib_post_srq_recv(shared->srq, &buffer->recv, NULL))
			return rdx_pool_drop(pool, buffer);
	}
}

/* The event comes once for each time that it is asked for. */
static int watch(struct rdx_shared *shared)
{
	struct ib_srq_attr attr = {
		.srq_limit = min(shared->target, READ_ONCE(shared->pool.count)) / 4,
	};

	return ib_modify_srq(shared->srq, &attr, IB_SRQ_LIMIT);
}

static void tend(struct work_struct *work)
{
	struct rdx_shared *shared = container_of(to_delayed_work(work), typeof(*shared), tend);
	unsigned int before = min(shared->target, READ_ONCE(shared->pool.count));
	bool ran_low = test_and_clear_bit(0, &shared->ran_low);
	unsigned int noio = memalloc_noio_save();

	WRITE_ONCE(shared->target,
		   clamp(ran_low ? before * 2 : before / 2, fewest(shared), shared->kind.length));
	fill(shared);
	queue_delayed_work(rdx_control_wq, &shared->tend, CALM_PERIOD);

	/* A queue that cannot grow would raise the event at every SEND, so it is left as it is. */
	if (!ran_low || min(shared->target, READ_ONCE(shared->pool.count)) > before)
		watch(shared);
	memalloc_noio_restore(noio);
}

/* No queue pair uses it, so no event comes. */
static void destroy(struct rdx_shared *shared)
{
	cancel_delayed_work_sync(&shared->tend);
	if (shared->srq)
		ib_destroy_srq(shared->srq);
	cancel_delayed_work_sync(&shared->tend);
	rdx_pool_destroy(&shared->pool);
	if (shared->pd)
		ib_dealloc_pd(shared->pd);
	kfree(shared);
}

static int equip(struct rdx_shared *shared, struct ib_device *device)
{
	const struct rdx_shared_kind *kind = &shared->kind;
	struct ib_srq_init_attr attr = {
		.event_handler = queue_event,
		.srq_context = shared,
		.attr.max_wr = kind->length,
		.attr.max_sge = DIV_ROUND_UP(kind->buffer_size, kind->segment_size),
		.srq_type = IB_SRQT_BASIC,
	};
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	struct ib_srq *srq;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	shared->pd = pd;
	srq = ib_create_srq(pd, &attr);
	if (IS_ERR(srq))
		return PTR_ERR(srq);
	shared->srq = srq;

	rdx_pool_init(&shared->pool, pd, kind->buffer_size, kind->segment_size, DMA_FROM_DEVICE);
	shared->target = fewest(shared);
	fill(shared);
	return shared->pool.count == shared->target ? watch(shared) : -ENOMEM;
}

static struct rdx_shared *create(struct ib_device *device, const struct rdx_shared_kind *kind)
{
	struct rdx_shared *shared;
	int err;

	shared = kzalloc_node(sizeof(*shared), GFP_KERNEL, ibdev_to_node(device));
	if (!shared)
		return ERR_PTR(-ENOMEM);
	shared->kind = *kind;
	INIT_DELAYED_WORK(&shared->tend, tend);
	err = equip(shared, device);
	if (err) {
		destroy(shared);
		return ERR_PTR(err);
	}
	list_add(&shared->node, &queues);
	return shared;
}

static bool is_same_kind(const struct rdx_shared_kind *a, const struct rdx_shared_kind *b)
{
	return a->buffer_size == b->buffer_size && a->segment_size == b->segment_size &&
	       a->length == b->length && a->lends == b->lends;
}

/*
 * Some drivers never complete the receive that a dying queue pair had begun. A queue that
 * may have lost half of its buffers in that way takes no more links, and goes with its last.
 */
static struct rdx_shared *find(struct ib_device *device, const struct rdx_shared_kind *kind)
{
	struct rdx_shared *shared;

	list_for_each_entry(shared, &queues, node)
		if (shared->pd->device == device && is_same_kind(&shared->kind, kind) &&
		    shared->doubtful < kind->length / 2)
			return shared;
	return NULL;
}

/* The caller is a tenant of the device until it has left the queue. */
struct rdx_shared *rdx_shared_enter(struct ib_device *device, const struct rdx_shared_kind *kind)
{
	struct rdx_shared *shared;

	mutex_lock(&queues_mutex);
	shared = find(device, kind) ?: create(device, kind);
	if (!IS_ERR(shared))
		shared->links++;
	mutex_unlock(&queues_mutex);
	return shared;
}

/* The link's queue pair and memory regions are gone. */
void rdx_shared_leave(struct rdx_shared *shared, unsigned int doubtful)
{
	mutex_lock(&queues_mutex);
	shared->doubtful = min(shared->doubtful + doubtful, shared->kind.length);
	if (!--shared->links) {
		list_del(&shared->node);
		destroy(shared);
	}
	mutex_unlock(&queues_mutex);
}

unsigned long rdx_shared_buffers(void)
{
	struct rdx_shared *shared;
	unsigned long count = 0;

	mutex_lock(&queues_mutex);
	list_for_each_entry(shared, &queues, node)
		count += READ_ONCE(shared->pool.count);
	mutex_unlock(&queues_mutex);
	return count;
}
