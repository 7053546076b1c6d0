// SPDX-License-Identifier: GPL-2.0
/*
 * Writing to a raw link. Each SEND gathers what comes until it is full or flushed: pages that
 * the owner lends, by reference, and all else as a copy.
 */
#include <linux/bvec.h>

#include "mr/budget.h"
#include "xport/raw/internal.h"

/* Below this a copy costs less than a mapping, and leaves the SGE for a whole page. */
#define SMALLEST_REFERENCE	2048

enum { SEND_TAG = 1, PROBE_TAG };

struct rdx_raw_send {
	struct list_head node;
	struct rdx_buffer *copies;
	u32 copied;
	u32 length;
	struct ib_send_wr wr;
	struct ib_sge sges[RDX_RAW_MAX_SGES];
	phys_addr_t lent[RDX_RAW_MAX_SGES];	/* where each starts, or 0 if it is in @copies */
};

static struct rdx_raw_send *new_send(struct rdx_link *link, gfp_t gfp)
{
	struct rdx_raw_send *send = rdx_alloc(sizeof(*send), gfp, ibdev_to_node(link->device));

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

static void free_send(struct rdx_link *link, struct rdx_raw_send *send)
{
	list_del(&send->node);
	rdx_pool_drop(&link->sends, send->copies);
	rdx_free(send, sizeof(*send));
}

static void unmap(struct rdx_link *link, struct rdx_raw_send *send, int count)
{
	while (count--)
		if (send->lent[count])
			ib_dma_unmap_page(link->device, send->sges[count].addr,
					  send->sges[count].length, DMA_TO_DEVICE);
}

/* Only now is the length of each SGE known. */
static bool map(struct rdx_link *link, struct rdx_raw_send *send)
{
	int i;

	for (i = 0; i < send->wr.num_sge; i++) {
		struct ib_sge *sge = &send->sges[i];

		if (!send->lent[i])
			continue;
		sge->addr = ib_dma_map_page(link->device, pfn_to_page(PHYS_PFN(send->lent[i])),
					    offset_in_page(send->lent[i]), sge->length,
					    DMA_TO_DEVICE);
		if (ib_dma_mapping_error(link->device, sge->addr)) {
			unmap(link, send, i);
			return false;
		}
	}
	return true;
}

/* Its pages are not mapped. */
static void empty(struct rdx_link *link, struct rdx_raw_send *send)
{
	phys_addr_t at;
	int i;

	for (i = 0; i < send->wr.num_sge; i++)
		for (at = ALIGN_DOWN(send->lent[i], PAGE_SIZE);
		     at && at < send->lent[i] + send->sges[i].length; at += PAGE_SIZE)
			put_page(pfn_to_page(PHYS_PFN(at)));
	if (send->copied)
		ib_dma_sync_single_for_cpu(link->device, send->copies->segments[0].dma,
					   send->copied, DMA_TO_DEVICE);
	send->wr.num_sge = 0;
	send->copied = 0;
	send->length = 0;
}

/* One SEND is always there, so writeback goes on however short of memory the host is. */
static struct rdx_raw_send *take_send(struct rdx_raw_sender *sender, struct rdx_link *link)
{
	struct rdx_raw_send *send = list_first_entry_or_null(&sender->idle, typeof(*send), node);

	if (!rdx_link_room(link))
		return NULL;
	if (send)
		list_del(&send->node);
	else if (rdx_budget_spares(link->sends.size))
		send = new_send(link, RDX_GFP_SPARE);
	return send;
}

/* If bounce buffers have run out, it is tried again after each completion and each tick. */
static void post(struct rdx_raw_sender *sender, struct rdx_link *link)
{
	struct rdx_raw_send *send = sender->filling;

	sender->unmapped = !map(link, send);
	if (sender->unmapped)
		return;
	if (send->copied)
		ib_dma_sync_single_for_device(link->device, send->copies->segments[0].dma,
					      send->copied, DMA_TO_DEVICE);
	list_add_tail(&send->node, &sender->posted);
	sender->filling = NULL;
	sender->used = true;
	link->counters->frames_sent++;
	link->user.counters.bytes_sent += send->length;
	link->counters->ceph_bytes_sent += send->length;
	link->counters->ceph_bytes_copied += send->copied;
	rdx_link_post(link, &send->wr, SEND_TAG);
	rdx_link_flush(link);
}

static void add_sge(struct rdx_link *link, struct rdx_raw_send *send, u64 dma, u32 length,
		    phys_addr_t lent)
{
	send->lent[send->wr.num_sge] = lent;
	send->sges[send->wr.num_sge++] = (struct ib_sge){ dma, length, link->pd->local_dma_lkey };
}

static bool continues_last_sge(const struct rdx_link *link, const struct rdx_raw_send *send,
			       phys_addr_t at, u32 length)
{
	int last = send->wr.num_sge - 1;

	return last >= 0 && send->lent[last] && send->lent[last] + send->sges[last].length == at &&
	       send->sges[last].length + length <= rdx_device_max_mapping(link->device);
}

/* Like TCP, it keeps a reference until the peer has the bytes. Returns 0 if it cannot. */
static u32 add_page(struct rdx_link *link, struct rdx_raw_send *send, struct iov_iter *from,
		    u32 room)
{
	size_t start = from->bvec->bv_offset + from->iov_offset, offset = offset_in_page(start);
	struct page *page = from->bvec->bv_page + start / PAGE_SIZE;
	u32 length = min3(iov_iter_single_seg_count(from), (size_t)(PAGE_SIZE - offset),
			  (size_t)room);
	phys_addr_t at = PFN_PHYS(page_to_pfn(page)) + offset;

	/* A device that works in software needs a mapping that lasts. */
	if (length < SMALLEST_REFERENCE || !sendpage_ok(page) || PageHighMem(page) ||
	    at < PAGE_SIZE)
		return 0;

	get_page(page);
	if (!offset && continues_last_sge(link, send, at, length))
		send->sges[send->wr.num_sge - 1].length += length;
	else
		add_sge(link, send, 0, length, at);
	iov_iter_advance(from, length);
	return length;
}

static u32 add_copy(struct rdx_link *link, struct rdx_raw_send *send, struct iov_iter *from,
		    u32 room)
{
	const struct rdx_segment *copies = send->copies->segments;
	int last = send->wr.num_sge - 1;
	u32 length = copy_from_iter(copies->memory + send->copied,
				    min(room, link->sends.size - send->copied), from);

	if (last >= 0 && !send->lent[last])
		send->sges[last].length += length;
	else if (length)
		add_sge(link, send, copies->dma + send->copied, length, 0);
	send->copied += length;
	return length;
}

/* Takes no more than one page or one buffer, so that the lock is not held for long. */
static int write_some(struct rdx_raw *raw, struct iov_iter *from, bool lends_pages)
{
	struct rdx_raw_sender *sender = &raw->sender;
	struct rdx_link *link = &raw->link;
	int status = rdx_raw_status(raw);
	struct rdx_raw_send *send;
	u32 room, length;

	if (status)
		return status;
	send = sender->filling ?: take_send(sender, link);
	sender->blocked = !send || sender->unmapped;
	if (sender->blocked)
		return -EAGAIN;

	room = sender->size - send->length;
	length = lends_pages ? add_page(link, send, from, room) : 0;
	length = length ?: add_copy(link, send, from, room);
	send->length += length;
	if (!send->length) {
		/* An empty SEND would end the stream. */
		list_add(&send->node, &sender->idle);
		return -EFAULT;
	}

	sender->filling = send;
	if (room - length < SMALLEST_REFERENCE || send->copied == link->sends.size ||
	    send->wr.num_sge == link->shape.send_sges) {
		post(sender, link);
		sender->cut_short = true;
	}
	return length ?: -EFAULT;
}

/* Like a sendmsg() that does not wait. @from is kernel memory. */
int rdx_raw_write(struct rdx_raw *raw, struct iov_iter *from, bool lends_pages)
{
	int total = 0, taken = 0;

	/*
	 * An owner that is slower than the link is never told to wait, and libceph reads nothing
	 * until it is. Its link would then be ended as stalled, and it would start all over again.
	 */
	if (unlikely(READ_ONCE(raw->sender.must_pause))) {
		WRITE_ONCE(raw->sender.must_pause, false);
		raw->ops->wake(raw->priv);
		return -EAGAIN;
	}

	while (taken >= 0 && iov_iter_count(from)) {
		spin_lock_bh(&raw->lock);
		taken = write_some(raw, from, lends_pages && iov_iter_is_bvec(from));
		spin_unlock_bh(&raw->lock);
		total += max(taken, 0);
	}
	return total ?: taken;
}

/*
 * Posts what has been written. A batch of at most @hold bytes is kept back, to share a SEND with
 * the next. Then this returns true, and the caller flushes again soon.
 */
bool rdx_raw_flush(struct rdx_raw *raw, u32 hold)
{
	struct rdx_raw_sender *sender = &raw->sender;
	bool held = false;

	spin_lock_bh(&raw->lock);
	if (!rdx_raw_status(raw) && sender->filling) {
		held = sender->filling->length <= hold && !sender->cut_short;
		if (!held)
			post(sender, &raw->link);
	}
	sender->cut_short &= sender->blocked;
	spin_unlock_bh(&raw->lock);
	return held;
}

static void resume(struct rdx_raw *raw)
{
	struct rdx_raw_sender *sender = &raw->sender;

	if (unlikely(sender->unmapped))
		post(sender, &raw->link);
	raw->has_news |= sender->blocked;
	sender->blocked = false;
}

void rdx_raw_sent(struct rdx_link *link, u32 tag)
{
	struct rdx_raw *raw = rdx_raw_of(link);
	struct rdx_raw_sender *sender = &raw->sender;

	if (tag == SEND_TAG) {
		struct rdx_raw_send *send = list_first_entry(&sender->posted, typeof(*send), node);

		unmap(link, send, send->wr.num_sge);
		empty(link, send);
		list_move(&send->node, &sender->idle);
	}
	resume(raw);
}

/* Asks the peer's device for a sign of life: a WRITE of nothing, which its program does not see. */
void rdx_raw_probe(struct rdx_raw *raw)
{
	struct ib_rdma_wr write = { .wr.opcode = IB_WR_RDMA_WRITE };
	struct rdx_link *link = &raw->link;

	/* What is in flight asks as much, and what is being filled has a claim on a slot. */
	if (link->posted != link->retired || raw->sender.filling)
		return;
	rdx_link_post(link, &write.wr, PROBE_TAG);
	rdx_link_flush(link);
}

int rdx_raw_sender_prepare(struct rdx_link *link, struct rdx_error *error)
{
	u32 size = min_t(u32, link->settings->buffer_size << 10, rdx_raw_of(link)->sender.size);
	struct rdx_raw_send *send;

	size = min_t(size_t, size, rdx_device_max_mapping(link->device));
	rdx_pool_init(&link->sends, link->pd, size, size, DMA_TO_DEVICE);
	send = new_send(link, GFP_KERNEL);
	if (!send)
		return rdx_no_memory(error);
	list_add(&send->node, &rdx_raw_of(link)->sender.idle);
	return 0;
}

/* After a quiet second, only the SEND that must be there is kept. */
void rdx_raw_sender_tick(struct rdx_raw *raw)
{
	struct rdx_raw_sender *sender = &raw->sender;
	struct rdx_link *link = &raw->link;

	while (!sender->used && link->sends.count > 1 && !list_empty(&sender->idle))
		free_send(link, list_last_entry(&sender->idle, struct rdx_raw_send, node));
	sender->used = false;
	if (sender->unmapped)
		resume(raw);
}

/* The queue pair is gone, so the owner's pages are safe to let go of. */
void rdx_raw_sender_destroy(struct rdx_link *link)
{
	struct rdx_raw_sender *sender = &rdx_raw_of(link)->sender;
	struct rdx_raw_send *send, *next;

	list_for_each_entry(send, &sender->posted, node)
		unmap(link, send, send->wr.num_sge);
	if (sender->filling)
		list_add(&sender->filling->node, &sender->idle);
	list_splice_init(&sender->posted, &sender->idle);
	list_for_each_entry_safe(send, next, &sender->idle, node) {
		empty(link, send);
		free_send(link, send);
	}
}
