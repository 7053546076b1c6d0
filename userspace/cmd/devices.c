// SPDX-License-Identifier: GPL-2.0
/* devices: the ports and GID tables as libibverbs sees them, with the module's choice marked. */
#include <endian.h>
#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>

#include "cmd/commands.h"
#include "host/describe.h"
#include "host/module.h"

struct port {
	struct ibv_context *context;
	const char *device;
	uint8_t number;
	struct ibv_port_attr attr;
	struct rows chosen;
};

static bool is_iwarp(const struct port *port)
{
	return port->context->device->transport_type == IBV_TRANSPORT_IWARP;
}

static enum rdmaxport_transport gid_transport(const struct port *port, uint32_t type)
{
	if (is_iwarp(port))
		return RDMAXPORT_TRANSPORT_IWARP;
	if (type == IBV_GID_TYPE_IB)
		return RDMAXPORT_TRANSPORT_INFINIBAND;
	return type == IBV_GID_TYPE_ROCE_V1 ? RDMAXPORT_TRANSPORT_ROCE_V1 :
					      RDMAXPORT_TRANSPORT_ROCE_V2;
}

static bool is_chosen(const struct port *port, int index)
{
	const struct rdmaxport_row_source *row;

	for_each_row(row, port->chosen)
		if (!strcmp(row->source.device, port->device) && row->source.port == port->number &&
		    (row->source.gid_index == index || is_iwarp(port)))
			return true;
	return false;
}

/* Returns the first netdev in the table, which is the port's own. */
static const char *add_gids(const struct port *port, json_object *gids)
{
	char text[ADDRESS_TEXT_SIZE], netdev[IF_NAMESIZE];
	struct ibv_gid_entry entry;

	for (int index = 0; index < port->attr.gid_tbl_len; index++) {
		json_object *gid;

		if (ibv_query_gid_ex(port->context, port->number, index, &entry, 0))
			continue;
		gid = append_object(gids);
		put_count(gid, "index", index);
		put_text(gid, "gid", gid_text(entry.gid.raw, text));
		put_text(gid, "transport", transport_name(gid_transport(port, entry.gid_type)));
		put_text(gid, "netdev", if_indextoname(entry.ndev_ifindex, netdev));
		put_flag(gid, "chosen", is_chosen(port, index));
	}
	return json_object_get_string(json_object_object_get(json_object_array_get_idx(gids, 0),
							     "netdev"));
}

/* The kernel works the rate out from the width and the speed, and so knows new ones. */
static void put_rate(json_object *object, const struct port *port)
{
	char *path, line[64];
	FILE *file;

	if (asprintf(&path, "%s/ports/%u/rate", port->context->device->ibdev_path, port->number) <
	    0)
		must(NULL);
	file = fopen(path, "re");
	if (file && fgets(line, sizeof(line), file))
		put_real(object, "rate_gbit", strtod(line, NULL));
	else
		put(object, "rate_gbit", NULL);
	if (file)
		fclose(file);
	free(path);
}

static void add_port(const struct port *port, json_object *object)
{
	static const char *const states[] = {
		[IBV_PORT_DOWN] = "down", [IBV_PORT_INIT] = "init", [IBV_PORT_ARMED] = "armed",
		[IBV_PORT_ACTIVE] = "active", [IBV_PORT_ACTIVE_DEFER] = "active-defer",
	};
	uint64_t guid = be64toh(ibv_get_device_guid(port->context->device));
	json_object *gids = new_array();
	char text[24];

	snprintf(text, sizeof(text), "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
		 (uint16_t)(guid >> 32), (uint16_t)(guid >> 16), (uint16_t)guid);
	put_text(object, "device", port->device);
	put_count(object, "port", port->number);
	put_text(object, "guid", text);
	put_text(object, "netdev", add_gids(port, gids));
	put_text(object, "state",
		 port->attr.state < ARRAY_SIZE(states) ? states[port->attr.state] : NULL);
	put_rate(object, port);
	put_known(object, "mtu", port->attr.active_mtu ? 128 << port->attr.active_mtu : -1);
	put(object, "gids", gids);
}

static bool add_device(struct ibv_device *device, struct rows chosen, json_object *ports)
{
	struct port port = { ibv_open_device(device), ibv_get_device_name(device),
			     .chosen = chosen };
	struct ibv_device_attr attr;
	int err = port.context ? ibv_query_device(port.context, &attr) : errno;

	for (int number = 1; !err && number <= attr.phys_port_cnt; number++) {
		port.number = number;
		err = ibv_query_port(port.context, number, &port.attr);
		if (!err)
			add_port(&port, append_object(ports));
	}
	if (err)
		complain("cannot query %s: %s", port.device, strerror(err));
	if (port.context)
		ibv_close_device(port.context);
	return !err;
}

static void print_ports(json_object *ports)
{
	static const struct column columns[] = {
		{ "GID", "index" }, { "ADDRESS", "gid" }, { "TRANSPORT", "transport" },
		{ "NETDEV", "netdev" }, { "CHOSEN", "chosen" },
	};

	if (!json_object_array_length(ports))
		puts("No RDMA devices. If there should be some, are ib_uverbs and their driver loaded?");
	for (size_t i = 0; i < json_object_array_length(ports); i++) {
		json_object *port = json_object_array_get_idx(ports, i);

		printf("%s%s port %s: %s, netdev %s, %s Gbit/s, MTU %s, GUID %s\n", i ? "\n" : "",
		       field(port, "device"), field(port, "port"), field(port, "state"),
		       field(port, "netdev"), field(port, "rate_gbit"), field(port, "mtu"),
		       field(port, "guid"));
		print_table(json_object_object_get(port, "gids"), columns, ARRAY_SIZE(columns));
	}
}

int run_devices(const struct invocation *call)
{
	json_object *root = new_object(), *ports = put(root, "ports", new_array());
	struct ibv_device **devices = ibv_get_device_list(NULL);
	const struct rdmaxport_row_source *row;
	struct rows chosen = {};
	bool complete = true;

	if (module_is_loaded() || call->option[OPT_PROFILE])
		chosen = list_rows(RDMAXPORT_TABLE_SOURCES, existing_profile(call), row);
	for (struct ibv_device **device = devices; device && *device; device++)
		complete &= add_device(*device, chosen, ports);

	if (call->option[OPT_JSON])
		print_json(root);
	else
		print_ports(ports);
	if (devices)
		ibv_free_device_list(devices);
	free(chosen.items);
	json_object_put(root);
	return complete ? STATUS_DONE : STATUS_FAILED;
}
