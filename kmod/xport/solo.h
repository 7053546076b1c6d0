/* SPDX-License-Identifier: GPL-2.0 */
/* Links that carry Ceph's protocol for another module. Operators see each as a conn. */
#ifndef RDX_SOLO_H
#define RDX_SOLO_H

#include "xport/link.h"

struct rdx_solo {
	spinlock_t lock;		/* guards the link's data path, and down to @problem */
	struct rdx_link link;
	union rdx_counters counters;
	bool up;
	struct rdx_why problem;

	/* These do not change once it is added. */
	char profile[RDMAXPORT_NAME_SIZE];
	u64 number;
	unsigned long born;
	struct list_head node;
};

void rdx_solo_add(struct rdx_solo *solo);
void rdx_solo_remove(struct rdx_solo *solo);

void rdx_solos_lock(void);
void rdx_solos_unlock(void);
struct rdx_solo *rdx_solo_next(struct rdx_solo *solo);
const union rdx_counters *rdx_solos_past(void);

#endif
