/* SPDX-License-Identifier: GPL-2.0 */
/* The host's list of destinations. */
#ifndef RDX_CEPH_LIST_H
#define RDX_CEPH_LIST_H

#include "ceph/destination.h"

int rdx_ceph_list_change(const struct rdmaxport_ceph_destination *changes, unsigned int count,
			 u32 flags, struct rdx_why *why);
unsigned int rdx_ceph_list_read(struct rdmaxport_row_ceph *rows);
bool rdx_ceph_list_find(const union rdx_sockaddr *daemon, struct rdmaxport_ceph_destination *terms);
unsigned int rdx_ceph_list_failures(const union rdx_sockaddr *daemon);
void rdx_ceph_list_report(const union rdx_sockaddr *daemon, const char *problem);
void rdx_ceph_list_free(void);

#endif
