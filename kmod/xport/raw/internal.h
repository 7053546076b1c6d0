/* SPDX-License-Identifier: GPL-2.0 */
/* A raw link's state, and the list of them all. */
#ifndef RDX_RAW_INTERNAL_H
#define RDX_RAW_INTERNAL_H

#include "fabric/poller.h"
#include "xport/link/link.h"
#include "xport/raw/raw.h"

#define RDX_RAW_MAX_SGES 32

struct rdx_raw_sender {
	struct list_head idle;
	struct list_head posted;	/* in order */
	struct rdx_raw_send *filling;
	u32 size;			/* of the longest SEND */
	bool unmapped;			/* @filling is ready, but its pages could not be mapped */
	bool blocked;			/* the owner has been told to wait */
	bool used;			/* since the last tick */
	bool must_pause;		/* the owner is to read before it writes more */
	bool cut_short;			/* the last SEND was full, and its batch goes on */
};

struct rdx_raw_receiver {
	struct list_head unread;	/* buffers, in order */
	u32 offset;			/* into the first */
	unsigned int held;
	unsigned int most_held;		/* since the last tick */
	unsigned int surplus;		/* of the link's own buffers, to drop when they are read */
	unsigned int ticks_unread;
};

struct rdx_raw {
	spinlock_t lock;		/* guards the link's data path, and down to @receiver */
	struct rdx_link link;
	union rdx_counters counters;
	bool up;
	bool stopped;
	bool closed;
	unsigned int ticks_silent;
	bool has_news;			/* for the owner, at the end of a poll */
	int polling_us;
	struct rdx_error problem;	/* why it cannot follow new settings */
	struct rdx_raw_sender sender;
	struct rdx_raw_receiver receiver;

	struct rdx_poller poller;
	struct delayed_work tick;
	bool was_up;
	bool has_rails;			/* it was chosen from several */
	bool has_fallback;		/* another rail reaches the peer, and has not failed */
	refcount_t references;		/* the owner's and the link's */
	struct rcu_head rcu;

	/* These do not change once it is on the list. */
	const struct rdx_raw_ops *ops;
	void *priv;
	bool uses_cm;
	struct rdx_raw_row row;
	enum rdx_raw_unrouted unrouted;
	char profile[RDMAXPORT_NAME_SIZE];
	u64 number;
	unsigned long born;
	struct list_head node;
};

static inline struct rdx_raw *rdx_raw_of(struct rdx_link *link)
{
	return container_of(link, struct rdx_raw, link);
}

/* With the lock held: 0 if data can move, or what to tell the owner. */
static inline int rdx_raw_status(const struct rdx_raw *raw)
{
	if (likely(raw->up && !rdx_link_failed(&raw->link)))
		return 0;
	return raw->stopped ? -ECONNRESET : -EAGAIN;
}

/* list.c */
void rdx_raw_list_add(struct rdx_raw *raw);
void rdx_raw_list_del(struct rdx_raw *raw);
void rdx_raw_list_lock(void);
void rdx_raw_list_unlock(void);
struct rdx_raw *rdx_raw_list_next(struct rdx_raw *raw);
struct rdx_raw *rdx_raw_list_after(u64 number);
const union rdx_counters *rdx_raw_list_past(void);

/* receive.c */
void rdx_raw_arrived(struct rdx_link *link, struct rdx_buffer *buffer);
void rdx_raw_receiver_tick(struct rdx_raw *raw);
void rdx_raw_receiver_stop(struct rdx_raw *raw);

/* send.c */
int rdx_raw_sender_prepare(struct rdx_link *link, struct rdx_error *error);
void rdx_raw_sent(struct rdx_link *link, u32 tag);
void rdx_raw_probe(struct rdx_raw *raw);
void rdx_raw_sender_tick(struct rdx_raw *raw);
void rdx_raw_sender_destroy(struct rdx_link *link);

/* source.c */
const struct rdx_source *rdx_raw_rail_source(const struct rdx_raw *raw,
					     const struct rdx_snapshot *snapshot,
					     const struct rdx_settings *settings, unsigned int rail,
					     struct rdx_error *error);
int rdx_raw_usable_rails(const struct rdx_raw *raw, const struct rdx_settings *settings,
			 struct rdx_error *error);
int rdx_raw_choose_source(struct rdx_raw *raw, unsigned long failed_rails,
			  struct rdx_raw_source *socket, struct rdx_error *error);

#endif
