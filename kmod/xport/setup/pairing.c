// SPDX-License-Identifier: GPL-2.0
/*
 * Which of the peer's addresses a local rail may be joined to: those on its fabric,
 * and of these the ones in its subnet. It goes through a router only to an address
 * that no rail shares a subnet with.
 */
#include <linux/err.h>

#include "config/access.h"
#include "config/selector.h"
#include "xport/setup/pairing.h"

static u16 fabric_of(const struct rdx_pairing *pairing, unsigned int rail)
{
	return pairing->settings->rails.rail[rail].fabric;
}

/* True also while the peer's rails are not known. */
bool rdx_pairing_shares_fabric(const struct rdx_pairing *pairing, unsigned int rail)
{
	const struct rdx_advert *advert = pairing->advert;
	unsigned int i;

	for (i = 0; i < advert->count; i++)
		if (advert->rails[i].fabric == fabric_of(pairing, rail))
			return true;
	return !advert->serial || (!advert->count && !fabric_of(pairing, rail));
}

int rdx_pairing_check_fabrics(const struct rdx_pairing *pairing, struct rdx_error *error)
{
	const struct rdx_advert *advert = pairing->advert;
	unsigned int i, rails = pairing->settings->rails.count;

	for (i = 0; i < rails; i++)
		if (rdx_pairing_shares_fabric(pairing, i))
			return 0;

	rdx_error_set(error, 0, RDMAXPORT_CAUSE_NO_COMMON_FABRIC,
		      "no fabric in common: the rails of this host are on");
	for (i = 0; i < rails; i++)
		rdx_error_append(error, "%s %u", i ? "," : "", fabric_of(pairing, i));
	rdx_error_append(error, ", and those of the peer on%s", advert->count ? "" : " 0");
	for (i = 0; i < advert->count; i++)
		rdx_error_append(error, "%s %u", i ? "," : "", advert->rails[i].fabric);
	return -ENETUNREACH;
}

static const struct rdx_source *source_for(const struct rdx_pairing *pairing, unsigned int rail,
					   const struct in6_addr *ip, struct rdx_error *error)
{
	const struct rdx_source_query query = {
		.settings = pairing->settings,
		.rail = &pairing->settings->rails.rail[rail],
		.family = rdx_ip_family(ip),
		.near = ip,
	};

	return rdx_choose(pairing->snapshot, &query, error);
}

static bool another_rail_is_near(const struct rdx_pairing *pairing, unsigned int rail,
				 const struct in6_addr *ip, struct rdx_error *error)
{
	unsigned int other;

	for (other = 0; other < pairing->settings->rails.count; other++) {
		const struct rdx_source *source = source_for(pairing, other, ip, error);

		if (other != rail && !IS_ERR(source) && rdx_source_is_near(source, ip))
			return true;
	}
	return false;
}

/* Adds @peer if the rail has a source for it, and that is in its subnet or not, as @near says. */
static void consider(const struct rdx_pairing *pairing, unsigned int rail,
		     const union rdx_sockaddr *peer, bool near, struct rdx_routes *routes,
		     struct rdx_error *error)
{
	struct in6_addr ip = rdx_sockaddr_ip(peer);
	const struct rdx_source *source = source_for(pairing, rail, &ip, error);
	struct rdx_route *route = &routes->route[routes->count];
	unsigned int i;

	if (IS_ERR(source) || rdx_source_is_near(source, &ip) != near)
		return;
	if (!rdx_subnets_hold(&pairing->settings->allow, &ip)) {
		if (ipv6_addr_any(&routes->barred))
			routes->barred = ip;
		return;
	}
	if (!near && another_rail_is_near(pairing, rail, &ip, error)) {
		rdx_error_set(error, 0, RDMAXPORT_CAUSE_NO_PEER_IN_SUBNET,
			      "the peer has no address in the subnet of %s", source->netdev);
		return;
	}

	route->source = source;
	route->peer = *peer;
	if (rdx_ip_is_link_local(&ip) && !peer->v6.sin6_scope_id)
		route->peer.v6.sin6_scope_id = source->ifindex;
	for (i = 0; i < routes->count; i++)
		if (!memcmp(&routes->route[i].peer, &route->peer, sizeof(route->peer)))
			return;
	routes->count++;
}

static void consider_rails(const struct rdx_pairing *pairing, unsigned int rail, bool near,
			   struct rdx_routes *routes, struct rdx_error *error)
{
	const struct rdx_advert *advert = pairing->advert;
	union rdx_sockaddr peer;
	unsigned int i;

	for (i = 0; i < advert->count; i++) {
		if (advert->rails[i].fabric != fabric_of(pairing, rail) ||
		    ipv6_addr_any(&advert->rails[i].ip))
			continue;
		rdx_sockaddr_set(&peer, &advert->rails[i].ip, pairing->port, 0);
		consider(pairing, rail, &peer, near, routes, error);
	}
}

/* The Nth rail of a fabric prefers the Nth route, which spreads the links over the peer's rails. */
static void spread(const struct rdx_pairing *pairing, unsigned int rail, struct rdx_routes *routes)
{
	unsigned int other, rank = 0;

	for (other = 0; other < pairing->settings->rails.count; other++) {
		if (other == rail || fabric_of(pairing, other) != fabric_of(pairing, rail))
			continue;
		routes->prefers_first = true;
		rank += other < rail;
	}
	swap(routes->route[0], routes->route[rank % routes->count]);
}

/* Lists the rail's routes, best first. With none, returns -ENXIO and says why. */
int rdx_pairing_routes(const struct rdx_pairing *pairing, unsigned int rail,
		       struct rdx_routes *routes, struct rdx_error *error)
{
	char text[RDX_GID_TEXT_SIZE];
	unsigned int i;

	routes->count = 0;
	routes->barred = (struct in6_addr){};
	routes->prefers_first = false;
	rdx_error_set(error, 0, RDMAXPORT_CAUSE_NO_PEER_ON_FABRIC,
		      "the peer has no address on fabric %u", fabric_of(pairing, rail));

	consider_rails(pairing, rail, true, routes, error);
	if (!routes->count)
		consider_rails(pairing, rail, false, routes, error);
	if (routes->count)
		spread(pairing, rail, routes);

	if (!pairing->has_link || !pairing->advert->count) {
		for (i = 0; i < pairing->address_count; i++)
			consider(pairing, rail, &pairing->addresses[i], true, routes, error);
		for (i = 0; i < pairing->address_count; i++)
			consider(pairing, rail, &pairing->addresses[i], false, routes, error);
	}
	if (!ipv6_addr_any(&routes->barred))
		rdx_error_set(error, 0, RDMAXPORT_CAUSE_NOT_ALLOWED,
			      "%s is not in this host's allow",
			      rdx_gid_text(&routes->barred, text));
	return routes->count ? 0 : -ENXIO;
}
