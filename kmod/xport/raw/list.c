// SPDX-License-Identifier: GPL-2.0
/* The list of raw links. They come and go under reclaim, so nothing allocates under its lock. */
#include "xport/raw/internal.h"

static DEFINE_MUTEX(raw_links_mutex);
static LIST_HEAD(raw_links);
static union rdx_counters past;

void rdx_raw_list_lock(void)
{
	mutex_lock(&raw_links_mutex);
}

void rdx_raw_list_unlock(void)
{
	mutex_unlock(&raw_links_mutex);
}

/* In the order of their numbers. NULL is before the first and after the last. */
struct rdx_raw *rdx_raw_list_next(struct rdx_raw *raw)
{
	struct list_head *next = raw ? raw->node.next : raw_links.next;

	lockdep_assert_held(&raw_links_mutex);
	return next == &raw_links ? NULL : list_entry(next, struct rdx_raw, node);
}

/* For a walk that lets go of the list: the first with a higher number. */
struct rdx_raw *rdx_raw_list_after(u64 number)
{
	struct rdx_raw *raw = rdx_raw_list_next(NULL);

	while (raw && raw->number <= number)
		raw = rdx_raw_list_next(raw);
	return raw;
}

const union rdx_counters *rdx_raw_list_past(void)
{
	lockdep_assert_held(&raw_links_mutex);
	return &past;
}

/* No limit refuses it: writeback may be waiting. */
void rdx_raw_list_add(struct rdx_raw *raw)
{
	raw->born = jiffies;
	mutex_lock(&raw_links_mutex);
	raw->number = rdx_next_conn_number();
	list_add_tail(&raw->node, &raw_links);
	mutex_unlock(&raw_links_mutex);
}

void rdx_raw_list_del(struct rdx_raw *raw)
{
	mutex_lock(&raw_links_mutex);
	list_del(&raw->node);
	rdx_counters_add(&past, &raw->counters);
	mutex_unlock(&raw_links_mutex);
}
