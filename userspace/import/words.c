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

static bool list_has_part(const char *list, const char *item, size_t length)
{
	while (list && *(list += strspn(list, ", "))) {
		size_t span = strcspn(list, ", ");

		if (span == length && !strncmp(list, item, length))
			return true;
		list += span;
	}
	return false;
}

/* Lists have commas or spaces between their items, and may be NULL. */
bool list_has(const char *list, const char *item)
{
	return list_has_part(list, item, strlen(item));
}

bool lists_meet(const char *one, const char *other)
{
	for (; one && *(one += strspn(one, ", ")); one += strcspn(one, ", "))
		if (list_has_part(other, one, strcspn(one, ", ")))
			return true;
	return false;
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
