// SPDX-License-Identifier: GPL-2.0
/*
 * Reading and writing rdmaxport.conf. The module judges the values. inih cannot read it: outside
 * Debian its lines end at 200 characters, and only ';' starts a comment in them.
 */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/ceph.h"
#include "config/settings.h"
#include "host/module.h"
#include "util/text.h"

#define MAX_LINE 1022

struct reading {
	struct text text;
	struct config config;
	bool in_section;
	bool in_qos;
	char profile[RDMAXPORT_NAME_SIZE];
	struct ceph_section *ceph;	/* the one that is open, or NULL */
	struct ceph_section sections[RDMAXPORT_CEPH_MAX_DESTINATIONS];
	size_t section_count;
};

struct config config_new(void)
{
	struct config config = { new_object(), new_object(), new_array(), NULL, new_object() };

	child(config.profiles, "default");
	return config;
}

bool is_profile_name(const char *name)
{
	const char *c = name;

	while (isascii(*c) && (isalnum(*c) || *c == '-' || *c == '_'))
		c++;
	return !*c && c > name && c - name < RDMAXPORT_NAME_SIZE;
}

static void open_ceph_section(struct reading *reading)
{
	if (reading->section_count == ARRAY_SIZE(reading->sections))
		text_refuse(&reading->text, "there can be at most %zu Ceph destinations",
			    ARRAY_SIZE(reading->sections));
	reading->ceph = &reading->sections[reading->section_count++];
	reading->ceph->line = reading->text.line;
}

static void open_section(struct reading *reading, const char *section)
{
	char kind[16], name[64], more;
	int words = sscanf(section, "%15s %63s %c", kind, name, &more);

	reading->in_section = true;
	reading->ceph = NULL;
	if (words == 1 && !strcmp(kind, "ceph"))
		return open_ceph_section(reading);
	if (words != 2 || (strcmp(kind, "profile") && strcmp(kind, "qos")))
		text_refuse(&reading->text, "[%s] is not [profile NAME], [qos NAME] or [ceph]",
			    section);
	if (!is_profile_name(name))
		text_refuse(&reading->text, "a profile's name has up to %d letters, digits, '-' and '_'",
			    RDMAXPORT_NAME_SIZE - 1);
	memcpy(reading->profile, name, sizeof(reading->profile));
	reading->in_qos = !strcmp(kind, "qos");
	if (!reading->in_qos)
		child(reading->config.profiles, name);
	else if (!json_object_object_get(reading->config.qos, name))
		put(reading->config.qos, name, NULL);
	if (json_object_object_length(reading->config.profiles) > MAX_PROFILES ||
	    json_object_object_length(reading->config.qos) > MAX_PROFILES)
		text_refuse(&reading->text, "there can be at most %d profiles", MAX_PROFILES);
}

static void take_priority(struct reading *reading, const char *key, const char *value)
{
	const char *earlier = text_at(reading->config.qos, reading->profile);

	if (strcmp(key, "priority"))
		text_refuse(&reading->text, "[qos] has only the key priority, not '%s'", key);
	if (*value < '0' || *value > '7' || value[1])
		text_refuse(&reading->text, "the priority is '%s', not 0 to 7", value);
	if (earlier && strcmp(earlier, value))
		text_refuse(&reading->text, "priority is given twice, with different values");
	put_known(reading->config.qos, reading->profile, *value - '0');
}

static void take_setting(struct reading *reading, const char *key, const char *value)
{
	json_object *profile = child(reading->config.profiles, reading->profile);
	json_object *lines = child(reading->config.lines, reading->profile);

	if (!find_setting(key) && strcmp(key, "tos"))
		text_refuse(&reading->text, "there is no setting '%s'; try 'rdmaxport-cfg help settings'",
			    key);
	if (!*value || strlen(value) >= RDMAXPORT_VALUE_SIZE)
		text_refuse(&reading->text, "%s needs a value of 1 to %d characters", key,
			    RDMAXPORT_VALUE_SIZE - 1);
	if (text_at(profile, key) && strcmp(text_at(profile, key), value))
		text_refuse(&reading->text, "%s has another value on line %s", key,
			    text_at(lines, key));
	put_text(profile, key, value);
	put_count(lines, key, reading->text.line);
}

static void take_pair(struct reading *reading, const char *key, char *value)
{
	for (char *tab = value; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	text_need_ascii(&reading->text, key);
	text_need_ascii(&reading->text, value);
	if (reading->ceph)
		ceph_section_take(reading->ceph, &reading->text, key, value);
	else if (reading->in_qos)
		take_priority(reading, key, value);
	else if (reading->in_section || strcmp(key, "version"))
		take_setting(reading, proper_key(key), value);
	else if (strcmp(value, CONFIG_VERSION))
		text_refuse(&reading->text, "the file has version '%s', and this tool reads version %s",
			    value, CONFIG_VERSION);
}

static char *cut_comment(char *line)
{
	char *c = line;

	while (*c && !(strchr("#;", *c) && (c == line || isspace((unsigned char)c[-1]))))
		c++;
	*c = '\0';
	return trim(line);
}

/* It has no comment after a space, and is not empty. */
static void take_line(struct reading *reading, char *line)
{
	char *end = line + strcspn(line, *line == '[' ? "]" : "=:");

	if (!*end)
		text_refuse(&reading->text, "this is neither KEY = VALUE nor a [section]");
	if (*end == ']' && !strchr("#;", end[1]))
		text_refuse(&reading->text, "there is more after the section's ']'");
	*end = '\0';
	if (*line == '[')
		open_section(reading, line + 1);
	else
		take_pair(reading, trim(line), trim(unquote(trim(end + 1))));
}

struct config config_read(const char *path)
{
	struct reading reading = { text_read(path), config_new(), .profile = "default" };
	bool is_empty = true;
	char *line;

	while ((line = text_line(&reading.text))) {
		line = cut_comment(line);
		if (strlen(line) > MAX_LINE)
			text_refuse(&reading.text, "the line is longer than %d characters",
				    MAX_LINE);
		if (!*line)
			continue;
		take_line(&reading, line);
		is_empty = false;
	}
	if (is_empty)
		die(STATUS_REFUSED, "%s is empty; to go back to the defaults, put 'version = %s' in it",
		    reading.text.path, CONFIG_VERSION);
	json_object_object_foreach(reading.config.qos, name, priority)
		if (!priority)
			die(STATUS_REFUSED, "%s: [qos %s] has no priority", reading.text.path,
			    name);
	for (size_t i = 0; i < reading.section_count; i++)
		ceph_section_close(&reading.sections[i], &reading.text, &reading.config);
	reading.config.path = reading.text.path;
	return reading.config;
}

/* It does not judge the rest, so that "save" can replace a file that is broken. */
bool config_has_destinations(const char *path)
{
	struct stat status;
	struct text text;
	char *line;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	text = text_read(path);
	while ((line = text_line(&text)))
		if (starts_with(trim(line), "destination"))
			return true;
	return false;
}

/* Quotes keep a value from being read as a comment, or from losing quotes of its own. */
void config_print_line(FILE *to, const char *key, const char *value)
{
	fprintf(to, strchr("#;\"'", *value) ? "%s = \"%s\"\n" : "%s = %s\n", key, value);
}

static void print_profile(FILE *to, const char *name, json_object *profile)
{
	if (json_object_object_length(profile))
		fprintf(to, "\n[profile %s]\n", name);
	json_object_object_foreach(profile, key, value)
		config_print_line(to, key, json_object_get_string(value));
}

void config_print(FILE *to, const struct config *config)
{
	fputs("version = " CONFIG_VERSION "\n", to);
	json_object_object_foreach(config->profiles, name, profile)
		print_profile(to, name, profile);
	json_object_object_foreach(config->qos, owner, priority)
		fprintf(to, "\n[qos %s]\npriority = %d\n", owner, json_object_get_int(priority));
	ceph_sections_print(to, config);
}

/* Returns 0 or an errno. */
int config_write(const char *path, const struct config *config)
{
	char *text;
	size_t size;
	FILE *file = must(open_memstream(&text, &size));

	fputs("# Written by rdmaxport-cfg. See rdmaxport.conf(5).\n", file);
	config_print(file, config);
	return fclose(file) ? errno : text_write(path, text);
}
