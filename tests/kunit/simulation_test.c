// SPDX-License-Identifier: GPL-2.0
/*
 * Two real conns over fake links, with a seed choosing what happens next: a send, a
 * cancel, a fetch, a release, one work request, one pass of an engine, a cut, each step
 * of a teardown, or a new link. An engine runs only if it was kicked, so a lost wake-up
 * shows as a stall. The window is two slots and one buffer.
 */
#include <linux/prandom.h>

#include "fake_device.h"
#include "xport/registry.h"

#define SEEDS		24
#define STEPS		4000
#define MESSAGES	1024
#define PARCELS		6
#define WIRES		4
#define SLOTS		2
#define PAGES		4
#define BYTES		(PAGES * PAGE_SIZE)

/* The poller's state when it is held by the test and has not been kicked. */
#define HELD		1UL

/* Pages that a message or a fetch uses, listed backwards so that they do not merge. */
struct area {
	u8 *bytes;
	struct bio_vec bvec[PAGES];
};

struct parcel {
	struct side *side;
	struct rdmaxport_msg msg;
	struct area area;
	bool busy;
};

struct holding {
	struct side *side;
	struct rdmaxport_rx *rx;
	struct rdmaxport_fetch fetch;
	struct area area;
	u32 number;
	bool fetching;
};

struct fate {
	bool cancelled, delivered, fetched, done;
	int status;
};

struct side {
	struct world *world;
	struct side *peer;
	struct rdmaxport_conn *conn;
	struct parcel parcels[PARCELS];
	struct holding holdings[SLOTS];
	struct fate fates[MESSAGES];
	u32 sent;
	u32 next_arrival;
	u8 head[RDX_SLOT_BYTES + 1];
};

struct world {
	struct kunit *test;
	struct ib_device *device;
	struct rnd_state random;
	struct side sides[2];
	struct fake_end ends[WIRES][2];
	u64 generation;
	union rdx_counters totals;
	u32 tombstones;
};

static u32 below(struct world *world, u32 limit)
{
	return prandom_u32_state(&world->random) % limit;
}

static void expect_unexposed(struct side *side, const struct area *area)
{
	struct world *world = side->world;

	for (int wire = 0; wire < WIRES; wire++)
		KUNIT_EXPECT_FALSE(world->test,
				   fake_end_exposes(&world->ends[wire][side - world->sides],
						    area->bytes, BYTES));
}

static void parcel_done(struct rdmaxport_msg *msg, int status)
{
	struct parcel *parcel = container_of(msg, struct parcel, msg);
	struct fate *fate = &parcel->side->fates[msg->type];
	struct kunit *test = parcel->side->world->test;

	KUNIT_EXPECT_FALSE(test, fate->done);
	if (!status)
		KUNIT_EXPECT_TRUE(test, fate->delivered && fate->fetched == !!msg->data.length);
	else if (status == RDMAXPORT_UNFETCHED)
		KUNIT_EXPECT_TRUE(test, fate->delivered && !fate->fetched);
	else
		KUNIT_EXPECT_TRUE(test, fate->cancelled);
	expect_unexposed(parcel->side, &parcel->area);
	fate->done = true;
	fate->status = status;
	parcel->busy = false;
}

static u8 *byte_at(const struct area *area, u32 position)
{
	return page_address(area->bvec[position / PAGE_SIZE].bv_page) + position % PAGE_SIZE;
}

/* One byte in 64 is enough to tell messages and pages apart. */
static u8 mark(u32 number, u32 position)
{
	return number * 37 + position / 64;
}

static void fetch_done(struct rdmaxport_fetch *fetch, int status)
{
	struct holding *holding = container_of(fetch, struct holding, fetch);
	struct fate *fate = &holding->side->peer->fates[holding->number];
	struct kunit *test = holding->side->world->test;
	u32 wrong = 0;

	for (u32 at = 0; !status && at < fetch->to.length; at += 64)
		wrong += *byte_at(&holding->area, fetch->to.offset + at) !=
			 mark(holding->number, at);
	KUNIT_EXPECT_EQ(test, wrong, 0);
	KUNIT_EXPECT_TRUE(test, !status || (status == -ECANCELED && fate->cancelled));
	expect_unexposed(holding->side, &holding->area);
	fate->fetched |= !status;
	holding->fetching = false;
}

static void receive(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx)
{
	struct side *side = priv;
	struct holding *holding = side->holdings;
	struct kunit *test = side->world->test;
	struct fate *fates = side->peer->fates;

	KUNIT_EXPECT_GE(test, rx->type, side->next_arrival);
	for (; side->next_arrival < rx->type; side->next_arrival++) {
		KUNIT_EXPECT_TRUE(test, fates[side->next_arrival].cancelled);
		side->world->tombstones += fates[side->next_arrival].status == RDMAXPORT_IN_DOUBT;
	}
	side->next_arrival = rx->type + 1;
	KUNIT_EXPECT_NE(test, fates[rx->type].status, RDMAXPORT_UNSENT);
	fates[rx->type].delivered = true;

	while (holding < &side->holdings[SLOTS - 1] && (holding->rx || holding->fetching))
		holding++;
	KUNIT_EXPECT_TRUE_MSG(test, !holding->rx && !holding->fetching, "the window overflowed");
	holding->rx = rx;
	holding->number = rx->type;
}

static const struct rdmaxport_ops ops = { .receive = receive };

static void send_one(struct side *side)
{
	static const u32 longest[] = { 0, 300, 3 * PAGE_SIZE, 3 * PAGE_SIZE };
	struct world *world = side->world;
	struct parcel *parcel = &side->parcels[below(world, PARCELS)];
	struct rdmaxport_msg *msg = &parcel->msg;

	if (parcel->busy || side->sent == MESSAGES)
		return;
	parcel->busy = true;
	msg->type = side->sent++;
	msg->head_len = below(world, 4) ? 8 : sizeof(side->head);
	msg->data.offset = below(world, PAGE_SIZE);
	msg->data.length = below(world, longest[below(world, 4)] + 1);
	for (u32 at = 0; at < msg->data.length; at += 64)
		*byte_at(&parcel->area, msg->data.offset + at) = mark(msg->type, at);
	KUNIT_EXPECT_EQ(world->test, rdmaxport_send(side->conn, msg), 0);
}

static void cancel_one(struct side *side)
{
	struct parcel *parcel = &side->parcels[below(side->world, PARCELS)];

	if (parcel->busy)
		side->fates[parcel->msg.type].cancelled = true;
	rdmaxport_cancel(side->conn, &parcel->msg);
}

/* Most are fetched, some of them twice. The release may come while a fetch is under way. */
static bool handle(struct holding *holding)
{
	struct world *world = holding->side->world;
	struct rdmaxport_rx *rx = holding->rx;

	if (!rx)
		return false;
	if (rx->data_len && !holding->fetching && below(world, 8)) {
		holding->fetching = true;
		holding->fetch.to.offset = below(world, PAGE_SIZE);
		holding->fetch.to.length = rx->data_len;
		KUNIT_EXPECT_EQ(world->test, rdmaxport_fetch(rx, &holding->fetch), 0);
	} else {
		holding->rx = NULL;
		rdmaxport_release(rx);
	}
	return true;
}

static bool run_engine(struct side *side)
{
	struct rdx_poller *poller = &side->conn->poller;

	if (poller->state == HELD)
		return false;
	poller->state = HELD;
	while (poller->run(poller))
		;
	return true;
}

/* Takes one end of a link one step nearer to its end. */
static bool tear_down(struct fake_end *end)
{
	if (!end->lane)
		return false;
	if (!rdx_link_failed(&end->lane->link)) {
		rdx_link_fail(&end->lane->link, -EIO, "simulated");
	} else if (!end->stopped) {
		end->stopped = true;
		end->lane->link.ops->stopped(&end->lane->link);
	} else {
		fake_end_fence(end);
	}
	return true;
}

static bool is_doomed(const struct fake_end *end)
{
	return end->lane && (end->cut || !end->peer->lane || rdx_link_failed(&end->lane->link));
}

/* A new link in a place that has one replaces it, as a change of settings does. */
static bool add_link(struct world *world, struct fake_end *ends)
{
	u8 place = below(world, 2);

	if (ends[0].lane || ends[1].lane)
		return false;

	world->generation++;
	for (int i = 0; i < 2; i++) {
		struct rdmaxport_conn *conn = world->sides[i].conn;

		fake_end_open(&ends[i], world->test, world->device, conn);
		ends[i].peer = &ends[!i];
		ends[i].lane->place = place;
		ends[i].lane->generation = world->generation;
		spin_lock_bh(&conn->lock);
		rdx_lane_add(ends[i].lane, 0);
		rdx_lane_move(ends[i].lane, RDX_LANE_GREETING);
		rdx_lane_up(ends[i].lane);
		spin_unlock_bh(&conn->lock);
	}
	return true;
}

static void random_step(struct world *world)
{
	struct fake_end *ends = world->ends[below(world, WIRES)];
	u32 which = below(world, 2), dice = below(world, 1000);
	struct side *side = &world->sides[which];

	if (dice < 550) {
		for (int count = 1 + below(world, 3); count; count--)
			fake_end_run(&ends[which]);
	} else if (dice < 730) {
		run_engine(side);
	} else if (dice < 830) {
		handle(&side->holdings[below(world, SLOTS)]);
	} else if (dice < 880) {
		send_one(side);
	} else if (dice < 895) {
		cancel_one(side);
	} else if (dice < 980) {
		if (is_doomed(&ends[which]))
			tear_down(&ends[which]);
	} else if (dice < 992) {
		add_link(world, ends);
	} else if (dice < 996) {
		tear_down(&ends[which]);
	} else {
		ends[0].cut = true;
		ends[1].cut = true;
	}
}

/* With no more faults, everything must run to its end. */
static void settle(struct world *world)
{
	bool moved = true;

	for (int round = 0; moved; round++) {
		KUNIT_ASSERT_LT_MSG(world->test, round, 10000, "it never comes to rest");
		moved = false;
		for (int i = 0; i < 2; i++) {
			for (int wire = 0; wire < WIRES; wire++) {
				struct fake_end *end = &world->ends[wire][i];

				moved |= is_doomed(end) ? tear_down(end) : fake_end_run(end);
			}
			moved |= run_engine(&world->sides[i]);
			for (int slot = 0; slot < SLOTS; slot++)
				moved |= handle(&world->sides[i].holdings[slot]);
		}
		for (int wire = 0; wire < WIRES && !moved && !world->sides[0].conn->links_up;
		     wire++)
			moved = add_link(world, world->ends[wire]);
	}
}

static void expect_all_settled(struct side *side)
{
	const struct rdx_stream *stream = &side->conn->stream;
	struct kunit *test = side->world->test;

	KUNIT_EXPECT_EQ_MSG(test, side->conn->state, RDMAXPORT_UP, "%s", side->conn->problem.text);
	for (u32 number = 0; number < side->sent; number++) {
		const struct fate *fate = &side->fates[number];

		KUNIT_EXPECT_TRUE_MSG(test, fate->done && (fate->delivered || fate->cancelled),
				      "message %u of %u", number, side->sent);
	}
	KUNIT_EXPECT_EQ(test, stream->acked, stream->next);
	KUNIT_EXPECT_EQ(test, stream->slots.limit - stream->slots.used, SLOTS);
	KUNIT_EXPECT_EQ(test, stream->buffers.limit - stream->buffers.used, 1);
}

/* The simulation makes the links and keeps the time. */
static void do_nothing(struct work_struct *work)
{
}

static void open_side(struct world *world, int index)
{
	struct rdmaxport_conn *conn = rdx_conn_new(&init_net, "default");
	struct side *side = &world->sides[index];

	KUNIT_ASSERT_NOT_NULL(world->test, conn);
	KUNIT_ASSERT_EQ(world->test, rdx_window_create(conn), 0);
	INIT_DELAYED_WORK(&conn->plan, do_nothing);
	INIT_DELAYED_WORK(&conn->tick, do_nothing);
	conn->poller.state = HELD;
	conn->stream.slots.limit = SLOTS;
	conn->stream.buffers.limit = 1;
	conn->accepted = index;
	conn->owned = true;
	conn->ops = &ops;
	conn->priv = side;
	kref_get(&conn->kref);
	rdx_registry_lock();
	rdx_conn_start(conn);
	rdx_registry_unlock();

	side->conn = conn;
	side->sent = 0;
	side->next_arrival = 0;
	memset(side->fates, 0, sizeof(side->fates));
}

static void close_side(struct world *world, int index)
{
	struct rdmaxport_conn *conn = world->sides[index].conn;

	for (int wire = 0; wire < WIRES; wire++)
		while (tear_down(&world->ends[wire][index]))
			;
	for (int i = 0; i < ARRAY_SIZE(conn->counters.all); i++)
		world->totals.all[i] += conn->counters.all[i];
	run_engine(&world->sides[index]);
	conn->poller.state = 0;
	rdmaxport_close(conn);
}

static struct rdmaxport_data make_area(struct kunit *test, struct area *area)
{
	area->bytes = kunit_kzalloc(test, BYTES, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, area->bytes);
	for (int i = 0; i < PAGES; i++)
		bvec_set_virt(&area->bvec[PAGES - 1 - i], area->bytes + i * PAGE_SIZE, PAGE_SIZE);
	return (struct rdmaxport_data){ .bvec = area->bvec, .count = PAGES };
}

static struct world *make_world(struct kunit *test)
{
	struct world *world = kunit_kzalloc(test, sizeof(*world), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, world);
	world->test = test;
	world->device = fake_device_new(test);
	for (int i = 0; i < 2; i++) {
		struct side *side = &world->sides[i];

		side->world = world;
		side->peer = &world->sides[!i];
		for (struct parcel *p = side->parcels; p < side->parcels + PARCELS; p++) {
			p->side = side;
			p->msg.head = side->head;
			p->msg.data = make_area(test, &p->area);
			p->msg.done = parcel_done;
		}
		for (struct holding *h = side->holdings; h < side->holdings + SLOTS; h++) {
			h->side = side;
			h->fetch.to = make_area(test, &h->area);
			h->fetch.done = fetch_done;
		}
	}
	return world;
}

static void random_faults_lose_nothing(struct kunit *test)
{
	struct world *world = make_world(test);
	const union rdx_counters *totals = &world->totals;

	for (int seed = 1; seed <= SEEDS && test->status != KUNIT_FAILURE; seed++) {
		prandom_seed_state(&world->random, seed);
		open_side(world, 0);
		open_side(world, 1);
		add_link(world, world->ends[0]);
		for (int step = 0; step < STEPS && test->status != KUNIT_FAILURE; step++)
			random_step(world);
		settle(world);
		expect_all_settled(&world->sides[0]);
		expect_all_settled(&world->sides[1]);
		if (test->status == KUNIT_FAILURE)
			kunit_err(test, "the seed was %d\n", seed);
		close_side(world, 0);
		close_side(world, 1);
		cond_resched();
	}

	kunit_info(test, "%llu messages, %llu faults, %llu replays, %llu duplicates, %u tombstones\n",
		   totals->messages_sent, totals->failovers, totals->messages_replayed,
		   totals->duplicates_dropped, world->tombstones);
	/* Otherwise the seeds have not been where the hard parts are. */
	KUNIT_EXPECT_TRUE(test, totals->duplicates_dropped && totals->links_replaced &&
			  totals->window_waits && totals->rdma_bytes_fetched && world->tombstones);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(random_faults_lose_nothing),
	{}
};

static struct kunit_suite suite = { .name = "simulation", .test_cases = cases };

kunit_test_suite(suite);
