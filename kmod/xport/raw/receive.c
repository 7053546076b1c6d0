// SPDX-License-Identifier: GPL-2.0
/*
 * From the daemon to libceph. A receive buffer is held until libceph has read it, so the only
 * copy is the one into libceph's memory. With all of them held, the daemon's device waits.
 */
#include "ceph/stream.h"

/* That wait holds buffers which the daemon's other peers need, as may this host's other streams. */
#define MOST_TICKS_UNREAD 20

void rdx_ceph_receiver_init(struct rdx_ceph_stream *stream)
{
	INIT_LIST_HEAD(&stream->receiver.unread);
}

/* A link's own queue doubles when half of it is held. A shared one looks after itself. */
static void grow(struct rdx_ceph_receiver *receiver, struct rdx_link *link)
{
	unsigned int count = link->receives.count;

	if (link->shared || 2 * receiver->held < count)
		return;
	receiver->surplus = 0;
	rdx_link_add_receives(link, min(count, link->shape.receives - count));
}

void rdx_ceph_arrived(struct rdx_link *link, struct rdx_buffer *buffer)
{
	struct rdx_ceph_stream *stream = rdx_ceph_stream_of(link);
	struct rdx_ceph_receiver *receiver = &stream->receiver;

	list_add_tail(&buffer->node, &receiver->unread);
	receiver->held++;
	receiver->most_held = max(receiver->most_held, receiver->held);
	link->counters->frames_received++;
	link->counters->ceph_bytes_received += buffer->length;
	stream->has_news = true;

	/* An empty SEND is Ceph's goodbye. As after TCP's, libceph reads no further. */
	if (buffer->length)
		grow(receiver, link);
	else
		rdx_link_fail(link, -ECONNRESET, "the daemon closed the connection");
}

static void return_first(struct rdx_ceph_receiver *receiver, struct rdx_link *link)
{
	struct rdx_buffer *buffer = list_first_entry(&receiver->unread, typeof(*buffer), node);

	list_del(&buffer->node);
	receiver->held--;
	receiver->offset = 0;
	rdx_link_return(link, buffer, !receiver->surplus);
	receiver->surplus -= !!receiver->surplus;
}

/* Takes no more than one segment, so that the lock is not held for long. */
static int read_some(struct rdx_ceph_stream *stream, struct iov_iter *to, bool discard)
{
	struct rdx_ceph_receiver *receiver = &stream->receiver;
	struct rdx_link *link = &stream->solo.link;
	u32 size = link->shape.segment_size, start, length;
	int status = rdx_ceph_status(stream);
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
int rdx_ceph_receive(struct rdx_ceph_stream *stream, struct iov_iter *to, bool discard)
{
	int total = 0, got = 0;

	while (got >= 0 && iov_iter_count(to)) {
		spin_lock_bh(&stream->solo.lock);
		got = read_some(stream, to, discard);
		spin_unlock_bh(&stream->solo.lock);
		total += max(got, 0);
	}
	return total ?: got;
}

void rdx_ceph_receiver_tick(struct rdx_ceph_stream *stream)
{
	struct rdx_ceph_receiver *receiver = &stream->receiver;
	struct rdx_link *link = &stream->solo.link;
	unsigned int count = link->receives.count;

	receiver->ticks_unread += !!receiver->held;
	if (receiver->ticks_unread > MOST_TICKS_UNREAD)
		rdx_link_fail(link, -ENOBUFS, "libceph has read nothing for %u s",
			      MOST_TICKS_UNREAD);

	if (count > link->shape.first_receives && 4 * receiver->most_held < count)
		receiver->surplus = min(count / 2, count - link->shape.first_receives);
	receiver->most_held = receiver->held;
}

void rdx_ceph_receiver_stop(struct rdx_ceph_stream *stream)
{
	while (stream->receiver.held)
		return_first(&stream->receiver, &stream->solo.link);
}
