/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the import target share. */
#ifndef FUZZ_IMPORT_TARGET_H
#define FUZZ_IMPORT_TARGET_H

#include <stdbool.h>
#include <stddef.h>

/* host.c */
extern bool host_has_module;

/* process.c */
int process_run(int (*command)(void), const void *input, size_t size);
const char *process_input(void);
char *process_output(void);

/* The linker's names for what is wrapped. */
void *__real_calloc(size_t count, size_t size);
void __real_exit(int status);

#endif
