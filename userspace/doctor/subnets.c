// SPDX-License-Identifier: GPL-2.0
/* Several ports in one IPv4 subnet: ARP, and the routes that the reverse-path filter checks. */
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <string.h>

#include "doctor.h"
#include "host/describe.h"
#include "host/netlink.h"

#define FIRST_TABLE 100

static in_addr_t ip_of(const struct sockaddr *address)
{
	return address && address->sa_family == AF_INET ?
	       ((const struct sockaddr_in *)address)->sin_addr.s_addr : 0;
}

/* For these, the larger of the host's value and the netdev's counts. */
static long long ipv4_conf(const char *netdev, const char *key)
{
	long long all = host_number(text_of("/proc/sys/net/ipv4/conf/all/%s", key));
	long long own = host_number(text_of("/proc/sys/net/ipv4/conf/%s/%s", netdev, key));

	return all > own ? all : own;
}

static bool is_local(const struct ifaddrs *all, in_addr_t ip)
{
	while (all && ip_of(all->ifa_addr) != ip)
		all = all->ifa_next;
	return all;
}

/* An address that a peer could have. Before Linux 5.14 the subnet's own is a broadcast address. */
static struct rdmaxport_ioc_address neighbour(const struct ifaddrs *all, in_addr_t subnet,
					      in_addr_t mask)
{
	struct rdmaxport_ioc_address address = { AF_INET };
	uint32_t host = ~ntohl(mask) / 2 + 1;

	while (host && is_local(all, subnet | htonl(host)))
		host--;
	subnet |= htonl(host);
	memcpy(address.bytes, &subnet, sizeof(subnet));
	return address;
}

/* Links are bound to their netdev, so only a strict rp_filter cares where the route leads. */
static void check_route(struct doctor *doctor, const struct rdmaxport_ioc_source *source,
			const struct ifaddrs *own, const struct ifaddrs *all)
{
	in_addr_t mask = ip_of(own->ifa_netmask), subnet = ip_of(own->ifa_addr) & mask;
	struct rdmaxport_ioc_address network = { AF_INET }, peer = neighbour(all, subnet, mask);
	unsigned int ifindex = if_nametoindex(source->netdev), routed;
	char address[ADDRESS_TEXT_SIZE], prefix[ADDRESS_TEXT_SIZE];

	memcpy(network.bytes, &subnet, sizeof(subnet));
	address_text(&source->address, address);
	if (!route_device(&source->address, &peer, &routed) && routed == ifindex)
		report(doctor, OK, "routing", source->netdev, NULL, "the route from %s leaves by it",
		       address);
	else if (ipv4_conf(source->netdev, "rp_filter") != 1)
		report(doctor, OK, "routing", source->netdev, NULL,
		       "the route from %s leaves by another port, but links are bound to theirs, and rp_filter allows that",
		       address);
	else
		report(doctor, FAILURE, "routing", source->netdev,
		       text_of("ip route add %s/%d dev %s table %u && ip rule add from %s table %u",
			       address_text(&network, prefix), __builtin_popcount(mask),
			       shell_word(source->netdev), FIRST_TABLE + ifindex, address,
			       FIRST_TABLE + ifindex),
		       "the route from %s leaves by another port, so rp_filter=1 drops the ARP that arrives on this one",
		       address);
}

static void check_arp(struct doctor *doctor, const char *netdev, const char *other)
{
	long long ignore = ipv4_conf(netdev, "arp_ignore");

	if ((ignore == 1 || ignore == 2) && ipv4_conf(netdev, "arp_announce") == 2)
		report(doctor, OK, "arp", netdev, NULL,
		       "it shares a subnet with %s, and speaks only for its own address", other);
	else
		report(doctor, WARNING, "arp", netdev,
		       "sysctl net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2",
		       "it shares a subnet with %s and answers ARP for both, so peers can send to the wrong port",
		       other);
}

/* An address's label is its netdev's name, and may go on after a colon. */
static char *netdev_of(const struct ifaddrs *address)
{
	return text_of("%.*s", (int)strcspn(address->ifa_name, ":"), address->ifa_name);
}

static void check_source(struct doctor *doctor, const struct rdmaxport_ioc_source *source,
			 const struct ifaddrs *all)
{
	const struct ifaddrs *own = all;
	in_addr_t ip;

	memcpy(&ip, source->address.bytes, sizeof(ip));
	while (own && (ip_of(own->ifa_addr) != ip || strcmp(netdev_of(own), source->netdev)))
		own = own->ifa_next;
	for (const struct ifaddrs *other = all; own && other; other = other->ifa_next) {
		if (!ip_of(other->ifa_addr) || !strcmp(netdev_of(other), source->netdev) ||
		    (other->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP ||
		    (ip_of(other->ifa_addr) ^ ip) & ip_of(own->ifa_netmask))
			continue;
		check_arp(doctor, source->netdev, netdev_of(other));
		check_arp(doctor, netdev_of(other), source->netdev);
		check_route(doctor, source, own, all);
	}
}

void check_subnets(struct doctor *doctor)
{
	const struct rdmaxport_row_source *rail;
	struct ifaddrs *all;

	if (getifaddrs(&all))
		return report(doctor, UNKNOWN, "arp", NULL, NULL, "cannot list the addresses: %s",
			      strerror(errno));
	for_each_row(rail, doctor->rails)
		if (rail->source.address.family == AF_INET)
			check_source(doctor, &rail->source, all);
	freeifaddrs(all);
}
