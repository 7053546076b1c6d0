/* SPDX-License-Identifier: GPL-2.0 */
/* A listener: an address at which peers may ask for conns and links. */
#ifndef RDX_LISTENER_H
#define RDX_LISTENER_H

#include <linux/rwsem.h>

#include "xport/conn.h"

/* One rdma_cm id. The wildcard of both families takes two. */
struct rdx_door {
	struct rdmaxport_listener *listener;
	union rdx_sockaddr address;	/* family 0 if unused */
	struct rdma_cm_id *id;
	int dscp;
	bool broken;
};

struct rdmaxport_listener {
	struct kref kref;		/* the consumer's, and each conn's until its accept() */
	struct list_head node;
	struct rdx_door doors[2];
	struct delayed_work review;
	struct list_head lobby;

	struct rw_semaphore accepting;	/* held for reading around accept() */
	bool closed;
	bool closes_conns;
	atomic_t to_close;		/* conns that it has yet to close */

	struct net *net;
	union rdx_sockaddr address;	/* family 0 is both wildcards */
	u16 port;
	char profile[RDMAXPORT_NAME_SIZE];
	unsigned int loss_timeout_ms;
	const struct rdmaxport_ops *ops;
	void *priv;
};

/* listener.c */
void rdx_listener_put(struct rdmaxport_listener *listener);
void rdx_listeners_review(void);

/* lobby.c */
bool rdx_lobby_make_room(struct rdmaxport_listener *listener, const struct in6_addr *ip);
void rdx_lobby_enter(struct rdmaxport_listener *listener, struct rdmaxport_conn *conn);

/* accept.c */
int rdx_accept_request(struct rdmaxport_listener *listener, struct rdma_cm_id *id,
		       const struct rdma_conn_param *param);

#endif
