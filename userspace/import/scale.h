/* SPDX-License-Identifier: GPL-2.0 */
/* Storage Scale's attributes whose names start with "verbs", in the order of the file. */
#ifndef IMPORT_SCALE_H
#define IMPORT_SCALE_H

#include "import.h"

#define MAX_ATTRIBUTES 1000

struct attribute {
	const char *key;
	const char *value;
	const char *nodes;	/* NULL for all */
	unsigned int line;
};

struct scale {
	struct import *import;
	struct attribute all[MAX_ATTRIBUTES];
	size_t count;
};

void scale_read(struct scale *scale);

#endif
