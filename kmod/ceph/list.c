// SPDX-License-Identifier: GPL-2.0
/* The host's list of destinations. It is read for each of libceph's packets, under RCU. */
#include <linux/slab.h>

#include "ceph/ceph.h"
#include "ceph/list.h"
#include "xport/solo.h"

struct entry {
	struct rdx_ceph_destination destination;
	/* Guarded by news_lock. */
	union rdx_sockaddr troubled;
	unsigned int failures;
	bool has_worked;		/* so its daemons do speak RDMA */
	u64 paused_until;		/* in jiffies */
	struct rdx_why problem;
};

struct list {
	unsigned int count;
	struct entry entries[RDMAXPORT_CEPH_MAX_DESTINATIONS];
};

/* NULL until the first change. */
static struct list __rcu *present;
static DEFINE_MUTEX(change_mutex);
static DEFINE_SPINLOCK(news_lock);

static struct entry *match(struct list *list, const union rdx_sockaddr *daemon)
{
	struct entry *best = NULL;
	unsigned int i;

	for (i = 0; list && i < list->count; i++) {
		const struct rdx_ceph_destination *destination = &list->entries[i].destination;

		if (rdx_ceph_destination_holds(destination, daemon) &&
		    (!best || rdx_ceph_destination_outranks(destination, &best->destination)))
			best = &list->entries[i];
	}
	return best;
}

/* Any context. */
bool rdx_ceph_list_find(const union rdx_sockaddr *daemon, struct rdmaxport_ceph_destination *terms)
{
	const struct entry *entry;

	rcu_read_lock();
	entry = match(rcu_dereference(present), daemon);
	if (entry)
		*terms = entry->destination.terms;
	rcu_read_unlock();
	return entry;
}

struct rdx_ceph_health rdx_ceph_list_health(const union rdx_sockaddr *daemon)
{
	struct rdx_ceph_health health = {};
	const struct entry *entry;

	rcu_read_lock();
	entry = match(rcu_dereference(present), daemon);
	spin_lock(&news_lock);
	if (entry) {
		health.failures = entry->failures;
		health.paused = time_is_after_jiffies64(entry->paused_until);
	}
	spin_unlock(&news_lock);
	rcu_read_unlock();
	return health;
}

/* A link to @daemon has failed, or with no @problem it has come up. @pause is in jiffies. */
void rdx_ceph_list_report(const union rdx_sockaddr *daemon, const char *problem,
			  unsigned long pause)
{
	struct entry *entry;

	rcu_read_lock();
	entry = match(rcu_dereference(present), daemon);
	spin_lock(&news_lock);
	if (entry && !problem)
		entry->has_worked = true;
	if (entry && problem) {
		entry->troubled = *daemon;
		entry->failures++;
		entry->paused_until = max(entry->paused_until, get_jiffies_64() + pause);
		rdx_refuse(&entry->problem, 0, "%pISpc: %s", daemon, problem);
	} else if (entry && !memcmp(&entry->troubled, daemon, sizeof(*daemon))) {
		entry->failures = 0;
		entry->problem.text[0] = '\0';
	}
	spin_unlock(&news_lock);
	rcu_read_unlock();
}

static struct list *locked_list(void)
{
	return rcu_dereference_protected(present, lockdep_is_held(&change_mutex));
}

/* @rows is zeroed, and has room for the longest list. */
unsigned int rdx_ceph_list_read(struct rdmaxport_row_ceph *rows)
{
	struct rdx_solo *solo = NULL;
	struct entry *entry;
	unsigned int count;
	struct list *list;

	mutex_lock(&change_mutex);
	list = locked_list();
	spin_lock(&news_lock);
	for (count = 0; list && count < list->count; count++) {
		entry = &list->entries[count];
		rows[count].terms = entry->destination.terms;
		strscpy_pad(rows[count].problem, entry->problem.text, sizeof(rows->problem));
	}
	spin_unlock(&news_lock);

	rdx_solos_lock();
	while ((solo = rdx_solo_next(solo))) {
		entry = match(list, &solo->link.peer);
		if (entry && READ_ONCE(solo->up))
			rows[entry - list->entries].links++;
	}
	rdx_solos_unlock();
	mutex_unlock(&change_mutex);
	return count;
}

static int apply_change(struct list *list, const struct rdmaxport_ceph_destination *change,
			struct rdx_why *why)
{
	struct entry *entry = list->entries, *end = entry + list->count;
	struct rdx_ceph_destination destination;
	int err = rdx_ceph_destination_parse(&destination, change, why);
	bool has_worked;

	if (err)
		return err;
	while (entry < end &&
	       strcmp(entry->destination.terms.destination, destination.terms.destination))
		entry++;

	if (change->flags & RDMAXPORT_CEPH_DELETE) {
		if (entry == end)
			return rdx_refuse(why, -ENOENT, "%s is not a listed destination",
					  destination.terms.destination);
		memmove(entry, entry + 1, (end - entry - 1) * sizeof(*entry));
		list->count--;
		return 0;
	}

	if (entry == list->entries + ARRAY_SIZE(list->entries))
		return rdx_refuse(why, -EINVAL, "there can be at most %u destinations",
				  RDMAXPORT_CEPH_MAX_DESTINATIONS);
	list->count += entry == end;
	has_worked = entry < end && entry->has_worked;
	memset(entry, 0, sizeof(*entry));
	entry->destination = destination;
	entry->has_worked = has_worked;
	return 0;
}

/* libceph would come back to such a daemon over TCP, and that aborts it. */
static int check_use(struct list *before, struct list *after, struct rdx_why *why)
{
	const union rdx_sockaddr *daemon = NULL;
	struct rdx_solo *solo = NULL;
	struct entry *entry;
	int err = 0;

	rdx_solos_lock();
	spin_lock(&news_lock);
	while ((solo = rdx_solo_next(solo))) {
		entry = match(before, &solo->link.peer);
		if (entry && entry->has_worked && !rdx_link_failed(&solo->link) &&
		    !match(after, &solo->link.peer))
			daemon = &solo->link.peer;
	}
	/* Between its tries, libceph has no stream. */
	for (entry = before->entries; entry < before->entries + before->count; entry++)
		if (entry->has_worked && entry->failures && rdx_ceph_retry_is_expected() &&
		    !match(after, &entry->troubled))
			daemon = &entry->troubled;
	if (daemon)
		err = rdx_refuse(why, -EBUSY, "libceph is using %pISpc; unmap and unmount first",
				 daemon);
	spin_unlock(&news_lock);
	rdx_solos_unlock();
	return err;
}

/* All or nothing. @flags are RDMAXPORT_CEPH_SET_*. */
int rdx_ceph_list_change(const struct rdmaxport_ceph_destination *changes, unsigned int count,
			 u32 flags, struct rdx_why *why)
{
	struct list *before, *list = kvzalloc(sizeof(*list), GFP_KERNEL);
	unsigned int i;
	int err = 0;

	if (!list)
		return rdx_refuse(why, -ENOMEM, "out of memory");

	mutex_lock(&change_mutex);
	before = locked_list();
	spin_lock(&news_lock);
	if (before)
		*list = *before;
	spin_unlock(&news_lock);

	for (i = 0; i < count && !err; i++)
		err = apply_change(list, &changes[i], why);
	if (!err && before && !(flags & RDMAXPORT_CEPH_SET_FORCE))
		err = check_use(before, list, why);
	if (!err && !(flags & RDMAXPORT_CEPH_SET_DRY_RUN)) {
		if (!list->count)
			rdx_ceph_expect_retry(false);
		rcu_assign_pointer(present, list);
		list = before;
		/* From here on, no packet is let out by the old list. */
		synchronize_rcu();
	}
	mutex_unlock(&change_mutex);
	kvfree(list);
	return err;
}

/* Nothing reads it any more. */
void rdx_ceph_list_free(void)
{
	kvfree(rcu_replace_pointer(present, NULL, true));
}
