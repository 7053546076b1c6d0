/* SPDX-License-Identifier: GPL-2.0 */
/* The target's side of grants that go with their message. */
#ifndef RDX_FIRST_GRANT_H
#define RDX_FIRST_GRANT_H

#include "xport/bulk/grant.h"

/* A grant's index is that of its MR in the pool. The masks have a bit for each index. */
struct rdx_first_grants {
	struct rdx_mr_pool mr_pool;
	u32 lent;			/* the peer has not returned it */
	u32 to_revoke;
	u32 to_invalidate;
	u16 finished;			/* used and returned, and not yet confirmed */
};

static inline struct rdx_grant *rdx_first_grant(const struct rdx_first_grants *first,
						unsigned int index)
{
	return container_of(first->mr_pool.all[index], struct rdx_grant, mr);
}

bool rdx_first_grant_write(struct rdx_lane *lane, struct rdx_writer *writer,
			   struct rdx_message *message, bool is_room);
bool rdx_first_grant_inv_rkey(struct rdx_lane *lane, u32 rkey);
bool rdx_first_grant_returned(struct rdx_lane *lane, struct rdx_record *record);
void rdx_first_grants_invalidate(struct rdx_lane *lane);
void rdx_first_grant_invalidated(struct rdx_lane *lane, unsigned int index);
void rdx_first_grants_revoke(struct rdmaxport_conn *conn, const struct rdx_message *message);
void rdx_first_grants_write_revokes(struct rdx_lane *lane, struct rdx_writer *writer);
void rdx_first_grants_qp_destroyed(struct rdx_lane *lane);

#endif
