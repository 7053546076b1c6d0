/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA devices of this host, and who is using each. */
#ifndef RDX_DEVICE_H
#define RDX_DEVICE_H

#include <linux/list.h>
#include <rdma/ib_verbs.h>

struct rdx_device;

/*
 * Held by whoever has objects on a device. @evict asks the holder to give them up
 * and leave; it must not sleep. Removal of the device waits for all to leave.
 */
struct rdx_tenant {
	struct list_head node;
	struct rdx_device *device;
	u32 port;
	void (*evict)(struct rdx_tenant *tenant, int err, const char *reason);
};

int rdx_devices_start(void (*changed)(void));
void rdx_devices_stop(void);

int rdx_device_enter(struct ib_device *ibdev, u32 port, struct rdx_tenant *tenant);
struct ib_device *rdx_device_enter_named(const char *name, u32 port, struct rdx_tenant *tenant);
void rdx_device_leave(struct rdx_tenant *tenant);
int rdx_devices_visit(int (*visit)(struct ib_device *ibdev, void *context), void *context);

#endif
