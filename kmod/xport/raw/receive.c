// SPDX-License-Identifier: GPL-2.0
/*
 * Reading from a raw link. A receive buffer is held until the owner has read it, so the only
 * copy is the one into the owner's memory. With all of them held, the peer's device waits.
 */
#include "xport/raw/internal.h"

/*
 * A peer that waits ties up buffers that its other clients need. An OSD's heartbeats are among
 * them, and it is marked down after 20 s without those.
 */
#define MOST_TICKS_UNREAD 5

/* A link's own queue doubles when half of it is held. A shared one looks after itself. */
static void grow(struct rdx_raw_receiver *receiver, struct rdx_link *link)
{
	unsigned int count = link->receives.count;

	if (link->srq || 2 * receiver->held < count)
		return;
	receiver->surplus = 0;
	rdx_link_add_receives(link, min(count, link->shape.receives - count));
}

void rdx_raw_arrived(struct rdx_link *link, struct rdx_buffer *buffer)
{
	struct rdx_raw *raw = rdx_raw_of(link);
	struct rdx_raw_receiver *receiver = &raw->receiver;

	list_add_tail(&buffer->node, &receiver->unread);
	receiver->held++;
	receiver->most_held = max(receiver->most_held, receiver->held);
	link->counters->frames_received++;
	link->counters->ceph_bytes_received += buffer->length;
	raw->has_news = true;

	/* An empty SEND ends the stream, and what is still unread is dropped. */
	if (buffer->length)
		grow(receiver, link);
	else
		rdx_link_fail(link, -ECONNRESET, RDMAXPORT_CAUSE_DISCONNECTED,
			      "the peer closed the connection");
}

static void return_first(struct rdx_raw_receiver *receiver, struct rdx_link *link)
{
	struct rdx_buffer *buffer = list_first_entry(&receiver->unread, typeof(*buffer), node);

	list_del(&buffer->node);
	receiver->held--;
	receiver->offset = 0;
	rdx_link_return(link, buffer, !receiver->surplus);
	receiver->surplus -= !!receiver->surplus;
}

/* Takes no more than one segment, so that the lock is not held for long. */
static int read_some(struct rdx_raw *raw, struct iov_iter *to, bool discard)
{
	struct rdx_raw_receiver *receiver = &raw->receiver;
	struct rdx_link *link = &raw->link;
	u32 size = link->shape.segment_size, start, length;
	int status = rdx_raw_status(raw);
	const struct rdx_segment *segment;
	struct rdx_buffer *buffer;

	if (status || !receiver->held)
		return status ?: -EAGAIN;

	buffer = list_first_entry(&receiver->unread, typeof(*buffer), node);
	segment = &buffer->segments[receiver->offset / size];
	start = receiver->offset % size;
	length = min(buffer->length - receiver->offset, size - start);
	length = min_t(size_t, length, iov_iter_count(to));
	if (discard)
		iov_iter_advance(to, length);
	else if (copy_to_iter(segment->memory + start, length, to) != length)
		return -EFAULT;

	receiver->ticks_unread = 0;
	receiver->offset += length;
	if (receiver->offset == buffer->length)
		return_first(receiver, link);
	return length;
}

/* Like a recvmsg() that does not wait. @to is kernel memory. */
int rdx_raw_read(struct rdx_raw *raw, struct iov_iter *to, bool discard)
{
	int total = 0, got = 0;

	while (got >= 0 && iov_iter_count(to)) {
		spin_lock_bh(&raw->lock);
		got = read_some(raw, to, discard);
		spin_unlock_bh(&raw->lock);
		total += max(got, 0);
	}
	return total ?: got;
}

void rdx_raw_receiver_tick(struct rdx_raw *raw)
{
	struct rdx_raw_receiver *receiver = &raw->receiver;
	struct rdx_link *link = &raw->link;
	unsigned int count = link->receives.count;

	receiver->ticks_unread += !!receiver->held;
	WRITE_ONCE(raw->sender.must_pause, !!receiver->held);
	if (receiver->ticks_unread > MOST_TICKS_UNREAD)
		rdx_link_fail(link, -ENOBUFS, RDMAXPORT_CAUSE_READER_STALLED,
			      "nothing has been read for %u s", MOST_TICKS_UNREAD);

	if (count > link->shape.first_receives && 4 * receiver->most_held < count)
		receiver->surplus = min(count / 2, count - link->shape.first_receives);
	receiver->most_held = receiver->held;
}

void rdx_raw_receiver_stop(struct rdx_raw *raw)
{
	while (raw->receiver.held)
		return_first(&raw->receiver, &raw->link);
}
