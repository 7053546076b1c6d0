// SPDX-License-Identifier: GPL-2.0
/*
 * report: the output of the commands that only look, and the module's lines of the kernel's log.
 * None of them reads a secret: settings have only the names of keys.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "host/sysfs.h"

#define SYSLOG_READ_ALL		3
#define SYSLOG_SIZE_BUFFER	10

static const struct section {
	const char *name;
	int (*run)(const struct invocation *call);
	char *argument;
} sections[] = {
	{ "doctor", run_doctor },	{ "settings", run_save, "-" },
	{ "devices", run_devices },	{ "qos", run_qos },
	{ "listeners", run_listeners }, { "conns", run_conns },
	{ "stats", run_stats },		{ "ceph", run_ceph_list },
};

/* A command exits when it cannot go on, so each has a process. An @out of -1 is for people. */
static pid_t start(const struct section *section, int out)
{
	char *argument = section->argument;
	const struct invocation call = { { [OPT_JSON] = out < 0 ? NULL : "" }, &argument,
					 !!argument };
	pid_t child;

	fflush(stdout);
	child = fork();
	if (child < 0)
		die(STATUS_FAILED, "cannot fork");
	if (child)
		return child;
	if (out < 0)
		dup2(STDOUT_FILENO, STDERR_FILENO);
	else
		dup2(out, STDOUT_FILENO);
	exit(section->run(&call));
}

static json_object *gather(const struct section *section)
{
	json_object *output;
	int ends[2];
	pid_t child;

	if (pipe(ends))
		die(STATUS_FAILED, "cannot make a pipe");
	child = start(section, ends[1]);
	close(ends[1]);
	output = json_object_from_fd(ends[0]);
	close(ends[0]);
	waitpid(child, NULL, 0);
	return output;
}

static json_object *versions(void)
{
	static const char *const modules[] = {
		"rdmaxport", "rdmaxport_diag", "rdmaxport_ceph", "rdmaxport_user", "ib_core",
		"mlx_compat",
	};
	json_object *all = new_object();

	put_text(all, "rdmaxport-cfg", VERSION);
	put_text(all, "kernel", host_text("/proc/version"));
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		put_text(all, modules[i],
			 host_text(text_of("/sys/module/%s/version", modules[i])) ?:
			 host_text(text_of("/sys/module/%s/initstate", modules[i])));
	return all;
}

/* NULL without the privilege. */
static json_object *log_lines(void)
{
	int size = klogctl(SYSLOG_SIZE_BUFFER, NULL, 0);
	char *log = size < 0 ? NULL : must(calloc(2, size + 1)), *line;
	json_object *lines;

	if (!log || klogctl(SYSLOG_READ_ALL, log, 2 * size) < 0)
		return NULL;
	lines = new_array();
	while ((line = strsep(&log, "\n")))
		if (strstr(line, "rdmaxport: "))
			json_object_array_add(lines, json_object_new_string(as_utf8(line)));
	return lines;
}

static void print_report(json_object *root)
{
	json_object *lines = json_object_object_get(root, "log");

	puts("== versions");
	json_object_object_foreach(child(root, "versions"), name, version)
		printf("%s: %s\n", name, json_object_get_string(version) ?: "not loaded");
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		printf("\n== %s\n", sections[i].name);
		waitpid(start(&sections[i], -1), NULL, 0);
	}
	puts(lines ? "\n== log" : "\n== log\nIt cannot be read; try sudo.");
	for (size_t i = 0; lines && i < json_object_array_length(lines); i++) {
		print_escaped(stdout, json_object_get_string(json_object_array_get_idx(lines, i)));
		puts("");
	}
}

int run_report(const struct invocation *call)
{
	json_object *root = new_object();

	put(root, "versions", versions());
	for (size_t i = 0; call->option[OPT_JSON] && i < ARRAY_SIZE(sections); i++)
		put(root, sections[i].name, gather(&sections[i]));
	put(root, "log", log_lines());
	if (call->option[OPT_JSON])
		print_json(root);
	else
		print_report(root);
	return STATUS_DONE;
}
