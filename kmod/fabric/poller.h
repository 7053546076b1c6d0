/* SPDX-License-Identifier: GPL-2.0 */
/* Running one function soon, on one CPU at a time, however often it is asked for. */
#ifndef RDX_POLLER_H
#define RDX_POLLER_H

#include <linux/irq_poll.h>
#include <linux/ktime.h>
#include <linux/workqueue.h>

struct rdx_poller {
	unsigned long state;
	/* Does a bounded amount of work without sleeping; returns true if there is more. */
	bool (*run)(struct rdx_poller *poller);
	u64 spin_until_ns;
	struct irq_poll softirq;
	struct work_struct work;
};

/* For work that may sleep, and that the data path depends on. */
extern struct workqueue_struct *rdx_control_wq;
/* For work that never sleeps. */
extern struct workqueue_struct *rdx_poll_wq;
/* For work that calls consumers, or waits for what makes no promise under reclaim. */
extern struct workqueue_struct *rdx_slow_wq;

int rdx_workqueues_start(void);
void rdx_workqueues_stop(void);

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
