// SPDX-License-Identifier: GPL-2.0
/* What the tool knows of the settings without the module: the table itself. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "config/settings.h"
#include "rdmaxport_settings.h"
#include "util/output.h"

#define ENTRY(key, type, least, greatest, initial, affects, values, help) \
	{ #key, initial, #affects, values, help, least, greatest },

const struct setting settings_table[] = { RDMAXPORT_SETTINGS(ENTRY) {} };

const struct setting *find_setting(const char *key)
{
	for (const struct setting *s = settings_table; s->key; s++)
		if (!strcmp(key, s->key))
			return s;
	return NULL;
}

/* Takes any case, dashes, and other tools' names. What is no key at all comes back as it is. */
const char *proper_key(const char *key)
{
	char *plain = text_of("%s", key);

	for (char *c = plain; *c; c++)
		*c = *c == '-' ? '_' : tolower((unsigned char)*c);
	if (!strcmp(plain, "tos") || !strcmp(plain, "tclass") || !strcmp(plain, "traffic_class"))
		return "tos";
	return find_setting(plain) ? plain : key;
}

/* True also for a key that only a newer module has. */
bool key_affects_links(const char *key)
{
	const struct setting *s = find_setting(key);

	return !s || !strcmp(s->affects, "PLACE") || !strcmp(s->affects, "LINK");
}

int print_settings_help(bool json)
{
	json_object *root = new_object(), *list = put(root, "settings", new_array());

	for (const struct setting *s = settings_table; s->key; s++) {
		json_object *entry = append_object(list);

		put_text(entry, "key", s->key);
		put_text(entry, "default", s->initial);
		put_text(entry, "values", s->values);
		put_text(entry, "help", s->help);
		if (!json)
			printf("%s%s\n    %s\n    Values: %s. Default: %s.\n",
			       s == settings_table ? "" : "\n", s->key, s->help, s->values,
			       s->initial);
	}
	if (json)
		print_json(root);
	json_object_put(root);
	return STATUS_DONE;
}
