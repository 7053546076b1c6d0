// SPDX-License-Identifier: GPL-2.0
/* Mapping a consumer's pages for one transfer, with the least access that it needs. */
#include <linux/slab.h>

#include "mr/piece.h"

static enum dma_data_direction direction(const struct rdx_piece *piece)
{
	return piece->use == RDX_PIECE_SOURCE ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
}

static int access_flags(const struct rdx_piece *piece)
{
	if (piece->use == RDX_PIECE_SOURCE)
		return IB_ACCESS_REMOTE_READ;
	/* On iWARP the answer to a READ is placed like a WRITE. */
	return IB_ACCESS_LOCAL_WRITE | (piece->iwarp ? IB_ACCESS_REMOTE_WRITE : 0);
}

int rdx_piece_create(struct rdx_piece *piece, struct ib_pd *pd, u32 port, enum rdx_piece_use use)
{
	struct ib_mr *mr;

	piece->use = use;
	piece->iwarp = rdma_protocol_iwarp(pd->device, port);
	/* One more page, for data that starts inside its first. */
	piece->max_pages = min_t(u32, RDX_PIECE_BYTES / PAGE_SIZE + 1,
				 pd->device->attrs.max_fast_reg_page_list_len);
	piece->sg = kmalloc_array_node(piece->max_pages, sizeof(*piece->sg), GFP_KERNEL,
				       ibdev_to_node(pd->device));
	if (!piece->sg)
		return -ENOMEM;
	sg_init_table(piece->sg, piece->max_pages);

	mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, piece->max_pages);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	piece->mr = mr;
	return 0;
}

static void unmap(struct rdx_piece *piece, struct ib_device *device)
{
	ib_dma_unmap_sg(device, piece->sg, piece->entries, direction(piece));
	sg_unmark_end(&piece->sg[piece->entries - 1]);
	piece->entries = 0;
}

/*
 * Also takes a piece that is half made, or still mapped. Its queue pair must be
 * gone. The key outlives that, so it is deregistered before the pages are let go.
 */
void rdx_piece_destroy(struct rdx_piece *piece)
{
	if (piece->mr) {
		struct ib_device *device = piece->mr->device;

		ib_dereg_mr(piece->mr);
		if (piece->entries)
			unmap(piece, device);
	}
	kfree(piece->sg);
}

/*
 * Lists up to @limit bytes from @position in @sg, and returns the entries used. A
 * region is a list of whole pages, so it ends where the memory has a gap.
 */
unsigned int rdx_piece_gather(struct scatterlist *sg, unsigned int max_pages, u32 max_segment,
			      struct rdx_cursor *cursor, const struct rdmaxport_data *data,
			      u32 position, u32 limit)
{
	unsigned int entries = 0, pages = 0;

	max_segment = max_t(u32, round_down(max_segment, PAGE_SIZE), PAGE_SIZE);
	while (limit && pages < max_pages) {
		struct bio_vec run = rdx_cursor_at(cursor, data, position);
		u32 room = min_t(u32, max_segment, (max_pages - pages) << PAGE_SHIFT);
		u32 length = min3(run.bv_len, limit, room - run.bv_offset);

		if (entries && run.bv_offset)
			break;
		sg_set_page(&sg[entries++], run.bv_page, length, run.bv_offset);
		if (offset_in_page(run.bv_offset + length))
			break;
		pages += (run.bv_offset + length) >> PAGE_SHIFT;
		position += length;
		limit -= length;
	}
	return entries;
}

static int map_entries(struct rdx_piece *piece, unsigned int entries)
{
	struct ib_mr *mr = piece->mr;
	int segments;

	sg_mark_end(&piece->sg[entries - 1]);
	segments = ib_dma_map_sg(mr->device, piece->sg, entries, direction(piece));
	if (segments <= 0) {
		sg_unmark_end(&piece->sg[entries - 1]);
		return -ENOMEM;
	}
	piece->entries = entries;

	piece->registered = piece->use == RDX_PIECE_SOURCE || piece->iwarp || segments > 1;
	if (!piece->registered) {
		piece->address = sg_dma_address(piece->sg);
		piece->length = sg_dma_len(piece->sg);
		piece->key = mr->pd->local_dma_lkey;
		return 0;
	}

	if (ib_map_mr_sg(mr, piece->sg, segments, NULL, PAGE_SIZE) != segments) {
		unmap(piece, mr->device);
		return -EINVAL;
	}
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	piece->reg = (struct ib_reg_wr){
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = mr->rkey,
		.access = access_flags(piece),
	};
	piece->address = mr->iova;
	piece->length = mr->length;
	piece->key = piece->use == RDX_PIECE_SOURCE ? mr->rkey : mr->lkey;
	return 0;
}

/* Maps at least one byte and at most @limit; the piece's length says how many. */
int rdx_piece_map(struct rdx_piece *piece, struct rdx_cursor *cursor,
		  const struct rdmaxport_data *data, u32 position, u32 limit)
{
	struct ib_device *device = piece->mr->device;
	size_t max_segment = ib_dma_max_seg_size(device);
	unsigned int entries;

	if (!ib_uses_virt_dma(device))
		max_segment = min(max_segment, dma_max_mapping_size(device->dma_device));
	entries = rdx_piece_gather(piece->sg, piece->max_pages, max_segment, cursor, data, position,
				   limit);
	if (!map_entries(piece, entries))
		return 0;

	/* Bounce buffers can run short, or shift data within pages. Neither stops one page. */
	piece->sg->length = min_t(u32, piece->sg->length, PAGE_SIZE - piece->sg->offset);
	return map_entries(piece, 1);
}

/* The transfer is over, and a key that the peer could use has been invalidated. */
void rdx_piece_unmap(struct rdx_piece *piece)
{
	unmap(piece, piece->mr->device);
}
