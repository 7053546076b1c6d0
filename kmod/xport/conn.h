/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A conn: an ordered channel to one peer, over links that come and go.
 *
 * Locks, outermost first:
 *
 *   registry mutex          the list of conns
 *   conn->planning          a mutex: reading the settings and acting on them
 *   conn->lock              all else here and in the lanes; callbacks run under it
 *   (a consumer's own locks)
 *   conn->inbox.lock        what consumers hand in and ask about; any context
 *
 * Consumers take only the last, which is why they can call in from a callback.
 */
#ifndef RDX_CONN_H
#define RDX_CONN_H

#include <linux/completion.h>
#include <linux/hashtable.h>
#include <linux/kref.h>

#include "config/profile.h"
#include "fabric/poller.h"
#include "xport/lane.h"
#include "xport/pairing.h"
#include "xport/stream.h"

#define RDX_WINDOW_SLOTS	512
#define RDX_WINDOW_BUFFERS	64

/* What the transport keeps inside a struct rdmaxport_msg. */
struct rdx_message {
	struct rdx_entry entry;		/* on the inbox, waiting, unacked or draining list */
	struct hlist_node lookup;	/* from its first sending until the peer releases it */
	struct rdx_cursor cursor;
	unsigned long deadline;		/* for the grants of a cancelled message to end */
	u32 grants;
	int status;
	bool draining;			/* it has its status, and waits only for its grants */
	bool cancel;			/* written by the consumer */
	bool cancelled;
};

/* What the transport keeps inside a struct rdmaxport_fetch. */
struct rdx_fetch {
	struct list_head node;		/* on the inbox, or while it has bytes to ask for */
	struct rdx_slot *slot;
	struct rdx_cursor cursor;
	u32 asked;
	u32 pulls;
	int status;
};

/* A place in the window. It holds a message, and then the record that releases it. */
struct rdx_slot {
	struct rdmaxport_rx rx;
	struct rdx_entry entry;		/* on the free, inbox, releases or unacked list */
	struct rdmaxport_conn *conn;
	void *buffer;
	u64 sequence;			/* of the message */
	u32 fetches;
	bool is_inline;
	bool fetched;
	bool released;
	u8 bytes[RDX_SLOT_BYTES] __aligned(8);
};

struct rdx_window {
	struct rdx_slot *slots;
	struct list_head free_slots;
	void *buffers[RDX_WINDOW_BUFFERS];
	void *free_buffers[RDX_WINDOW_BUFFERS];
	unsigned int free_buffer_count;
};

struct rdx_inbox {
	spinlock_t lock;		/* see the top of this file */
	struct list_head sends;
	struct list_head fetches;
	struct list_head releases;
	u64 released;
	bool cancels;
	bool aborted;
	bool attended;			/* the engine will look again without a kick */
	bool closed;			/* the engine has run for the last time */
};

/* One of the dialling side's rails, as either side knows it. */
struct rdx_place {
	u64 generation;
	unsigned int failures;		/* since a link was last up here */
	unsigned int flaps;		/* links in a row that came up and were of no use */
	unsigned long retry_at;
	union rdx_sockaddr worked;
};

struct rdmaxport_conn {
	spinlock_t lock;		/* see the top of this file */
	struct rdx_poller poller;
	const struct rdmaxport_ops *ops;
	void *priv;
	struct list_head lanes;
	struct rdx_lane *ordered;	/* the lane that carries this side's stream */
	struct rdx_stream stream;
	struct list_head waiting;	/* messages that have no number yet */
	struct list_head releases;	/* slots whose record has none yet */
	struct list_head draining;
	struct list_head fetching;
	unsigned int turn;
	bool window_full;
	bool tick_due;
	union rdx_counters counters;
	struct rdx_window window;

	struct rdx_inbox inbox ____cacheline_aligned_in_smp;

	/* Written under both locks, so either is enough to read them. */
	enum rdmaxport_state state;
	int reason;
	int refusal;
	u32 peer_window;
	u32 links_up;
	u64 failovers;
	union rdx_sockaddr peer;
	struct rdx_why problem;

	DECLARE_HASHTABLE(exposed, 8);	/* messages with data, by number */

	struct mutex planning;		/* see the top of this file */
	struct rdx_settings *settings;
	struct rdx_advert advert;
	struct rdx_place places[RDX_MAX_RAILS];
	u32 logged[RDX_MAX_RAILS];	/* hashes of the problems since all was last well */
	u64 generation;
	unsigned int lane_count;
	unsigned int lanes_in_use;	/* those that the conn cannot be reaped before */
	unsigned int tick_ms;
	unsigned long down_since;
	unsigned long linger_until;
	struct delayed_work tick;
	struct delayed_work plan;

	/* Accepting. */
	struct rdmaxport_listener *listener;	/* until the consumer has been asked */
	unsigned int pending;		/* links counted against the listener's limit */
	struct work_struct accept;
	bool asking;			/* accept() is queued or running */
	bool owned;			/* by a consumer, who is owed events */

	/* Ending. */
	bool owes_goodbye;
	bool reaping;
	struct work_struct reap;
	struct completion reaped;
	struct kref kref;
	struct rcu_work free;

	/* Fixed once the conn is registered. */
	struct list_head registered;
	u64 number;
	u8 id[RDX_ID_BYTES];
	bool accepted;
	struct net *net;
	char profile[RDMAXPORT_NAME_SIZE];
	unsigned int loss_timeout_ms;
	unsigned int cpu_hint;
	unsigned long born;
	union rdx_sockaddr addresses[RDMAXPORT_MAX_PEERS];	/* to dial, or that was dialled */
	unsigned int address_count;
	union rdx_sockaddr listening;	/* the listener's address; family 0 is both wildcards */
	u32 hello_len;
	u8 hello[RDMAXPORT_MAX_HELLO] __aligned(8);
};

#define rdx_conn_log(conn, level, format, ...)						\
	rdx_log((conn)->settings->log_level, level, "conn %llu with %pISpc: " format,	\
		(conn)->number, &(conn)->peer, ##__VA_ARGS__)

#define rdx_for_each_lane(lane, conn) list_for_each_entry(lane, &(conn)->lanes, node)

static_assert(sizeof(struct rdx_message) <= sizeof_field(struct rdmaxport_msg, internal));
static_assert(sizeof(struct rdx_fetch) <= sizeof_field(struct rdmaxport_fetch, internal));
static_assert(RDX_MAX_RAILS == RDX_WIRE_RAILS);

static inline struct rdmaxport_msg *rdx_public_msg(struct rdx_message *message)
{
	return container_of((void *)message, struct rdmaxport_msg, internal);
}

static inline struct rdmaxport_fetch *rdx_public_fetch(struct rdx_fetch *fetch)
{
	return container_of((void *)fetch, struct rdmaxport_fetch, internal);
}

static inline enum rdx_cost rdx_message_cost(u32 carried)
{
	return carried > RDX_SLOT_BYTES ? RDX_COST_BUFFER : RDX_COST_SLOT;
}

/* conn.c */
struct rdmaxport_conn *rdx_conn_new(struct net *net, const char *profile);
void rdx_conn_start(struct rdmaxport_conn *conn);
void rdx_conn_put(struct rdmaxport_conn *conn);
void rdx_conn_move(struct rdmaxport_conn *conn, enum rdmaxport_state state, int reason);
__printf(2, 3) void rdx_conn_problem(struct rdmaxport_conn *conn, const char *format, ...);
void rdx_conn_all_well(struct rdmaxport_conn *conn);
__printf(3, 4) void rdx_conn_end(struct rdmaxport_conn *conn, int reason, const char *format, ...);
void rdx_conn_try_reap(struct rdmaxport_conn *conn);
void rdx_conn_replan(struct rdmaxport_conn *conn, unsigned long delay);
struct rdx_settings *rdx_conn_refresh(struct rdmaxport_conn *conn);

/* engine.c */
bool rdx_engine_run(struct rdx_poller *poller);

/* inbox.c */
void rdx_inbox_init(struct rdx_inbox *inbox);
void rdx_inbox_drain(struct rdmaxport_conn *conn);
void rdx_inbox_heed_abort(struct rdmaxport_conn *conn);
bool rdx_inbox_close(struct rdmaxport_conn *conn);

/* clock.c */
void rdx_clock_init(struct rdmaxport_conn *conn);
void rdx_clock_wind(struct rdmaxport_conn *conn);
void rdx_clock_tick(struct rdmaxport_conn *conn);

/* message.c */
bool rdx_message_write(struct rdx_message *message, struct rdx_writer *writer);
void rdx_message_sent(struct rdmaxport_conn *conn, struct rdx_message *message);
void rdx_message_acked(struct rdmaxport_conn *conn, struct rdx_message *message);
struct rdx_message *rdx_message_find(struct rdmaxport_conn *conn, u64 sequence);
bool rdx_message_released(struct rdmaxport_conn *conn, u64 sequence, bool fetched);
void rdx_message_ungrant(struct rdmaxport_conn *conn, struct rdx_message *message);
void rdx_messages_cancel(struct rdmaxport_conn *conn);
void rdx_messages_fail_all(struct rdmaxport_conn *conn);

/* window.c */
int rdx_window_create(struct rdmaxport_conn *conn);
void rdx_window_destroy(struct rdx_window *window);
struct rdx_slot *rdx_window_take(struct rdx_window *window, const void *bytes, u32 length);
void rdx_window_release(struct rdmaxport_conn *conn, struct rdx_slot *slot);
void rdx_window_recycle(struct rdmaxport_conn *conn, struct rdx_slot *slot);

/* dial.c */
void rdx_dial_plan(struct rdmaxport_conn *conn, struct rdx_settings *settings);
void rdx_dial_succeeded(struct rdx_lane *lane);
void rdx_dial_failed(struct rdx_lane *lane, bool was_up);

/* advert.c */
int rdx_advert_refresh(struct rdmaxport_conn *conn, const struct rdx_settings *settings);
bool rdx_advert_has_gaps(const struct rdx_advert *advert);
bool rdx_advert_write(const struct rdx_advert *advert, struct rdx_writer *writer);
bool rdx_advert_read(struct rdmaxport_conn *conn, struct rdx_record *record);

/* accept.c */
void rdx_accept_ask(struct rdmaxport_conn *conn);
void rdx_accept_forget_listener(struct rdmaxport_conn *conn);

#endif
