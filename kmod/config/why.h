/* SPDX-License-Identifier: GPL-2.0 */
/* A sentence that says why something was refused, to travel beside an errno. */
#ifndef RDX_WHY_H
#define RDX_WHY_H

#include <linux/compiler.h>
#include <linux/stdarg.h>

#include "rdmaxport_ioctl.h"

struct rdx_why {
	char text[RDMAXPORT_SENTENCE_SIZE];
};

__printf(3, 4) int rdx_refuse(struct rdx_why *why, int err, const char *format, ...);
__printf(2, 3) void rdx_why_add(struct rdx_why *why, const char *format, ...);

#endif
