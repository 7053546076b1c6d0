// SPDX-License-Identifier: GPL-2.0
/* Changing settings: each rail and each key is tried before anything is stored. */
#include "config/secret.h"
#include "ctl/ctl.h"
#include "fabric/bind.h"
#include "xport/conn/registry.h"

static int try_rail(struct rdx_apply *apply, const struct rdx_snapshot *snapshot,
		    const struct rdx_settings *settings, const struct rdx_rail *rail,
		    struct rdx_error *error)
{
	const struct rdx_source_query query = { .settings = settings, .rail = rail };
	const struct rdx_source *source = rdx_choose(snapshot, &query, error);

	if (IS_ERR(source))
		return PTR_ERR(source);
	apply->conflict = *source;
	return rdx_bind_trial(apply->net, settings, &apply->conflict, error);
}

static bool needs_a_device(const struct rdx_settings *settings)
{
	return !rdx_rail_is_routed(settings, &settings->rails.rail[0]) ||
	       settings->roce_version != RDX_AUTO;
}

/* Like a device, a key may come after the settings at boot. */
static int check_keys(const struct rdx_apply *apply, const struct rdx_settings *before,
		      const struct rdx_settings *after, struct rdx_error *error)
{
	int err;

	if (!strcmp(before->text[RDX_SETTING_key], after->text[RDX_SETTING_key]))
		return 0;
	err = rdx_secrets_check(&after->key, error);
	if (err != -ENOKEY)
		return err;
	if (!apply->allow_absent)
		return -ENXIO;
	if (!apply->update.dry_run)
		rdx_log(after->log_level, WARN, "waiting, because %s", error->text);
	return 0;
}

static int check(const struct rdx_update *update, const struct rdx_settings *before,
		 const struct rdx_settings *after, struct rdx_error *error)
{
	struct rdx_apply *apply = container_of(update, struct rdx_apply, update);
	/* A device that was awaited already is no reason to refuse a new DSCP. */
	bool may_wait = apply->allow_absent || !needs_a_device(after) ||
			!rdx_settings_differ(before, after, RDX_REACH_PLACE);
	struct rdx_snapshot snapshot;
	unsigned int rail;
	int err = check_keys(apply, before, after, error);

	if (err || !rdx_settings_differ(before, after, RDX_REACH_LINK))
		return err;
	if (rdx_snapshot_take(&snapshot, apply->net))
		return rdx_no_memory(error);

	for (rail = 0; rail < after->rails.count && !err; rail++) {
		err = try_rail(apply, &snapshot, after, &after->rails.rail[rail], error);
		if (may_wait && (err == -ENXIO || err == -EPROTOTYPE)) {
			if (apply->allow_absent && !update->dry_run && needs_a_device(after))
				rdx_log(after->log_level, WARN, "waiting, because %s", error->text);
			err = 0;
		}
	}
	rdx_snapshot_free(&snapshot);
	if (!err)
		rdx_error_clear(error);
	return err;
}

int rdx_apply(struct rdx_apply *apply, struct rdx_error *error)
{
	int err;

	apply->update.check = check;
	err = rdx_profile_update(&apply->update, error);
	if (!err && !apply->update.dry_run)
		rdx_registry_replan();
	return err;
}
