// SPDX-License-Identifier: GPL-2.0
/* The promises of rdmaxport.h about how a conn starts, and how it is lost. */
#include "consumer.h"
#include "xport/conn/conn.h"

static void the_hello_has_an_answer(struct kunit *test)
{
	t->answer_len = RDMAXPORT_MAX_HELLO + 1;
	connect(test);
	KUNIT_EXPECT_NULL(test, t->info.answer);
	rdmaxport_query(t->client.conn, &t->info);
	KUNIT_ASSERT_EQ(test, t->info.answer_len, RDMAXPORT_MAX_HELLO);
	KUNIT_EXPECT_MEMEQ(test, t->info.answer, bvec_virt(&t->source), RDMAXPORT_MAX_HELLO);
}

static void a_refusal_has_an_answer(struct kunit *test)
{
	t->answer_len = 3;
	t->refusal = -EPROTONOSUPPORT;
	start_client(test, t->port, 0);
	AWAIT(test, t->client.losses);
	rdmaxport_query(t->client.conn, &t->info);
	KUNIT_ASSERT_EQ(test, t->info.answer_len, 3);
	KUNIT_EXPECT_MEMEQ(test, t->info.answer, bvec_virt(&t->source), 3);
}

/* If the profile has keys, the keyring holds only its last. */
static void both_ends_know_the_key_and_the_addresses(struct kunit *test)
{
	struct sockaddr_in *local = (void *)&t->info.local, dialled;
	const struct rdx_key_names *keys;
	const char *key;
	u64 number;

	connect(test);
	keys = &t->client.conn->settings->key;
	key = keys->count ? keys->name[keys->count - 1] : "";
	KUNIT_EXPECT_STREQ(test, t->key, key);

	rdmaxport_query(t->client.conn, &t->info);
	KUNIT_EXPECT_STREQ(test, t->info.key, key);
	memcpy(&dialled, &t->info.peer, sizeof(dialled));
	KUNIT_EXPECT_EQ(test, ntohl(local->sin_addr.s_addr), ntohl(dialled.sin_addr.s_addr));
	number = t->info.number;

	rdmaxport_query(t->server.conn, &t->info);
	KUNIT_EXPECT_STREQ(test, t->info.key, key);
	KUNIT_EXPECT_MEMEQ(test, local, &dialled, sizeof(dialled));
	KUNIT_EXPECT_LT(test, number, t->info.number);
}

/* It takes longer than a first dial is given. */
static void a_slow_accept_is_waited_for(struct kunit *test)
{
	t->accept_ms = 3000;
	connect(test);
	KUNIT_EXPECT_EQ(test, t->client.conn->counters.connect_failures, 0);
	KUNIT_EXPECT_EQ(test, t->server.conn->counters.connect_failures, 0);
}

static void a_listener_can_take_any_port(struct kunit *test)
{
	struct rdmaxport_listen_args args = { .ops = &ops };

	rdmaxport_unlisten(t->listener);
	t->listener = rdmaxport_listen(&args);
	KUNIT_ASSERT_EQ(test, PTR_ERR(t->listener), -EINVAL);
	t->port = 0;
	args.bound_port = &t->port;
	t->listener = rdmaxport_listen(&args);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, t->listener);
	connect(test);
}

static void a_conn_can_fail_fast(struct kunit *test)
{
	t->client.fails_fast = true;
	start_client(test, t->port + 1000, RDMAXPORT_NEVER);
	AWAIT(test, t->client.losses);
	rdmaxport_query(t->client.conn, &t->info);
	KUNIT_EXPECT_EQ(test, t->client.reason, -ECONNREFUSED);
	KUNIT_EXPECT_EQ(test, t->info.cause, RDMAXPORT_CAUSE_NOT_LISTENING);
}

static void break_links(struct rdmaxport_conn *conn)
{
	struct rdx_lane *lane;

	spin_lock_bh(&conn->lock);
	rdx_for_each_lane(lane, conn)
		rdx_link_fail(&lane->link, -EIO, RDMAXPORT_CAUSE_DEVICE_ERROR, "a test broke it");
	spin_unlock_bh(&conn->lock);
}

static void a_rail_is_told_of_as_it_goes_and_comes(struct kunit *test)
{
	connect(test);
	AWAIT(test, t->client.rail_events == 1);
	KUNIT_EXPECT_EQ(test, t->client.rails, BIT(0));
	KUNIT_EXPECT_EQ(test, t->info.rails, BIT(0));
	break_links(t->client.conn);
	AWAIT(test, t->client.rail_events == 3);
	KUNIT_EXPECT_EQ(test, t->client.rails, BIT(0));
	close_end(&t->client);
	KUNIT_EXPECT_EQ(test, t->client.rail_events, 3);
}

/* The conn has carried nothing, and is too young to count as working by its age. */
static void the_loss_timeout_can_change_and_is_whole(struct kunit *test)
{
	t->client.fails_fast = true;
	start_client(test, t->port, RDMAXPORT_NEVER);
	AWAIT(test, is_up(&t->client));
	rdmaxport_unlisten(t->listener);
	t->listener = NULL;
	msleep(600);
	break_links(t->client.conn);
	AWAIT(test, t->client.rail_events == 2);
	KUNIT_EXPECT_EQ(test, t->client.rails, 0);

	rdmaxport_set_loss_timeout(t->client.conn, 1000);
	AWAIT(test, t->client.losses);
	KUNIT_EXPECT_EQ(test, t->client.reason, -ETIMEDOUT);
	KUNIT_EXPECT_GE(test, jiffies_to_msecs(t->client.lost_at - t->client.down_at), 950);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(the_hello_has_an_answer),
	KUNIT_CASE_SLOW(a_refusal_has_an_answer),
	KUNIT_CASE_SLOW(both_ends_know_the_key_and_the_addresses),
	KUNIT_CASE_SLOW(a_slow_accept_is_waited_for),
	KUNIT_CASE_SLOW(a_listener_can_take_any_port),
	KUNIT_CASE_SLOW(a_conn_can_fail_fast),
	KUNIT_CASE_SLOW(a_rail_is_told_of_as_it_goes_and_comes),
	KUNIT_CASE_SLOW(the_loss_timeout_can_change_and_is_whole),
	{}
};

static struct kunit_suite suite = {
	.name = "setup",
	.init = set_up,
	.exit = tear_down,
	.test_cases = cases,
};

kunit_test_suite(suite);
