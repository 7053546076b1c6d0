// SPDX-License-Identifier: GPL-2.0
/*
 * The daemons that are in trouble. A daemon that restarts may take another port and never be
 * heard of again, so a problem expires. Sizes do not, since learning one costs the daemon a buffer.
 */
#include <linux/jiffies.h>
#include <linux/slab.h>

#include "ceph/daemon.h"

/* Twice the longest that libceph waits between tries, so a problem that lasts is always shown. */
#define PROBLEM_LIFETIME (60 * HZ)

static DEFINE_SPINLOCK(daemons_lock);
static LIST_HEAD(daemons);	/* the one that failed last is first */
static unsigned int daemon_count;

static void drop(struct rdx_ceph_daemon *daemon)
{
	list_del(&daemon->node);
	daemon_count--;
	kfree(daemon);
}

static void expire(void)
{
	struct rdx_ceph_daemon *daemon, *next;

	list_for_each_entry_safe(daemon, next, &daemons, node) {
		if (daemon->health.paused || time_is_after_jiffies64(daemon->expires))
			continue;
		rdx_error_clear(&daemon->problem);
		daemon->health.failed_rails = 0;
		if (!daemon->health.send_size && !daemon->health.receive_size)
			drop(daemon);
	}
}

static struct rdx_ceph_daemon *find(const union rdx_sockaddr *address)
{
	struct rdx_ceph_daemon *daemon;

	expire();
	list_for_each_entry(daemon, &daemons, node)
		if (!memcmp(&daemon->address, address, sizeof(*address)))
			return daemon;
	return NULL;
}

struct rdx_ceph_health rdx_ceph_daemon_health(const union rdx_sockaddr *address)
{
	struct rdx_ceph_health health = {};
	const struct rdx_ceph_daemon *daemon;

	spin_lock(&daemons_lock);
	daemon = find(address);
	if (daemon)
		health = daemon->health;
	spin_unlock(&daemons_lock);
	return health;
}

/* Several of libceph's clients can have links to one daemon, so what each has @learned adds up. */
void rdx_ceph_daemon_failed(const union rdx_sockaddr *address, const struct rdx_error *problem,
			    const struct rdx_ceph_health *learned)
{
	struct rdx_ceph_daemon *spare = kzalloc(sizeof(*spare), GFP_NOIO | __GFP_NOWARN), *daemon;

	spin_lock(&daemons_lock);
	daemon = find(address);
	if (!daemon && spare) {
		if (daemon_count == RDMAXPORT_CEPH_MAX_DAEMONS)
			drop(list_last_entry(&daemons, struct rdx_ceph_daemon, node));
		swap(daemon, spare);
		daemon->address = *address;
		list_add(&daemon->node, &daemons);
		daemon_count++;
	}
	if (daemon && !daemon->health.paused) {
		struct rdx_ceph_health *health = &daemon->health;

		health->send_size = min_not_zero(health->send_size, learned->send_size);
		health->receive_size = max(health->receive_size, learned->receive_size);
		health->paused = learned->paused;
		health->failed_rails |= learned->failed_rails;
		daemon->problem = *problem;
		daemon->expires = get_jiffies_64() + PROBLEM_LIFETIME;
		list_move(&daemon->node, &daemons);
	}
	spin_unlock(&daemons_lock);
	kfree(spare);
}

void rdx_ceph_daemon_answered(const union rdx_sockaddr *address)
{
	struct rdx_ceph_daemon *daemon;

	spin_lock(&daemons_lock);
	daemon = find(address);
	if (daemon && !daemon->health.paused)
		rdx_error_clear(&daemon->problem);
	spin_unlock(&daemons_lock);
}

/* Returns an array for kvfree(), with the latest trouble first, or NULL for lack of memory. */
struct rdx_ceph_daemon *rdx_ceph_daemons_copy(unsigned int *count)
{
	struct rdx_ceph_daemon *copy, *daemon;

	*count = 0;
	copy = kvmalloc_array(RDMAXPORT_CEPH_MAX_DAEMONS, sizeof(*copy), GFP_KERNEL);
	if (!copy)
		return NULL;

	spin_lock(&daemons_lock);
	expire();
	list_for_each_entry(daemon, &daemons, node)
		if (daemon->problem.cause || daemon->health.send_size ||
		    daemon->health.receive_size)
			copy[(*count)++] = *daemon;
	spin_unlock(&daemons_lock);
	return copy;
}

/* Those that @destination holds, or with NULL all. */
void rdx_ceph_daemons_forget(const struct rdx_ceph_destination *destination)
{
	struct rdx_ceph_daemon *daemon, *next;

	spin_lock(&daemons_lock);
	list_for_each_entry_safe(daemon, next, &daemons, node)
		if (!destination || rdx_ceph_destination_holds(destination, &daemon->address))
			drop(daemon);
	spin_unlock(&daemons_lock);
}
