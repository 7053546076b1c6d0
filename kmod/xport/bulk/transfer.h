/* SPDX-License-Identifier: GPL-2.0 */
/* The initiator's side of bulk data: the one that posts the READs and WRITEs. */
#ifndef RDX_TRANSFER_H
#define RDX_TRANSFER_H

#include "xport/bulk/mr_pool.h"
#include "xport/conn/callbacks.h"
#include "xport/wire/frame.h"

struct rdx_slot;

/* Bulk data that this host's device moves. It is inside a fetch, or a reply's message. */
struct rdx_transfer {
	union {
		struct list_head node;	/* on the inbox, or while it has bytes to ask for */
		struct rdx_callback done;
	};
	struct rdx_slot *slot;
	const struct rdmaxport_data *memory;
	struct rdx_cursor cursor;
	u32 offset;			/* in the peer's memory */
	u32 asked;
	u32 pulls;
	int status;
	bool is_push;
	bool copies;			/* the peer's memory is too fragmented for grants */
};

/* A stripe of a transfer, asked of the peer. */
struct rdx_pull {
	struct rdx_transfer *transfer;
	struct rdx_cursor cursor;
	u64 sequence;		/* of the peer's message */
	u32 start;		/* in the transfer's memory */
	u32 length;
	u32 answered;
	u32 posted;
	u32 settled;		/* moved, or refused */
	u32 unconfirmed;	/* offers to be written, that the peer has not heard the end of */
	bool copies;
};

/* The part of a grant from the peer that no READ or WRITE covers yet. */
struct rdx_offer {
	struct rdx_pull *pull;
	u64 address;
	u32 key;
	u32 position;
	u32 length;
	bool is_push;
	u8 first;		/* 1 plus its index if it came with its message, or 0 */
};

#define RDX_MAX_SGES	16
#define RDX_WRS_PER_OP	DIV_ROUND_UP(RDX_MR_ENTRIES, RDX_MAX_SGES)

/* A chain of READs or WRITEs, of memory that is mapped as one. */
struct rdx_rdma_op {
	struct rdx_mr mr;
	struct rdx_pull *pull;
	u32 offers_after;	/* that are done when this is */
	bool has_completed;
	bool key_is_valid;	/* from the last use, and must be invalidated first */
	struct ib_send_wr invalidate;
	struct ib_rdma_wr check_wr;
	struct ib_sge check_sge;
	struct ib_rdma_wr wrs[RDX_WRS_PER_OP];
	struct ib_sge sges[RDX_MR_ENTRIES];
};

/*
 * A link keeps order, so each of these is a ring. Its counters only rise, and wrap. Each is at or
 * behind the one to its right, and the first and the last are at most the ring's size apart.
 */
struct rdx_initiator {
	struct rdx_pull pulls[RDX_BULK_DEPTH];
	u32 pulls_done, pulls_answered, pulls_sent, pulls_made;
	struct rdx_offer offers[2 * RDX_BULK_DEPTH];
	u32 offers_confirmed, offers_told, offers_done, offers_posted, offers_heard;
	u32 first_offers;	/* of those; they may fill half of the ring */
	struct rdx_rdma_op *ops[RDX_BULK_DEPTH];
	u32 ops_done, ops_posted;
	u32 bytes;		/* in the pulls */
	u32 write_bytes;	/* in the ops */
	/* If it copies: the next pull's PULL has gone, and so many of its bytes. */
	bool is_pushing;
	u32 pushed;
	struct rdx_mr_pool mr_pool;
};

static_assert(sizeof(struct rdx_transfer) <= sizeof_field(struct rdmaxport_fetch, internal));

static inline struct rdmaxport_fetch *rdx_public_fetch(struct rdx_transfer *transfer)
{
	return container_of((void *)transfer, struct rdmaxport_fetch, internal);
}

static inline bool rdx_pull_brings_bytes(const struct rdx_pull *pull)
{
	return pull->copies && pull->transfer->is_push;
}

void rdx_transfer_init(struct rdx_transfer *transfer, const struct rdmaxport_data *memory,
		       u32 offset, bool is_push);
void rdx_transfer_fetch(struct rdmaxport_conn *conn, struct rdx_transfer *transfer);
void rdx_transfer_give_up(struct rdx_transfer *transfer, int status);
bool rdx_transfer_granted(struct rdx_lane *lane, struct rdx_record *record);
bool rdx_transfer_is_ahead(const struct rdx_lane *lane, const struct rdx_transfer *transfer);
bool rdx_transfer_uses(const struct rdx_lane *lane, const struct rdx_transfer *transfer);
void rdx_transfers_spread(struct rdmaxport_conn *conn);
bool rdx_pull_write(struct rdx_lane *lane, struct rdx_writer *writer, const struct rdx_pull *pull);
struct rdx_offer *rdx_pull_offer(struct rdx_lane *lane, struct rdx_pull *pull, u64 address, u32 key,
				 u32 length);
void rdx_pull_sent(struct rdx_initiator *initiator);
void rdx_pull_answered(struct rdx_lane *lane, struct rdx_pull *pull, u32 length);
void rdx_transfers_write_pulls(struct rdx_lane *lane, struct rdx_writer *writer);
void rdx_transfers_put_settled(struct rdx_lane *lane);
bool rdx_initiator_is_half_full(const struct rdx_lane *lane);
u16 rdx_transfers_tell(struct rdx_lane *lane, struct rdx_writer *writer, const u32 **inv_rkey);
bool rdx_transfers_confirmed(struct rdx_lane *lane, u16 count);
void rdx_transfers_qp_destroyed(struct rdx_lane *lane);
void rdx_transfers_fail_all(struct rdmaxport_conn *conn);

/* rdma_rw.c */
bool rdx_rdma_rw_post(struct rdx_lane *lane);
void rdx_rdma_rw_done(struct rdx_lane *lane, unsigned int index);

#endif
