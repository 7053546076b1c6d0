// SPDX-License-Identifier: GPL-2.0
/* Taking a frame apart. A peer that breaks a rule loses its conn, and nothing else happens. */
#include "xport/bulk/copy.h"
#include "xport/conn/engine.h"
#include "xport/link/faults.h"
#include "xport/msg/reply.h"
#include "xport/setup/handshake.h"
#include "xport/trace.h"

/* Reads a body of @size bytes that starts with the lengths, and returns it or NULL. */
static const void *read_content(struct rdx_record *record, size_t size, struct rdx_content *content)
{
	const struct rdx_data_body *body = rdx_read(&record->body, size);

	if (!body)
		return NULL;
	*content = (struct rdx_content){
		.bytes = record->body.at,
		.head_len = le32_to_cpu(body->head_len),
		.data_len = le32_to_cpu(body->data_len),
		.is_inline = record->flags & RDX_RECORD_INLINE,
	};
	if (content->head_len > RDMAXPORT_MAX_HEAD ||
	    content->data_len > (content->is_inline ? RDX_INLINE_DATA : RDMAXPORT_MAX_DATA) ||
	    record->body.left != content->head_len + (content->is_inline ? content->data_len : 0))
		return NULL;
	return body;
}

static void deliver(struct rdmaxport_conn *conn, u64 sequence, const struct rdx_record *record,
		    const struct rdx_content *content, const struct rdx_call_body *call)
{
	struct rdx_slot *slot = rdx_window_take(&conn->window, record->body.at, record->body.left);

	slot->sequence = sequence;
	slot->is_inline = content->is_inline;
	slot->is_direct = record->flags & RDX_RECORD_DIRECT;
	slot->answer = call || content->data_len ? RDX_ANSWER_OWED : RDX_ANSWER_NONE;
	slot->rx.type = record->argument;
	slot->rx.head_len = content->head_len;
	slot->rx.data_len = content->data_len;
	slot->rx.is_call = call;
	slot->rx.head_room = call ? le32_to_cpu(call->head_room) : 0;
	slot->rx.data_room = call ? le32_to_cpu(call->data_room) : 0;
	conn->counters.messages_received++;
	conn->counters.head_bytes_received += content->head_len;
	trace_rdmaxport_receive(conn->number, sequence, record->argument, content->head_len,
				content->data_len);
	conn->ops->receive(conn->priv, conn, &slot->rx);
}

/* The ack of a release frees only a slot, so it is urgent only if a message waits for one. */
static enum rdx_arrival arrive(struct rdmaxport_conn *conn, u64 *sequence,
			       const struct rdx_record *record, enum rdx_cost cost)
{
	if (((record->flags & RDX_RECORD_UNHURRIED) || record->kind == RDX_RECORD_RELEASE) &&
	    !conn->pending.lacks)
		conn->stream.ack_owed = true;
	else
		conn->stream.ack_due = true;
	return rdx_stream_arrive(&conn->stream, sequence, cost);
}

static bool take_message(struct rdmaxport_conn *conn, u64 *sequence, struct rdx_record *record)
{
	struct rdx_content content = { .head_len = record->body.left };
	const struct rdx_call_body *call = NULL;
	enum rdx_arrival arrival;

	if (record->kind == RDX_RECORD_CALL) {
		call = read_content(record, sizeof(*call), &content);
		if (!call || le32_to_cpu(call->head_room) > RDMAXPORT_MAX_HEAD ||
		    le32_to_cpu(call->data_room) > RDMAXPORT_MAX_DATA)
			return false;
	} else if (record->kind == RDX_RECORD_DATA) {
		if (!read_content(record, sizeof(struct rdx_data_body), &content) ||
		    !content.data_len)
			return false;
	} else if (content.head_len > RDMAXPORT_MAX_HEAD) {
		return false;
	}

	arrival = arrive(conn, sequence, record, rdx_message_cost(record->body.left));
	if (likely(arrival == RDX_ARRIVAL_NEW))
		deliver(conn, *sequence - 1, record, &content, call);
	conn->counters.duplicates_dropped += arrival == RDX_ARRIVAL_DUPLICATE;
	return arrival != RDX_ARRIVAL_INVALID;
}

static bool take_answer(struct rdmaxport_conn *conn, u64 *sequence, struct rdx_record *record)
{
	enum rdx_arrival arrival = arrive(conn, sequence, record, RDX_COST_NOTHING);
	const struct rdx_reply_body *reply;
	struct rdx_content content;
	u64 released;

	if (arrival != RDX_ARRIVAL_NEW)
		return arrival == RDX_ARRIVAL_DUPLICATE;
	if (record->kind == RDX_RECORD_RELEASE)
		return rdx_read_u64(&record->body, &released) &&
		       rdx_message_released(conn, released, record->argument);

	reply = read_content(record, sizeof(*reply), &content);
	return reply &&
	       rdx_message_replied(conn, le64_to_cpu(reply->sequence), record->argument, &content);
}

static bool take_skip(struct rdmaxport_conn *conn, u64 *sequence, struct rdx_record *record)
{
	struct rdx_stream *stream = &conn->stream;
	u32 slots = stream->slots.used, buffers = stream->buffers.used;

	if (!rdx_stream_skip(stream, sequence, record))
		return false;
	rdx_window_shrink(conn, stream->slots.used - slots, stream->buffers.used - buffers);
	return true;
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
		rdx_conn_end(conn, -EPROTO, RDMAXPORT_CAUSE_PROTOCOL_ERROR,
			     "the peer says that this host broke the protocol");
	else
		rdx_conn_end(conn, -ESHUTDOWN, RDMAXPORT_CAUSE_PEER_CLOSED, "closed by the peer");

	/* The peer waits for the disconnect, and needs no CLOSE from this side. */
	rdx_for_each_lane(lane, conn)
		rdx_link_fail(&lane->link, -ECONNABORTED, RDMAXPORT_CAUSE_CLOSED,
			      "the conn has ended");
}

static bool take_record(struct rdx_lane *lane, u64 *sequence, struct rdx_record *record)
{
	struct rdmaxport_conn *conn = lane->conn;

	switch (record->kind) {
	case RDX_RECORD_MESSAGE:
	case RDX_RECORD_DATA:
	case RDX_RECORD_CALL:
		return take_message(conn, sequence, record);
	case RDX_RECORD_RELEASE:
	case RDX_RECORD_REPLY:
		return take_answer(conn, sequence, record);
	case RDX_RECORD_SKIP:
		return take_skip(conn, sequence, record);
	case RDX_RECORD_PULL:
		return rdx_grant_pulled(lane, record);
	case RDX_RECORD_GRANT:
		return rdx_transfer_granted(lane, record);
	case RDX_RECORD_BYTES:
		return lane->copies ? rdx_copy_take(lane, record) :
				      rdx_handshake_take(lane, record);
	case RDX_RECORD_DROP:
		return take_drop(conn, record);
	default:
		return rdx_handshake_take(lane, record);
	}
}

static bool take_acks(struct rdmaxport_conn *conn, const struct rdx_frame *frame)
{
	struct rdx_entry *entry;

	if (!rdx_stream_hear(&conn->stream, frame))
		return false;

	while ((entry = rdx_stream_take_acked(&conn->stream))) {
		if (entry->cost == RDX_COST_NOTHING)
			rdx_answer_acked(conn, container_of(entry, struct rdx_slot, entry));
		else
			rdx_message_acked(conn, container_of(entry, struct rdx_message, entry));
	}
	return true;
}

static void violation(struct rdx_lane *lane, const char *what, int kind)
{
	/* Frames behind the bad one make no sense either, so only the first is counted. */
	lane->conn->counters.protocol_errors += lane->conn->status.state != RDMAXPORT_LOST;
	/* A link that is not up has not proved who sent it, so its fault ends only the link. */
	if (lane->state < RDX_LANE_UP)
		rdx_link_fail(&lane->link, -EPROTO, RDMAXPORT_CAUSE_PROTOCOL_ERROR,
			      "the peer sent a bad %s %d in the handshake", what, kind);
	else
		rdx_conn_end(lane->conn, -EPROTO, RDMAXPORT_CAUSE_PROTOCOL_ERROR,
			     "the peer sent a bad %s %d", what, kind);
}

static void meet_wants(struct rdx_lane *lane, u8 wants)
{
	u16 own = lane->credit.own_buffers, more = min_t(u16, own, lane->link.shape.receives - own);

	if (wants & RDX_WANTS_CREDITS)
		rdx_credit_resize(&lane->credit, rdx_link_add_receives(&lane->link, more));
	rdx_window_grow(lane->conn, wants);
}

static void take_frame(struct rdx_lane *lane, const void *bytes, u32 length, const u32 *inv_rkey)
{
	struct rdx_link *link = &lane->link;
	struct rdx_reader reader = { bytes, length };
	const struct rdx_frame *frame = rdx_read(&reader, sizeof(*frame));
	/* WELCOME is the last record of its frame, so this holds for all of the frame. */
	bool is_up = lane->state >= RDX_LANE_UP;
	struct rdmaxport_conn *conn = lane->conn;
	struct rdx_record record;
	u64 sequence;

	conn->counters.frames_received++;
	if (!frame || !rdx_credit_receive(&lane->credit, le16_to_cpu(frame->credits)) ||
	    !rdx_grant_finished(lane, le16_to_cpu(frame->finished), inv_rkey) ||
	    !rdx_transfers_confirmed(lane, le16_to_cpu(frame->confirmed)) ||
	    (is_up && !take_acks(conn, frame)))
		return violation(lane, "header in a frame of length", length);
	trace_rdmaxport_frame_in(conn->number, lane->generation, frame, length);

	if (reader.left)
		rdx_lane_worked(lane);
	sequence = le64_to_cpu(frame->sequence);
	while (reader.left && !rdx_link_failed(link)) {
		if (!rdx_read_record(&reader, &record))
			return violation(lane, "record length in a frame of length", length);

		rdx_inbox_heed_abort(conn);
		if (is_up && record.kind == RDX_RECORD_CLOSE)
			return take_close(conn, &record);
		if (conn->status.state == RDMAXPORT_LOST)
			continue;
		if (is_up ? !take_record(lane, &sequence, &record) :
			    !rdx_handshake_take(lane, &record))
			return violation(lane, "record of kind", record.kind);
		rdx_fault_point(link, is_up ? RDX_FAULT_SEND : RDX_FAULT_HANDSHAKE);
	}

	if (unlikely(!lane->confirmed) && is_up)
		rdx_lane_confirmed(lane);
	if (unlikely(frame->wants) && is_up && rdx_lane_is_up(lane))
		meet_wants(lane, frame->wants);
}

/* A posted receive cannot be taken back, so an idle link sheds one with each heartbeat. */
bool rdx_receive_frame(struct rdx_link *link, const void *bytes, u32 length, const u32 *inv_rkey)
{
	struct rdx_lane *lane = container_of(link, struct rdx_lane, link);

	take_frame(lane, bytes, length, inv_rkey);
	if (likely(!lane->idle) || !lane->credit.owed ||
	    lane->credit.own_buffers == link->shape.first_receives)
		return true;
	rdx_credit_resize(&lane->credit, -1);
	return false;
}
