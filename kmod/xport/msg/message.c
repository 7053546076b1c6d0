// SPDX-License-Identifier: GPL-2.0
/*
 * A message on the sending side, up to its done(). One without data ends when it is
 * acked. A call, or one with data, ends when the peer has answered and no grant is left.
 */
#include "xport/conn/conn.h"
#include "xport/msg/flush.h"
#include "xport/msg/reply.h"
#include "xport/trace.h"

/* How long a device may go on using a message that has been cancelled. */
#define CANCEL_GRACE HZ

static bool awaits_answer(struct rdx_message *message)
{
	return message->is_call || rdx_public_msg(message)->data.length;
}

/* Only for a record whose ack ends its message. The others wait for an answer, not for the ack. */
static u8 ack_flags(const struct rdmaxport_msg *msg)
{
	return msg->flags & RDMAXPORT_UNHURRIED ? RDX_RECORD_UNHURRIED : 0;
}

/* Writes a body of @size bytes that starts with the lengths, and returns it or NULL. */
void *rdx_message_write_record(struct rdx_message *message, struct rdx_writer *writer,
			       enum rdx_record_kind kind, size_t size)
{
	u8 flags = message->flags | (message->is_inline ? RDX_RECORD_INLINE : 0);
	const struct rdmaxport_msg *msg = rdx_public_msg(message);
	struct rdx_data_body *body;

	flags |= kind != RDX_RECORD_REPLY ? RDX_RECORD_UNHURRIED : ack_flags(msg);
	body = rdx_write_record(writer, kind, flags, msg->type,
				size + rdx_message_carried(message));
	if (!body)
		return NULL;

	body->data_len = cpu_to_le32(msg->data.length);
	body->head_len = cpu_to_le32(msg->head_len);
	if (msg->head_len)
		memcpy((void *)body + size, msg->head, msg->head_len);
	if (message->is_inline)
		rdx_data_gather(&msg->data, (void *)body + size + msg->head_len);
	return body;
}

static bool write_call(struct rdx_message *message, struct rdx_writer *writer)
{
	const struct rdmaxport_call *call = rdx_public_call(message);
	struct rdx_call_body *body;

	body = rdx_message_write_record(message, writer, RDX_RECORD_CALL, sizeof(*body));
	if (!body)
		return false;
	body->data_room = cpu_to_le32(call->room.length);
	body->head_room = cpu_to_le32(call->head_room);
	return true;
}

bool rdx_message_write(struct rdx_message *message, struct rdx_writer *writer)
{
	const struct rdmaxport_msg *msg = rdx_public_msg(message);
	void *head;

	if (message->is_call)
		return write_call(message, writer);
	if (msg->data.length)
		return rdx_message_write_record(message, writer, RDX_RECORD_DATA,
						sizeof(struct rdx_data_body));

	head = rdx_write_record(writer, RDX_RECORD_MESSAGE, ack_flags(msg), msg->type,
				msg->head_len);
	if (head && msg->head_len)
		memcpy(head, msg->head, msg->head_len);
	return head;
}

void rdx_message_count(struct rdmaxport_conn *conn, struct rdx_message *message)
{
	const struct rdmaxport_msg *msg = rdx_public_msg(message);

	conn->counters.head_bytes_sent += msg->head_len;
	conn->counters.inline_bytes_sent += message->is_inline ? msg->data.length : 0;
}

static void dequeued(struct rdmaxport_conn *conn, struct rdx_message *message)
{
	struct rdx_pending *pending = &conn->pending;

	WRITE_ONCE(pending->dequeued, pending->dequeued + 1);
	atomic64_set(&pending->dequeued_bytes,
		     atomic64_read(&pending->dequeued_bytes) + rdx_message_bytes(message));
}

/* The message has been written for the first time. */
static void sent(struct rdmaxport_conn *conn, struct rdx_message *message)
{
	const struct rdmaxport_msg *msg = rdx_public_msg(message);

	rdx_stream_append(&conn->stream, &message->entry);
	dequeued(conn, message);
	conn->counters.messages_sent++;
	rdx_message_count(conn, message);
	trace_rdmaxport_send(conn->number, message->entry.sequence, msg->type, msg->head_len,
			     msg->data.length);
	if (!awaits_answer(message))
		return;

	message->grants = 0;
	message->draining = false;
	message->cancelled = false;
	rdx_cursor_init(&message->cursors[0], &msg->data);
	if (message->is_call) {
		conn->counters.calls_sent++;
		rdx_cursor_init(&message->cursors[1], &rdx_public_call(message)->room);
	}
	hash_add(conn->pending.exposed, &message->lookup, message->entry.sequence);
}

/* Is it short enough to go eagerly, or too fragmented for grants; and may the CPU touch it? */
static bool is_for_copying(const struct rdx_lane *lane, const struct rdmaxport_data *data)
{
	return data->length > RDX_INLINE_DATA && (lane->features & RDX_FEATURE_EAGER) &&
	       (data->length <= lane->eager_size || rdx_data_is_fragmented(data)) &&
	       rdx_data_is_copyable(data, data->length);
}

static u8 room_flags(const struct rdx_lane *lane, const struct rdmaxport_data *room)
{
	if (!rdx_data_is_copyable(room, min(room->length, RDX_INLINE_DATA)))
		return RDX_RECORD_DIRECT;
	return is_for_copying(lane, room) ? RDX_RECORD_COPY_ROOM : 0;
}

static bool wants_grant_of_room(struct rdx_message *message)
{
	return message->is_call && !(message->flags & RDX_RECORD_COPY_ROOM) &&
	       (rdx_public_call(message)->room.length > RDX_INLINE_DATA ||
		(message->flags & RDX_RECORD_DIRECT));
}

/*
 * Writes a message for the first time, with its data ahead of it or its first grants behind it.
 * A replay has neither. Returns false if the frame is full first.
 */
bool rdx_message_send(struct rdx_lane *lane, struct rdx_message *message, struct rdx_writer *writer)
{
	const struct rdmaxport_data *data = &rdx_public_msg(message)->data;
	bool is_copied = !message->is_inline && is_for_copying(lane, data);
	bool is_eager = is_copied && data->length <= lane->eager_size;
	struct rdx_record_header *header;

	if (is_eager && !rdx_eager_write(lane, writer, message, NULL))
		return false;
	message->flags = is_copied && !is_eager ? RDX_RECORD_COPY_DATA : 0;
	if (message->is_call)
		message->flags |= room_flags(lane, &rdx_public_call(message)->room);
	header = writer->at;
	if (!rdx_message_write(message, writer))
		return false;
	sent(lane->conn, message);

	if (is_eager) {
		header->flags |= RDX_RECORD_AHEAD;
		rdx_eager_forget(&lane->conn->eager, message);
	} else if (!message->is_inline && !is_copied) {
		rdx_first_grant_write(lane, writer, message, false);
	}
	/* What the CPU writes to memory that is mapped for a device can be lost at the unmap. */
	if (wants_grant_of_room(message) && rdx_first_grant_write(lane, writer, message, true)) {
		message->flags |= RDX_RECORD_DIRECT;
		header->flags |= RDX_RECORD_DIRECT;
	}
	return true;
}

static __always_inline void call_done(struct rdmaxport_conn *conn, struct rdx_callback *callback)
{
	struct rdx_message *message = container_of(callback, struct rdx_message, done);
	struct rdmaxport_msg *msg = rdx_public_msg(message);
	int status = message->status;
	u32 epoch = message->epoch;

	if (message->is_call)
		rdx_data_invalidate(&rdx_public_call(message)->room);
	trace_rdmaxport_done(conn->number, msg->type, status);
	msg->done(msg, status);
	conn->pending.finished++;
	if (unlikely(!list_empty(&conn->pending.flushes)))
		rdx_flushes_count(conn, epoch, status);
}

/* The message is on no list. */
static void finish(struct rdmaxport_conn *conn, struct rdx_message *message, int status)
{
	rdx_eager_forget(&conn->eager, message);
	message->status = status;
	rdx_conn_call_back(conn, &message->done, call_done);
}

static void finish_unsent(struct rdmaxport_conn *conn, struct rdx_message *message, int status)
{
	list_del(&message->entry.node);
	dequeued(conn, message);
	finish(conn, message, status);
}

/* Whether the peer takes urgent messages is known from when the conn is first up. */
void rdx_messages_check_urgent(struct rdmaxport_conn *conn)
{
	struct rdx_message *message, *next;

	if (conn->status.peer_version && !conn->stream.peer_reserve)
		list_for_each_entry_safe(message, next, &conn->pending.urgent, entry.node)
			finish_unsent(conn, message, RDMAXPORT_UNSUPPORTED);
}

/* A message or a reply is on no list, and nothing new will use its memory. */
void rdx_message_settled(struct rdmaxport_conn *conn, struct rdx_message *message, int status,
			 bool in_use)
{
	if (!in_use)
		return finish(conn, message, status);
	message->status = status;
	message->draining = true;
	list_add_tail(&message->entry.node, &conn->pending.draining);
}

void rdx_message_drained(struct rdmaxport_conn *conn, struct rdx_message *message)
{
	list_del(&message->entry.node);
	finish(conn, message, message->status);
}

/* Gives a message that has been sent its status. */
static void settle(struct rdmaxport_conn *conn, struct rdx_message *message, int status)
{
	bool exposed = awaits_answer(message);

	rdx_stream_withdraw(&conn->stream, &message->entry);
	if (exposed)
		hash_del(&message->lookup);
	rdx_message_settled(conn, message, status, exposed && message->grants);
}

void rdx_message_acked(struct rdmaxport_conn *conn, struct rdx_message *message)
{
	if (awaits_answer(message))
		list_add_tail(&message->entry.node, &conn->pending.acked);
	else
		finish(conn, message, 0);
}

/* A message that is gone was cancelled, or has had its answer. */
struct rdx_message *rdx_message_find(struct rdmaxport_conn *conn, u64 sequence)
{
	struct rdx_message *message;

	hash_for_each_possible(conn->pending.exposed, message, lookup, sequence)
		if (message->entry.sequence == sequence)
			return message;
	return NULL;
}

/* False if the peer releases what it has not acked. */
bool rdx_message_released(struct rdmaxport_conn *conn, u64 sequence, enum rdx_release release)
{
	struct rdx_message *message = rdx_message_find(conn, sequence);

	if (sequence >= conn->stream.acked)
		return false;
	if (message && message->is_call)
		settle(conn, message,
		       release == RDX_RELEASE_TOO_LARGE ? RDMAXPORT_TOO_LARGE :
							  RDMAXPORT_UNANSWERED);
	else if (message)
		settle(conn, message, release == RDX_RELEASE_FETCHED ? 0 : RDMAXPORT_UNFETCHED);
	return true;
}

/* False if the peer replies to what it has not acked, or to no call, or beyond the room. */
bool rdx_message_replied(struct rdmaxport_conn *conn, u64 sequence, u32 type,
			 const struct rdx_content *content)
{
	struct rdx_message *message = rdx_message_find(conn, sequence);
	struct rdmaxport_call *call;
	struct rdmaxport_data filled;

	if (sequence >= conn->stream.acked)
		return false;
	if (!message)
		return true;

	call = rdx_public_call(message);
	if (!message->is_call || content->head_len > call->head_room ||
	    content->data_len > call->room.length ||
	    (content->is_inline && content->data_len && (message->flags & RDX_RECORD_DIRECT)))
		return false;

	call->reply.type = type;
	call->reply.head_len = content->head_len;
	call->reply.data_len = content->data_len;
	if (content->head_len)
		memcpy(call->head, content->bytes, content->head_len);
	conn->counters.head_bytes_received += content->head_len;
	if (content->is_inline) {
		filled = call->room;
		filled.length = content->data_len;
		rdx_data_scatter(&filled, content->bytes + content->head_len);
		conn->counters.inline_bytes_fetched += content->data_len;
	}
	settle(conn, message, 0);
	return true;
}

/* One of the message's rkeys has been invalidated, and its pages are unmapped. */
void rdx_message_ungrant(struct rdmaxport_conn *conn, struct rdx_message *message)
{
	if (!--message->grants && message->draining)
		rdx_message_drained(conn, message);
}

static bool is_chosen(struct rdmaxport_conn *conn, struct rdx_message *message, bool all)
{
	if (all)
		return true;
	if (!READ_ONCE(message->cancel))
		return false;
	conn->counters.messages_cancelled++;
	return true;
}

static void give_back_unsent(struct rdmaxport_conn *conn, struct list_head *list, bool all)
{
	struct rdx_message *message, *next;

	list_for_each_entry_safe(message, next, list, entry.node)
		if (is_chosen(conn, message, all))
			finish_unsent(conn, message, RDMAXPORT_UNSENT);
}

static void give_back_sent(struct rdmaxport_conn *conn, struct list_head *list, bool all)
{
	struct rdx_entry *entry, *next;

	list_for_each_entry_safe(entry, next, list, node) {
		struct rdx_message *message = container_of(entry, struct rdx_message, entry);

		if (entry->cost == RDX_COST_NOTHING || !is_chosen(conn, message, all))
			continue;
		if (!all && awaits_answer(message))
			rdx_cancels_add(&conn->pending.cancels, entry->sequence);
		settle(conn, message, RDMAXPORT_IN_DOUBT);
	}
}

/* A done() can only add to the inbox, so these lists change by this walk alone. */
static void give_back(struct rdmaxport_conn *conn, bool all)
{
	struct rdx_message *reply, *next;

	give_back_sent(conn, &conn->pending.acked, all);
	give_back_sent(conn, &conn->stream.unacked, all);
	list_for_each_entry_safe(reply, next, &conn->pending.replies, entry.node)
		if (is_chosen(conn, reply, all))
			rdx_reply_withdraw(conn, reply);
	give_back_unsent(conn, &conn->pending.urgent, all);
	give_back_unsent(conn, &conn->pending.waiting, all);
}

/* A cancel only marks its message, which may be done and freed, so the marks are searched for. */
void rdx_messages_cancel(struct rdmaxport_conn *conn)
{
	struct rdx_message *message;

	give_back(conn, false);
	list_for_each_entry(message, &conn->pending.draining, entry.node) {
		if (READ_ONCE(message->cancel) && !message->cancelled) {
			message->cancelled = true;
			message->deadline = jiffies + CANCEL_GRACE;
			rdx_timers_arm(conn);
			rdx_first_grants_revoke(conn, message);
		}
	}
}

/* No queue pair is left, so no device has any memory. */
void rdx_messages_fail_all(struct rdmaxport_conn *conn)
{
	give_back(conn, true);
}
