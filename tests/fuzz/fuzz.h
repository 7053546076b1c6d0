/* SPDX-License-Identifier: GPL-2.0 */
/* What every fuzz target has. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* It writes to the descriptor, because a target may have put another stream in stderr. */
#define expect(condition)								\
do {											\
	if (!(condition)) {								\
		dprintf(2, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition);	\
		abort();								\
	}										\
} while (0)

int fuzz_one(const uint8_t *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

#endif
