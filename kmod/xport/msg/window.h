/* SPDX-License-Identifier: GPL-2.0 */
/* Where messages live from their arrival to their release. */
#ifndef RDX_WINDOW_H
#define RDX_WINDOW_H

#include "xport/conn/callbacks.h"
#include "xport/wire/stream.h"

enum rdx_answer {
	RDX_ANSWER_NONE,		/* none is due, or it has been acked */
	RDX_ANSWER_OWED,
	RDX_ANSWER_QUEUED,
	RDX_ANSWER_SENT,
};

/* It holds a message that has arrived, and then the record that answers it. */
struct rdx_slot {
	union {
		struct list_head node;	/* on the free list, or the inbox */
		struct rdx_callback receive;
	};
	struct rdx_callback cancel;
	struct list_head member;	/* of the window */
	struct rdx_entry entry;		/* on the answers or unacked list */
	struct rdmaxport_conn *conn;
	struct rdx_message *reply;
	void *buffer;
	struct rdx_eager_data *eager;	/* the data, if it came ahead and was kept */
	struct rdx_lane *offering;	/* on which it has first offers */
	u64 sequence;			/* of the message */
	u32 users;			/* fetches, and the word of a cancel */
	enum rdx_answer answer;
	u8 first_offers[2];		/* 1 plus an index, or 0: of its data, and of its room */
	u8 flags;			/* of its record */
	bool fetched;
	bool released;
	bool emptied;
	bool cancelled;
	/* The consumer's calls write these. */
	bool is_held;
	bool replied;
	bool too_large;
	bool fetched_inline;
	u8 bytes[RDX_SLOT_BYTES] __aligned(8);
	struct rdmaxport_rx rx;		/* last, for its scratch */
};

struct rdx_window {
	struct list_head free_slots;
	struct list_head free_buffers;
	struct list_head slots;
	size_t slot_size;
	unsigned int slot_count;
	unsigned int buffer_count;
};

static inline struct rdx_slot *rdx_slot_of(struct rdmaxport_rx *rx)
{
	return container_of(rx, struct rdx_slot, rx);
}

void rdx_window_init(struct rdx_window *window);
int rdx_window_create(struct rdmaxport_conn *conn);
void rdx_window_destroy(struct rdmaxport_conn *conn);
struct rdx_slot *rdx_window_take(struct rdx_window *window, const void *bytes, u32 length);
void rdx_window_grow(struct rdmaxport_conn *conn, u8 wants);
void rdx_window_shrink(struct rdmaxport_conn *conn, u32 slots, u32 buffers);
void rdx_window_answer(struct rdmaxport_conn *conn, struct rdx_slot *slot);
void rdx_window_review(struct rdmaxport_conn *conn, struct rdx_slot *slot);

#endif
