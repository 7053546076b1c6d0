/* SPDX-License-Identifier: GPL-2.0 */
/* Running one function soon, on one CPU at a time, however often it is asked for. */
#ifndef RDX_POLLER_H
#define RDX_POLLER_H

/* irq_poll.h includes nothing. */
#include <linux/types.h>
#include <linux/irq_poll.h>
#include <linux/ktime.h>

#include "base/workqueue.h"

struct rdx_poller {
	unsigned long state;
	/* Does a bounded amount of work without sleeping; returns true if there is more. */
	bool (*run)(struct rdx_poller *poller);
	unsigned int cpu_hint;		/* 1 plus the CPU to run on, or 0 for any */
	u64 spin_until_ns;
	struct irq_poll softirq;
	struct work_struct work;
};

void rdx_poller_init(struct rdx_poller *poller, bool (*run)(struct rdx_poller *poller));
void rdx_poller_kick(struct rdx_poller *poller);
void rdx_poller_interrupt(struct rdx_poller *poller);
void rdx_poller_stop(struct rdx_poller *poller);

/* From run(): should it leave its queues unarmed and run again? It does for @us after work. */
static inline bool rdx_poller_spins(struct rdx_poller *poller, u32 us, bool worked, u64 *idle_spins)
{
	u64 now;

	if (likely(!us))
		return false;

	now = ktime_get_ns();
	if (worked)
		poller->spin_until_ns = now + us * NSEC_PER_USEC;
	*idle_spins += !worked;
	return now < poller->spin_until_ns;
}

#endif
