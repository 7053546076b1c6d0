// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing where a raw link sends from. A peer that is offered a GID to which it has no route may
 * abort, as Ceph's daemons do. So only a source that the routes join to the peer will do, unless
 * the peer's address is on a network without RDMA, and so says nothing of its GID.
 */
#include <linux/random.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "config/selector.h"
#include "fabric/choose.h"
#include "xport/raw/internal.h"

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

static bool has_address(const struct rdx_snapshot *snapshot, const struct in6_addr *ip)
{
	unsigned int i;

	for (i = 0; i < snapshot->source_count; i++)
		if (ipv6_addr_equal(&snapshot->sources[i].ip, ip))
			return true;
	return false;
}

static bool is_joined(const struct rdx_link *link, const struct rdx_source *source)
{
	struct in6_addr peer = rdx_sockaddr_ip(&link->peer), from = source->ip;

	return rdx_source_is_near(source, &peer) ||
	       (!rdx_ip_is_link_local(&from) &&
		look_up_route(link->net, &link->peer, &from) == source->ifindex);
}

/* Nothing can show that the peer reaches the GID then, so the settings must name just that one. */
static bool meets_elsewhere(const struct rdx_raw *raw, const struct rdx_snapshot *snapshot,
			    const struct rdx_settings *settings, const struct rdx_source *source)
{
	struct in6_addr local = {};

	return !raw->uses_cm && settings->rails.count == 1 &&
	       (settings->rails.rail[0].device.kind != RDX_SELECT_ANY ||
		!ipv6_addr_any(&settings->local_gid)) && !rdx_ip_is_link_local(&source->ip) &&
	       look_up_route(raw->link.net, &raw->link.peer, &local) &&
	       !has_address(snapshot, &local);
}

static int check_source(const struct rdx_raw *raw, const struct rdx_snapshot *snapshot,
			const struct rdx_settings *settings, const struct rdx_source *source,
			struct rdx_error *error)
{
	union rdx_sockaddr address;

	if (source->transport == RDMAXPORT_TRANSPORT_IWARP && !raw->uses_cm)
		return rdx_error_set(error, -EINVAL, RDMAXPORT_CAUSE_NEEDS_CM,
				     "%s speaks iWARP, which needs rdma_cm", source->port.device);
	if (!source->port.active)
		return rdx_error_set(error, -ENETDOWN, RDMAXPORT_CAUSE_PORT_DOWN,
				     "port %u of %s is down", source->port.number,
				     source->port.device);
	if (is_joined(&raw->link, source) || meets_elsewhere(raw, snapshot, settings, source))
		return 0;

	rdx_sockaddr_set(&address, &source->ip, 0, source->ifindex);
	return rdx_error_set(error, -ENETUNREACH, RDMAXPORT_CAUSE_NO_ROUTE,
			     "the settings send from %pISc on %s, and no route leads from there to the peer",
			     &address, source->netdev);
}

static const struct rdx_source *try_rail(const struct rdx_raw *raw,
					 const struct rdx_snapshot *snapshot,
					 const struct rdx_settings *settings, unsigned int rail,
					 struct rdx_error *error)
{
	const struct rdx_link *link = &raw->link;
	struct in6_addr peer = rdx_sockaddr_ip(&link->peer), local = {};
	struct rdx_source_query query = {
		.settings = settings,
		.rail = &settings->rails.rail[rail],
		.family = link->peer.sa.sa_family,
		.near = &peer,
	};
	const struct rdx_source *source;
	char text[RDX_GID_TEXT_SIZE];
	int err = 0;

	if (rdx_rail_is_routed(settings, query.rail)) {
		if (!look_up_route(link->net, &link->peer, &local))
			err = rdx_error_set(error, -ENETUNREACH, RDMAXPORT_CAUSE_NO_ROUTE,
					    "there is no route to it");
		else if (!has_address(snapshot, &local))
			err = rdx_error_set(error, -ENXIO, RDMAXPORT_CAUSE_NO_ROUTE,
					    "the route to it leaves from %s, and no RDMA device has that address; on a management network, set device",
					    rdx_gid_text(&local, text));
		query.local = &local;
	}
	source = err ? ERR_PTR(err) : rdx_choose(snapshot, &query, error);
	if (IS_ERR(source))
		return source;
	err = check_source(raw, snapshot, settings, source, error);
	return err ? ERR_PTR(err) : source;
}

/* Returns a bit for each rail that has a source in @sources, or the last one's error if none. */
static int try_rails(const struct rdx_raw *raw, const struct rdx_snapshot *snapshot,
		     const struct rdx_settings *settings, const struct rdx_source **sources,
		     struct rdx_error *error)
{
	int usable = 0, err = 0;
	unsigned int rail;

	for (rail = 0; rail < settings->rails.count; rail++) {
		sources[rail] = try_rail(raw, snapshot, settings, rail, error);
		err = PTR_ERR_OR_ZERO(sources[rail]);
		usable |= !err << rail;
	}
	return usable ?: err;
}

/* Returns a bit for each, or an error if there is none. */
int rdx_raw_usable_rails(const struct rdx_raw *raw, const struct rdx_settings *settings,
			 struct rdx_error *error)
{
	const struct rdx_source *sources[RDX_MAX_RAILS];
	struct rdx_snapshot snapshot;
	int usable;

	if (rdx_snapshot_take(&snapshot, raw->link.net))
		return rdx_no_memory(error);
	usable = try_rails(raw, &snapshot, settings, sources, error);
	rdx_snapshot_free(&snapshot);
	return usable;
}

/* When all have failed, chance decides: turns could keep two links on the same rails for ever. */
static unsigned int pick_rail(struct rdx_raw *raw, unsigned long usable, unsigned long failed)
{
	unsigned long choice = usable & ~failed;
	u32 skip = 0;

	WRITE_ONCE(raw->has_fallback, hweight_long(choice) > 1);
	if (!choice) {
		choice = usable;
		skip = get_random_u32();
	} else if (raw->link.settings->rail_policy != RDX_POLICY_FIRST_FIT) {
		skip = atomic_inc_return(&turn);
	}
	for (skip %= hweight_long(choice); skip; skip--)
		choice &= choice - 1;
	return __ffs(choice);
}

static void describe_socket(const struct rdx_link *link, struct rdx_raw_source *socket)
{
	struct in6_addr peer = rdx_sockaddr_ip(&link->peer);

	*socket = (struct rdx_raw_source){ .address.sa.sa_family = link->peer.sa.sa_family };
	if (is_joined(link, &link->source))
		rdx_sockaddr_set(&socket->address, &link->source.ip, 0, link->source.ifindex);
	/* Where several ports share the peer's subnet, the routes know only one of them. */
	if (!link->routed && rdx_source_is_near(&link->source, &peer) &&
	    !ipv6_addr_equal(&link->source.ip, &peer))
		socket->ifindex = link->source.ifindex;
}

/* Gives the link its rail and its source. */
int rdx_raw_choose_source(struct rdx_raw *raw, unsigned long failed_rails,
			  struct rdx_raw_source *socket, struct rdx_error *error)
{
	const struct rdx_source *sources[RDX_MAX_RAILS];
	struct rdx_link *link = &raw->link;
	struct rdx_snapshot snapshot;
	int usable;

	if (rdx_snapshot_take(&snapshot, link->net))
		return rdx_no_memory(error);
	usable = try_rails(raw, &snapshot, link->settings, sources, error);
	if (usable > 0) {
		link->rail = pick_rail(raw, usable, failed_rails);
		link->source = *sources[link->rail];
		describe_socket(link, socket);
	}
	rdx_snapshot_free(&snapshot);
	return min(usable, 0);
}
