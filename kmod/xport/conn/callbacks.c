// SPDX-License-Identifier: GPL-2.0
/*
 * One frame can bring a whole window of messages, or of acks. If a slow consumer had them all in
 * one pass, the links would send no heartbeat meanwhile, and the peer would give them up. So once a
 * pass has had its time, callbacks wait for later passes, in their order, and the links go on.
 */
#include "xport/conn/conn.h"

#define PASS_MS 2

void rdx_callback_defer(struct rdmaxport_conn *conn, struct rdx_callback *callback,
			rdx_callback_fn *run)
{
	struct rdx_callbacks *callbacks = &conn->callbacks;

	*callback = (struct rdx_callback){ .run = run };
	*(callbacks->first ? callbacks->end : &callbacks->first) = callback;
	callbacks->end = &callback->next;
	conn->counters.callbacks_deferred++;
}

/* Runs as many as it has time for, or all if the conn is lost. */
void rdx_callbacks_begin_pass(struct rdmaxport_conn *conn)
{
	struct rdx_callbacks *callbacks = &conn->callbacks;
	struct rdx_callback *callback;

	lockdep_assert_held(&conn->lock);
	callbacks->deadline = jiffies + msecs_to_jiffies(PASS_MS);
	callbacks->is_deferring = false;
	while (unlikely(callbacks->first) && !callbacks->is_deferring) {
		callback = callbacks->first;
		callbacks->first = callback->next;
		rdx_inbox_heed_abort(conn);
		rdx_conn_call_back(conn, callback, callback->run);
	}
}
