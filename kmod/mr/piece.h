/* SPDX-License-Identifier: GPL-2.0 */
/* A piece: as much of a consumer's data as one memory region can describe. */
#ifndef RDX_PIECE_H
#define RDX_PIECE_H

#include <linux/sizes.h>
#include <rdma/ib_verbs.h>

#include "mr/cursor.h"

#define RDX_PIECE_BYTES		SZ_512K
#define RDX_PIECE_ENTRIES	(RDX_PIECE_BYTES / PAGE_SIZE)

enum rdx_piece_use {
	RDX_PIECE_PEER_READS,
	RDX_PIECE_PEER_WRITES,
	RDX_PIECE_READ_INTO,
	RDX_PIECE_WRITE_FROM,
};

struct rdx_piece {
	struct ib_mr *mr;
	struct scatterlist *sg;	/* RDX_PIECE_ENTRIES of them */
	unsigned int max_pages;
	bool iwarp;

	/* While mapped: */
	enum rdx_piece_use use;
	unsigned int entries;	/* that must be unmapped; a region has none */
	bool registered;	/* @reg must be posted before the key is used */
	struct ib_reg_wr reg;
	u64 address;
	u32 length;
	u32 key;		/* the rkey if the peer uses it, and otherwise the lkey */
};

unsigned int rdx_piece_gather(struct scatterlist *sg, unsigned int max_pages, u32 max_segment,
			      struct rdx_cursor *cursor, const struct rdmaxport_data *data,
			      u32 position, u32 limit);

int rdx_piece_create(struct rdx_piece *piece, struct ib_pd *pd, bool iwarp);
void rdx_piece_destroy(struct rdx_piece *piece);
int rdx_piece_map(struct rdx_piece *piece, enum rdx_piece_use use, struct rdx_cursor *cursor,
		  const struct rdmaxport_data *data, u32 position, u32 limit);
void rdx_piece_unmap(struct rdx_piece *piece);

#endif
