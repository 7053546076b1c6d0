// SPDX-License-Identifier: GPL-2.0
/* The values that say who may be a peer: lists of subnets, and names of keys. */
#include <linux/ctype.h>
#include <linux/string.h>
#include <net/ipv6.h>

#include "base/address.h"
#include "config/access.h"
#include "config/selector.h"

/* Takes one word into @list, and may change it to its canonical spelling, which is in @word. */
typedef int add_fn(char word[RDMAXPORT_DEVICE_SIZE], void *list, struct rdx_error *error);

/* Commas or spaces separate words. One that is too long is not quoted: it may be a secret. */
static int parse_list(const char *text, add_fn *add, void *list, char *canonical,
		      struct rdx_error *error)
{
	char word[RDMAXPORT_DEVICE_SIZE];
	size_t length, used = 0;
	int err;

	for (text += strspn(text, ", "); *text; text += length + strspn(text + length, ", ")) {
		length = strcspn(text, ", ");
		if (length >= sizeof(word))
			return rdx_bad_value(error, "a word of the list is too long");
		strscpy(word, text, length + 1);
		err = add(word, list, error);
		if (err)
			return err;

		used += snprintf(canonical + used, RDMAXPORT_VALUE_SIZE - used, "%s%s",
				 used ? "," : "", word);
		if (used >= RDMAXPORT_VALUE_SIZE)
			return rdx_error_set(error, -EINVAL, RDMAXPORT_CAUSE_TOO_MANY,
					     "the list is too long");
	}
	return used ? 0 : rdx_bad_value(error, "the list is empty");
}

/* A host's address with a prefix is more likely a slip than a wish to let its neighbours in. */
static int add_subnet(char word[RDMAXPORT_DEVICE_SIZE], void *list, struct rdx_error *error)
{
	struct rdx_subnets *subnets = list;
	struct rdx_selector selector;
	struct in6_addr network;

	if (subnets->count == RDX_MAX_SUBNETS)
		return rdx_error_set(error, -EINVAL, RDMAXPORT_CAUSE_TOO_MANY,
				     "there can be at most %u subnets", RDX_MAX_SUBNETS);
	if (rdx_selector_parse(word, &selector, error) || selector.kind != RDX_SELECT_SUBNET)
		return rdx_bad_value(error, "'%s' is not an IP address or a subnet", word);
	ipv6_addr_prefix(&network, &selector.subnet, selector.prefix_len);
	if (!ipv6_addr_equal(&network, &selector.subnet))
		return rdx_bad_value(error,
				     "'%s' has bits set beyond its prefix: write the subnet, or the address alone",
				     word);

	subnets->subnet[subnets->count].network = network;
	subnets->subnet[subnets->count++].prefix_len = selector.prefix_len;
	strscpy(word, selector.text, RDMAXPORT_DEVICE_SIZE);
	return 0;
}

int rdx_subnets_parse(const char *text, struct rdx_subnets *subnets, char *canonical,
		      struct rdx_error *error)
{
	subnets->count = 0;
	if (strcasecmp(text, "any"))
		return parse_list(text, add_subnet, subnets, canonical, error);
	strscpy(canonical, "any", RDMAXPORT_VALUE_SIZE);
	return 0;
}

bool rdx_subnets_hold(const struct rdx_subnets *subnets, const struct in6_addr *ip)
{
	unsigned int i;

	for (i = 0; i < subnets->count; i++)
		if (rdx_subnet_holds(&subnets->subnet[i].network, subnets->subnet[i].prefix_len,
				     ip))
			return true;
	return !subnets->count;
}

bool rdx_key_names_hold(const struct rdx_key_names *names, const char *name)
{
	unsigned int i;

	for (i = 0; i < names->count; i++)
		if (!strcmp(names->name[i], name))
			return true;
	return false;
}

static int add_name(char word[RDMAXPORT_DEVICE_SIZE], void *list, struct rdx_error *error)
{
	struct rdx_key_names *names = list;
	bool is_none = !strcasecmp(word, RDX_NO_KEY);
	const char *c;

	for (c = word; isalnum(*c) || *c == '-' || *c == '_' || *c == '.'; c++)
		;
	if (*c || c - word >= RDMAXPORT_NAME_SIZE)
		return rdx_bad_value(error,
				     "give a key's name, not its secret: up to %u letters, digits, '-', '_' and '.'",
				     RDMAXPORT_NAME_SIZE - 1);
	if (is_none ? names->optional : rdx_key_names_hold(names, word))
		return rdx_bad_value(error, "%s is listed twice", word);

	if (is_none) {
		names->optional = true;
		strscpy(word, RDX_NO_KEY, RDMAXPORT_DEVICE_SIZE);
		return 0;
	}
	if (names->count == RDX_MAX_KEY_NAMES)
		return rdx_error_set(error, -EINVAL, RDMAXPORT_CAUSE_TOO_MANY,
				     "there can be at most %u keys", RDX_MAX_KEY_NAMES);
	strscpy(names->name[names->count++], word, RDMAXPORT_NAME_SIZE);
	return 0;
}

int rdx_key_names_parse(const char *text, struct rdx_key_names *names, char *canonical,
			struct rdx_error *error)
{
	memset(names, 0, sizeof(*names));
	return parse_list(text, add_name, names, canonical, error);
}
