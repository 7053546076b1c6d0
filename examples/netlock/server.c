// SPDX-License-Identifier: GPL-2.0
/* Grants locks in the order of asking. A client's locks end with its conn. */
#define pr_fmt(format) "netlock: " format

#include <linux/module.h>
#include <linux/workqueue.h>
#include <rdmaxport.h>

#include "protocol.h"

struct claim {
	struct rdmaxport_conn *conn;	/* NULL for a lock that is free */
	u64 ticket;
};

/* In the scratch of its rx. Whoever takes it off the list releases the rx. */
struct waiter {
	struct list_head node;
	struct claim claim;
	struct claim *holder;
	struct rdmaxport_msg reply;
};

static struct rdmaxport_listener *listener;
static DEFINE_SPINLOCK(state_lock);	/* guards the next two */
static struct claim holders[NETLOCK_LOCKS];
static LIST_HEAD(waiters);

static struct rdmaxport_rx *rx_of(struct waiter *waiter)
{
	return container_of((void *)waiter, struct rdmaxport_rx, scratch);
}

static void replied(struct rdmaxport_msg *reply, int status)
{
	rdmaxport_release(rx_of(container_of(reply, struct waiter, reply)));
}

static struct waiter *take_winner(void)
{
	struct waiter *waiter, *winner = NULL;

	spin_lock_bh(&state_lock);
	list_for_each_entry(waiter, &waiters, node) {
		if (!waiter->holder->conn) {
			winner = waiter;
			*winner->holder = winner->claim;
			list_del_init(&winner->node);
			break;
		}
	}
	spin_unlock_bh(&state_lock);
	return winner;
}

/* Unlike a callback, this may sleep before it replies: to write the grant to a journal, say. */
static void grant(struct work_struct *work)
{
	struct waiter *waiter;

	while ((waiter = take_winner())) {
		waiter->reply = (struct rdmaxport_msg){ .done = replied };
		if (rdmaxport_reply(rx_of(waiter), &waiter->reply))
			rdmaxport_release(rx_of(waiter));
	}
}

static DECLARE_WORK(grant_work, grant);

static void receive(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx)
{
	const struct netlock_request *request = rx->head;
	struct waiter *waiter = (void *)rx->scratch;

	if (rx->head_len != sizeof(*request) || le64_to_cpu(request->lock) >= NETLOCK_LOCKS ||
	    rx->type != (rx->is_call ? NETLOCK_LOCK : NETLOCK_UNLOCK)) {
		rdmaxport_abort(conn);
		return rdmaxport_release(rx);
	}
	waiter->claim = (struct claim){ conn, le64_to_cpu(request->ticket) };
	waiter->holder = &holders[le64_to_cpu(request->lock)];

	spin_lock_bh(&state_lock);
	if (rx->is_call) {
		list_add_tail(&waiter->node, &waiters);
	} else {
		if (waiter->holder->conn == conn && waiter->holder->ticket == waiter->claim.ticket)
			waiter->holder->conn = NULL;
		rdmaxport_release(rx);
	}
	spin_unlock_bh(&state_lock);
	schedule_work(&grant_work);
}

static void dismiss(struct waiter *waiter)
{
	list_del_init(&waiter->node);
	rdmaxport_release(rx_of(waiter));
}

/* If the worker has been quicker, the client's unlock follows this. */
static void cancelled(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx)
{
	struct waiter *waiter = (void *)rx->scratch;

	spin_lock_bh(&state_lock);
	if (!list_empty(&waiter->node))
		dismiss(waiter);
	spin_unlock_bh(&state_lock);
}

static void event(void *priv, struct rdmaxport_conn *conn, enum rdmaxport_state state, int reason)
{
	struct waiter *waiter, *next;
	unsigned int lock;

	if (state != RDMAXPORT_LOST)
		return;
	spin_lock_bh(&state_lock);
	for (lock = 0; lock < NETLOCK_LOCKS; lock++)
		if (holders[lock].conn == conn)
			holders[lock].conn = NULL;
	list_for_each_entry_safe(waiter, next, &waiters, node)
		if (waiter->claim.conn == conn)
			dismiss(waiter);
	spin_unlock_bh(&state_lock);
	schedule_work(&grant_work);
}

/* A client that is refused hears the answer too, and so which version is spoken here. */
static int accept(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_request *request)
{
	const struct netlock_hello *hello = request->hello;
	struct netlock_hello *answer = request->answer;

	if (request->hello_len < sizeof(*hello) || request->answer_room < sizeof(*answer))
		return -EPROTO;
	answer->version = cpu_to_le32(NETLOCK_VERSION);
	request->answer_len = sizeof(*answer);
	if (hello->version != answer->version)
		return -EPROTONOSUPPORT;
	pr_info("%pISc is a client, with key \"%s\"\n", request->peer, request->key);
	return 0;
}

static const struct rdmaxport_ops ops = {
	.accept = accept,
	.receive = receive,
	.cancelled = cancelled,
	.event = event,
	.scratch_size = sizeof(struct waiter),
	.urgent_window = 8,
};

static int __init server_init(void)
{
	listener = rdmaxport_listen(&(struct rdmaxport_listen_args){
		.port = NETLOCK_PORT,
		.ops = &ops,
		.closes_conns = true,
	});
	return PTR_ERR_OR_ZERO(listener);
}
module_init(server_init);

static void __exit server_exit(void)
{
	rdmaxport_unlisten(listener);
	flush_work(&grant_work);
}
module_exit(server_exit);

MODULE_DESCRIPTION("rdmaxport example: a lock server");
MODULE_LICENSE("GPL");
