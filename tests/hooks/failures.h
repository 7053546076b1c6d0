/* SPDX-License-Identifier: GPL-2.0 */
/* Failing the Nth allocation or verb. */
#ifndef RDX_FAILURES_H
#define RDX_FAILURES_H

#include <linux/types.h>

bool rdx_must_fail(const char *call);
void rdx_fail_nth(int nth);
const char *rdx_failed_call(void);

#endif
