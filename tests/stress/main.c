// SPDX-License-Identifier: GPL-2.0
/* A module that runs one stress test as it loads, and fails to load if that fails. */
#include "base/compat.h"
#include "pair.h"

static unsigned int first = 1, step, seconds;

module_param(first, uint, 0);
MODULE_PARM_DESC(first, "The first N to fail");
module_param(step, uint, 0);
MODULE_PARM_DESC(step, "Fail the Nth allocation or verb, for N in steps of this");
module_param(seconds, uint, 0);
MODULE_PARM_DESC(seconds, "Without a step: how long to race");

static int __init stress_init(void)
{
	return step ? stress_failing(first, step) : stress_racing(seconds);
}

static void __exit stress_exit(void)
{
}

module_init(stress_init);
module_exit(stress_exit);

MODULE_DESCRIPTION("Stress tests for rdmaxport");
MODULE_LICENSE("GPL");
RDX_IMPORT_PRIVATE();
