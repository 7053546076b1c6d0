// SPDX-License-Identifier: GPL-2.0
/* The memory of an op, and the limits that it counts against. */
#include <linux/slab.h>

#include "user/conn.h"

/* Short quiet sends can come so fast that allocating would be most of their cost. */
#define SPARE_SIZE	512U
#define MOST_SPARES	1024U

static_assert(sizeof(struct user_request) + 64 <= SPARE_SIZE);

static bool charge(struct user_conn *user, u32 bytes)
{
	/* Only this raises it, and the mutex is held. */
	if (atomic_read(&user->queued) + bytes > RDMAXPORT_USER_MAX_QUEUED ||
	    !user_account_charge(user->account, bytes))
		return false;
	atomic_add(bytes, &user->queued);
	return true;
}

static void uncharge(struct user_conn *user, u32 bytes)
{
	u32 left = atomic_sub_return(bytes, &user->queued);

	user_account_uncharge(user->account, bytes);
	if (left < RDMAXPORT_USER_MAX_QUEUED / 2 && left + bytes >= RDMAXPORT_USER_MAX_QUEUED / 2)
		wake_up_poll(&user->wait, EPOLLOUT);
}

/* Sleeps, unless the request is quiet. */
void user_request_free(struct user_request *request)
{
	if (request->is_spare) {
		spin_lock_bh(&request->user->lock);
		list_add(&request->event.node, &request->user->spent);
		spin_unlock_bh(&request->user->lock);
		return;
	}
	if (request->data.payer)
		user_pages_unpin(&request->data, false);
	if (request->room.payer)
		user_pages_unpin(&request->room, true);
	kfree(request->small_room);
	uncharge(request->user, request->charge);
	kfree(request);
}

/* At the end, when all are spent. */
void user_spares_free(struct user_conn *user)
{
	struct user_request *request, *next;

	list_splice(&user->spent, &user->spares);
	list_for_each_entry_safe(request, next, &user->spares, event.node)
		kfree(request);
	user_account_uncharge(user->account, user->spare_count * SPARE_SIZE);
}

static struct user_request *make_spare(struct user_conn *user)
{
	struct user_request *request;

	if (user->spare_count == MOST_SPARES || !user_account_charge(user->account, SPARE_SIZE))
		return NULL;
	request = kzalloc(SPARE_SIZE, GFP_KERNEL_ACCOUNT);
	if (!request) {
		user_account_uncharge(user->account, SPARE_SIZE);
		return NULL;
	}
	request->event.kind = RDMAXPORT_EVENT_DONE;
	request->user = user;
	request->opcode = RDMAXPORT_OP_SEND;
	request->is_quiet = true;
	request->is_spare = true;
	user->spare_count++;
	return request;
}

/* Returns NULL if the op does not suit one, or there is none. */
static struct user_request *take_spare(struct user_conn *user, const struct rdmaxport_op *op)
{
	struct user_request *request;

	if (op->opcode != RDMAXPORT_OP_SEND || !(op->flags & RDMAXPORT_OP_QUIET) || op->data_len ||
	    op->head_len > SPARE_SIZE - sizeof(*request))
		return NULL;
	if (list_empty(&user->spares)) {
		spin_lock_bh(&user->lock);
		list_splice_init(&user->spent, &user->spares);
		spin_unlock_bh(&user->lock);
	}
	request = list_first_entry_or_null(&user->spares, struct user_request, event.node);
	if (!request)
		return make_spare(user);
	list_del(&request->event.node);
	return request;
}

static struct user_request *new_request(struct user_conn *user, const struct rdmaxport_op *op)
{
	u32 size = sizeof(struct user_request) + op->head_len + op->head_room +
		   (user_pins_data(op) ? 0 : op->data_len);
	u32 pages = (user_pins_data(op) ? user_pages_in(op->data, op->data_len) : 0) +
		    (op->room ? user_pages_in(op->room, op->room_len) : 0);
	u32 bytes = size + pages * sizeof(struct bio_vec) + (op->room ? 0 : op->room_len);
	struct user_request *request;

	if (!charge(user, bytes))
		return ERR_PTR(-ENOBUFS);
	request = kzalloc(size, GFP_KERNEL_ACCOUNT);
	if (!request) {
		uncharge(user, bytes);
		return ERR_PTR(-ENOMEM);
	}
	request->event.kind = RDMAXPORT_EVENT_DONE;
	request->user = user;
	request->charge = bytes;
	request->opcode = op->opcode;
	request->is_quiet = op->flags & RDMAXPORT_OP_QUIET;
	return request;
}

/* The mutex is held. */
struct user_request *user_request_get(struct user_conn *user, const struct rdmaxport_op *op)
{
	return take_spare(user, op) ?: new_request(user, op);
}
