// SPDX-License-Identifier: GPL-2.0
/*
 * All that a conn does because time has passed: heartbeats, deadlines, its loss timeout,
 * and giving memory back. A tick comes after a poll, and counts for little more than it was
 * set for, so that a pause here is not blamed on the peer.
 */
#include "xport/conn.h"

/* While all is well, and while a deadline is running. */
#define CALM_TICK_MS	1000U
#define WATCHFUL_TICK_MS 250U
#define IDLE_AFTER_MS	2000U

static void tick_due(struct work_struct *work)
{
	struct rdmaxport_conn *conn = container_of(to_delayed_work(work), typeof(*conn), tick);

	WRITE_ONCE(conn->tick_due, true);
	rdx_poller_kick(&conn->poller);
}

void rdx_clock_init(struct rdmaxport_conn *conn)
{
	INIT_DELAYED_WORK(&conn->tick, tick_due);
	conn->ticked_at = jiffies;
}

static u32 silence_left_ms(const struct rdx_lane *lane)
{
	u32 longest = rdx_longest_silence_ms(lane->heartbeat_ms);

	return longest - min(longest, lane->silent_ms);
}

/* A tick that is due sooner stays. */
void rdx_clock_hasten(struct rdmaxport_conn *conn, unsigned int within_ms)
{
	unsigned long delay = msecs_to_jiffies(within_ms);

	lockdep_assert_held(&conn->lock);
	if (conn->reaping ||
	    (delayed_work_pending(&conn->tick) && time_before_eq(conn->tick_at, jiffies + delay)))
		return;
	conn->tick_at = jiffies + delay;
	mod_delayed_work(rdx_poll_wq, &conn->tick, delay);
}

/* Sets the next tick, at half the shortest heartbeat or less. */
void rdx_clock_wind(struct rdmaxport_conn *conn)
{
	bool calm = conn->state == RDMAXPORT_UP && list_empty(&conn->draining);
	unsigned int period = calm ? CALM_TICK_MS : WATCHFUL_TICK_MS;
	struct rdx_lane *lane;

	rdx_for_each_lane(lane, conn)
		if (rdx_lane_is_up(lane))
			period = min3(period, lane->heartbeat_ms / 2, silence_left_ms(lane));
	rdx_clock_hasten(conn, period);
}

static void check_pulse(struct rdx_lane *lane, unsigned int passed_ms)
{
	lane->silent_ms = lane->link.alive ? 0 : lane->silent_ms + passed_ms;
	lane->link.alive = false;
	if (!silence_left_ms(lane))
		rdx_link_fail(&lane->link, -ETIMEDOUT,
			      "nothing heard for %u ms; check the rail, or raise heartbeat_ms",
			      rdx_longest_silence_ms(lane->heartbeat_ms));

	/* Whatever was sent since the last tick may have gone at its very start. */
	lane->quiet_ms = lane->spoke ? passed_ms : lane->quiet_ms + passed_ms;
	lane->spoke = false;
	if (lane->quiet_ms >= lane->heartbeat_ms)
		lane->heartbeat_due = true;
}

static void check_use(struct rdx_lane *lane, unsigned int passed_ms)
{
	lane->idle_ms = lane->worked ? 0 : min(lane->idle_ms + passed_ms, IDLE_AFTER_MS);
	lane->worked = false;
	if (lane->idle_ms < IDLE_AFTER_MS)
		return;

	/* Its completion frees the buffers of SENDs that had none of their own. */
	lane->heartbeat_due |= lane->link.unsignalled_sends;
	lane->idle = true;
	rdx_link_trim_sends(&lane->link);
	rdx_stocks_trim(lane);
}

static void check_lane(struct rdmaxport_conn *conn, struct rdx_lane *lane, unsigned int passed_ms)
{
	struct rdx_message *message;

	if (conn->state == RDMAXPORT_LOST && time_after(jiffies, conn->linger_until)) {
		rdx_link_fail(&lane->link, -ECONNABORTED, "the conn has ended");
	} else if (lane->state == RDX_LANE_UP) {
		check_pulse(lane, passed_ms);
		check_use(lane, passed_ms);
	} else if (time_after(jiffies, lane->deadline)) {
		conn->counters.handshakes_expired +=
			lane->state < RDX_LANE_UP && !rdx_link_failed(&lane->link);
		rdx_link_fail(&lane->link, -ETIMEDOUT,
			      lane->state == RDX_LANE_LINKING ?
			      "no answer; check that the address is on an RDMA port at both ends" :
			      "the handshake was not finished in time; check the MTU");
	}

	list_for_each_entry(message, &conn->draining, entry.node)
		if (message->cancelled && time_after(jiffies, message->deadline) &&
		    (rdx_grant_holds(lane, message) || rdx_transfer_uses(lane, &message->transfer)))
			rdx_link_fail(&lane->link, -ECANCELED,
				      "the data of a cancelled message did not stop moving");
}

static void check_window(struct rdmaxport_conn *conn, unsigned int passed_ms)
{
	bool busy = conn->counters.messages_sent != conn->sent_at_last_tick ||
		    !list_empty(&conn->waiting);

	conn->sent_at_last_tick = conn->counters.messages_sent;
	conn->idle_ms = busy ? 0 : min(conn->idle_ms + passed_ms, IDLE_AFTER_MS);
	if (conn->idle_ms == IDLE_AFTER_MS && conn->state == RDMAXPORT_UP)
		rdx_stream_yield(&conn->stream);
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
	unsigned long planned = conn->tick_at - conn->ticked_at;
	unsigned int passed_ms = jiffies_to_msecs(min(jiffies - conn->ticked_at, planned * 5 / 4));
	struct rdx_lane *lane;

	conn->ticked_at = jiffies;
	WRITE_ONCE(conn->tick_due, false);
	conn->stream.ack_due |= conn->stream.ack_owed;
	conn->stream.ack_owed = false;
	rdx_for_each_lane(lane, conn)
		check_lane(conn, lane, passed_ms);
	check_window(conn, passed_ms);
	check_loss(conn);
	rdx_clock_wind(conn);
}
