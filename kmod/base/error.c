// SPDX-License-Identifier: GPL-2.0
/* Building the sentence that goes with a refusal. */
#include <linux/kernel.h>
#include <linux/string.h>

#include "config/why.h"

static __printf(2, 0) void append(struct rdx_why *why, const char *format, va_list args)
{
	size_t used = strlen(why->text);

	if (vsnprintf(why->text + used, sizeof(why->text) - used, format, args) >=
	    sizeof(why->text) - used)
		memcpy(why->text + sizeof(why->text) - sizeof("..."), "...", sizeof("..."));
}

/* Starts the sentence afresh, and returns @err for the caller to pass on. */
int rdx_refuse(struct rdx_why *why, int err, const char *format, ...)
{
	va_list args;

	why->text[0] = '\0';
	va_start(args, format);
	append(why, format, args);
	va_end(args);
	return err;
}

void rdx_why_add(struct rdx_why *why, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	append(why, format, args);
	va_end(args);
}
