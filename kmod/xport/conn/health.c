// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a link that is up, but is much worse than the conn's others.
 *
 * A device completes a request when the peer's device has acked it. So the waits for completions
 * show a rail's delay, and its losses as waits for a resend, whatever the peer's consumer does.
 * A link that is merely busy waits longer too, but for more bytes, so a link must be worse both by
 * its waits and by its waits for each byte. Heartbeats measure a link that carries nothing.
 *
 * A pause of either host lengthens the waits too. A link in use meets every pause, and heartbeats
 * meet few. So while a link that has seemed slow is waiting, the others are probed with one
 * heartbeat after another.
 *
 * On iWARP a SEND completes without the peer, so there only a rail's failures count.
 */
#include <linux/math64.h>
#include <linux/sizes.h>

#include "xport/conn/conn.h"

/* A link is slow if it waits so long, and so many times as long as the best of the others. */
#define SLOW_US			5000U
#define SLOW_FACTOR		8
/* A wait may be longer by one part for each so many bytes. */
#define BYTES_PER_PART		SZ_16K
/* It is sick when it has been slow for so long. Two pauses of a host must not be enough. */
#define SICK_MS			1000U
#define LONGEST_SAMPLE_MS	340U
/* Resends are rare events that cost much, so a wait counts as so many times its length. */
#define WAIT_WEIGHT		5
#define LONGEST_WAIT_US		(2 * USEC_PER_SEC)
#define WATCH_MS		3000U
/* The rest doubles with each relapse, until the link has stayed well for a minute. */
#define REST_MS			5000U
#define MOST_RELAPSES		4
#define CURED_MS		60000U
/* A rail that loses two links within this time starts its next one sick. */
#define LOSSES_APART		(10 * HZ)

static struct rdx_rail_state *rail_of(const struct rdx_lane *lane)
{
	return &lane->conn->plan.rails[lane->dial_rail];
}

static void fall_sick(struct rdx_lane *lane, bool keeps_failing)
{
	struct rdx_rail_state *rail = rail_of(lane);
	struct rdx_health *health = &lane->health;

	health->is_sick = true;
	health->keeps_failing = keeps_failing;
	health->rest_ms = REST_MS << rail->relapses;
	rail->relapses = min(rail->relapses + 1, MOST_RELAPSES);
	health->well_ms = 0;
}

/* The link is about to come up. */
void rdx_health_start(struct rdx_lane *lane)
{
	const struct rdx_rail_state *rail = rail_of(lane);

	if (rail->losses > 1 && time_before(jiffies, rail->lost_at + LOSSES_APART))
		fall_sick(lane, true);
}

/* The link has failed while it was up. */
void rdx_health_lost(struct rdx_lane *lane)
{
	struct rdx_rail_state *rail = rail_of(lane);

	rail->losses = rail->losses && time_before(jiffies, rail->lost_at + LOSSES_APART) ? 2 : 1;
	rail->lost_at = jiffies;
}

/*
 * A SEND is about to go. Few are signalled, so a pause may have been the resend of one that was not
 * timed. Returns true if this one is to be signalled.
 */
bool rdx_health_watches(struct rdx_lane *lane)
{
	struct rdx_health *health = &lane->health;

	if (lane->link.unsignalled_sends &&
	    time_after(jiffies, health->sent_at + usecs_to_jiffies(SLOW_US)))
		health->watch_ms = WATCH_MS;
	health->sent_at = jiffies;
	return health->watch_ms;
}

static void end_wait(struct rdx_health *health)
{
	health->waiting_since_ns = 0;
	health->is_held_up = false;
}

/*
 * A probe cannot go yet, as when it lacks a credit. Its wait starts all the same, so that it meets
 * any pause. That wait can excuse another link, but it does not count against this one.
 */
void rdx_health_hold_up(struct rdx_lane *lane)
{
	lane->health.waiting_since_ns = ktime_get_ns();
	lane->health.is_held_up = true;
}

/* Call it after completions have been taken and requests posted. */
void rdx_health_time(struct rdx_lane *lane, u64 now_ns)
{
	struct rdx_health *health = &lane->health;
	const struct rdx_link *link = &lane->link;

	if (health->waiting_since_ns && health->retired != link->retired) {
		u64 us = min_t(u64, div_u64(now_ns - health->waiting_since_ns, NSEC_PER_USEC) + 1,
			       LONGEST_WAIT_US);

		if (health->is_held_up) {
			health->held_up_us += us;
			health->held_up_squares += us * us;
		} else {
			health->waits++;
			health->waited_us += us;
			health->waited_squares += us * us;
		}
		end_wait(health);
	}
	health->retired = link->retired;
	if (!health->waiting_since_ns && rdx_link_awaits_completion(link))
		health->waiting_since_ns = now_ns;
}

static u64 bytes_moved(const struct rdx_lane *lane)
{
	return lane->link.user.counters.bytes_sent + lane->link.user.counters.bytes_received;
}

static void forget_waits(struct rdx_lane *lane)
{
	lane->health.waits = 0;
	lane->health.waited_us = 0;
	lane->health.waited_squares = 0;
	lane->health.bytes_before = bytes_moved(lane);
	lane->health.unjudged_ms = 0;
}

/* After a pause, the waits of two links can end on either side of a tick. */
static bool has_been_waiting(const struct rdx_lane *lane, u32 us)
{
	u64 since_ns = lane->health.waiting_since_ns;

	return since_ns && ktime_get_ns() - since_ns > (u64)us * NSEC_PER_USEC;
}

static bool is_slow(const struct rdx_lane *lane)
{
	u32 wait_us = lane->health.latest_us, part_ns = lane->health.latest_part_ns;
	const struct rdx_lane *other;

	rdx_for_each_lane(other, lane->conn)
		if (other != lane && rdx_lane_is_up(other) && !other->health.is_sick &&
		    other->health.usual_us && wait_us >= SLOW_US &&
		    wait_us / SLOW_FACTOR >= other->health.usual_us &&
		    part_ns / SLOW_FACTOR >= other->health.usual_part_ns &&
		    !has_been_waiting(other, wait_us / SLOW_FACTOR))
			return true;
	return false;
}

static u32 blend(u32 usual, u32 latest)
{
	return usual ? usual / 2 + latest / 2 + 1 : latest;
}

/* Each wait is weighted by its length, so one resend is not hidden among quick acks. */
static void sum_up_waits(struct rdx_lane *lane)
{
	struct rdx_health *health = &lane->health;
	u64 all_squares = health->waited_squares + health->held_up_squares;
	u64 all_us = health->waited_us + health->held_up_us;
	u64 bytes_per_wait;

	if (all_us)
		health->usual_us = blend(health->usual_us, div64_u64(all_squares, all_us));
	health->held_up_us = 0;
	health->held_up_squares = 0;
	if (!health->waits)
		return;

	bytes_per_wait = div_u64(bytes_moved(lane) - health->bytes_before, health->waits);
	health->latest_us = div64_u64(health->waited_squares, health->waited_us);
	health->latest_part_ns = div64_u64(health->latest_us * NSEC_PER_USEC,
					   1 + bytes_per_wait / BYTES_PER_PART);
	health->usual_part_ns = blend(health->usual_part_ns, health->latest_part_ns);
}

static void judge_waits(struct rdx_lane *lane)
{
	struct rdx_health *health = &lane->health;

	if (is_slow(lane)) {
		u32 sample_ms = max_t(u32, health->unjudged_ms,
				      WAIT_WEIGHT * health->latest_us / USEC_PER_MSEC);

		health->slow_ms = min(health->slow_ms + min(sample_ms, LONGEST_SAMPLE_MS), SICK_MS);
		health->watch_ms = WATCH_MS;
	} else {
		health->slow_ms -= min(health->slow_ms, health->unjudged_ms / 2);
	}
	forget_waits(lane);
}

static void judge(struct rdx_lane *lane, unsigned int passed_ms)
{
	struct rdx_health *health = &lane->health;

	health->watch_ms -= min(health->watch_ms, passed_ms);
	health->unjudged_ms = min(health->unjudged_ms + passed_ms, CURED_MS);
	if (health->waits && !lane->link.iwarp)
		judge_waits(lane);

	if (health->is_sick) {
		health->rest_ms -= min(health->rest_ms, passed_ms);
		health->is_sick = health->rest_ms || health->slow_ms;
	} else if (health->slow_ms == SICK_MS) {
		fall_sick(lane, false);
	} else {
		health->well_ms = min(health->well_ms + passed_ms, CURED_MS);
		if (health->well_ms == CURED_MS)
			rail_of(lane)->relapses = 0;
	}
}

/* Returns true if a link has fallen sick or has recovered. */
bool rdx_health_tick(struct rdmaxport_conn *conn, unsigned int passed_ms)
{
	struct rdx_lane *lane;
	bool changed = false;

	/* A pause must show in the figures of every link before any is judged. */
	rdx_for_each_lane(lane, conn)
		if (!lane->link.iwarp)
			sum_up_waits(lane);
	rdx_for_each_lane(lane, conn) {
		bool was_sick = lane->health.is_sick;

		if (conn->status.links_up > 1 && rdx_lane_is_up(lane)) {
			judge(lane, passed_ms);
			changed |= was_sick != lane->health.is_sick;
		} else {
			/* A link that is alone is not timed. */
			forget_waits(lane);
			end_wait(&lane->health);
			lane->health.watch_ms = 0;
		}
	}
	return changed;
}

/* Decides which links to leave aside, after a link has come, gone, fallen sick or recovered. */
void rdx_health_compare(struct rdmaxport_conn *conn)
{
	bool any_well = false, any_avoided = false, changed = false;
	struct rdx_lane *lane;

	rdx_for_each_lane(lane, conn)
		any_well |= lane->state == RDX_LANE_UP && !lane->health.is_sick;
	rdx_for_each_lane(lane, conn) {
		bool is_avoided = any_well && lane->state == RDX_LANE_UP && lane->health.is_sick;

		conn->counters.links_avoided += is_avoided && !lane->health.is_avoided;
		changed |= is_avoided != lane->health.is_avoided;
		any_avoided |= is_avoided;
		lane->health.is_avoided = is_avoided;
	}
	if (changed && (any_avoided || conn->status.problem.cause == RDMAXPORT_CAUSE_SICK_RAIL))
		rdx_conn_all_well(conn);
}
