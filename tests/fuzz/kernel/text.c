// SPDX-License-Identifier: GPL-2.0
/* Strings, and the numbers and addresses in them. */
#include <arpa/inet.h>

long strscpy(char *to, const char *from, size_t size)
{
	size_t length = strnlen(from, size - 1);

	memcpy(to, from, length);
	to[length] = '\0';
	return from[length] ? -E2BIG : length;
}

char *strim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace(text[length - 1]))
		text[--length] = '\0';
	while (isspace(*text))
		text++;
	return text;
}

int hex_to_bin(unsigned char digit)
{
	if (!isxdigit(digit))
		return -1;
	return isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10;
}

int hex2bin(u8 *to, const char *from, size_t count)
{
	for (; count--; from += 2) {
		if (!isxdigit(from[0]) || !isxdigit(from[1]))
			return -EINVAL;
		*to++ = hex_to_bin(from[0]) << 4 | hex_to_bin(from[1]);
	}
	return 0;
}

/* A sign, digits and a newline. The first and the last are optional. */
int text_to_number(const char *text, unsigned int base, bool is_signed, __int128 *number)
{
	bool negative = is_signed && *text == '-';
	char *end;

	text += negative || *text == '+';
	if (!isxdigit(*text))
		return -EINVAL;
	errno = 0;
	*number = strtoull(text, &end, base);
	if (negative)
		*number = -*number;
	return end == text || end[*end == '\n'] ? -EINVAL : -errno;
}

/* Stricter than the kernel, which takes leading zeros in IPv4. */
int text_to_ip(int family, const char *text, u8 *to, const char **end)
{
	size_t length = strspn(text, family == AF_INET ? "0123456789." : "0123456789.:abcdefABCDEF");
	char *copy = strndup(text, length);
	int valid = inet_pton(family, copy, to);

	free(copy);
	*end = text + length;
	return valid;
}
