/* SPDX-License-Identifier: GPL-2.0 */
/* With build_bug.h, as much of the kernel as the wire's header needs. */
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#define BIT(n) (1U << (n))

#define u8 uint8_t
#define u16 uint16_t
#define u32 uint32_t
#define u64 uint64_t
