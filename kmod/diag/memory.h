/* SPDX-License-Identifier: GPL-2.0 */
/* Awkward memory to send from and fetch into, and known bytes to put in it. */
#ifndef DIAG_MEMORY_H
#define DIAG_MEMORY_H

#include <linux/bvec.h>
#include <linux/scatterlist.h>

#include "rdmaxport.h"

#define DIAG_POISON 0xa5
/* diag_pattern() gives at least this many bytes. */
#define DIAG_PATTERN_RUN PAGE_SIZE

struct diag_memory {
	struct rdmaxport_data data;
	u32 spare;			/* bytes at the end of @data that hold poison */
	struct bio_vec *entries;
	unsigned int count;
	struct sg_table table;
};

int diag_pattern_start(void);
void diag_pattern_stop(void);
const u8 *diag_pattern(u64 position);

bool diag_pages_charge(unsigned long pages);
void diag_pages_uncharge(unsigned long pages);

int diag_memory_create(struct diag_memory *memory, u32 length, u32 spare, u64 layout);
void diag_memory_destroy(struct diag_memory *memory);
void diag_memory_fill(struct diag_memory *memory, u64 position);
bool diag_memory_check(struct diag_memory *memory, u64 position);

#endif
