// SPDX-License-Identifier: GPL-2.0
/* /dev/rdmaxport-ceph. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "ceph/ceph.h"
#include "ceph/list.h"
#include "ctl/ctl.h"
#include "ctl/request.h"

static int read_change(const struct rdmaxport_ioc_ceph_set *request, u32 index,
		       struct rdmaxport_ceph_destination *change, struct rdx_why *why)
{
	void __user *from = u64_to_user_ptr(request->changes) + index * request->change_size;
	int err = copy_struct_from_user(change, sizeof(*change), from, request->change_size);

	if (err)
		return rdx_refuse(why, err, "cannot read change %u", index);
	if ((change->flags & ~(RDMAXPORT_CEPH_CM | RDMAXPORT_CEPH_DELETE)) ||
	    ((change->flags & RDMAXPORT_CEPH_DELETE) &&
	     (change->flags != RDMAXPORT_CEPH_DELETE || change->profile[0] || change->buffer_size)))
		return rdx_refuse(why, -EINVAL, "change %u has a field that must be zero", index);
	return rdx_request_string(change->destination, why) ?:
	       rdx_request_string(change->profile, why);
}

static int set(struct file *file, void *argument, struct rdx_why *why)
{
	struct rdmaxport_ioc_ceph_set *request = argument;
	struct rdmaxport_ceph_destination *changes;
	int err = 0;
	u32 i;

	if (request->count > RDMAXPORT_CEPH_MAX_DESTINATIONS || request->change_size > PAGE_SIZE)
		return rdx_refuse(why, -EINVAL, "a request has at most %u changes, of a page each",
				  RDMAXPORT_CEPH_MAX_DESTINATIONS);
	changes = kcalloc(request->count, sizeof(*changes), GFP_KERNEL);
	if (!changes)
		return rdx_refuse(why, -ENOMEM, "out of memory");

	for (i = 0; i < request->count && !err; i++)
		err = read_change(request, i, &changes[i], why);
	if (!err)
		err = rdx_ceph_list_change(changes, request->count, request->header.flags, why);
	kfree(changes);
	return err;
}

static int list(struct file *file, void *argument, struct rdx_why *why)
{
	struct rdmaxport_ioc_ceph_list *request = argument;
	struct rdx_rows rows = {
		.to = u64_to_user_ptr(request->rows),
		.row_size = request->row_size,
		.capacity = request->capacity,
	};
	struct rdmaxport_row_ceph *all;

	if (request->reserved)
		return rdx_refuse(why, -EINVAL, "the request has a field that must be zero");
	if (!request->row_size || request->row_size > PAGE_SIZE)
		return rdx_refuse(why, -EINVAL, "a row has from 1 to %lu bytes", PAGE_SIZE);
	all = kvcalloc(RDMAXPORT_CEPH_MAX_DESTINATIONS, sizeof(*all), GFP_KERNEL);
	if (!all)
		return rdx_refuse(why, -ENOMEM, "out of memory");

	rdx_rows_put(&rows, all, sizeof(*all), rdx_ceph_list_read(all));
	kvfree(all);
	request->count = rows.count;
	return rows.error ? rdx_refuse(why, rows.error, "cannot write the rows") : 0;
}

static const struct rdx_command commands[] = {
	{
		.number = RDMAXPORT_IOC_CEPH_SET,
		.size = sizeof(struct rdmaxport_ioc_ceph_set),
		.flags = RDMAXPORT_CEPH_SET_DRY_RUN | RDMAXPORT_CEPH_SET_FORCE,
		.privileged = true,
		.run = set,
	}, {
		.number = RDMAXPORT_IOC_CEPH_LIST,
		.size = sizeof(struct rdmaxport_ioc_ceph_list),
		.run = list,
	},
};

static long control_ioctl(struct file *file, unsigned int number, unsigned long argument)
{
	return rdx_request_serve(commands, ARRAY_SIZE(commands), file, number,
				 (void __user *)argument);
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
	.unlocked_ioctl = control_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice control_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = RDMAXPORT_CEPH_DEVICE,
	.fops = &control_fops,
	.mode = 0444,
};

int rdx_ceph_control_start(void)
{
	return misc_register(&control_device);
}

void rdx_ceph_control_stop(void)
{
	misc_deregister(&control_device);
}
