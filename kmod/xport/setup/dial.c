// SPDX-License-Identifier: GPL-2.0
/*
 * The dialling side keeps one link on each of its rails. Every plan starts from a fresh snapshot
 * of the ports and the present settings, so the first connect, a reconnect, failback and a change
 * of settings are one code path. An old link goes only when another is up.
 *
 * With links_per_rail the list of rails is gone through again, so that here and on the wire each
 * further link is a rail of its own, with the port and the routes of the one that it repeats.
 */
#include <linux/random.h>
#include <linux/slab.h>

#include "xport/conn/conn.h"

#define FIRST_RETRY_MS		20U
#define LONGEST_RETRY_MS	1000U
/* rdma_cm would try a silent peer for over a minute. A busy one is given longer each time. */
#define FIRST_TIMEOUT_MS	2000U
#define LONGEST_TIMEOUT_MS	6000U
/* The throttle wakes one waiter, which may no longer need its turn. So the others retry too. */
#define THROTTLED_RETRY		(5 * HZ)

struct plan {
	struct rdmaxport_conn *conn;
	struct rdx_settings *settings;
	struct rdx_snapshot snapshot;
	struct rdx_pairing pairing;
	struct rdx_routes routes;
	struct rdx_error error;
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
	struct rdx_rail_state *state = &lane->conn->plan.rails[lane->dial_rail];

	state->failures = 0;
	state->worked = lane->link.peer;
	lane->up_since = jiffies;
	lane->progress_when_up = progress(lane);
}

/*
 * Ends any dial that was to replace the link. It may be to a dead address, and would delay the
 * repair.
 */
static void link_lost(struct rdx_lane *lane, struct rdx_rail_state *state)
{
	bool was_of_use = progress(lane) != lane->progress_when_up ||
			  time_after(jiffies, lane->up_since + RDX_SETTLED);
	struct rdx_lane *other;

	state->failures = 0;
	state->flaps = was_of_use ? 0 : state->flaps + 1;
	rdx_for_each_lane(other, lane->conn)
		if (other->dial_rail == lane->dial_rail && other->state < RDX_LANE_UP)
			rdx_link_fail(&other->link, -ECANCELED, RDMAXPORT_CAUSE_REPLACED,
				      "the link that it was to replace has gone");
}

void rdx_dial_failed(struct rdx_lane *lane, bool was_up)
{
	struct rdx_rail_state *state = &lane->conn->plan.rails[lane->dial_rail];
	unsigned int wait_ms;

	if (was_up)
		link_lost(lane, state);
	else
		state->failures += !rdx_link_was_replaced(&lane->link);

	/* Conns that failed together should not come back together. */
	wait_ms = min(FIRST_RETRY_MS << min(state->failures + state->flaps, 8U), LONGEST_RETRY_MS);
	state->retry_at = jiffies +
			  msecs_to_jiffies(wait_ms / 2 + get_random_u32() % (wait_ms / 2));
	rdx_conn_replan(lane->conn, 0);
}

/* Returns the index of @peer among the routes, or -1. */
static int find_route(const struct rdx_routes *routes, const union rdx_sockaddr *peer)
{
	int i;

	for (i = 0; i < routes->count; i++)
		if (!memcmp(&routes->route[i].peer, peer, sizeof(*peer)))
			return i;
	return -1;
}

/* Returns the rail's lane that is up, and says whether another is on its way. */
static struct rdx_lane *lane_on_rail(struct rdmaxport_conn *conn, unsigned int rail, bool *dialling)
{
	struct rdx_lane *lane, *up = NULL;

	*dialling = false;
	rdx_for_each_lane(lane, conn) {
		if (lane->dial_rail == rail && lane->state == RDX_LANE_UP)
			up = lane;
		else if (lane->dial_rail == rail && lane->state < RDX_LANE_UP)
			*dialling = true;
	}
	return up;
}

static unsigned int listed_rail(const struct plan *plan, unsigned int rail)
{
	return rail % plan->settings->rails.count;
}

static bool shares_fabric(const struct plan *plan, unsigned int rail)
{
	return rdx_pairing_shares_fabric(&plan->pairing, listed_rail(plan, rail));
}

static int list_routes(struct plan *plan, unsigned int rail)
{
	plan->pairing.has_link = plan->conn->status.links_up;
	plan->pairing.port = rdx_sockaddr_port(&plan->conn->status.peer);
	return rdx_pairing_routes(&plan->pairing, listed_rail(plan, rail), &plan->routes,
				  &plan->error);
}

static void review_rail(struct plan *plan, unsigned int rail)
{
	struct rdmaxport_conn *conn = plan->conn;
	long wait = conn->plan.rails[rail].retry_at - jiffies;
	bool dialling;
	struct rdx_lane *up = lane_on_rail(conn, rail, &dialling);
	bool current_link = up && !rdx_lane_is_stale(up);
	int index;

	/* A rail that the peer has no fabric for is idle by design, unless all of them are. */
	if (conn->status.links_up && !shares_fabric(plan, rail))
		return;
	conn->plan.rails_wanted |= BIT(listed_rail(plan, rail));
	/* Until one link is up, more on the same port would only fail with it. */
	if (!conn->status.links_up && rail != listed_rail(plan, rail))
		return;
	plan->has_current_link |= current_link;

	if (list_routes(plan, rail)) {
		/* Some addresses come with no event to tell of them. */
		plan_again(plan, HZ);
		/* A link outlives the name of its device, but could not be made again. */
		if (current_link && plan->error.cause != RDMAXPORT_CAUSE_DEVICE_NOT_FOUND)
			return;
		plan->complete = false;
		if (conn->plan.advert.serial || !rail)
			rdx_conn_problem(conn, plan->error.cause, "rail %u: %s",
					 listed_rail(plan, rail), plan->error.text);
		return;
	}

	index = current_link ? find_route(&plan->routes, &up->link.peer) : -1;
	if (!index || (index > 0 && !plan->routes.prefers_first))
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
		if (lane->dial_rail >= rdx_settings_links(plan->settings) ||
		    !shares_fabric(plan, lane->dial_rail) || list_routes(plan, lane->dial_rail))
			rdx_lane_retire(lane);
	}
}

static void review(struct plan *plan)
{
	struct rdmaxport_conn *conn = plan->conn;
	unsigned int rail;

	plan->complete = true;
	conn->plan.rails_wanted = 0;
	for (rail = 0; rail < rdx_settings_links(plan->settings); rail++)
		review_rail(plan, rail);
	if (plan->has_current_link)
		retire_orphans(plan);

	if (!rdx_pairing_check_fabrics(&plan->pairing, &plan->error)) {
		if (plan->complete)
			rdx_conn_all_well(conn);
	} else if (conn->status.state == RDMAXPORT_CONNECTING) {
		rdx_conn_end(conn, -ENETUNREACH, plan->error.cause, "%s", plan->error.text);
	} else {
		rdx_conn_problem(conn, plan->error.cause, "%s", plan->error.text);
	}
}

static void write_request(struct rdx_lane *lane)
{
	struct rdx_connect *request = (void *)lane->link.own_data.bytes;

	memcpy(request->id, lane->conn->origin.id, sizeof(request->id));
	request->generation = cpu_to_le64(lane->generation);
	request->intent = lane->intent;
	request->rail = lane->dial_rail;
	lane->link.own_data.length = sizeof(*request);
}

static const struct rdx_route *choose_route(struct plan *plan, unsigned int rail)
{
	const struct rdx_rail_state *state = &plan->conn->plan.rails[rail];
	bool dialling;
	struct rdx_lane *up = lane_on_rail(plan->conn, rail, &dialling);
	int first = up ? 0 : max(find_route(&plan->routes, &state->worked), 0);

	/* A link that works is replaced only in order to move it to the best route. */
	if (up && !rdx_lane_is_stale(up))
		return &plan->routes.route[0];
	return &plan->routes.route[(first + state->failures) % plan->routes.count];
}

/* Returns 0, or how long to wait because the lane cannot be started now. */
static unsigned long start_lane(struct plan *plan, unsigned int rail, struct rdx_lane *lane)
{
	struct rdmaxport_conn *conn = plan->conn;
	unsigned int failures = conn->plan.rails[rail].failures;
	const struct rdx_route *route;

	if (conn->status.state == RDMAXPORT_LOST || conn->life.lane_count == RDX_MAX_LANES ||
	    list_routes(plan, rail))
		return HZ;

	route = choose_route(plan, rail);
	lane->link.peer = route->peer;
	if (!rdx_throttle_enter(lane, &conn->plan.rails[rail]))
		return THROTTLED_RETRY;

	lane->dial_rail = rail;
	lane->generation = ++conn->plan.generation;
	lane->intent = conn->status.state == RDMAXPORT_CONNECTING ? RDX_INTENT_NEW :
								    RDX_INTENT_JOIN;
	lane->link.rail = listed_rail(plan, rail);
	lane->link.routed = rdx_rail_is_routed(plan->settings,
					       &plan->settings->rails.rail[lane->link.rail]);
	if (!lane->link.routed)
		lane->link.source = *route->source;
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
		.snapshot = &plan->snapshot,
		.advert = &conn->plan.advert,
		.addresses = conn->origin.addresses,
		.address_count = conn->origin.address_count,
	};

	spin_lock_bh(&conn->lock);
	if (conn->status.state != RDMAXPORT_LOST)
		review(plan);
	spin_unlock_bh(&conn->lock);

	for_each_set_bit(rail, &plan->wanted, RDX_MAX_RAILS)
		dial_rail(plan, rail);
}

void rdx_dial_plan(struct rdmaxport_conn *conn, struct rdx_settings *settings)
{
	struct plan *plan = kzalloc(sizeof(*plan), GFP_KERNEL);
	unsigned long delay = HZ;

	lockdep_assert_held(&conn->plan.mutex);
	if (plan && !rdx_snapshot_take(&plan->snapshot, conn->net)) {
		plan->conn = conn;
		plan->settings = settings;
		run_plan(plan);
		rdx_snapshot_free(&plan->snapshot);
		delay = plan->delay;
	}
	kfree(plan);

	if (delay) {
		spin_lock_bh(&conn->lock);
		rdx_conn_replan(conn, delay);
		spin_unlock_bh(&conn->lock);
	}
}
