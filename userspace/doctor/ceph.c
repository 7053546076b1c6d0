// SPDX-License-Identifier: GPL-2.0
/* The profile's Ceph destinations. */
#include <string.h>

#include "destinations.h"
#include "doctor.h"

void check_destinations(struct doctor *doctor)
{
	/* A problem that was left by a client which has gone hurts nobody. */
	bool has_client = host_text("/sys/module/libceph/initstate");
	json_object *listed;

	if (ceph_is_hidden())
		return report(doctor, UNKNOWN, "ceph", NULL, NULL, "rdmaxport_ceph " HIDDEN_DEVICE);
	listed = destinations_listed(true);
	for (size_t i = 0; i < json_object_array_length(listed); i++) {
		json_object *entry = json_object_array_get_idx(listed, i);
		const char *name = field(entry, "destination");
		const char *problem = text_at(entry, "problem");

		if (strcmp(field(entry, "profile"), doctor->profile))
			continue;
		if (problem && has_client)
			report(doctor, WARNING, "ceph", name, "rdmaxport-cfg ceph list",
			       "the last link failed: %s", problem);
		else
			report(doctor, OK, "ceph", name, NULL, "links that are up: %s",
			       field(entry, "links"));
	}
}
