// SPDX-License-Identifier: GPL-2.0
/* Recording the cause of a failure, and building its sentence. */
#include <linux/kernel.h>
#include <linux/string.h>

#include "base/error.h"

static __printf(2, 0) void append(struct rdx_error *error, const char *format, va_list args)
{
	size_t used = strlen(error->text);

	if (vsnprintf(error->text + used, sizeof(error->text) - used, format, args) >=
	    sizeof(error->text) - used)
		memcpy(error->text + sizeof(error->text) - sizeof("..."), "...", sizeof("..."));
}

/* Starts the sentence afresh, and returns @err for the caller to pass on. */
int rdx_error_set(struct rdx_error *error, int err, enum rdmaxport_cause cause, const char *format,
		  ...)
{
	va_list args;

	error->cause = cause;
	error->text[0] = '\0';
	va_start(args, format);
	append(error, format, args);
	va_end(args);
	return err;
}

void rdx_error_append(struct rdx_error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	append(error, format, args);
	va_end(args);
}
