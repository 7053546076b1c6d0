// SPDX-License-Identifier: GPL-2.0
/* listeners: where peers can connect. */
#include "cmd/commands.h"
#include "host/describe.h"
#include "host/module.h"

int run_listeners(const struct invocation *call)
{
	static const struct column columns[] = {
		{ "ADDRESS", "address" }, { "PROFILE", "profile" }, { "STATE", "state" },
	};
	const struct rdmaxport_row_listener *row;
	struct rows rows = list_rows(RDMAXPORT_TABLE_LISTENERS, call->option[OPT_PROFILE], row);
	json_object *root = new_object(), *list = put(root, "listeners", new_array());
	char text[ADDRESS_TEXT_SIZE];

	if (!rows.count && other_version())
		complain("this may be incomplete: %s", other_version());
	for_each_row(row, rows) {
		json_object *entry = append_object(list);

		put_text(entry, "address", address_text(&row->address, text));
		put_text(entry, "profile", row->profile);
		put_text(entry, "state", row->flags & RDMAXPORT_LISTENER_DOWN ? "down" : "up");
	}
	if (call->option[OPT_JSON])
		print_json(root);
	else if (rows.count)
		print_table(list, columns, ARRAY_SIZE(columns));
	else
		puts("No listeners.");
	return STATUS_DONE;
}
