// SPDX-License-Identifier: GPL-2.0
/* Reading the input. Zero always gives the usual choice, and past the end there are only zeros. */
#include "wire.h"

static struct rdx_reader script;

void script_start(const u8 *data, size_t size)
{
	script = (struct rdx_reader){ data, size };
}

bool script_is_over(void)
{
	return !script.left;
}

u8 take_byte(void)
{
	if (script_is_over())
		return 0;
	script.left--;
	return *(const u8 *)script.at++;
}

void take_bytes(void *to, size_t count)
{
	for (u8 *byte = to; count--; byte++)
		*byte = take_byte();
}

/* A byte below 0x80 is itself. Any other names a limit, and is up to one below or two above it. */
u32 take_length(void)
{
	static const u32 limits[] = {
		RDX_SLOT_BYTES, RDMAXPORT_MAX_HELLO, RDX_INLINE_DATA, RDX_BUFFER_BYTES,
		5 * PAGE_SIZE, 64 * PAGE_SIZE, RDX_MR_BYTES, 20 * RDX_MR_BYTES,
		RDMAXPORT_MAX_DATA, U16_MAX, INT_MAX, U32_MAX,
	};
	u8 byte = take_byte();

	return byte < 0x80 ? byte : limits[(byte - 0x80) / 4 % ARRAY_SIZE(limits)] + byte % 4 - 1;
}

/* A signed byte is added to @usual, but 0x80 is followed by the whole number. */
u64 take_near(u64 usual)
{
	u8 byte = take_byte();

	if (byte != 0x80)
		return usual + (signed char)byte;
	take_bytes(&usual, sizeof(usual));
	return usual;
}

/* A place, and the bits to flip there. */
void take_damage(void *bytes, size_t size)
{
	u8 *byte = bytes + take_length() % size;

	*byte ^= take_byte();
}

/* Returns NULL if the list is empty. */
struct list_head *take_member(struct list_head *list)
{
	struct list_head *node = list->next;

	for (int skip = take_byte() % 32; skip; skip--)
		node = node->next == list ? list->next : node->next;
	return node == list ? NULL : node;
}
