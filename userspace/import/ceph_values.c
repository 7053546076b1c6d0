// SPDX-License-Identifier: GPL-2.0
/* Which value a Ceph daemon ends up with: precedence, variables, and Ceph's own number syntax. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ceph.h"

#define MAX_VALUE	1024
#define MAX_LIST	4096
#define MAX_GATHERED	256
#define DAEMON_TYPES	"mon osd mds mgr client"

#define OPTION(id, name, type, initial) { name, CEPH_##type, initial },

static const struct {
	const char *name;
	enum ceph_type type;
	const char *initial;
} options[] = { CEPH_OPTIONS(OPTION) };

static int find_option(const char *key)
{
	for (int id = 0; id < CEPH_IDS; id++)
		if (!strcmp(key, options[id].name))
			return id;
	return -1;
}

static void explain_stranger(struct import *import, const char *key)
{
	char *proper = must(strdup(key));

	for (char *c = proper; *c; c++)
		*c = *c == '-' ? '_' : tolower((unsigned char)*c);
	if (find_option(proper) >= 0)
		remark(import, IGNORED, key, "in a file, Ceph knows it only as %s", proper);
	else if (strstr(proper, "rdma"))
		remark(import, IGNORED, key, "Ceph has no such option%s",
		       strstr(proper, "gid_index") ? "; it has " CEPH_RDMA "gid_idx" : "");
	free(proper);
}

/* Higher for a closer match, and negative for a section that is another daemon's. */
static int rank_section(struct ceph *ceph, const char *who, const char *key)
{
	const char *name = ceph->import->call->option[OPT_NAME];
	size_t length = strlen(who);
	char type[8];

	if (!strcmp(who, "global"))
		return 0;
	snprintf(type, sizeof(type), "%.*s", (int)strcspn(who, "."), who);
	if (!list_has(DAEMON_TYPES, type)) {
		remark(ceph->import, IGNORED, key, "no daemon reads [%s]; case and spaces matter, as in [global]",
		       who);
		return -1;
	}
	if (!name)
		import_refuse(ceph->import, "%s is set for %s; say which daemon with --name, as in --name osd.0",
			      key, who);
	if (!strcmp(name, who) || (starts_with(name, who) && name[length] == '.' &&
				   (ceph->from_database || !strchr(who, '.'))))
		return length;
	if (find_option(key) != CEPH_PUBLIC_NETWORK)
		remark(ceph->import, NOTE, key, "left out, because it is for %s", who);
	return -1;
}

/* A mask is host:NAME, class:NAME or another CRUSH location, or several with slashes. */
static int rank_mask(struct import *import, const char *mask, const char *key)
{
	const char *node = import->call->option[OPT_NODE];
	char *rest = text_of("%s", mask), *part;
	int rank = 0;

	while (*mask && (part = strsep(&rest, "/"))) {
		bool is_host = starts_with(part, "host:");

		if (!node)
			import_refuse(import, "%s is set for %s; say where the daemon is with --node, as in --node HOST or --node HOST,class:ssd",
				      key, mask);
		if (!list_has_name(node, part) &&
		    !(is_host && list_has_name(node, part + strlen("host:")))) {
			remark(import, NOTE, key, "left out, because --node does not name %s",
			       part);
			return -1;
		}
		rank |= is_host ? 4 : starts_with(part, "class:") ? 1 : 2;
	}
	return rank;
}

/* A later line replaces only one that is for the same daemons. */
static void gather(struct ceph *ceph, json_object *all, const char *who, const char *mask,
		   const char *key, const char *value)
{
	struct import *import = ceph->import;
	json_object *entry;

	if (!list_has("global " DAEMON_TYPES, text_of("%.*s", (int)strcspn(who, "."), who)))
		return;
	if (strlen(value) > MAX_LIST)
		import_refuse(import, "%s has more than %d characters", key, MAX_LIST);
	text_need_ascii(&import->text, value);
	entry = put(all, text_of("%s %s %s", key, who, mask), new_object());
	if (json_object_object_length(all) > MAX_GATHERED)
		import_refuse(import, "%s is set more than %d times", key, MAX_GATHERED);
	put_text(entry, "key", key);
	put_text(entry, "text", value);
	put_count(entry, "line", import->text.line);
}

void ceph_offer(struct ceph *ceph, const char *who, const char *mask, const char *key,
		const char *value)
{
	int id = find_option(key), section, place;
	struct ceph_value *held;

	if (strstr(key, "ms_") || strstr(key, "rdma"))
		text_need_ascii(&ceph->import->text, key);
	if (list_has("mon_host mon_host_override mon_addr", key))
		return gather(ceph, ceph->monitors, who, mask, key, value);
	if (id == CEPH_PUBLIC_NETWORK) {
		gather(ceph, ceph->networks, who, mask, key, value);
		if (*mask || (strcmp(who, "global") && !ceph->import->call->option[OPT_NAME]))
			return;
	}
	if (id < 0)
		return explain_stranger(ceph->import, key);
	if (strlen(value) > MAX_VALUE)
		import_refuse(ceph->import, "%s has more than %d characters", key, MAX_VALUE);
	text_need_ascii(&ceph->import->text, value);
	section = rank_section(ceph, who, key);
	place = section < 0 ? -1 : rank_mask(ceph->import, mask, key);
	held = &ceph->values[id];
	if (place >= 0 && 8 * section + place >= held->rank)
		*held = (struct ceph_value){ .text = must(strdup(value)), .given = true,
					     .rank = 8 * section + place,
					     .line = ceph->import->text.line };
}

/* Returns NULL for a variable that Ceph would leave as it is. */
static const char *variable(struct import *import, const char *word)
{
	const char *name = import->call->option[OPT_NAME], *node = import->call->option[OPT_NODE];
	const char *file = basename(import->text.path);
	char host[HOST_NAME_MAX + 1] = "";

	if (!strcmp(word, "cluster"))
		return strstr(file, ".conf") ? strndup(file, strstr(file, ".conf") - file) : "ceph";
	if (!strcmp(word, "host")) {
		gethostname(host, sizeof(host) - 1);
		return strndup(node ?: host, strcspn(node ?: host, ".,"));
	}
	if (!list_has("name type id", word))
		return NULL;
	if (!name)
		import_refuse(import, "$%s needs --name, as in --name osd.0", word);
	if (!strcmp(word, "type"))
		return strndup(name, strcspn(name, "."));
	return strcmp(word, "id") ? name : strchr(name, '.') + 1;
}

static const char *expand(struct import *import, const char *text)
{
	const char *done = "", *dollar;

	while ((dollar = strchr(text, '$'))) {
		bool braces = dollar[1] == '{';
		const char *word = dollar + 1 + braces;
		size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz_");
		const char *value = braces && word[length] != '}' ? NULL :
				    variable(import, must(strndup(word, length)));

		done = text_of("%s%.*s%s", done, (int)(dollar - text), text, value ?: "$");
		text = value ? word + length + braces : dollar + 1;
	}
	return text_of("%s%s", done, text);
}

/* Returns its text, and makes remarks be about its line. */
const char *gathered(struct ceph *ceph, json_object *entry)
{
	ceph->import->text.line = json_object_get_int(json_object_object_get(entry, "line"));
	return expand(ceph->import, text_at(entry, "text") ?: "");
}

/* In a count, K is 1000. In a size it is 1024, and "i" or "B" may follow, but not both. */
static bool parse(enum ceph_type type, const char *text, long long *number)
{
	static const char units[] = "KMGTPE";
	const char *unit;
	char *end;

	if (type == CEPH_BOOL && (!strcasecmp(text, "true") || !strcasecmp(text, "false"))) {
		*number = !strcasecmp(text, "true");
		return true;
	}
	if (type == CEPH_BOOL)
		return whole_number(text, number);

	errno = 0;
	*number = strtoll(text, &end, 10);
	if (errno || end == text || (*number < 0 && type != CEPH_INT))
		return false;
	unit = *end ? strchr(units, *end) : NULL;
	for (int power = unit ? unit - units + 1 : 0; power; power--)
		if (__builtin_mul_overflow(*number, type == CEPH_SIZE ? 1024 : 1000, number))
			return false;
	end += !!unit;
	return !*end || (type == CEPH_SIZE && (!strcmp(end, "B") || (unit && !strcmp(end, "i"))));
}

/* Ceph drops a bad value without a word, and goes back to its default, not to [global]. */
static void discard(struct import *import, int id, struct ceph_value *value)
{
	const char *bar = strchr(value->text, '_');
	long long meant;

	if (bar && options[id].type != CEPH_BOOL &&
	    parse(CEPH_SIZE, text_of("%.*s%s", (int)(bar - value->text), value->text, bar + 1),
		  &meant))
		remark(import, IGNORED, value->name, "Ceph discards '%s' and uses %s; for what its sources mean by that, write %lld",
		       value->text, options[id].initial, meant);
	else
		remark(import, IGNORED, value->name, "Ceph discards '%s' and uses %s", value->text,
		       options[id].initial);
	value->given = false;
}

void ceph_settle(struct ceph *ceph)
{
	struct import *import = ceph->import;

	for (int id = 0; id < CEPH_IDS; id++) {
		struct ceph_value *value = &ceph->values[id];
		enum ceph_type type = options[id].type;

		value->name = options[id].name;
		import->text.line = value->line;
		if (value->given)
			value->text = expand(import, value->text);
		if (value->given && type != CEPH_TEXT && !parse(type, value->text, &value->number))
			discard(import, id, value);
		if (!value->given) {
			value->text = options[id].initial;
			value->line = 0;
			parse(type, value->text, &value->number);
		}
		if (type == CEPH_BOOL)
			value->text = value->number ? "true" : "false";
		else if (type != CEPH_TEXT)
			value->text = text_of("%lld", value->number);
		put_text(import->source, value->name, value->text);
	}
}
