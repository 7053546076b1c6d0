// SPDX-License-Identifier: GPL-2.0
/* stats: the counters, in total and for each conn. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "host/module.h"
#include "host/runs.h"

/* More would not fit a screen. */
#define MAX_CONN_COLUMNS 8

static void print_stats(json_object *totals, json_object *rates, json_object *conns)
{
	struct column columns[3 + MAX_CONN_COLUMNS] = {
		{ "COUNTER", "name" }, { "TOTAL", "total" }, { "PER SECOND", "rate" },
	};
	size_t fixed = rates ? 3 : 2;
	size_t count = json_object_array_length(conns);
	size_t shown = count > MAX_CONN_COLUMNS ? MAX_CONN_COLUMNS : count;
	char titles[MAX_CONN_COLUMNS][32];
	json_object *rows = new_array();

	for (size_t i = 0; i < shown; i++) {
		snprintf(titles[i], sizeof(titles[i]), "CONN %s",
			 field(json_object_array_get_idx(conns, i), "conn"));
		columns[fixed + i] = (struct column){ titles[i], titles[i] };
	}

	json_object_object_foreach(totals, name, total) {
		json_object *row = append_object(rows);

		put_text(row, "name", name);
		put(row, "total", json_object_get(total));
		put_text(row, "rate", text_at(rates, name));
		for (size_t i = 0; i < shown; i++)
			put_text(row, titles[i], field(json_object_array_get_idx(conns, i), name));
	}
	print_table(rows, columns, fixed + shown);
	if (shown < count)
		printf("%zu more conns are in the totals; --json lists them all.\n", count - shown);
	json_object_put(rows);
}

/* With the totals of @seconds ago in @earlier, it adds how fast each counter has risen. */
static json_object *take_sample(const char *profile, json_object *earlier, double seconds)
{
	const struct rdmaxport_row_counter *row;
	struct rows rows = list_rows(RDMAXPORT_TABLE_COUNTERS, profile, row);
	json_object *root = new_object(), *totals = put(root, "totals", new_object());
	json_object *conns = put(root, "conns", new_array()), *current = totals;
	uint64_t conn = 0, before;

	for_each_row(row, rows) {
		if (row->conn != conn) {
			conn = row->conn;
			current = append_object(conns);
			put_count(current, "conn", conn);
		}
		put_count(current, row->name, row->value);
		if (!earlier || conn || (row->flags & RDMAXPORT_COUNTER_GAUGE))
			continue;
		before = json_object_get_uint64(json_object_object_get(earlier, row->name));
		put_real(child(root, "per_second"), row->name, (row->value - before) / seconds);
	}
	free(rows.items);
	return root;
}

static void print_sample(json_object *sample)
{
	print_stats(child(sample, "totals"), json_object_object_get(sample, "per_second"),
		    json_object_object_get(sample, "conns"));
}

static void watch(const struct invocation *call)
{
	unsigned int interval = number_option(call, OPT_SECONDS, 1, MAX_SECONDS, 1);
	uint64_t count = number_option(call, OPT_COUNT, 1, INT64_MAX, UINT64_MAX);
	json_object *last = take_sample(call->option[OPT_PROFILE], NULL, 0), *sample;
	double then = now_ms() / 1e3, now;

	while (count-- && !fflush(stdout)) {
		sleep(interval);
		now = now_ms() / 1e3;
		sample = take_sample(call->option[OPT_PROFILE], child(last, "totals"), now - then);
		if (call->option[OPT_JSON]) {
			puts(json_object_to_json_string_ext(sample, JSON_C_TO_STRING_PLAIN));
		} else {
			fputs(isatty(STDOUT_FILENO) ? "\033[H\033[2J" : "\n", stdout);
			print_sample(sample);
		}
		json_object_put(last);
		last = sample;
		then = now;
	}
	json_object_put(last);
}

int run_stats(const struct invocation *call)
{
	json_object *sample;

	if (!call->option[OPT_WATCH] && (call->option[OPT_SECONDS] || call->option[OPT_COUNT]))
		die(STATUS_REFUSED, "--seconds and --count need --watch");
	if (call->option[OPT_PROMETHEUS] && (call->option[OPT_WATCH] || call->option[OPT_JSON]))
		die(STATUS_REFUSED, "--prometheus goes with neither --watch nor --json");

	if (call->option[OPT_PROMETHEUS]) {
		print_prometheus(call->option[OPT_PROFILE]);
	} else if (call->option[OPT_WATCH]) {
		watch(call);
	} else {
		sample = take_sample(call->option[OPT_PROFILE], NULL, 0);
		if (call->option[OPT_JSON])
			print_json(sample);
		else
			print_sample(sample);
		json_object_put(sample);
	}
	return STATUS_DONE;
}
