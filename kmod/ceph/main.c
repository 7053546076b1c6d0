// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading rdmaxport_ceph.ko. */
#include <linux/module.h>

#include "base/compat.h"
#include "ceph/ceph.h"
#include "ceph/list.h"

/* libceph waits up to 15 s between tries at a daemon, and 30 s between monitors. */
#define RETRY_PERIOD (45 * HZ)

static atomic_t pinned_for_retry;

static void unpin(struct work_struct *work)
{
	if (atomic_xchg(&pinned_for_retry, 0))
		module_put(THIS_MODULE);
}

static DECLARE_DELAYED_WORK(unpin_work, unpin);

/*
 * Each socket pins the module, but between a fault and its next try libceph has none. If the
 * module went then, that try would be TCP. The caller has a reference to the module.
 */
void rdx_ceph_expect_retry(bool expected)
{
	if (!expected)
		return unpin(NULL);
	if (!atomic_xchg(&pinned_for_retry, 1))
		__module_get(THIS_MODULE);
	mod_delayed_work(rdx_ceph_wq, &unpin_work, RETRY_PERIOD);
}

bool rdx_ceph_retry_is_expected(void)
{
	return atomic_read(&pinned_for_retry);
}

static int __init rdmaxport_ceph_init(void)
{
	int err = rdx_ceph_streams_start();

	if (err)
		return err;
	err = rdx_ceph_parameter_start();
	if (err)
		goto stop_streams;
	err = rdx_ceph_control_start();
	if (err)
		goto stop_parameter;
	/* Last, because a socket that is adopted cannot be given back. */
	err = rdx_ceph_hook_start();
	if (!err)
		return 0;

	rdx_ceph_control_stop();
stop_parameter:
	rdx_ceph_parameter_stop();
stop_streams:
	rdx_ceph_streams_stop();
	rdx_ceph_list_free();
	return err;
}

static void __exit rdmaxport_ceph_exit(void)
{
	rdx_ceph_hook_stop();
	rdx_ceph_control_stop();
	rdx_ceph_parameter_stop();
	cancel_delayed_work_sync(&unpin_work);
	rdx_ceph_streams_stop();
	rdx_ceph_list_free();
}

module_init(rdmaxport_ceph_init);
module_exit(rdmaxport_ceph_exit);

RDX_IMPORT_PRIVATE();
MODULE_DESCRIPTION("Lets the kernel's Ceph clients use daemons that run async+rdma");
MODULE_VERSION(RDX_VERSION);
MODULE_LICENSE("GPL");
