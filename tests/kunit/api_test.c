// SPDX-License-Identifier: GPL-2.0
/* The promises of rdmaxport.h, kept to a consumer that talks to itself over a real device. */
#include <kunit/test.h>
#include <linux/bvec.h>
#include <linux/delay.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "rdmaxport.h"

static char *address = "192.0.2.1";
module_param(address, charp, 0);
MODULE_PARM_DESC(address, "An IPv4 address of one of this host's RDMA devices");

#define MSGS		700
#define PATIENCE	(60 * HZ)
#define NOT_YET		1
#define DATA_PAGES	8
#define DATA_BYTES	(DATA_PAGES * PAGE_SIZE)

#define AWAIT(test, condition) \
	KUNIT_ASSERT_TRUE_MSG(test, wait_event_timeout(changed, condition, PATIENCE), #condition)

struct end {
	struct rdmaxport_conn *conn;
	struct rdmaxport_rx *held[MSGS];
	int received;
	int dones;
	int dones_when_lost;
	int losses;
	int reason;
	bool abort_on_receive;
};

struct parcel {
	struct rdmaxport_msg msg;
	struct end *end;
	int status;
};

struct errand {
	struct rdmaxport_fetch fetch;
	int status;
};

static struct {
	struct rdmaxport_listener *listener;
	u16 port;
	int refusal;
	char hello[RDMAXPORT_MAX_HELLO];
	u32 hello_len;
	struct end client, server;
	struct parcel parcels[2 * MSGS];
	struct errand errands[2];
	struct bio_vec source, sink;
	struct rdmaxport_info info;
} *t;

static DECLARE_WAIT_QUEUE_HEAD(changed);

static int accept(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_request *request)
{
	might_sleep();
	memcpy(t->hello, request->hello, request->hello_len);
	t->hello_len = request->hello_len;
	request->priv = &t->server;
	if (!t->refusal)
		WRITE_ONCE(t->server.conn, conn);
	wake_up(&changed);
	return t->refusal;
}

static void receive(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx)
{
	struct end *end = priv;

	end->held[end->received] = rx;
	/* The test reads the rx once it sees the count. */
	smp_store_release(&end->received, end->received + 1);
	if (end->abort_on_receive)
		rdmaxport_abort(conn);
	wake_up(&changed);
}

static void event(void *priv, struct rdmaxport_conn *conn, enum rdmaxport_state state, int reason)
{
	struct end *end = priv;

	if (state == RDMAXPORT_LOST) {
		end->reason = reason;
		end->dones_when_lost = end->dones;
		end->losses++;
	}
	wake_up(&changed);
}

static const struct rdmaxport_ops ops = { .accept = accept, .receive = receive, .event = event };

static void parcel_done(struct rdmaxport_msg *msg, int status)
{
	struct parcel *parcel = container_of(msg, struct parcel, msg);

	parcel->status = status;
	parcel->end->dones++;
	wake_up(&changed);
}

static void errand_done(struct rdmaxport_fetch *fetch, int status)
{
	container_of(fetch, struct errand, fetch)->status = status;
	wake_up(&changed);
}

static struct parcel *prepare(struct end *end, int number, u32 data_len)
{
	t->parcels[number] = (struct parcel){
		.msg.type = number,
		.msg.head = "head",
		.msg.head_len = 4,
		.msg.data = { .bvec = &t->source, .count = 1, .length = data_len },
		.msg.done = parcel_done,
		.end = end,
		.status = NOT_YET,
	};
	return &t->parcels[number];
}

static struct parcel *send(struct kunit *test, struct end *end, int number, u32 data_len)
{
	KUNIT_ASSERT_EQ(test, rdmaxport_send(end->conn, &prepare(end, number, data_len)->msg), 0);
	return &t->parcels[number];
}

static int start_fetch(int index, struct rdmaxport_rx *rx, u32 offset, u32 length)
{
	t->errands[index] = (struct errand){
		.fetch.offset = offset,
		.fetch.to = { .bvec = &t->sink, .count = 1, .offset = offset % DATA_BYTES,
			      .length = length },
		.fetch.done = errand_done,
		.status = NOT_YET,
	};
	return rdmaxport_fetch(rx, &t->errands[index].fetch);
}

static void release(struct end *end, int index)
{
	rdmaxport_release(end->held[index]);
	end->held[index] = NULL;
}

static void close_end(struct end *end)
{
	if (end->conn)
		rdmaxport_close(end->conn);
	end->conn = NULL;
}

static struct rdmaxport_conn *dial(u16 port, const void *hello, u32 hello_len, u32 timeout_ms)
{
	struct sockaddr_storage peer = {};

	*(struct sockaddr_in *)&peer = (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = in_aton(address),
	};
	return rdmaxport_connect(&(struct rdmaxport_connect_args){
		.peers = &peer,
		.peer_count = 1,
		.hello = hello,
		.hello_len = hello_len,
		.loss_timeout_ms = timeout_ms,
		.ops = &ops,
		.priv = &t->client,
	});
}

static void start_client(struct kunit *test, u16 port, u32 timeout_ms)
{
	struct rdmaxport_conn *conn = dial(port, "hello", 5, timeout_ms);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, conn);
	t->client.conn = conn;
}

static bool is_up(struct end *end)
{
	if (!READ_ONCE(end->conn))
		return false;
	rdmaxport_query(end->conn, &t->info);
	return t->info.state == RDMAXPORT_UP;
}

/* Returns the window. */
static int connect(struct kunit *test)
{
	start_client(test, t->port, 0);
	AWAIT(test, is_up(&t->client) && is_up(&t->server));
	KUNIT_ASSERT_LT(test, t->info.window, MSGS - 10);
	return t->info.window;
}

static void messages_wait_for_the_conn_and_keep_their_order(struct kunit *test)
{
	int err = 0, dones;

	start_client(test, t->port, 0);
	/* With interrupts off nothing else runs on this CPU, and no lock may sleep. */
	local_irq_disable();
	for (int i = 0; i < 100; i++)
		err |= rdmaxport_send(t->client.conn, &prepare(&t->client, i, 0)->msg);
	rdmaxport_query(t->client.conn, &t->info);
	dones = t->info.state == RDMAXPORT_CONNECTING ? t->client.dones : 0;
	local_irq_enable();
	KUNIT_ASSERT_EQ(test, err | dones, 0);

	AWAIT(test, t->client.dones == 100);
	KUNIT_EXPECT_EQ(test, t->hello_len, 5);
	KUNIT_EXPECT_MEMEQ(test, t->hello, "hello", 5);
	for (int i = 0; i < 100; i++) {
		KUNIT_EXPECT_EQ(test, t->parcels[i].status, 0);
		KUNIT_EXPECT_EQ(test, t->server.held[i]->type, i);
		KUNIT_EXPECT_MEMEQ(test, t->server.held[i]->head, "head", 4);
	}
}

static void data_is_done_when_released(struct kunit *test)
{
	static const u32 lengths[] = { 1000, DATA_BYTES };

	connect(test);
	for (int i = 0; i < 2; i++) {
		struct parcel *fetched = send(test, &t->client, 2 * i, lengths[i]);
		struct parcel *ignored = send(test, &t->client, 2 * i + 1, lengths[i]);
		struct rdmaxport_rx *rx;

		AWAIT(test, t->server.received == 2 * i + 2);
		release(&t->server, 2 * i + 1);
		AWAIT(test, ignored->status != NOT_YET);
		KUNIT_EXPECT_EQ(test, ignored->status, RDMAXPORT_UNFETCHED);
		KUNIT_EXPECT_EQ(test, fetched->status, NOT_YET);

		/* In two parts, and released before either is here. */
		rx = t->server.held[2 * i];
		memset(bvec_virt(&t->sink), 0, DATA_BYTES);
		KUNIT_EXPECT_EQ(test, start_fetch(0, rx, 1, lengths[i]), -ERANGE);
		KUNIT_ASSERT_EQ(test, start_fetch(0, rx, 333, lengths[i] - 333), 0);
		KUNIT_ASSERT_EQ(test, start_fetch(1, rx, 0, 333), 0);
		release(&t->server, 2 * i);
		AWAIT(test, fetched->status != NOT_YET);
		KUNIT_EXPECT_EQ(test, fetched->status | t->errands[0].status | t->errands[1].status,
				0);
		KUNIT_EXPECT_MEMEQ(test, bvec_virt(&t->sink), bvec_virt(&t->source), lengths[i]);
	}
}

static void the_longest_data_can_be_fetched_to_its_end(struct kunit *test)
{
	unsigned int count = RDMAXPORT_MAX_DATA / DATA_BYTES;
	struct bio_vec *bvec = kunit_kmalloc_array(test, count, sizeof(*bvec), GFP_KERNEL);
	struct parcel *parcel = prepare(&t->client, 0, RDMAXPORT_MAX_DATA);

	KUNIT_ASSERT_NOT_NULL(test, bvec);
	for (int i = 0; i < count; i++)
		bvec[i] = t->source;
	parcel->msg.data.bvec = bvec;
	parcel->msg.data.count = count;
	connect(test);
	KUNIT_ASSERT_EQ(test, rdmaxport_send(t->client.conn, &parcel->msg), 0);

	AWAIT(test, t->server.received);
	KUNIT_ASSERT_EQ(test, start_fetch(0, t->server.held[0], RDMAXPORT_MAX_DATA - DATA_BYTES,
					  DATA_BYTES), 0);
	release(&t->server, 0);
	AWAIT(test, parcel->status != NOT_YET);
	KUNIT_EXPECT_EQ(test, parcel->status, 0);
	KUNIT_EXPECT_MEMEQ(test, bvec_virt(&t->sink), bvec_virt(&t->source), DATA_BYTES);
}

static void bad_submissions_get_no_done(struct kunit *test)
{
	struct rdmaxport_msg *msg = &prepare(&t->client, 0, DATA_BYTES + 1)->msg;
	const struct rdmaxport_listen_args again = { .port = t->port, .ops = &ops };

	KUNIT_EXPECT_EQ(test, PTR_ERR(dial(0, NULL, 0, 0)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(dial(t->port, t, RDMAXPORT_MAX_HELLO + 1, 0)), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, PTR_ERR(rdmaxport_listen(&again)), -EADDRINUSE);

	start_client(test, t->port, 0);
	KUNIT_EXPECT_EQ(test, rdmaxport_send(t->client.conn, msg), -EINVAL);
	msg->data.length = RDMAXPORT_MAX_DATA + 1;
	KUNIT_EXPECT_EQ(test, rdmaxport_send(t->client.conn, msg), -EMSGSIZE);
	msg->data.length = 0;
	msg->head_len = RDMAXPORT_MAX_HEAD + 1;
	KUNIT_EXPECT_EQ(test, rdmaxport_send(t->client.conn, msg), -EMSGSIZE);
	msg->head_len = 0;
	rdmaxport_abort(t->client.conn);
	KUNIT_EXPECT_EQ(test, rdmaxport_send(t->client.conn, msg), -ENOTCONN);
	close_end(&t->client);
	KUNIT_EXPECT_EQ(test, t->client.dones, 0);
}

static void a_refusal_reaches_the_client(struct kunit *test)
{
	t->refusal = -EKEYREJECTED;
	start_client(test, t->port, 0);
	rdmaxport_send(t->client.conn, &prepare(&t->client, 0, 0)->msg);
	AWAIT(test, t->client.losses);
	rdmaxport_query(t->client.conn, &t->info);
	KUNIT_EXPECT_EQ(test, t->client.reason, -ECONNREFUSED);
	KUNIT_EXPECT_EQ(test, t->info.refusal, -EKEYREJECTED);
	KUNIT_EXPECT_EQ(test, t->server.received + t->server.losses, 0);
}

static void the_loss_timeout_covers_the_first_connect(struct kunit *test)
{
	start_client(test, t->port + 1000, 4000);
	send(test, &t->client, 0, 0);
	AWAIT(test, t->client.losses);
	rdmaxport_query(t->client.conn, &t->info);
	KUNIT_EXPECT_EQ(test, t->client.reason, -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, t->parcels[0].status, RDMAXPORT_UNSENT);
	KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(t->info.problem, "nothing is listening"), "%s",
				  t->info.problem);
}

static void close_settles_all_and_leaves_rx_valid(struct kunit *test)
{
	int window = connect(test);

	for (int i = 0; i < window + 5; i++)
		send(test, &t->client, i, DATA_BYTES);
	AWAIT(test, t->server.received == window);
	KUNIT_ASSERT_EQ(test, start_fetch(0, t->server.held[0], 0, 1), 0);
	AWAIT(test, t->errands[0].status != NOT_YET);
	release(&t->server, 1);
	close_end(&t->server);
	KUNIT_EXPECT_EQ(test, t->server.losses, 1);
	KUNIT_EXPECT_EQ(test, t->server.reason, -ECONNABORTED);

	AWAIT(test, t->client.losses);
	KUNIT_EXPECT_EQ(test, t->client.reason, -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, t->client.dones_when_lost, window + 5);
	KUNIT_EXPECT_EQ(test, t->parcels[0].status, RDMAXPORT_IN_DOUBT);
	KUNIT_EXPECT_EQ(test, t->parcels[1].status, RDMAXPORT_UNFETCHED);
	KUNIT_EXPECT_EQ(test, t->parcels[window + 4].status, RDMAXPORT_UNSENT);

	msleep(100);
	KUNIT_EXPECT_MEMEQ(test, t->server.held[2]->head, "head", 4);
	KUNIT_EXPECT_EQ(test, start_fetch(0, t->server.held[2], 0, 1), -ENOTCONN);
}

static void abort_in_receive_makes_it_the_last(struct kunit *test)
{
	t->server.abort_on_receive = true;
	start_client(test, t->port, 0);
	for (int i = 0; i < 20; i++)
		rdmaxport_send(t->client.conn, &prepare(&t->client, i, 0)->msg);
	AWAIT(test, t->client.losses && t->server.losses);
	KUNIT_EXPECT_EQ(test, t->server.received, 1);
	KUNIT_EXPECT_EQ(test, t->parcels[0].status, 0);
	KUNIT_EXPECT_NE(test, t->parcels[1].status, 0);
}

static void releases_pass_full_windows(struct kunit *test)
{
	int window = connect(test);

	for (int i = 0; i <= window; i++) {
		send(test, &t->client, i, DATA_BYTES);
		send(test, &t->server, MSGS + i, DATA_BYTES);
	}
	AWAIT(test, t->server.received == window && t->client.received == window);
	KUNIT_ASSERT_EQ(test, start_fetch(0, t->server.held[7], 0, DATA_BYTES), 0);
	release(&t->server, 7);
	AWAIT(test, t->parcels[7].status != NOT_YET && t->server.received == window + 1);
	KUNIT_EXPECT_EQ(test, t->parcels[7].status, 0);
	KUNIT_EXPECT_EQ(test, t->client.received, window);
}

static void cancel_takes_messages_back(struct kunit *test)
{
	int window = connect(test);
	struct parcel *sent = &t->parcels[0], *unsent = &t->parcels[window];

	for (int i = 0; i < window + 2; i++)
		send(test, &t->client, i, i ? 0 : DATA_BYTES);
	AWAIT(test, t->server.received == window && t->client.dones == window - 1);
	rdmaxport_cancel(t->client.conn, &t->parcels[1].msg);
	rdmaxport_cancel(t->client.conn, &sent->msg);
	rdmaxport_cancel(t->client.conn, &unsent->msg);
	AWAIT(test, sent->status != NOT_YET && unsent->status != NOT_YET);
	KUNIT_EXPECT_EQ(test, sent->status, RDMAXPORT_IN_DOUBT);
	KUNIT_EXPECT_EQ(test, unsent->status, RDMAXPORT_UNSENT);

	KUNIT_ASSERT_EQ(test, start_fetch(0, t->server.held[0], 0, DATA_BYTES), 0);
	release(&t->server, 0);
	AWAIT(test, t->client.dones == window + 2);
	KUNIT_EXPECT_EQ(test, t->errands[0].status, -ECANCELED);
	KUNIT_EXPECT_EQ(test, t->parcels[1].status, 0);
	KUNIT_EXPECT_EQ(test, t->server.held[window]->type, window + 1);
}

static void conns_outlive_their_listener(struct kunit *test)
{
	connect(test);
	rdmaxport_unlisten(t->listener);
	t->listener = NULL;
	send(test, &t->server, 0, 0);
	AWAIT(test, t->server.dones);
	KUNIT_EXPECT_EQ(test, t->parcels[0].status, 0);
}

static int set_up(struct kunit *test)
{
	static u16 port = 9000;
	u8 *source = kunit_kmalloc(test, DATA_BYTES, GFP_KERNEL);
	u8 *sink = kunit_kzalloc(test, DATA_BYTES, GFP_KERNEL);

	t = vzalloc(sizeof(*t));
	if (!t || !source || !sink)
		return -ENOMEM;
	get_random_bytes(source, DATA_BYTES);
	bvec_set_virt(&t->source, source, DATA_BYTES);
	bvec_set_virt(&t->sink, sink, DATA_BYTES);

	t->port = ++port;
	t->listener =
		rdmaxport_listen(&(struct rdmaxport_listen_args){ .port = port, .ops = &ops });
	return PTR_ERR_OR_ZERO(t->listener);
}

static void tear_down(struct kunit *test)
{
	if (!t)
		return;
	if (!IS_ERR_OR_NULL(t->listener))
		rdmaxport_unlisten(t->listener);
	close_end(&t->client);
	close_end(&t->server);
	KUNIT_EXPECT_EQ(test, t->client.losses, 1);
	KUNIT_EXPECT_EQ(test, t->client.dones, t->client.dones_when_lost);

	for (int i = 0; i < MSGS; i++) {
		if (t->client.held[i])
			release(&t->client, i);
		if (t->server.held[i])
			release(&t->server, i);
	}
	vfree(t);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(messages_wait_for_the_conn_and_keep_their_order),
	KUNIT_CASE_SLOW(data_is_done_when_released),
	KUNIT_CASE_SLOW(the_longest_data_can_be_fetched_to_its_end),
	KUNIT_CASE_SLOW(bad_submissions_get_no_done),
	KUNIT_CASE_SLOW(a_refusal_reaches_the_client),
	KUNIT_CASE_SLOW(the_loss_timeout_covers_the_first_connect),
	KUNIT_CASE_SLOW(close_settles_all_and_leaves_rx_valid),
	KUNIT_CASE_SLOW(abort_in_receive_makes_it_the_last),
	KUNIT_CASE_SLOW(releases_pass_full_windows),
	KUNIT_CASE_SLOW(cancel_takes_messages_back),
	KUNIT_CASE_SLOW(conns_outlive_their_listener),
	{}
};

static struct kunit_suite suite = {
	.name = "api",
	.init = set_up,
	.exit = tear_down,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit suite for rdmaxport's consumer API");
MODULE_LICENSE("GPL");
