/* SPDX-License-Identifier: GPL-2.0 */
/* Which of the peer's addresses a local rail may be joined to. */
#ifndef RDX_PAIRING_H
#define RDX_PAIRING_H

#include "base/address.h"
#include "fabric/choose.h"
#include "rdmaxport.h"

/* The accepting side's rails. With none, it takes links at any address, on fabric 0. */
struct rdx_advert {
	u64 serial;		/* 0 until one has been heard */
	u32 fingerprint;
	unsigned int count;
	struct {
		struct in6_addr ip;
		u32 fabric;
	} rails[RDX_MAX_RAILS];
};

struct rdx_pairing {
	const struct rdx_settings *settings;
	const struct rdx_snapshot *snapshot;
	const struct rdx_advert *advert;
	/* What the consumer gave. They are tried while the conn has no link, or no rails. */
	const union rdx_sockaddr *addresses;
	unsigned int address_count;
	bool has_link;
	u16 port;
};

struct rdx_route {
	union rdx_sockaddr peer;
	const struct rdx_source *source;
};

struct rdx_routes {
	/* The first is the one to return to, because it spreads the rails over the peer's. */
	bool prefers_first;
	/* The first that allow has ruled out, or zeros. */
	struct in6_addr barred;
	unsigned int count;
	struct rdx_route route[RDX_MAX_RAILS + RDMAXPORT_MAX_PEERS];
};

bool rdx_pairing_shares_fabric(const struct rdx_pairing *pairing, unsigned int rail);
int rdx_pairing_check_fabrics(const struct rdx_pairing *pairing, struct rdx_error *error);
int rdx_pairing_routes(const struct rdx_pairing *pairing, unsigned int rail,
		       struct rdx_routes *routes, struct rdx_error *error);

#endif
