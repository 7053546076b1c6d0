// SPDX-License-Identifier: GPL-2.0
/* Allocations, which are counted and can be made to fail. */

unsigned int allocations_held;
unsigned int allocations_to_failure;

bool allocation_fails(void)
{
	return allocations_to_failure && !--allocations_to_failure;
}

void *kmalloc(size_t size, gfp_t gfp)
{
	if (gfp & GFP_KERNEL)
		might_sleep();
	if (allocation_fails())
		return NULL;
	allocations_held++;
	return malloc(size);
}

void *kzalloc(size_t size, gfp_t gfp)
{
	void *memory = kmalloc(size, gfp);

	return memory ? memset(memory, 0, size) : NULL;
}

char *kstrdup(const char *text, gfp_t gfp)
{
	char *copy = kmalloc(strlen(text) + 1, gfp);

	return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

void kfree(const void *memory)
{
	allocations_held -= !!memory;
	free((void *)memory);
}
