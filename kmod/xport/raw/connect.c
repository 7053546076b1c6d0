// SPDX-License-Identifier: GPL-2.0
/* The steps by which a raw link's owner connects it, from its negotiate(). */
#include <linux/random.h>

#include "xport/raw/internal.h"

#define PSN_MASK GENMASK(23, 0)

/* Any context, until the owner's stopped() returns. */
void rdx_raw_renegotiate(struct rdx_raw *raw)
{
	rdx_link_renegotiate(&raw->link);
}

/*
 * Chooses a rail and returns it, and with rdma_cm goes on to connect. @failed_rails has a bit for
 * each that is to be avoided.
 */
int rdx_raw_resolve(struct rdx_raw *raw, unsigned long failed_rails, struct rdx_raw_source *source,
		    struct rdx_error *error)
{
	int err = rdx_raw_choose_source(raw, failed_rails, source, error);

	if (err)
		return err;
	if (raw->uses_cm)
		rdx_link_leave_to_cm(&raw->link);
	return raw->link.rail;
}

int rdx_raw_create_qp(struct rdx_raw *raw, struct rdx_qp_address *own, struct rdx_error *error)
{
	struct rdx_link *link = &raw->link;
	struct ib_port_attr port = {};
	int err = rdx_link_create_qp(link, error);

	if (err)
		return err;
	if (rdma_protocol_ib(link->device, link->port) &&
	    (ib_query_port(link->device, link->port, &port) || !port.lid))
		return rdx_error_set(error, -ENETDOWN, RDMAXPORT_CAUSE_PORT_DOWN,
				     "port %u of %s has no LID", link->port, link->device->name);

	link->path.psn = get_random_u32() & PSN_MASK;
	own->lid = port.lid;
	own->qpn = link->qp->qp_num;
	own->psn = link->path.psn;
	own->gid = link->source.gid;
	return 0;
}

/* The link is established when negotiate() next returns 0. */
int rdx_raw_connect_qp(struct rdx_raw *raw, const struct rdx_qp_address *peer, enum ib_mtu mtu,
		       struct rdx_error *error)
{
	struct rdx_link_path *path = &raw->link.path;

	path->mtu = mtu;
	path->peer_lid = peer->lid;
	path->peer_qpn = peer->qpn;
	path->peer_psn = peer->psn;
	memcpy(&path->peer_gid, &peer->gid, sizeof(path->peer_gid));
	return rdx_link_ready_qp(&raw->link, false, error);
}
