// SPDX-License-Identifier: GPL-2.0
/* Fuzzes the settings parser with lines of KEY=VALUE. A canonical value must parse to itself. */
#include "config/settings.h"

/* Refusals go to logs and terminals. */
static void expect_sentence(const struct rdx_error *error)
{
	expect(*error->text);
	for (const char *c = error->text; *c; c++)
		expect(isascii(*c) && isprint(*c));
}

static void expect_same_rails(const struct rdx_rails *a, const struct rdx_rails *b)
{
	expect(a->count == b->count && a->count <= RDX_MAX_RAILS);
	for (unsigned int i = 0; i < a->count; i++) {
		expect(!memcmp(&a->rail[i].device, &b->rail[i].device, sizeof(a->rail[i].device)));
		expect(a->rail[i].port == b->rail[i].port);
		expect(a->rail[i].fabric == b->rail[i].fabric);
	}
}

/* Both the spelling and the value must come back. */
static void expect_fixed_point(struct rdx_settings *settings)
{
	struct rdx_settings again;
	struct rdx_error error;

	rdx_settings_init(&again);
	for (int key = 0; key < RDX_NUM_SETTINGS; key++) {
		expect(rdx_settings_parse(&again, rdx_setting_name(key), settings->text[key],
					  &error) == key);
		expect(!strcmp(again.text[key], settings->text[key]));
	}
	expect_same_rails(&again.rails, &settings->rails);
	expect(again.allow.count == settings->allow.count);
	expect(!memcmp(again.allow.subnet, settings->allow.subnet,
		       again.allow.count * sizeof(*again.allow.subnet)));

	/* Past its count, a list may hold what it held before. */
	again.rails = settings->rails;
	again.allow = settings->allow;
	expect(!memcmp(&again, settings, offsetof(struct rdx_settings, text)));
}

/* Returns false at the first refusal. */
static bool take_lines(struct rdx_settings *settings, char *lines, struct rdx_error *error)
{
	char *value;

	while ((value = strsep(&lines, "\n"))) {
		const char *key = strsep(&value, "=");

		if (value && rdx_settings_parse(settings, key, value, error) < 0)
			return false;
	}
	return true;
}

int fuzz_one(const uint8_t *data, size_t size)
{
	char *lines = strndup((const char *)data, size);
	struct rdx_settings settings;
	struct rdx_error error = {};
	bool taken;

	rdx_settings_init(&settings);
	taken = take_lines(&settings, lines, &error);
	if (taken)
		expect_fixed_point(&settings);
	if (!taken || rdx_settings_finish(&settings, &error))
		expect_sentence(&error);
	free(lines);
	expect(!allocations_held);
	return 0;
}
