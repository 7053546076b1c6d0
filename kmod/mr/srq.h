/* SPDX-License-Identifier: GPL-2.0 */
/* Shared receive queues: one PD and one pool for all links of a device that agree on sizes. */
#ifndef RDX_SHARED_H
#define RDX_SHARED_H

#include <linux/workqueue.h>

#include "mr/pool.h"

/* Links share a queue only if they agree on all of this. */
struct rdx_shared_kind {
	u32 buffer_size;
	u32 segment_size;
	u32 length;			/* of the queue */
	bool lends;			/* buffers are kept for longer than a poll */
};

struct rdx_shared {
	struct rdx_shared_kind kind;
	struct ib_pd *pd;
	struct ib_srq *srq;
	struct rdx_pool pool;
	unsigned int target;		/* buffers beyond this are not posted again */
	unsigned long ran_low;		/* bit 0 */
	struct delayed_work tend;

	/* Guarded by the mutex in shared.c. */
	struct list_head node;
	unsigned int links;
	unsigned int doubtful;		/* buffers that links may have taken with them */
};

struct rdx_shared *rdx_shared_enter(struct ib_device *device, const struct rdx_shared_kind *kind);
void rdx_shared_leave(struct rdx_shared *shared, unsigned int doubtful);
unsigned long rdx_shared_buffers(void);

/* A buffer has been used. It goes on @chain, to be posted again, unless it is one too many. */
static inline void rdx_shared_recycle(struct rdx_shared *shared, struct rdx_buffer *buffer,
				      struct ib_recv_wr **chain)
{
	if (unlikely(READ_ONCE(shared->pool.count) > READ_ONCE(shared->target)))
		rdx_pool_drop(&shared->pool, buffer);
	else
		rdx_buffer_chain(buffer, chain);
}

#endif
