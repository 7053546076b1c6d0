// SPDX-License-Identifier: GPL-2.0
/* The lines, words and names that the imported formats have in common. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "host/sysfs.h"
#include "import.h"

/* The next line, joined with those that a backslash at the end continues it on. */
char *continued_line(struct text *text)
{
	char *line = text_line(text), *end, *next;

	if (!line)
		return NULL;
	line += strspn(line, " \t");
	if (*line == '#' || *line == ';')
		return line;
	for (end = line + strlen(line); end > line && end[-1] == '\\'; end += strlen(end)) {
		*--end = '\0';
		next = text_line(text);
		if (next)
			memmove(end, next, strlen(next) + 1);
	}
	return line;
}

/*
 * Cuts @line up in place, as far as a word that starts with '#'. Returns the number of words,
 * of which @room are stored, or -1 for a quote that is not closed.
 */
int split_words(char *line, const char *quotes, char **words, int room)
{
	char *in = line, *out, open = 0;
	int count = 0;

	while (*(in += strspn(in, " \t")) && *in != '#') {
		if (count++ < room)
			words[count - 1] = in;
		for (out = in; *in && (open || !strchr(" \t", *in)); in++) {
			if (*in == '\\' && in[1] && open != '\'')
				*out++ = *++in;
			else if (open ? *in == open : !!strchr(quotes, *in))
				open = open ? 0 : *in;
			else
				*out++ = *in;
		}
		in += !!*in;
		*out = '\0';
	}
	return open ? -1 : count;
}

/* Lists have commas or spaces between their items, and may be NULL. */
#define for_each_item(list) \
	for (; (list) && *((list) += strspn(list, ", ")); (list) += strcspn(list, ", "))

static char *first_item(const char *list)
{
	return text_of("%.*s", (int)strcspn(list, ", "), list);
}

bool list_has(const char *list, const char *item)
{
	size_t length = strlen(item);

	for_each_item(list)
		if (strcspn(list, ", ") == length && !strncmp(list, item, length))
			return true;
	return false;
}

static size_t without_last_dot(const char *name)
{
	size_t length = strlen(name);

	return length - (length && name[length - 1] == '.');
}

/* Of hosts. Case does not count, and a short name stands for itself in any domain. */
bool names_match(const char *one, const char *other)
{
	size_t length = without_last_dot(one), others = without_last_dot(other);

	if (length > others)
		return names_match(other, one);
	return !strncasecmp(one, other, length) &&
	       (length == others ||
		(other[length] == '.' && !memchr(one, '.', length) && !is_ip_address(other)));
}

bool list_has_name(const char *list, const char *name)
{
	bool found = false;

	for_each_item(list) {
		char *item = first_item(list);

		found |= names_match(item, name);
		free(item);
	}
	return found;
}

/* Of hosts' names. */
bool lists_meet(const char *one, const char *other)
{
	bool found = false;

	for_each_item(one) {
		char *item = first_item(one);

		found |= list_has_name(other, item);
		free(item);
	}
	return found;
}

/* Such a name means the same in our file and in a list of rails. */
bool is_device_name(const char *name)
{
	const char *c = name;

	while (isascii(*c) && (isalnum(*c) || (*c && strchr("_-.", *c))))
		c++;
	return !*c && c - name < RDMAXPORT_DEVICE_SIZE && name[strspn(name, "0123456789.")];
}

/* The file may be another host's, so a name that is not here is judged by its form. */
bool is_netdev_name(const char *name)
{
	static const char *const forms[] = { "bond*", "eth*", "en[opsxP]*", "ib[0-9]*", "vlan*" };

	if (host_text(text_of(RDMA_CLASS "%s/node_type", name)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (!fnmatch(forms[i], name, 0))
			return true;
	return host_text(text_of(NET_CLASS "%s/mtu", name));
}

bool is_ip_address(const char *text)
{
	struct in6_addr address;

	return inet_pton(AF_INET, text, &address) || inet_pton(AF_INET6, text, &address);
}

bool whole_number(const char *text, long long *value)
{
	char *end;

	errno = 0;
	*value = strtoll(text, &end, 10);
	return !errno && end > text && !*end;
}
