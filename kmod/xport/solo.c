// SPDX-License-Identifier: GPL-2.0
/* The list of solo links. They come and go under reclaim, so nothing allocates under its lock. */
#include "xport/registry.h"
#include "xport/solo.h"

static DEFINE_MUTEX(solos_mutex);
static LIST_HEAD(solos);
static union rdx_counters past;

void rdx_solos_lock(void)
{
	mutex_lock(&solos_mutex);
}

void rdx_solos_unlock(void)
{
	mutex_unlock(&solos_mutex);
}

/* In the order of their numbers. NULL is before the first and after the last. */
struct rdx_solo *rdx_solo_next(struct rdx_solo *solo)
{
	struct list_head *next = solo ? solo->node.next : solos.next;

	lockdep_assert_held(&solos_mutex);
	return next == &solos ? NULL : list_entry(next, struct rdx_solo, node);
}

const union rdx_counters *rdx_solos_past(void)
{
	lockdep_assert_held(&solos_mutex);
	return &past;
}

/* No limit refuses it: writeback may be waiting. */
void rdx_solo_add(struct rdx_solo *solo)
{
	solo->born = jiffies;
	mutex_lock(&solos_mutex);
	solo->number = rdx_registry_number();
	list_add_tail(&solo->node, &solos);
	mutex_unlock(&solos_mutex);
}

void rdx_solo_remove(struct rdx_solo *solo)
{
	unsigned int i;

	mutex_lock(&solos_mutex);
	list_del(&solo->node);
	for (i = 0; i < ARRAY_SIZE(past.all); i++)
		past.all[i] += solo->counters.all[i];
	mutex_unlock(&solos_mutex);
}
