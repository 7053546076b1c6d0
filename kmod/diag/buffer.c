// SPDX-License-Identifier: GPL-2.0
/* Buffers for verify, and the dma-buf that they may be cut from. All of this may sleep. */
#include <linux/dma-buf.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "diag/buffer.h"

struct diag_dmabuf {
	struct diag_session *session;
	struct dma_buf *buf;
	struct iosys_map map;
	struct rdmaxport_region *region;
	struct diag_arena arenas[DIAG_FLOWS];
};

static int adopt(struct diag_dmabuf *dmabuf, u32 size, struct rdx_error *error)
{
	u64 least = RDMAXPORT_VERIFY_DMABUF_BYTES(size);
	struct dma_buf *buf = dmabuf->buf;
	struct rdmaxport_region *region;
	struct iosys_map map = {};
	u32 half;
	int err;

	if (!(buf->file->f_mode & FMODE_WRITE))
		return rdx_bad_request(error, "the dma-buf is not open for writing");
	if (buf->size < least)
		return rdx_bad_request(error,
				       "the dma-buf has %zu bytes, and a size of %u needs %llu",
				       buf->size, size, least);

	err = rdx_dma_buf_vmap(buf, &map);
	if (err)
		return rdx_bad_request(error,
				       "the dma-buf cannot be mapped for the CPU (%s gives error %d), so its bytes cannot be checked",
				       buf->exp_name, err);
	dmabuf->map = map;

	half = min_t(u64, buf->size / 2, least / 2 + DIAG_BYTE_BUDGET);
	if (diag_arena_create(&dmabuf->arenas[DIAG_OURS], &map, 0, half) ||
	    diag_arena_create(&dmabuf->arenas[DIAG_THEIRS], &map, half, half))
		return rdx_no_memory(error);

	region = rdmaxport_region_create(buf);
	if (IS_ERR(region))
		return rdx_error_set(error, PTR_ERR(region), RDMAXPORT_CAUSE_VERB_FAILED,
				     "the RDMA devices cannot use the dma-buf (error %ld)",
				     PTR_ERR(region));
	dmabuf->region = region;
	return 0;
}

/* What this leaves in @session->dmabuf must be closed, after an error too. */
int diag_dmabuf_open(struct diag_session *session, int fd, struct rdx_error *error)
{
	struct dma_buf *buf;

	if (!RDX_HAS_REGIONS)
		return rdx_bad_request(error, RDX_NO_REGIONS);
	buf = dma_buf_get(fd);
	if (IS_ERR(buf))
		return rdx_bad_request(error, "file descriptor %d is not a dma-buf", fd);
	session->dmabuf = kzalloc(sizeof(*session->dmabuf), GFP_KERNEL);
	if (!session->dmabuf) {
		dma_buf_put(buf);
		return rdx_no_memory(error);
	}
	session->dmabuf->session = session;
	session->dmabuf->buf = buf;
	return adopt(session->dmabuf, session->size, error);
}

/* The conn is closed. Takes NULL too. */
void diag_dmabuf_close(struct diag_dmabuf *dmabuf)
{
	if (!dmabuf)
		return;
	if (dmabuf->region)
		rdmaxport_region_destroy(dmabuf->region);
	diag_arena_destroy(&dmabuf->arenas[DIAG_THEIRS]);
	diag_arena_destroy(&dmabuf->arenas[DIAG_OURS]);
	if (iosys_map_is_set(&dmabuf->map))
		rdx_dma_buf_vunmap(dmabuf->buf, &dmabuf->map);
	dma_buf_put(dmabuf->buf);
	kfree(dmabuf);
}

static bool allowed(struct diag_dmabuf *dmabuf, int err)
{
	if (err)
		diag_finish(dmabuf->session, err, "the dma-buf's exporter refuses the CPU access");
	return !err;
}

static bool begin_access(struct diag_dmabuf *dmabuf)
{
	return allowed(dmabuf, dma_buf_begin_cpu_access(dmabuf->buf, DMA_BIDIRECTIONAL));
}

static void end_access(struct diag_dmabuf *dmabuf)
{
	allowed(dmabuf, dma_buf_end_cpu_access(dmabuf->buf, DMA_BIDIRECTIONAL));
}

static bool take_range(struct diag_buffer *buffer, struct diag_dmabuf *dmabuf,
		       struct diag_arena *arena, u32 length, u32 spare, u64 layout)
{
	if (!diag_arena_take(arena, &buffer->range, length, spare, layout))
		return false;
	buffer->dmabuf = dmabuf;
	buffer->arena = arena;
	buffer->data.region = dmabuf->region;
	buffer->data.offset = buffer->range.offset;
	buffer->data.length = length + spare;

	if (!begin_access(dmabuf))
		return false;
	diag_arena_poison(arena, &buffer->range);
	end_access(dmabuf);
	return true;
}

/*
 * Gives a zeroed @buffer @length bytes for data, and @spare of poison behind them. After
 * false, destroy it: the dma-buf is full until others of @flow go, or the session has failed.
 */
bool diag_buffer_create(struct diag_buffer *buffer, struct diag_session *session,
			enum diag_flow flow, u32 length, u32 spare, u64 layout)
{
	struct diag_dmabuf *dmabuf = session->dmabuf;

	if (!length && !spare)
		return true;
	if (dmabuf)
		return take_range(buffer, dmabuf, &dmabuf->arenas[flow], length, spare, layout);

	if (diag_memory_create(&buffer->pages, length, spare, layout)) {
		diag_finish(session, -ENOMEM, "out of memory for test data; try a smaller size");
		return false;
	}
	buffer->data = buffer->pages.data;
	return true;
}

/* Takes a zeroed buffer too, and leaves it so. */
void diag_buffer_destroy(struct diag_buffer *buffer)
{
	if (buffer->arena)
		diag_arena_give(buffer->arena, &buffer->range);
	diag_memory_destroy(&buffer->pages);
	memset(buffer, 0, sizeof(*buffer));
}

void diag_buffer_fill(struct diag_buffer *buffer, u64 position)
{
	if (!buffer->arena) {
		diag_memory_fill(&buffer->pages, position);
	} else if (begin_access(buffer->dmabuf)) {
		diag_arena_fill(buffer->arena, &buffer->range, position);
		end_access(buffer->dmabuf);
	}
}

/* Is the data the pattern from @position on, with all of the poison untouched? */
bool diag_buffer_check(struct diag_buffer *buffer, u64 position)
{
	bool intact;

	if (!buffer->arena)
		return diag_memory_check(&buffer->pages, position);
	if (!begin_access(buffer->dmabuf))
		return false;
	intact = diag_arena_check(buffer->arena, &buffer->range, position);
	end_access(buffer->dmabuf);
	return intact;
}
