// SPDX-License-Identifier: GPL-2.0
/* Walking a consumer's data, whichever way its pages are listed. */
#include <linux/highmem.h>
#include <linux/memremap.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "mr/cursor.h"
#include "mr/region.h"

/* A vmalloc area ends in a page that is not mapped, so one that is too short shows here. */
static bool has_pages(const void *start, u32 length)
{
	const void *last = start + length - 1;

	if (object_is_on_stack(start))
		return false;
	if (!is_vmalloc_addr(start))
		return virt_addr_valid(start) && virt_addr_valid(last);
	if (!is_vmalloc_addr(last))
		return false;
	for (start -= offset_in_page(start); start <= last; start += PAGE_SIZE)
		if (!vmalloc_to_page(start))
			return false;
	return true;
}

/* Do the entries hold the whole range? The other functions here rely on it. */
bool rdx_data_is_valid(const struct rdmaxport_data *data)
{
	u64 end = data->offset + data->length, held = 0;
	struct scatterlist *sg = data->sgl;
	unsigned int i;

	if (!!data->bvec + !!sg + !!data->region + !!data->buffer != 1 || end < data->offset)
		return false;
	if (data->buffer)
		return end <= ULONG_MAX - (uintptr_t)data->buffer &&
		       has_pages(data->buffer + data->offset, data->length);
	if (data->region)
		return end <= data->region->dmabuf->size;

	for (i = 0; i < data->count && held < end; i++) {
		if (data->bvec) {
			held += data->bvec[i].bv_len;
		} else if (sg) {
			held += sg->length;
			sg = sg_next(sg);
		}
	}
	return held >= end;
}

void rdx_cursor_init(struct rdx_cursor *cursor, const struct rdmaxport_data *data)
{
	if (data->bvec)
		cursor->bvec = data->bvec;
	else
		cursor->sg = data->sgl;
	cursor->start = 0;
}

static struct bio_vec seek_bvec(struct rdx_cursor *cursor, u64 target)
{
	while (target < cursor->start)
		cursor->start -= (--cursor->bvec)->bv_len;
	while (target - cursor->start >= cursor->bvec->bv_len)
		cursor->start += (cursor->bvec++)->bv_len;
	return *cursor->bvec;
}

static struct bio_vec seek_sg(struct rdx_cursor *cursor, const struct rdmaxport_data *data,
			      u64 target)
{
	if (target < cursor->start)
		rdx_cursor_init(cursor, data);
	while (target - cursor->start >= cursor->sg->length) {
		cursor->start += cursor->sg->length;
		cursor->sg = sg_next(cursor->sg);
	}
	return (struct bio_vec){
		.bv_page = sg_page(cursor->sg),
		.bv_len = cursor->sg->length,
		.bv_offset = cursor->sg->offset,
	};
}

static struct bio_vec buffer_at(const void *start, u32 length)
{
	struct bio_vec run = { .bv_len = length, .bv_offset = offset_in_page(start) };

	if (is_vmalloc_addr(start)) {
		run.bv_page = vmalloc_to_page(start);
		run.bv_len = min_t(u32, length, PAGE_SIZE - run.bv_offset);
	} else {
		run.bv_page = virt_to_page(start);
	}
	return run;
}

/*
 * Returns the contiguous memory from @position, which is less than the length of
 * the data, to the end of its entry or of the data. It starts in the page returned.
 * A region has no pages, and is not for this.
 */
struct bio_vec rdx_cursor_at(struct rdx_cursor *cursor, const struct rdmaxport_data *data,
			     u32 position)
{
	u64 target = data->offset + position, offset;
	struct bio_vec run;
	u32 skip;

	if (data->buffer)
		return buffer_at(data->buffer + target, data->length - position);

	run = data->bvec ? seek_bvec(cursor, target) : seek_sg(cursor, data, target);
	skip = target - cursor->start;
	offset = (u64)run.bv_offset + skip;
	if (offset >= PAGE_SIZE)
		run.bv_page = pfn_to_page(page_to_pfn(run.bv_page) + (offset >> PAGE_SHIFT));
	run.bv_offset = offset_in_page(offset);
	run.bv_len = min(run.bv_len - skip, data->length - position);
	return run;
}

/* May the CPU touch the first @length bytes? */
bool rdx_data_is_copyable(const struct rdmaxport_data *data, u32 length)
{
	struct rdx_cursor cursor;
	struct bio_vec run;
	u32 position;

	if (data->region || !IS_ENABLED(CONFIG_PCI_P2PDMA))
		return !data->region || !length;

	rdx_cursor_init(&cursor, data);
	for (position = 0; position < length; position += run.bv_len) {
		run = rdx_cursor_at(&cursor, data, position);
		if (is_pci_p2pdma_page(run.bv_page))
			return false;
	}
	return true;
}

/* Does it have so many gaps that a copy costs less than an MR for each stretch between them? */
bool rdx_data_is_fragmented(const struct rdmaxport_data *data)
{
	u32 position, gaps = 0, most_gaps = data->length / SZ_4K + 2;
	struct rdx_cursor cursor;
	bool ends_page = true;
	struct bio_vec run;

	if (data->region || data->count <= most_gaps)
		return false;

	rdx_cursor_init(&cursor, data);
	for (position = 0; position < data->length && gaps <= most_gaps; position += run.bv_len) {
		run = rdx_cursor_at(&cursor, data, position);
		gaps += run.bv_offset || !ends_page;
		ends_page = !offset_in_page(run.bv_offset + run.bv_len);
	}
	return gaps > most_gaps;
}

static bool copy(struct rdx_cursor *cursor, const struct rdmaxport_data *data, u32 position,
		 void *buffer, u32 left, bool to_buffer)
{
	u32 length;

	if (data->region)
		return !left;
	for (; left; left -= length, position += length, buffer += length) {
		struct bio_vec run = rdx_cursor_at(cursor, data, position);

		if (is_pci_p2pdma_page(run.bv_page))
			return false;
		length = min3(left, run.bv_len, (u32)PAGE_SIZE - run.bv_offset);
		if (to_buffer)
			memcpy_from_page(buffer, run.bv_page, run.bv_offset, length);
		else
			memcpy_to_page(run.bv_page, run.bv_offset, buffer, length);
	}
	return true;
}

/* These two return false at memory that the CPU may not touch. */
bool rdx_data_read(struct rdx_cursor *cursor, const struct rdmaxport_data *data, u32 position,
		   void *to, u32 length)
{
	return copy(cursor, data, position, to, length, true);
}

bool rdx_data_write(struct rdx_cursor *cursor, const struct rdmaxport_data *data, u32 position,
		    const void *from, u32 length)
{
	return copy(cursor, data, position, (void *)from, length, false);
}

/* All of @data, which is copyable. */
void rdx_data_gather(const struct rdmaxport_data *data, void *to)
{
	struct rdx_cursor cursor;

	rdx_cursor_init(&cursor, data);
	rdx_data_read(&cursor, data, 0, to, data->length);
}

void rdx_data_scatter(const struct rdmaxport_data *data, const void *from)
{
	struct rdx_cursor cursor;

	rdx_cursor_init(&cursor, data);
	rdx_data_write(&cursor, data, 0, from, data->length);
}
