// SPDX-License-Identifier: GPL-2.0
/* Filling frames. Each takes all that is ready and fits; none waits for more. */
#include "faults.h"
#include "trace.h"
#include "xport/conn.h"

static bool write_entry(struct rdx_entry *entry, struct rdx_writer *writer)
{
	const struct rdx_slot *slot = container_of(entry, struct rdx_slot, entry);

	if (entry->cost == RDX_COST_NOTHING)
		return rdx_write_u64(writer, RDX_RECORD_RELEASE, slot->fetched, slot->sequence);
	return rdx_message_write(container_of(entry, struct rdx_message, entry), writer);
}

static void write_messages(struct rdmaxport_conn *conn, struct rdx_writer *writer)
{
	struct rdx_message *message, *next;

	list_for_each_entry_safe(message, next, &conn->waiting, entry.node) {
		if (!rdx_stream_has_room(&conn->stream, message->entry.cost)) {
			conn->counters.window_waits += !conn->window_full;
			conn->window_full = true;
			return;
		}
		if (!rdx_message_write(message, writer))
			return;
		conn->window_full = false;
		rdx_message_sent(conn, message);
	}
}

/* Releases need no room at the peer, so they pass messages that wait for some. */
static void write_stream(struct rdx_lane *lane, struct rdx_writer *writer)
{
	struct rdmaxport_conn *conn = lane->conn;
	struct rdx_entry *entry, *next;

	while (unlikely(rdx_stream_is_replaying(&conn->stream))) {
		if (!rdx_stream_replay(&conn->stream, writer, write_entry))
			return;
		conn->counters.messages_replayed++;
	}

	list_for_each_entry_safe(entry, next, &conn->releases, node) {
		if (!write_entry(entry, writer))
			return;
		rdx_stream_append(&conn->stream, entry);
	}

	if (likely(conn->state != RDMAXPORT_LOST))
		write_messages(conn, writer);
	else if (conn->owes_goodbye && !lane->said_goodbye)
		lane->said_goodbye = rdx_write_record(writer, RDX_RECORD_CLOSE, 0,
						      conn->reason == -EPROTO, 0);
}

static void write_drops(struct rdx_lane *lane, struct rdx_writer *writer)
{
	struct rdx_lane *other;

	lane->owes_drops = false;
	rdx_for_each_lane(other, lane->conn)
		if (other->drop)
			rdx_write_u64(writer, RDX_RECORD_DROP, other->drop == RDX_DROP_REPLACED,
				      other->generation);
}

/* The frame is empty, so the small records at its start always fit. */
static void write_records(struct rdx_lane *lane, struct rdx_writer *writer)
{
	struct rdmaxport_conn *conn = lane->conn;

	if (unlikely(lane->owes_drops))
		write_drops(lane, writer);
	if (unlikely(lane->owes_rails))
		lane->owes_rails = !rdx_advert_write(&conn->advert, writer);
	if (likely(conn->state != RDMAXPORT_LOST)) {
		rdx_grant_write(lane, writer);
		rdx_fetch_write_pulls(lane, writer);
	}
	if (lane == conn->ordered)
		write_stream(lane, writer);
}

static bool header_has_news(const struct rdx_lane *lane)
{
	return lane->must_speak || lane->heartbeat_due || rdx_credit_is_due(&lane->credit) ||
	       lane->fetcher.offers_told != lane->fetcher.offers_done ||
	       (lane == lane->conn->ordered && rdx_stream_has_news(&lane->conn->stream));
}

/* Returns true if it queued a frame. */
static bool send_frame(struct rdx_lane *lane)
{
	struct rdmaxport_conn *conn = lane->conn;
	u64 sequence = conn->stream.cursor;
	bool is_up = lane->state == RDX_LANE_UP;
	struct rdx_writer writer;
	struct rdx_frame *frame;
	u32 length;

	if (!(is_up || lane->owes_handshake) || !rdx_credit_can_send(&lane->credit))
		return false;
	frame = rdx_link_buffer(&lane->link);
	if (!frame)
		return false;

	writer = (struct rdx_writer){ frame + 1, lane->frame_size - sizeof(*frame) };
	if (likely(is_up))
		write_records(lane, &writer);
	else
		rdx_handshake_write(lane, &writer);
	length = lane->frame_size - writer.left;
	if (length == sizeof(*frame) && !header_has_news(lane))
		return false;

	*frame = (struct rdx_frame){
		.sequence = cpu_to_le64(sequence),
		.credits = cpu_to_le16(rdx_credit_spend(&lane->credit)),
		.finished = cpu_to_le16(lane->fetcher.offers_done - lane->fetcher.offers_told),
	};
	lane->fetcher.offers_told = lane->fetcher.offers_done;
	if (likely(is_up)) {
		rdx_stream_tell(&conn->stream, frame);
		lane->must_speak = false;
	}
	trace_rdmaxport_frame_out(conn->number, lane->generation, frame, length);

	/* A completion shows that the rail works, even while the peer's own frames are held up. */
	rdx_link_send(&lane->link, length, lane->heartbeat_due || lane->silent_ms);
	conn->counters.heartbeats_sent += lane->heartbeat_due;
	conn->counters.frames_sent++;
	lane->heartbeat_due = false;
	lane->spoke = true;
	return true;
}

void rdx_transmit(struct rdx_lane *lane)
{
	bool sent = false;

	lockdep_assert_held(&lane->conn->lock);
	while (send_frame(lane))
		sent = true;
	if (lane->state == RDX_LANE_UP && lane->conn->state != RDMAXPORT_LOST)
		rdx_fetch_post_reads(lane);

	if (sent)
		rdx_fault_point(&lane->link, RDX_FAULT_SEND);
	if (!rdx_link_failed(&lane->link))
		rdx_link_flush(&lane->link);
}
