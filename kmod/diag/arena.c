// SPDX-License-Identifier: GPL-2.0
/* Handing out ranges of a mapped buffer, which may be I/O memory, and filling and checking them. */
#include <linux/bitmap.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "diag/arena.h"
#include "diag/memory.h"

/* More than a cache line, so that the CPU and a device never share one. */
#define GRANULE		1024
#define LEAST_GUARD	64

/* After an error, destroy the arena. */
int diag_arena_create(struct diag_arena *arena, const struct iosys_map *map, u32 start, u32 size)
{
	arena->map = *map;
	arena->start = round_up(start, GRANULE);
	arena->granules = (start + size - arena->start) / GRANULE;
	arena->taken = kvcalloc(BITS_TO_LONGS(arena->granules), sizeof(long), GFP_KERNEL);
	arena->bounce = kmalloc(DIAG_PATTERN_RUN, GFP_KERNEL);
	return arena->taken && arena->bounce ? 0 : -ENOMEM;
}

/* Takes a zeroed arena too. */
void diag_arena_destroy(struct diag_arena *arena)
{
	kvfree(arena->taken);
	kfree(arena->bounce);
}

/* At least @spare bytes of poison follow the data. False if there is no room now. */
bool diag_arena_take(struct diag_arena *arena, struct diag_range *range, u32 length, u32 spare,
		     u32 layout)
{
	u32 before = (LEAST_GUARD + layout % GRANULE) | 1;
	u32 count = DIV_ROUND_UP(before + length + spare + LEAST_GUARD, GRANULE);
	unsigned long first;

	first = bitmap_find_next_zero_area(arena->taken, arena->granules, 0, count, 0);
	if (first >= arena->granules)
		return false;
	bitmap_set(arena->taken, first, count);
	range->start = arena->start + first * GRANULE;
	range->offset = range->start + before;
	range->length = length;
	range->end = range->start + count * GRANULE;
	return true;
}

void diag_arena_give(struct diag_arena *arena, const struct diag_range *range)
{
	bitmap_clear(arena->taken, (range->start - arena->start) / GRANULE,
		     (range->end - range->start) / GRANULE);
}

void diag_arena_poison(struct diag_arena *arena, const struct diag_range *range)
{
	u32 behind = range->offset + range->length;

	iosys_map_memset(&arena->map, range->start, DIAG_POISON, range->offset - range->start);
	iosys_map_memset(&arena->map, behind, DIAG_POISON, range->end - behind);
}

void diag_arena_fill(struct diag_arena *arena, const struct diag_range *range, u64 position)
{
	u32 at, run;

	for (at = 0; at < range->length; at += run) {
		run = min_t(u32, range->length - at, DIAG_PATTERN_RUN);
		iosys_map_memcpy_to(&arena->map, range->offset + at, diag_pattern(position + at),
				    run);
		cond_resched();
	}
}

/* Are the bytes from @from up to @to the pattern from @position on or, without one, poison? */
static bool holds(struct diag_arena *arena, u32 from, u32 to, const u64 *position)
{
	u32 at, run;

	for (at = from; at < to; at += run) {
		run = min_t(u32, to - at, DIAG_PATTERN_RUN);
		iosys_map_memcpy_from(arena->bounce, &arena->map, at, run);
		if (position && memcmp(arena->bounce, diag_pattern(*position + at - from), run))
			return false;
		if (!position && memchr_inv(arena->bounce, DIAG_POISON, run))
			return false;
		cond_resched();
	}
	return true;
}

/* Is the data the pattern from @position on, with the poison around it untouched? */
bool diag_arena_check(struct diag_arena *arena, const struct diag_range *range, u64 position)
{
	u32 behind = range->offset + range->length;

	return holds(arena, range->start, range->offset, NULL) &&
	       holds(arena, range->offset, behind, &position) &&
	       holds(arena, behind, range->end, NULL);
}
