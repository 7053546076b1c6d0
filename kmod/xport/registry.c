// SPDX-License-Identifier: GPL-2.0
/* All the conns of this host: to find one, to list them, and to tell them of changes. */
#include <linux/wait.h>

#include "xport/listener.h"
#include "xport/registry.h"

static DEFINE_MUTEX(registry_mutex);
static LIST_HEAD(conns);
static DECLARE_WAIT_QUEUE_HEAD(conn_removed);
static u64 last_number;
/* Of conns that are gone, and of requests that never made one. */
static union rdx_counters past;

void rdx_registry_lock(void)
{
	mutex_lock(&registry_mutex);
}

void rdx_registry_unlock(void)
{
	mutex_unlock(&registry_mutex);
}

struct rdmaxport_conn *rdx_registry_next(struct rdmaxport_conn *conn)
{
	struct list_head *next = conn ? conn->registered.next : conns.next;

	lockdep_assert_held(&registry_mutex);
	return next == &conns ? NULL : list_entry(next, struct rdmaxport_conn, registered);
}

void rdx_registry_add(struct rdmaxport_conn *conn)
{
	lockdep_assert_held(&registry_mutex);
	conn->number = ++last_number;
	list_add_tail(&conn->registered, &conns);
}

const union rdx_counters *rdx_registry_past(void)
{
	lockdep_assert_held(&registry_mutex);
	return &past;
}

/* The conn has been reaped, so its counters stand still. */
void rdx_registry_remove(struct rdmaxport_conn *conn)
{
	unsigned int i;

	mutex_lock(&registry_mutex);
	list_del(&conn->registered);
	for (i = 0; i < ARRAY_SIZE(past.all); i++)
		past.all[i] += conn->counters.all[i];
	mutex_unlock(&registry_mutex);
	wake_up(&conn_removed);
}

void rdx_registry_count_refusal(void)
{
	mutex_lock(&registry_mutex);
	past.requests_refused++;
	mutex_unlock(&registry_mutex);
}

/* On return every conn has the present settings, and is about to act on them. */
void rdx_registry_replan(void)
{
	struct rdmaxport_conn *conn;

	mutex_lock(&registry_mutex);
	rdx_for_each_conn(conn) {
		mutex_lock(&conn->planning);
		rdx_settings_put(rdx_conn_refresh(conn));
		mutex_unlock(&conn->planning);

		spin_lock_bh(&conn->lock);
		rdx_conn_replan(conn, 0);
		spin_unlock_bh(&conn->lock);
	}
	mutex_unlock(&registry_mutex);
	rdx_listeners_review();
}

static void fabric_changed(struct work_struct *work)
{
	rdx_registry_replan();
}

static DECLARE_WORK(change_work, fabric_changed);

/* Any context. */
void rdx_registry_changed(void)
{
	queue_work(rdx_control_wq, &change_work);
}

/* Consumers pin the module, so the conns that are left are handshakes nobody took. */
void rdx_registry_empty(void)
{
	struct rdmaxport_conn *conn;

	mutex_lock(&registry_mutex);
	rdx_for_each_conn(conn)
		rdmaxport_abort(conn);
	mutex_unlock(&registry_mutex);
	wait_event(conn_removed, list_empty_careful(&conns));
}

/* Waits until all that conns and device events have queued is over. */
void rdx_registry_stop(void)
{
	flush_workqueue(rdx_slow_wq);
	flush_workqueue(rdx_control_wq);
	rcu_barrier();
}
