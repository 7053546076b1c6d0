/* SPDX-License-Identifier: GPL-2.0 */
/* Walking a consumer's data, whichever way its pages are listed. */
#ifndef RDX_CURSOR_H
#define RDX_CURSOR_H

#include <linux/bvec.h>
#include <linux/highmem.h>
#include <linux/scatterlist.h>

#include "rdmaxport.h"

/* A place in the list of entries, kept so that the next lookup can start from it. */
struct rdx_cursor {
	union {
		const struct bio_vec *bvec;
		struct scatterlist *sg;
	};
	u64 start;	/* bytes in the entries before this one */
};

/*
 * Transfers reach a vmalloc buffer by its pages. For CPUs whose caches have aliases, the first of
 * these is for all that is submitted, and the second for a destination that is given back.
 */
static inline void rdx_data_flush(const struct rdmaxport_data *data)
{
#ifdef ARCH_IMPLEMENTS_FLUSH_KERNEL_VMAP_RANGE
	if (data->length && is_vmalloc_addr(data->buffer))
		flush_kernel_vmap_range(data->buffer + data->offset, data->length);
#endif
}

static inline void rdx_data_invalidate(const struct rdmaxport_data *data)
{
#ifdef ARCH_IMPLEMENTS_FLUSH_KERNEL_VMAP_RANGE
	if (data->length && is_vmalloc_addr(data->buffer))
		invalidate_kernel_vmap_range(data->buffer + data->offset, data->length);
#endif
}

bool rdx_data_is_valid(const struct rdmaxport_data *data);
void rdx_cursor_init(struct rdx_cursor *cursor, const struct rdmaxport_data *data);
struct bio_vec rdx_cursor_at(struct rdx_cursor *cursor, const struct rdmaxport_data *data,
			     u32 position);
bool rdx_data_is_copyable(const struct rdmaxport_data *data, u32 length);
bool rdx_data_is_fragmented(const struct rdmaxport_data *data);
bool rdx_data_read(struct rdx_cursor *cursor, const struct rdmaxport_data *data, u32 position,
		   void *to, u32 length);
bool rdx_data_write(struct rdx_cursor *cursor, const struct rdmaxport_data *data, u32 position,
		    const void *from, u32 length);
void rdx_data_gather(const struct rdmaxport_data *data, void *to);
void rdx_data_scatter(const struct rdmaxport_data *data, const void *from);

#endif
