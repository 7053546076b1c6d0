/* SPDX-License-Identifier: GPL-2.0 */
/* What the two ends of the lock service say. */
#ifndef NETLOCK_PROTOCOL_H
#define NETLOCK_PROTOCOL_H

#include <linux/types.h>

#define NETLOCK_PORT	7482
#define NETLOCK_VERSION	1
#define NETLOCK_LOCKS	64

/* Both the hello and its answer. */
struct netlock_hello {
	__le32 version;
};

enum netlock_type {
	NETLOCK_LOCK = 1,	/* a call, whose empty reply comes when the lock is granted */
	NETLOCK_UNLOCK,		/* urgent, as the window may be full of calls that await it */
};

/* The head of both. An unlock does nothing unless its ticket is the holder's. */
struct netlock_request {
	__le64 ticket;
	__le64 lock;
};

#endif
