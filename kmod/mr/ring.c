// SPDX-License-Identifier: GPL-2.0
/* Buffers for SENDs or receives, which stay mapped for as long as their link lives. */
#include <linux/slab.h>

#include "mr/ring.h"

/* After an error the ring holds the buffers that were made, and must be destroyed. */
int rdx_ring_create(struct rdx_ring *ring, struct ib_pd *pd, unsigned int count, u32 size,
		    enum dma_data_direction direction)
{
	int node = ibdev_to_node(pd->device);

	ring->size = size;
	ring->direction = direction;
	ring->buffers = kcalloc_node(count, sizeof(*ring->buffers), GFP_KERNEL, node);
	if (!ring->buffers)
		return -ENOMEM;

	for (ring->count = 0; ring->count < count; ring->count++) {
		struct rdx_buffer *buffer = &ring->buffers[ring->count];

		buffer->memory = kzalloc_node(size, GFP_KERNEL | __GFP_NOWARN, node);
		if (!buffer->memory)
			return -ENOMEM;
		buffer->dma = ib_dma_map_single(pd->device, buffer->memory, size, direction);
		if (ib_dma_mapping_error(pd->device, buffer->dma)) {
			kfree(buffer->memory);
			return -ENOMEM;
		}
		buffer->sge = (struct ib_sge){
			.addr = buffer->dma,
			.length = size,
			.lkey = pd->local_dma_lkey,
		};
	}
	return 0;
}

void rdx_ring_destroy(struct rdx_ring *ring, struct ib_device *device)
{
	while (ring->count) {
		struct rdx_buffer *buffer = &ring->buffers[--ring->count];

		ib_dma_unmap_single(device, buffer->dma, ring->size, ring->direction);
		kfree(buffer->memory);
	}
	kfree(ring->buffers);
	ring->buffers = NULL;
}
