// SPDX-License-Identifier: GPL-2.0
/* Taking a frame apart. A peer that breaks a rule loses its conn, and nothing else happens. */
#include "faults.h"
#include "trace.h"
#include "xport/conn.h"

static bool take_message(struct rdmaxport_conn *conn, u64 *sequence, struct rdx_record *record)
{
	bool is_inline = record->flags & RDX_RECORD_INLINE;
	u32 head_len = record->body.left, data_len = 0;
	struct rdx_slot *slot;

	if (record->kind == RDX_RECORD_DATA) {
		const struct rdx_data_body *body = rdx_read(&record->body, sizeof(*body));

		if (!body)
			return false;
		head_len = le32_to_cpu(body->head_len);
		data_len = le32_to_cpu(body->data_len);
		if (!data_len || data_len > (is_inline ? RDX_INLINE_DATA : RDMAXPORT_MAX_DATA) ||
		    record->body.left != (u64)head_len + (is_inline ? data_len : 0))
			return false;
	}
	if (head_len > RDMAXPORT_MAX_HEAD)
		return false;

	switch (rdx_stream_arrive(&conn->stream, sequence, rdx_message_cost(record->body.left))) {
	case RDX_ARRIVAL_INVALID:
		return false;
	case RDX_ARRIVAL_DUPLICATE:
		conn->counters.duplicates_dropped++;
		return true;
	case RDX_ARRIVAL_NEW:
		break;
	}

	slot = rdx_window_take(&conn->window, record->body.at, record->body.left);
	slot->sequence = *sequence - 1;
	slot->is_inline = is_inline;
	slot->rx.type = record->argument;
	slot->rx.head_len = head_len;
	slot->rx.data_len = data_len;
	conn->counters.messages_received++;
	conn->counters.head_bytes_received += head_len;
	trace_rdmaxport_receive(conn->number, slot->sequence, record->argument, head_len, data_len);
	conn->ops->receive(conn->priv, conn, &slot->rx);
	return true;
}

static bool take_release(struct rdmaxport_conn *conn, u64 *sequence, struct rdx_record *record)
{
	enum rdx_arrival arrival = rdx_stream_arrive(&conn->stream, sequence, RDX_COST_NOTHING);
	u64 released;

	if (arrival == RDX_ARRIVAL_INVALID || !rdx_read_u64(&record->body, &released))
		return false;
	return arrival == RDX_ARRIVAL_DUPLICATE ||
	       rdx_message_released(conn, released, record->argument);
}

static bool take_drop(struct rdmaxport_conn *conn, struct rdx_record *record)
{
	u64 generation;

	if (!rdx_read_u64(&record->body, &generation))
		return false;
	rdx_lane_dropped(conn, generation, record->argument);
	return true;
}

static void take_close(struct rdmaxport_conn *conn, const struct rdx_record *record)
{
	struct rdx_lane *lane;

	if (record->argument)
		rdx_conn_end(conn, -EPROTO, "the peer says that this host broke the protocol");
	else
		rdx_conn_end(conn, -ESHUTDOWN, "closed by the peer");

	/* The peer is waiting for this, and has no more need of a last word. */
	rdx_for_each_lane(lane, conn)
		rdx_link_fail(&lane->link, -ECONNABORTED, "the conn has ended");
}

static bool take_handshake_record(struct rdx_lane *lane, struct rdx_record *record)
{
	switch (record->kind) {
	case RDX_RECORD_HELLO:
		return rdx_handshake_hello(lane, record);
	case RDX_RECORD_WELCOME:
		return rdx_handshake_welcome(lane, record);
	case RDX_RECORD_RAILS:
		return rdx_advert_read(lane->conn, record);
	default:
		return record->kind >= RDX_RECORD_PAD && (record->flags & RDX_RECORD_OPTIONAL);
	}
}

static bool take_record(struct rdx_lane *lane, u64 *sequence, struct rdx_record *record)
{
	struct rdmaxport_conn *conn = lane->conn;

	switch (record->kind) {
	case RDX_RECORD_MESSAGE:
	case RDX_RECORD_DATA:
		return take_message(conn, sequence, record);
	case RDX_RECORD_RELEASE:
		return take_release(conn, sequence, record);
	case RDX_RECORD_SKIP:
		return rdx_stream_skip(&conn->stream, sequence, record);
	case RDX_RECORD_PULL:
		return rdx_grant_pulled(lane, record);
	case RDX_RECORD_GRANT:
		return rdx_fetch_granted(lane, record);
	case RDX_RECORD_DROP:
		return take_drop(conn, record);
	default:
		return take_handshake_record(lane, record);
	}
}

static bool take_acks(struct rdmaxport_conn *conn, const struct rdx_frame *frame)
{
	struct rdx_entry *entry;

	if (!rdx_stream_hear(&conn->stream, frame))
		return false;

	while ((entry = rdx_stream_take_acked(&conn->stream))) {
		if (entry->cost == RDX_COST_NOTHING)
			rdx_window_recycle(conn, container_of(entry, struct rdx_slot, entry));
		else
			rdx_message_acked(conn, container_of(entry, struct rdx_message, entry));
	}
	return true;
}

static void violation(struct rdx_lane *lane, const char *what, int kind)
{
	lane->conn->counters.protocol_errors++;
	/* A link that is not up speaks for nobody yet, so it ends alone. */
	if (lane->state < RDX_LANE_UP)
		rdx_link_fail(&lane->link, -EPROTO, "the peer sent a bad %s %d in the handshake",
			      what, kind);
	else
		rdx_conn_end(lane->conn, -EPROTO, "the peer sent a bad %s %d", what, kind);
}

void rdx_receive_frame(struct rdx_link *link, const void *bytes, u32 length)
{
	struct rdx_lane *lane = container_of(link, struct rdx_lane, link);
	struct rdx_reader reader = { bytes, length };
	const struct rdx_frame *frame = rdx_read(&reader, sizeof(*frame));
	/* WELCOME is the last record of its frame, so this holds for all of the frame. */
	bool is_up = lane->state >= RDX_LANE_UP;
	struct rdmaxport_conn *conn = lane->conn;
	struct rdx_record record;
	u64 sequence;

	conn->counters.frames_received++;
	if (!frame || !rdx_credit_receive(&lane->credit, le16_to_cpu(frame->credits)) ||
	    !rdx_grant_finished(lane, le16_to_cpu(frame->finished)) ||
	    (is_up && !take_acks(conn, frame)))
		return violation(lane, "header in a frame of length", length);
	trace_rdmaxport_frame_in(conn->number, lane->generation, frame, length);

	sequence = le64_to_cpu(frame->sequence);
	while (reader.left && !rdx_link_failed(link)) {
		if (!rdx_read_record(&reader, &record))
			return violation(lane, "record length in a frame of length", length);

		rdx_inbox_heed_abort(conn);
		if (is_up && record.kind == RDX_RECORD_CLOSE)
			return take_close(conn, &record);
		if (conn->state == RDMAXPORT_LOST)
			continue;
		if (is_up ? !take_record(lane, &sequence, &record) :
			    !take_handshake_record(lane, &record))
			return violation(lane, "record of kind", record.kind);
		rdx_fault_point(link, is_up ? RDX_FAULT_SEND : RDX_FAULT_HANDSHAKE);
	}

	if (unlikely(!lane->confirmed) && is_up)
		rdx_lane_confirmed(lane);
}
