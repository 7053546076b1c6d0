// SPDX-License-Identifier: GPL-2.0
/* Reading and changing the module's Ceph destinations. Only the module parses their text. */
#include "destinations.h"

/* Appends to an array, and returns the new entry. */
json_object *put_destination(json_object *destinations, const char *text, const char *profile,
			     bool cm, uint32_t buffer_size)
{
	json_object *entry = append_object(destinations);

	put_text(entry, "destination", text);
	put_text(entry, "profile", profile);
	put_flag(entry, "cm", cm);
	put_count(entry, "buffer_size", buffer_size);
	return entry;
}

/* An array, which is empty without the module. */
json_object *destinations_listed(bool with_state)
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
		const struct rdmaxport_ceph_destination *terms = &rows[i].terms;
		json_object *entry = put_destination(listed, terms->destination, terms->profile,
						     terms->flags & RDMAXPORT_CEPH_CM,
						     terms->buffer_size);

		if (!with_state)
			continue;
		put_count(entry, "links", rows[i].links);
		put_text(entry, "problem", rows[i].problem);
	}
	return listed;
}

/* Loads the module if there is a change. Returns 0 or an errno. */
int destinations_change(const struct destination_changes *changes, uint32_t flags,
			struct rdmaxport_ioc_header *refusal)
{
	struct rdmaxport_ioc_ceph_set set = {
		.header.flags = flags,
		.changes = (uintptr_t)changes->each,
		.count = changes->count,
		.change_size = sizeof(changes->each[0]),
	};
	int err = 0;

	if (set.count)
		err = request(ceph_device(), RDMAXPORT_IOC_CEPH_SET, &set.header, sizeof(set));
	*refusal = set.header;
	return err;
}
