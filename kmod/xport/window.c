// SPDX-License-Identifier: GPL-2.0
/*
 * Where messages live from their arrival to their release. The peer is granted only
 * slots and buffers that are free, so there is always one for what it may send.
 */
#include <linux/slab.h>

#include "xport/conn.h"

/* After an error the window holds what was made, and must be destroyed. */
int rdx_window_create(struct rdmaxport_conn *conn)
{
	struct rdx_window *window = &conn->window;
	unsigned int i;

	INIT_LIST_HEAD(&window->free_slots);
	window->slots = kvcalloc(RDX_WINDOW_SLOTS, sizeof(*window->slots), GFP_KERNEL);
	if (!window->slots)
		return -ENOMEM;
	for (i = 0; i < RDX_WINDOW_SLOTS; i++) {
		window->slots[i].conn = conn;
		list_add_tail(&window->slots[i].entry.node, &window->free_slots);
	}

	for (i = 0; i < RDX_WINDOW_BUFFERS; i++) {
		window->buffers[i] = kmalloc(RDX_BUFFER_BYTES, GFP_KERNEL);
		if (!window->buffers[i])
			return -ENOMEM;
		window->free_buffers[window->free_buffer_count++] = window->buffers[i];
	}

	spin_lock_bh(&conn->lock);
	rdx_stream_grant(&conn->stream, RDX_WINDOW_SLOTS, RDX_WINDOW_BUFFERS);
	spin_unlock_bh(&conn->lock);
	return 0;
}

void rdx_window_destroy(struct rdx_window *window)
{
	unsigned int i;

	for (i = 0; i < RDX_WINDOW_BUFFERS; i++)
		kfree(window->buffers[i]);
	kvfree(window->slots);
}

/* Copies a head, with any inline data behind it, that the stream has found room for. */
struct rdx_slot *rdx_window_take(struct rdx_window *window, const void *bytes, u32 length)
{
	struct rdx_slot *slot = list_first_entry(&window->free_slots, struct rdx_slot, entry.node);

	list_del(&slot->entry.node);
	slot->buffer = NULL;
	if (rdx_message_cost(length) == RDX_COST_BUFFER)
		slot->buffer = window->free_buffers[--window->free_buffer_count];
	slot->rx.head = memcpy(slot->buffer ?: slot->bytes, bytes, length);
	slot->fetched = false;
	slot->released = false;
	return slot;
}

/* The slot is on no list. The last one freed is the first to be used, while it is in cache. */
void rdx_window_recycle(struct rdmaxport_conn *conn, struct rdx_slot *slot)
{
	list_add(&slot->entry.node, &conn->window.free_slots);
	rdx_stream_grant(&conn->stream, 1, 0);
}

/* Called when the consumer releases the rx, and again after any fetch that outlasted that. */
void rdx_window_release(struct rdmaxport_conn *conn, struct rdx_slot *slot)
{
	struct rdx_window *window = &conn->window;

	slot->released = true;
	if (slot->fetches)
		return;

	conn->counters.messages_released++;
	if (slot->buffer) {
		window->free_buffers[window->free_buffer_count++] = slot->buffer;
		rdx_stream_grant(&conn->stream, 0, 1);
	}

	/* The sender of data waits to hear of this, and the slot is that record's replay buffer. */
	if (slot->rx.data_len)
		list_add_tail(&slot->entry.node, &conn->releases);
	else
		rdx_window_recycle(conn, slot);
}
