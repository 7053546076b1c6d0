/* SPDX-License-Identifier: GPL-2.0 */
/* A lane's memory regions. */
#ifndef RDX_MR_POOL_H
#define RDX_MR_POOL_H

#include "mr/mr.h"

struct rdx_lane;

/* Pulls, grants, and READs or WRITEs in flight on a link, each way. A power of two. */
#define RDX_BULK_DEPTH	16

#define rdx_ring_at(ring, counter) (&(ring)[(counter) % RDX_BULK_DEPTH])

/* MRs, each at the start of an object of @size bytes. */
struct rdx_mr_pool {
	struct rdx_mr *all[RDX_BULK_DEPTH];
	struct rdx_mr *free[RDX_BULK_DEPTH];
	u8 count;
	u8 free_count;
	bool ran_out;
	u16 size;
};

static inline void rdx_mr_pool_put(struct rdx_mr_pool *pool, void *mr)
{
	pool->free[pool->free_count++] = mr;
}

void rdx_mr_pools_init(struct rdx_lane *lane);
int rdx_mr_pools_fill(struct rdx_lane *lane);
void *rdx_mr_pool_take(struct rdx_lane *lane, struct rdx_mr_pool *pool);
bool rdx_mr_map_can_wait(struct rdx_lane *lane, int err);
void rdx_mr_pools_trim(struct rdx_lane *lane);
bool rdx_mr_pools_revoke(struct rdx_lane *lane);
void rdx_mr_pools_free(struct rdx_lane *lane);

#endif
