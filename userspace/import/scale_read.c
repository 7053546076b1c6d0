// SPDX-License-Identifier: GPL-2.0
/* The output of mmlsconfig, with or without -Y, and of mmdiag; and mmchconfig command lines. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "scale.h"

#define MAX_WORDS 64

/* Where a row of -Y has each of these. A HEADER row can say otherwise. */
struct columns {
	int key;
	int value;
	int nodes;
};

static void add(struct scale *scale, const char *key, char *value, const char *nodes)
{
	bool all = !nodes || !*nodes || !strcmp(nodes, "common") || !strcmp(nodes, "all");

	if (strcasestr(key, "verbs"))
		text_need_ascii(&scale->import->text, key);
	if (strncasecmp(key, "verbs", strlen("verbs")))
		return;
	text_need_ascii(&scale->import->text, value);
	if (scale->count == MAX_ATTRIBUTES)
		import_refuse(scale->import, "there are more than %d RDMA attributes",
			      MAX_ATTRIBUTES);
	scale->all[scale->count++] = (struct attribute){ key, unquote(trim(value)),
							 all ? NULL : nodes,
							 scale->import->text.line };
}

static char *percent_decode(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		if (*in == '%' && isxdigit((unsigned char)in[1]) &&
		    isxdigit((unsigned char)in[2])) {
			*out++ = strtol((char[]){ in[1], in[2], 0 }, NULL, 16) ?: '?';
			in += 2;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return text;
}

static int find_column(struct scale *scale, char **cells, int count, const char *title)
{
	for (int i = 0; i < count; i++)
		if (!strcmp(cells[i], title))
			return i;
	import_refuse(scale->import, "the HEADER row has no column %s", title);
}

static void read_row(struct scale *scale, char *line, struct columns *at)
{
	char *cells[MAX_WORDS];
	int count = 0;

	while (line && count < MAX_WORDS)
		cells[count++] = percent_decode(strsep(&line, ":"));
	if (count > 2 && !strcmp(cells[2], "HEADER"))
		*at = (struct columns){ find_column(scale, cells, count, "configParameter"),
					find_column(scale, cells, count, "value"),
					find_column(scale, cells, count, "nodeList") };
	else if (count > at->key && count > at->value && count > at->nodes)
		add(scale, cells[at->key], cells[at->value], cells[at->nodes]);
	else
		import_refuse(scale->import, "the row has only %d columns", count);
}

/* A comma ends an attribute only if a new KEY= follows, since values have commas too. */
static void read_assignments(struct scale *scale, char *list, const char *nodes)
{
	while (list) {
		char *key = strsep(&list, "="), *value = list;

		if (!value)
			import_refuse(scale->import, "'%s' is not ATTRIBUTE=VALUE", key);
		while ((list = strchr(list, ',')) && list[1 + strcspn(list + 1, ",=")] != '=')
			list++;
		if (list)
			*list++ = '\0';
		add(scale, key, value, nodes);
	}
}

static void read_command(struct scale *scale, char *arguments)
{
	char *words[MAX_WORDS], *list = NULL, *nodes = NULL;
	int count = split_words(arguments, "\"'", words, MAX_WORDS);

	if (count < 0 || count > MAX_WORDS)
		import_refuse(scale->import, count < 0 ? "a quote is not closed" : "too many words");
	for (int i = 0; i < count; i++) {
		if (!strcmp(words[i], "-N") && i + 1 < count)
			nodes = words[++i];
		else if (starts_with(words[i], "-N") && words[i][2])
			nodes = words[i] + 2;
		else if (!list && *words[i] != '-')
			list = words[i];
		else if (strcasecmp(words[i], "-i"))
			import_refuse(scale->import, "cannot make sense of '%s'; write one mmchconfig on a line, with plain quotes",
				      words[i]);
	}
	read_assignments(scale, list, nodes);
}

/* An attribute with a value, behind something else: a node's name from mmdsh, say. */
static bool hides_attribute(const char *rest)
{
	const char *found = strcasestr(rest, "verbs");

	return found && (found == rest || isblank((unsigned char)found[-1])) &&
	       found[strcspn(found, " \t=")];
}

/* "KEY VALUE", which may end in "[NODES]". */
static void read_listing(struct scale *scale, char *line, const char *nodes)
{
	char *key = strsep(&line, " \t"), *value = line ?: key + strlen(key), *bracket;

	if (strncasecmp(key, "verbs", strlen("verbs")) && hides_attribute(value) &&
	    !strstr(text_of("%s %s", key, value), "mmlsconfig") && !strchr(value, '|')) {
		remark(scale->import, WARNING, "the line",
		       "it is passed over, because '%.100s' stands before its attribute", key);
		scale->import->broken = true;
		return;
	}
	if (!strncasecmp(key, "verbs", strlen("verbs")) &&
	    (strchr(key, '=') || *trim(value) == '='))
		import_refuse(scale->import, "mmlsconfig prints no '='; for a command, put mmchconfig in front");
	value[strcspn(value, "#")] = '\0';
	bracket = strchr(value, '[');
	if (bracket) {
		*bracket++ = '\0';
		nodes = strsep(&bracket, "]");
	}
	add(scale, key, value, nodes);
}

/* mmdiag marks how a value was set. One of its marks is elsewhere a comment. */
static char *skip_mark(char *line, bool is_mmdiag)
{
	if (*line && strchr(is_mmdiag ? "!*.#" : "!*.", *line) && isblank((unsigned char)line[1]))
		return trim(line + 1);
	return line;
}

void scale_read(struct scale *scale)
{
	const char *text = scale->import->text.rest;
	bool is_mmdiag = strstr(text, "=== mmdiag");
	struct columns columns = { 6, 7, 8 };
	const char *block = NULL;
	char *line, *command;

	while ((line = continued_line(&scale->import->text))) {
		line = skip_mark(trim(line), is_mmdiag);
		command = strstr(line, "mmchconfig");
		if (command)
			command += strlen("mmchconfig");

		if (!*line || *line == '#') {
			continue;
		} else if (command && isblank((unsigned char)*command)) {
			read_command(scale, command);
		} else if (starts_with(line, "mmlsconfig::")) {
			read_row(scale, line, &columns);
		} else if (*line == '[') {
			command = line + 1;
			line = strsep(&command, "]");
			/* A shell's prompt is in brackets too. */
			if (!strchr(line, '@'))
				block = trim(line);
		} else {
			read_listing(scale, line, block);
		}
	}
}
