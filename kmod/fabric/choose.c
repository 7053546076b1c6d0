// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing the source that the settings ask for. Each setting is a filter. When
 * none of the sources is left, the filter that took the last one is the reason.
 */
#include <linux/err.h>

#include "config/selector.h"
#include "fabric/address.h"
#include "fabric/choose.h"

/* In the order in which they apply. Those before FILTER_ADDRESS look only at the port. */
enum filter {
	FILTER_DEVICE,
	FILTER_PORT,
	FILTER_HAS_VERSION,
	FILTER_HAS_GIDS,
	FILTER_HAS_SL,
	FILTER_HAS_SRQ,
	FILTER_SEND_QUEUE,
	FILTER_RECEIVE_QUEUE,
	FILTER_TABLE_SIZE,
	FILTER_ADDRESS,
	FILTER_GID_INDEX,
	FILTER_LOCAL_GID,
	FILTER_VERSION,
	FILTER_FAMILY,
	FILTER_LINK,
	FILTERS_PASSED
};

const char *rdx_transport_name(enum rdmaxport_transport transport)
{
	static const char *const names[] = {
		[RDMAXPORT_TRANSPORT_NONE] = "unknown",
		[RDMAXPORT_TRANSPORT_INFINIBAND] = "InfiniBand",
		[RDMAXPORT_TRANSPORT_ROCE_V1] = "RoCE v1",
		[RDMAXPORT_TRANSPORT_ROCE_V2] = "RoCE v2",
		[RDMAXPORT_TRANSPORT_IWARP] = "iWARP",
	};

	return names[transport];
}

static bool names_a_gid(const struct rdx_settings *settings)
{
	return settings->gid_index != RDX_AUTO || !ipv6_addr_any(&settings->local_gid);
}

/* Does the route to the peer choose the source, because no setting does? */
bool rdx_rail_is_routed(const struct rdx_settings *settings, const struct rdx_rail *rail)
{
	return rail->device.kind == RDX_SELECT_ANY && rail->port == RDX_AUTO &&
	       !names_a_gid(settings);
}

bool rdx_source_is_near(const struct rdx_source *source, const struct in6_addr *ip)
{
	return source->prefix_len && rdx_subnet_holds(&source->ip, source->prefix_len, ip);
}

static bool selects_port(const struct rdx_selector *selector, const struct rdx_port *port)
{
	switch (selector->kind) {
	case RDX_SELECT_NAME:
		return !strcmp(selector->text, port->device);
	case RDX_SELECT_GUID:
		return selector->guid == port->node_guid || selector->guid == port->port_guid;
	case RDX_SELECT_PCI:
		return !strcmp(selector->text, port->pci);
	default:
		return selector->kind == RDX_SELECT_ANY;
	}
}

static bool selects_source(const struct rdx_selector *selector, const struct rdx_source *source)
{
	if (selector->kind == RDX_SELECT_SUBNET)
		return rdx_subnet_holds(&selector->subnet, selector->prefix_len, &source->ip);
	if (selector->kind == RDX_SELECT_NAME &&
	    (!strcmp(selector->text, source->netdev) || !strcmp(selector->text, source->lower)))
		return true;
	return selects_port(selector, &source->port);
}

static int longest_receive_queue(const struct rdx_settings *settings, const struct rdx_port *port)
{
	return settings->srq == 1 ? port->max_shared : port->max_queue;
}

/* The first filter that stops a port, given whether the rail's device names it. */
static enum filter filter_port(const struct rdx_wish *wish, const struct rdx_port *port,
			       bool selected)
{
	const struct rdx_settings *settings = wish->settings;
	bool iwarp = port->transports & BIT(RDMAXPORT_TRANSPORT_IWARP);

	if (!selected)
		return FILTER_DEVICE;
	if (wish->rail->port != RDX_AUTO && wish->rail->port != port->number)
		return FILTER_PORT;
	if (settings->roce_version != RDX_AUTO && !(port->transports & BIT(settings->roce_version)))
		return FILTER_HAS_VERSION;
	if (iwarp && names_a_gid(settings))
		return FILTER_HAS_GIDS;
	if (iwarp && settings->sl != RDX_AUTO)
		return FILTER_HAS_SL;
	if (settings->srq == 1 && (iwarp || !port->max_shared))
		return FILTER_HAS_SRQ;
	if (settings->send_buffers + RDX_OTHER_REQUESTS > port->max_queue)
		return FILTER_SEND_QUEUE;
	if (settings->receive_queue_len > longest_receive_queue(settings, port))
		return FILTER_RECEIVE_QUEUE;
	if (settings->gid_index >= (int)port->table_size)
		return FILTER_TABLE_SIZE;
	return FILTER_ADDRESS;
}

static enum filter filter_source(const struct rdx_wish *wish, const struct rdx_source *source)
{
	const struct rdx_settings *settings = wish->settings;
	enum filter stop = filter_port(wish, &source->port,
				       selects_source(&wish->rail->device, source));

	if (stop != FILTER_ADDRESS)
		return stop;
	if (settings->gid_index != RDX_AUTO && settings->gid_index != source->gid_index)
		return FILTER_GID_INDEX;
	if (!ipv6_addr_any(&settings->local_gid) &&
	    !ipv6_addr_equal(&settings->local_gid, &source->gid))
		return FILTER_LOCAL_GID;
	if (settings->roce_version != RDX_AUTO && settings->roce_version != source->transport)
		return FILTER_VERSION;

	/* Every RoCE port has a link-local GID, which is no use to fall back on. */
	if (rdx_ip_is_link_local(&source->ip) && !names_a_gid(settings) && !wish->local &&
	    wish->rail->device.kind != RDX_SELECT_SUBNET &&
	    !(wish->near && rdx_ip_is_link_local(wish->near)))
		return FILTER_FAMILY;
	if (wish->family && wish->family != rdx_ip_family(&source->ip))
		return FILTER_FAMILY;

	if ((wish->device &&
	     (strcmp(wish->device, source->port.device) || wish->port != source->port.number)) ||
	    (wish->local && !ipv6_addr_equal(wish->local, &source->ip)) ||
	    (wish->transport && wish->transport != source->transport))
		return FILTER_LINK;
	return FILTERS_PASSED;
}

/* Higher is better, and each line outweighs all that follow it. */
static unsigned int merit(const struct rdx_wish *wish, const struct rdx_source *source)
{
	const struct in6_addr *near = wish->near;
	sa_family_t family = near ? rdx_ip_family(near) : AF_INET;
	unsigned int score = near && ipv6_addr_equal(near, &source->ip);

	score = 2 * score + (near && rdx_source_is_near(source, near));
	score = 2 * score + (rdx_ip_family(&source->ip) == family);
	score = 2 * score + source->port.active;
	score = 2 * score + !rdx_ip_is_link_local(&source->ip);
	return 2 * score + (source->transport != RDMAXPORT_TRANSPORT_ROCE_V1);
}

static bool is_on_port(const struct rdx_source *source, const struct rdx_port *port)
{
	return source->port.number == port->number && !strcmp(source->port.device, port->device);
}

static void list_ports(const struct rdx_survey *survey, struct rdx_why *why)
{
	unsigned int i, j;

	rdx_why_add(why, survey->port_count ? "; there are" : "; this host has no RDMA device");
	for (i = 0; i < survey->port_count; i++) {
		const struct rdx_port *port = &survey->ports[i];

		rdx_why_add(why, "%s %s port %u", i ? "," : "", port->device, port->number);
		for (j = 0; j < survey->source_count; j++) {
			if (is_on_port(&survey->sources[j], port)) {
				rdx_why_add(why, " (%s)", survey->sources[j].netdev);
				break;
			}
		}
	}
}

static void list_sources(const struct rdx_survey *survey, const struct rdx_port *port,
			 struct rdx_why *why)
{
	char text[RDX_GID_TEXT_SIZE];
	unsigned int i, listed = 0;

	rdx_why_add(why, "; %s port %u has", port->device, port->number);
	for (i = 0; i < survey->source_count; i++) {
		const struct rdx_source *source = &survey->sources[i];
		bool ib = source->transport == RDMAXPORT_TRANSPORT_INFINIBAND;

		if (!is_on_port(source, port))
			continue;
		rdx_why_add(why, listed++ ? ", " : " ");
		if (source->gid_index != RDMAXPORT_UNKNOWN)
			rdx_why_add(why, "GID %d = ", source->gid_index);
		rdx_why_add(why, "%s (%s, %s)", rdx_gid_text(ib ? &source->gid : &source->ip, text),
			    rdx_transport_name(source->transport), source->netdev);
	}
	if (!listed)
		rdx_why_add(why, " no address in this network namespace");
}

static void add_setting(struct rdx_why *why, const struct rdx_settings *settings, enum rdx_key key)
{
	rdx_why_add(why, "%s=%s", rdx_key_name(key), settings->text[key]);
}

/* @key matched no source that the filters before it had left. */
static int explain_gid(const struct rdx_settings *settings, enum rdx_key key, struct rdx_why *why)
{
	add_setting(why, settings, key);
	if (key != RDX_KEY_gid_index && settings->gid_index != RDX_AUTO) {
		rdx_why_add(why, " contradicts ");
		add_setting(why, settings, RDX_KEY_gid_index);
	} else if (key == RDX_KEY_roce_version && !ipv6_addr_any(&settings->local_gid)) {
		rdx_why_add(why, " contradicts ");
		add_setting(why, settings, RDX_KEY_local_gid);
	} else {
		rdx_why_add(why, key == RDX_KEY_gid_index ?
					 " is an empty slot, or another netdev's" :
					 " matches no GID");
	}
	return -ENXIO;
}

static int explain_port(const struct rdx_wish *wish, enum filter stop, const struct rdx_port *port,
			struct rdx_why *why)
{
	const struct rdx_settings *settings = wish->settings;

	switch (stop) {
	case FILTER_HAS_VERSION:
		add_setting(why, settings, RDX_KEY_roce_version);
		rdx_why_add(why, " cannot be used, because %s does not speak it", port->device);
		return -EINVAL;
	case FILTER_HAS_GIDS:
		add_setting(why, settings,
			    settings->gid_index != RDX_AUTO ? RDX_KEY_gid_index :
							      RDX_KEY_local_gid);
		rdx_why_add(why, " cannot be used, because iWARP has no GIDs");
		return -EINVAL;
	case FILTER_HAS_SL:
		add_setting(why, settings, RDX_KEY_sl);
		rdx_why_add(why, " cannot be used, because iWARP has no service levels");
		return -EINVAL;
	case FILTER_HAS_SRQ:
		return rdx_refuse(why, -EINVAL, "srq=on cannot be used, because %s",
				  port->transports & BIT(RDMAXPORT_TRANSPORT_IWARP) ?
				  "on iWARP a SEND that finds the queue empty breaks its link" :
				  "the device has no shared receive queues");
	case FILTER_SEND_QUEUE:
		add_setting(why, settings, RDX_KEY_send_buffers);
		rdx_why_add(why, " is more than the device's %d",
			    (int)port->max_queue - RDX_OTHER_REQUESTS);
		return -EINVAL;
	case FILTER_RECEIVE_QUEUE:
		add_setting(why, settings, RDX_KEY_receive_queue_len);
		rdx_why_add(why, " is more than the device's %d",
			    longest_receive_queue(settings, port));
		return -EINVAL;
	case FILTER_TABLE_SIZE:
		add_setting(why, settings, RDX_KEY_gid_index);
		rdx_why_add(why, " is past the end of a table of %u", port->table_size);
		return -EINVAL;
	case FILTER_GID_INDEX:
		return explain_gid(settings, RDX_KEY_gid_index, why);
	case FILTER_LOCAL_GID:
		return explain_gid(settings, RDX_KEY_local_gid, why);
	case FILTER_VERSION:
		return explain_gid(settings, RDX_KEY_roce_version, why);
	case FILTER_LINK:
		return rdx_refuse(why, -ENXIO, "the settings exclude that port, address or version");
	default:
		return rdx_refuse(why, -ENXIO, "the settings leave no %saddress to send from",
				  !wish->family ? "" : wish->family == AF_INET ? "IPv4 " : "IPv6 ");
	}
}

static int explain(const struct rdx_survey *survey, const struct rdx_wish *wish, enum filter stop,
		   const struct rdx_port *port, struct rdx_why *why)
{
	const struct rdx_rail *rail = wish->rail;
	int err;

	why->text[0] = '\0';
	if (stop > FILTER_PORT) {
		err = explain_port(wish, stop, port, why);
		if (stop != FILTER_LINK)
			list_sources(survey, port, why);
		return err;
	}

	if (stop == FILTER_PORT && rail->device.kind == RDX_SELECT_ANY)
		err = rdx_refuse(why, -ENXIO, "no device has a port %d", rail->port);
	else if (stop == FILTER_PORT)
		err = rdx_refuse(why, -EINVAL, "%s has no port %d", rail->device.text, rail->port);
	else if (rail->device.kind == RDX_SELECT_ANY)
		err = rdx_refuse(why, -ENXIO, "no device can be used");
	else
		err = rdx_refuse(why, -ENXIO, "no device matches '%s'", rail->device.text);
	list_ports(survey, why);
	return err;
}

/*
 * Returns the best source, which lives in @survey. -ENXIO says that none fits at
 * present, and -EINVAL that none ever can on the devices that the rail names.
 */
const struct rdx_source *rdx_choose(const struct rdx_survey *survey, const struct rdx_wish *wish,
				    struct rdx_why *why)
{
	const struct rdx_source *best = NULL;
	const struct rdx_port *closest = NULL;
	enum filter stop, furthest = FILTER_DEVICE;
	unsigned int i;

	for (i = 0; i < survey->source_count; i++) {
		const struct rdx_source *source = &survey->sources[i];

		stop = filter_source(wish, source);
		if (stop == FILTERS_PASSED && (!best || merit(wish, source) > merit(wish, best)))
			best = source;
		if (stop > furthest) {
			furthest = stop;
			closest = &source->port;
		}
	}
	if (best)
		return best;

	for (i = 0; i < survey->port_count; i++) {
		const struct rdx_port *port = &survey->ports[i];

		stop = filter_port(wish, port, selects_port(&wish->rail->device, port));
		if (stop > furthest) {
			furthest = stop;
			closest = port;
		}
	}
	return ERR_PTR(explain(survey, wish, furthest, closest, why));
}
