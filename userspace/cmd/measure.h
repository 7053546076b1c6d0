/* SPDX-License-Identifier: GPL-2.0 */
/* What ping, verify and bench share. */
#ifndef MEASURE_H
#define MEASURE_H

#include "host/runs.h"
#include "util/parse.h"

/* measure.c */
struct json_object *measure(const struct invocation *call, struct plan *plan,
			    struct outcome *outcome);

/* histogram.c */
double percentile_us(const struct outcome *outcome, double percent);
void print_histogram(const struct outcome *outcome);

#endif
