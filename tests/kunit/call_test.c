// SPDX-License-Identifier: GPL-2.0
/* The promises of rdmaxport.h about calls, replies and the sleeping helpers. */
#include "consumer.h"

#define REPLY (2 * MSGS - 10)

static struct parcel *reply(struct kunit *test, struct end *end, int index, u32 data_len)
{
	struct parcel *parcel = prepare(end, REPLY + index, data_len);

	KUNIT_ASSERT_EQ(test, rdmaxport_reply(end->held[index], &parcel->msg), 0);
	return parcel;
}

static void replies_come_in_any_order_and_fill_no_more_than_they_say(struct kunit *test)
{
	static const u32 lengths[] = { 0, 4096, 4097, DATA_BYTES - 1 };
	u8 *sink = bvec_virt(&t->sink);

	connect(test);
	for (int i = 0; i < ARRAY_SIZE(lengths); i++)
		make_call(test, &t->client, i, DATA_BYTES);
	AWAIT(test, t->server.received == ARRAY_SIZE(lengths));
	KUNIT_EXPECT_TRUE(test, t->server.held[0]->is_call);
	KUNIT_EXPECT_EQ(test, t->server.held[0]->head_room, sizeof(t->parcels[0].reply_head));
	KUNIT_EXPECT_EQ(test, t->server.held[0]->data_room, DATA_BYTES);

	/* The last first, and none is released. */
	for (int i = ARRAY_SIZE(lengths); i--;) {
		struct parcel *call = &t->parcels[i], *answer;

		memset(sink, 0, DATA_BYTES);
		answer = reply(test, &t->server, i, lengths[i]);
		AWAIT(test, call->status != NOT_YET && answer->status != NOT_YET);
		KUNIT_EXPECT_EQ(test, call->status | answer->status, 0);
		KUNIT_EXPECT_EQ(test, t->client.dones, ARRAY_SIZE(lengths) - i);
		KUNIT_EXPECT_EQ(test, call->call.reply.type, REPLY + i);
		KUNIT_EXPECT_EQ(test, call->call.reply.head_len, 4);
		KUNIT_EXPECT_STREQ(test, call->reply_head, "head");
		KUNIT_EXPECT_EQ(test, call->call.reply.data_len, lengths[i]);
		KUNIT_EXPECT_MEMEQ(test, sink, bvec_virt(&t->source), lengths[i]);
		KUNIT_EXPECT_NULL(test, memchr_inv(sink + lengths[i], 0, DATA_BYTES - lengths[i]));
	}
}

static void each_way_of_not_replying_has_its_status(struct kunit *test)
{
	struct rdmaxport_msg *msg = &prepare(&t->server, REPLY, 101)->msg;

	connect(test);
	for (int i = 0; i < 3; i++)
		make_call(test, &t->client, i, 100);
	send(test, &t->client, 3, 0);
	AWAIT(test, t->server.received == 4);

	KUNIT_EXPECT_EQ(test, rdmaxport_reply(t->server.held[3], msg), -EINVAL);
	KUNIT_EXPECT_EQ(test, rdmaxport_reply(t->server.held[1], msg), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, rdmaxport_reply(t->server.held[2], msg), -EMSGSIZE);
	reply(test, &t->server, 2, 100);
	KUNIT_EXPECT_EQ(test, rdmaxport_reply(t->server.held[2], msg), -EALREADY);
	for (int i = 0; i < 3; i++)
		release(&t->server, i);

	AWAIT(test, t->client.dones == 4 && t->server.dones);
	KUNIT_EXPECT_EQ(test, t->parcels[0].status, RDMAXPORT_UNANSWERED);
	KUNIT_EXPECT_EQ(test, t->parcels[1].status, RDMAXPORT_TOO_LARGE);
	KUNIT_EXPECT_EQ(test, t->parcels[2].status, 0);
	KUNIT_EXPECT_EQ(test, t->parcels[REPLY].status, NOT_YET);
}

static void replies_pass_full_windows(struct kunit *test)
{
	int window = connect(test);

	for (int i = 0; i <= window; i++) {
		make_call(test, &t->client, i, DATA_BYTES);
		send(test, &t->server, MSGS + i, 0);
	}
	AWAIT(test, t->server.received == window && t->client.received == window);
	reply(test, &t->server, 3, DATA_BYTES);
	AWAIT(test, t->parcels[3].status != NOT_YET);
	KUNIT_EXPECT_EQ(test, t->parcels[3].status, 0);
	KUNIT_EXPECT_EQ(test, t->client.received, window);
}

static void a_late_reply_touches_nothing(struct kunit *test)
{
	connect(test);
	for (int i = 0; i < 3; i++)
		make_call(test, &t->client, i, DATA_BYTES);
	AWAIT(test, t->server.received == 3);
	rdmaxport_cancel(t->client.conn, &t->parcels[0].msg);
	rdmaxport_cancel(t->client.conn, &t->parcels[1].msg);
	AWAIT(test, t->client.dones == 2);

	reply(test, &t->server, 0, 100);
	reply(test, &t->server, 1, DATA_BYTES);
	AWAIT(test, t->server.dones == 2);
	close_end(&t->client);
	AWAIT(test, t->server.losses);
	KUNIT_EXPECT_EQ(test, rdmaxport_reply(t->server.held[2], &prepare(NULL, REPLY + 2, 1)->msg),
			-ENOTCONN);

	for (int i = 0; i < 3; i++) {
		KUNIT_EXPECT_EQ(test, t->parcels[i].status, RDMAXPORT_IN_DOUBT);
		KUNIT_EXPECT_STREQ(test, t->parcels[i].reply_head, "");
	}
	KUNIT_EXPECT_NULL(test, memchr_inv(bvec_virt(&t->sink), 0, DATA_BYTES));
}

/* The far side of the helpers, which sleeps too: it fetches a call's data and sends it back. */
struct echo {
	struct work_struct work;
	int status;
};

static void echo_first_call(struct work_struct *work)
{
	struct echo *echo = container_of(work, struct echo, work);
	struct rdmaxport_data data = { .bvec = &t->sink, .count = 1, .length = DATA_BYTES / 2 };
	struct rdmaxport_rx *rx;

	if (!wait_event_timeout(changed, t->server.received == 2, PATIENCE))
		return;
	rx = t->server.held[1];
	echo->status = rdmaxport_fetch_wait(rx, &(struct rdmaxport_fetch){ .to = data },
					    RDMAXPORT_NEVER) ?:
		       rdmaxport_reply_wait(rx, &(struct rdmaxport_msg){ .data = data },
					    RDMAXPORT_NEVER);
}

static void helpers_sleep_until_the_end_or_the_timeout(struct kunit *test)
{
	struct rdmaxport_call *call = &prepare(NULL, 1, DATA_BYTES / 2)->call;
	struct echo echo = { .status = NOT_YET };
	int status;

	connect(test);
	KUNIT_EXPECT_EQ(test, 0, rdmaxport_send_wait(t->client.conn, &prepare(NULL, 0, 0)->msg,
						     RDMAXPORT_NEVER));

	call->room = (struct rdmaxport_data){ .bvec = &t->sink, .count = 1,
					      .offset = DATA_BYTES / 2, .length = DATA_BYTES / 2 };
	INIT_WORK_ONSTACK(&echo.work, echo_first_call);
	schedule_work(&echo.work);
	status = rdmaxport_call_wait(t->client.conn, call, jiffies_to_msecs(PATIENCE));
	flush_work(&echo.work);
	destroy_work_on_stack(&echo.work);
	KUNIT_EXPECT_EQ(test, status | echo.status, 0);
	KUNIT_EXPECT_EQ(test, call->reply.data_len, DATA_BYTES / 2);
	KUNIT_EXPECT_MEMEQ(test, bvec_virt(&t->sink) + DATA_BYTES / 2, bvec_virt(&t->source),
			   DATA_BYTES / 2);

	/* Nobody answers this one. */
	KUNIT_EXPECT_EQ(test, rdmaxport_call_wait(t->client.conn, call, 2000), RDMAXPORT_IN_DOUBT);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(replies_come_in_any_order_and_fill_no_more_than_they_say),
	KUNIT_CASE_SLOW(each_way_of_not_replying_has_its_status),
	KUNIT_CASE_SLOW(replies_pass_full_windows),
	KUNIT_CASE_SLOW(a_late_reply_touches_nothing),
	KUNIT_CASE_SLOW(helpers_sleep_until_the_end_or_the_timeout),
	{}
};

static struct kunit_suite suite = {
	.name = "call",
	.init = set_up,
	.exit = tear_down,
	.test_cases = cases,
};

kunit_test_suite(suite);
