// SPDX-License-Identifier: GPL-2.0
/* A shared receive queue runs low only while its conns are slow to poll, so one is stopped. */
#include "consumer.h"
#include "xport/conn/conn.h"

#define CALM_BUFFERS 32

static u64 sends(void)
{
	return READ_ONCE(t->client.conn->counters.messages_sent);
}

static bool is_calm_after_a_message(void)
{
	static const struct rdmaxport_msg empty;
	int index = t->server.received;

	if (index < MSGS && !rdmaxport_send_wait(t->client.conn, &empty, RDMAXPORT_NEVER))
		release(&t->server, index);
	return rdx_srq_buffers() == CALM_BUFFERS;
}

static void the_queue_grows_when_it_runs_low_and_shrinks_again(struct kunit *test)
{
	connect(test);
	if (!rdx_srq_buffers())
		kunit_skip(test, "srq is off");
	KUNIT_EXPECT_EQ(test, rdx_srq_buffers(), CALM_BUFFERS);

	/* The window must be wider than the queue. */
	for (int i = 0; i < 65; i++)
		send(test, &t->client, i, 0);
	AWAIT(test, t->client.dones == 65);

	freeze(&t->server);
	for (int i = 65; i < 90; i++) {
		send(test, &t->client, i, 0);
		POLL(test, sends() > i || rdx_srq_buffers() > CALM_BUFFERS);
	}
	POLL(test, rdx_srq_buffers() > CALM_BUFFERS);
	unfreeze(&t->server);
	AWAIT(test, t->client.dones == 90);
	POLL(test, is_calm_after_a_message());
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(the_queue_grows_when_it_runs_low_and_shrinks_again),
	{}
};

static struct kunit_suite suite = {
	.name = "shared",
	.init = set_up,
	.exit = tear_down,
	.test_cases = cases,
};

kunit_test_suite(suite);
