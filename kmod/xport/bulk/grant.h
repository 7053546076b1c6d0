/* SPDX-License-Identifier: GPL-2.0 */
/* The target's side of bulk data: the one whose memory the peer reads or writes. */
#ifndef RDX_GRANT_H
#define RDX_GRANT_H

#include "xport/bulk/mr_pool.h"
#include "xport/wire/frame.h"

struct rdx_message;

/* The part of a pull from the peer that no grant covers yet. */
struct rdx_demand {
	u64 sequence;
	u32 offset;
	u32 length;
	bool is_room;
	bool copies;
	/* If it copies, for a room: */
	u8 status;			/* enum rdx_grant_status */
	u32 filled;
};

struct rdx_grant {
	struct rdx_mr mr;
	struct rdx_message *message;
	u32 offset;
	bool is_invalid;		/* its rkey has been invalidated */
	struct ib_send_wr invalidate;
};

/* Two rings, under the rules of those in struct rdx_initiator. */
struct rdx_target {
	struct rdx_demand demands[RDX_BULK_DEPTH];
	u32 demands_met, demands_heard;
	struct rdx_grant *grants[RDX_BULK_DEPTH];
	u32 grants_done, grants_confirmed, grants_finished, grants_made;
	/* Where the last grant left off, and in whose memory. */
	struct rdx_cursor cursor;
	u64 cursor_of;
	struct rdx_mr_pool mr_pool;
};

bool rdx_grant_pulled(struct rdx_lane *lane, struct rdx_record *record);
const struct rdmaxport_data *rdx_demand_memory(struct rdx_lane *lane, struct rdx_message *message,
					       const struct rdx_demand *demand);
bool rdx_demand_must_wait(const struct rdx_lane *lane, const struct rdx_message *message,
			  const struct rdx_demand *demand);
void rdx_grant_answer(struct rdx_lane *lane, struct rdx_writer *writer, struct rdx_demand *demand,
		      const struct rdx_mr *mr, enum rdx_grant_status status);
void rdx_grant_register(struct rdx_lane *lane, struct rdx_grant *grant, struct rdx_message *message,
			u32 offset);
void rdx_grant_invalidate(struct rdx_lane *lane, struct rdx_grant *grant, u32 tag);
void rdx_grant_count(struct rdx_lane *lane, const struct rdx_grant *grant, u32 moved);
void rdx_grant_write(struct rdx_lane *lane, struct rdx_writer *writer);
bool rdx_grant_finished(struct rdx_lane *lane, u16 count, const u32 *inv_rkey);
void rdx_grant_invalidated(struct rdx_lane *lane);
bool rdx_grant_holds(const struct rdx_lane *lane, const struct rdx_message *message);
void rdx_grants_qp_destroyed(struct rdx_lane *lane);

#endif
