// SPDX-License-Identifier: GPL-2.0
/* Filling frames. Each frame takes all that is ready and fits, and does not wait for more. */
#include "xport/conn/engine.h"
#include "xport/link/faults.h"
#include "xport/setup/advert.h"
#include "xport/setup/handshake.h"
#include "xport/trace.h"

/* With so many, one that comes free is not worth a frame while the peer uses two by turns. */
#define FEW_BUFFERS 4

/* No later message goes until the peer has been told of the cancels before it. */
static bool owes_cancels(const struct rdmaxport_conn *conn)
{
	return unlikely(conn->pending.cancels.from != conn->pending.cancels.to) &&
	       rdx_cancels_are_due(conn);
}

/* Returns true once the replay has caught up. A SKIP stands for records that were withdrawn. */
static noinline bool write_replays(struct rdx_lane *lane, struct rdx_writer *writer)
{
	struct rdx_stream *stream = &lane->conn->stream;

	while (rdx_stream_is_replaying(stream)) {
		struct rdx_entry *entry = rdx_stream_at_cursor(stream);

		if (entry) {
			if (!rdx_write_replay(lane, entry, writer))
				return false;
			rdx_stream_replayed(stream);
			lane->conn->counters.messages_replayed++;
		} else if (!rdx_stream_write_skip(stream, writer) || owes_cancels(lane->conn)) {
			return false;
		}
	}
	return true;
}

static bool write_close(struct rdmaxport_conn *conn, struct rdx_writer *writer)
{
	u8 flags = READ_ONCE(conn->inbox.abandoned) ? RDX_RECORD_ABANDONED : 0;

	return rdx_write_record(writer, RDX_RECORD_CLOSE, flags, conn->status.reason == -EPROTO, 0);
}

/* Responses need no room at the peer, so they pass messages that wait for room. */
static void write_stream(struct rdx_lane *lane, struct rdx_writer *writer)
{
	struct rdmaxport_conn *conn = lane->conn;

	if (owes_cancels(conn) && !rdx_cancels_write(conn, writer))
		return;
	if (unlikely(rdx_stream_is_replaying(&conn->stream)) && !write_replays(lane, writer))
		return;
	if (!list_empty(&conn->pending.responses) && !rdx_write_responses(lane, writer))
		return;
	if (unlikely(conn->status.state == RDMAXPORT_LOST)) {
		if (conn->life.owes_goodbye && !lane->said_goodbye)
			lane->said_goodbye = write_close(conn, writer);
	} else if (rdx_conn_has_waiting(conn)) {
		rdx_write_messages(lane, writer);
	} else {
		conn->pending.lacks = 0;
	}
}

static noinline void write_drops(struct rdx_lane *lane, struct rdx_writer *writer)
{
	struct rdx_lane *other;

	lane->owes_drops = false;
	rdx_for_each_lane(other, lane->conn)
		if (other->drop)
			rdx_write_u64(writer, RDX_RECORD_DROP, other->drop == RDX_DROP_REPLACED,
				      other->generation);
}

/*
 * The frame is all but empty, so the small records at its start always fit. Returns true if there
 * may be more to write though it is not full.
 */
static bool write_records(struct rdx_lane *lane, struct rdx_writer *writer)
{
	struct rdmaxport_conn *conn = lane->conn;
	bool has_bulk = conn->status.state != RDMAXPORT_LOST &&
			(lane->target.pulls_met != lane->target.pulls_heard ||
			 lane->initiator.pulls_sent != lane->initiator.pulls_made);

	if (unlikely(lane->owes_drops))
		write_drops(lane, writer);
	if (unlikely(lane->owes_rails))
		lane->owes_rails = !rdx_advert_write(&conn->plan.advert, writer);
	if (unlikely(lane->first_grants.to_revoke))
		rdx_first_grants_write_revokes(lane, writer);
	if (has_bulk) {
		rdx_grant_write(lane, writer);
		rdx_transfers_write_pulls(lane, writer);
	}
	if (lane == conn->ordered)
		write_stream(lane, writer);
	/* Copies would fill the frame, so they get what the messages leave. */
	if (has_bulk && rdx_copy_write(lane, writer))
		return true;
	return lane == conn->ordered && owes_cancels(conn);
}

static bool header_has_news(const struct rdx_lane *lane)
{
	return lane->must_speak || lane->heartbeat_due ||
	       (lane == lane->conn->ordered && rdx_stream_has_news(&lane->conn->stream));
}

/*
 * With the fewest receives, two ends that take turns can send frame after frame just for credits.
 * So a link that is in use gets more receives when it first has to send such a frame.
 */
static bool must_return_credits(struct rdx_lane *lane)
{
	if (!rdx_credit_is_due(&lane->credit))
		return false;
	if (lane->worked && lane->credit.own_buffers < 2 * RDX_MIN_CREDITS)
		rdx_lane_add_receives(lane);
	return true;
}

/* The same goes for the window, with the fewest buffers. */
static bool must_return_buffers(struct rdx_lane *lane)
{
	struct rdmaxport_conn *conn = lane->conn;

	if (!rdx_stream_has_buffer_news(&conn->stream) || lane != conn->ordered)
		return false;
	if (lane->confirmed && lane->worked && conn->window.buffer_count < FEW_BUFFERS)
		rdx_window_grow(conn, RDX_WANTS_BUFFERS);
	return true;
}

static void write_header(struct rdx_lane *lane, struct rdx_frame *frame, u64 sequence, u16 finished)
{
	struct rdx_target *target = &lane->target;

	*frame = (struct rdx_frame){
		.sequence = cpu_to_le64(sequence),
		.credits = cpu_to_le16(rdx_credit_spend(&lane->credit)),
		.finished = cpu_to_le16(finished),
		.confirmed = cpu_to_le16(target->grants_finished - target->grants_confirmed +
					 lane->first_grants.finished),
		.wants = lane == lane->conn->ordered ? lane->conn->pending.lacks : 0,
	};
	if (lane->credit.available <= 1 && !lane->idle)
		frame->wants |= RDX_WANTS_CREDITS;
	target->grants_confirmed = target->grants_finished;
	lane->first_grants.finished = 0;
}

/* Returns true if it queued a frame, and another may be needed. */
static bool send_frame(struct rdx_lane *lane)
{
	struct rdmaxport_conn *conn = lane->conn;
	u64 sequence = conn->stream.cursor;
	bool is_up = lane->state == RDX_LANE_UP, more = true, is_in_doubt;
	const u32 *inv_rkey = NULL;
	struct rdx_writer writer;
	struct rdx_frame *frame;
	u16 finished = 0;
	u32 length;

	if (!(is_up || lane->owes_handshake) || !rdx_credit_can_send(&lane->credit))
		return false;
	frame = rdx_link_buffer(&lane->link);
	if (!frame)
		return false;

	writer = (struct rdx_writer){ frame + 1, lane->frame_size - sizeof(*frame) };
	if (likely(is_up)) {
		if (rdx_transfers_have_news(&lane->initiator, &lane->peer_first_grants))
			finished = rdx_transfers_tell(lane, &writer, &inv_rkey);
		more = write_records(lane, &writer);
	} else {
		rdx_handshake_write(lane, &writer);
	}
	length = lane->frame_size - writer.left;
	if (length != sizeof(*frame))
		rdx_lane_worked(lane);
	else if (!finished && !must_return_buffers(lane) && !header_has_news(lane) &&
		 !must_return_credits(lane))
		return false;

	write_header(lane, frame, sequence, finished);
	if (likely(is_up)) {
		rdx_stream_tell(&conn->stream, frame);
		lane->must_speak = false;
	}
	trace_rdmaxport_frame_out(conn->number, lane->generation, frame, length);

	/* A completion shows that the rail works, even while the peer's own frames are held up. */
	is_in_doubt = (conn->status.links_up > 1 && rdx_health_watches(lane)) ||
		      lane->heartbeat_due || lane->silent_ms;
	rdx_link_send(&lane->link, length,
		      (is_in_doubt ? RDX_SEND_SIGNAL : 0) |
			      (lane->idle || !is_up ? RDX_SEND_LAST : 0),
		      inv_rkey);
	conn->counters.heartbeats_sent += lane->heartbeat_due;
	conn->counters.frames_sent++;
	lane->heartbeat_due = false;
	lane->spoke = true;
	rdx_fault_point(&lane->link, RDX_FAULT_SEND);
	return more || writer.left < RDX_MIN_FRAME;
}

static void transmit_on(struct rdx_lane *lane)
{
	struct rdmaxport_conn *conn = lane->conn;
	const struct rdx_initiator *initiator = &lane->initiator;
	bool may_post = lane->state == RDX_LANE_UP && conn->status.state != RDMAXPORT_LOST;

	if (lane->first_grants.to_invalidate)
		rdx_first_grants_invalidate(lane);
	while (send_frame(lane) ||
	       (initiator->grants_posted != initiator->grants_heard && may_post &&
		rdx_rdma_rw_post(lane)))
		;
	if (lane->link.chain && !rdx_link_failed(&lane->link))
		rdx_link_flush(&lane->link);
	/* Only a link that has others to be compared with pays for the clock. */
	if (conn->status.links_up > 1 && rdx_health_has_news(&lane->health, &lane->link))
		rdx_health_time(lane, ktime_get_ns());
}

/* Sends a heartbeat on each healthy link that is not waiting, so that it meets any pause too. */
static noinline void probe_others(struct rdmaxport_conn *conn)
{
	struct rdx_lane *lane;

	rdx_for_each_lane(lane, conn) {
		if (!rdx_lane_is_up(lane) || lane->link.iwarp || lane->health.is_sick ||
		    lane->health.waiting_since_ns)
			continue;
		lane->heartbeat_due = true;
		transmit_on(lane);
		if (lane->heartbeat_due)
			rdx_health_hold_up(lane);
	}
}

/* Posts all that is ready and has room, with one doorbell for each link. */
void rdx_transmit(struct rdmaxport_conn *conn)
{
	bool any_on_trial = false;
	struct rdx_lane *lane;

	lockdep_assert_held(&conn->lock);
	WRITE_ONCE(conn->pending.awaits_more, false);
	if (!list_empty(&conn->pending.transfers))
		rdx_transfers_spread(conn);
	rdx_for_each_lane(lane, conn) {
		if (!rdx_lane_is_polled(lane))
			continue;
		transmit_on(lane);
		any_on_trial |= conn->status.links_up > 1 && rdx_health_is_on_trial(&lane->health);
	}
	if (unlikely(any_on_trial))
		probe_others(conn);
}
