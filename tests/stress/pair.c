// SPDX-License-Identifier: GPL-2.0
/* Both ends of a conn on this host, which check the promises about callbacks. */
#include <linux/in.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "pair.h"

/* 192.0.2.1, which is guest a's. */
#define ADDRESS 0xc0000201

struct service {
	struct rdmaxport_fetch fetch;
	struct rdmaxport_msg reply;
	struct rdmaxport_rx *rx;
	struct rdmaxport_conn *conn;
	struct pair *pair;
};

static void perhaps_abort(struct pair *pair, struct rdmaxport_conn *conn)
{
	if (conn && pair->abort_one_in && !get_random_u32_below(pair->abort_one_in)) {
		atomic_inc(&pair->aborts);
		rdmaxport_abort(conn);
	}
}

static struct rdmaxport_data range(const struct bio_vec *bvec, u32 length)
{
	return (struct rdmaxport_data){ .bvec = bvec, .count = 2, .length = length };
}

static void served(struct service *service)
{
	CHECK(service->pair->server_open);
	perhaps_abort(service->pair, service->conn);
	atomic_dec(&service->pair->held);
	rdmaxport_release(service->rx);
}

static void replied(struct rdmaxport_msg *msg, int status)
{
	served(container_of(msg, struct service, reply));
}

/* The reply has what was fetched. */
static void fetched(struct rdmaxport_fetch *fetch, int status)
{
	struct service *service = container_of(fetch, struct service, fetch);

	service->reply = (struct rdmaxport_msg){ .data = fetch->to, .done = replied };
	if (status || !service->rx->is_call || rdmaxport_reply(service->rx, &service->reply))
		served(service);
}

static void serve(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx)
{
	struct service *service = (struct service *)rx->scratch;
	struct pair *pair = priv;

	CHECK(pair->server_open);
	atomic_inc(&pair->held);
	atomic_inc(&pair->delivered);
	*service = (struct service){
		.fetch = { .to = range(pair->sink, rx->data_len), .done = fetched },
		.rx = rx,
		.conn = conn,
		.pair = pair,
	};
	perhaps_abort(pair, conn);
	if (rdmaxport_fetch(rx, &service->fetch))
		served(service);
}

static int accept(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_request *request)
{
	struct pair *pair = priv;

	CHECK(pair->server_open);
	request->priv = pair;
	atomic_inc(&pair->servers);
	perhaps_abort(pair, conn);
	return 0;
}

static void server_event(void *priv, struct rdmaxport_conn *conn, enum rdmaxport_state state,
			 int reason)
{
	struct pair *pair = priv;

	CHECK(pair->server_open && reason != -EPROTO);
	perhaps_abort(pair, conn);
	if (state == RDMAXPORT_LOST)
		atomic_dec(&pair->servers);
}

static const struct rdmaxport_ops server_ops = {
	.accept = accept,
	.receive = serve,
	.event = server_event,
	.scratch_size = sizeof(struct service),
};

static void client_receive(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx)
{
	WARN(true, "stress: a message that nobody sent\n");
	rdmaxport_release(rx);
}

static void client_event(void *priv, struct rdmaxport_conn *conn, enum rdmaxport_state state,
			 int reason)
{
	struct pair *pair = priv;

	CHECK(pair->client_open && !atomic_read(&pair->client_losses) && reason != -EPROTO);
	perhaps_abort(pair, conn);
	if (state == RDMAXPORT_LOST)
		atomic_inc(&pair->client_losses);
	wake_up(&pair->changed);
}

static const struct rdmaxport_ops client_ops = { .receive = client_receive, .event = client_event };

static void call_done(struct rdmaxport_msg *msg, int status)
{
	struct pair_call *call = container_of(msg, struct pair_call, call.msg);
	struct pair *pair = call->pair;

	CHECK(pair->client_open && !atomic_read(&pair->client_losses) && call->busy);
	call->status = status;
	/* The sender reads the status once it sees this. */
	smp_store_release(&call->busy, false);
	perhaps_abort(pair, pair->client);
	wake_up(&pair->changed);
}

/* Does nothing while the last one of that index has not ended. */
int pair_send(struct pair *pair, unsigned int index, u32 length, bool is_call)
{
	struct pair_call *call = &pair->calls[index];
	int err;

	/* Pairs with call_done(). */
	if (smp_load_acquire(&call->busy))
		return -EBUSY;
	*call = (struct pair_call){
		.call.msg = { .data = range(pair->source, length), .done = call_done },
		.call.room = range(pair->room, length),
		.pair = pair,
		.busy = true,
	};
	err = is_call ? rdmaxport_call(pair->client, &call->call) :
			rdmaxport_send(pair->client, &call->call.msg);
	if (err)
		call->busy = false;
	return err;
}

bool pair_is_idle(const struct pair *pair)
{
	for (int i = 0; i < PAIR_CALLS; i++)
		/* Pairs with call_done(). */
		if (smp_load_acquire(&pair->calls[i].busy))
			return false;
	return true;
}

int pair_listen(struct pair *pair)
{
	struct rdmaxport_listener *listener;

	pair->server_open = true;
	listener = rdmaxport_listen(&(struct rdmaxport_listen_args){
		.port = pair->port, .ops = &server_ops, .priv = pair, .closes_conns = true });
	pair->listener = IS_ERR(listener) ? NULL : listener;
	pair->server_open = pair->listener;
	return PTR_ERR_OR_ZERO(listener);
}

void pair_unlisten(struct pair *pair)
{
	if (pair->listener)
		rdmaxport_unlisten(pair->listener);
	pair->listener = NULL;
	pair->server_open = false;
	CHECK(!atomic_read(&pair->servers) && !atomic_read(&pair->held));
}

int pair_connect(struct pair *pair, unsigned int loss_timeout_ms)
{
	struct sockaddr_storage peer = {};
	struct rdmaxport_conn *conn;

	*(struct sockaddr_in *)&peer = (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(pair->port),
		.sin_addr.s_addr = htonl(ADDRESS),
	};
	atomic_set(&pair->client_losses, 0);
	pair->client_open = true;
	conn = rdmaxport_connect(&(struct rdmaxport_connect_args){
		.peers = &peer, .peer_count = 1, .loss_timeout_ms = loss_timeout_ms,
		.ops = &client_ops, .priv = pair });
	pair->client = IS_ERR(conn) ? NULL : conn;
	pair->client_open = pair->client;
	return PTR_ERR_OR_ZERO(conn);
}

void pair_close(struct pair *pair)
{
	if (!pair->client)
		return;
	rdmaxport_close(pair->client);
	pair->client = NULL;
	pair->client_open = false;
	CHECK(pair_is_idle(pair) && atomic_read(&pair->client_losses) == 1);
}

struct pair *pair_new(u16 port)
{
	struct pair *pair = kzalloc(sizeof(*pair), GFP_KERNEL | __GFP_NOFAIL);

	pair->port = port;
	init_waitqueue_head(&pair->changed);
	for (int i = 0; i < 2; i++) {
		struct bio_vec *all[] = { &pair->source[i], &pair->sink[i], &pair->room[i] };

		for (int j = 0; j < ARRAY_SIZE(all); j++)
			bvec_set_virt(all[j], kzalloc(PAIR_BYTES / 2, GFP_KERNEL | __GFP_NOFAIL),
				      PAIR_BYTES / 2);
	}
	return pair;
}

void pair_free(struct pair *pair)
{
	for (int i = 0; i < 2; i++) {
		kfree(bvec_virt(&pair->source[i]));
		kfree(bvec_virt(&pair->sink[i]));
		kfree(bvec_virt(&pair->room[i]));
	}
	kfree(pair);
}
