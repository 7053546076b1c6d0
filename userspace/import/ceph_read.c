// SPDX-License-Identifier: GPL-2.0
/*
 * The forms in which Ceph's options come: ceph.conf, and what "ceph config" takes or prints.
 * ceph.conf is not INI as libraries read it: see its quotes, escapes and keys with spaces.
 */
#include <stdlib.h>
#include <string.h>

#include "ceph.h"

#define BLANKS		" \t"
#define SET_COMMAND	"ceph config set "
#define MAX_CELLS	128
#define LEVELS		"basic advanced dev unknown"
#define DECIDING	"ms_type ms_public_type ms_cluster_type public_network mon_host"
#define SOURCES		"default file mon env cmdline override"

/* Cuts off the comment and takes out the escapes. */
static char *conf_value(struct import *import, char *in)
{
	char quote = *in == '"' || *in == '\'' ? *in++ : 0, *value = in, *out = in;

	for (; *in && *in != '#' && *in != ';' && *in != quote; in++) {
		if (*in == '\\' && in[1])
			in++;
		*out++ = *in;
	}
	if (quote && *in != quote)
		import_refuse(import, "the quote is not closed; inside it, write \\# and \\;");
	if (quote && !strchr("#;", in[1 + strspn(in + 1, BLANKS)]))
		import_refuse(import, "there is more after the closing quote");
	*out = '\0';
	return trim(value);
}

static char *conf_key(char *key)
{
	char *out = key;

	for (const char *in = key; *in;) {
		size_t blanks = strspn(in, BLANKS);

		*out++ = blanks ? '_' : *in;
		in += blanks ?: 1;
	}
	*out = '\0';
	return key;
}

static const char *conf_section(struct import *import, char *line)
{
	char *rest = line + 1, *name = strsep(&rest, "]");

	if (!rest || !strchr("#;", rest[strspn(rest, BLANKS)]))
		import_refuse(import, "a section's heading is [NAME], on a line of its own");
	return name;
}

static void read_conf(struct ceph *ceph)
{
	struct import *import = ceph->import;
	const char *section = "global";
	char *line, *equals;

	while ((line = continued_line(&import->text))) {
		line = trim(line);
		if (strchr("#;", *line))
			continue;
		if (*line == '[') {
			section = conf_section(import, line);
			continue;
		}
		equals = line + strcspn(line, "=#;");
		if (*equals != '=' || equals == line || starts_with(line, "//"))
			import_refuse(import, "this is not KEY = VALUE, a [section], or a comment after # or ;");
		*equals = '\0';
		ceph_offer(ceph, section, "", conf_key(trim(line)),
			   conf_value(import, trim(equals + 1)));
	}
}

static char *join(char **cells, int count)
{
	char *text = text_of("%s", count ? cells[0] : "");

	for (int i = 1; i < count; i++)
		text = text_of("%s %s", text, cells[i]);
	return text;
}

/* WHO [MASK] LEVEL OPTION [VALUE] [*], or NAME [VALUE] [SOURCE ...]. Blank cells leave no trace. */
static void read_row(struct ceph *ceph, char **cells, int count)
{
	int end = 1;

	for (int level = 1; level <= 2 && level + 1 < count; level++) {
		if (!list_has(LEVELS, cells[level]))
			continue;
		count -= count > level + 2 && !strcmp(cells[count - 1], "*");
		ceph_offer(ceph, cells[0], level == 2 ? cells[1] : "", cells[level + 1],
			   join(cells + level + 2, count - level - 2));
		return;
	}
	for (int i = 1; i < count; i++)
		if (starts_with(cells[i], CEPH_RDMA) ||
		    (i + 1 < count && list_has(DECIDING, cells[i])))
			import_refuse(ceph->import, "this is not a row of 'ceph config dump' or 'ceph config show'");
	if (count > 1 && !strcmp(cells[1], "="))
		import_refuse(ceph->import, "this is ceph.conf, but its first line is neither a [section] nor a comment");
	while (end < count && !list_has(SOURCES, cells[end]))
		end++;
	if (end == count || strcmp(cells[end], "default"))
		ceph_offer(ceph, "global", "", cells[0], join(cells + 1, end - 1));
}

/* ceph config set WHO[/MASK] OPTION VALUE */
static void read_command(struct ceph *ceph, char *line)
{
	char *words[4], *mask;
	int count;

	if (*trim(line) == '#')
		return;
	count = split_words(strstr(line, SET_COMMAND) + strlen(SET_COMMAND), "\"'", words,
			    ARRAY_SIZE(words));
	if (count < 3 || (count > 3 && strcmp(words[3], "--force")))
		import_refuse(ceph->import, "this is not 'ceph config set WHO OPTION VALUE'");
	mask = words[0];
	strsep(&mask, "/");
	ceph_offer(ceph, words[0], mask ?: "", words[1], words[2]);
}

static void read_table(struct ceph *ceph)
{
	char *line, *cells[MAX_CELLS];
	int count;

	while ((line = text_line(&ceph->import->text))) {
		if (!strstr(line, "ms_") && !strstr(line, "public_network") &&
		    !strstr(line, "mon_"))
			continue;
		if (strstr(line, SET_COMMAND)) {
			read_command(ceph, line);
			continue;
		}
		count = split_words(line, "", cells, MAX_CELLS);
		if (count && strchr("\"{[", *cells[0]))
			import_refuse(ceph->import, "this is JSON, but the file starts with something else");
		if (count && strchr(cells[0], '='))
			import_refuse(ceph->import, "this is ceph.conf, but its first line is neither a [section] nor a comment");
		if (count > MAX_CELLS)
			import_refuse(ceph->import, "the row has more than %d words; try --format json",
				      MAX_CELLS);
		if (count > 0)
			read_row(ceph, cells, count);
	}
}

/* A list of rows, or the one object that a daemon's admin socket prints. */
static void read_json(struct ceph *ceph)
{
	json_object *root = text_json(&ceph->import->text);

	if (json_object_is_type(root, json_type_object)) {
		json_object_object_foreach(root, key, value)
			ceph_offer(ceph, "global", "", key, json_object_get_string(value) ?: "");
		return;
	}
	for (size_t i = 0; i < json_object_array_length(root); i++) {
		json_object *row = json_object_array_get_idx(root, i);

		if (!text_at(row, "name") || !text_at(row, "value"))
			import_refuse(ceph->import, "row %zu has no name or no value", i + 1);
		if (strcmp(field(row, "source"), "default"))
			ceph_offer(ceph, text_at(row, "section") ?: "global",
				   text_at(row, "mask") ?: "", text_at(row, "name"),
				   text_at(row, "value"));
	}
}

static void read_any(struct ceph *ceph)
{
	const char *first = ceph->import->text.rest;

	while (*(first += strspn(first, BLANKS "\n")) == '#' || *first == ';')
		first += strcspn(first, "\n");

	if (*first && list_has("--- apiVersion: kind: metadata: data:",
			       text_of("%.*s", (int)strcspn(first, BLANKS "\n"), first)))
		import_refuse(ceph->import, "this is YAML; for Rook's ConfigMap, import what \"kubectl get configmap rook-config-override -o jsonpath='{.data.config}'\" prints");

	ceph->from_database = true;
	if (*first == '{' ||
	    (*first == '[' && strchr("{]", first[1 + strspn(first + 1, BLANKS "\n")]))) {
		read_json(ceph);
	} else if (*first == '[' || first[strcspn(first, "=\n")] == '=') {
		ceph->from_database = false;
		read_conf(ceph);
	} else {
		read_table(ceph);
	}
}

struct ceph ceph_read(struct import *import)
{
	struct ceph ceph = { import, .networks = new_object(), .monitors = new_object() };

	read_any(&ceph);
	ceph_settle(&ceph);
	return ceph;
}
