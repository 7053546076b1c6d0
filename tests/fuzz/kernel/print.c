// SPDX-License-Identifier: GPL-2.0
/* The kernel's printf: the C library's, one conversion at a time, and those of pointers. */
#include <arpa/inet.h>

#undef vsnprintf
#undef snprintf

struct output {
	char *to;
	size_t size;
	size_t length;		/* that it would have with enough room */
};

static void put(struct output *out, const char *format, ...)
{
	size_t used = min(out->length, out->size);
	va_list args;

	va_start(args, format);
	out->length += vsnprintf(used < out->size ? out->to + used : NULL, out->size - used, format,
				 args);
	va_end(args);
}

static void put_ip(struct output *out, int family, const void *ip)
{
	char text[INET6_ADDRSTRLEN];

	put(out, "%s", inet_ntop(family, ip, text, sizeof(text)));
}

static void put_sockaddr(struct output *out, const void *address, bool with_port)
{
	const struct sockaddr_in6 *v6 = address;
	const struct sockaddr_in *v4 = address;

	if (v4->sin_family == AF_INET)
		put_ip(out, AF_INET, &v4->sin_addr);
	else
		put_ip(out, AF_INET6, &v6->sin6_addr);
	if (with_port)
		put(out, ":%u", ntohs(v4->sin_port));
}

/* @kind is what follows the "%p". */
static void put_pointer(struct output *out, const char *kind, int width, const u8 *bytes)
{
	if (!strncmp(kind, "IS", 2)) {
		put_sockaddr(out, bytes, kind[2] == 'p');
	} else if (*kind == 'I') {
		put_ip(out, kind[1] == '4' ? AF_INET : AF_INET6, bytes);
	} else {
		expect(*kind == 'E' || !strncmp(kind, "hN", 2));
		for (; width--; bytes++)
			put(out, *kind == 'h' ? "%02x" : isprint(*bytes) ? "%c" : "\\%03o", *bytes);
	}
}

/* Takes the conversion at @format, and returns what follows it. */
static const char *convert(struct output *out, const char *format, va_list *args)
{
	const char *end = format + 1 + strspn(format + 1, "0123456789.*-#lz");
	bool has_star = memchr(format, '*', end - format);
	int star = has_star ? va_arg(*args, int) : 0;
	char spec[16] = "";

	if (*end == 'p') {
		put_pointer(out, end + 1, has_star ? star : atoi(format + 1),
			    va_arg(*args, void *));
		while (isalnum(*end))
			end++;
		return end;
	}

	memcpy(spec, format, end + 1 - format);
	expect(!has_star || *end == 's');
	if (has_star)
		put(out, spec, star, va_arg(*args, char *));
	else if (*end == 's')
		put(out, spec, va_arg(*args, char *));
	else if (end[-1] == 'l' || end[-1] == 'z')
		put(out, spec, va_arg(*args, long));
	else
		put(out, spec, *end == '%' ? 0 : va_arg(*args, int));
	return end + 1;
}

int kernel_vsnprintf(char *to, size_t size, const char *format, va_list args)
{
	struct output out = { to, size };
	va_list rest;

	expect(size <= INT_MAX);
	va_copy(rest, args);
	do {
		int plain = strcspn(format, "%");

		put(&out, "%.*s", plain, format);
		format = format[plain] ? convert(&out, format + plain, &rest) : "";
	} while (*format);
	va_end(rest);
	return out.length;
}

int kernel_snprintf(char *to, size_t size, const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = kernel_vsnprintf(to, size, format, args);
	va_end(args);
	return length;
}
