/* SPDX-License-Identifier: GPL-2.0 */
/* The memory that conns and links hold, counted against memory_limit. */
#ifndef RDX_BUDGET_H
#define RDX_BUDGET_H

#include <linux/gfp.h>

#include "config/settings.h"

/* For growth on the data path, which goes on with what it has if this fails. */
#define RDX_GFP_SPARE (GFP_NOWAIT | __GFP_NOWARN)

void rdx_budget_configure(const struct rdx_settings *settings);
long rdx_budget_used(void);
unsigned long rdx_budget_allocations(void);
void rdx_budget_charge(long bytes);
bool rdx_budget_admits(size_t bytes);
bool rdx_budget_spares(size_t bytes);

void *rdx_alloc(size_t size, gfp_t gfp, int node);
void rdx_free(const void *memory, size_t size);

#endif
