// SPDX-License-Identifier: GPL-2.0
/* Changing settings: each rail and each key is tried before anything is stored. */
#include "config/secret.h"
#include "ctl/ctl.h"
#include "fabric/bind.h"
#include "xport/registry.h"

static int try_rail(struct rdx_apply *apply, const struct rdx_survey *survey,
		    const struct rdx_settings *settings, const struct rdx_rail *rail,
		    struct rdx_why *why)
{
	const struct rdx_wish wish = { .settings = settings, .rail = rail };
	const struct rdx_source *source = rdx_choose(survey, &wish, why);

	if (IS_ERR(source))
		return PTR_ERR(source);
	apply->conflict = *source;
	return rdx_bind_trial(apply->net, settings, &apply->conflict, why);
}

static bool needs_a_device(const struct rdx_settings *settings)
{
	return !rdx_rail_is_routed(settings, &settings->rails.rail[0]) ||
	       settings->roce_version != RDX_AUTO;
}

/* Like a device, a key may come after the settings at boot. */
static int check_keys(const struct rdx_apply *apply, const struct rdx_settings *before,
		      const struct rdx_settings *after, struct rdx_why *why)
{
	int err;

	if (!strcmp(before->text[RDX_KEY_key], after->text[RDX_KEY_key]))
		return 0;
	err = rdx_secrets_check(&after->key, why);
	if (err != -ENOKEY)
		return err;
	if (!apply->allow_absent)
		return -ENXIO;
	if (!apply->update.dry_run)
		rdx_log(after->log_level, WARN, "waiting, because %s", why->text);
	return 0;
}

static int check(const struct rdx_update *update, const struct rdx_settings *before,
		 const struct rdx_settings *after, struct rdx_why *why)
{
	struct rdx_apply *apply = container_of(update, struct rdx_apply, update);
	/* A device that was awaited already is no reason to refuse a new DSCP. */
	bool may_wait = apply->allow_absent || !needs_a_device(after) ||
			!rdx_settings_differ(before, after, RDX_REACH_PLACE);
	struct rdx_survey survey;
	unsigned int rail;
	int err = check_keys(apply, before, after, why);

	if (err || !rdx_settings_differ(before, after, RDX_REACH_LINK))
		return err;
	if (rdx_survey_take(&survey, apply->net))
		return rdx_refuse(why, -ENOMEM, "out of memory");

	for (rail = 0; rail < after->rails.count && !err; rail++) {
		err = try_rail(apply, &survey, after, &after->rails.rail[rail], why);
		if (may_wait && (err == -ENXIO || err == -EPROTOTYPE)) {
			if (apply->allow_absent && !update->dry_run && needs_a_device(after))
				rdx_log(after->log_level, WARN, "waiting, because %s", why->text);
			err = 0;
		}
	}
	rdx_survey_free(&survey);
	if (!err)
		why->text[0] = '\0';
	return err;
}

int rdx_apply(struct rdx_apply *apply, struct rdx_why *why)
{
	int err;

	apply->update.check = check;
	err = rdx_profile_update(&apply->update, why);
	if (!err && !apply->update.dry_run)
		rdx_registry_replan();
	return err;
}
