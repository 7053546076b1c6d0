// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for tests: scattered pages, odd offsets, gaps and multi-page entries, as a
 * bio_vec array or a scatterlist. Every byte of the pages that is not part of the data
 * holds poison, so that a transfer that strays is caught.
 */
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/prandom.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "diag/memory.h"

/* A prime, so that bytes that are out of place by pages or pieces do not match. */
#define PATTERN_PERIOD	65521
#define LARGEST_ORDER	2
#define LARGEST_ENTRY	(PAGE_SIZE << LARGEST_ORDER)
#define MAX_GAPS	24

static u8 *pattern;
static atomic_long_t pages_in_use;

/* Both ends must agree on the bytes, so they do not come from the kernel's generator. */
int diag_pattern_start(void)
{
	u32 i, state = 1;

	pattern = kvmalloc(PATTERN_PERIOD + LARGEST_ENTRY, GFP_KERNEL);
	if (!pattern)
		return -ENOMEM;
	for (i = 0; i < PATTERN_PERIOD + LARGEST_ENTRY; i++) {
		state = state * 1664525 + 1013904223;
		pattern[i] = i < PATTERN_PERIOD ? state >> 24 : pattern[i - PATTERN_PERIOD];
	}
	return 0;
}

void diag_pattern_stop(void)
{
	kvfree(pattern);
}

/* The endless pattern from @position on, for as long as a head or an entry can be. */
const u8 *diag_pattern(u64 position)
{
	return pattern + do_div(position, PATTERN_PERIOD);
}

static u32 below(struct rnd_state *random, u32 limit)
{
	return prandom_u32_state(random) % limit;
}

/* Peers choose the sizes, so all sessions together get half of the memory at most. */
bool diag_pages_charge(unsigned long pages)
{
	if (atomic_long_add_return(pages, &pages_in_use) <= totalram_pages() / 2)
		return true;
	diag_pages_uncharge(pages);
	return false;
}

void diag_pages_uncharge(unsigned long pages)
{
	atomic_long_sub(pages, &pages_in_use);
}

static struct page *take_pages(unsigned int order)
{
	struct page *page;

	if (!diag_pages_charge(1 << order))
		return NULL;
	page = alloc_pages(GFP_KERNEL | __GFP_COMP | __GFP_NOWARN |
			   (order ? __GFP_NORETRY : __GFP_RETRY_MAYFAIL), order);
	if (!page)
		diag_pages_uncharge(1 << order);
	return page;
}

static int add_entry(struct diag_memory *memory, struct rnd_state *random, bool gap,
		     unsigned int order, u32 left)
{
	struct bio_vec *entry = &memory->entries[memory->count];
	u32 size;

	entry->bv_page = take_pages(order);
	if (!entry->bv_page && order)
		entry->bv_page = take_pages(0);
	if (!entry->bv_page)
		return -ENOMEM;
	memory->count++;

	size = page_size(entry->bv_page);
	entry->bv_offset = gap ? below(random, size) : 0;
	entry->bv_len = size - entry->bv_offset;
	/* The first entry may end with its page, as that of a buffer at an odd address does. */
	if (gap && (memory->count > 1 || below(random, 2)))
		entry->bv_len = 1 + below(random, entry->bv_len);
	entry->bv_len = min(entry->bv_len, left);
	return 0;
}

static int make_scatterlist(struct diag_memory *memory)
{
	struct scatterlist *sg;
	unsigned int i;

	if (sg_alloc_table(&memory->table, memory->count, GFP_KERNEL))
		return -ENOMEM;
	for_each_sgtable_sg(&memory->table, sg, i)
		sg_set_page(sg, memory->entries[i].bv_page, memory->entries[i].bv_len,
			    memory->entries[i].bv_offset);
	memory->data.bvec = NULL;
	memory->data.sgl = memory->table.sgl;
	return 0;
}

enum action { POISON_REST, FILL, CHECK };

/* Each entry's pages are poison, then data, then poison. */
static bool walk(struct diag_memory *memory, enum action action, u64 position)
{
	u32 skip = memory->data.offset, left = memory->data.length - memory->spare;
	unsigned int i;

	for (i = 0; i < memory->count; i++) {
		const struct bio_vec *entry = &memory->entries[i];
		u32 skipped = min(skip, entry->bv_len), length = min(entry->bv_len - skipped, left);
		u32 before = entry->bv_offset + skipped;
		u32 after = page_size(entry->bv_page) - before - length;
		u8 *data = page_address(entry->bv_page) + before;

		if (action == POISON_REST) {
			memset(data - before, DIAG_POISON, before);
			memset(data + length, DIAG_POISON, after);
		} else if (action == FILL) {
			memcpy(data, diag_pattern(position), length);
		} else if (memcmp(data, diag_pattern(position), length) ||
			   memchr_inv(data - before, DIAG_POISON, before) ||
			   memchr_inv(data + length, DIAG_POISON, after)) {
			return false;
		}
		skip -= skipped;
		left -= length;
		position += length;
		cond_resched();
	}
	return true;
}

/*
 * The range has @length bytes for data and @spare more behind them, which must stay untouched.
 * @layout picks the shape; 0 is plain whole pages. After an error, destroy the memory.
 */
int diag_memory_create(struct diag_memory *memory, u32 length, u32 spare, u64 layout)
{
	u32 left, gaps = 0, odds, order = 0;
	struct rnd_state random;

	memset(memory, 0, sizeof(*memory));
	prandom_seed_state(&random, layout);
	if (layout) {
		memory->data.offset = below(&random, 2) ? below(&random, 2 * PAGE_SIZE) : 0;
		gaps = below(&random, 2) ? 1 : below(&random, MAX_GAPS + 1);
		order = below(&random, 3) ? 0 : LARGEST_ORDER;
	}

	left = memory->data.offset + length + spare;
	odds = left / PAGE_SIZE / MAX_GAPS + 1;
	memory->entries = kvmalloc_array(DIV_ROUND_UP(left, PAGE_SIZE) + gaps,
					 sizeof(*memory->entries), GFP_KERNEL);
	if (!memory->entries)
		return -ENOMEM;

	while (left) {
		bool gap = gaps && (!memory->count || !below(&random, odds));

		if (add_entry(memory, &random, gap, order, left))
			return -ENOMEM;
		gaps -= gap;
		left -= memory->entries[memory->count - 1].bv_len;
	}

	memory->data.bvec = memory->entries;
	memory->data.count = memory->count;
	memory->data.length = length + spare;
	memory->spare = spare;
	walk(memory, POISON_REST, 0);
	return layout && below(&random, 2) ? make_scatterlist(memory) : 0;
}

/* Takes zeroed memory too, and leaves it so. */
void diag_memory_destroy(struct diag_memory *memory)
{
	while (memory->count) {
		struct page *page = memory->entries[--memory->count].bv_page;

		diag_pages_uncharge(compound_nr(page));
		put_page(page);
	}
	sg_free_table(&memory->table);
	kvfree(memory->entries);
	memset(memory, 0, sizeof(*memory));
}

void diag_memory_fill(struct diag_memory *memory, u64 position)
{
	walk(memory, FILL, position);
}

/* Is the data the pattern from @position on, with the poison around it untouched? */
bool diag_memory_check(struct diag_memory *memory, u64 position)
{
	return walk(memory, CHECK, position);
}
