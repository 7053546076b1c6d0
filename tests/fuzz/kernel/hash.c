// SPDX-License-Identifier: GPL-2.0
/* Hashes and random numbers that are cheap, and the same in every run. */

u32 random_state;

u32 jhash(const void *bytes, u32 length, u32 seed)
{
	for (const u8 *byte = bytes; length--; byte++)
		seed = seed * 31 + *byte + 1;
	return seed;
}

u32 get_random_u32(void)
{
	return ++random_state * 2654435761U >> 8;
}

int get_random_bytes_wait(void *bytes, size_t length)
{
	for (u8 *byte = bytes; length--; byte++)
		*byte = get_random_u32();
	return 0;
}
