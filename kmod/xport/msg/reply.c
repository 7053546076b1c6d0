// SPDX-License-Identifier: GPL-2.0
/*
 * Answers: the one ordered record that a call, or a message with data, gets from its slot.
 * It is the consumer's reply if the slot has one when it is written, and a release if not.
 *
 * Large reply data is pushed into the caller's room first. REPLY says that it is there, so
 * it goes only when the peer has confirmed each stripe, or behind the stripe on its link.
 */
#include "xport/conn/conn.h"
#include "xport/msg/reply.h"

static bool is_pushing(const struct rdx_message *reply)
{
	return reply->transfer.pulls || !list_empty(&reply->transfer.node);
}

static bool is_eager(struct rdx_message *reply)
{
	return reply->is_copied && rdx_public_msg(reply)->data.length <= RDX_MAX_EAGER;
}

/* The consumer has handed in a reply. */
void rdx_reply_start(struct rdmaxport_conn *conn, struct rdx_message *reply)
{
	struct rdx_slot *slot = reply->transfer.slot;

	rdx_transfer_init(&reply->transfer, &rdx_public_msg(reply)->data, 0, true);
	reply->transfer.copies = reply->is_copied;
	reply->launched = false;
	reply->draining = false;
	reply->cancelled = false;
	list_add_tail(&reply->entry.node, &conn->pending.replies);
	slot->reply = reply;
	rdx_window_review(conn, slot);
}

/* No fetch of the call's data is under way, so the caller may have its memory back. */
void rdx_reply_launch(struct rdmaxport_conn *conn, struct rdx_message *reply)
{
	if (reply->launched)
		return;
	reply->launched = true;
	if (reply->is_inline || is_eager(reply))
		rdx_window_answer(conn, reply->transfer.slot);
	else
		list_add_tail(&reply->transfer.node, &conn->pending.transfers);
}

/* Gives the reply its status, and takes it from its slot. */
static void settle(struct rdmaxport_conn *conn, struct rdx_message *reply, int status)
{
	struct rdx_slot *slot = reply->transfer.slot;

	slot->reply = NULL;
	reply->transfer.slot = NULL;
	rdx_transfer_give_up(&reply->transfer, -ECANCELED);
	list_del(&reply->entry.node);
	rdx_message_settled(conn, reply, status, is_pushing(reply));
	rdx_window_review(conn, slot);
}

/* For a cancel, a lost conn, or memory that cannot be mapped. */
void rdx_reply_withdraw(struct rdmaxport_conn *conn, struct rdx_message *reply)
{
	settle(conn, reply,
	       reply->transfer.slot->answer == RDX_ANSWER_SENT ? RDMAXPORT_IN_DOUBT :
								 RDMAXPORT_UNSENT);
}

/* No link has a stripe of the reply. A caller that refused one has cancelled, or has them all. */
void rdx_reply_pushed(struct rdmaxport_conn *conn, struct rdx_transfer *transfer)
{
	struct rdx_message *reply = container_of(transfer, struct rdx_message, transfer);

	if (reply->draining)
		rdx_message_drained(conn, reply);
	else if (transfer->status && transfer->status != -ECANCELED)
		rdx_reply_withdraw(conn, reply);
	else
		rdx_window_answer(conn, transfer->slot);
}

bool rdx_answer_is_ready(const struct rdx_lane *lane, const struct rdx_slot *slot)
{
	const struct rdx_message *reply = slot->reply;

	return !reply || !is_pushing(reply) || rdx_transfer_is_ahead(lane, &reply->transfer);
}

static bool write_reply(struct rdx_lane *lane, const struct rdx_slot *slot,
			struct rdx_writer *writer)
{
	struct rdx_message *reply = slot->reply;
	struct rdx_reply_body *body;

	if (is_eager(reply) && !rdx_eager_write(lane, writer, reply, &slot->sequence))
		return false;
	body = rdx_message_write_record(reply, writer, RDX_RECORD_REPLY, sizeof(*body));
	if (!body)
		return false;
	body->sequence = cpu_to_le64(slot->sequence);
	rdx_eager_forget(&lane->conn->eager, reply);
	return true;
}

bool rdx_answer_write(struct rdx_lane *lane, const struct rdx_slot *slot, struct rdx_writer *writer)
{
	enum rdx_release release = RDX_RELEASE_UNFETCHED;

	if (slot->reply)
		return write_reply(lane, slot, writer);
	if (READ_ONCE(slot->too_large))
		release = RDX_RELEASE_TOO_LARGE;
	else if (slot->fetched || READ_ONCE(slot->fetched_inline))
		release = RDX_RELEASE_FETCHED;
	return rdx_write_u64(writer, RDX_RECORD_RELEASE, release, slot->sequence);
}

/* The answer has been written for the first time. */
void rdx_answer_sent(struct rdmaxport_conn *conn, struct rdx_slot *slot)
{
	rdx_stream_append(&conn->stream, &slot->entry);
	slot->answer = RDX_ANSWER_SENT;
	if (slot->reply) {
		conn->counters.replies_sent++;
		rdx_message_count(conn, slot->reply);
	}
}

void rdx_answer_acked(struct rdmaxport_conn *conn, struct rdx_slot *slot)
{
	slot->answer = RDX_ANSWER_NONE;
	if (slot->reply)
		settle(conn, slot->reply, 0);
	else
		rdx_window_review(conn, slot);
}
