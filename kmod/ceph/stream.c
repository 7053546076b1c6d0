// SPDX-License-Identifier: GPL-2.0
/* A stream's life, from libceph's first call to the end of the link. */
#include <linux/log2.h>
#include <linux/wait_bit.h>

#include "ceph/ceph.h"
#include "ceph/list.h"
#include "ceph/stream.h"
#include "compat.h"
#include "config/profile.h"
#include "fabric/choose.h"
#include "mr/budget.h"

/* What receive_queue_len=auto means. */
#define OWN_RECEIVES		32
#define SHARED_RECEIVES		1024
#define FIRST_RECEIVES		4
/* Ceph's own default, and more than a device can queue with this many SGEs in each. */
#define MOST_SENDS		1024
/* Larger pieces are hard to come by on a host that is short of memory. */
#define SEGMENT_SIZE		max_t(u32, SZ_16K, PAGE_SIZE)

struct workqueue_struct *rdx_ceph_push_wq;
static atomic_t stream_count;

static void wake_owner(struct rdx_ceph_stream *stream)
{
	lockdep_assert_held(&stream->solo.lock);
	stream->has_news = false;
	/* libceph answers this by trying both to read and to write. */
	if (stream->owner)
		stream->owner->sk_data_ready(stream->owner);
}

static bool poll(struct rdx_poller *poller)
{
	struct rdx_ceph_stream *stream = container_of(poller, typeof(*stream), poller);
	struct rdx_solo *solo = &stream->solo;
	bool more = false;

	spin_lock_bh(&solo->lock);
	if (!rdx_ceph_status(stream)) {
		u64 before = solo->counters.completions;

		rdx_link_poll(&solo->link);
		if (stream->has_news)
			wake_owner(stream);
		more = rdx_poller_spins(poller, stream->polling_us,
					solo->counters.completions != before,
					&solo->counters.spins) ||
		       rdx_link_rearm(&solo->link);
	}
	spin_unlock_bh(&solo->lock);
	return more;
}

static int established(struct rdx_link *link, struct rdx_why *why)
{
	struct rdx_ceph_stream *stream = rdx_ceph_stream_of(link);

	stream->was_up = true;
	rdx_ceph_list_report(&link->peer, NULL, 0);
	spin_lock_bh(&stream->solo.lock);
	/* stopped() may have come first, if the link failed while it was connecting. */
	WRITE_ONCE(stream->solo.up, !rdx_link_failed(link));
	stream->solo.counters.links_made++;
	wake_owner(stream);
	spin_unlock_bh(&stream->solo.lock);
	rdx_poller_kick(&stream->poller);
	return 0;
}

static int negotiate(struct rdx_link *link, struct rdx_why *why)
{
	struct rdx_ceph_stream *stream = rdx_ceph_stream_of(link);
	bool was_met = link->connected;
	int err;

	if (!stream->exchange.sock) {
		if (rdx_ceph_list_health(&link->peer).paused)
			return rdx_refuse(why, -EALREADY, "its destination is paused after a fault");
		err = rdx_ceph_choose_source(stream, link->settings, &link->source, why);
		if (err < 0)
			return err;
		link->rail = err;
	}
	if (stream->terms.flags & RDMAXPORT_CEPH_CM) {
		rdx_link_leave_to_cm(link);
		return 0;
	}

	err = rdx_ceph_exchange(stream, why);
	return !err && link->connected && !was_met ? established(link, why) : err;
}

static void fit(struct rdx_link *link)
{
	const struct ib_device_attr *attrs = &link->device->attrs;
	const struct rdx_settings *settings = link->settings;
	bool shares = settings->srq && attrs->max_srq && !link->iwarp;
	int segments = max(shares ? attrs->max_srq_sge : attrs->max_recv_sge, 1);
	struct rdx_link_shape *shape = &link->shape;
	u32 receives = settings->receive_queue_len;

	if (settings->receive_queue_len == RDX_AUTO)
		receives = shares ? SHARED_RECEIVES : OWN_RECEIVES;
	shape->receives = min_t(u32, receives, shares ? attrs->max_srq_wr : attrs->max_qp_wr);
	shape->shared_queue = shares ? shape->receives : 0;
	/* On iWARP a SEND cannot wait for a buffer. */
	shape->first_receives = link->iwarp ? shape->receives : FIRST_RECEIVES;
	shape->segment_size = roundup_pow_of_two(DIV_ROUND_UP(shape->buffer_size, segments));
	shape->segment_size = max(shape->segment_size, SEGMENT_SIZE);
	shape->send_queue = min(settings->send_buffers, MOST_SENDS) + 1;
	shape->send_sges = min(attrs->max_send_sge, RDX_CEPH_MAX_SGES);
}

static void wake(struct rdx_link *link)
{
	rdx_poller_interrupt(&rdx_ceph_stream_of(link)->poller);
}

static void stopped(struct rdx_link *link)
{
	struct rdx_ceph_stream *stream = rdx_ceph_stream_of(link);

	rdx_ceph_report_end(stream);
	spin_lock_bh(&stream->solo.lock);
	WRITE_ONCE(stream->solo.up, false);
	rdx_ceph_receiver_stop(stream);
	wake_owner(stream);
	spin_unlock_bh(&stream->solo.lock);

	rdx_poller_stop(&stream->poller);
	cancel_work_sync(&stream->sender.push);
	cancel_delayed_work_sync(&stream->sender.late_push);
	cancel_delayed_work_sync(&stream->tick);
	rdx_ceph_exchange_end(stream);
}

static void free_stream(struct rcu_head *rcu)
{
	rdx_free(container_of(rcu, struct rdx_ceph_stream, rcu), sizeof(struct rdx_ceph_stream));
}

static void put(struct rdx_ceph_stream *stream)
{
	if (!refcount_dec_and_test(&stream->references))
		return;
	call_rcu(&stream->rcu, free_stream);
	if (atomic_dec_and_test(&stream_count))
		wake_up_var(&stream_count);
}

static void release(struct rdx_link *link)
{
	struct rdx_ceph_stream *stream = rdx_ceph_stream_of(link);

	rdx_solo_remove(&stream->solo);
	rdx_settings_put(link->settings);
	put_net(link->net);
	put(stream);
}

static const struct rdx_link_ops link_ops = {
	.negotiate = negotiate,
	.fit = fit,
	.equip = rdx_ceph_sender_equip,
	.established = established,
	.wake = wake,
	.lent = rdx_ceph_arrived,
	.completed = rdx_ceph_sent,
	.stopped = stopped,
	.fenced = rdx_ceph_sender_destroy,
	.release = release,
};

static void init_link(struct rdx_ceph_stream *stream, const union rdx_sockaddr *daemon)
{
	struct rdx_link *link = &stream->solo.link;

	link->ops = &link_ops;
	link->counters = &stream->solo.counters;
	link->settings = rdx_settings_get(stream->terms.profile);
	link->net = get_net(sock_net(stream->owner));
	link->peer = *daemon;
	link->routed = rdx_rail_is_routed(link->settings, &link->settings->rails.rail[0]);
	link->shape.buffer_size = stream->terms.buffer_size;
	link->shape.no_credits = true;
}

/* Starts to connect, and returns NULL only for lack of memory. Writeback may be waiting. */
struct rdx_ceph_stream *rdx_ceph_open(struct sock *owner, const union rdx_sockaddr *daemon,
				      const struct rdmaxport_ceph_destination *terms)
{
	struct rdx_ceph_stream *stream = rdx_alloc(sizeof(*stream), GFP_NOIO, NUMA_NO_NODE);
	struct rdx_solo *solo;

	if (!stream)
		return NULL;

	solo = &stream->solo;
	spin_lock_init(&solo->lock);
	strscpy(solo->profile, terms->profile, sizeof(solo->profile));
	stream->owner = owner;
	stream->terms = *terms;
	refcount_set(&stream->references, 2);
	rdx_poller_init(&stream->poller, poll);
	INIT_DELAYED_WORK(&stream->tick, rdx_ceph_tick);
	rdx_ceph_sender_init(stream);
	rdx_ceph_receiver_init(stream);
	init_link(stream, daemon);
	stream->polling_us = solo->link.settings->polling_us;

	atomic_inc(&stream_count);
	rdx_solo_add(solo);
	solo->link.vector = solo->number;
	/* The tick can fail the link, and stopped() cancels the tick, so they begin together. */
	spin_lock_bh(&solo->lock);
	queue_delayed_work(rdx_control_wq, &stream->tick, HZ);
	rdx_link_negotiate(&solo->link);
	spin_unlock_bh(&solo->lock);
	return stream;
}

/* The owner is not woken after this. */
void rdx_ceph_close(struct rdx_ceph_stream *stream)
{
	bool failed = rdx_link_failed(&stream->solo.link);

	/* libceph also drops a connect that is under way, to try another monitor. */
	if (failed || READ_ONCE(stream->was_up))
		rdx_ceph_expect_retry(failed);
	spin_lock_bh(&stream->solo.lock);
	stream->owner = NULL;
	spin_unlock_bh(&stream->solo.lock);
	rdx_link_fail(&stream->solo.link, -ESHUTDOWN, "libceph closed its socket");
	put(stream);
}

int rdx_ceph_streams_start(void)
{
	rdx_ceph_push_wq = alloc_workqueue("rdmaxport-ceph", RDX_WQ_PERCPU | WQ_MEM_RECLAIM, 0);
	return rdx_ceph_push_wq ? 0 : -ENOMEM;
}

/* Every socket has been closed, but links end in the core's workers, which call this module. */
void rdx_ceph_streams_stop(void)
{
	wait_var_event(&stream_count, !atomic_read(&stream_count));
	flush_workqueue(rdx_control_wq);
	destroy_workqueue(rdx_ceph_push_wq);
	rcu_barrier();
}
