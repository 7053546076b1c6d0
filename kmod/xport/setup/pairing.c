// SPDX-License-Identifier: GPL-2.0
/*
 * Which of the peer's addresses a local rail may be joined to: those on its fabric,
 * and of these the ones in its subnet. It goes through a router only to an address
 * that no rail shares a subnet with.
 */
#include <linux/err.h>

#include "config/access.h"
#include "config/selector.h"
#include "xport/pairing.h"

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

int rdx_pairing_check_fabrics(const struct rdx_pairing *pairing, struct rdx_why *why)
{
	const struct rdx_advert *advert = pairing->advert;
	unsigned int i, rails = pairing->settings->rails.count;

	for (i = 0; i < rails; i++)
		if (rdx_pairing_shares_fabric(pairing, i))
			return 0;

	rdx_refuse(why, 0, "no fabric in common: the rails of this host are on");
	for (i = 0; i < rails; i++)
		rdx_why_add(why, "%s %u", i ? "," : "", fabric_of(pairing, i));
	rdx_why_add(why, ", and those of the peer on%s", advert->count ? "" : " 0");
	for (i = 0; i < advert->count; i++)
		rdx_why_add(why, "%s %u", i ? "," : "", advert->rails[i].fabric);
	return -ENETUNREACH;
}

static const struct rdx_source *source_for(const struct rdx_pairing *pairing, unsigned int rail,
					   const struct in6_addr *ip, struct rdx_why *why)
{
	const struct rdx_wish wish = {
		.settings = pairing->settings,
		.rail = &pairing->settings->rails.rail[rail],
		.family = rdx_ip_family(ip),
		.near = ip,
	};

	return rdx_choose(pairing->survey, &wish, why);
}

static bool another_rail_is_near(const struct rdx_pairing *pairing, unsigned int rail,
				 const struct in6_addr *ip, struct rdx_why *why)
{
	unsigned int other;

	for (other = 0; other < pairing->settings->rails.count; other++) {
		const struct rdx_source *source = source_for(pairing, other, ip, why);

		if (other != rail && !IS_ERR(source) && rdx_source_is_near(source, ip))
			return true;
	}
	return false;
}

/* Adds @peer if the rail has a source for it, and that is in its subnet or not, as @near says. */
static void consider(const struct rdx_pairing *pairing, unsigned int rail,
		     const union rdx_sockaddr *peer, bool near, struct rdx_targets *targets,
		     struct rdx_why *why)
{
	struct in6_addr ip = rdx_sockaddr_ip(peer);
	const struct rdx_source *source = source_for(pairing, rail, &ip, why);
	struct rdx_target *target = &targets->target[targets->count];
	unsigned int i;

	if (IS_ERR(source) || rdx_source_is_near(source, &ip) != near)
		return;
	if (!rdx_subnets_hold(&pairing->settings->allow, &ip)) {
		if (ipv6_addr_any(&targets->barred))
			targets->barred = ip;
		return;
	}
	if (!near && another_rail_is_near(pairing, rail, &ip, why)) {
		rdx_refuse(why, 0, "the peer has no address in the subnet of %s", source->netdev);
		return;
	}

	target->source = source;
	target->peer = *peer;
	if (rdx_ip_is_link_local(&ip) && !peer->v6.sin6_scope_id)
		target->peer.v6.sin6_scope_id = source->ifindex;
	for (i = 0; i < targets->count; i++)
		if (!memcmp(&targets->target[i].peer, &target->peer, sizeof(target->peer)))
			return;
	targets->count++;
}

static void consider_rails(const struct rdx_pairing *pairing, unsigned int rail, bool near,
			   struct rdx_targets *targets, struct rdx_why *why)
{
	const struct rdx_advert *advert = pairing->advert;
	union rdx_sockaddr peer;
	unsigned int i;

	for (i = 0; i < advert->count; i++) {
		if (advert->rails[i].fabric != fabric_of(pairing, rail) ||
		    ipv6_addr_any(&advert->rails[i].ip))
			continue;
		rdx_sockaddr_set(&peer, &advert->rails[i].ip, pairing->port, 0);
		consider(pairing, rail, &peer, near, targets, why);
	}
}

/* The Nth rail of a fabric starts with the Nth of its targets. */
static void spread(const struct rdx_pairing *pairing, unsigned int rail,
		   struct rdx_targets *targets)
{
	unsigned int other, rank = 0;

	for (other = 0; other < pairing->settings->rails.count; other++) {
		if (other == rail || fabric_of(pairing, other) != fabric_of(pairing, rail))
			continue;
		targets->prefers_first = true;
		rank += other < rail;
	}
	swap(targets->target[0], targets->target[rank % targets->count]);
}

/* Lists the rail's targets, best first. With none, returns -ENXIO and says why. */
int rdx_pairing_targets(const struct rdx_pairing *pairing, unsigned int rail,
			struct rdx_targets *targets, struct rdx_why *why)
{
	char text[RDX_GID_TEXT_SIZE];
	unsigned int i;

	targets->count = 0;
	targets->barred = (struct in6_addr){};
	targets->prefers_first = false;
	rdx_refuse(why, 0, "the peer has no address on fabric %u", fabric_of(pairing, rail));

	consider_rails(pairing, rail, true, targets, why);
	if (!targets->count)
		consider_rails(pairing, rail, false, targets, why);
	if (targets->count)
		spread(pairing, rail, targets);

	if (!pairing->has_link || !pairing->advert->count) {
		for (i = 0; i < pairing->address_count; i++)
			consider(pairing, rail, &pairing->addresses[i], true, targets, why);
		for (i = 0; i < pairing->address_count; i++)
			consider(pairing, rail, &pairing->addresses[i], false, targets, why);
	}
	if (!ipv6_addr_any(&targets->barred))
		rdx_refuse(why, 0, "%s is not in this host's allow",
			   rdx_gid_text(&targets->barred, text));
	return targets->count ? 0 : -ENXIO;
}
