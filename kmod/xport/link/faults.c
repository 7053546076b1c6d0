// SPDX-License-Identifier: GPL-2.0
/*
 * Forced link faults, for test builds. In /sys/kernel/debug/rdmaxport/KIND/, one
 * point in one_in breaks its link, and injected counts them. ../seed fixes which.
 */
#include <linux/debugfs.h>
#include <linux/jhash.h>

#include "xport/link/faults.h"
#include "xport/link/link.h"

static struct {
	const char *name;
	u32 one_in;
	atomic_t passed;
	atomic_t injected;
} kinds[RDX_FAULTS] = {
	[RDX_FAULT_HANDSHAKE].name = "handshake",
	[RDX_FAULT_SEND].name = "send",
	[RDX_FAULT_BULK].name = "bulk",
};

static struct dentry *directory;
static u32 seed;

void rdx_fault_point(struct rdx_link *link, enum rdx_fault kind)
{
	u32 one_in = READ_ONCE(kinds[kind].one_in);

	if (!one_in || rdx_link_failed(link) ||
	    jhash_2words(atomic_inc_return(&kinds[kind].passed), kind, READ_ONCE(seed)) % one_in)
		return;

	atomic_inc(&kinds[kind].injected);
	rdx_link_fail(link, -EIO, RDMAXPORT_CAUSE_DEVICE_ERROR, "a fault was injected in %s",
		      kinds[kind].name);
}

void rdx_faults_start(void)
{
	int kind;

	directory = debugfs_create_dir("rdmaxport", NULL);
	debugfs_create_u32("seed", 0600, directory, &seed);
	for (kind = 0; kind < RDX_FAULTS; kind++) {
		struct dentry *parent = debugfs_create_dir(kinds[kind].name, directory);

		debugfs_create_u32("one_in", 0600, parent, &kinds[kind].one_in);
		debugfs_create_atomic_t("injected", 0400, parent, &kinds[kind].injected);
	}
}

void rdx_faults_stop(void)
{
	debugfs_remove_recursive(directory);
}
