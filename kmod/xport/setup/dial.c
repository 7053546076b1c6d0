// SPDX-License-Identifier: GPL-2.0
/*
 * The dialling side keeps one link on each of its rails. Every plan starts from a
 * fresh survey and the present settings, so the first connect, a reconnect, failback
 * and a change of settings are all the same thing. An old link goes only when
 * another is up.
 */
#include <linux/random.h>
#include <linux/slab.h>

#include "xport/conn.h"

#define FIRST_RETRY_MS		20U
#define LONGEST_RETRY_MS	1000U
/* rdma_cm would try a silent peer for over a minute. A busy one is given longer each time. */
#define FIRST_TIMEOUT_MS	2000U
#define LONGEST_TIMEOUT_MS	6000U
/* A gate wakes the next that waits, but that one may no longer want its turn. */
#define GATE_PATIENCE		(5 * HZ)

struct plan {
	struct rdmaxport_conn *conn;
	struct rdx_settings *settings;
	struct rdx_survey survey;
	struct rdx_pairing pairing;
	struct rdx_targets targets;
	struct rdx_why why;
	unsigned long wanted;		/* rails to dial now */
	unsigned long delay;		/* until the next plan, or 0 for no need */
	bool complete;			/* every rail has the link that it should */
	bool has_current_link;
};

static void plan_again(struct plan *plan, unsigned long delay)
{
	plan->delay = plan->delay ? min(plan->delay, delay) : delay;
}

static u64 progress(const struct rdx_lane *lane)
{
	return lane->conn->stream.acked + lane->conn->stream.expected + lane->bytes_fetched +
	       lane->bytes_served;
}

void rdx_dial_succeeded(struct rdx_lane *lane)
{
	struct rdx_place *place = &lane->conn->places[lane->place];

	place->failures = 0;
	place->worked = lane->link.peer;
	lane->up_since = jiffies;
	lane->progress_when_up = progress(lane);
}

/* A try at a better place may be waiting on a dead one, and must not hold up the repair. */
static void link_lost(struct rdx_lane *lane, struct rdx_place *place)
{
	bool was_of_use = progress(lane) != lane->progress_when_up ||
			  time_after(jiffies, lane->up_since + RDX_SETTLED);
	struct rdx_lane *other;

	place->failures = 0;
	place->flaps = was_of_use ? 0 : place->flaps + 1;
	rdx_for_each_lane(other, lane->conn)
		if (other->place == lane->place && other->state < RDX_LANE_UP)
			rdx_link_fail(&other->link, -EALREADY, "the link that it was to replace has gone");
}

void rdx_dial_failed(struct rdx_lane *lane, bool was_up)
{
	struct rdx_place *place = &lane->conn->places[lane->place];
	unsigned int wait_ms;

	if (was_up)
		link_lost(lane, place);
	else
		place->failures += lane->link.error != -EALREADY;

	/* Conns that failed together should not come back together. */
	wait_ms = min(FIRST_RETRY_MS << min(place->failures + place->flaps, 8U), LONGEST_RETRY_MS);
	place->retry_at =
		jiffies + msecs_to_jiffies(wait_ms / 2 + get_random_u32() % (wait_ms / 2));
	rdx_conn_replan(lane->conn, 0);
}

/* Returns the index of @peer among the targets, or -1. */
static int find_target(const struct rdx_targets *targets, const union rdx_sockaddr *peer)
{
	int i;

	for (i = 0; i < targets->count; i++)
		if (!memcmp(&targets->target[i].peer, peer, sizeof(*peer)))
			return i;
	return -1;
}

/* Returns the rail's lane that is up, and says whether another is on its way. */
static struct rdx_lane *lane_on_rail(struct rdmaxport_conn *conn, unsigned int rail, bool *dialling)
{
	struct rdx_lane *lane, *up = NULL;

	*dialling = false;
	rdx_for_each_lane(lane, conn) {
		if (lane->place == rail && lane->state == RDX_LANE_UP)
			up = lane;
		else if (lane->place == rail && lane->state < RDX_LANE_UP)
			*dialling = true;
	}
	return up;
}

static int list_targets(struct plan *plan, unsigned int rail)
{
	plan->pairing.has_link = plan->conn->links_up;
	plan->pairing.port = rdx_sockaddr_port(&plan->conn->peer);
	return rdx_pairing_targets(&plan->pairing, rail, &plan->targets, &plan->why);
}

static void review_rail(struct plan *plan, unsigned int rail)
{
	struct rdmaxport_conn *conn = plan->conn;
	long wait = conn->places[rail].retry_at - jiffies;
	bool dialling;
	struct rdx_lane *up = lane_on_rail(conn, rail, &dialling);
	bool current_link = up && !rdx_lane_is_stale(up);
	int index;

	/* A rail that the peer has no fabric for is idle by design, unless all of them are. */
	if (conn->links_up && !rdx_pairing_shares_fabric(&plan->pairing, rail))
		return;
	plan->has_current_link |= current_link;

	if (list_targets(plan, rail)) {
		/* Some addresses come with no event to tell of them. */
		plan_again(plan, HZ);
		if (current_link)
			return;
		plan->complete = false;
		if (conn->advert.serial || !rail)
			rdx_conn_problem(conn, "rail %u: %s", rail, plan->why.text);
		return;
	}

	index = current_link ? find_target(&plan->targets, &up->link.peer) : -1;
	if (!index || (index > 0 && !plan->targets.prefers_first))
		return;

	plan->complete = false;
	if (dialling)
		return;
	if (wait > 0 && wait <= msecs_to_jiffies(LONGEST_RETRY_MS))
		plan_again(plan, wait);
	else
		plan->wanted |= BIT(rail);
}

/* A stale link whose rail or whose peer's rail has been taken away gets no successor. */
static void retire_orphans(struct plan *plan)
{
	struct rdx_lane *lane;

	rdx_for_each_lane(lane, plan->conn) {
		if (lane->state != RDX_LANE_UP || !rdx_lane_is_stale(lane))
			continue;
		if (lane->place >= plan->settings->rails.count ||
		    !rdx_pairing_shares_fabric(&plan->pairing, lane->place) ||
		    list_targets(plan, lane->place))
			rdx_lane_retire(lane);
	}
}

static void review(struct plan *plan)
{
	struct rdmaxport_conn *conn = plan->conn;
	unsigned int rail;

	plan->complete = true;
	for (rail = 0; rail < plan->settings->rails.count; rail++)
		review_rail(plan, rail);
	if (plan->has_current_link)
		retire_orphans(plan);

	if (!rdx_pairing_check_fabrics(&plan->pairing, &plan->why)) {
		if (plan->complete)
			rdx_conn_all_well(conn);
	} else if (conn->state == RDMAXPORT_CONNECTING) {
		rdx_conn_end(conn, -ENETUNREACH, "%s", plan->why.text);
	} else {
		rdx_conn_problem(conn, "%s", plan->why.text);
	}
}

static void write_request(struct rdx_lane *lane)
{
	struct rdx_connect *request = (void *)lane->link.said.bytes;

	memcpy(request->id, lane->conn->id, sizeof(request->id));
	request->generation = cpu_to_le64(lane->generation);
	request->intent = lane->intent;
	request->rail = lane->place;
	lane->link.said.length = sizeof(*request);
}

static const struct rdx_target *choose_target(struct plan *plan, unsigned int rail)
{
	const struct rdx_place *place = &plan->conn->places[rail];
	bool dialling;
	struct rdx_lane *up = lane_on_rail(plan->conn, rail, &dialling);
	int first = up ? 0 : max(find_target(&plan->targets, &place->worked), 0);

	/* A link that is fine but for its place is worth replacing only by the first choice. */
	if (up && !rdx_lane_is_stale(up))
		return &plan->targets.target[0];
	return &plan->targets.target[(first + place->failures) % plan->targets.count];
}

/* Returns 0, or how long to wait because the lane cannot be started now. */
static unsigned long start_lane(struct plan *plan, unsigned int rail, struct rdx_lane *lane)
{
	struct rdmaxport_conn *conn = plan->conn;
	unsigned int failures = conn->places[rail].failures;
	const struct rdx_target *target;

	if (conn->state == RDMAXPORT_LOST || conn->lane_count == RDX_MAX_LANES ||
	    list_targets(plan, rail))
		return HZ;

	target = choose_target(plan, rail);
	lane->link.peer = target->peer;
	if (!rdx_gate_enter(lane, &conn->places[rail]))
		return GATE_PATIENCE;

	lane->place = rail;
	lane->generation = ++conn->generation;
	lane->intent = conn->state == RDMAXPORT_CONNECTING ? RDX_INTENT_NEW : RDX_INTENT_JOIN;
	lane->link.rail = rail;
	lane->link.routed = rdx_rail_is_routed(plan->settings, &plan->settings->rails.rail[rail]);
	if (!lane->link.routed)
		lane->link.source = *target->source;
	write_request(lane);
	rdx_lane_add(lane, min(FIRST_TIMEOUT_MS + min(failures, 8U) * 500, LONGEST_TIMEOUT_MS));
	rdx_link_dial(&lane->link);
	return 0;
}

static void dial_rail(struct plan *plan, unsigned int rail)
{
	struct rdx_lane *lane = rdx_lane_new(plan->conn, plan->settings);
	unsigned long wait = HZ;

	if (lane) {
		spin_lock_bh(&plan->conn->lock);
		wait = start_lane(plan, rail, lane);
		spin_unlock_bh(&plan->conn->lock);
		if (wait)
			rdx_lane_free(lane);
	}
	if (wait)
		plan_again(plan, wait);
}

static void run_plan(struct plan *plan)
{
	struct rdmaxport_conn *conn = plan->conn;
	unsigned int rail;

	plan->pairing = (struct rdx_pairing){
		.settings = plan->settings,
		.survey = &plan->survey,
		.advert = &conn->advert,
		.addresses = conn->addresses,
		.address_count = conn->address_count,
	};

	spin_lock_bh(&conn->lock);
	if (conn->state != RDMAXPORT_LOST)
		review(plan);
	spin_unlock_bh(&conn->lock);

	for_each_set_bit(rail, &plan->wanted, RDX_MAX_RAILS)
		dial_rail(plan, rail);
}

void rdx_dial_plan(struct rdmaxport_conn *conn, struct rdx_settings *settings)
{
	struct plan *plan = kzalloc(sizeof(*plan), GFP_KERNEL);
	unsigned long delay = HZ;

	lockdep_assert_held(&conn->planning);
	if (plan && !rdx_survey_take(&plan->survey, conn->net)) {
		plan->conn = conn;
		plan->settings = settings;
		run_plan(plan);
		rdx_survey_free(&plan->survey);
		delay = plan->delay;
	}
	kfree(plan);

	if (delay) {
		spin_lock_bh(&conn->lock);
		rdx_conn_replan(conn, delay);
		spin_unlock_bh(&conn->lock);
	}
}
