// SPDX-License-Identifier: GPL-2.0
/* Checking one op, which has been copied in, and starting it. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "user/conn.h"

/* The groups of an op's fields. */
enum {
	HAS_COOKIE = BIT(0),
	HAS_MESSAGE = BIT(1),
	HAS_HEAD_ROOM = BIT(2),
	HAS_ROOM = BIT(3),
	HAS_RX = BIT(4),
	HAS_OFFSET = BIT(5),
};

static const struct {
	u8 fields;
	u8 flags;
} allowed[] = {
	[RDMAXPORT_OP_SEND] = { HAS_COOKIE | HAS_MESSAGE,
				RDMAXPORT_OP_UNHURRIED | RDMAXPORT_OP_URGENT | RDMAXPORT_OP_QUIET },
	[RDMAXPORT_OP_CALL] = { HAS_COOKIE | HAS_MESSAGE | HAS_HEAD_ROOM | HAS_ROOM,
				RDMAXPORT_OP_UNHURRIED | RDMAXPORT_OP_URGENT },
	[RDMAXPORT_OP_REPLY] = { HAS_COOKIE | HAS_MESSAGE | HAS_RX,
				 RDMAXPORT_OP_UNHURRIED | RDMAXPORT_OP_LAST | RDMAXPORT_OP_QUIET },
	[RDMAXPORT_OP_FETCH] = { HAS_COOKIE | HAS_ROOM | HAS_RX | HAS_OFFSET, RDMAXPORT_OP_LAST },
	[RDMAXPORT_OP_RELEASE] = { HAS_RX },
	[RDMAXPORT_OP_CANCEL] = { HAS_COOKIE },
};

static int check_op(const struct rdmaxport_op *op)
{
	bool has_message = op->head | op->data | op->type | op->head_len | op->data_len;
	u8 fields = (op->cookie ? HAS_COOKIE : 0) | (has_message ? HAS_MESSAGE : 0) |
		    (op->head_room ? HAS_HEAD_ROOM : 0) | (op->room | op->room_len ? HAS_ROOM : 0) |
		    (op->rx ? HAS_RX : 0) | (op->offset ? HAS_OFFSET : 0);

	if (!op->opcode || op->opcode >= ARRAY_SIZE(allowed) || op->reserved)
		return -EINVAL;
	if ((fields & ~allowed[op->opcode].fields) || (op->flags & ~allowed[op->opcode].flags) ||
	    ((op->flags & RDMAXPORT_OP_QUIET) && user_pins_data(op)))
		return -EINVAL;
	if (op->head_len > RDMAXPORT_MAX_HEAD || op->head_room > RDMAXPORT_MAX_HEAD ||
	    op->data_len > RDMAXPORT_MAX_DATA ||
	    op->room_len > (op->room ? RDMAXPORT_MAX_DATA : RDMAXPORT_MAX_INLINE))
		return -EMSGSIZE;
	return 0;
}

static void finish(struct user_request *request, int status)
{
	bool is_dropped = request->is_quiet && !status;
	struct user_conn *user = request->user;

	request->status = status;
	spin_lock_bh(&user->lock);
	list_del(&request->event.node);
	if (request->waiter) {
		complete(request->waiter);
	} else if (!is_dropped) {
		user_event_add(user, &request->event);
	} else if (request->is_spare) {
		list_add(&request->event.node, &user->spent);
		is_dropped = false;
	}
	spin_unlock_bh(&user->lock);
	if (is_dropped)
		user_request_free(request);
}

static void message_done(struct rdmaxport_msg *msg, int status)
{
	finish(container_of(msg, struct user_request, call.msg), status);
}

static void fetch_done(struct rdmaxport_fetch *fetch, int status)
{
	finish(container_of(fetch, struct user_request, fetch), status);
}

/* A small one is zeroed, since a peer can claim to have filled it. */
static int make_room(struct user_request *request, const struct rdmaxport_op *op,
		     struct rdmaxport_data *room)
{
	if (!op->room_len)
		return 0;
	if (op->room)
		return user_pages_pin(&request->room, op->room, op->room_len, true, room);
	request->small_room = kzalloc(op->room_len, GFP_KERNEL_ACCOUNT);
	*room = (struct rdmaxport_data){ .buffer = request->small_room, .length = op->room_len };
	return request->small_room ? 0 : -ENOMEM;
}

static int fill_message(struct user_request *request, const struct rdmaxport_op *op)
{
	struct rdmaxport_call *call = &request->call;
	u8 *small_data = request->bytes + op->head_len + op->head_room;
	int err = 0;

	call->msg.type = op->type;
	call->msg.flags = (op->flags & RDMAXPORT_OP_UNHURRIED ? RDMAXPORT_UNHURRIED : 0) |
			  (op->flags & RDMAXPORT_OP_URGENT ? RDMAXPORT_URGENT : 0);
	call->msg.head = request->bytes;
	call->msg.head_len = op->head_len;
	call->msg.done = message_done;
	call->head = request->bytes + op->head_len;
	call->head_room = op->head_room;
	if (copy_from_user(request->bytes, u64_to_user_ptr(op->head), op->head_len))
		return -EFAULT;

	if (user_pins_data(op)) {
		err = user_pages_pin(&request->data, op->data, op->data_len, false,
				     &call->msg.data);
	} else if (op->data_len) {
		call->msg.data.buffer = small_data;
		call->msg.data.length = op->data_len;
		if (copy_from_user(small_data, u64_to_user_ptr(op->data), op->data_len))
			return -EFAULT;
	}
	return err ?: make_room(request, op, &call->room);
}

static int fill_fetch(struct user_request *request, const struct rdmaxport_op *op)
{
	request->fetch.offset = op->offset;
	request->fetch.done = fetch_done;
	return make_room(request, op, &request->fetch.to);
}

static int start(struct user_request *request, struct rdmaxport_rx *rx)
{
	struct user_conn *user = request->user;
	int err;

	spin_lock_bh(&user->lock);
	list_add_tail(&request->event.node, &user->under_way);
	spin_unlock_bh(&user->lock);

	if (request->opcode == RDMAXPORT_OP_SEND)
		err = rdmaxport_send(user->conn, &request->call.msg);
	else if (request->opcode == RDMAXPORT_OP_CALL)
		err = rdmaxport_call(user->conn, &request->call);
	else if (request->opcode == RDMAXPORT_OP_REPLY)
		err = rdmaxport_reply(rx, &request->call.msg);
	else
		err = rdmaxport_fetch(rx, &request->fetch);
	if (err) {
		spin_lock_bh(&user->lock);
		list_del(&request->event.node);
		spin_unlock_bh(&user->lock);
	}
	return err;
}

static void cancel(struct user_conn *user, u64 cookie)
{
	struct user_request *request;

	spin_lock_bh(&user->lock);
	list_for_each_entry(request, &user->under_way, event.node)
		if (request->cookie == cookie && request->opcode != RDMAXPORT_OP_FETCH)
			rdmaxport_cancel(user->conn, &request->call.msg);
	spin_unlock_bh(&user->lock);
}

/* After an error there is nothing to free. */
int user_step_prepare(struct user_conn *user, const struct rdmaxport_op *op, struct user_step *step)
{
	struct user_request *request;
	int err = check_op(op);

	lockdep_assert_held(&user->mutex);
	*step = (struct user_step){ .cookie = op->cookie, .rx = op->rx, .opcode = op->opcode,
				    .releases = op->opcode == RDMAXPORT_OP_RELEASE ||
						(op->flags & RDMAXPORT_OP_LAST) };
	if (err || op->opcode > RDMAXPORT_OP_FETCH)
		return err;

	request = user_request_get(user, op);
	if (IS_ERR(request))
		return PTR_ERR(request);
	request->cookie = op->cookie;
	err = op->opcode == RDMAXPORT_OP_FETCH ? fill_fetch(request, op) :
						 fill_message(request, op);
	if (err)
		user_request_free(request);
	else
		step->request = request;
	return err;
}

/* Does not sleep. After an error the request is still the caller's. */
int user_step_start(struct user_conn *user, const struct user_step *step)
{
	struct rdmaxport_rx *rx = NULL;
	int err = 0;

	lockdep_assert_held(&user->mutex);
	if (allowed[step->opcode].fields & HAS_RX) {
		rx = xa_load(&user->held, step->rx);
		if (!rx)
			return -EBADF;
	}
	if (step->request)
		err = start(step->request, rx);
	else if (step->opcode == RDMAXPORT_OP_CANCEL)
		cancel(user, step->cookie);
	if (!err && step->releases)
		user_rx_release(user, xa_erase(&user->held, step->rx));
	return err;
}
