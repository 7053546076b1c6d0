/* SPDX-License-Identifier: GPL-2.0 */
/* The cause of a failure and a sentence about it, which travel beside an errno. */
#ifndef RDX_ERROR_H
#define RDX_ERROR_H

#include <linux/compiler.h>
#include <linux/errno.h>
#include <linux/kernel.h>

#include "rdmaxport_ioctl.h"

struct rdx_error {
	enum rdmaxport_cause cause;
	char text[RDMAXPORT_SENTENCE_SIZE];
};

__printf(4, 5) int rdx_error_set(struct rdx_error *error, int err, enum rdmaxport_cause cause,
				 const char *format, ...);
__printf(2, 3) void rdx_error_append(struct rdx_error *error, const char *format, ...);

#define rdx_bad_value(error, ...) \
	rdx_error_set(error, -EINVAL, RDMAXPORT_CAUSE_BAD_VALUE, __VA_ARGS__)
#define rdx_bad_request(error, ...) \
	rdx_error_set(error, -EINVAL, RDMAXPORT_CAUSE_BAD_REQUEST, __VA_ARGS__)

static inline int rdx_no_memory(struct rdx_error *error)
{
	return rdx_error_set(error, -ENOMEM, RDMAXPORT_CAUSE_NO_MEMORY, "out of memory");
}

static inline void rdx_error_clear(struct rdx_error *error)
{
	error->cause = RDMAXPORT_CAUSE_NONE;
	error->text[0] = '\0';
}

#endif
