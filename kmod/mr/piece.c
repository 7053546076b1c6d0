// SPDX-License-Identifier: GPL-2.0
/* Mapping a consumer's pages for one transfer, with the least access that it needs. */
#include <linux/memremap.h>

#include "mr/budget.h"
#include "mr/piece.h"
#include "mr/region.h"

#define SG_BYTES (RDX_PIECE_ENTRIES * sizeof(struct scatterlist))

static bool is_for_peer(const struct rdx_piece *piece)
{
	return piece->use == RDX_PIECE_PEER_READS || piece->use == RDX_PIECE_PEER_WRITES;
}

static int access_flags(const struct rdx_piece *piece)
{
	switch (piece->use) {
	case RDX_PIECE_PEER_READS:
		return IB_ACCESS_REMOTE_READ;
	case RDX_PIECE_PEER_WRITES:
		return IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
	case RDX_PIECE_READ_INTO:
		/* On iWARP the answer to a READ is placed like a WRITE. */
		return IB_ACCESS_LOCAL_WRITE | (piece->iwarp ? IB_ACCESS_REMOTE_WRITE : 0);
	default:
		return 0;
	}
}

static enum dma_data_direction direction(const struct rdx_piece *piece)
{
	return access_flags(piece) & IB_ACCESS_LOCAL_WRITE ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
}

int rdx_piece_create(struct rdx_piece *piece, struct ib_pd *pd, bool iwarp)
{
	struct ib_mr *mr;

	piece->iwarp = iwarp;
	/* One more page, for data that starts inside its first. */
	piece->max_pages = min_t(u32, RDX_PIECE_ENTRIES + 1,
				 pd->device->attrs.max_fast_reg_page_list_len);
	piece->sg = rdx_alloc(SG_BYTES, GFP_KERNEL, ibdev_to_node(pd->device));
	if (!piece->sg)
		return -ENOMEM;
	sg_init_table(piece->sg, RDX_PIECE_ENTRIES);

	mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, piece->max_pages);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	piece->mr = mr;
	return 0;
}

static void unmap(struct rdx_piece *piece, struct ib_device *device)
{
	if (!piece->entries)
		return;
	ib_dma_unmap_sg(device, piece->sg, piece->entries, direction(piece));
	sg_unmark_end(&piece->sg[piece->entries - 1]);
	piece->entries = 0;
}

/*
 * Also takes a piece that is half made, or still mapped if its queue pair is gone. The
 * key outlives that, so it is deregistered before the pages are let go.
 */
void rdx_piece_destroy(struct rdx_piece *piece)
{
	if (piece->mr) {
		struct ib_device *device = piece->mr->device;

		ib_dereg_mr(piece->mr);
		unmap(piece, device);
	}
	rdx_free(piece->sg, SG_BYTES);
}

/*
 * Lists up to @limit bytes from @position in @sg, and returns the entries used. A
 * registration is a list of whole pages, so it ends where the memory has a gap.
 */
unsigned int rdx_piece_gather(struct scatterlist *sg, unsigned int max_pages, u32 max_segment,
			      struct rdx_cursor *cursor, const struct rdmaxport_data *data,
			      u32 position, u32 limit)
{
	unsigned int entries = 0, pages = 0;

	max_segment = max_t(u32, round_down(max_segment, PAGE_SIZE), PAGE_SIZE);
	while (limit && pages < max_pages && entries < RDX_PIECE_ENTRIES) {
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

/* The first @segments entries have DMA addresses. */
static int describe(struct rdx_piece *piece, int segments)
{
	struct ib_mr *mr = piece->mr;

	piece->registered = (access_flags(piece) & ~IB_ACCESS_LOCAL_WRITE) || segments > 1;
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
	piece->key = is_for_peer(piece) ? mr->rkey : mr->lkey;
	return 0;
}

static int map_entries(struct rdx_piece *piece, unsigned int entries)
{
	struct ib_device *device = piece->mr->device;
	int i, segments;

	/* A software device would reach for another device's memory with the CPU. */
	for (i = 0; i < entries; i++)
		if (is_pci_p2pdma_page(sg_page(&piece->sg[i])) &&
		    !ib_dma_pci_p2p_dma_supported(device))
			return -EOPNOTSUPP;

	sg_mark_end(&piece->sg[entries - 1]);
	segments = ib_dma_map_sg(device, piece->sg, entries, direction(piece));
	if (segments <= 0) {
		sg_unmark_end(&piece->sg[entries - 1]);
		return -ENOMEM;
	}
	piece->entries = entries;
	return describe(piece, segments);
}

static int map_region(struct rdx_piece *piece, const struct rdmaxport_data *data, u32 position,
		      u32 limit)
{
	const struct rdx_view *view = rdx_region_view(data->region, piece->mr->device);

	if (!view)
		return -EOPNOTSUPP;
	return describe(piece, rdx_view_gather(view, piece->sg, RDX_PIECE_ENTRIES, piece->max_pages,
					       data->offset + position, limit));
}

/* Maps at least one byte and at most @limit; the piece's length says how many. */
int rdx_piece_map(struct rdx_piece *piece, enum rdx_piece_use use, struct rdx_cursor *cursor,
		  const struct rdmaxport_data *data, u32 position, u32 limit)
{
	struct ib_device *device = piece->mr->device;
	size_t max_segment = ib_dma_max_seg_size(device);
	unsigned int entries;

	piece->use = use;
	if (data->region)
		return map_region(piece, data, position, limit);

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
