// SPDX-License-Identifier: GPL-2.0
/* A VRF or a bridge that a netdev is in. Either takes packets away from the port's RDMA device. */
#include <ifaddrs.h>
#include <netdb.h>
#include <string.h>

#include "doctor.h"
#include "host/netlink.h"

static const char *master_of(const char *netdev, const char *kind)
{
	const char *upper;

	for_each_name(upper, host_names(text_of(NET_CLASS "%s", netdev), "upper_"))
		if (netdev_is_kind(upper, kind))
			return upper;
	return NULL;
}

static unsigned int prefix_length(const struct sockaddr *mask)
{
	const struct sockaddr_in6 *v6 = (const void *)mask;
	unsigned int length = 0;

	if (mask->sa_family == AF_INET)
		return __builtin_popcount(((const struct sockaddr_in *)mask)->sin_addr.s_addr);
	for (size_t i = 0; i < sizeof(v6->sin6_addr); i++)
		length += __builtin_popcount(v6->sin6_addr.s6_addr[i]);
	return length;
}

/* Takes the port out, and the bridge's addresses with it. */
static const char *leave_bridge(const char *port, const char *bridge)
{
	const char *command = text_of("ip link set %s nomaster", shell_word(port));
	struct ifaddrs *all = NULL;
	char ip[NI_MAXHOST];

	getifaddrs(&all);
	for (const struct ifaddrs *a = all; a; a = a->ifa_next) {
		const char *address;

		if (strcmp(a->ifa_name, bridge) || !a->ifa_netmask ||
		    getnameinfo(a->ifa_addr, sizeof(struct sockaddr_in6), ip, sizeof(ip), NULL, 0,
				NI_NUMERICHOST) || strchr(ip, '%'))
			continue;
		address = text_of("%s/%u", ip, prefix_length(a->ifa_netmask));
		command = text_of("%s && ip address del %s dev %s && ip address replace %s dev %s",
				  command, address, shell_word(bridge), address, shell_word(port));
	}
	freeifaddrs(all);
	return text_of("%s    # this cuts off all else on the bridge", command);
}

/* One datagram with no route costs Soft-RoCE the queue pair of rdma_cm, until it is added again. */
static const char *leave_vrf(const char *port)
{
	const char *command = text_of("ip link set %s nomaster", shell_word(port));
	const char *rdma = rdma_port_of(port) ?: "";
	const char *device = text_of("%.*s", (int)strcspn(rdma, "/"), rdma);

	if (strcmp(host_text(text_of(RDMA_CLASS "%s/node_desc", device)) ?: "", "rxe"))
		return command;
	return text_of("%s && rdma link delete %s && rdma link add %s type rxe netdev %s", command,
		       shell_word(device), shell_word(device), shell_word(port));
}

/* If @netdev is the bridge, returns the port under it that has RDMA. */
static const char *port_under(const char *netdev)
{
	const char *lower;

	for_each_name(lower, host_names(text_of(NET_CLASS "%s", netdev), "lower_"))
		if (netdev_is_kind(netdev, "bridge") && rdma_port_under(lower))
			return lower;
	return NULL;
}

/* Returns true if it has reported one. */
bool check_master(struct doctor *doctor, enum verdict verdict, const char *netdev)
{
	const char *port = port_under(netdev) ?: netdev;
	const char *vrf = master_of(port, "vrf"), *bridge = master_of(port, "bridge");

	if (vrf)
		report_cause(doctor, RDMAXPORT_CAUSE_IN_VRF, verdict, "master", port,
			     leave_vrf(port),
			     "%s is in the VRF %s, and rdma_cm and Soft-RoCE do not always route by a VRF's table",
			     port, vrf);
	else if (bridge)
		report_cause(doctor, RDMAXPORT_CAUSE_IN_BRIDGE, verdict, "master", port,
			     leave_bridge(port, bridge),
			     "%s is in the bridge %s, and RDMA does not pass a bridge; give it a port or a virtual function of its own",
			     port, bridge);
	return vrf || bridge;
}
