// SPDX-License-Identifier: GPL-2.0
/*
 * The memory that conns and links hold. The limit stops new conns, and growth. It never
 * stops the least that a link needs, so a conn that was let in can always reconnect.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "mr/budget.h"

static atomic_long_t used;
static atomic_long_t allocations;
static long limit;

void rdx_budget_configure(const struct rdx_settings *settings)
{
	u64 bytes = settings->memory_limit == RDX_AUTO ? (u64)totalram_pages() * PAGE_SIZE / 8 :
							 (u64)settings->memory_limit << 10;

	WRITE_ONCE(limit, min_t(u64, bytes, LONG_MAX));
}

long rdx_budget_used(void)
{
	return atomic_long_read(&used);
}

unsigned long rdx_budget_allocations(void)
{
	return atomic_long_read(&allocations);
}

/* Negative @bytes are given back. */
void rdx_budget_charge(long bytes)
{
	atomic_long_add(bytes, &used);
}

bool rdx_budget_admits(size_t bytes)
{
	return rdx_budget_used() + bytes <= READ_ONCE(limit);
}

/* Growth leaves an eighth, so that busy conns do not lock new ones out. */
bool rdx_budget_spares(size_t bytes)
{
	return rdx_budget_admits(bytes + READ_ONCE(limit) / 8);
}

/* Returns zeroed memory, whatever the limit. */
void *rdx_alloc(size_t size, gfp_t gfp, int node)
{
	void *memory = kzalloc_node(size, gfp, node);

	atomic_long_inc(&allocations);
	if (memory)
		rdx_budget_charge(kmalloc_size_roundup(size));
	return memory;
}

void rdx_free(const void *memory, size_t size)
{
	if (memory)
		rdx_budget_charge(-(long)kmalloc_size_roundup(size));
	kfree(memory);
}
