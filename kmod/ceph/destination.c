// SPDX-License-Identifier: GPL-2.0
/* Reading a destination, and matching addresses against it. */
#include "ceph/destination.h"
#include "config/profile.h"
#include "config/selector.h"

/* Cuts @text down to the subnet, which it returns, or NULL. @ports is NULL if there are none. */
static char *split(char *text, char **ports)
{
	char *slash = strchr(text, '/');

	*ports = NULL;
	if (*text == '[') {
		char *end = strchr(text, ']');

		if (!end || (end[1] && end[1] != ':'))
			return NULL;
		*ports = end[1] ? end + 2 : NULL;
		*end = '\0';
		return text + 1;
	}

	if (slash || strchr(text, ':') == strrchr(text, ':')) {
		*ports = slash ?: text;
		strsep(ports, ":");
	}
	return text;
}

static bool parse_ports(struct rdx_ceph_destination *destination, char *ports)
{
	char *first = strsep(&ports, "-");

	destination->first_port = 1;
	destination->last_port = U16_MAX;
	return !first || (!kstrtou16(first, 10, &destination->first_port) &&
			  !kstrtou16(ports ?: first, 10, &destination->last_port) &&
			  destination->first_port &&
			  destination->first_port <= destination->last_port);
}

static void spell(struct rdx_ceph_destination *destination, const char *subnet)
{
	bool brackets = strchr(subnet, ':') && !strchr(subnet, '/');
	const size_t size = sizeof(destination->terms.destination);
	char *text = destination->terms.destination;
	int used;

	if (destination->first_port == 1 && destination->last_port == U16_MAX) {
		strscpy(text, subnet, size);
		return;
	}
	used = scnprintf(text, size, brackets ? "[%s]:%u" : "%s:%u", subnet,
			 destination->first_port);
	if (destination->last_port != destination->first_port)
		scnprintf(text + used, size - used, "-%u", destination->last_port);
}

/* Ceph prints a daemon as ADDRESS:PORT/NONCE. */
static bool has_nonce(const char *text)
{
	const char *colon = strrchr(text, ':');

	return colon && strchr(colon, '/') && (*text == '[' || colon == strchr(text, ':'));
}

static int parse_place(struct rdx_ceph_destination *destination, const char *given,
		       struct rdx_error *error)
{
	char copy[RDMAXPORT_CEPH_DESTINATION_SIZE], address[RDX_GID_TEXT_SIZE], *subnet, *ports;
	struct rdx_selector selector;

	if (has_nonce(given))
		return rdx_bad_value(error, "'%s' ends in Ceph's nonce; leave out the '%s'", given,
				     strrchr(given, '/'));
	strscpy(copy, given, sizeof(copy));
	subnet = split(copy, &ports);
	if (!subnet || rdx_selector_parse(subnet, &selector, error) ||
	    selector.kind != RDX_SELECT_SUBNET)
		return rdx_bad_value(error,
				     "'%s' is not one subnet or address, as in 192.0.2.0/24, 192.0.2.7:6789 or 2001:db8::/64:6800-7568",
				     given);
	if (!parse_ports(destination, ports))
		return rdx_bad_value(error, "'%s' has no port or range of ports from 1 to %u",
				     given, U16_MAX);

	destination->prefix_len = selector.prefix_len;
	ipv6_addr_prefix(&destination->subnet, &selector.subnet, selector.prefix_len);
	if (!ipv6_addr_equal(&destination->subnet, &selector.subnet))
		return rdx_bad_value(error,
				     "'%s' has bits set past its prefix; that subnet starts at %s",
				     given, rdx_gid_text(&destination->subnet, address));
	spell(destination, selector.text);
	return 0;
}

/* The strings in @given have their ends. Of its flags, only the lasting ones are taken. */
int rdx_ceph_destination_parse(struct rdx_ceph_destination *destination,
			       const struct rdmaxport_ceph_destination *given,
			       struct rdx_error *error)
{
	struct rdmaxport_ceph_destination *terms = &destination->terms;
	char profile[RDMAXPORT_NAME_SIZE];
	int err;

	memset(destination, 0, sizeof(*destination));
	err = parse_place(destination, given->destination, error) ?:
	      rdx_profile_name(given->profile, profile, error);
	if (err)
		return err;

	strscpy_pad(terms->profile, profile, sizeof(terms->profile));
	terms->flags = given->flags & RDMAXPORT_CEPH_CM;
	terms->buffer_size = given->buffer_size ?: RDMAXPORT_CEPH_DEFAULT_BUFFER_SIZE;
	if (terms->buffer_size < RDMAXPORT_CEPH_MIN_BUFFER_SIZE ||
	    terms->buffer_size > RDMAXPORT_CEPH_MAX_BUFFER_SIZE)
		return rdx_bad_value(error,
				     "a buffer size of %u bytes is not valid: use %uK to %uM",
				     terms->buffer_size, RDMAXPORT_CEPH_MIN_BUFFER_SIZE >> 10,
				     RDMAXPORT_CEPH_MAX_BUFFER_SIZE >> 20);
	return 0;
}

bool rdx_ceph_destination_holds(const struct rdx_ceph_destination *destination,
				const union rdx_sockaddr *daemon)
{
	struct in6_addr ip = rdx_sockaddr_ip(daemon);
	u16 port = rdx_sockaddr_port(daemon);

	return rdx_subnet_holds(&destination->subnet, destination->prefix_len, &ip) &&
	       port >= destination->first_port && port <= destination->last_port;
}

/* For two that hold one daemon. The order in which they were added never decides. */
bool rdx_ceph_destination_outranks(const struct rdx_ceph_destination *a,
				   const struct rdx_ceph_destination *b)
{
	int wider = (a->last_port - a->first_port) - (b->last_port - b->first_port);

	if (a->prefix_len != b->prefix_len)
		return a->prefix_len > b->prefix_len;
	return wider ? wider < 0 : a->first_port < b->first_port;
}
