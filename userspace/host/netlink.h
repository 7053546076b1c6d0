/* SPDX-License-Identifier: GPL-2.0 */
/* What the tool asks of rtnetlink: DCB, routes and names. An int is 0 or an errno. */
#ifndef NETLINK_H
#define NETLINK_H

#include <linux/dcbnl.h>

#include "util/parse.h"

#define DSCP_VALUES	64
#define PRIORITIES	8

struct dcb {
	struct ieee_pfc pfc;
	uint8_t priorities[DSCP_VALUES];	/* a bit for each that the DSCP is mapped to */
	bool maps_dscp;				/* which is what makes a NIC trust DSCP */
	bool firmware_managed;
};

int dcb_read(const char *netdev, struct dcb *dcb);
int dcb_set_pfc(const char *netdev, const struct ieee_pfc *pfc);
int dcb_map(const char *netdev, unsigned int dscp, unsigned int priority, bool present);
int route_device(const struct rdmaxport_ioc_address *from, const struct rdmaxport_ioc_address *to,
		 unsigned int *ifindex);
const char *netdev_by_altname(const char *altname);
bool netdev_is_kind(const char *netdev, const char *kind);

#endif
