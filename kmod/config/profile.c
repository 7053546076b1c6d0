// SPDX-License-Identifier: GPL-2.0
/*
 * Named sets of settings. A profile is an immutable snapshot that knows which of
 * its keys are its own; the others come from "default". A name that has nothing
 * set is not stored, and reads as "default".
 */
#include <linux/ctype.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/string.h>

#include "config/profile.h"

struct profile {
	char name[RDMAXPORT_NAME_SIZE];
	struct rdx_settings *settings;	/* NULL in a free slot */
};

/* Slot 0 is "default". Writers hold both locks, and readers either. */
static struct profile profiles[RDX_MAX_PROFILES];
static DEFINE_MUTEX(update_mutex);
static DEFINE_SPINLOCK(profiles_lock);

static void settings_free(struct kref *kref)
{
	kfree(container_of(kref, struct rdx_settings, kref));
}

void rdx_settings_put(struct rdx_settings *settings)
{
	if (settings)
		kref_put(&settings->kref, settings_free);
}

static struct rdx_settings *settings_new(void)
{
	struct rdx_settings *settings = kmalloc(sizeof(*settings), GFP_KERNEL);

	if (settings) {
		rdx_settings_init(settings);
		kref_init(&settings->kref);
	}
	return settings;
}

static int find(const char *name)
{
	int slot;

	for (slot = 0; slot < RDX_MAX_PROFILES; slot++)
		if (profiles[slot].settings && !strcmp(profiles[slot].name, name))
			return slot;
	return -ENOENT;
}

struct rdx_settings *rdx_settings_get(const char *profile)
{
	struct rdx_settings *settings;

	spin_lock_bh(&profiles_lock);
	settings = profiles[max(find(profile), 0)].settings;
	kref_get(&settings->kref);
	spin_unlock_bh(&profiles_lock);
	return settings;
}

bool rdx_profile_exists(const char *name)
{
	int slot;

	spin_lock_bh(&profiles_lock);
	slot = find(name);
	spin_unlock_bh(&profiles_lock);
	return slot >= 0;
}

/* @rows has room for RDX_MAX_PROFILES. */
unsigned int rdx_profile_list(struct rdmaxport_row_profile *rows)
{
	unsigned int slot, count = 0;

	spin_lock_bh(&profiles_lock);
	for (slot = 0; slot < RDX_MAX_PROFILES; slot++)
		if (profiles[slot].settings)
			strscpy_pad(rows[count++].name, profiles[slot].name, sizeof(rows->name));
	spin_unlock_bh(&profiles_lock);
	return count;
}

/* Checks a name from outside, and copies it. No name means "default". */
int rdx_profile_name(const char *given, char *name, struct rdx_error *error)
{
	const char *c;

	if (!given || !*given)
		given = RDX_DEFAULT_PROFILE;
	for (c = given; (isascii(*c) && isalnum(*c)) || *c == '-' || *c == '_'; c++)
		;
	if (*c || strscpy(name, given, RDMAXPORT_NAME_SIZE) < 0)
		return rdx_bad_value(error,
				     "a profile's name has up to %u letters, digits, '-' and '_'",
				     RDMAXPORT_NAME_SIZE - 1);
	return 0;
}

static int copy_key(struct rdx_settings *to, const struct rdx_settings *from, int key,
		    enum rdmaxport_origin origin, struct rdx_error *error)
{
	to->origin[key] = origin;
	return min(rdx_settings_parse(to, rdx_setting_name(key), from->text[key], error), 0);
}

/* A key may come twice, as in "dscp=26 tos=104", if the two agree. */
static int take_change(struct rdx_settings *settings, const char *profile,
		       const struct rdx_change *change, unsigned long *named,
		       struct rdx_error *error)
{
	int origin = change->value ? RDMAXPORT_ORIGIN_SET : RDMAXPORT_ORIGIN_DEFAULT;
	int key = rdx_setting_find(change->key, error);
	char earlier[RDMAXPORT_VALUE_SIZE];

	if (key < 0)
		return key;
	if (change->value && rdx_setting_reach(key) == RDX_REACH_HOST &&
	    strcmp(profile, RDX_DEFAULT_PROFILE))
		return rdx_bad_value(error, "%s is for the whole host: set it in the profile %s",
				     change->key, RDX_DEFAULT_PROFILE);
	strscpy(earlier, settings->text[key], sizeof(earlier));
	if (change->value)
		key = rdx_settings_parse(settings, change->key, change->value, error);
	if (key < 0)
		return key;

	if (__test_and_set_bit(key, named) &&
	    (settings->origin[key] != origin || strcmp(earlier, settings->text[key])))
		return rdx_error_set(error, -EINVAL, RDMAXPORT_CAUSE_CONFLICT,
				     "%s is given twice, with different values",
				     rdx_setting_name(key));
	settings->origin[key] = origin;
	return 0;
}

/* Fills @settings from the changes, and marks in @named the keys that they name. */
static int take_changes(struct rdx_settings *settings, const struct rdx_update *update,
			unsigned long *named, struct rdx_error *error)
{
	const struct rdx_change *change;
	int err = 0;

	for (change = update->changes; change < update->changes + update->count && !err; change++) {
		struct rdx_change ecn = { .key = rdx_setting_name(RDX_SETTING_ecn) };

		err = take_change(settings, update->profile, change, named, error);
		if (err || strcmp(change->key, RDX_TOS_KEY))
			continue;
		ecn.value = change->value ? rdx_tos_ecn(change->value) : NULL;
		err = take_change(settings, update->profile, &ecn, named, error);
	}
	return err;
}

/* A key takes its value from @update, or else @own, or else @parent. Any may be NULL. */
static int compose(struct rdx_settings *settings, const struct rdx_update *update,
		   const struct rdx_settings *own, const struct rdx_settings *parent,
		   struct rdx_error *error)
{
	DECLARE_BITMAP(named, RDX_NUM_SETTINGS) = {};
	int key, err = update ? take_changes(settings, update, named, error) : 0;

	for (key = 0; key < RDX_NUM_SETTINGS && !err; key++) {
		if (settings->origin[key] == RDMAXPORT_ORIGIN_SET)
			continue;
		if (own && own->origin[key] == RDMAXPORT_ORIGIN_SET && !test_bit(key, named))
			err = copy_key(settings, own, key, RDMAXPORT_ORIGIN_SET, error);
		else if (parent && parent->origin[key] == RDMAXPORT_ORIGIN_SET)
			err = copy_key(settings, parent, key, RDMAXPORT_ORIGIN_INHERITED, error);
	}
	return err ?: rdx_settings_finish(settings, error);
}

/* Makes @next[slot] what the profile in @slot will be once @update is applied. */
static int prepare(const struct rdx_update *update, int slot, bool is_target,
		   struct rdx_settings **next, struct rdx_error *error)
{
	const struct rdx_settings *own = profiles[slot].settings;
	const struct rdx_settings *parent = slot ? next[0] ?: profiles[0].settings : NULL;
	int err;

	next[slot] = settings_new();
	if (!next[slot])
		return rdx_no_memory(error);

	err = compose(next[slot], is_target ? update : NULL,
		      is_target && update->reset_all ? NULL : own, parent, error);
	if (!err)
		err = update->check(update, profiles[slot].name, own ?: profiles[0].settings,
				    next[slot], error);
	if (err && !is_target)
		rdx_error_append(error, " (in profile %s, which inherits from %s)",
				 profiles[slot].name, RDX_DEFAULT_PROFILE);
	return err;
}

static int find_or_reserve(const char *name, struct rdx_error *error)
{
	int slot = find(name);

	if (slot >= 0)
		return slot;
	for (slot = 0; slot < RDX_MAX_PROFILES; slot++) {
		if (!profiles[slot].settings) {
			strscpy(profiles[slot].name, name, sizeof(profiles[slot].name));
			return slot;
		}
	}
	return rdx_error_set(error, -EINVAL, RDMAXPORT_CAUSE_TOO_MANY,
			     "there can be at most %u profiles", RDX_MAX_PROFILES);
}

/* Leaves the snapshots that it replaces in @next. */
static void commit(struct rdx_settings **next)
{
	int slot;

	spin_lock_bh(&profiles_lock);
	for (slot = 0; slot < RDX_MAX_PROFILES; slot++) {
		if (!next[slot])
			continue;
		swap(next[slot], profiles[slot].settings);
		if (slot && !memchr(profiles[slot].settings->origin, RDMAXPORT_ORIGIN_SET,
				    RDX_NUM_SETTINGS)) {
			rdx_settings_put(profiles[slot].settings);
			profiles[slot].settings = NULL;
		}
	}
	spin_unlock_bh(&profiles_lock);
}

int rdx_profile_update(const struct rdx_update *update, struct rdx_error *error)
{
	struct rdx_settings *next[RDX_MAX_PROFILES] = {};
	int target, slot, err;

	mutex_lock(&update_mutex);
	target = find_or_reserve(update->profile, error);
	err = target < 0 ? target : prepare(update, target, true, next, error);
	for (slot = 1; slot < RDX_MAX_PROFILES && !target && !update->alone && !err; slot++)
		if (profiles[slot].settings)
			err = prepare(update, slot, false, next, error);
	if (!err && !update->dry_run)
		commit(next);
	mutex_unlock(&update_mutex);

	for (slot = 0; slot < RDX_MAX_PROFILES; slot++)
		rdx_settings_put(next[slot]);
	return err;
}

int rdx_profiles_start(void)
{
	struct rdx_error error;

	profiles[0].settings = settings_new();
	if (!profiles[0].settings)
		return -ENOMEM;
	strscpy(profiles[0].name, RDX_DEFAULT_PROFILE, sizeof(profiles[0].name));
	return rdx_settings_finish(profiles[0].settings, &error);
}

void rdx_profiles_stop(void)
{
	int slot;

	for (slot = 0; slot < RDX_MAX_PROFILES; slot++) {
		rdx_settings_put(profiles[slot].settings);
		profiles[slot].settings = NULL;
	}
}
