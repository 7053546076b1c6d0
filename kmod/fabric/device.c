// SPDX-License-Identifier: GPL-2.0
/* The RDMA devices of this host: their arrival, their port events and their removal. */
#include <linux/list_sort.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "fabric/device.h"

struct rdx_device {
	struct list_head node;
	struct ib_device *ibdev;
	struct ib_event_handler events;
	struct list_head tenants;
};

/* The mutex guards the list of devices; the spinlock, each one's tenants. */
static LIST_HEAD(devices);
static DEFINE_MUTEX(devices_mutex);
static DEFINE_SPINLOCK(tenants_lock);
static DECLARE_WAIT_QUEUE_HEAD(tenant_left);

/* Called when a device, a port or a GID comes or goes. It does not sleep. */
static void (*fabric_changed)(void);

static struct ib_client client;

/* Port 0 means every port. */
static void evict(struct rdx_device *device, u32 port, int err, const char *reason)
{
	struct rdx_tenant *tenant;
	unsigned long flags;

	spin_lock_irqsave(&tenants_lock, flags);
	list_for_each_entry(tenant, &device->tenants, node)
		if (!port || tenant->port == port)
			tenant->evict(tenant, err, reason);
	spin_unlock_irqrestore(&tenants_lock, flags);
}

static void device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct rdx_device *device = container_of(handler, struct rdx_device, events);

	switch (event->event) {
	case IB_EVENT_DEVICE_FATAL:
		evict(device, 0, -EIO, "the device reported a fatal error");
		break;
	case IB_EVENT_PORT_ERR:
		evict(device, event->element.port_num, -ENETDOWN, "the port went down");
		break;
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_GID_CHANGE:
		break;
	default:
		return;
	}
	fabric_changed();
}

static int compare_names(void *priv, const struct list_head *a, const struct list_head *b)
{
	return strcmp(list_entry(a, struct rdx_device, node)->ibdev->name,
		      list_entry(b, struct rdx_device, node)->ibdev->name);
}

static int ibdev_added(struct ib_device *ibdev)
{
	struct rdx_device *device = kzalloc(sizeof(*device), GFP_KERNEL);

	if (!device)
		return -ENOMEM;

	device->ibdev = ibdev;
	INIT_LIST_HEAD(&device->tenants);
	INIT_IB_EVENT_HANDLER(&device->events, ibdev, device_event);
	ib_register_event_handler(&device->events);
	ib_set_client_data(ibdev, &client, device);

	mutex_lock(&devices_mutex);
	list_add_tail(&device->node, &devices);
	mutex_unlock(&devices_mutex);
	fabric_changed();
	return 0;
}

static bool is_vacant(struct rdx_device *device)
{
	bool vacant;

	spin_lock_irq(&tenants_lock);
	vacant = list_empty(&device->tenants);
	spin_unlock_irq(&tenants_lock);
	return vacant;
}

static void ibdev_removed(struct ib_device *ibdev, void *data)
{
	struct rdx_device *device = data;

	mutex_lock(&devices_mutex);
	list_del(&device->node);
	mutex_unlock(&devices_mutex);

	ib_unregister_event_handler(&device->events);
	evict(device, 0, -ENODEV, "the device was removed");
	fabric_changed();
	wait_event(tenant_left, is_vacant(device));
	kfree(device);
}

static void ibdev_renamed(struct ib_device *ibdev, void *data)
{
	fabric_changed();
}

static struct ib_client client = {
	.name = "rdmaxport",
	.add = ibdev_added,
	.remove = ibdev_removed,
	.rename = ibdev_renamed,
};

static struct ib_device *enter(struct ib_device *ibdev, const char *name, u32 port,
			       struct rdx_tenant *tenant)
{
	struct ib_device *found = NULL;
	struct rdx_device *device;

	mutex_lock(&devices_mutex);
	list_for_each_entry(device, &devices, node) {
		if (name ? strcmp(name, device->ibdev->name) : device->ibdev != ibdev)
			continue;
		found = device->ibdev;
		tenant->device = device;
		tenant->port = port;
		spin_lock_irq(&tenants_lock);
		list_add(&tenant->node, &device->tenants);
		spin_unlock_irq(&tenants_lock);
		break;
	}
	mutex_unlock(&devices_mutex);
	return found;
}

/* Fails once removal of the device has begun. */
int rdx_device_enter(struct ib_device *ibdev, u32 port, struct rdx_tenant *tenant)
{
	return enter(ibdev, NULL, port, tenant) ? 0 : -ENODEV;
}

/* Returns the device, which stays until the tenant leaves, or NULL. */
struct ib_device *rdx_device_enter_named(const char *name, u32 port, struct rdx_tenant *tenant)
{
	return enter(NULL, name, port, tenant);
}

/* Harmless for a tenant that never entered. */
void rdx_device_leave(struct rdx_tenant *tenant)
{
	if (!tenant->device)
		return;

	spin_lock_irq(&tenants_lock);
	list_del(&tenant->node);
	spin_unlock_irq(&tenants_lock);
	tenant->device = NULL;
	wake_up(&tenant_left);
}

/*
 * Goes by name, so that no choice and no message depends on which device came first.
 * Stops at the first error. @visit may sleep.
 */
int rdx_devices_visit(int (*visit)(struct ib_device *ibdev, void *context), void *context)
{
	struct rdx_device *device;
	int err = 0;

	mutex_lock(&devices_mutex);
	list_sort(NULL, &devices, compare_names);
	list_for_each_entry(device, &devices, node) {
		err = visit(device->ibdev, context);
		if (err)
			break;
	}
	mutex_unlock(&devices_mutex);
	return err;
}

int rdx_devices_start(void (*changed)(void))
{
	fabric_changed = changed;
	return ib_register_client(&client);
}

void rdx_devices_stop(void)
{
	ib_unregister_client(&client);
}
