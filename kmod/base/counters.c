// SPDX-License-Identifier: GPL-2.0
/* What conns and raw links share, since operators see them in one list. */
#include <linux/atomic.h>
#include <linux/kernel.h>

#include "base/counters.h"

static atomic64_t last_number;

u64 rdx_next_conn_number(void)
{
	return atomic64_inc_return(&last_number);
}

void rdx_counters_add(union rdx_counters *to, const union rdx_counters *from)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(to->all); i++)
		to->all[i] += from->all[i];
}
