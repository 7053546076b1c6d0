// SPDX-License-Identifier: GPL-2.0
/* What the tool knows of the settings without the module: the table itself. */
#include <stdio.h>
#include <string.h>

#include "cfg.h"
#include "rdmaxport_settings.h"

#define ENTRY(key, type, least, greatest, initial, affects, values, help) \
	{ #key, initial, #affects, values, help },

static const struct setting {
	const char *key;
	const char *initial;
	const char *affects;
	const char *values;
	const char *help;
} settings[] = { RDMAXPORT_SETTINGS(ENTRY) };

/* True also for a key that only a newer module has. */
bool key_affects_links(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (!strcmp(key, settings[i].key))
			return !strcmp(settings[i].affects, "PLACE") ||
			       !strcmp(settings[i].affects, "LINK");
	return true;
}

int print_settings_help(bool json)
{
	json_object *root = new_object(), *list = put(root, "settings", new_array());

	for (const struct setting *s = settings; s < settings + ARRAY_SIZE(settings); s++) {
		json_object *entry = append_object(list);

		put_text(entry, "key", s->key);
		put_text(entry, "default", s->initial);
		put_text(entry, "values", s->values);
		put_text(entry, "help", s->help);
		if (!json)
			printf("%s%s\n    %s\n    Values: %s. Default: %s.\n", s == settings ? "" : "\n",
			       s->key, s->help, s->values, s->initial);
	}
	if (json)
		print_json(root);
	json_object_put(root);
	return STATUS_DONE;
}
