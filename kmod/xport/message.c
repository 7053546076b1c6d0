// SPDX-License-Identifier: GPL-2.0
/*
 * A message on the sending side, up to its done(). One without data ends when it is
 * acked. One with data ends when the peer has released it and no grant is left.
 */
#include "trace.h"
#include "xport/conn.h"

/* How long the peer may go on reading a message that has been cancelled. */
#define CANCEL_GRACE HZ

bool rdx_message_write(struct rdx_message *message, struct rdx_writer *writer)
{
	const struct rdmaxport_msg *msg = rdx_public_msg(message);
	bool is_inline = msg->data.length <= RDX_INLINE_DATA;
	struct rdx_data_body *body;
	void *head;

	if (!msg->data.length) {
		head = rdx_write_record(writer, RDX_RECORD_MESSAGE, 0, msg->type, msg->head_len);
		if (!head)
			return false;
	} else {
		body = rdx_write_record(writer, RDX_RECORD_DATA, is_inline ? RDX_RECORD_INLINE : 0,
					msg->type, sizeof(*body) + msg->head_len +
					(is_inline ? msg->data.length : 0));
		if (!body)
			return false;
		body->data_len = cpu_to_le32(msg->data.length);
		body->head_len = cpu_to_le32(msg->head_len);
		head = body + 1;
		if (is_inline)
			rdx_data_gather(&msg->data, head + msg->head_len);
	}
	if (msg->head_len)
		memcpy(head, msg->head, msg->head_len);
	return true;
}

/* The message has been written for the first time. */
void rdx_message_sent(struct rdmaxport_conn *conn, struct rdx_message *message)
{
	const struct rdmaxport_msg *msg = rdx_public_msg(message);

	rdx_stream_append(&conn->stream, &message->entry);
	conn->counters.messages_sent++;
	conn->counters.head_bytes_sent += msg->head_len;
	trace_rdmaxport_send(conn->number, message->entry.sequence, msg->type, msg->head_len,
			     msg->data.length);
	if (!msg->data.length)
		return;

	if (msg->data.length <= RDX_INLINE_DATA)
		conn->counters.inline_bytes_sent += msg->data.length;
	message->grants = 0;
	message->draining = false;
	message->cancelled = false;
	rdx_cursor_init(&message->cursor, &msg->data);
	hash_add(conn->exposed, &message->lookup, message->entry.sequence);
}

/* The message is on no list. */
static void finish(struct rdmaxport_conn *conn, struct rdx_message *message, int status)
{
	struct rdmaxport_msg *msg = rdx_public_msg(message);

	trace_rdmaxport_done(conn->number, msg->type, status);
	msg->done(msg, status);
}

/* Gives a message that has been sent its status, and stops all new use of its memory. */
static void settle(struct rdmaxport_conn *conn, struct rdx_message *message, int status)
{
	rdx_stream_withdraw(&conn->stream, &message->entry);
	if (rdx_public_msg(message)->data.length) {
		hash_del(&message->lookup);
		if (message->grants) {
			message->status = status;
			message->draining = true;
			list_add_tail(&message->entry.node, &conn->draining);
			return;
		}
	}
	finish(conn, message, status);
}

void rdx_message_acked(struct rdmaxport_conn *conn, struct rdx_message *message)
{
	if (!rdx_public_msg(message)->data.length)
		finish(conn, message, 0);
}

struct rdx_message *rdx_message_find(struct rdmaxport_conn *conn, u64 sequence)
{
	struct rdx_message *message;

	hash_for_each_possible(conn->exposed, message, lookup, sequence)
		if (message->entry.sequence == sequence)
			return message;
	return NULL;
}

/* False if the peer releases what it has not acked. A message that is gone was cancelled. */
bool rdx_message_released(struct rdmaxport_conn *conn, u64 sequence, bool fetched)
{
	struct rdx_message *message = rdx_message_find(conn, sequence);

	if (sequence >= conn->stream.acked)
		return false;
	if (message)
		settle(conn, message, fetched ? 0 : RDMAXPORT_UNFETCHED);
	return true;
}

/* One of the message's keys is dead, and its pages are unmapped. */
void rdx_message_ungrant(struct rdmaxport_conn *conn, struct rdx_message *message)
{
	if (--message->grants || !message->draining)
		return;
	list_del(&message->entry.node);
	finish(conn, message, message->status);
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

/* A done() can only add to the inbox, so these lists change by this walk alone. */
static void give_back(struct rdmaxport_conn *conn, bool all)
{
	struct rdx_message *message, *next_message;
	struct rdx_entry *entry, *next_entry;
	struct hlist_node *next_node;
	int bucket;

	hash_for_each_safe(conn->exposed, bucket, next_node, message, lookup)
		if (is_chosen(conn, message, all))
			settle(conn, message, RDMAXPORT_IN_DOUBT);

	list_for_each_entry_safe(entry, next_entry, &conn->stream.unacked, node) {
		message = container_of(entry, struct rdx_message, entry);
		if (entry->cost != RDX_COST_NOTHING && is_chosen(conn, message, all))
			settle(conn, message, RDMAXPORT_IN_DOUBT);
	}

	list_for_each_entry_safe(message, next_message, &conn->waiting, entry.node) {
		if (is_chosen(conn, message, all)) {
			list_del(&message->entry.node);
			finish(conn, message, RDMAXPORT_UNSENT);
		}
	}
}

/* A cancel only marks its message, which may be done and freed, so the marks are searched for. */
void rdx_messages_cancel(struct rdmaxport_conn *conn)
{
	struct rdx_message *message;

	give_back(conn, false);
	list_for_each_entry(message, &conn->draining, entry.node) {
		if (READ_ONCE(message->cancel) && !message->cancelled) {
			message->cancelled = true;
			message->deadline = jiffies + CANCEL_GRACE;
		}
	}
}

/* Every link has been fenced, so no message has a grant. */
void rdx_messages_fail_all(struct rdmaxport_conn *conn)
{
	give_back(conn, true);
}
