/* SPDX-License-Identifier: GPL-2.0 */
/* The list of Ceph destinations that rdmaxport_ceph keeps. */
#ifndef DESTINATIONS_H
#define DESTINATIONS_H

#include "config/config.h"
#include "rdmaxport_ceph.h"

/* One request, which the module carries out whole or not at all. */
struct destination_changes {
	struct rdmaxport_ceph_destination each[RDMAXPORT_CEPH_MAX_DESTINATIONS];
	size_t count;
};

/* destinations.c */
json_object *put_destination(json_object *destinations, const char *text, const char *profile,
			     bool cm, uint32_t buffer_size);
json_object *destinations_listed(bool with_state);
json_object *daemons_listed(void);
void destinations_sort(json_object *destinations);
bool destinations_hold(json_object *destinations, const char *address, unsigned int port);
int destinations_change(const struct destination_changes *changes, uint32_t flags,
			struct rdmaxport_ioc_header *refusal);

/* destinations_plan.c */
void destinations_plan(const struct config *config, bool whole,
		       struct destination_changes *changes);
struct destination_changes destinations_added(const struct destination_changes *changes);
void destinations_tell_deleted(const struct destination_changes *changes, bool dry_run);

#endif
