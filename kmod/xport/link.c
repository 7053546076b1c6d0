// SPDX-License-Identifier: GPL-2.0
/* A link's data path: polling completions, and posting requests with few doorbells. */
#include "xport/link.h"

/* A work request's id is one of these above a 32-bit number. */
enum request_kind {
	REQUEST_RECEIVE,	/* the buffer's index */
	REQUEST_SEND,		/* SENDs posted, this one included */
	REQUEST_OWNER,		/* the owner's tag */
};

static u64 request_id(enum request_kind kind, u32 number)
{
	return (u64)kind << 32 | number;
}

static void prepare_receive(struct rdx_buffer *buffer, u32 index, struct ib_recv_wr *next)
{
	buffer->recv = (struct ib_recv_wr){
		.next = next,
		.wr_id = request_id(REQUEST_RECEIVE, index),
		.sg_list = &buffer->sge,
		.num_sge = 1,
	};
}

int rdx_link_post_receives(struct rdx_link *link)
{
	struct ib_recv_wr *chain = NULL;
	unsigned int index;

	for (index = 0; index < link->receives.count; index++) {
		prepare_receive(&link->receives.buffers[index], index, chain);
		chain = &link->receives.buffers[index].recv;
	}
	return ib_post_recv(link->qp, chain, NULL);
}

static void take_receive(struct rdx_link *link, const struct ib_wc *wc, struct ib_recv_wr **reposts)
{
	struct rdx_buffer *buffer = &link->receives.buffers[lower_32_bits(wc->wr_id)];

	/* No key of this link is the peer's to invalidate. */
	if (unlikely(wc->opcode != IB_WC_RECV || (wc->wc_flags & IB_WC_WITH_INVALIDATE))) {
		rdx_link_fail(link, -EPROTO, "the peer sent something other than a plain SEND");
		return;
	}

	ib_dma_sync_single_for_cpu(link->device, buffer->dma, wc->byte_len, DMA_FROM_DEVICE);
	link->ops->received(link, buffer->memory, wc->byte_len);
	ib_dma_sync_single_for_device(link->device, buffer->dma, wc->byte_len, DMA_FROM_DEVICE);
	buffer->recv.next = *reposts;
	*reposts = &buffer->recv;
}

static void take_error(struct rdx_link *link, const struct ib_wc *wc)
{
	if (wc->status == IB_WC_RNR_RETRY_EXC_ERR)
		link->counters->rnr_errors++;

	if (wc->status == IB_WC_RETRY_EXC_ERR)
		rdx_link_fail(link, -ETIMEDOUT,
			      "the peer's device does not answer; check the cable, the MTU and lossless QoS");
	else if (wc->status == IB_WC_WR_FLUSH_ERR)
		rdx_link_fail(link, -ECONNRESET, "the queue pair was shut down");
	else
		rdx_link_fail(link, -EIO, "a work request failed: %s (vendor error 0x%x)",
			      ib_wc_status_msg(wc->status), wc->vendor_err);
}

/* Takes one batch of completions. Their receive buffers are posted again on return. */
void rdx_link_poll(struct rdx_link *link)
{
	struct ib_recv_wr *reposts = NULL;
	int count, i, err;

	if (!READ_ONCE(link->notified))
		return;

	count = ib_poll_cq(link->cq, RDX_POLL_BATCH, link->completions);
	link->emptied = count < RDX_POLL_BATCH;
	if (unlikely(count < 0))
		rdx_link_fail(link, count, "cannot poll for completions (error %d)", count);

	for (i = 0; i < count && !rdx_link_failed(link); i++) {
		const struct ib_wc *wc = &link->completions[i];

		link->counters->completions++;
		if (unlikely(wc->status != IB_WC_SUCCESS)) {
			take_error(link, wc);
		} else if (upper_32_bits(wc->wr_id) == REQUEST_RECEIVE) {
			link->alive = true;
			take_receive(link, wc, &reposts);
		} else if (upper_32_bits(wc->wr_id) == REQUEST_SEND) {
			/* On iWARP a SEND completes without a word from the peer. */
			link->alive |= !link->iwarp;
			link->sends_done = lower_32_bits(wc->wr_id);
		} else {
			link->ops->completed(link, lower_32_bits(wc->wr_id));
		}
	}

	err = reposts ? ib_post_recv(link->qp, reposts, NULL) : 0;
	if (unlikely(err))
		rdx_link_fail(link, err, "cannot post receives (error %d)", err);
}

/* Asks for a wake-up, or returns true if the link must be polled again instead. */
bool rdx_link_rearm(struct rdx_link *link)
{
	if (!READ_ONCE(link->notified))
		return false;
	if (!link->emptied)
		return true;

	/* The handler can run as soon as the CQ is armed, and its store must win. */
	smp_store_mb(link->notified, false);
	if (!ib_req_notify_cq(link->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS))
		return false;
	WRITE_ONCE(link->notified, true);
	return true;
}

/* The count of send buffers is a power of two. */
static struct rdx_buffer *next_send(struct rdx_link *link)
{
	return &link->sends.buffers[link->sends_posted & (link->sends.count - 1)];
}

/* Returns memory for the next SEND, or NULL until a completion frees some. */
void *rdx_link_buffer(struct rdx_link *link)
{
	struct rdx_buffer *buffer = next_send(link);

	if (link->sends_posted - link->sends_done == link->sends.count)
		return NULL;
	ib_dma_sync_single_for_cpu(link->device, buffer->dma, link->sends.size, DMA_TO_DEVICE);
	return buffer->memory;
}

static void chain(struct rdx_link *link, struct ib_send_wr *wr)
{
	wr->next = NULL;
	*link->chain_end = wr;
	link->chain_end = &wr->next;
	link->counters->work_requests++;
}

/* Queues the buffer from rdx_link_buffer(). One SEND in a quarter of the ring is signalled. */
void rdx_link_send(struct rdx_link *link, u32 length, bool signal)
{
	struct rdx_buffer *buffer = next_send(link);
	int flags = 0;

	if (++link->sends_posted - link->sends_signalled >= link->sends.count / 4 || signal) {
		link->sends_signalled = link->sends_posted;
		flags |= IB_SEND_SIGNALED;
	}

	buffer->sge.length = length;
	if (length <= link->inline_size) {
		/* The driver copies inline data itself, so it wants a CPU pointer. */
		buffer->sge.addr = (uintptr_t)buffer->memory;
		flags |= IB_SEND_INLINE;
	} else {
		buffer->sge.addr = buffer->dma;
		ib_dma_sync_single_for_device(link->device, buffer->dma, length, DMA_TO_DEVICE);
	}

	buffer->send = (struct ib_send_wr){
		.wr_id = request_id(REQUEST_SEND, link->sends_posted),
		.sg_list = &buffer->sge,
		.num_sge = 1,
		.opcode = IB_WR_SEND,
		.send_flags = flags,
	};
	chain(link, &buffer->send);
}

/* Queues a request of the owner's. With a @tag it is signalled, and goes to completed(). */
void rdx_link_post(struct rdx_link *link, struct ib_send_wr *wr, u32 tag)
{
	wr->wr_id = request_id(REQUEST_OWNER, tag);
	wr->send_flags = tag ? IB_SEND_SIGNALED : 0;
	chain(link, wr);
}

/* Hands all that is queued to the device. */
void rdx_link_flush(struct rdx_link *link)
{
	int err;

	if (!link->chain)
		return;

	err = ib_post_send(link->qp, link->chain, NULL);
	link->chain = NULL;
	link->chain_end = &link->chain;
	link->counters->doorbells++;
	if (unlikely(err))
		rdx_link_fail(link, err, "cannot post requests (error %d)", err);
}
