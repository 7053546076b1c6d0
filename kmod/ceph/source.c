// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing where a stream sends from. A daemon aborts if it cannot find a way to the GID
 * that it is offered, so only a source that the routes join to the daemon will do.
 */
#include <net/ip6_route.h>
#include <net/route.h>

#include "ceph/list.h"
#include "ceph/stream.h"
#include "config/selector.h"
#include "fabric/choose.h"

static atomic_t turn;

/* Returns the index of the netdev that the routes send by, or 0. A zero @from is filled in. */
static int look_up_route(struct net *net, const union rdx_sockaddr *to, struct in6_addr *from)
{
	struct dst_entry *route = NULL;
	int ifindex;

	if (to->sa.sa_family == AF_INET) {
		struct flowi4 flow = { .daddr = to->v4.sin_addr.s_addr,
				       .saddr = from->s6_addr32[3] };
		struct rtable *found = ip_route_output_key(net, &flow);

		route = IS_ERR(found) ? NULL : &found->dst;
		ipv6_addr_set_v4mapped(flow.saddr, from);
	} else if (IS_REACHABLE(CONFIG_IPV6)) {
		struct flowi6 flow = { .daddr = to->v6.sin6_addr, .saddr = *from,
				       .flowi6_oif = to->v6.sin6_scope_id };

		route = ip6_route_output(net, NULL, &flow);
		if (!route->error && ipv6_addr_any(from))
			ipv6_dev_get_saddr(net, route->dev, &flow.daddr, 0, from);
	}

	ifindex = route && !route->error ? route->dev->ifindex : 0;
	dst_release(route);
	return ifindex;
}

static int check_source(const struct rdx_ceph_stream *stream, const struct rdx_source *source,
			struct rdx_why *why)
{
	const struct rdx_link *link = &stream->solo.link;
	struct in6_addr daemon = rdx_sockaddr_ip(&link->peer), from = source->ip;
	union rdx_sockaddr address;

	if (source->transport == RDMAXPORT_TRANSPORT_IWARP &&
	    !(stream->terms.flags & RDMAXPORT_CEPH_CM))
		return rdx_refuse(why, -EINVAL, "%s speaks iWARP, on which Ceph needs --cm",
				  source->port.device);
	if (!source->port.active)
		return rdx_refuse(why, -ENETDOWN, "port %u of %s is down", source->port.number,
				  source->port.device);
	if (rdx_source_is_near(source, &daemon) ||
	    (!rdx_ip_is_link_local(&from) &&
	     look_up_route(link->net, &link->peer, &from) == source->ifindex))
		return 0;

	rdx_sockaddr_set(&address, &source->ip, 0, source->ifindex);
	return rdx_refuse(why, -ENETUNREACH,
			  "the settings send from %pISc on %s, and no route leads from there to the daemon",
			  &address, source->netdev);
}

static bool has_address(const struct rdx_survey *survey, const struct in6_addr *ip)
{
	unsigned int i;

	for (i = 0; i < survey->source_count; i++)
		if (ipv6_addr_equal(&survey->sources[i].ip, ip))
			return true;
	return false;
}

static int try_rail(const struct rdx_ceph_stream *stream, const struct rdx_survey *survey,
		    const struct rdx_settings *settings, unsigned int rail,
		    struct rdx_source *source, struct rdx_why *why)
{
	const struct rdx_link *link = &stream->solo.link;
	struct in6_addr daemon = rdx_sockaddr_ip(&link->peer), local = {};
	struct rdx_wish wish = {
		.settings = settings,
		.rail = &settings->rails.rail[rail],
		.family = link->peer.sa.sa_family,
		.near = &daemon,
	};
	const struct rdx_source *found;
	char text[RDX_GID_TEXT_SIZE];

	if (rdx_rail_is_routed(settings, wish.rail)) {
		if (!look_up_route(link->net, &link->peer, &local))
			return rdx_refuse(why, -ENETUNREACH, "there is no route to it");
		if (!has_address(survey, &local))
			return rdx_refuse(why, -ENXIO,
					  "the route to it leaves from %s, and no RDMA device has that address",
					  rdx_gid_text(&local, text));
		wish.local = &local;
	}
	found = rdx_choose(survey, &wish, why);
	if (IS_ERR(found))
		return PTR_ERR(found);
	*source = *found;
	return check_source(stream, source, why);
}

/* Returns the rail. Streams take the rails in turn, and so a retry gets past a dead one. */
int rdx_ceph_choose_source(const struct rdx_ceph_stream *stream,
			   const struct rdx_settings *settings, struct rdx_source *source,
			   struct rdx_why *why)
{
	unsigned int rail, count = 0, usable[RDX_MAX_RAILS], choice;
	const struct rdx_link *link = &stream->solo.link;
	struct rdx_survey survey;
	int err = 0;

	if (rdx_survey_take(&survey, link->net))
		return rdx_refuse(why, -ENOMEM, "out of memory");

	for (rail = 0; rail < settings->rails.count; rail++) {
		err = try_rail(stream, &survey, settings, rail, source, why);
		if (!err)
			usable[count++] = rail;
	}
	if (count) {
		choice = settings->rail_policy == RDX_POLICY_FIRST_FIT ?
			 rdx_ceph_list_health(&link->peer).failures : atomic_inc_return(&turn);
		rail = usable[choice % count];
		err = try_rail(stream, &survey, settings, rail, source, why);
	}
	rdx_survey_free(&survey);
	return err ?: rail;
}
