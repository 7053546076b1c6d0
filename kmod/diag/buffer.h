/* SPDX-License-Identifier: GPL-2.0 */
/* The data of one checked message: pages of its own, or a range of the session's dma-buf. */
#ifndef DIAG_BUFFER_H
#define DIAG_BUFFER_H

#include <linux/sizes.h>

#include "diag/arena.h"
#include "diag/diag.h"
#include "diag/memory.h"

/* No more data than this, or than one message has, is taken on for each flow. */
#define DIAG_BYTE_BUDGET SZ_16M

/* Whose message a buffer serves. Each has half of a dma-buf, so neither waits for the other. */
enum diag_flow { DIAG_OURS, DIAG_THEIRS, DIAG_FLOWS };

struct diag_buffer {
	struct rdmaxport_data data;
	struct diag_memory pages;
	struct diag_dmabuf *dmabuf;
	struct diag_arena *arena;
	struct diag_range range;
};

int diag_dmabuf_open(struct diag_session *session, int fd, struct rdx_error *error);
void diag_dmabuf_close(struct diag_dmabuf *dmabuf);

bool diag_buffer_create(struct diag_buffer *buffer, struct diag_session *session,
			enum diag_flow flow, u32 length, u32 spare, u64 layout);
void diag_buffer_destroy(struct diag_buffer *buffer);
void diag_buffer_fill(struct diag_buffer *buffer, u64 position);
bool diag_buffer_check(struct diag_buffer *buffer, u64 position);

#endif
