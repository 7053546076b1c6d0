/* SPDX-License-Identifier: GPL-2.0 */
/* The rules that every ioctl request follows, for this module and the project's others. */
#ifndef RDX_REQUEST_H
#define RDX_REQUEST_H

#include <linux/fs.h>

#include "base/error.h"

struct rdx_command {
	unsigned int number;
	size_t size;
	u32 flags;		/* that the header may have */
	bool privileged;
	/* @request is a copy, which goes back to the caller afterwards. */
	int (*run)(struct file *file, void *request, struct rdx_error *error);
	size_t cause_offset;	/* of the field in the request for the cause, or 0 */
};

long rdx_request_serve(const struct rdx_command *commands, unsigned int count, struct file *file,
		       unsigned int number, void __user *argument);

#define rdx_request_string(field, error) \
	(memchr(field, 0, sizeof(field)) ? 0 : rdx_bad_request(error, "a string has no end"))

#endif
