/* SPDX-License-Identifier: GPL-2.0 */
/* Shared receive queues: one PD and one pool for all links of a device that agree on sizes. */
#ifndef RDX_SRQ_H
#define RDX_SRQ_H

#include <linux/workqueue.h>

#include "mr/pool.h"

/* Links share a queue only if they agree on all of this. */
struct rdx_srq_kind {
	u32 buffer_size;
	u32 segment_size;
	u32 length;			/* of the queue */
	bool lends;			/* buffers are kept for longer than a poll */
};

struct rdx_srq {
	struct rdx_srq_kind kind;
	struct ib_pd *pd;
	struct ib_srq *ibsrq;
	struct rdx_pool pool;
	unsigned int target;		/* buffers beyond this are not posted again */
	unsigned long ran_low;		/* bit 0 */
	bool retired;			/* its links are to end, and it takes no more */
	struct delayed_work resize;

	/* Measured without a lock, so roughly. */
	unsigned long tick;		/* in jiffies */
	unsigned int used;		/* in that tick */
	unsigned int most_used;		/* in any tick of this period */

	/* Changed under srq_mutex. */
	struct list_head node;
	unsigned int links;
	unsigned int doubtful;		/* receives that may never have completed */
};

struct rdx_srq *rdx_srq_get(struct ib_device *device, const struct rdx_srq_kind *kind);
void rdx_srq_put(struct rdx_srq *srq, unsigned int doubtful);
void rdx_srq_retire(struct rdx_srq *srq);
unsigned long rdx_srq_buffers(void);

/* A buffer has been used. It goes on @chain, to be posted again, unless it is one too many. */
static inline void rdx_srq_recycle(struct rdx_srq *srq, struct rdx_buffer *buffer,
				   struct ib_recv_wr **chain)
{
	unsigned long now = jiffies;
	unsigned int used = READ_ONCE(srq->tick) == now ? READ_ONCE(srq->used) + 1 : 1;

	WRITE_ONCE(srq->tick, now);
	WRITE_ONCE(srq->used, used);
	if (used > READ_ONCE(srq->most_used))
		WRITE_ONCE(srq->most_used, used);

	if (unlikely(READ_ONCE(srq->pool.count) > READ_ONCE(srq->target)))
		rdx_pool_drop(&srq->pool, buffer);
	else
		rdx_buffer_chain(buffer, chain);
}

#endif
