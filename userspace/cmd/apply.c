// SPDX-License-Identifier: GPL-2.0
/* save and apply. */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "cmd/commands.h"
#include "config/boot.h"
#include "config/change.h"
#include "config/destinations.h"
#include "host/lossless.h"
#include "host/module.h"

static bool has_dscp(json_object *profiles, const char *name)
{
	json_object *all = resolve_profile(profiles, name);

	return strcasecmp(text_at(all, "dscp") ?: text_at(all, "tos"), "auto");
}

/* An empty list more often means that nothing was applied yet than that all was deleted. */
static json_object *destinations_to_save(const char *path, bool to_file)
{
	json_object *listed = destinations_listed(false);

	if (json_object_array_length(listed) || !to_file || !config_has_destinations(path))
		return listed;
	if (ceph_is_loaded()) {
		complain("no Ceph destination is listed, so %s loses those that it has", path);
		return listed;
	}
	complain("rdmaxport_ceph is not loaded, so %s keeps the Ceph destinations that it has",
		 path);
	return config_read(path).destinations;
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
	config.destinations = destinations_to_save(path, to_file);
	destinations_sort(config.destinations);
	if (!strcmp(path, CONFIG_PATH))
		boot_files_write(config.destinations);
	err = to_file ? config_write(path, &config) : 0;
	if (err)
		die(err == EACCES ? STATUS_UNAVAILABLE : STATUS_FAILED, "cannot write %s: %s", path,
		    strerror(err));

	put_text(root, "file", to_file ? path : NULL);
	put(root, "profiles", config.profiles);
	put(root, "qos", config.qos);
	put(root, "destinations", config.destinations);
	if (call->option[OPT_JSON])
		print_json(root);
	else if (!to_file)
		config_print(stdout, &config);
	return STATUS_DONE;
}

/* Destinations come first and stay, so that Ceph works whatever fails. Deletions go last. */
static const char *replace_all(const struct config *config, bool whole,
			       const struct destination_changes *changes)
{
	struct destination_changes additions = destinations_added(changes);
	struct rdmaxport_ioc_header refusal;
	struct lossless_plan plan = {};
	const char *problem;
	bool is_listed;
	int err;

	err = destinations_change(&additions, 0, &refusal);
	is_listed = !err;
	/* After the dry run, EINVAL means a full list, which takes them with the deletions. */
	if (!err || err == EINVAL)
		err = profiles_replace(config->profiles, &refusal);
	if (err)
		return text_of("%s", refusal_text(err, &refusal));
	problem = whole ? qos_replace(config->qos, &plan) : NULL;
	if (problem)
		return problem;
	if (!is_listed || additions.count < changes->count)
		err = destinations_change(changes, 0, &refusal);
	if (err) {
		lossless_undo(&plan, plan.count);
		return text_of("%s", refusal_text(err, &refusal));
	}
	if (whole)
		qos_remember(config->qos);
	return NULL;
}

/*
 * For a config that has passed profiles_check(). Unless it is @whole, QoS and the destinations
 * that it leaves out stay. Exits if it fails, with the settings and QoS put back.
 */
int config_apply(const struct config *config, bool whole, json_object *report)
{
	json_object *before = profiles_in_force(), *effects, *stuck;
	struct destination_changes changes;
	struct rdmaxport_ioc_header refusal;
	const char *problem;
	sigset_t usual;

	destinations_plan(config, whole, &changes);
	effects = profiles_foresee(config->profiles);
	usual = hold_signals();
	problem = replace_all(config, whole, &changes);
	if (problem && profiles_replace(before, &refusal))
		die(STATUS_FAILED, "%s; and the earlier settings cannot be put back: %s", problem,
		    refusal.error);
	if (problem)
		die(STATUS_FAILED, "%s; the earlier settings are back%s", problem,
		    changes.count ? ", but no Ceph destination is taken off the list" : "");
	sigprocmask(SIG_SETMASK, &usual, NULL);

	effects_tell(effects, report, false, true);
	destinations_tell_deleted(&changes, false);
	if (whole && json_object_array_length(destinations_listed(false)) <
		     json_object_array_length(config->destinations))
		complain("%s spells one Ceph destination in two ways; 'rdmaxport-cfg ceph list' shows its terms",
			 config->path);
	stuck = put(report, "not_moved", new_array());
	await_moves(NULL, stuck);
	return json_object_array_length(stuck) ? STATUS_FAILED : STATUS_DONE;
}

int run_apply(const struct invocation *call)
{
	struct config config = config_read(call->count ? call->arguments[0] : CONFIG_PATH);
	bool dry_run = call->option[OPT_DRY_RUN];
	json_object *root = new_object();
	struct destination_changes changes;
	struct json_object_iter qos;
	int status = STATUS_DONE;

	json_object_object_foreachC(config.qos, qos)
		if (!has_dscp(config.profiles, qos.key))
			die(STATUS_REFUSED, "%s: [qos %s] needs a dscp in that profile",
			    config.path, qos.key);
	profiles_check(&config);

	put(root, "profiles", config.profiles);
	put(root, "qos", config.qos);
	put(root, "destinations", config.destinations);
	put_flag(root, "applied", !dry_run);
	if (dry_run) {
		destinations_plan(&config, true, &changes);
		effects_tell(profiles_foresee(config.profiles), root, true, call->option[OPT_JSON]);
		destinations_tell_deleted(&changes, true);
	} else {
		status = config_apply(&config, true, root);
	}
	if (call->option[OPT_JSON])
		print_json(root);
	else if (dry_run)
		printf("The settings would be accepted.%s Nothing has changed.\n",
		       json_object_object_length(config.qos) ? " QoS was not tried." : "");
	return status;
}
