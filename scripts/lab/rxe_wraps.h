/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Read before two of Soft-RoCE's sources in the debug kernel. The driver can free a queue pair
 * while rxe_rcv() still uses it. With these, a destroy waits for the packets that are on their way.
 */
#include "rxe.h"

static inline void rxe_rcv_under_rcu(struct sk_buff *skb)
{
	rcu_read_lock();
	rxe_rcv(skb);
	rcu_read_unlock();
}

static inline void *rxe_erase_and_wait(struct xarray *xa, unsigned long index)
{
	void *entry = xa_erase(xa, index);

	if (container_of(xa, struct rxe_pool, xa)->type == RXE_TYPE_QP)
		synchronize_rcu_expedited();
	return entry;
}

#define rxe_rcv		rxe_rcv_under_rcu
#define xa_erase	rxe_erase_and_wait
