/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the kernel peers share. Each listens once it is loaded. Writing its arguments to the
 * parameter "run" measures against a server, and "elapsed_ns" then has the time.
 */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include <linux/module.h>

static unsigned long long elapsed_ns;
module_param(elapsed_ns, ullong, 0444);

static int run(const char *arguments, const struct kernel_param *parameter);
module_param_call(run, run, NULL, NULL, 0200);

#endif
