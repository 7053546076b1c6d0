/* SPDX-License-Identifier: GPL-2.0 */
/* All that a host is set to, as rdmaxport.conf(5) holds it. */
#ifndef CONFIG_H
#define CONFIG_H

#include "util/parse.h"

#define CONFIG_PATH	"/etc/rdmaxport.conf"
#define CONFIG_VERSION	"1"

/* Where a config's lines have those of its destinations. No profile can have this name. */
#define DESTINATION_LINES "[ceph]"

struct config {
	json_object *profiles;	/* name: { key: value }, with only the profile's own keys */
	json_object *qos;	/* profile's name: priority, as a number */
	json_object *destinations;	/* an array of what put_destination() makes */
	const char *path;	/* NULL unless it was read from a file */
	json_object *lines;	/* like @profiles, with the number of each line */
};

/* file.c */
struct config config_new(void);
bool is_profile_name(const char *name);
struct config config_read(const char *path);
bool config_has_destinations(const char *path);
void config_print_line(FILE *to, const char *key, const char *value);
void config_print(FILE *to, const struct config *config);
int config_write(const char *path, const struct config *config);

/* profiles.c */
json_object *profiles_in_force(void);
void overlay(json_object *base, json_object *layer);
json_object *resolve_profile(json_object *profiles, const char *name);
void profiles_check(const struct config *config);
json_object *profiles_foresee(json_object *profiles);
int profiles_replace(json_object *profiles, struct rdmaxport_ioc_header *refusal);

#endif
