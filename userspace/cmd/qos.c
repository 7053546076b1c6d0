// SPDX-License-Identifier: GPL-2.0
/* qos: PFC and the DSCP map on the physical ports under a profile's rails. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "config/config.h"
#include "host/lossless.h"
#include "host/module.h"
#include "host/sysfs.h"

/* A port does not know who set it. This is what was asked for since boot, for "save". */
#define ASKED_PATH text_of("%s/run/rdmaxport-qos.conf", host_root)

json_object *qos_asked(void)
{
	return access(ASKED_PATH, F_OK) ? new_object() : config_read(ASKED_PATH).qos;
}

void qos_remember(json_object *qos)
{
	int err = config_write(ASKED_PATH, &(struct config){ new_object(), qos, new_array() });

	if (err)
		complain("'save' will not know of this QoS: cannot write %s: %s", ASKED_PATH,
			 strerror(err));
}

/* Returns -1 for auto. */
static int dscp_of(const char *profile)
{
	const char *dscp = setting_of(profile, "dscp");

	return strcmp(dscp, "auto") ? atoi(dscp) : -1;
}

/* The Ethernet ports, as keys. A rail that is not there is complained of, and sets @absent. */
static json_object *ports_of(const char *profile, bool *absent)
{
	const struct rdmaxport_row_source *row;
	struct rows rows = list_rows(RDMAXPORT_TABLE_SOURCES, profile, row);
	json_object *ports = new_object();
	const char *port;

	*absent = false;
	for_each_row(row, rows) {
		if (row->problem[0]) {
			complain("rail %u of profile %s has no port for QoS at present: %s",
				 row->rail, profile, row->problem);
			*absent = true;
		} else if (row->source.transport != RDMAXPORT_TRANSPORT_INFINIBAND) {
			for_each_name(port, physical_ports(row->source.netdev))
				put(ports, port, NULL);
		}
	}
	free(rows.items);
	return ports;
}

static const char *plan_ports(struct lossless_plan *plan, json_object *ports, int dscp,
			      int priority)
{
	const char *port, *problem = NULL;

	for_each_name(port, ports)
		problem = problem ?: lossless_add(plan, port, dscp, priority);
	return problem;
}

/* For "apply", which passes over rails that are absent. Returns a problem, or NULL. */
const char *qos_replace(json_object *qos, struct lossless_plan *plan)
{
	const char *problem = NULL;
	bool absent;

	json_object_object_foreach(qos, profile, priority)
		problem = problem ?: plan_ports(plan, ports_of(profile, &absent), dscp_of(profile),
						json_object_get_int(priority));
	return problem ?: lossless_commit(plan);
}

/* Keeps the priority that the ports give the DSCP already. With none, it is DSCP / 8. */
static int usual_priority(json_object *ports, int dscp)
{
	uint8_t found = 0;
	const char *port;
	struct dcb dcb;

	for_each_name(port, ports)
		if (!dcb_read(port, &dcb))
			found |= dcb.priorities[dscp];
	if (found & (found - 1))
		die(STATUS_REFUSED, "the ports map DSCP %d to priorities %s; choose with --priority",
		    dscp, priorities_text(found));
	return found ? __builtin_ctz(found) : dscp / 8;
}

static void apply(const struct invocation *call, const char *profile, json_object *root)
{
	int dscp = dscp_of(profile), priority;
	json_object *asked = qos_asked(), *ports;
	struct lossless_plan plan = {};
	const char *problem;
	sigset_t usual;
	bool absent;

	priority = number_option(call, OPT_PRIORITY, 0, PRIORITIES - 1, 0);
	if (dscp < 0)
		die(STATUS_REFUSED, "profile %s has no DSCP to make lossless; try 'rdmaxport-cfg set --profile %s dscp=26'",
		    profile, profile);
	ports = ports_of(profile, &absent);
	if (absent || !json_object_object_length(ports))
		die(STATUS_REFUSED, "%s; nothing has changed",
		    absent ? "a rail is missing" : "InfiniBand is lossless without PFC");
	if (!call->option[OPT_PRIORITY])
		priority = usual_priority(ports, dscp);
	problem = plan_ports(&plan, ports, dscp, priority);
	if (problem)
		die(STATUS_REFUSED, "%s", problem);

	put_known(root, "priority", priority);
	put(root, "changes", lossless_changes(&plan));
	put_flag(root, "applied", !call->option[OPT_DRY_RUN]);
	if (call->option[OPT_DRY_RUN])
		return lossless_warn(&plan);
	usual = hold_signals();
	problem = lossless_commit(&plan);
	if (problem)
		die(plan.err == EPERM ? STATUS_UNAVAILABLE : STATUS_FAILED, "%s", problem);
	put_known(asked, profile, priority);
	qos_remember(asked);
	sigprocmask(SIG_SETMASK, &usual, NULL);
}

static void print_changes(json_object *root, bool dry_run)
{
	static const struct column columns[] = { { "PORT", "netdev" }, { "CHANGE", "change" } };
	json_object *changes = json_object_object_get(root, "changes");

	if (!json_object_array_length(changes)) {
		puts("The ports are set already.");
		return;
	}
	print_table(changes, columns, ARRAY_SIZE(columns));
	if (dry_run)
		puts("Nothing has changed.");
	else
		printf("The switch must map DSCP %s to priority %s too, with PFC. 'rdmaxport-cfg save' keeps this.\n",
		       field(root, "dscp"), field(root, "priority"));
}

static json_object *describe_ports(const char *profile, int dscp)
{
	json_object *list = new_array();
	const char *name;
	struct dcb dcb;
	bool absent;

	for_each_name(name, ports_of(profile, &absent)) {
		json_object *port = append_object(list);
		int err = dcb_read(name, &dcb), priority = dscp < 0 ? -1 : priority_of(&dcb, dscp);

		put_text(port, "netdev", name);
		put_text(port, "trust", err ? NULL : dcb.maps_dscp ? "dscp" : "pcp");
		put_known(port, "priority", priority);
		put_text(port, "pfc", err ? NULL : priorities_text(dcb.pfc.pfc_en));
		put_flag(port, "lossless", priority >= 0 && dcb.pfc.pfc_en & 1 << priority);
		put_text(port, "problem",
			 !err ? NULL : err == EOPNOTSUPP ? "no DCB" : strerror(err));
	}
	return list;
}

int run_qos(const struct invocation *call)
{
	static const struct column columns[] = {
		{ "PORT", "netdev" }, { "TRUST", "trust" }, { "PRIORITY", "priority" },
		{ "PFC ON", "pfc" }, { "LOSSLESS", "lossless" }, { "PROBLEM", "problem" },
	};
	json_object *root = new_object();
	const char *profile;

	if (call->count && strcmp(call->arguments[0], "apply"))
		die(STATUS_REFUSED, "qos takes 'apply' or nothing, not '%s'", call->arguments[0]);
	if (!call->count && (call->option[OPT_PRIORITY] || call->option[OPT_DRY_RUN]))
		die(STATUS_REFUSED, "--priority and --dry-run need 'qos apply'");

	profile = existing_profile(call);
	put_text(root, "profile", profile);
	put_known(root, "dscp", dscp_of(profile));
	if (call->count)
		apply(call, profile, root);
	put(root, "ports", describe_ports(profile, dscp_of(profile)));

	if (call->option[OPT_JSON]) {
		print_json(root);
	} else if (call->count) {
		print_changes(root, call->option[OPT_DRY_RUN]);
	} else {
		printf("Profile %s, DSCP %s\n\n", profile, text_at(root, "dscp") ?: "auto");
		print_table(json_object_object_get(root, "ports"), columns, ARRAY_SIZE(columns));
	}
	return STATUS_DONE;
}
