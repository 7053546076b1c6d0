// SPDX-License-Identifier: GPL-2.0
/*
 * All that a conn does because time has passed: heartbeats, deadlines and its loss
 * timeout. Silence is counted in ticks that this host really ran, each after a poll,
 * so that a pause here is not blamed on the peer.
 */
#include "xport/conn.h"

#define LONGEST_TICK_MS 250U

static void tick_due(struct work_struct *work)
{
	struct rdmaxport_conn *conn = container_of(to_delayed_work(work), typeof(*conn), tick);

	WRITE_ONCE(conn->tick_due, true);
	rdx_poller_kick(&conn->poller);
}

void rdx_clock_init(struct rdmaxport_conn *conn)
{
	INIT_DELAYED_WORK(&conn->tick, tick_due);
}

/* Sets the next tick, at half the shortest heartbeat. One that is due sooner stays. */
void rdx_clock_wind(struct rdmaxport_conn *conn)
{
	unsigned int period = LONGEST_TICK_MS;
	struct rdx_lane *lane;

	lockdep_assert_held(&conn->lock);
	rdx_for_each_lane(lane, conn)
		if (lane->state == RDX_LANE_UP)
			period = min(period, lane->heartbeat_ms / 2);
	period = jiffies_to_msecs(msecs_to_jiffies(period));

	if (conn->reaping || (delayed_work_pending(&conn->tick) && period >= conn->tick_ms))
		return;
	conn->tick_ms = period;
	mod_delayed_work(rdx_poll_wq, &conn->tick, msecs_to_jiffies(period));
}

static void check_pulse(struct rdx_lane *lane, unsigned int tick_ms)
{
	lane->silent_ms = lane->link.alive ? 0 : lane->silent_ms + tick_ms;
	lane->link.alive = false;
	if (lane->silent_ms >= lane->heartbeat_ms * 7 / 2)
		rdx_link_fail(&lane->link, -ETIMEDOUT,
			      "nothing heard for %u ms; check the rail, or raise heartbeat_ms",
			      lane->heartbeat_ms * 7 / 2);

	/* Whatever was sent since the last tick may have gone at its very start. */
	lane->quiet_ms = lane->spoke ? tick_ms : lane->quiet_ms + tick_ms;
	lane->spoke = false;
	if (lane->quiet_ms >= lane->heartbeat_ms)
		lane->heartbeat_due = true;
}

static void check_lane(struct rdmaxport_conn *conn, struct rdx_lane *lane)
{
	struct rdx_message *message;

	if (conn->state == RDMAXPORT_LOST && time_after(jiffies, conn->linger_until))
		rdx_link_fail(&lane->link, -ECONNABORTED, "the conn has ended");
	else if (lane->state == RDX_LANE_UP)
		check_pulse(lane, conn->tick_ms);
	else if (time_after(jiffies, lane->deadline))
		rdx_link_fail(&lane->link, -ETIMEDOUT,
			      lane->state == RDX_LANE_LINKING ?
			      "no answer; check that the address is on an RDMA port at both ends" :
			      "the handshake was not finished in time; check the MTU");

	list_for_each_entry(message, &conn->draining, entry.node)
		if (message->cancelled && time_after(jiffies, message->deadline) &&
		    rdx_grant_holds(lane, message))
			rdx_link_fail(&lane->link, -ECANCELED,
				      "the peer did not stop reading a cancelled message");
}

static void check_loss(struct rdmaxport_conn *conn)
{
	int from_profile = conn->settings->loss_timeout_ms;
	unsigned int timeout = conn->loss_timeout_ms ?:
			       (from_profile == RDX_NEVER ? RDMAXPORT_NEVER : from_profile);

	/* A conn that nobody has accepted lasts as long as its links do. */
	if (conn->state == RDMAXPORT_UP || !conn->owned || timeout == RDMAXPORT_NEVER ||
	    time_before(jiffies, conn->down_since + msecs_to_jiffies(timeout)))
		return;
	rdx_conn_end(conn, -ETIMEDOUT, "no link for %u ms%s%s", timeout,
		     conn->problem.text[0] ? ": " : "", conn->problem.text);
}

void rdx_clock_tick(struct rdmaxport_conn *conn)
{
	struct rdx_lane *lane;

	WRITE_ONCE(conn->tick_due, false);
	rdx_for_each_lane(lane, conn)
		check_lane(conn, lane);
	check_loss(conn);
	rdx_clock_wind(conn);
}
