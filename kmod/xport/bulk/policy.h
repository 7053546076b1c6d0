/* SPDX-License-Identifier: GPL-2.0 */
/* The rail policies: which link fetches the next stripe. */
#ifndef RDX_POLICY_H
#define RDX_POLICY_H

#include "config/settings.h"

struct rdx_candidate {
	u32 load;	/* bytes asked for and not yet here */
	u8 rail;
	u8 distance;	/* NUMA distance from the device to the memory */
	bool full;
};

int rdx_policy_pick(enum rdx_policy policy, const struct rdx_candidate *candidates,
		    unsigned int count, unsigned int turn);

#endif
