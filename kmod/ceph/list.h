/* SPDX-License-Identifier: GPL-2.0 */
/* The host's list of destinations. */
#ifndef RDX_CEPH_LIST_H
#define RDX_CEPH_LIST_H

#include "ceph/destination.h"

/* Of a destination. Adding it again clears this. */
struct rdx_ceph_health {
	unsigned int failures;		/* of links, since it was last well */
	bool paused;			/* no link may be made */
};

int rdx_ceph_list_change(const struct rdmaxport_ceph_destination *changes, unsigned int count,
			 u32 flags, struct rdx_why *why);
unsigned int rdx_ceph_list_read(struct rdmaxport_row_ceph *rows);
bool rdx_ceph_list_find(const union rdx_sockaddr *daemon, struct rdmaxport_ceph_destination *terms);
struct rdx_ceph_health rdx_ceph_list_health(const union rdx_sockaddr *daemon);
void rdx_ceph_list_report(const union rdx_sockaddr *daemon, const char *problem,
			  unsigned long pause);
void rdx_ceph_list_free(void);

#endif
