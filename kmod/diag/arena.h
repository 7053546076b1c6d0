/* SPDX-License-Identifier: GPL-2.0 */
/* Ranges of one mapped buffer, at odd offsets and with poison around them. */
#ifndef DIAG_ARENA_H
#define DIAG_ARENA_H

#include "base/compat.h"

/* It has no lock. Offsets count from the start of @map. */
struct diag_arena {
	struct iosys_map map;
	u32 start;
	u32 granules;
	unsigned long *taken;
	u8 *bounce;			/* I/O memory cannot be compared in place */
};

/* Poison from @start, then @length bytes of data from @offset, then poison up to @end. */
struct diag_range {
	u32 start;
	u32 offset;
	u32 length;
	u32 end;
};

int diag_arena_create(struct diag_arena *arena, const struct iosys_map *map, u32 start, u32 size);
void diag_arena_destroy(struct diag_arena *arena);
bool diag_arena_take(struct diag_arena *arena, struct diag_range *range, u32 length, u32 spare,
		     u32 layout);
void diag_arena_give(struct diag_arena *arena, const struct diag_range *range);
void diag_arena_poison(struct diag_arena *arena, const struct diag_range *range);
void diag_arena_fill(struct diag_arena *arena, const struct diag_range *range, u64 position);
bool diag_arena_check(struct diag_arena *arena, const struct diag_range *range, u64 position);

#endif
