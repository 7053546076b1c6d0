// SPDX-License-Identifier: GPL-2.0
/*
 * One system call: a batch of ops in, a wait, and a batch of events out. The mutex is not held
 * during a wait, but is while the program's memory is touched. A program that stalls that, by
 * userfaultfd or FUSE, stalls only its own conn.
 */
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "user/conn.h"

static int check_io(const struct rdmaxport_ioc_io *io)
{
	if (io->op_count > RDMAXPORT_USER_MAX_OPS || io->op_size > PAGE_SIZE)
		return -E2BIG;
	if ((io->op_count && io->op_size < sizeof(struct rdmaxport_op)) ||
	    (io->events_size && io->events_size < RDMAXPORT_USER_MAX_EVENT) ||
	    io->events_size > INT_MAX)
		return -EINVAL;
	if ((io->flags & RDMAXPORT_IO_WAIT) && (io->op_count != 1 || !io->events_size))
		return -EINVAL;
	return 0;
}

/* A conn can be inherited or passed on, so its owner is whoever used it last. */
static int lock_conn(struct user_conn *user)
{
	if (mutex_lock_killable(&user->mutex))
		return -EINTR;
	if (user->owner != task_tgid(current)) {
		user->owner = task_tgid(current);
		rdmaxport_set_owner(user->conn);
	}
	return 0;
}

static int submit_all(struct user_conn *user, struct rdmaxport_ioc_io *io,
		      struct completion *waiter, struct user_request **started)
{
	const void __user *from = u64_to_user_ptr(io->ops);
	int err = lock_conn(user);
	struct rdmaxport_op op;

	if (err)
		return err;
	for (; io->submitted < io->op_count; io->submitted++, from += io->op_size) {
		err = copy_struct_from_user(&op, sizeof(op), from, io->op_size) ?:
		      user_submit(user, &op, waiter, started);
		if (err)
			break;
		cond_resched();
	}
	mutex_unlock(&user->mutex);
	return err;
}

static long run_one(struct user_conn *user, struct rdmaxport_ioc_io *io)
{
	DECLARE_COMPLETION_ONSTACK(done);
	struct user_request *request;
	long result = submit_all(user, io, &done, &request);

	if (result)
		return result;
	if (wait_for_completion_killable_timeout(&done, user_timeout(io->timeout_ms)) <= 0) {
		if (request->opcode == RDMAXPORT_OP_FETCH)
			rdmaxport_abort(user->conn);
		else
			rdmaxport_cancel(user->conn, &request->call.msg);
		wait_for_completion(&done);
	}
	result = user_put_done(request, u64_to_user_ptr(io->events), io->events_size);
	user_request_free(request);
	return result;
}

/* Another thread may take the events first. */
static long await_events(struct user_conn *user, const struct rdmaxport_ioc_io *io)
{
	long left = user_timeout(io->timeout_ms), used = 0;

	while (!used) {
		left = wait_event_interruptible_timeout(user->wait, user_has_events(user) ||
							READ_ONCE(user->is_over), left);
		if (left <= 0)
			return left && !io->submitted ? -EINTR : 0;
		if (READ_ONCE(user->is_over))
			return -ENOTCONN;
		if (lock_conn(user))
			return -EINTR;
		used = user_reap(user, u64_to_user_ptr(io->events), io->events_size,
				 io->max_events ?: U32_MAX);
		mutex_unlock(&user->mutex);
		if (!io->timeout_ms)
			break;
	}
	return used;
}

long user_io(struct user_conn *user, struct rdmaxport_ioc_io __user *arg)
{
	struct rdmaxport_ioc_io io;
	long result = user_copy_request(&io, sizeof(io), arg, RDMAXPORT_IO_WAIT);

	if (result)
		return result;
	/* Nothing is started for a caller who could not be told of it. */
	io.submitted = 0;
	result = put_user(0, &arg->submitted) ?: check_io(&io);
	if (result)
		return result;

	if (io.flags & RDMAXPORT_IO_WAIT)
		result = run_one(user, &io);
	else if (io.op_count)
		result = submit_all(user, &io, NULL, NULL);
	if (io.submitted && put_user(io.submitted, &arg->submitted))
		return -EFAULT;
	return result || !io.events_size ? result : await_events(user, &io);
}
