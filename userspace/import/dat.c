// SPDX-License-Identifier: GPL-2.0
/* import dat: uDAPL's registry, dat.conf. */
#include <ifaddrs.h>
#include <netdb.h>
#include <string.h>

#include "host/sysfs.h"
#include "import.h"

enum { NAME, API, THREADS, DEFAULT, LIBRARY, VERSION_OF_LIBRARY, ADAPTER, PLATFORM, FIELDS };

struct entry {
	const char *name;
	const char *device;
	long long port;		/* 0 if @device is a netdev, an address or a host */
	bool listed;
};

static const char *parse_entry(char *line, struct entry *entry)
{
	bool typographic = strstr(line, "\u201c") || strstr(line, "\u201d");
	char *fields[FIELDS], *adapter[2];
	int count = split_words(line, "\"", fields, FIELDS);
	bool by_address;

	*entry = (struct entry){};
	if (!count)
		return NULL;
	if (count != FIELDS && typographic)
		return "it has typographic quotes";
	if (count < 0)
		return "a quote is not closed";
	if (count != FIELDS)
		return text_of("it has %d fields, not %d%s", count, FIELDS,
			       count % FIELDS ? "" : "; put each entry on its own line");
	if (!list_has("default nondefault", fields[DEFAULT]))
		return text_of("'%s' is neither default nor nondefault", fields[DEFAULT]);

	by_address = strstr(fields[LIBRARY], "daplofa") || strstr(fields[LIBRARY], "daplcma");
	count = split_words(fields[ADAPTER], "", adapter, ARRAY_SIZE(adapter));
	if (count < 1 || (!is_device_name(adapter[0]) && !is_ip_address(adapter[0])))
		return "its adapter is no device, address or host";
	if (!by_address && (count < 2 || !whole_number(adapter[1], &entry->port) ||
			    entry->port < 1 || entry->port > UINT8_MAX))
		return "its adapter has no port from 1 to 255";
	entry->name = fields[NAME];
	entry->device = adapter[0];
	entry->listed = !strcmp(fields[DEFAULT], "default");
	return NULL;
}

/* A dot before digits alone is a VLAN's. */
static bool is_host_name(const struct entry *entry)
{
	const char *dot = strrchr(entry->device, '.');

	return !entry->port && !is_ip_address(entry->device) && dot &&
	       dot[1 + strspn(dot + 1, "0123456789")];
}

static const char *numeric(const struct sockaddr *address)
{
	char text[NI_MAXHOST] = "";

	if (address)
		getnameinfo(address, sizeof(struct sockaddr_in6), text, sizeof(text), NULL, 0,
			    NI_NUMERICHOST);
	return text_of("%s", text);
}

/* The netdev that has an address, or NULL. */
static const char *netdev_of(const char *ip)
{
	static struct ifaddrs *addresses;

	if (!addresses && getifaddrs(&addresses))
		return NULL;
	for (const struct ifaddrs *a = addresses; a; a = a->ifa_next)
		if (!strcasecmp(numeric(a->ifa_addr), ip))
			return a->ifa_name;
	return NULL;
}

static bool is_here(const struct entry *entry)
{
	if (entry->port)
		return host_text(text_of(RDMA_CLASS "%s/ports/%lld/state", entry->device,
					 entry->port));
	if (!is_ip_address(entry->device))
		return host_text(text_of(NET_CLASS "%s/mtu", entry->device));
	return netdev_of(entry->device);
}

static const char *meaning(const struct entry *entry)
{
	if (entry->port)
		return text_of("RDMA device %s, port %lld", entry->device, entry->port);
	return text_of("%s %s", is_ip_address(entry->device) ? "address" :
		       is_host_name(entry) ? "host name" : "netdev", entry->device);
}

static const char *rail_of(struct import *import, const struct entry *entry)
{
	struct addrinfo *found;
	int err;

	if (entry->port)
		return text_of("%s/%lld", entry->device, entry->port);
	if (!is_host_name(entry))
		return text_of(is_ip_address(entry->device) ? "[%s]" : "%s", entry->device);
	err = getaddrinfo(entry->device, NULL, NULL, &found);
	if (err)
		import_refuse(import, "cannot find the host '%s': %s", entry->device,
			      gai_strerror(err));
	return text_of("[%s]", numeric(found->ai_addr));
}

/* A registry names one port in several ways, for several providers. */
static const char *port_of(const char *rail)
{
	const char *netdev = *rail != '[' ? rail :
			     netdev_of(text_of("%.*s", (int)strlen(rail) - 2, rail + 1));

	return (netdev && !strchr(netdev, '/') ? rdma_port_of(netdev) : NULL) ?: rail;
}

/* @taken has the rail of each port. */
static void add_rail(struct import *import, const struct entry *entry, json_object *taken)
{
	const char *rail = rail_of(import, entry), *rails = text_at(import->settings, "rails");
	const char *earlier = text_at(taken, port_of(rail));

	remark(import, TAKEN, entry->name, "%s is the rail %s", meaning(entry), earlier ?: rail);
	if (earlier)
		return;
	put_text(taken, port_of(rail), rail);
	if (json_object_object_length(taken) > MAX_RAILS)
		import_refuse(import, "there can be at most %d rails; choose with --entry",
			      MAX_RAILS);
	put_text(import->settings, "rails", rails ? text_of("%s,%s", rails, rail) : rail);
}

static bool is_named(const char *wanted, const char *name)
{
	return strcasestr(text_of(",%s,", wanted), text_of(",%s,", name));
}

static bool has_entry(json_object *entries, const char *wanted)
{
	const char *name;

	for_each_name(name, entries)
		if (!strcasecmp(name, wanted))
			return true;
	return false;
}

/* Distributions list dozens of devices, so without --entry only this host's are taken. */
void import_dat(struct import *import)
{
	const char *wanted = import->call->option[OPT_ENTRY], *problem;
	char *line, *names = wanted ? must(strdup(wanted)) : NULL;
	json_object *taken = new_object();
	struct entry entry;

	while ((line = text_line(&import->text))) {
		problem = parse_entry(line, &entry);
		import->broken |= !!problem;
		if (problem)
			remark(import, IGNORED, "the line", "%s", problem);
		if (!entry.name)
			continue;

		put_text(import->source, as_utf8(entry.name), meaning(&entry));
		if (wanted ? is_named(wanted, entry.name) : entry.listed && is_here(&entry))
			add_rail(import, &entry, taken);
		else if (!entry.listed)
			remark(import, IGNORED, entry.name, "%s is nondefault", meaning(&entry));
		else
			remark(import, NOTE, entry.name, "%s is left out%s", meaning(&entry),
			       wanted ? "" : is_host_name(&entry) ? "; --entry looks it up" :
			       ", because this host lacks it; --entry takes it all the same");
	}

	import->text.line = 0;
	while ((line = strsep(&names, ",")))
		if (!has_entry(import->source, as_utf8(line)))
			import_refuse(import, "no entry is called '%s'", line);
}
