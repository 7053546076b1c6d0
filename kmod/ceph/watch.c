// SPDX-License-Identifier: GPL-2.0
/* Looking at a stream once a second, and telling the operator why one has ended. */
#include <linux/sched/mm.h>

#include "ceph/list.h"
#include "ceph/stream.h"
#include "config/profile.h"

/* rdma_cm would try a silent daemon for over a minute, and TCP for two. */
#define CONNECT_SECONDS	12
/* libceph would repeat a SEND that is too long many times a second, and daemons die of that. */
#define MISMATCH_PAUSE	(30 * HZ)

/* A stream cannot move, so it ends and libceph opens another: but only if that one has a source. */
static void follow_settings(struct rdx_ceph_stream *stream)
{
	struct rdx_settings *settings = rdx_settings_get(stream->solo.profile);
	struct rdx_link *link = &stream->solo.link;
	struct rdx_source source;
	struct rdx_why why;

	if (settings->fingerprint == link->settings->fingerprint)
		why.text[0] = '\0';
	else if (rdx_ceph_choose_source(stream, settings, &source, &why) >= 0)
		rdx_link_fail(link, -EALREADY, "the settings have changed");

	spin_lock_bh(&stream->solo.lock);
	stream->polling_us = settings->polling_us;
	strscpy(stream->solo.problem.text, rdx_link_failed(link) ? "" : why.text, sizeof(why.text));
	spin_unlock_bh(&stream->solo.lock);
	rdx_settings_put(settings);
}

static void follow_list(struct rdx_ceph_stream *stream)
{
	struct rdx_link *link = &stream->solo.link;
	struct rdmaxport_ceph_destination terms;

	if (!rdx_ceph_list_find(&link->peer, &terms) || terms.flags != stream->terms.flags ||
	    terms.buffer_size != stream->terms.buffer_size ||
	    strcmp(terms.profile, stream->terms.profile))
		rdx_link_fail(link, -EALREADY, "its destination has changed");
}

void rdx_ceph_tick(struct work_struct *work)
{
	struct rdx_ceph_stream *stream = container_of(to_delayed_work(work), typeof(*stream), tick);
	unsigned int noio = memalloc_noio_save();
	struct rdx_solo *solo = &stream->solo;
	int status;

	spin_lock_bh(&solo->lock);
	status = rdx_ceph_status(stream);
	if (!status) {
		rdx_ceph_sender_tick(stream);
		rdx_ceph_receiver_tick(stream);
	}
	spin_unlock_bh(&solo->lock);

	if (status == -EAGAIN && time_is_before_jiffies(solo->born + CONNECT_SECONDS * HZ))
		rdx_link_fail(&solo->link, -ETIMEDOUT, "the daemon has not answered in %u s",
			      CONNECT_SECONDS);
	follow_list(stream);
	follow_settings(stream);
	memalloc_noio_restore(noio);
	queue_delayed_work(rdx_control_wq, &stream->tick, round_jiffies_relative(HZ));
}

static void add_advice(const struct rdx_ceph_stream *stream, struct rdx_why *why)
{
	const struct rdx_link *link = &stream->solo.link;

	if (link->error == -EMSGSIZE)
		rdx_why_add(why,
			    "; the buffer size of %s is %u, and must equal the daemon's ms_async_rdma_buffer_size: add it again with --buffer-size",
			    stream->terms.destination, stream->terms.buffer_size);
	else if (link->error == -ECONNREFUSED && (stream->terms.flags & RDMAXPORT_CEPH_CM))
		rdx_why_add(why,
			    "; the daemon is down, speaks TCP, or lacks the ms_async_rdma_cm=true that --cm is for");
	else if (link->error == -ECONNREFUSED)
		rdx_why_add(why,
			    "; the daemon is down, or has ms_async_rdma_cm=true and needs --cm");
}

/* Daemons close connections that are idle, or that they have no more use for. */
static bool ended_in_the_normal_way(const struct rdx_ceph_stream *stream)
{
	int err = stream->solo.link.error;

	return err == -ESHUTDOWN || err == -EALREADY || (err == -ECONNRESET && stream->was_up);
}

void rdx_ceph_report_end(struct rdx_ceph_stream *stream)
{
	struct rdx_settings *settings = rdx_settings_get(stream->solo.profile);
	struct rdx_link *link = &stream->solo.link;

	if (ended_in_the_normal_way(stream)) {
		rdx_log(settings->log_level, INFO, "Ceph at %pISpc: %s", &link->peer,
			link->why.text);
	} else {
		add_advice(stream, &link->why);
		rdx_log(settings->log_level, WARN, "Ceph at %pISpc: %s", &link->peer,
			link->why.text);
		rdx_ceph_list_report(&link->peer, link->why.text,
				     link->error == -EMSGSIZE ? MISMATCH_PAUSE : 0);
		spin_lock_bh(&stream->solo.lock);
		stream->solo.counters.connect_failures += !stream->was_up;
		stream->solo.counters.protocol_errors += link->error == -EPROTO;
		spin_unlock_bh(&stream->solo.lock);
	}
	rdx_settings_put(settings);
}
