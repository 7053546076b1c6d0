/* SPDX-License-Identifier: GPL-2.0 */
/* Read before siw_cm.c and siw_qp.c in the debug kernel. */
#include <net/addrconf.h>
#include <net/tcp.h>
#include <rdma/iw_cm.h>

#include "siw.h"

/* The socket's callbacks also run from its backlog, where softirqs are on. */
#undef read_lock
#undef read_unlock
#define read_lock	read_lock_bh
#define read_unlock	read_unlock_bh

#ifdef SIW_CM
static inline void siw_data_ready_locked(struct sock *sk)
{
	lock_sock(sk);
	sk->sk_data_ready(sk);
	release_sock(sk);
}

/* The worker calls this member, which reads from the socket, without the socket's lock. */
#define sk_data_ready(sk) sk_data_ready ? siw_data_ready_locked(sk) : (void)0

/*
 * The driver wakes an endpoint's waiters after it has let the endpoint go, when its worker may have
 * freed it. With this, it wakes them under the lock.
 */
#undef wake_up
#define wake_up(waitq) ((void)(waitq))
#define spin_unlock_irqrestore(lock, flags)		\
	do {						\
		wake_up_all(&cep->waitq);		\
		spin_unlock_irqrestore(lock, flags);	\
	} while (0)
#endif
