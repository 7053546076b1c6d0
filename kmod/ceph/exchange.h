/* SPDX-License-Identifier: GPL-2.0 */
/* The TCP connection on which the queue pairs meet. Only the link's workers touch it. */
#ifndef RDX_CEPH_EXCHANGE_H
#define RDX_CEPH_EXCHANGE_H

#include "ceph/record.h"
#include "xport/raw/raw.h"

struct rdx_ceph_exchange {
	struct net *net;		/* the link has the reference */
	struct socket *sock;
	void (*data_ready)(struct sock *sk);
	void (*state_change)(struct sock *sk);
	struct rdx_qp_address own;
	bool introduced;
	u8 heard;
	char answer[RDX_CEPH_RECORD_SIZE];
};

int rdx_ceph_exchange_start(struct rdx_ceph_exchange *exchange, struct rdx_raw *raw,
			    const struct rdx_raw_source *source, union rdx_sockaddr *daemon,
			    struct rdx_error *error);
int rdx_ceph_exchange(struct rdx_ceph_exchange *exchange, struct rdx_raw *raw,
		      struct rdx_error *error);
void rdx_ceph_exchange_end(struct rdx_ceph_exchange *exchange);

#endif
