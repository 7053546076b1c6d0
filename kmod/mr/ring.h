/* SPDX-License-Identifier: GPL-2.0 */
/* Buffers for SENDs or receives, which stay mapped for as long as their link lives. */
#ifndef RDX_RING_H
#define RDX_RING_H

#include <rdma/ib_verbs.h>

struct rdx_buffer {
	void *memory;
	struct ib_sge sge;
	u64 dma;
	union {
		struct ib_send_wr send;
		struct ib_recv_wr recv;
	};
};

struct rdx_ring {
	struct rdx_buffer *buffers;
	unsigned int count;
	u32 size;
	enum dma_data_direction direction;
};

int rdx_ring_create(struct rdx_ring *ring, struct ib_pd *pd, unsigned int count, u32 size,
		    enum dma_data_direction direction);
void rdx_ring_destroy(struct rdx_ring *ring, struct ib_device *device);

#endif
