// SPDX-License-Identifier: GPL-2.0
/* Runs a command as if it were a process: with an input file, an output, an exit and no leak. */
#include <sanitizer/allocator_interface.h>
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "import_target.h"
#include "util/output.h"

#define MOST_BLOCKS	(1 << 22)
/* Only the room for a whole file is as large as this. */
#define HUGE_BLOCK	(16 << 20)

static const volatile void *blocks[MOST_BLOCKS];
static size_t block_count, input_size;
static __thread bool running;
static jmp_buf ending;
static char input_path[32], output[1 << 20];
static int input_fd, exit_status;

/* The room for a file is cut to fit. That is faster, and a read past the file's end shows. */
void *__wrap_calloc(size_t count, size_t size)
{
	return __real_calloc(running && count >= HUGE_BLOCK ? input_size + 1 : count, size);
}

void __wrap_exit(int status)
{
	if (!running)
		__real_exit(status);
	exit_status = status;
	longjmp(ending, 1);
}

static void note_block(const volatile void *block, size_t size)
{
	if (!running)
		return;
	expect(block_count < MOST_BLOCKS);
	blocks[block_count++] = block;
}

static void ignore_block(const volatile void *block)
{
}

static void start(void)
{
	static char buffers[2][BUFSIZ];

	input_fd = memfd_create("input", 0);
	snprintf(input_path, sizeof(input_path), "/proc/self/fd/%d", input_fd);
	stdout = fmemopen(output, sizeof(output), "w");
	stderr = fopen("/dev/null", "w");
	expect(input_fd >= 0 && stdout && stderr);

	/* What the C library keeps for itself must be there before the first command. */
	setvbuf(stdout, buffers[0], _IOFBF, BUFSIZ);
	setvbuf(stderr, buffers[1], _IOFBF, BUFSIZ);
	free(as_utf8(""));
	expect(__sanitizer_install_malloc_and_free_hooks(note_block, ignore_block));
}

/* Returns the exit status. */
int process_run(int (*command)(void), const void *input, size_t size)
{
	if (!*input_path)
		start();
	expect(!ftruncate(input_fd, size) && pwrite(input_fd, input, size, 0) == size);
	input_size = size;
	rewind(stdout);

	running = true;
	if (!setjmp(ending))
		exit_status = command();
	running = false;

	expect(fputc('\0', stdout) != EOF && !fflush(stdout));
	while (block_count--)
		if (__sanitizer_get_ownership(blocks[block_count]))
			free((void *)blocks[block_count]);
	block_count = 0;
	return exit_status;
}

const char *process_input(void)
{
	return input_path;
}

/* A copy of what the last command printed. */
char *process_output(void)
{
	return strdup(output);
}
