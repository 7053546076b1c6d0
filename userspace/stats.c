// SPDX-License-Identifier: GPL-2.0
/* stats: the counters, in total and for each conn. */
#include <stdio.h>
#include <stdlib.h>

#include "cfg.h"

/* More would not fit a screen. */
#define MAX_CONN_COLUMNS 8

static void print_stats(json_object *totals, json_object *conns)
{
	struct column columns[2 + MAX_CONN_COLUMNS] = { { "COUNTER", "name" },
							{ "TOTAL", "total" } };
	size_t count = json_object_array_length(conns);
	size_t shown = count > MAX_CONN_COLUMNS ? MAX_CONN_COLUMNS : count;
	char titles[MAX_CONN_COLUMNS][32];
	json_object *rows = new_array();

	for (size_t i = 0; i < shown; i++) {
		snprintf(titles[i], sizeof(titles[i]), "CONN %s",
			 field(json_object_array_get_idx(conns, i), "conn"));
		columns[2 + i] = (struct column){ titles[i], titles[i] };
	}

	json_object_object_foreach(totals, name, total) {
		json_object *row = append_object(rows);

		put_text(row, "name", name);
		put(row, "total", json_object_get(total));
		for (size_t i = 0; i < shown; i++)
			put_text(row, titles[i], field(json_object_array_get_idx(conns, i), name));
	}
	print_table(rows, columns, 2 + shown);
	if (shown < count)
		printf("%zu more conns are in the totals; --json lists them all.\n", count - shown);
	json_object_put(rows);
}

int run_stats(const struct invocation *call)
{
	const struct rdmaxport_row_counter *row;
	struct rows rows = list_rows(RDMAXPORT_TABLE_COUNTERS, call->option[OPT_PROFILE], row);
	json_object *root = new_object(), *totals = put(root, "totals", new_object());
	json_object *conns = put(root, "conns", new_array()), *current = totals;
	uint64_t conn = 0;

	for_each_row(row, rows) {
		if (row->conn != conn) {
			conn = row->conn;
			current = append_object(conns);
			put_count(current, "conn", conn);
		}
		put_count(current, row->name, row->value);
	}

	if (call->option[OPT_JSON])
		print_json(root);
	else
		print_stats(totals, conns);
	json_object_put(root);
	free(rows.items);
	return STATUS_DONE;
}
