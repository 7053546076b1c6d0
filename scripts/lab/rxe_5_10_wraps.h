/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Read before rxe_verbs.c of Linux 5.10. There, if a packet that is being sent holds the last
 * reference to its queue pair, the driver frees the queue pair and then runs a work item that lies
 * in it. With this, a destroy waits for those packets.
 */
#include <linux/delay.h>

#include "rxe.h"

static inline void rxe_qp_destroy_and_wait(struct rxe_qp *qp)
{
	rxe_qp_destroy(qp);
	while (atomic_read(&qp->skb_out))
		msleep(20);
	/* The last packet is counted out before it drops its reference. */
	synchronize_rcu_expedited();
}

#define rxe_qp_destroy	rxe_qp_destroy_and_wait
