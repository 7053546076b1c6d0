/* SPDX-License-Identifier: GPL-2.0 */
/* A message or a reply on the sending side. */
#ifndef RDX_MESSAGE_H
#define RDX_MESSAGE_H

#include "xport/bulk/transfer.h"
#include "xport/wire/stream.h"

/* What the transport keeps inside a struct rdmaxport_msg. */
struct rdx_message {
	struct rdx_entry entry;		/* on the inbox, unacked, or a list of what is pending */
	unsigned long deadline;		/* for devices to let go of a cancelled message */
	int status;
	u32 epoch;			/* of flushes, when it was submitted */
	bool is_call;
	bool is_inline;
	bool is_copied;			/* a reply whose room asks for that */
	u8 flags;			/* of its record, that a replay has too */
	bool launched;			/* a reply that no fetch holds up */
	bool draining;			/* it has its status, and waits only for devices */
	bool cancel;			/* written by the consumer */
	bool cancelled;
	union {
		struct {
			struct hlist_node lookup;	/* from its first sending to its answer */
			struct rdx_cursor cursors[2];	/* in its data, and in a call's room */
			u32 grants;
		};
		struct rdx_transfer transfer;		/* of a reply */
		struct rdx_callback done;
	};
};

/* The head and data of a record, checked against its length. */
struct rdx_content {
	const void *bytes;
	u32 head_len;
	u32 data_len;
	bool is_inline;
};

static_assert(sizeof(struct rdx_message) <= sizeof_field(struct rdmaxport_msg, internal));

static inline struct rdmaxport_msg *rdx_public_msg(struct rdx_message *message)
{
	return container_of((void *)message, struct rdmaxport_msg, internal);
}

static inline struct rdmaxport_call *rdx_public_call(struct rdx_message *message)
{
	return container_of(rdx_public_msg(message), struct rdmaxport_call, msg);
}

static inline const struct rdmaxport_data *rdx_message_memory(struct rdx_message *message,
							      bool is_room)
{
	return is_room ? &rdx_public_call(message)->room : &rdx_public_msg(message)->data;
}

static inline u32 rdx_message_bytes(struct rdx_message *message)
{
	return rdx_public_msg(message)->head_len + rdx_public_msg(message)->data.length;
}

/* The bytes of a message that travel in its SEND. */
static inline u32 rdx_message_carried(struct rdx_message *message)
{
	const struct rdmaxport_msg *msg = rdx_public_msg(message);

	return msg->head_len + (message->is_inline ? msg->data.length : 0);
}

static inline enum rdx_cost rdx_message_cost(u32 carried)
{
	return carried > RDX_SLOT_BYTES ? RDX_COST_BUFFER : RDX_COST_SLOT;
}

void *rdx_message_write_record(struct rdx_message *message, struct rdx_writer *writer,
			       enum rdx_record_kind kind, size_t size);
void rdx_message_count(struct rdmaxport_conn *conn, struct rdx_message *message);
bool rdx_message_write(struct rdx_message *message, struct rdx_writer *writer);
bool rdx_message_send(struct rdx_lane *lane, struct rdx_message *message,
		      struct rdx_writer *writer);
void rdx_message_acked(struct rdmaxport_conn *conn, struct rdx_message *message);
struct rdx_message *rdx_message_find(struct rdmaxport_conn *conn, u64 sequence);
bool rdx_message_released(struct rdmaxport_conn *conn, u64 sequence, enum rdx_release release);
bool rdx_message_replied(struct rdmaxport_conn *conn, u64 sequence, u32 type,
			 const struct rdx_content *content);
void rdx_message_settled(struct rdmaxport_conn *conn, struct rdx_message *message, int status,
			 bool in_use);
void rdx_message_drained(struct rdmaxport_conn *conn, struct rdx_message *message);
void rdx_message_ungrant(struct rdmaxport_conn *conn, struct rdx_message *message);
void rdx_messages_check_urgent(struct rdmaxport_conn *conn);
void rdx_messages_cancel(struct rdmaxport_conn *conn);
void rdx_messages_fail_all(struct rdmaxport_conn *conn);

#endif
