// SPDX-License-Identifier: GPL-2.0
/* Reading and changing the module's Ceph destinations. Only the module parses their text. */
#include "destinations.h"

/* An array, which is empty without the module. */
json_object *destinations_listed(void)
{
	static struct rdmaxport_row_ceph rows[RDMAXPORT_CEPH_MAX_DESTINATIONS];
	struct rdmaxport_ioc_ceph_list list = {
		.rows = (uintptr_t)rows,
		.row_size = sizeof(rows[0]),
		.capacity = ARRAY_SIZE(rows),
	};
	json_object *listed = new_array();
	int err;

	if (!ceph_is_loaded())
		return listed;
	err = request(ceph_device(), RDMAXPORT_IOC_CEPH_LIST, &list.header, sizeof(list));
	if (err)
		die_of_request(err, &list.header);
	if (list.count > list.capacity)
		die(STATUS_FAILED, "the module has %u Ceph destinations; is it newer than this tool?",
		    list.count);

	for (size_t i = 0; i < list.count; i++) {
		json_object *entry = append_object(listed);

		put_text(entry, "destination", rows[i].terms.destination);
		put_text(entry, "profile", rows[i].terms.profile);
		put_flag(entry, "cm", rows[i].terms.flags & RDMAXPORT_CEPH_CM);
		put_count(entry, "buffer_size", rows[i].terms.buffer_size);
		put_count(entry, "links", rows[i].links);
		put_text(entry, "problem", rows[i].problem);
	}
	return listed;
}

/* Loads the module if need be. Returns 0 or an errno. */
int destinations_change(const struct rdmaxport_ceph_destination *changes, size_t count,
			uint32_t flags, struct rdmaxport_ioc_header *refusal)
{
	struct rdmaxport_ioc_ceph_set set = {
		.header.flags = flags,
		.changes = (uintptr_t)changes,
		.count = count,
		.change_size = sizeof(changes[0]),
	};
	int err = request(ceph_device(), RDMAXPORT_IOC_CEPH_SET, &set.header, sizeof(set));

	*refusal = set.header;
	return err;
}
