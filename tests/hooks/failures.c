// SPDX-License-Identifier: GPL-2.0
/* Failing the Nth allocation or verb. The parameter fail_nth counts down, and 0 fails none. */
#include <linux/atomic.h>

#include "base/compat.h"
#include "failures.h"

static atomic_t countdown;
static char failed[32];

module_param_named(fail_nth, countdown.counter, int, 0644);
MODULE_PARM_DESC(fail_nth, "Fail the Nth allocation or verb from now on");

bool rdx_must_fail(const char *call)
{
	if (atomic_dec_if_positive(&countdown))
		return false;
	strscpy(failed, call, sizeof(failed));
	pr_info("rdmaxport: failing %s() for %pS\n", call, __builtin_return_address(0));
	return true;
}

void rdx_fail_nth(int nth)
{
	if (nth)
		failed[0] = '\0';
	atomic_set(&countdown, nth);
}

/* Empty until the countdown has ended. */
const char *rdx_failed_call(void)
{
	return failed;
}

RDX_EXPORT_PRIVATE(rdx_fail_nth);
RDX_EXPORT_PRIVATE(rdx_failed_call);
RDX_EXPORT_PRIVATE(rdx_must_fail);
