// SPDX-License-Identifier: GPL-2.0
/* The totals in Prometheus's text format. Conns come and go, so no series is one conn's. */
#include <stdlib.h>

#include "cmd/commands.h"
#include "host/describe.h"
#include "host/module.h"

static void print_label(FILE *to, const char *name, const char *value)
{
	char *valid = as_utf8(value);

	fprintf(to, "%s=\"", name);
	for (const char *c = valid; *c; c++)
		fprintf(to, *c == '\n' ? "\\n" : *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
	fputc('"', to);
	free(valid);
}

static void print_totals(const char *profile)
{
	const struct rdmaxport_row_counter *row;
	struct rows rows = list_rows(RDMAXPORT_TABLE_COUNTERS, profile, row);

	for_each_row(row, rows) {
		bool gauge = row->flags & RDMAXPORT_COUNTER_GAUGE;
		const char *suffix = gauge ? "" : "_total";

		if (row->conn)
			continue;
		printf("# HELP rdmaxport_%s%s The host's %s, %s.\n", row->name, suffix, row->name,
		       gauge ? "at present" : "since the module was loaded");
		printf("# TYPE rdmaxport_%s%s %s\n", row->name, suffix,
		       gauge ? "gauge" : "counter");
		printf("rdmaxport_%s%s %llu\n", row->name, suffix, row->value);
	}
	free(rows.items);
}

/* Adds one to the series with these labels, of which there are a name and a value for each. */
static void count_in(json_object *series, const char *const *labels, size_t count)
{
	char *key = NULL;
	size_t length;
	FILE *to = must(open_memstream(&key, &length));

	for (size_t i = 0; i < count; i += 2) {
		fputs(i ? "," : "", to);
		print_label(to, labels[i], labels[i + 1]);
	}
	fclose(to);
	put_count(series, key, json_object_get_uint64(json_object_object_get(series, key)) + 1);
	free(key);
}

static void print_gauge(const char *name, const char *help, json_object *series)
{
	printf("# HELP rdmaxport_%s %s\n# TYPE rdmaxport_%s gauge\n", name, help, name);
	json_object_object_foreach(series, labels, value)
		printf("rdmaxport_%s{%s} %s\n", name, labels, json_object_get_string(value));
	json_object_put(series);
}

void print_prometheus(const char *profile)
{
	const struct rdmaxport_row_conn *conn;
	const struct rdmaxport_row_link *link;
	struct rows conns = list_rows(RDMAXPORT_TABLE_CONNS, profile, conn);
	struct rows links = list_rows(RDMAXPORT_TABLE_LINKS, profile, link);
	json_object *by_state = new_object(), *by_port = new_object();

	for_each_row(conn, conns) {
		const char *const labels[] = { "profile", conn->profile, "state",
					       conn_state_name(conn->state) ?: "unknown" };

		count_in(by_state, labels, ARRAY_SIZE(labels));
	}
	for_each_row(link, links) {
		char port[16];
		const char *const labels[] = { "device", link->source.device, "port", port,
					       "netdev", link->source.netdev };

		snprintf(port, sizeof(port), "%u", link->source.port);
		count_in(by_port, labels, ARRAY_SIZE(labels));
	}
	print_totals(profile);
	print_gauge("conns", "Conns in each state.", by_state);
	print_gauge("links", "Links that are up on each port.", by_port);
	free(links.items);
	free(conns.items);
}
