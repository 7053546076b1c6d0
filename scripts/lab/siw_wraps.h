/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Read before siw_cm.c in the debug kernel. The driver wakes an endpoint's waiters after it has let
 * the endpoint go, when its worker may have freed it. With this, it wakes them under the lock.
 */
#include <net/addrconf.h>
#include <net/tcp.h>
#include <rdma/iw_cm.h>

#include "siw.h"

#undef wake_up
#define wake_up(waitq) ((void)(waitq))
#define spin_unlock_irqrestore(lock, flags)		\
	do {						\
		wake_up_all(&cep->waitq);		\
		spin_unlock_irqrestore(lock, flags);	\
	} while (0)
