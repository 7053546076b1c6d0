/* SPDX-License-Identifier: GPL-2.0 */
/* Named sets of settings, changed all or nothing. */
#ifndef RDX_PROFILE_H
#define RDX_PROFILE_H

#include "config/settings.h"

#define RDX_DEFAULT_PROFILE	"default"
#define RDX_MAX_PROFILES	32

struct rdx_change {
	const char *key;
	const char *value;	/* NULL to reset */
};

struct rdx_update {
	const char *profile;
	const struct rdx_change *changes;
	unsigned int count;
	bool reset_all;
	bool dry_run;
	bool alone;		/* a dry run leaves out those that inherit */
	/* Called for each profile that the update touches; an error stops it. */
	int (*check)(const struct rdx_update *update, const char *profile,
		     const struct rdx_settings *before, const struct rdx_settings *after,
		     struct rdx_error *error);
};

int rdx_profiles_start(void);
void rdx_profiles_stop(void);

int rdx_profile_name(const char *given, char *name, struct rdx_error *error);
unsigned int rdx_profile_list(struct rdmaxport_row_profile *rows);
bool rdx_profile_exists(const char *name);
int rdx_profile_update(const struct rdx_update *update, struct rdx_error *error);

struct rdx_settings *rdx_settings_get(const char *profile);
void rdx_settings_put(struct rdx_settings *settings);

#endif
