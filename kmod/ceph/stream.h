/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stream: the bytes of one of libceph's sockets, on one link to one daemon. It ends with
 * the link's first fault. libceph then opens another socket, and its protocol does the replay.
 */
#ifndef RDX_CEPH_STREAM_H
#define RDX_CEPH_STREAM_H

#include <linux/uio.h>
#include <net/sock.h>

#include "ceph/record.h"
#include "fabric/poller.h"
#include "rdmaxport_ceph.h"
#include "xport/solo.h"

#define RDX_CEPH_MAX_SGES 32

struct rdx_ceph_sender {
	struct list_head idle;
	struct list_head posted;	/* in order */
	struct rdx_ceph_send *filling;
	bool blocked;			/* libceph has been told to wait */
	bool used;			/* since the last tick */
	bool cut_short;			/* the last SEND was full, and its batch goes on */
	struct work_struct push;
	struct delayed_work late_push;
};

struct rdx_ceph_receiver {
	struct list_head unread;	/* buffers, in order */
	u32 offset;			/* into the first */
	unsigned int held;
	unsigned int most_held;		/* since the last tick */
	unsigned int surplus;		/* of the link's own buffers, to drop when they are read */
	unsigned int ticks_unread;
};

/* The TCP connection on which the queue pairs meet. Only the link's workers touch this. */
struct rdx_ceph_exchange {
	struct socket *sock;
	void (*data_ready)(struct sock *sk);
	void (*state_change)(struct sock *sk);
	struct rdx_ceph_record own;
	bool introduced;
	u8 heard;
	char answer[RDX_CEPH_RECORD_SIZE];
};

struct rdx_ceph_stream {
	/* Its lock guards down to @receiver. */
	struct rdx_solo solo;
	struct sock *owner;		/* libceph's, until it is closed */
	bool has_news;			/* for the owner, at the end of a poll */
	int polling_us;
	struct rdx_ceph_sender sender;
	struct rdx_ceph_receiver receiver;

	struct rdx_ceph_exchange exchange;
	struct rdmaxport_ceph_destination terms;
	struct rdx_poller poller;
	struct delayed_work tick;
	bool was_up;
	refcount_t references;		/* the owner's and the link's */
	struct rcu_head rcu;
};

static inline struct rdx_ceph_stream *rdx_ceph_stream_of(struct rdx_link *link)
{
	return container_of(link, struct rdx_ceph_stream, solo.link);
}

/* With the lock held: 0 if data can move, or what to tell libceph. */
static inline int rdx_ceph_status(const struct rdx_ceph_stream *stream)
{
	if (unlikely(rdx_link_failed(&stream->solo.link)))
		return -ECONNRESET;
	return likely(stream->solo.up) ? 0 : -EAGAIN;
}

extern struct workqueue_struct *rdx_ceph_push_wq;

/* exchange.c */
int rdx_ceph_exchange(struct rdx_ceph_stream *stream, struct rdx_why *why);
void rdx_ceph_exchange_end(struct rdx_ceph_stream *stream);

/* receive.c */
void rdx_ceph_receiver_init(struct rdx_ceph_stream *stream);
void rdx_ceph_arrived(struct rdx_link *link, struct rdx_buffer *buffer);
int rdx_ceph_receive(struct rdx_ceph_stream *stream, struct iov_iter *to, bool discard);
void rdx_ceph_receiver_tick(struct rdx_ceph_stream *stream);
void rdx_ceph_receiver_stop(struct rdx_ceph_stream *stream);

/* send.c */
void rdx_ceph_sender_init(struct rdx_ceph_stream *stream);
int rdx_ceph_sender_equip(struct rdx_link *link, struct rdx_why *why);
int rdx_ceph_send(struct rdx_ceph_stream *stream, struct iov_iter *from, bool lends_pages);
void rdx_ceph_sent(struct rdx_link *link, u32 tag);
void rdx_ceph_sender_tick(struct rdx_ceph_stream *stream);
void rdx_ceph_sender_destroy(struct rdx_link *link);

/* source.c */
int rdx_ceph_choose_source(const struct rdx_ceph_stream *stream,
			   const struct rdx_settings *settings, struct rdx_source *source,
			   struct rdx_why *why);

/* stream.c */
struct rdx_ceph_stream *rdx_ceph_open(struct sock *owner, const union rdx_sockaddr *daemon,
				      const struct rdmaxport_ceph_destination *terms);
void rdx_ceph_close(struct rdx_ceph_stream *stream);

/* watch.c */
void rdx_ceph_tick(struct work_struct *work);
void rdx_ceph_report_end(struct rdx_ceph_stream *stream);

#endif
