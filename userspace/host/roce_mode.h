/* SPDX-License-Identifier: GPL-2.0 */
/* rdma_cm's default RoCE version for a port, which only configfs can change. */
#ifndef ROCE_MODE_H
#define ROCE_MODE_H

#include <limits.h>

#include "rdmaxport_ioctl.h"

#define RDMA_CM_CONFIGFS "/sys/kernel/config/rdma_cm"

struct roce_mode_change {
	char path[PATH_MAX];
	char before[32];
};

int roce_mode_set(struct roce_mode_change *change, const char *root, const char *device,
		  unsigned int port, enum rdmaxport_transport wanted);
int roce_mode_undo(const struct roce_mode_change *change);

#endif
