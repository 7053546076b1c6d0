// SPDX-License-Identifier: GPL-2.0
/* Making up hosts and settings for tests. */
#include <linux/inet.h>
#include <net/ipv6.h>

#include "hosts.h"

static void *allocate(struct kunit *test, size_t size)
{
	void *memory = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, memory);
	return memory;
}

struct in6_addr host_ip(struct kunit *test, const char *text)
{
	struct in6_addr ip;

	if (strchr(text, ':'))
		KUNIT_ASSERT_TRUE(test, in6_pton(text, -1, ip.s6_addr, -1, NULL));
	else
		ipv6_addr_set_v4mapped(in_aton(text), &ip);
	return ip;
}

struct rdx_snapshot *host_new(struct kunit *test)
{
	struct rdx_snapshot *host = allocate(test, sizeof(*host));

	host->ports = allocate(test, 8 * sizeof(*host->ports));
	host->sources = allocate(test, 32 * sizeof(*host->sources));
	return host;
}

struct rdx_port *host_port(struct rdx_snapshot *host, const char *device, u32 number,
			   u32 transports)
{
	struct rdx_port *port = &host->ports[host->port_count++];

	strscpy(port->device, device, sizeof(port->device));
	port->number = number;
	port->transports = transports;
	port->table_size = 256;
	port->max_queue = 4096;
	port->max_completions = 6000;
	port->max_shared = 8192;
	port->active = true;
	return port;
}

/* Adds to the latest port. Subnets are /24 and /64. */
struct rdx_source *host_source(struct kunit *test, struct rdx_snapshot *host, int index,
			       enum rdmaxport_transport transport, const char *ip,
			       const char *netdev)
{
	struct rdx_source *source = &host->sources[host->source_count++];

	source->port = host->ports[host->port_count - 1];
	source->gid_index = index;
	source->transport = transport;
	source->ip = host_ip(test, ip);
	source->gid = source->ip;
	source->prefix_len = ipv6_addr_v4mapped(&source->ip) ? 120 : 64;
	strscpy(source->netdev, netdev, sizeof(source->netdev));
	if (strchr(netdev, '.'))
		strscpy(source->lower, netdev, strchr(netdev, '.') - netdev + 1);
	return source;
}

/* @words is "key=value;key=value". */
int host_try_settings(struct kunit *test, const char *words, struct rdx_settings **settings,
		      struct rdx_error *error)
{
	char *rest = allocate(test, strlen(words) + 1), *value;
	int err = 0;

	strscpy(rest, words, strlen(words) + 1);
	*settings = allocate(test, sizeof(**settings));
	rdx_settings_init(*settings);
	while (err >= 0 && (value = strsep(&rest, ";")) && *value) {
		const char *key = strsep(&value, "=");

		err = rdx_settings_parse(*settings, key, value, error);
	}
	return err < 0 ? err : rdx_settings_finish(*settings, error);
}

struct rdx_settings *host_settings(struct kunit *test, const char *words)
{
	struct rdx_settings *settings;
	struct rdx_error error;
	int err = host_try_settings(test, words, &settings, &error);

	KUNIT_ASSERT_EQ_MSG(test, err, 0, "%s: %s", words, error.text);
	return settings;
}
