// SPDX-License-Identifier: GPL-2.0
/*
 * From libceph to the daemon. Each SEND gathers whatever comes until it is full or libceph
 * pauses: pages that libceph lends, by reference, and all else as a copy.
 */
#include <linux/bvec.h>

#include "ceph/stream.h"
#include "mr/budget.h"

/* Below this a copy costs less than a mapping, and leaves the SGE for a whole page. */
#define SMALLEST_REFERENCE	2048
#define TAG			1

/* No ack is longer in any mode of the messenger, and every request for data is. */
#define LONGEST_ACK		96
#define LATE_ACK_MS		1
/* A handshake has short steps too, and each is waited for. */
#define LONGEST_HANDSHAKE	4096

struct rdx_ceph_send {
	struct list_head node;
	struct rdx_buffer *copies;
	u32 copied;
	u32 length;
	struct ib_send_wr wr;
	struct ib_sge sges[RDX_CEPH_MAX_SGES];
	struct page *pages[RDX_CEPH_MAX_SGES];	/* NULL where the SGE is in @copies */
};

static struct rdx_ceph_send *new_send(struct rdx_link *link, gfp_t gfp)
{
	struct rdx_ceph_send *send = rdx_alloc(sizeof(*send), gfp, ibdev_to_node(link->device));

	if (!send)
		return NULL;
	send->copies = rdx_pool_grow(&link->sends, gfp);
	if (!send->copies) {
		rdx_free(send, sizeof(*send));
		return NULL;
	}
	send->wr.sg_list = send->sges;
	send->wr.opcode = IB_WR_SEND;
	return send;
}

static void free_send(struct rdx_link *link, struct rdx_ceph_send *send)
{
	list_del(&send->node);
	rdx_pool_drop(&link->sends, send->copies);
	rdx_free(send, sizeof(*send));
}

/* The device has finished with it. */
static void empty(struct rdx_link *link, struct rdx_ceph_send *send)
{
	int i;

	for (i = 0; i < send->wr.num_sge; i++) {
		if (!send->pages[i])
			continue;
		ib_dma_unmap_page(link->device, send->sges[i].addr, send->sges[i].length,
				  DMA_TO_DEVICE);
		put_page(send->pages[i]);
	}
	if (send->copied)
		ib_dma_sync_single_for_cpu(link->device, send->copies->segments[0].dma,
					   send->copied, DMA_TO_DEVICE);
	send->wr.num_sge = 0;
	send->copied = 0;
	send->length = 0;
}

/* One SEND is always there, so writeback goes on however short of memory the host is. */
static struct rdx_ceph_send *take_send(struct rdx_ceph_sender *sender, struct rdx_link *link)
{
	struct rdx_ceph_send *send = list_first_entry_or_null(&sender->idle, typeof(*send), node);

	if (!rdx_link_room(link))
		return NULL;
	if (send)
		list_del(&send->node);
	else if (rdx_budget_spares(link->sends.size))
		send = new_send(link, RDX_GFP_SPARE);
	return send;
}

static void post(struct rdx_ceph_sender *sender, struct rdx_link *link)
{
	struct rdx_ceph_send *send = sender->filling;

	if (send->copied)
		ib_dma_sync_single_for_device(link->device, send->copies->segments[0].dma,
					      send->copied, DMA_TO_DEVICE);
	list_add_tail(&send->node, &sender->posted);
	sender->filling = NULL;
	sender->used = true;
	link->counters->frames_sent++;
	link->counters->ceph_bytes_sent += send->length;
	link->counters->ceph_bytes_copied += send->copied;
	rdx_link_post(link, &send->wr, TAG);
	rdx_link_flush(link);
}

static void add_sge(struct rdx_link *link, struct rdx_ceph_send *send, u64 dma, u32 length,
		    struct page *page)
{
	send->pages[send->wr.num_sge] = page;
	send->sges[send->wr.num_sge++] = (struct ib_sge){ dma, length, link->pd->local_dma_lkey };
}

/* Like TCP, it keeps a reference until the peer has the bytes. Returns 0 if it cannot. */
static u32 add_page(struct rdx_link *link, struct rdx_ceph_send *send, struct iov_iter *from,
		    u32 room)
{
	size_t start = from->bvec->bv_offset + from->iov_offset, offset = offset_in_page(start);
	struct page *page = from->bvec->bv_page + start / PAGE_SIZE;
	u32 length = min3(iov_iter_single_seg_count(from), (size_t)(PAGE_SIZE - offset),
			  (size_t)room);
	u64 dma;

	/* A device that works in software needs a mapping that lasts. */
	if (length < SMALLEST_REFERENCE || !sendpage_ok(page) || PageHighMem(page))
		return 0;
	dma = ib_dma_map_page(link->device, page, offset, length, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(link->device, dma))
		return 0;

	get_page(page);
	add_sge(link, send, dma, length, page);
	iov_iter_advance(from, length);
	return length;
}

static u32 add_copy(struct rdx_link *link, struct rdx_ceph_send *send, struct iov_iter *from,
		    u32 room)
{
	const struct rdx_segment *copies = send->copies->segments;
	int last = send->wr.num_sge - 1;
	u32 length = copy_from_iter(copies->memory + send->copied,
				    min(room, link->sends.size - send->copied), from);

	if (last >= 0 && !send->pages[last])
		send->sges[last].length += length;
	else if (length)
		add_sge(link, send, copies->dma + send->copied, length, NULL);
	send->copied += length;
	return length;
}

/* Takes no more than one page or one buffer, so that the lock is not held for long. */
static int write_some(struct rdx_ceph_stream *stream, struct iov_iter *from, bool lends_pages)
{
	struct rdx_ceph_sender *sender = &stream->sender;
	struct rdx_link *link = &stream->solo.link;
	int status = rdx_ceph_status(stream);
	struct rdx_ceph_send *send;
	u32 room, length;

	if (status)
		return status;
	send = sender->filling ?: take_send(sender, link);
	sender->blocked = !send;
	if (!send)
		return -EAGAIN;

	room = link->shape.buffer_size - send->length;
	length = lends_pages ? add_page(link, send, from, room) : 0;
	length = length ?: add_copy(link, send, from, room);
	send->length += length;
	if (!send->length) {
		/* An empty SEND would be a goodbye. */
		list_add(&send->node, &sender->idle);
		return -EFAULT;
	}

	if (send->length - length <= LONGEST_ACK)
		queue_work(rdx_ceph_push_wq, &sender->push);
	sender->filling = send;
	if (room - length < SMALLEST_REFERENCE || send->copied == link->sends.size ||
	    send->wr.num_sge == link->shape.send_sges) {
		post(sender, link);
		sender->cut_short = true;
	}
	return length ?: -EFAULT;
}

/* Like a sendmsg() that does not wait. @from is kernel memory. */
int rdx_ceph_send(struct rdx_ceph_stream *stream, struct iov_iter *from, bool lends_pages)
{
	int total = 0, taken = 0;

	while (taken >= 0 && iov_iter_count(from)) {
		spin_lock_bh(&stream->solo.lock);
		taken = write_some(stream, from, lends_pages && iov_iter_is_bvec(from));
		spin_unlock_bh(&stream->solo.lock);
		total += max(taken, 0);
	}
	return total ?: taken;
}

/*
 * libceph acks each reply at once. Nothing waits for that, and a SEND of its own wakes two of the
 * daemon's threads, so it is kept for a moment to go with the next request.
 */
static bool can_wait(const struct rdx_ceph_stream *stream)
{
	return stream->sender.filling->length <= LONGEST_ACK && !stream->sender.cut_short &&
	       stream->solo.counters.ceph_bytes_sent > LONGEST_HANDSHAKE;
}

/*
 * libceph does not say where a batch ends. But it writes from a work item, and this one is on
 * the same CPU at the same priority, so it runs as soon as that one has finished or sleeps.
 */
static void push(struct work_struct *work)
{
	struct rdx_ceph_stream *stream = container_of(work, typeof(*stream), sender.push);
	struct rdx_ceph_sender *sender = &stream->sender;

	spin_lock_bh(&stream->solo.lock);
	if (!rdx_ceph_status(stream) && sender->filling) {
		if (can_wait(stream))
			queue_delayed_work(rdx_ceph_push_wq, &sender->late_push,
					   msecs_to_jiffies(LATE_ACK_MS));
		else
			post(sender, &stream->solo.link);
	}
	sender->cut_short &= sender->blocked;
	spin_unlock_bh(&stream->solo.lock);
}

static void late_push(struct work_struct *work)
{
	struct rdx_ceph_stream *stream = container_of(work, typeof(*stream), sender.late_push.work);

	spin_lock_bh(&stream->solo.lock);
	if (!rdx_ceph_status(stream) && stream->sender.filling)
		post(&stream->sender, &stream->solo.link);
	spin_unlock_bh(&stream->solo.lock);
}

void rdx_ceph_sent(struct rdx_link *link, u32 tag)
{
	struct rdx_ceph_stream *stream = rdx_ceph_stream_of(link);
	struct rdx_ceph_sender *sender = &stream->sender;
	struct rdx_ceph_send *send = list_first_entry(&sender->posted, typeof(*send), node);

	empty(link, send);
	list_move(&send->node, &sender->idle);
	stream->has_news |= sender->blocked;
	sender->blocked = false;
}

void rdx_ceph_sender_init(struct rdx_ceph_stream *stream)
{
	INIT_LIST_HEAD(&stream->sender.idle);
	INIT_LIST_HEAD(&stream->sender.posted);
	INIT_WORK(&stream->sender.push, push);
	INIT_DELAYED_WORK(&stream->sender.late_push, late_push);
}

int rdx_ceph_sender_equip(struct rdx_link *link, struct rdx_why *why)
{
	u32 size = min_t(u32, link->settings->buffer_size << 10, link->shape.buffer_size);
	struct rdx_ceph_send *send;

	size = min_t(size_t, size, rdx_link_max_mapping(link));
	rdx_pool_init(&link->sends, link->pd, size, size, DMA_TO_DEVICE);
	send = new_send(link, GFP_KERNEL);
	if (!send)
		return rdx_refuse(why, -ENOMEM, "out of memory");
	list_add(&send->node, &rdx_ceph_stream_of(link)->sender.idle);
	return 0;
}

/* After a quiet second, only the SEND that must be there is kept. */
void rdx_ceph_sender_tick(struct rdx_ceph_stream *stream)
{
	struct rdx_ceph_sender *sender = &stream->sender;
	struct rdx_link *link = &stream->solo.link;

	while (!sender->used && link->sends.count > 1 && !list_empty(&sender->idle))
		free_send(link, list_last_entry(&sender->idle, struct rdx_ceph_send, node));
	sender->used = false;
}

/* The queue pair is gone, so libceph's pages are safe to let go of. */
void rdx_ceph_sender_destroy(struct rdx_link *link)
{
	struct rdx_ceph_sender *sender = &rdx_ceph_stream_of(link)->sender;
	struct rdx_ceph_send *send, *next;

	if (sender->filling)
		list_add(&sender->filling->node, &sender->idle);
	list_splice_init(&sender->posted, &sender->idle);
	list_for_each_entry_safe(send, next, &sender->idle, node) {
		empty(link, send);
		free_send(link, send);
	}
}
