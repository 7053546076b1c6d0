/* SPDX-License-Identifier: GPL-2.0 */
/* Making DSCPs lossless on ports, all or nothing. A problem is returned as a sentence. */
#ifndef LOSSLESS_H
#define LOSSLESS_H

#include "host/netlink.h"

struct port_plan {
	const char *netdev;
	struct dcb before;
	struct dcb wanted;
	uint64_t claimed;	/* a bit for each DSCP that has been planned */
};

struct lossless_plan {
	struct port_plan *ports;
	size_t count;
	int err;		/* the errno of a commit that failed, or 0 */
};

const char *lossless_add(struct lossless_plan *plan, const char *netdev, int dscp, int priority);
void lossless_warn(const struct lossless_plan *plan);
const char *lossless_commit(struct lossless_plan *plan);
void lossless_undo(const struct lossless_plan *plan, size_t count);
json_object *lossless_changes(const struct lossless_plan *plan);
int priority_of(const struct dcb *dcb, int dscp);
const char *priorities_text(uint8_t bits);

#endif
