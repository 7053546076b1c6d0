/* SPDX-License-Identifier: GPL-2.0 */
/* The record in which Ceph describes a queue pair over TCP. docs/ceph.md has its layout. */
#ifndef RDX_CEPH_RECORD_H
#define RDX_CEPH_RECORD_H

#include <linux/types.h>

#define RDX_CEPH_RECORD_SIZE 65

struct rdx_ceph_record {
	u16 lid;
	u32 qpn;
	u32 psn;
	u32 peer_qpn;
	u8 gid[16];
};

void rdx_ceph_record_write(const struct rdx_ceph_record *record, char *text);
bool rdx_ceph_record_read(struct rdx_ceph_record *record, const char *text);

#endif
