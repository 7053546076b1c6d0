/* SPDX-License-Identifier: GPL-2.0 */
/* The list of Ceph destinations that rdmaxport_ceph keeps. */
#ifndef DESTINATIONS_H
#define DESTINATIONS_H

#include "cfg.h"
#include "rdmaxport_ceph.h"

#define TCP_HAZARD "libceph would then speak TCP to those daemons, which aborts one that runs RDMA"

json_object *destinations_listed(void);
int destinations_change(const struct rdmaxport_ceph_destination *changes, size_t count,
			uint32_t flags, struct rdmaxport_ioc_header *refusal);

#endif
