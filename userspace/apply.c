// SPDX-License-Identifier: GPL-2.0
/* save and apply. */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "config.h"

static bool has_dscp(json_object *profiles, const char *name)
{
	json_object *all = resolve_profile(profiles, name);

	return strcasecmp(text_at(all, "dscp") ?: text_at(all, "tos"), "auto");
}

int run_save(const struct invocation *call)
{
	const char *path = call->count ? call->arguments[0] : CONFIG_PATH;
	struct config config = { profiles_in_force(), new_object() };
	bool to_file = strcmp(path, "-");
	json_object *root = new_object();
	int err;

	json_object_object_foreach(qos_asked(), name, priority) {
		if (has_dscp(config.profiles, name))
			put(config.qos, name, priority);
		else
			complain("the QoS of profile %s is left out, because it has no dscp now",
				 name);
	}
	err = to_file ? config_write(path, &config) : 0;
	if (err)
		die(err == EACCES ? STATUS_UNAVAILABLE : STATUS_FAILED, "cannot write %s: %s", path,
		    strerror(err));

	put_text(root, "file", to_file ? path : NULL);
	put(root, "profiles", config.profiles);
	put(root, "qos", config.qos);
	if (call->option[OPT_JSON])
		print_json(root);
	else if (!to_file)
		config_print(stdout, &config);
	return STATUS_DONE;
}

/* For a config that has passed profiles_check(). Exits if it fails, with all put back. */
int config_apply(const struct config *config, bool with_qos, json_object *report)
{
	json_object *before = profiles_in_force(), *stuck;
	struct rdmaxport_ioc_header refusal;
	const char *problem = NULL;
	sigset_t all, usual;
	int err;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &usual);
	err = profiles_replace(config->profiles, &refusal);
	if (err)
		problem = text_of("%s", refusal.error[0] ? refusal.error : strerror(err));
	else if (with_qos)
		problem = qos_replace(config->qos);
	if (problem && profiles_replace(before, &refusal))
		die(STATUS_FAILED, "%s; and the earlier settings cannot be put back: %s", problem,
		    refusal.error);
	if (problem)
		die(STATUS_FAILED, "%s; the earlier settings are back", problem);
	sigprocmask(SIG_SETMASK, &usual, NULL);

	stuck = put(report, "not_moved", new_array());
	await_moves(NULL, stuck);
	return json_object_array_length(stuck) ? STATUS_FAILED : STATUS_DONE;
}

int run_apply(const struct invocation *call)
{
	struct config config = config_read(call->count ? call->arguments[0] : CONFIG_PATH);
	bool dry_run = call->option[OPT_DRY_RUN];
	json_object *root = new_object();
	struct json_object_iter qos;
	int status = STATUS_DONE;

	json_object_object_foreachC(config.qos, qos)
		if (!has_dscp(config.profiles, qos.key))
			die(STATUS_REFUSED, "%s: [qos %s] needs a dscp in that profile",
			    config.path, qos.key);
	profiles_check(&config);

	put(root, "profiles", config.profiles);
	put(root, "qos", config.qos);
	put_flag(root, "applied", !dry_run);
	if (!dry_run)
		status = config_apply(&config, true, root);
	if (call->option[OPT_JSON])
		print_json(root);
	else if (dry_run)
		printf("The settings would be accepted.%s Nothing has changed.\n",
		       json_object_object_length(config.qos) ? " QoS was not tried." : "");
	return status;
}
