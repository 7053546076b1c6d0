// SPDX-License-Identifier: GPL-2.0
/*
 * Two real conns over fake links, with a seed choosing what happens next: a send, a call,
 * a cancel, a flush, a fetch, a reply, a release, one work request, one pass of an engine, a
 * spell of idleness, a cut, each step of a teardown, or a new link. An engine runs only if it was
 * kicked, so a lost wake-up shows as a stall. The window is two slots and one for urgent messages,
 * or for one seed in four, large enough to grow and shrink. One seed in five has no feature bits.
 */
#include <linux/prandom.h>

#include "fake_device.h"
#include "xport/conn/registry.h"
#include "xport/msg/flush.h"

#define SEEDS		48
#define STEPS		4000
#define MESSAGES	1024
#define PARCELS		12
#define WIRES		4
#define SLOTS		12
#define URGENT_WINDOW	1
#define FLUSHES		2
/* A reply can outlast its slot, until a link that has stopped is fenced. */
#define HOLDINGS	(SLOTS + URGENT_WINDOW + 2 * WIRES)
#define PAGES		4
#define BYTES		(PAGES * PAGE_SIZE)
#define FRAGMENTS	(8 * PAGES)
#define EAGER_SIZE	(5 * PAGE_SIZE / 2)

/* The poller's state when it is held by the test and has not been kicked. */
#define HELD		1UL
#define KICKED		2UL

/* Pages that a message or a fetch uses, listed backwards so that they do not merge. */
struct area {
	u8 *bytes;
	struct bio_vec bvec[PAGES];
	struct bio_vec fragments[FRAGMENTS];	/* the same bytes */
};

struct parcel {
	struct side *side;
	struct rdmaxport_call call;
	struct area area;
	struct area room;
	u32 reply_head;
	bool is_call;
	bool busy;
};

struct holding {
	struct side *side;
	struct rdmaxport_rx *rx;
	struct rdmaxport_fetch fetch;
	struct rdmaxport_msg reply;
	struct area area;
	struct area source;
	u32 number;
	u32 reply_number;
	bool fetching;
	bool replying;
};

struct fate {
	bool cancelled, delivered, fetched, done, replied, reply_cancelled;
	bool is_urgent, awaits_answer, told;
	u32 sent_when_done;		/* later messages were submitted after its done() */
	u32 reply_len;
	int status;
};

struct flushing {
	struct rdx_flush flush;
	u32 sent;			/* when it began */
	u32 replies;
	bool busy;
};

struct side {
	struct world *world;
	struct side *peer;
	struct rdmaxport_conn *conn;
	struct parcel parcels[PARCELS];
	struct holding holdings[HOLDINGS];
	struct fate fates[MESSAGES];
	struct flushing flushes[FLUSHES];
	u32 sent;
	u32 replies;
	u32 next_arrival[2];		/* of the others, and of the urgent */
	u8 head[RDX_SLOT_BYTES + 1];
};

struct world {
	struct kunit *test;
	struct ib_device *device;
	struct rnd_state random;
	struct side sides[2];
	struct fake_end ends[WIRES][2];
	u64 generation;
	u16 features;
	bool is_submitting;
	union rdx_counters totals;
	u32 tombstones;
	u32 overtakes;
	u32 flushes;
	bool is_blocked;		/* consumers hold all but urgent messages */
	u32 slots;
	u32 widest;
	u32 shrinks;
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

static u8 *byte_at(const struct area *area, u32 position)
{
	return page_address(area->bvec[position / PAGE_SIZE].bv_page) + position % PAGE_SIZE;
}

/* One byte in 64 is enough to tell messages and pages apart. */
static u8 mark(u32 number, u32 position)
{
	return number * 37 + position / 64;
}

static void put_marks(const struct area *area, u32 offset, u32 length, u32 number)
{
	for (u32 at = 0; at < length; at += 64)
		*byte_at(area, offset + at) = mark(number, at);
}

static bool has_marks(const struct area *area, u32 offset, u32 length, u32 number)
{
	for (u32 at = 0; at < length; at += 64)
		if (*byte_at(area, offset + at) != mark(number, at))
			return false;
	return true;
}

/* The seed, and not the clock, says when a pass has had its time. */
static void take_time(struct side *side)
{
	side->conn->callbacks.deadline = below(side->world, 4) ? jiffies + 3600 * HZ : jiffies - 1;
}

static void expect_reply(struct kunit *test, const struct parcel *parcel, const struct fate *fate)
{
	const struct rdmaxport_call *call = &parcel->call;

	KUNIT_EXPECT_TRUE(test, fate->replied);
	KUNIT_EXPECT_EQ(test, parcel->reply_head, call->msg.type);
	KUNIT_EXPECT_EQ(test, call->reply.data_len, fate->reply_len);
	KUNIT_EXPECT_TRUE(test, has_marks(&parcel->room, call->room.offset, fate->reply_len,
					  ~call->msg.type));
}

static void parcel_done(struct rdmaxport_msg *msg, int status)
{
	struct parcel *parcel = container_of(msg, struct parcel, call.msg);
	struct fate *fate = &parcel->side->fates[msg->type];
	struct kunit *test = parcel->side->world->test;

	KUNIT_EXPECT_FALSE(test, fate->done || parcel->side->world->is_submitting);
	if (!status && parcel->is_call)
		expect_reply(test, parcel, fate);
	else if (!status)
		KUNIT_EXPECT_TRUE(test, fate->delivered && fate->fetched == !!msg->data.length);
	else if (status == RDMAXPORT_UNFETCHED)
		KUNIT_EXPECT_TRUE(test, fate->delivered && !fate->fetched && !parcel->is_call);
	else if (status == RDMAXPORT_UNANSWERED)
		KUNIT_EXPECT_TRUE(test, fate->delivered && fate->replied == fate->reply_cancelled);
	else if (status == RDMAXPORT_UNSUPPORTED)
		KUNIT_EXPECT_TRUE(test, fate->is_urgent && !parcel->side->world->features);
	else
		KUNIT_EXPECT_TRUE(test, fate->cancelled);
	expect_unexposed(parcel->side, &parcel->area);
	expect_unexposed(parcel->side, &parcel->room);
	fate->done = true;
	fate->status = status;
	fate->sent_when_done = parcel->side->sent;
	parcel->busy = false;
	take_time(parcel->side);
}

static void fetch_done(struct rdmaxport_fetch *fetch, int status)
{
	struct holding *holding = container_of(fetch, struct holding, fetch);
	struct fate *fate = &holding->side->peer->fates[holding->number];
	struct kunit *test = holding->side->world->test;

	if (!status)
		KUNIT_EXPECT_TRUE(test, has_marks(&holding->area, fetch->to.offset,
						  fetch->to.length, holding->number));
	else
		KUNIT_EXPECT_TRUE(test, status == -ECANCELED && fate->cancelled);
	expect_unexposed(holding->side, &holding->area);
	fate->fetched |= !status;
	holding->fetching = false;
	take_time(holding->side);
}

/* The memory is spoilt at once, so a push that is repeated after this would show. */
static void reply_done(struct rdmaxport_msg *msg, int status)
{
	struct holding *holding = container_of(msg, struct holding, reply);
	struct fate *fate = &holding->side->peer->fates[holding->number];

	KUNIT_EXPECT_TRUE(holding->side->world->test, !status || fate->reply_cancelled);
	expect_unexposed(holding->side, &holding->source);
	put_marks(&holding->source, msg->data.offset, msg->data.length, holding->number);
	holding->replying = false;
	take_time(holding->side);
}

static bool is_taken(const struct holding *holding)
{
	return holding->rx || holding->fetching || holding->replying;
}

static bool never_arrives(const struct fate *fate)
{
	return fate->cancelled || fate->status == RDMAXPORT_UNSUPPORTED;
}

/* All earlier messages of that kind have come, or never will. */
static void expect_none_before(struct side *side, u32 number, bool is_urgent)
{
	for (u32 *next = &side->next_arrival[is_urgent]; *next < number; ++*next) {
		const struct fate *fate = &side->peer->fates[*next];

		if (fate->is_urgent != is_urgent || fate->delivered)
			continue;
		KUNIT_EXPECT_TRUE(side->world->test, never_arrives(fate));
		side->world->tombstones += fate->status == RDMAXPORT_IN_DOUBT;
	}
}

/* Of the messages held here, each whose cancel was over before message @number was submitted. */
static void expect_cancels_told(struct side *side, u32 number)
{
	for (struct holding *h = side->holdings; h < side->holdings + HOLDINGS; h++) {
		const struct fate *fate = &side->peer->fates[h->number];

		if (h->rx && side->world->features && fate->awaits_answer && !fate->replied &&
		    fate->done && fate->sent_when_done <= number)
			KUNIT_EXPECT_TRUE(side->world->test, fate->told);
	}
}

static void receive(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx)
{
	struct side *side = priv;
	struct holding *holding = side->holdings;
	struct kunit *test = side->world->test;
	struct fate *fate = &side->peer->fates[rx->type];

	KUNIT_EXPECT_FALSE(test, fate->delivered || rx->type < side->next_arrival[fate->is_urgent]);
	KUNIT_EXPECT_TRUE(test, !fate->done || fate->status == RDMAXPORT_IN_DOUBT);
	expect_none_before(side, rx->type, true);
	if (!fate->is_urgent)
		expect_none_before(side, rx->type, false);
	side->world->overtakes += !fate->is_urgent && rx->type < side->next_arrival[true];
	expect_cancels_told(side, rx->type);
	fate->delivered = true;

	KUNIT_EXPECT_LE(test, conn->counters.messages_received - conn->counters.messages_released,
			side->world->slots + URGENT_WINDOW);
	while (holding < &side->holdings[HOLDINGS - 1] && is_taken(holding))
		holding++;
	KUNIT_EXPECT_FALSE(test, is_taken(holding));
	holding->rx = rx;
	holding->number = rx->type;
	rx->scratch[0] = holding - side->holdings;
	take_time(side);
}

static void cancelled(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx)
{
	struct side *side = priv;
	struct fate *fate = &side->peer->fates[rx->type];

	KUNIT_EXPECT_TRUE(side->world->test, fate->cancelled && !fate->told && !fate->replied &&
			  side->holdings[rx->scratch[0]].rx == rx);
	fate->told = true;
	take_time(side);
}

static const struct rdmaxport_ops ops = {
	.receive = receive,
	.cancelled = cancelled,
	.urgent_window = URGENT_WINDOW,
};

static u32 some_length(struct world *world)
{
	static const u32 shortest[] = { 0, 0, 0, EAGER_SIZE };
	static const u32 longest[] = { 0, 300, 3 * PAGE_SIZE, 3 * PAGE_SIZE };
	u32 kind = below(world, 4);

	return shortest[kind] + below(world, longest[kind] - shortest[kind] + 1);
}

static void lay_out(struct world *world, struct rdmaxport_data *data, const struct area *area,
		    u32 length)
{
	bool is_fragmented = !below(world, 4);

	*data = (struct rdmaxport_data){
		.bvec = is_fragmented ? area->fragments : area->bvec,
		.count = is_fragmented ? FRAGMENTS : PAGES,
		.offset = below(world, PAGE_SIZE),
		.length = length,
	};
}

static void send_one(struct side *side, struct parcel *parcel, bool is_urgent)
{
	struct world *world = side->world;
	struct fate *fate = &side->fates[side->sent];
	struct rdmaxport_msg *msg = &parcel->call.msg;

	if (parcel->busy || side->sent == MESSAGES)
		return;
	parcel->busy = true;
	msg->type = side->sent++;
	msg->flags = is_urgent ? RDMAXPORT_URGENT : 0;
	msg->head_len = is_urgent || below(world, 4) ? 8 : sizeof(side->head);
	lay_out(world, &msg->data, &parcel->area, some_length(world) % (is_urgent ? 200 : BYTES));
	put_marks(&parcel->area, msg->data.offset, msg->data.length, msg->type);
	parcel->is_call = below(world, 2);
	fate->is_urgent = is_urgent;
	fate->awaits_answer = parcel->is_call || msg->data.length;
	lay_out(world, &parcel->call.room, &parcel->room,
		below(world, 3) ? 3 * PAGE_SIZE : EAGER_SIZE);
	world->is_submitting = true;
	KUNIT_EXPECT_EQ(world->test, 0,
			parcel->is_call ? rdmaxport_call(side->conn, &parcel->call) :
					  rdmaxport_send(side->conn, msg));
	world->is_submitting = false;
}

static void cancel_one(struct side *side)
{
	struct parcel *parcel = &side->parcels[below(side->world, PARCELS)];
	struct holding *holding = &side->holdings[below(side->world, 2 * side->world->slots) %
						  HOLDINGS];

	if (parcel->busy)
		side->fates[parcel->call.msg.type].cancelled = true;
	rdmaxport_cancel(side->conn, &parcel->call.msg);
	if (holding->replying)
		side->peer->fates[holding->number].reply_cancelled = true;
	rdmaxport_cancel(side->conn, &holding->reply);
}

static bool is_flushed(const struct side *side, const struct flushing *flushing)
{
	for (u32 number = 0; number < flushing->sent; number++)
		if (!side->fates[number].done)
			return false;
	for (const struct holding *h = side->holdings; h < side->holdings + HOLDINGS; h++)
		if (h->replying && h->reply_number < flushing->replies)
			return false;
	return true;
}

/* Starts it, or sees that it is over exactly when it should be, and sometimes gives up. */
static void tend_flush(struct side *side, struct flushing *flushing)
{
	struct world *world = side->world;
	bool is_over;

	if (!flushing->busy) {
		*flushing = (struct flushing){ .sent = side->sent, .replies = side->replies };
		rdx_flush_start(side->conn, &flushing->flush);
	}
	is_over = completion_done(&flushing->flush.over);
	KUNIT_EXPECT_EQ(world->test, is_over, is_flushed(side, flushing));
	world->flushes += flushing->busy && is_over;
	flushing->busy = !is_over && below(world, 16);
	if (!flushing->busy)
		KUNIT_EXPECT_EQ(world->test, rdx_flush_end(side->conn, &flushing->flush),
				is_over ? 0 : -EINPROGRESS);
}

static void reply_one(struct holding *holding, struct fate *fate)
{
	struct world *world = holding->side->world;
	struct rdmaxport_msg *msg = &holding->reply;

	lay_out(world, &msg->data, &holding->source,
		min(some_length(world), holding->rx->data_room));
	put_marks(&holding->source, msg->data.offset, msg->data.length, ~holding->number);
	msg->flags = below(world, 2) ? RDMAXPORT_UNHURRIED : 0;
	fate->replied = true;
	fate->reply_len = msg->data.length;
	holding->replying = true;
	holding->reply_number = holding->side->replies++;
	KUNIT_EXPECT_EQ(world->test, rdmaxport_reply(holding->rx, msg), 0);
}

/* Most are fetched, some of them twice. A reply or the release may come while that is under way. */
static bool handle(struct holding *holding)
{
	struct world *world = holding->side->world;
	struct fate *fate = &holding->side->peer->fates[holding->number];
	struct rdmaxport_rx *rx = holding->rx;

	if (!rx || (world->is_blocked && !fate->is_urgent))
		return false;
	if (rx->data_len && !holding->fetching && !fate->replied && below(world, 4)) {
		holding->fetching = true;
		lay_out(world, &holding->fetch.to, &holding->area, rx->data_len);
		KUNIT_EXPECT_EQ(world->test, rdmaxport_fetch(rx, &holding->fetch), 0);
	} else if (rx->is_call && !fate->replied && below(world, 8)) {
		reply_one(holding, fate);
	} else {
		holding->rx = NULL;
		rdmaxport_release(rx);
	}
	return true;
}

static bool run_engine(struct side *side)
{
	struct rdx_poller *poller = &side->conn->poller;
	u32 before = side->conn->window.slot_count;

	if (poller->state == HELD)
		return false;
	poller->state = HELD;
	if (poller->run(poller))
		poller->state |= KICKED;
	side->world->widest = max(side->world->widest, side->conn->window.slot_count);
	side->world->shrinks += side->conn->window.slot_count < before;
	return true;
}

/* What the clock does for an ack or a confirmation that has found no frame to ride on. */
static bool send_late_ack(struct side *side)
{
	struct rdx_stream *stream = &side->conn->stream;
	bool is_owed = stream->ack_owed;
	struct rdx_lane *lane;

	rdx_for_each_lane(lane, side->conn) {
		if (lane->first_grants.finished && rdx_lane_is_up(lane)) {
			lane->must_speak = true;
			is_owed = true;
		}
	}
	if (!is_owed)
		return false;
	stream->ack_owed = false;
	stream->ack_due = true;
	side->conn->poller.state |= KICKED;
	return true;
}

/* Takes one end of a link one step nearer to its end. */
static bool tear_down(struct fake_end *end)
{
	if (!end->lane)
		return false;
	if (!rdx_link_failed(&end->lane->link)) {
		rdx_link_fail(&end->lane->link, -EIO, RDMAXPORT_CAUSE_DEVICE_ERROR, "simulated");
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

/* What the clock does for a link that was replaced, if the word of that has been lost. */
static bool expire(struct fake_end *end)
{
	return end->lane && end->lane->state == RDX_LANE_LEAVING && tear_down(end);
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
		ends[i].lane->features = world->features;
		ends[i].lane->eager_size = world->features ? EAGER_SIZE : 0;
		ends[i].lane->urgent_window = URGENT_WINDOW;
		ends[i].lane->dial_rail = place;
		ends[i].lane->generation = world->generation;
		spin_lock_bh(&conn->lock);
		rdx_lane_add(ends[i].lane, 0);
		rdx_lane_move(ends[i].lane, RDX_LANE_GREETING);
		rdx_lane_up(ends[i].lane);
		spin_unlock_bh(&conn->lock);
	}
	return true;
}

/* What the clock does for a conn that has had nothing to send for a while. */
static void fall_idle(struct side *side)
{
	struct rdmaxport_conn *conn = side->conn;
	struct rdx_lane *lane;

	spin_lock_bh(&conn->lock);
	if (!rdx_conn_has_waiting(conn))
		rdx_stream_yield(&conn->stream);
	rdx_for_each_lane(lane, conn) {
		lane->idle = true;
		lane->heartbeat_due = true;
		rdx_link_trim_sends(&lane->link);
		rdx_eager_abandon(lane);
	}
	spin_unlock_bh(&conn->lock);
	conn->poller.state |= KICKED;
}

static void random_step(struct world *world)
{
	struct fake_end *ends = world->ends[below(world, WIRES)];
	u32 which = below(world, 2), dice = below(world, 1000);
	struct side *side = &world->sides[which];

	if (dice < 550) {
		for (int count = 1 + below(world, 3); count; count--)
			fake_end_run(&ends[which]);
	} else if (dice < 560) {
		tend_flush(side, &side->flushes[below(world, FLUSHES)]);
	} else if (dice < 730) {
		run_engine(side);
	} else if (dice < 830) {
		handle(&side->holdings[below(world, world->slots + 2)]);
	} else if (dice < 880) {
		send_one(side, &side->parcels[below(world, PARCELS)], !below(world, 5));
	} else if (dice < 885) {
		fall_idle(side);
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
			for (int slot = 0; slot < HOLDINGS; slot++)
				moved |= handle(&world->sides[i].holdings[slot]);
		}
		moved = moved || send_late_ack(&world->sides[0]) || send_late_ack(&world->sides[1]);
		for (int wire = 0; wire < WIRES; wire++)
			moved = moved || expire(&world->ends[wire][0]);
		for (int wire = 0; wire < WIRES && !moved && !world->sides[0].conn->status.links_up;
		     wire++)
			moved = add_link(world, world->ends[wire]);
	}
}

/*
 * The window fills with what consumers hold, and urgent messages must pass, one after another. They
 * must even when the window is to shrink, and theirs are the only slots that come free.
 */
static void block(struct world *world)
{
	world->is_blocked = true;
	for (int round = 0; round < 4; round++) {
		for (struct side *side = world->sides; side < world->sides + 2; side++)
			for (int i = 0; i < PARCELS; i++)
				send_one(side, &side->parcels[i], round && i < 2);
		settle(world);
		world->sides[0].conn->settings->receive_buffers = 1;
	}
	for (struct side *side = world->sides; side < world->sides + 2; side++) {
		expect_cancels_told(side, MESSAGES);
		for (const struct fate *fate = side->fates; fate < side->fates + side->sent; fate++)
			KUNIT_EXPECT_TRUE(world->test, fate->done || !fate->is_urgent);
	}
	world->is_blocked = false;
}

static void expect_all_settled(struct side *side)
{
	const struct rdx_window *window = &side->conn->window;
	const struct rdx_stream *stream = &side->conn->stream;
	struct kunit *test = side->world->test;
	const struct rdx_lane *lane;

	rdx_for_each_lane(lane, side->conn)
		KUNIT_EXPECT_FALSE(test, lane->first_grants.mr_pool.busy ||
				   lane->first_offers.open || lane->initiator.first_offers);
	KUNIT_EXPECT_EQ_MSG(test, side->conn->status.state, RDMAXPORT_UP, "%s",
			    side->conn->status.problem.text);
	for (u32 number = 0; number < side->sent; number++) {
		const struct fate *fate = &side->fates[number];

		KUNIT_EXPECT_TRUE_MSG(test, fate->done && (fate->delivered || never_arrives(fate)),
				      "message %u of %u", number, side->sent);
	}
	for (int i = 0; i < FLUSHES; i++)
		do
			tend_flush(side, &side->flushes[i]);
		while (side->flushes[i].busy);
	KUNIT_EXPECT_EQ(test, side->conn->inbox.queued, side->conn->pending.dequeued);
	KUNIT_EXPECT_EQ(test, stream->acked, stream->next);
	KUNIT_EXPECT_EQ(test, stream->slots.limit - stream->slots.used, window->slot_count);
	KUNIT_EXPECT_EQ(test, stream->buffers.limit - stream->buffers.used, window->buffer_count);
	for (int i = 0; i < HOLDINGS; i++)
		KUNIT_EXPECT_FALSE(test, is_taken(&side->holdings[i]));
}

/* The simulation makes the links and keeps the time. */
static void do_nothing(struct work_struct *work)
{
}

static void open_side(struct world *world, int index)
{
	struct rdmaxport_conn *conn = rdx_conn_new(&init_net, "default");
	struct rdx_settings *settings = kmalloc(sizeof(*settings), GFP_KERNEL);
	struct side *side = &world->sides[index];

	KUNIT_ASSERT_TRUE(world->test, conn && settings);
	*settings = *conn->settings;
	kref_init(&settings->kref);
	settings->receive_buffers = world->slots;
	swap(settings, conn->settings);
	rdx_settings_put(settings);
	conn->ops = &ops;
	KUNIT_ASSERT_EQ(world->test, rdx_window_create(conn), 0);
	INIT_DELAYED_WORK(&conn->plan.work, do_nothing);
	INIT_DELAYED_WORK(&conn->timers.work, do_nothing);
	conn->poller.state = HELD;
	conn->accepted = index;
	conn->life.phase = RDX_CONN_OWNED;
	conn->priv = side;
	kref_get(&conn->kref);
	rdx_registry_lock();
	KUNIT_EXPECT_EQ(world->test, rdx_conn_start(conn), 0);
	rdx_registry_unlock();

	side->conn = conn;
	side->sent = 0;
	memset(side->next_arrival, 0, sizeof(side->next_arrival));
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

static void make_area(struct kunit *test, struct area *area)
{
	area->bytes = kunit_kzalloc(test, BYTES, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, area->bytes);
	for (int i = 0; i < PAGES; i++)
		bvec_set_virt(&area->bvec[PAGES - 1 - i], area->bytes + i * PAGE_SIZE, PAGE_SIZE);
	for (int i = 0; i < FRAGMENTS; i++)
		bvec_set_virt(&area->fragments[i], byte_at(area, i * BYTES / FRAGMENTS),
			      BYTES / FRAGMENTS);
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
			p->call.msg.head = side->head;
			make_area(test, &p->area);
			p->call.msg.done = parcel_done;
			p->call.head = &p->reply_head;
			p->call.head_room = sizeof(p->reply_head);
			make_area(test, &p->room);
		}
		for (struct holding *h = side->holdings; h < side->holdings + HOLDINGS; h++) {
			h->side = side;
			make_area(test, &h->area);
			h->fetch.done = fetch_done;
			h->reply.head = &h->number;
			h->reply.head_len = sizeof(h->number);
			make_area(test, &h->source);
			h->reply.done = reply_done;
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
		world->slots = seed % 4 ? 2 : SLOTS;
		world->features = seed % 5 ? RDX_FEATURES : 0;
		world->device->attrs.max_sgl_rd = seed % 3 == 0;
		open_side(world, 0);
		open_side(world, 1);
		add_link(world, world->ends[0]);
		for (int step = 0; step < STEPS && test->status != KUNIT_FAILURE; step++)
			random_step(world);
		block(world);
		settle(world);
		expect_all_settled(&world->sides[0]);
		expect_all_settled(&world->sides[1]);
		if (test->status == KUNIT_FAILURE)
			kunit_err(test, "the seed was %d\n", seed);
		close_side(world, 0);
		close_side(world, 1);
		cond_resched();
	}

	kunit_info(test, "%llu messages, %llu replies, %llu faults, %llu replays, %u tombstones\n",
		   totals->messages_sent, totals->replies_sent, totals->failovers,
		   totals->messages_replayed, world->tombstones);
	kunit_info(test, "%u passed by urgent ones, %llu cancels told, %u flushes, %llu deferred\n",
		   world->overtakes, totals->cancels_received, world->flushes,
		   totals->callbacks_deferred);
	/* Otherwise the seeds have not been where the hard parts are. */
	KUNIT_EXPECT_TRUE(test, totals->duplicates_dropped && totals->links_replaced &&
			  totals->window_waits && totals->rdma_bytes_fetched && world->tombstones);
	KUNIT_EXPECT_TRUE(test, totals->rdma_bytes_placed && totals->remote_invalidations &&
			  world->widest > RDX_IDLE_SLOTS && world->shrinks);
	KUNIT_EXPECT_TRUE(test, totals->first_grants > totals->first_grants_unused &&
			  totals->first_grants_unused && totals->copied_bytes_received);
	KUNIT_EXPECT_TRUE(test, totals->eager_bytes_received > totals->eager_bytes_dropped &&
			  totals->eager_bytes_dropped);
	KUNIT_EXPECT_TRUE(test, world->overtakes && totals->cancels_received && world->flushes &&
			  totals->callbacks_deferred);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(random_faults_lose_nothing),
	{}
};

static struct kunit_suite suite = { .name = "simulation", .test_cases = cases };

kunit_test_suite(suite);
