/* SPDX-License-Identifier: GPL-2.0 */
/* What has gone wrong with each daemon. One that is well has no entry. */
#ifndef RDX_CEPH_DAEMON_H
#define RDX_CEPH_DAEMON_H

#include "ceph/destination.h"

/* What the next link must allow for. */
struct rdx_ceph_health {
	u32 send_size;			/* each of these is 0 until a SEND has not fitted */
	u32 receive_size;
	bool paused;			/* no size fits, so no link may be made */
	unsigned long failed_rails;	/* a bit for each */
};

struct rdx_ceph_daemon {
	struct list_head node;
	union rdx_sockaddr address;
	struct rdx_ceph_health health;
	struct rdx_error problem;
	u64 expires;			/* in jiffies: the problem and the failed rails */
};

struct rdx_ceph_health rdx_ceph_daemon_health(const union rdx_sockaddr *address);
void rdx_ceph_daemon_failed(const union rdx_sockaddr *address, const struct rdx_error *problem,
			    const struct rdx_ceph_health *learned);
void rdx_ceph_daemon_answered(const union rdx_sockaddr *address);
struct rdx_ceph_daemon *rdx_ceph_daemons_copy(unsigned int *count);
void rdx_ceph_daemons_forget(const struct rdx_ceph_destination *destination);

#endif
