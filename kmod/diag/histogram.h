/* SPDX-License-Identifier: GPL-2.0 */
/* The log-linear buckets that round trips are counted in. */
#ifndef DIAG_HISTOGRAM_H
#define DIAG_HISTOGRAM_H

#include <linux/bitops.h>
#include <linux/log2.h>
#include <linux/minmax.h>

#include "rdmaxport_diag.h"

/* The inverse of RDMAXPORT_RTT_FLOOR(). */
static inline unsigned int diag_bucket_of(u64 ns)
{
	unsigned int shift = fls64(ns | RDMAXPORT_RTT_STEPS) - 1 - ilog2(RDMAXPORT_RTT_STEPS);

	return min_t(unsigned int, shift * RDMAXPORT_RTT_STEPS + (ns >> shift),
		     RDMAXPORT_RTT_BUCKETS - 1);
}

#endif
