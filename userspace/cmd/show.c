// SPDX-License-Identifier: GPL-2.0
/* show and get. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/commands.h"
#include "config/settings.h"
#include "host/describe.h"
#include "host/module.h"

static const char *origin_name(enum rdmaxport_origin origin)
{
	static const char *const names[] = {
		[RDMAXPORT_ORIGIN_DEFAULT] = "default",
		[RDMAXPORT_ORIGIN_INHERITED] = "inherited",
		[RDMAXPORT_ORIGIN_SET] = "set",
	};

	return origin < ARRAY_SIZE(names) ? names[origin] : NULL;
}

static void add_once(json_object *list, const char *text)
{
	for (size_t i = 0; i < json_object_array_length(list); i++)
		if (!strcmp(text, json_object_get_string(json_object_array_get_idx(list, i))))
			return;
	json_object_array_add(list, must(json_object_new_string(text)));
}

/* The different values that the profile's links have for one key. */
static json_object *values_in_effect(json_object *links, const char *key)
{
	json_object *list = new_array(), *value;

	for (size_t i = 0; i < json_object_array_length(links); i++)
		if (json_object_object_get_ex(json_object_array_get_idx(links, i), key, &value))
			add_once(list, value ? json_object_get_string(value) : "unconfirmed");
	return list;
}

static json_object *describe_settings(const char *profile)
{
	const struct rdmaxport_row_setting *row;
	const struct rdmaxport_row_link *link;
	struct rows rows = list_rows(RDMAXPORT_TABLE_SETTINGS, profile, row);
	struct rows link_rows = list_rows(RDMAXPORT_TABLE_LINKS, profile, link);
	json_object *settings = new_array(), *links = new_array();

	for_each_row(link, link_rows)
		put_link(append_object(links), link);
	for_each_row(row, rows) {
		json_object *setting;

		if (row->flags & RDMAXPORT_SETTING_ALIAS)
			continue;
		setting = append_object(settings);
		put_text(setting, "key", row->key);
		put_text(setting, "value", row->value);
		put_text(setting, "origin", origin_name(row->origin));
		put(setting, "in_effect", values_in_effect(links, row->key));
	}

	json_object_put(links);
	free(link_rows.items);
	free(rows.items);
	return settings;
}

static json_object *describe_rails(const char *profile)
{
	const struct rdmaxport_row_source *row;
	struct rows rows = list_rows(RDMAXPORT_TABLE_SOURCES, profile, row);
	json_object *rails = new_array();

	for_each_row(row, rows) {
		json_object *rail = append_object(rails);

		put_count(rail, "rail", row->rail);
		put_count(rail, "fabric", row->fabric);
		put_source(rail, &row->source);
		put_text(rail, "problem", row->problem);
		put_cause(rail, row->cause);
	}
	free(rows.items);
	return rails;
}

static json_object *describe_profiles(void)
{
	const struct rdmaxport_row_profile *row;
	struct rows rows = list_rows(RDMAXPORT_TABLE_PROFILES, NULL, row);
	json_object *names = new_array();

	for_each_row(row, rows)
		add_once(names, row->name);
	free(rows.items);
	return names;
}

static void print_show(json_object *root, const char *profile)
{
	static const struct column setting_columns[] = {
		{ "KEY", "key" }, { "VALUE", "value" }, { "ORIGIN", "origin" },
		{ "IN EFFECT", "in_effect" },
	};
	static const struct column rail_columns[] = {
		{ "RAIL", "rail" }, { "FABRIC", "fabric" }, { "DEVICE", "device" },
		{ "PORT", "port" }, { "NETDEV", "netdev" }, { "GID", "gid_index" },
		{ "ADDRESS", "address" }, { "TRANSPORT", "transport" }, { "PROBLEM", "problem" },
	};
	json_object *profiles = json_object_object_get(root, "profiles");
	size_t count = json_object_array_length(profiles);

	printf("Profile %s", profile);
	for (size_t i = 0; count > 1 && i < count; i++)
		printf("%s%s", i ? ", " : ", of: ",
		       json_object_get_string(json_object_array_get_idx(profiles, i)));
	puts("\n");
	print_table(json_object_object_get(root, "settings"), setting_columns,
		    ARRAY_SIZE(setting_columns));
	puts("");
	print_table(json_object_object_get(root, "rails"), rail_columns, ARRAY_SIZE(rail_columns));
}

int run_show(const struct invocation *call)
{
	const char *profile = existing_profile(call);
	json_object *root = new_object();

	put_text(root, "profile", profile);
	put(root, "profiles", describe_profiles());
	put(root, "settings", describe_settings(profile));
	put(root, "rails", describe_rails(profile));
	if (call->option[OPT_JSON])
		print_json(root);
	else
		print_show(root, profile);
	json_object_put(root);
	return STATUS_DONE;
}

int run_get(const struct invocation *call)
{
	const struct rdmaxport_row_setting *row;
	struct rows rows = list_rows(RDMAXPORT_TABLE_SETTINGS, existing_profile(call), row);
	json_object *root;

	for_each_row(row, rows) {
		if (strcmp(row->key, proper_key(call->arguments[0])))
			continue;

		root = new_object();
		put_text(root, "key", row->key);
		put_text(root, "value", row->value);
		put_text(root, "origin", origin_name(row->origin));
		if (call->option[OPT_JSON])
			print_json(root);
		else
			puts(row->value);
		json_object_put(root);
		free(rows.items);
		return STATUS_DONE;
	}
	die(STATUS_REFUSED, "there is no setting '%s'; try 'rdmaxport-cfg help settings'",
	    call->arguments[0]);
}
