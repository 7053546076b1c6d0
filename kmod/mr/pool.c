// SPDX-License-Identifier: GPL-2.0
/* Buffers for SENDs or receives, near their device, and mapped for as long as they live. */
#include "mr/budget.h"
#include "mr/pool.h"

void rdx_pool_init(struct rdx_pool *pool, struct ib_pd *pd, u32 size,
		   enum dma_data_direction direction)
{
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->members);
	pool->count = 0;
	pool->pd = pd;
	pool->size = size;
	pool->direction = direction;
}

static void free_buffer(struct rdx_pool *pool, struct rdx_buffer *buffer)
{
	rdx_free(buffer->memory, pool->size);
	rdx_free(buffer, sizeof(*buffer));
}

/* Returns a new member, ready to be posted as a receive, or NULL. */
struct rdx_buffer *rdx_pool_grow(struct rdx_pool *pool, gfp_t gfp)
{
	struct ib_device *device = pool->pd->device;
	struct rdx_buffer *buffer = rdx_alloc(sizeof(*buffer), gfp, ibdev_to_node(device));

	if (!buffer)
		return NULL;
	buffer->memory = rdx_alloc(pool->size, gfp | __GFP_NOWARN, ibdev_to_node(device));
	if (!buffer->memory)
		goto free;
	buffer->dma = ib_dma_map_single(device, buffer->memory, pool->size, pool->direction);
	if (ib_dma_mapping_error(device, buffer->dma))
		goto free;

	buffer->sge = (struct ib_sge){ buffer->dma, pool->size, pool->pd->local_dma_lkey };
	buffer->recv = (struct ib_recv_wr){
		.wr_id = (uintptr_t)buffer,
		.sg_list = &buffer->sge,
		.num_sge = 1,
	};
	spin_lock_bh(&pool->lock);
	list_add(&buffer->member, &pool->members);
	WRITE_ONCE(pool->count, pool->count + 1);
	spin_unlock_bh(&pool->lock);
	return buffer;

free:
	free_buffer(pool, buffer);
	return NULL;
}

/* No device has the buffer. */
void rdx_pool_drop(struct rdx_pool *pool, struct rdx_buffer *buffer)
{
	spin_lock_bh(&pool->lock);
	list_del(&buffer->member);
	WRITE_ONCE(pool->count, pool->count - 1);
	spin_unlock_bh(&pool->lock);
	ib_dma_unmap_single(pool->pd->device, buffer->dma, pool->size, pool->direction);
	free_buffer(pool, buffer);
}

/* Also takes a pool that is all zeros. */
void rdx_pool_destroy(struct rdx_pool *pool)
{
	while (pool->count)
		rdx_pool_drop(pool, list_first_entry(&pool->members, struct rdx_buffer, member));
}
