// SPDX-License-Identifier: GPL-2.0
/* Copying an ioctl request in and out, with the checks that all of them share. */
#include <linux/capability.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "ctl/request.h"

static int copy_and_run(const struct rdx_command *command, struct file *file,
			struct rdmaxport_ioc_header *request, void __user *argument, u32 size,
			struct rdx_error *error)
{
	int err = copy_struct_from_user(request, command->size, argument, size);

	if (err == -E2BIG)
		return rdx_error_set(error, err, RDMAXPORT_CAUSE_BAD_REQUEST,
				     "the request uses fields that this module is too old for");
	if (err)
		return err;
	if (request->flags & ~command->flags)
		err = rdx_bad_request(error,
				      "the request has flags that this module does not know");
	else if (command->privileged && !capable(CAP_NET_ADMIN))
		err = rdx_error_set(error, -EPERM, RDMAXPORT_CAUSE_NOT_PERMITTED,
				    "this needs CAP_NET_ADMIN; try sudo");
	else
		err = command->run(file, request, error);

	if (command->cause_offset)
		*(u64 *)((void *)request + command->cause_offset) = error->cause;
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
	struct rdx_error error = {};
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

	err = copy_and_run(command, file, request, argument, size, &error);
	kfree(request);
	if (copy_to_user(header->error, error.text, strlen(error.text)))
		return -EFAULT;
	return err;
}
