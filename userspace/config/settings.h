/* SPDX-License-Identifier: GPL-2.0 */
/* What the tool knows of the settings without the module. */
#ifndef SETTINGS_H
#define SETTINGS_H

#include <stdbool.h>

struct setting {
	const char *key;
	const char *initial;
	const char *affects;
	const char *values;
	const char *help;
	int least;
	int greatest;
};

/* It ends with an entry that has no key. */
extern const struct setting settings_table[];

const struct setting *find_setting(const char *key);
const char *proper_key(const char *key);
int print_settings_help(bool json);
bool key_affects_links(const char *key);

#endif
