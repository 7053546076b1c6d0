// SPDX-License-Identifier: GPL-2.0
/* A lane's life: what its conn does as the link comes up, is replaced, and ends. */
#include "config/access.h"
#include "mr/budget.h"
#include "trace.h"
#include "xport/conn.h"

/* How long the peer has to disconnect a link that it was asked to drop. */
#define LEAVE_TIMEOUT HZ

/* What receive_queue_len=auto means. A link on a shared queue has the first as its credits. */
#define OWN_RECEIVES	32
#define SHARED_RECEIVES	4096

/*
 * Links on a shared queue come by the thousand, so their SENDs and other requests share the slots.
 * This many leave room for a READ beside every grant, and a quarter that is unsignalled.
 */
#define SHORTEST_SEND_QUEUE 31

static struct rdx_link_shape shape_of(const struct rdx_settings *settings)
{
	bool is_auto = settings->receive_queue_len == RDX_AUTO;
	struct rdx_link_shape shape = {
		.buffer_size = settings->buffer_size << 10,
		.segment_size = settings->buffer_size << 10,
		.send_buffers = settings->send_buffers,
		.send_sges = 1,
		.send_queue = settings->send_buffers + RDX_OTHER_REQUESTS,
		.first_receives = RDX_MIN_CREDITS,
		.receives = is_auto ? OWN_RECEIVES : settings->receive_queue_len,
		.reads = RDX_BULK_DEPTH,
		.remote_access = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE,
	};

	if (settings->srq == 1) {
		shape.send_queue = max(settings->send_buffers - 1, SHORTEST_SEND_QUEUE);
		shape.shared_queue = is_auto ? SHARED_RECEIVES : settings->receive_queue_len;
		shape.receives = min_t(u16, shape.shared_queue, OWN_RECEIVES);
		shape.first_receives = shape.receives;
	}
	return shape;
}

/* About what a conn's links take while it is idle. */
size_t rdx_lanes_cost(const struct rdx_settings *settings)
{
	struct rdx_link_shape shape = shape_of(settings);
	size_t buffers = 1 + (shape.shared_queue ? 0 : shape.first_receives);

	return settings->rails.count *
	       (sizeof(struct rdx_lane) + buffers * roundup_pow_of_two(shape.buffer_size) +
		2 * RDX_PIECE_ENTRIES * sizeof(struct scatterlist));
}

static const u8 next_states[] = {
	[RDX_LANE_LINKING] = BIT(RDX_LANE_GREETING) | BIT(RDX_LANE_DEAD),
	[RDX_LANE_GREETING] = BIT(RDX_LANE_WAITING) | BIT(RDX_LANE_UP) | BIT(RDX_LANE_DEAD),
	[RDX_LANE_WAITING] = BIT(RDX_LANE_UP) | BIT(RDX_LANE_DEAD),
	[RDX_LANE_UP] = BIT(RDX_LANE_LEAVING) | BIT(RDX_LANE_DEAD),
	[RDX_LANE_LEAVING] = BIT(RDX_LANE_DEAD),
	[RDX_LANE_DEAD] = 0,
};

static struct rdx_lane *to_lane(struct rdx_link *link)
{
	return container_of(link, struct rdx_lane, link);
}

/* The stream stays where it is while it can, because each move replays it. */
void rdx_lanes_choose_ordered(struct rdmaxport_conn *conn)
{
	bool first_fit = conn->settings->rail_policy == RDX_POLICY_FIRST_FIT;
	struct rdx_lane *lane, *best = conn->ordered;

	lockdep_assert_held(&conn->lock);
	if (best && best->state != RDX_LANE_UP)
		best = NULL;
	rdx_for_each_lane(lane, conn)
		if (lane->state == RDX_LANE_UP &&
		    (!best || (first_fit && lane->link.rail < best->link.rail)))
			best = lane;

	if (best == conn->ordered)
		return;
	conn->ordered = best;
	conn->lacks = 0;
	rdx_stream_rewind(&conn->stream);
	rdx_poller_kick(&conn->poller);
}

void rdx_lane_move(struct rdx_lane *lane, enum rdx_lane_state state)
{
	struct rdmaxport_conn *conn = lane->conn;
	int change = (state == RDX_LANE_UP) - (lane->state == RDX_LANE_UP);

	lockdep_assert_held(&conn->lock);
	if (WARN_ON_ONCE(!(next_states[lane->state] & BIT(state))))
		return;
	lane->state = state;
	trace_rdmaxport_link_state(conn->number, lane->generation, state, lane->link.error);
	if (state >= RDX_LANE_UP)
		rdx_gate_leave(lane);
	if (!change)
		return;

	rdx_conn_publish(conn, conn->links_up += change);

	/* The last ack or credit may have gone on a link that will not deliver it. */
	conn->stream.ack_due = true;
	rdx_lanes_choose_ordered(conn);
	rdx_poller_kick(&conn->poller);
	if (conn->links_up)
		rdx_conn_move(conn, RDMAXPORT_UP, 0);
	else
		rdx_conn_move(conn, RDMAXPORT_DOWN, lane->link.error ?: -ECONNRESET);
}

/* The peer would find out by itself, but only after its heartbeats have gone missing. */
static void announce_drop(struct rdx_lane *dropped, enum rdx_drop drop)
{
	struct rdx_lane *lane;

	dropped->drop = drop;
	rdx_for_each_lane(lane, dropped->conn)
		lane->owes_drops = true;
}

/* Stops using a good link, because another has taken its place. */
void rdx_lane_retire(struct rdx_lane *lane)
{
	lane->deadline = jiffies + LEAVE_TIMEOUT;
	lane->conn->counters.links_replaced++;
	rdx_lane_move(lane, RDX_LANE_LEAVING);
	announce_drop(lane, RDX_DROP_REPLACED);
}

/* The peer says that it has given up a link. */
void rdx_lane_dropped(struct rdmaxport_conn *conn, u64 generation, bool planned)
{
	struct rdx_lane *lane;

	rdx_for_each_lane(lane, conn) {
		if (lane->generation != generation)
			continue;
		if (planned && lane->state == RDX_LANE_UP) {
			conn->counters.links_replaced++;
			rdx_lane_move(lane, RDX_LANE_LEAVING);
		}
		rdx_link_fail(&lane->link, -ECONNRESET, "the peer gave the link up");
	}
}

/* The peer has this link up, so it has given up any older one in the same place. */
void rdx_lane_confirmed(struct rdx_lane *lane)
{
	struct rdx_lane *other;

	lane->confirmed = true;
	if (!lane->conn->accepted)
		return;
	rdx_for_each_lane(other, lane->conn)
		if (other->place == lane->place && other->generation < lane->generation)
			rdx_link_fail(&other->link, -ECONNRESET, "the peer gave the link up");
}

bool rdx_lane_is_stale(const struct rdx_lane *lane)
{
	const struct rdmaxport_conn *conn = lane->conn;

	return lane->link.settings->fingerprint != conn->settings->fingerprint ||
	       (!conn->accepted && lane->peer_fingerprint != conn->advert.fingerprint);
}

/* Ends the handshakes that the peer must have given up, since it has asked for @lane after them. */
void rdx_lane_supersede(struct rdx_lane *lane, enum rdx_lane_state below)
{
	struct rdx_lane *other;

	rdx_for_each_lane(other, lane->conn)
		if (other->place == lane->place && other->generation < lane->generation &&
		    other->state < below)
			rdx_link_fail(&other->link, -EALREADY, "the peer has asked again");
}

/* Other settings leave a link up until it has been replaced. These two do not wait for that. */
void rdx_lanes_vet(struct rdmaxport_conn *conn)
{
	const struct rdx_settings *settings = conn->settings;
	struct rdx_lane *lane;

	rdx_for_each_lane(lane, conn) {
		struct rdx_link *link = &lane->link;
		struct in6_addr ip = rdx_sockaddr_ip(&link->peer);

		if (!rdx_subnets_hold(&settings->allow, &ip))
			rdx_link_fail(link, -EACCES, "that address is not in this host's allow");
		else if (!strcmp(link->settings->text[RDX_KEY_key], settings->text[RDX_KEY_key]))
			continue;
		else if (lane->state < RDX_LANE_UP)
			rdx_link_fail(link, -EALREADY, "the keys have changed");
		else if (!rdx_proof_suffices(&lane->proof, link, settings))
			rdx_link_fail(link, -EKEYREJECTED, "it was made without any of key=%s",
				      settings->text[RDX_KEY_key]);
	}
}

static void dialled_lane_up(struct rdx_lane *lane)
{
	struct rdmaxport_conn *conn = lane->conn;
	struct rdx_lane *other;

	rdx_dial_succeeded(lane);
	rdx_for_each_lane(other, conn) {
		if (other == lane)
			continue;
		/* Should the peer forget this conn, a request for a new one would make another. */
		if (other->state < RDX_LANE_UP && other->intent == RDX_INTENT_NEW)
			rdx_link_fail(&other->link, -EALREADY, "another link was first");
		else if (other->state == RDX_LANE_UP && other->place == lane->place)
			rdx_lane_retire(other);
	}
	rdx_conn_replan(conn, 0);
}

void rdx_lane_up(struct rdx_lane *lane)
{
	struct rdmaxport_conn *conn = lane->conn;
	const struct rdx_source *source = &lane->link.source;

	if (conn->state == RDMAXPORT_CONNECTING)
		rdx_conn_publish(conn, conn->peer = lane->link.peer);
	conn->counters.links_made++;
	rdx_conn_log(conn, INFO, "link %llu is up on %s port %u, to %pISc", lane->generation,
		     source->port.device, source->port.number, &lane->link.peer);

	lane->must_speak = true;
	rdx_lane_move(lane, RDX_LANE_UP);
	rdx_clock_wind(conn);
	if (conn->accepted)
		rdx_conn_all_well(conn);
	else
		dialled_lane_up(lane);
}

static int equip(struct rdx_link *link, struct rdx_why *why)
{
	struct rdx_lane *lane = to_lane(link);
	struct rdmaxport_conn *conn = lane->conn;
	int err = rdx_proof_prepare(&lane->proof, link, conn->accepted, why);

	if (err)
		return err;
	err = rdx_stocks_fill(lane);
	if (err)
		return rdx_refuse(why, err, "cannot allocate memory regions on %s (error %d)",
				  link->device->name, err);

	/* WELCOME names the rails, which must not be older than this link's settings. */
	if (conn->accepted) {
		struct rdx_settings *settings;

		mutex_lock(&conn->planning);
		settings = rdx_conn_refresh(conn);
		err = rdx_advert_refresh(conn, settings);
		mutex_unlock(&conn->planning);
		rdx_settings_put(settings);
	}
	return err ? rdx_refuse(why, err, "out of memory") : 0;
}

static int established(struct rdx_link *link, struct rdx_why *why)
{
	struct rdmaxport_conn *conn = to_lane(link)->conn;
	int err;

	spin_lock_bh(&conn->lock);
	err = rdx_handshake_begin(to_lane(link), why);
	rdx_poller_kick(&conn->poller);
	spin_unlock_bh(&conn->lock);
	return err;
}

static void wake(struct rdx_link *link)
{
	rdx_poller_interrupt(&to_lane(link)->conn->poller);
}

static void completed(struct rdx_link *link, u32 tag)
{
	if (tag >= RDX_TAG_CARRIED)
		rdx_carry_done(to_lane(link), tag - RDX_TAG_CARRIED);
	else
		rdx_grant_invalidated(to_lane(link));
}

static void report_fault(struct rdx_lane *lane, bool was_up)
{
	struct rdmaxport_conn *conn = lane->conn;
	const struct rdx_link *link = &lane->link;
	const char *device = link->source.port.device;

	if (was_up)
		rdx_conn_publish(conn, conn->failovers = ++conn->counters.failovers);
	else if (link->unanswered)
		conn->counters.requests_refused++;
	else
		conn->counters.connect_failures++;
	rdx_conn_problem(conn, "%s %pISc%s%s: %s", was_up ? "lost the link to" : "cannot link to",
			 &link->peer, *device ? " on " : "", device, link->why.text);
}

static void stopped(struct rdx_link *link)
{
	struct rdx_lane *lane = to_lane(link);
	struct rdmaxport_conn *conn = lane->conn;
	enum rdx_lane_state last;

	spin_lock_bh(&conn->lock);
	last = lane->state;
	if (link->unanswered)
		rdx_greeting_write((void *)link->said.bytes, NULL,
				   link->error == -ENXIO ? RDX_REJECT_EXCLUDED : RDX_REJECT_FAILED);
	else if (link->error == -ECONNREFUSED && !conn->accepted)
		rdx_handshake_rejected(lane);

	rdx_conn_log(conn, DEBUG, "link %llu ends: %s", lane->generation, link->why.text);
	if (conn->state != RDMAXPORT_LOST && last != RDX_LANE_LEAVING && link->error != -EALREADY &&
	    lane->verdict == RDX_VERDICT_ACCEPTED)
		report_fault(lane, last == RDX_LANE_UP);
	rdx_lane_move(lane, RDX_LANE_DEAD);
	if (last == RDX_LANE_UP)
		announce_drop(lane, RDX_DROP_FAULT);
	if (conn->accepted)
		rdx_conn_replan(conn, 0);
	else if (last != RDX_LANE_LEAVING)
		rdx_dial_failed(lane, last == RDX_LANE_UP);

	/* The rest of a connect that hangs is no reason for close to wait. */
	if (last == RDX_LANE_LINKING && !conn->accepted) {
		lane->never_linked = true;
		conn->lanes_in_use--;
		rdx_conn_try_reap(conn);
	}
	spin_unlock_bh(&conn->lock);
}

static void fenced(struct rdx_link *link)
{
	struct rdx_lane *lane = to_lane(link);
	struct rdmaxport_conn *conn = lane->conn;

	rdx_stocks_revoke(lane);
	spin_lock_bh(&conn->lock);
	rdx_grant_lane_fenced(lane);
	rdx_transfers_lane_fenced(lane);
	rdx_poller_kick(&conn->poller);
	spin_unlock_bh(&conn->lock);
}

static void release(struct rdx_link *link)
{
	struct rdx_lane *lane = to_lane(link);
	struct rdmaxport_conn *conn = lane->conn;

	spin_lock_bh(&conn->lock);
	list_del(&lane->node);
	conn->lanes_in_use -= !lane->never_linked;
	if (conn->lane_count-- == RDX_MAX_LANES)
		rdx_conn_replan(conn, 0);
	if (!conn->lane_count && !conn->owned && !conn->asking)
		rdx_conn_end(conn, -ECONNRESET, "the handshake did not finish");
	rdx_conn_try_reap(conn);
	spin_unlock_bh(&conn->lock);
	rdx_lane_free(lane);
}

static const struct rdx_link_ops link_ops = {
	.equip = equip,
	.established = established,
	.wake = wake,
	.received = rdx_receive_frame,
	.completed = completed,
	.stopped = stopped,
	.fenced = fenced,
	.release = release,
};

/* The lane takes references to @conn and @settings. Until it is added, it can be freed. */
struct rdx_lane *rdx_lane_new(struct rdmaxport_conn *conn, struct rdx_settings *settings)
{
	struct rdx_lane *lane = rdx_alloc(sizeof(*lane), GFP_KERNEL, NUMA_NO_NODE);

	if (!lane)
		return NULL;

	kref_get(&settings->kref);
	kref_get(&conn->kref);
	lane->conn = conn;
	lane->link.ops = &link_ops;
	rdx_stocks_init(lane);
	lane->link.shape = shape_of(settings);
	lane->link.settings = settings;
	lane->link.counters = &conn->counters;
	lane->link.net = conn->net;
	lane->link.vector = conn->cpu_hint ? conn->cpu_hint - 1 : conn->number;
	rdx_greeting_write((void *)lane->link.said.bytes, &lane->link.shape, 0);
	lane->link.said.length = sizeof(struct rdx_greeting);
	return lane;
}

void rdx_lane_free(struct rdx_lane *lane)
{
	rdx_settings_put(lane->link.settings);
	rdx_conn_put(lane->conn);
	rdx_stocks_free(lane);
	rdx_proof_forget(&lane->proof);
	rdx_free(lane, sizeof(*lane));
}

/* The caller starts the link before it lets go of the conn's lock. */
void rdx_lane_add(struct rdx_lane *lane, unsigned int timeout_ms)
{
	struct rdmaxport_conn *conn = lane->conn;

	lockdep_assert_held(&conn->lock);
	lane->deadline = jiffies + msecs_to_jiffies(timeout_ms);
	list_add_tail(&lane->node, &conn->lanes);
	conn->lane_count++;
	conn->lanes_in_use++;
	trace_rdmaxport_link_state(conn->number, lane->generation, lane->state, 0);
}
