// SPDX-License-Identifier: GPL-2.0
/*
 * Shared receive queues. One doubles its buffers when the device says that three quarters are in
 * use. It aims at half as many after a period in which no clock tick used a quarter of those. A
 * posted buffer cannot be taken back, so it shrinks as traffic or heartbeats use them.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "base/workqueue.h"
#include "mr/budget.h"
#include "mr/srq.h"

#define FEWEST_BUFFERS	32U
#define LINKS_PER_BUFFER 4
#define CALM_PERIOD	(2 * HZ)

static LIST_HEAD(queues);
static DEFINE_MUTEX(srq_mutex);

static void queue_event(struct ib_event *event, void *context)
{
	struct rdx_srq *srq = context;

	if (event->event != IB_EVENT_SRQ_LIMIT_REACHED)
		return;
	set_bit(0, &srq->ran_low);
	mod_delayed_work(rdx_control_wq, &srq->resize, 0);
}

static unsigned int fewest(const struct rdx_srq *srq)
{
	return min(FEWEST_BUFFERS + READ_ONCE(srq->links) / LINKS_PER_BUFFER, srq->kind.length);
}

static void fill(struct rdx_srq *srq)
{
	struct rdx_pool *pool = &srq->pool;

	while (READ_ONCE(pool->count) < srq->target) {
		struct rdx_buffer *buffer = NULL;

		if (READ_ONCE(pool->count) < FEWEST_BUFFERS)
			buffer = rdx_pool_grow(pool, GFP_KERNEL);
		else if (rdx_budget_spares(pool->size))
			buffer = rdx_pool_grow(pool, GFP_KERNEL | __GFP_NORETRY);
		if (!buffer)
			return;
		if (ib_post_srq_recv(srq->ibsrq, &buffer->recv, NULL))
			return rdx_pool_drop(pool, buffer);
	}
}

/* Arms the limit event, which the device disarms each time that it fires. */
static int watch(struct rdx_srq *srq)
{
	struct ib_srq_attr attr = {
		.srq_limit = min(srq->target, READ_ONCE(srq->pool.count)) / 4,
	};

	return ib_modify_srq(srq->ibsrq, &attr, IB_SRQ_LIMIT);
}

/*
 * The queue has run low. Nothing says which buffers went with dead queue pairs, so only a new queue
 * gets them back. That is worth its links if the deaths can explain the gap and the traffic cannot.
 */
static bool has_lost_buffers(const struct rdx_srq *srq, unsigned int used)
{
	unsigned int count = READ_ONCE(srq->pool.count);

	return READ_ONCE(srq->doubtful) >= count / 2 && used < count / 4;
}

void rdx_srq_retire(struct rdx_srq *srq)
{
	WRITE_ONCE(srq->retired, true);
}

static void resize(struct work_struct *work)
{
	struct rdx_srq *srq = container_of(to_delayed_work(work), typeof(*srq), resize);
	unsigned int before = min(srq->target, READ_ONCE(srq->pool.count));
	bool ran_low = test_and_clear_bit(0, &srq->ran_low);
	unsigned int used = xchg(&srq->most_used, 0), noio = memalloc_noio_save();
	unsigned int wanted = ran_low ? before * 2 : clamp(4 * used, before / 2, before);

	if (ran_low && has_lost_buffers(srq, used))
		rdx_srq_retire(srq);
	WRITE_ONCE(srq->target, clamp(wanted, fewest(srq), srq->kind.length));
	fill(srq);
	queue_delayed_work(rdx_control_wq, &srq->resize, CALM_PERIOD);

	/* A queue that cannot grow would raise the event at every SEND, so it is left as it is. */
	if (!ran_low || min(srq->target, READ_ONCE(srq->pool.count)) > before)
		watch(srq);
	memalloc_noio_restore(noio);
}

/* No queue pair uses it, so no event comes. */
static void destroy(struct rdx_srq *srq)
{
	cancel_delayed_work_sync(&srq->resize);
	if (srq->ibsrq)
		ib_destroy_srq(srq->ibsrq);
	cancel_delayed_work_sync(&srq->resize);
	rdx_pool_destroy(&srq->pool);
	if (srq->pd)
		ib_dealloc_pd(srq->pd);
	kfree(srq);
}

static int create_queue(struct rdx_srq *srq, struct ib_device *device)
{
	const struct rdx_srq_kind *kind = &srq->kind;
	struct ib_srq_init_attr attr = {
		.event_handler = queue_event,
		.srq_context = srq,
		.attr.max_wr = kind->length,
		.attr.max_sge = DIV_ROUND_UP(kind->buffer_size, kind->segment_size),
		.srq_type = IB_SRQT_BASIC,
	};
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	struct ib_srq *ibsrq;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	srq->pd = pd;
	ibsrq = ib_create_srq(pd, &attr);
	if (IS_ERR(ibsrq))
		return PTR_ERR(ibsrq);
	srq->ibsrq = ibsrq;

	rdx_pool_init(&srq->pool, pd, kind->buffer_size, kind->segment_size, DMA_FROM_DEVICE);
	srq->target = fewest(srq);
	fill(srq);
	return srq->pool.count == srq->target ? watch(srq) : -ENOMEM;
}

static struct rdx_srq *create(struct ib_device *device, const struct rdx_srq_kind *kind)
{
	struct rdx_srq *srq;
	int err;

	srq = kzalloc_node(sizeof(*srq), GFP_KERNEL, ibdev_to_node(device));
	if (!srq)
		return ERR_PTR(-ENOMEM);
	srq->kind = *kind;
	INIT_DELAYED_WORK(&srq->resize, resize);
	err = create_queue(srq, device);
	if (err) {
		destroy(srq);
		return ERR_PTR(err);
	}
	list_add(&srq->node, &queues);
	return srq;
}

static bool is_same_kind(const struct rdx_srq_kind *a, const struct rdx_srq_kind *b)
{
	return a->buffer_size == b->buffer_size && a->segment_size == b->segment_size &&
	       a->length == b->length && a->lends == b->lends;
}

/*
 * Some drivers never complete the receive that a dying queue pair had begun. A queue that
 * may have lost half of its buffers in that way takes no more links, and goes with its last.
 */
static struct rdx_srq *find(struct ib_device *device, const struct rdx_srq_kind *kind)
{
	struct rdx_srq *srq;

	list_for_each_entry(srq, &queues, node)
		if (srq->pd->device == device && is_same_kind(&srq->kind, kind) &&
		    srq->doubtful < kind->length / 2 && !READ_ONCE(srq->retired))
			return srq;
	return NULL;
}

/* The caller stays attached to the device until after rdx_srq_put(). */
struct rdx_srq *rdx_srq_get(struct ib_device *device, const struct rdx_srq_kind *kind)
{
	struct rdx_srq *srq;

	mutex_lock(&srq_mutex);
	srq = find(device, kind) ?: create(device, kind);
	if (!IS_ERR(srq))
		WRITE_ONCE(srq->links, srq->links + 1);
	mutex_unlock(&srq_mutex);
	return srq;
}

/* The link's queue pair and memory regions are gone. */
void rdx_srq_put(struct rdx_srq *srq, unsigned int doubtful)
{
	mutex_lock(&srq_mutex);
	WRITE_ONCE(srq->doubtful, min(srq->doubtful + doubtful, srq->kind.length));
	WRITE_ONCE(srq->links, srq->links - 1);
	if (!srq->links) {
		list_del(&srq->node);
		destroy(srq);
	}
	mutex_unlock(&srq_mutex);
}

unsigned long rdx_srq_buffers(void)
{
	struct rdx_srq *srq;
	unsigned long count = 0;

	mutex_lock(&srq_mutex);
	list_for_each_entry(srq, &queues, node)
		count += READ_ONCE(srq->pool.count);
	mutex_unlock(&srq_mutex);
	return count;
}
