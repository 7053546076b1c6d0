/* SPDX-License-Identifier: GPL-2.0 */
/* The initiator's side of grants that came with their message. */
#ifndef RDX_FIRST_OFFER_H
#define RDX_FIRST_OFFER_H

#include "xport/bulk/transfer.h"

struct rdx_first_offer {
	struct rdx_slot *slot;		/* until it is used, or is to be returned */
	u64 address;
	u32 key;
	u32 length;			/* from then on, of what it moves */
};

/* By the peer's index. The masks have a bit for each. */
struct rdx_first_offers {
	struct rdx_first_offer offers[RDX_FIRST_GRANTS];
	u32 open;			/* its RETURN has not been written */
	u32 to_return;
};

bool rdx_first_offer_take(struct rdx_lane *lane, struct rdx_record *record, struct rdx_slot *slot);
bool rdx_first_offer_revoked(struct rdx_lane *lane, const struct rdx_record *record);
struct rdx_lane *rdx_first_offer_lane(const struct rdx_transfer *transfer);
void rdx_first_offer_use(struct rdx_lane *lane, struct rdx_pull *pull);
void rdx_first_offer_return(struct rdx_slot *slot, bool is_room);
const u32 *rdx_first_offers_write_returns(struct rdx_lane *lane, struct rdx_writer *writer);
void rdx_first_offers_qp_destroyed(struct rdx_lane *lane);

#endif
