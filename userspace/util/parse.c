// SPDX-License-Identifier: GPL-2.0
/* Numbers and addresses on the command line. */
#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "util/parse.h"

bool read_number(const char *text, bool is_size, uint64_t *value)
{
	static const char units[] = "KMG";
	const char *unit;
	char *end;

	errno = 0;
	*value = strtoull(text, &end, 10);
	if (errno || !isdigit((unsigned char)*text))
		return false;

	unit = is_size && *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	if (!unit)
		return !*end;
	return (!end[1] || !strcasecmp(end + 1, "B") || !strcasecmp(end + 1, "iB")) &&
	       !__builtin_mul_overflow(*value, 1024ULL << 10 * (unit - units), value);
}

uint64_t number_option(const struct invocation *call, enum option_id id, uint64_t least,
		       uint64_t greatest, uint64_t fallback)
{
	bool is_size = id == OPT_SIZE || id == OPT_BUFFER_SIZE;
	const char *text = call->option[id];
	uint64_t value = fallback;

	if (text && (!read_number(text, is_size, &value) || value < least || value > greatest))
		die(STATUS_REFUSED, "--%s is '%s', not a whole number from %ju to %ju",
		    option_name(id), text, (uintmax_t)least, (uintmax_t)greatest);
	return value;
}

/* Cuts "host", "host:port", "[host]:port" or a bare IPv6 address in place. */
static char *split_port(char *text, const char *whole, uint16_t *port)
{
	char *host = text, *rest = strchr(text, ':');
	uint64_t value = *port;

	if (*text == '[') {
		host++;
		rest = strchr(text, ']');
		if (!rest || (rest[1] && rest[1] != ':'))
			die(STATUS_REFUSED, "'%s' is not [ADDRESS]:PORT", whole);
		*rest++ = '\0';
	} else if (rest != strrchr(text, ':')) {
		rest = NULL;
	}

	if (rest && *rest) {
		if (!read_number(rest + 1, false, &value) || !value || value > UINT16_MAX)
			die(STATUS_REFUSED, "the port in '%s' is not from 1 to 65535", whole);
		*rest = '\0';
	}
	*port = value;
	return host;
}

static void take_address(const struct addrinfo *info, struct rdmaxport_ioc_address *address)
{
	const struct sockaddr_in6 *v6 = (const void *)info->ai_addr;
	const struct sockaddr_in *v4 = (const void *)info->ai_addr;

	address->family = info->ai_family;
	if (info->ai_family == AF_INET) {
		memcpy(address->bytes, &v4->sin_addr, sizeof(v4->sin_addr));
	} else {
		memcpy(address->bytes, &v6->sin6_addr, sizeof(v6->sin6_addr));
		address->scope = v6->sin6_scope_id;
	}
}

/* Fills at least one of the zeroed @addresses. No host, or "*", gives family 0. */
size_t parse_host(const char *text, uint16_t default_port, struct rdmaxport_ioc_address *addresses,
		  size_t room)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	char *copy = must(strdup(text));
	const char *host = split_port(copy, text, &default_port);
	struct addrinfo *found;
	size_t count = 0;
	int err;

	addresses->port = default_port;
	if (!*host || !strcmp(host, "*")) {
		free(copy);
		return 1;
	}

	err = getaddrinfo(host, NULL, &hints, &found);
	if (err)
		die(STATUS_REFUSED, "cannot find the host '%s': %s", host, gai_strerror(err));
	for (const struct addrinfo *info = found; info && count < room; info = info->ai_next) {
		addresses[count].port = addresses->port;
		take_address(info, &addresses[count++]);
	}
	freeaddrinfo(found);
	free(copy);
	return count;
}

bool lacks_zone(const struct rdmaxport_ioc_address *address)
{
	return address->family == AF_INET6 && !address->scope && address->bytes[0] == 0xfe &&
	       (address->bytes[1] & 0xc0) == 0x80;
}

/* Fills the zeroed @peers from the arguments, and returns how many there are. */
size_t parse_hosts(const struct invocation *call, struct rdmaxport_ioc_address *peers)
{
	size_t count = 0;

	/* A name may have many addresses, but each later HOST is left room for one. */
	for (int i = 0; i < call->count; i++) {
		struct rdmaxport_ioc_address *first = &peers[count];

		count += parse_host(call->arguments[i], RDMAXPORT_DIAG_PORT, first,
				    RDMAXPORT_DIAG_MAX_PEERS - count - (call->count - 1 - i));
		if (!first->family)
			die(STATUS_REFUSED, "'%s' names no host", call->arguments[i]);
	}
	return count;
}
