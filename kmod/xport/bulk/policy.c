// SPDX-License-Identifier: GPL-2.0
/* The rail policies: which link fetches the next stripe. */
#include <linux/limits.h>

#include "xport/bulk/policy.h"

/* The lowest rank wins. */
static u32 rank(enum rdx_policy policy, const struct rdx_candidate *candidate)
{
	switch (policy) {
	case RDX_POLICY_LEAST_LOADED:
		return candidate->full ? U32_MAX : candidate->load;
	case RDX_POLICY_FIRST_FIT:
		return candidate->rail;
	case RDX_POLICY_NEAREST:
		return candidate->distance;
	default:
		return 0;
	}
}

/*
 * Returns the index of a candidate, or -1 if the one to use is full. Candidates of
 * equal rank take turns: @turn is one more than the index that was returned last.
 */
int rdx_policy_pick(enum rdx_policy policy, const struct rdx_candidate *candidates,
		    unsigned int count, unsigned int turn)
{
	unsigned int step, best = turn % count;

	for (step = 1; step < count; step++) {
		unsigned int index = (turn + step) % count;

		if (rank(policy, &candidates[index]) < rank(policy, &candidates[best]))
			best = index;
	}
	return candidates[best].full ? -1 : best;
}
