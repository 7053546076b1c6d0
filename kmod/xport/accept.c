// SPDX-License-Identifier: GPL-2.0
/* From a peer's request to a link of some conn, and from its HELLO to the consumer's accept(). */
#include <linux/sched/mm.h>
#include <linux/wait_bit.h>
#include <rdma/ib_cm.h>

#include "xport/listener.h"
#include "xport/registry.h"

/* Links of one listener's conns that no consumer has taken yet, and how long each may take. */
#define MAX_PENDING		64
#define HANDSHAKE_TIMEOUT_MS	10000

void rdx_accept_forget_listener(struct rdmaxport_conn *conn)
{
	struct rdmaxport_listener *listener;

	spin_lock_bh(&conn->lock);
	listener = conn->listener;
	conn->listener = NULL;
	spin_unlock_bh(&conn->lock);
	if (!listener)
		return;
	atomic_sub(conn->pending, &listener->pending);
	rdx_listener_put(listener);
}

/* The conn has been reaped, so this does not wait. The listener may be gone after it. */
void rdx_accept_close(struct rdmaxport_conn *conn)
{
	atomic_t *to_close = &conn->closer->to_close;

	rdmaxport_close(conn);
	if (atomic_dec_and_test(to_close))
		wake_up_var(to_close);
}

static bool is_crowded(const struct rdmaxport_listener *listener)
{
	return atomic_read(&listener->pending) >= MAX_PENDING;
}

/* Returns false if the consumer could not be asked. */
static bool call_consumer(struct rdmaxport_conn *conn, int *refusal)
{
	struct rdmaxport_listener *listener = conn->listener;
	struct rdmaxport_request request = {
		.peer = &conn->peer.sa,
		.hello = conn->hello,
		.hello_len = conn->hello_len,
	};
	bool asked;

	/* The window depends on the ops, which last only while the listener is open. */
	down_read(&listener->accepting);
	asked = !listener->closed && !rdx_window_create(conn);
	if (asked) {
		/* The consumer's reference, which it may use before accept() returns. */
		kref_get(&conn->kref);
		*refusal = listener->ops->accept(listener->priv, conn, &request);
		conn->priv = request.priv;
		if (*refusal) {
			rdx_conn_put(conn);
		} else if (listener->closes_conns) {
			atomic_inc(&listener->to_close);
			WRITE_ONCE(conn->closer, listener);
		}
	}
	up_read(&listener->accepting);
	return asked;
}

static void ask(struct work_struct *work)
{
	struct rdmaxport_conn *conn = container_of(work, struct rdmaxport_conn, accept);
	int refusal = 0;
	bool asked = call_consumer(conn, &refusal);

	rdx_accept_forget_listener(conn);

	spin_lock_bh(&conn->lock);
	conn->asking = false;
	if (!asked) {
		rdx_conn_end(conn, -ECONNRESET, "the listener has gone, or memory is short");
	} else if (refusal) {
		rdx_conn_publish(conn, conn->refusal = refusal);
		conn->counters.requests_refused++;
		rdx_handshake_decided(conn, RDX_VERDICT_REFUSED);
		rdx_conn_end(conn, -ECONNREFUSED, "refused with code %d", refusal);
	} else {
		conn->owned = true;
		conn->down_since = jiffies;
		rdx_handshake_decided(conn, RDX_VERDICT_ACCEPTED);
	}
	rdx_conn_try_reap(conn);
	spin_unlock_bh(&conn->lock);
}

/* The conn is not reaped until the answer is in. */
void rdx_accept_ask(struct rdmaxport_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	conn->asking = true;
	INIT_WORK(&conn->accept, ask);
	queue_work(rdx_slow_wq, &conn->accept);
}

static struct rdmaxport_conn *make_conn(struct rdmaxport_listener *listener, struct rdma_cm_id *id,
					const struct rdx_connect *request)
{
	struct rdmaxport_conn *conn = rdx_conn_new(listener->net, listener->profile);
	int err;

	if (!conn)
		return ERR_PTR(-ENOMEM);

	conn->listener = listener;
	conn->accepted = true;
	conn->ops = listener->ops;
	conn->loss_timeout_ms = listener->loss_timeout_ms;
	conn->listening = listener->address;
	memcpy(conn->id, request->id, sizeof(conn->id));
	rdx_sockaddr_copy(&conn->peer, &id->route.addr.dst_addr);
	rdx_sockaddr_copy(&conn->addresses[0], &id->route.addr.src_addr);
	err = rdx_conn_start(conn);
	if (err) {
		rdx_conn_put(conn);
		return ERR_PTR(err);
	}
	/* Nothing can end the conn while the registry is locked and it has no link. */
	kref_get(&listener->kref);
	return conn;
}

static enum rdx_rejection start_lane(struct rdx_lane *lane, struct rdma_cm_id *id,
				     const struct rdma_conn_param *param)
{
	struct rdmaxport_conn *conn = lane->conn;
	struct rdx_lane *other;

	if (conn->state == RDMAXPORT_LOST)
		return conn->reason == -ECONNABORTED ? RDX_REJECT_CLOSED : RDX_REJECT_UNKNOWN;
	/* This side is up before the peer is, so this is not the conn that the peer knows. */
	if (lane->intent == RDX_INTENT_JOIN && conn->state == RDMAXPORT_CONNECTING)
		return RDX_REJECT_UNKNOWN;
	if (lane->generation <= conn->places[lane->place].generation)
		return RDX_REJECT_STALE;
	if (conn->lane_count == RDX_MAX_LANES || (conn->listener && is_crowded(conn->listener)))
		return RDX_REJECT_BUSY;

	if (conn->listener) {
		conn->pending++;
		atomic_inc(&conn->listener->pending);
	}
	rdx_for_each_lane(other, conn)
		if (other->place == lane->place && other->state < RDX_LANE_UP)
			rdx_link_fail(&other->link, -EALREADY, "the peer has asked again");
	rdx_lane_add(lane, HANDSHAKE_TIMEOUT_MS);
	rdx_link_answer(&lane->link, id, param);
	return 0;
}

static enum rdx_rejection join(struct rdmaxport_conn *conn, struct rdma_cm_id *id,
			       const struct rdma_conn_param *param,
			       const struct rdx_connect *request)
{
	struct rdx_settings *settings = rdx_settings_get(conn->profile);
	struct rdx_lane *lane = rdx_lane_new(conn, settings);
	enum rdx_rejection rejection = RDX_REJECT_FAILED;

	rdx_settings_put(settings);
	spin_lock_bh(&conn->lock);
	if (lane) {
		lane->intent = request->intent;
		lane->place = request->rail;
		lane->generation = le64_to_cpu(request->generation);
		rejection = start_lane(lane, id, param);
	}
	if (!conn->lane_count && !conn->owned && !conn->asking)
		rdx_conn_end(conn, -ENOMEM, "out of memory");
	spin_unlock_bh(&conn->lock);

	if (lane && rejection)
		rdx_lane_free(lane);
	return rejection;
}

/* With the registry locked, so that two rails that ask at once make one conn. */
static enum rdx_rejection admit(struct rdmaxport_listener *listener, struct rdma_cm_id *id,
				const struct rdma_conn_param *param,
				const struct rdx_connect *request)
{
	struct rdmaxport_conn *conn = rdx_registry_find(listener->net, listener->port, request->id);

	if (request->intent == RDX_INTENT_JOIN)
		return conn ? join(conn, id, param, request) : RDX_REJECT_UNKNOWN;
	if (conn && READ_ONCE(conn->state) != RDMAXPORT_LOST)
		return join(conn, id, param, request);

	if (is_crowded(listener))
		return RDX_REJECT_BUSY;
	conn = make_conn(listener, id, request);
	if (conn == ERR_PTR(-EUSERS))
		return RDX_REJECT_MAX_CONNS;
	if (conn == ERR_PTR(-ENOBUFS))
		return RDX_REJECT_MEMORY_LIMIT;
	return IS_ERR(conn) ? RDX_REJECT_FAILED : join(conn, id, param, request);
}

static enum rdx_rejection read_request(const struct rdma_conn_param *param,
				       struct rdx_connect *request)
{
	enum rdx_rejection rejection = rdx_greeting_check(param->private_data,
							  param->private_data_len);

	if (rejection)
		return rejection;
	if (param->private_data_len < sizeof(*request))
		return RDX_REJECT_MALFORMED;

	memcpy(request, param->private_data, sizeof(*request));
	if (request->rail >= RDX_MAX_RAILS || !request->generation ||
	    (request->intent != RDX_INTENT_NEW && request->intent != RDX_INTENT_JOIN))
		return RDX_REJECT_MALFORMED;
	return 0;
}

/* From the listener's handler. After an error nothing refers to @id, and rdma_cm frees it. */
int rdx_accept_request(struct rdmaxport_listener *listener, struct rdma_cm_id *id,
		       const struct rdma_conn_param *param)
{
	struct rdx_connect request;
	enum rdx_rejection rejection = read_request(param, &request);
	struct rdx_settings *settings;
	struct rdx_greeting reply;

	if (!rejection) {
		/* Writeback may be waiting for this link. */
		unsigned int noio = memalloc_noio_save();

		rdx_registry_lock();
		rejection = admit(listener, id, param, &request);
		rdx_registry_unlock();
		memalloc_noio_restore(noio);
	}
	if (!rejection)
		return 0;

	rdx_registry_count_refusal();
	settings = rdx_settings_get(listener->profile);
	rdx_log(settings->log_level, INFO, "refused a link from %pISpc with rejection %d",
		&id->route.addr.dst_addr, rejection);
	rdx_settings_put(settings);

	rdx_greeting_write(&reply, NULL, rejection);
	rdma_reject(id, &reply, sizeof(reply), IB_CM_REJ_CONSUMER_DEFINED);
	return -ECONNREFUSED;
}
