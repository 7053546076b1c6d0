// SPDX-License-Identifier: GPL-2.0
/* Round trips: one message there and the same back, in turn. */
#include <linux/ktime.h>
#include <linux/slab.h>

#include "diag/diag.h"

struct ping {
	struct diag_session *session;
	struct rdmaxport_msg msg;
	struct rdmaxport_rx *echoed;	/* whose head @msg points to */
	bool busy;
	u64 sent_ns;
	u8 head[];
};

static void ping_done(struct rdmaxport_msg *msg, int status)
{
	struct ping *ping = container_of(msg, struct ping, msg);

	ping->busy = false;
	diag_count_done(ping->session, status);
	if (ping->echoed)
		rdmaxport_release(ping->echoed);
	ping->echoed = NULL;
}

static int ping_create(struct diag_session *session)
{
	struct ping *ping = kzalloc(struct_size(ping, head, session->size), GFP_KERNEL);

	if (!ping)
		return -ENOMEM;
	ping->session = session;
	ping->msg.head = ping->head;
	ping->msg.head_len = session->size;
	ping->msg.done = ping_done;
	session->state = ping;
	return 0;
}

static void ask(struct diag_session *session, u64 now)
{
	struct ping *ping = session->state;

	if (!diag_may_send(session))
		return diag_finish(session, 0, NULL);
	ping->sent_ns = now;
	ping->busy = !diag_send(session, &ping->msg);
	session->tally.sent += ping->busy;
}

static void ping_begin(struct diag_session *session)
{
	if (!session->responding)
		ask(session, session->tally.begun_ns);
}

static void take_echo(struct diag_session *session)
{
	struct ping *ping = session->state;
	u64 now = ktime_get_ns();

	diag_count_round_trip(session, now - ping->sent_ns);
	ask(session, now);
}

/* An answer carries the ack of its question, so the one message is free again by then. */
static void ping_receive(struct diag_session *session, struct rdmaxport_rx *rx)
{
	struct ping *ping = session->state;

	if (ping->busy || rx->head_len != session->size) {
		diag_finish(session, -EPROTO, "the peer spoke out of turn");
	} else if (!session->responding) {
		take_echo(session);
	} else {
		ping->msg.head = rx->head;
		ping->busy = !diag_send(session, &ping->msg);
		if (ping->busy) {
			ping->echoed = rx;
			return;
		}
	}
	rdmaxport_release(rx);
}

static void ping_destroy(struct diag_session *session)
{
	kfree(session->state);
}

const struct diag_test diag_ping = {
	.max_size = RDMAXPORT_MAX_HEAD,
	.max_depth = 1,
	.times_round_trips = true,
	.create = ping_create,
	.begin = ping_begin,
	.receive = ping_receive,
	.destroy = ping_destroy,
};
