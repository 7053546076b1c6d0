// SPDX-License-Identifier: GPL-2.0
/* Copying an ioctl request in and out, with the checks that all of them share. */
#include <linux/capability.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "ctl/request.h"

static int copy_and_run(const struct rdx_command *command, struct file *file,
			struct rdmaxport_ioc_header *request, void __user *argument, u32 size,
			struct rdx_why *why)
{
	int err = copy_struct_from_user(request, command->size, argument, size);

	if (err == -E2BIG)
		return rdx_refuse(why, err, "the request uses fields that this module is too old for");
	if (err)
		return err;
	if (request->flags & ~command->flags)
		return rdx_refuse(why, -EINVAL, "the request has flags that this module does not know");
	if (command->privileged && !capable(CAP_NET_ADMIN))
		return rdx_refuse(why, -EPERM, "this needs CAP_NET_ADMIN; try sudo");

	err = command->run(file, request, why);
	if (copy_to_user(argument + sizeof(*request), request + 1,
			 min_t(size_t, size, command->size) - sizeof(*request)))
		return -EFAULT;
	return err;
}

long rdx_request_serve(const struct rdx_command *commands, unsigned int count, struct file *file,
		       unsigned int number, void __user *argument)
{
	struct rdmaxport_ioc_header __user *header = argument;
	const struct rdx_command *command = commands;
	struct rdx_why why = {};
	void *request;
	u32 size;
	int err;

	while (command < commands + count && command->number != number)
		command++;
	if (command == commands + count)
		return -ENOTTY;

	if (get_user(size, &header->size))
		return -EFAULT;
	if (size < sizeof(*header) || size > PAGE_SIZE)
		return -EINVAL;
	/* The sentence is written first too, so that a bad pointer is found before any change. */
	if (clear_user(header->error, sizeof(header->error)))
		return -EFAULT;
	request = kzalloc(command->size, GFP_KERNEL);
	if (!request)
		return -ENOMEM;

	err = copy_and_run(command, file, request, argument, size, &why);
	kfree(request);
	if (copy_to_user(header->error, why.text, strlen(why.text)))
		return -EFAULT;
	return err;
}
