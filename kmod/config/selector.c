// SPDX-License-Identifier: GPL-2.0
/* Parsers for the values that name hardware: devices, GIDs and lists of rails. */
#include <linux/ctype.h>
#include <linux/inet.h>
#include <linux/kernel.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <net/ipv6.h>

#include "config/selector.h"

#define V4_MAPPED_PREFIX 96

/* Returns what follows the address at the start of @text, or NULL if there is none. */
static const char *scan_address(const char *text, struct in6_addr *gid)
{
	const char *end;
	__be32 v4;

	if (!in4_pton(text, -1, (u8 *)&v4, -1, &end))
		return in6_pton(text, -1, gid->s6_addr, -1, &end) ? end : NULL;
	ipv6_addr_set_v4mapped(v4, gid);
	return end;
}

/* Takes either family. An IPv4 address becomes its RoCE GID, which is IPv4-mapped. */
bool rdx_gid_parse(const char *text, struct in6_addr *gid)
{
	const char *end = scan_address(text, gid);

	return end && !*end;
}

const char *rdx_gid_text(const struct in6_addr *gid, char *text)
{
	if (ipv6_addr_v4mapped(gid))
		snprintf(text, RDX_GID_TEXT_SIZE, "%pI4", &gid->s6_addr32[3]);
	else
		snprintf(text, RDX_GID_TEXT_SIZE, "%pI6c", gid);
	return text;
}

/* In @shape, an x stands for a hex digit and all else for itself. */
static bool has_shape(const char *text, const char *shape)
{
	for (; *shape; text++, shape++)
		if (*shape == 'x' ? !isxdigit(*text) : *text != *shape)
			return false;
	return !*text;
}

static bool parse_guid(const char *text, struct rdx_selector *selector)
{
	char digits[17];
	u64 guid;

	if (has_shape(text, "xxxx:xxxx:xxxx:xxxx"))
		snprintf(digits, sizeof(digits), "%.4s%.4s%.4s%.4s", text, text + 5, text + 10,
			 text + 15);
	else if (!strncasecmp(text, "0x", 2) && has_shape(text + 2, "xxxxxxxxxxxxxxxx"))
		strscpy(digits, text + 2, sizeof(digits));
	else
		return false;
	if (kstrtou64(digits, 16, &guid))
		return false;

	selector->kind = RDX_SELECT_GUID;
	selector->guid = guid;
	snprintf(selector->text, sizeof(selector->text), "%04x:%04x:%04x:%04x", (u16)(guid >> 48),
		 (u16)(guid >> 32), (u16)(guid >> 16), (u16)guid);
	return true;
}

static bool parse_pci(const char *text, struct rdx_selector *selector)
{
	bool no_domain = has_shape(text, "xx:xx.x");
	char *c;

	if (!no_domain && !has_shape(text, "xxxx:xx:xx.x"))
		return false;

	selector->kind = RDX_SELECT_PCI;
	snprintf(selector->text, sizeof(selector->text), "%s%s", no_domain ? "0000:" : "", text);
	for (c = selector->text; *c; c++)
		*c = tolower(*c);
	return true;
}

/* The address is in @selector already, and @slash is where it ended in @text. */
static int parse_prefix(const char *text, const char *slash, struct rdx_selector *selector,
			struct rdx_error *error)
{
	unsigned int base = strchr(text, ':') ? 0 : V4_MAPPED_PREFIX, bits = 128 - base;
	char address[RDX_GID_TEXT_SIZE];

	if (*slash && (kstrtouint(slash + 1, 10, &bits) || bits > 128 - base))
		return rdx_bad_value(error, "'%s' has no prefix length from 0 to %u", text,
				     128 - base);

	selector->kind = RDX_SELECT_SUBNET;
	selector->prefix_len = base + bits;
	if (ipv6_addr_v4mapped(&selector->subnet) && selector->prefix_len >= V4_MAPPED_PREFIX) {
		rdx_gid_text(&selector->subnet, address);
		bits = selector->prefix_len - V4_MAPPED_PREFIX;
	} else {
		snprintf(address, sizeof(address), "%pI6c", &selector->subnet);
	}
	if (selector->prefix_len == 128)
		strscpy(selector->text, address, sizeof(selector->text));
	else
		snprintf(selector->text, sizeof(selector->text), "%s/%u", address, bits);
	return 0;
}

/* For NAME/PORT, and for the NAME:PORT of UCX and NCCL. Returns where the name ends, or NULL. */
static char *find_port(const char *text)
{
	char *end = strpbrk(text, ":/");

	if (!isalpha(*text) || !end || !end[1] || end[1 + strspn(end + 1, "0123456789")])
		return NULL;
	return end;
}

int rdx_selector_parse(const char *text, struct rdx_selector *selector, struct rdx_error *error)
{
	const char *end, *port = find_port(text);

	memset(selector, 0, sizeof(*selector));
	if (parse_guid(text, selector) || parse_pci(text, selector))
		return 0;
	end = scan_address(text, &selector->subnet);
	if (end && (!*end || *end == '/'))
		return parse_prefix(text, end, selector, error);

	if (strchr(text, ','))
		return rdx_bad_value(error, "'%s' is a list; several devices go in rails", text);
	if (end)
		return rdx_bad_value(error, "'%s' has '%s' after its address", text, end);
	if (port)
		return rdx_bad_value(error, "'%s' has a port in it: write device=%.*s port=%s",
				     text, (int)(port - text), text, port + 1);
	if (!*text || strpbrk(text, " :/[]") || !text[strspn(text, "0123456789.")])
		return rdx_bad_value(error,
				     "'%s' is not a device name, IP address, subnet, GUID or PCI address",
				     text);
	if (strscpy(selector->text, text, sizeof(selector->text)) < 0)
		return rdx_bad_value(error, "a device name has at most %zu characters",
				     sizeof(selector->text) - 1);
	selector->kind = RDX_SELECT_NAME;
	return 0;
}

/* Cuts the device off the front of a rail, and leaves "port/fabric" or NULL in @rest. */
static int parse_rail_device(char **rest, struct rdx_selector *device, struct rdx_error *error)
{
	char *name;
	int err;

	if (**rest == '[') {
		++*rest;
		name = strsep(rest, "]");
		if (!*rest || (**rest && **rest != '/'))
			return rdx_bad_value(error, "write '%s' as [subnet]/port/fabric", name);
		strsep(rest, "/");
		return rdx_selector_parse(name, device, error);
	}

	name = find_port(*rest);
	if (name)
		*name = '/';
	name = strsep(rest, "/");
	err = rdx_selector_parse(name, device, error);
	if (!err && device->kind == RDX_SELECT_SUBNET && *rest)
		return rdx_bad_value(error,
				     "'%s/%s' could be a subnet or a port: write [%s/N] or [%s]/N",
				     name, *rest, name, name);
	return err;
}

static int parse_rail(char *text, struct rdx_rail *rail, struct rdx_error *error)
{
	int err = parse_rail_device(&text, &rail->device, error);
	char *port = strsep(&text, "/");

	if (err)
		return err;

	rail->port = RDX_AUTO;
	rail->fabric = 0;
	if (port && strcasecmp(port, "auto") &&
	    (kstrtoint(port, 10, &rail->port) || rail->port < 1 || rail->port > U8_MAX))
		return rdx_bad_value(error, "the port of %s is '%s', not 1 to %u",
				     rail->device.text, port, U8_MAX);
	if (text && kstrtou16(text, 10, &rail->fabric))
		return rdx_bad_value(error, "the fabric of %s is '%s', not 0 to %u",
				     rail->device.text, text, U16_MAX);
	return 0;
}

static int add_rail(char *text, struct rdx_rails *rails, struct rdx_error *error)
{
	struct rdx_rail *rail = &rails->rail[rails->count], *other;
	int err;

	if (rails->count == RDX_MAX_RAILS)
		return rdx_error_set(error, -EINVAL, RDMAXPORT_CAUSE_TOO_MANY,
				     "there can be at most %u rails", RDX_MAX_RAILS);
	err = parse_rail(text, rail, error);
	if (err)
		return err;

	for (other = rails->rail; other < rail; other++)
		if (!strcmp(other->device.text, rail->device.text) && other->port == rail->port)
			return rdx_bad_value(error, "%s is listed twice", rail->device.text);
	rails->count++;
	return 0;
}

static int format_rails(const struct rdx_rails *rails, char *text, struct rdx_error *error)
{
	size_t used = 0;
	unsigned int i;

	for (i = 0; i < rails->count; i++) {
		const struct rdx_rail *rail = &rails->rail[i];
		bool brackets = rail->device.kind == RDX_SELECT_SUBNET;
		char port[16] = "", fabric[8] = "";

		if (rail->port != RDX_AUTO)
			snprintf(port, sizeof(port), "/%d", rail->port);
		else if (rail->fabric)
			strscpy(port, "/auto", sizeof(port));
		if (rail->fabric)
			snprintf(fabric, sizeof(fabric), "/%u", rail->fabric);
		used += snprintf(text + used, RDMAXPORT_VALUE_SIZE - used, "%s%s%s%s%s%s",
				 i ? "," : "", brackets ? "[" : "", rail->device.text,
				 brackets ? "]" : "", port, fabric);
		if (used >= RDMAXPORT_VALUE_SIZE)
			return rdx_error_set(error, -EINVAL, RDMAXPORT_CAUSE_TOO_MANY,
					     "the list is too long");
	}
	return 0;
}

/* Rails are separated by commas or spaces. */
int rdx_rails_parse(const char *text, struct rdx_rails *rails, char *canonical,
		    struct rdx_error *error)
{
	char *copy = kstrdup(text, GFP_KERNEL), *rest = copy, *word;
	int err = 0;

	if (!copy)
		return rdx_no_memory(error);

	rails->count = 0;
	while (!err && (word = strsep(&rest, ", ")))
		if (*word)
			err = add_rail(word, rails, error);
	kfree(copy);

	if (!err && !rails->count)
		return rdx_bad_value(error, "the list is empty");
	return err ?: format_rails(rails, canonical, error);
}
