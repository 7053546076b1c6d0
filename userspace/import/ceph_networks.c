// SPDX-License-Identifier: GPL-2.0
/* import ceph: each subnet of an RDMA public network becomes a Ceph destination. */
#include <arpa/inet.h>
#include <string.h>

#include "ceph.h"
#include "destinations.h"

/* Ceph lets a subnet have host bits, and the module does not. Returns NULL if it is no subnet. */
static const char *subnet_of(const char *text)
{
	char *rest = text_of("%s", text), *address = strsep(&rest, "/"), name[INET6_ADDRSTRLEN];
	int family = strchr(address, ':') ? AF_INET6 : AF_INET;
	unsigned int bits = family == AF_INET ? 32 : 128;
	uint8_t bytes[16];
	uint64_t length;

	if (!rest || !read_number(rest, false, &length) || length > bits ||
	    !inet_pton(family, address, bytes))
		return NULL;
	for (unsigned int bit = length; bit < bits; bit++)
		bytes[bit / 8] &= ~(0x80 >> bit % 8);
	return text_of("%s/%ju", inet_ntop(family, bytes, name, sizeof(name)), (uintmax_t)length);
}

static void add_subnets(struct ceph *ceph, const struct ceph_value *v, const char *profile)
{
	char *rest = text_of("%s", v->text), *word;
	struct import *import = ceph->import;
	json_object *seen = new_object();

	while ((word = strsep(&rest, ",; \t"))) {
		const char *subnet = subnet_of(word);

		if (*word && !subnet)
			import_refuse(import, "%s has '%s', which is not ADDRESS/LENGTH", v->name,
				      word);
		if (!subnet || text_at(seen, subnet))
			continue;
		put_flag(seen, subnet, true);
		if (json_object_object_length(seen) > RDMAXPORT_CEPH_MAX_DESTINATIONS)
			import_refuse(import, "%s has more than %d subnets", v->name,
				      RDMAXPORT_CEPH_MAX_DESTINATIONS);
		put_destination(import->destinations, subnet, profile, ceph->values[CEPH_CM].number,
				ceph->values[CEPH_BUFFER_SIZE].number);
		remark(import, CONVERTED, v->name, "%s is a Ceph destination, so krbd and CephFS use RDMA there",
		       subnet);
		if (!strcmp(strchr(subnet, '/'), "/0"))
			remark(import, WARNING, v->name, "%s also holds the daemons of every other cluster",
			       subnet);
	}
}

void convert_public_network(struct ceph *ceph)
{
	const struct ceph_value *v = about(ceph, CEPH_PUBLIC_NETWORK);
	long long size = ceph->values[CEPH_BUFFER_SIZE].number;
	bool cm = ceph->values[CEPH_CM].number;
	struct import *import = ceph->import;
	const char *profile = import->call->option[OPT_PROFILE];

	if (!profile)
		profile = json_object_object_get(import->profiles, "public") ? "public" : "default";
	if (size < RDMAXPORT_CEPH_MIN_BUFFER_SIZE || size > RDMAXPORT_CEPH_MAX_BUFFER_SIZE)
		return remark(import, WARNING, v->name, "it gives no Ceph destination, whose buffers are from %uK to %uK, not %lld bytes; keep krbd and CephFS off this cluster",
			      RDMAXPORT_CEPH_MIN_BUFFER_SIZE >> 10,
			      RDMAXPORT_CEPH_MAX_BUFFER_SIZE >> 10, size);

	add_subnets(ceph, v, profile);
	if (!json_object_array_length(import->destinations))
		remark(import, WARNING, v->name, "it is not set; before krbd or CephFS is used, run 'rdmaxport-cfg ceph add SUBNET --profile %s --buffer-size %lld%s'",
		       profile, size, cm ? " --cm" : "");
	if (cm != is_iwarp(ceph))
		remark(import, WARNING, v->name, "Ceph's daemons need cm = true with type = iwarp, or neither");
}
