/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A conn: an ordered channel to one peer, over links that come and go.
 *
 * docs/architecture.md has the order of the locks.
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

/* Bulk data that this host's device moves. It is inside a fetch, or a reply's message. */
struct rdx_transfer {
	struct list_head node;		/* on the inbox, or while it has bytes to ask for */
	struct rdx_slot *slot;
	const struct rdmaxport_data *memory;
	struct rdx_cursor cursor;
	u32 offset;			/* in the peer's memory */
	u32 asked;
	u32 pulls;
	int status;
	bool is_push;
};

/* What the transport keeps inside a struct rdmaxport_msg. */
struct rdx_message {
	struct rdx_entry entry;		/* on the inbox, waiting, unacked, replies or draining */
	unsigned long deadline;		/* for devices to let go of a cancelled message */
	int status;
	bool is_call;
	bool is_inline;
	bool launched;			/* a reply that no fetch holds up */
	bool draining;			/* it has its status, and waits only for devices */
	bool cancel;			/* written by the consumer */
	bool cancelled;
	union {
		struct {
			struct hlist_node lookup;	/* from its first sending to its answer */
			struct rdx_cursor cursors[2];	/* in its data, and in a call's room */
			u32 grants;
		};
		struct rdx_transfer transfer;		/* of a reply */
	};
};

/* The head and data of a record, checked against its length. */
struct rdx_content {
	const void *bytes;
	u32 head_len;
	u32 data_len;
	bool is_inline;
};

enum rdx_answer {
	RDX_ANSWER_NONE,		/* none is due, or it has been acked */
	RDX_ANSWER_OWED,
	RDX_ANSWER_QUEUED,
	RDX_ANSWER_SENT,
};

/* A place in the window. It holds a message, and then the record that answers it. */
struct rdx_slot {
	struct list_head node;		/* on the free list, or the inbox */
	struct list_head member;	/* of the window */
	struct rdx_entry entry;		/* on the answers or unacked list */
	struct rdmaxport_conn *conn;
	struct rdx_message *reply;
	void *buffer;
	u64 sequence;			/* of the message */
	u32 fetches;
	enum rdx_answer answer;
	bool is_inline;
	bool is_direct;
	bool fetched;
	bool released;
	bool emptied;
	bool replied;			/* this and the next are written by the consumer */
	bool too_large;
	u8 bytes[RDX_SLOT_BYTES] __aligned(8);
	struct rdmaxport_rx rx;		/* last, for its scratch */
};

struct rdx_window {
	struct list_head free_slots;
	struct list_head free_buffers;
	struct list_head slots;
	size_t slot_size;
	unsigned int slot_count;
	unsigned int buffer_count;
};

struct rdx_inbox {
	spinlock_t lock;		/* see docs/architecture.md */
	struct list_head sends;
	struct list_head fetches;
	struct list_head replies;
	struct list_head releases;
	u64 released;
	bool cancels;
	bool aborted;
	bool attended;			/* the engine will look again without a kick */
	bool closed;			/* the engine has run for the last time */
};

/* One of the dialling side's rails, as either side knows it. */
struct rdx_place {
	u64 generation;			/* the latest whose HELLO was taken */
	unsigned int failures;		/* since a link was last up here */
	unsigned int flaps;		/* links in a row that came up and were of no use */
	unsigned long retry_at;
	union rdx_sockaddr worked;

	/* While it waits at a gate, whose lock guards these. */
	u8 gate;
	struct list_head node;
	struct rdmaxport_conn *conn;
};

struct rdmaxport_conn {
	spinlock_t lock;		/* see docs/architecture.md */
	struct rdx_poller poller;
	const struct rdmaxport_ops *ops;
	void *priv;
	struct list_head lanes;
	struct rdx_lane *ordered;	/* the lane that carries this side's stream */
	struct rdx_stream stream;
	struct list_head waiting;	/* messages that have no number yet */
	struct list_head answers;	/* slots whose record has none yet */
	struct list_head replies;	/* that have no status yet */
	struct list_head draining;
	struct list_head transfers;
	unsigned int turn;
	u8 lacks;			/* RDX_WANTS_*, for the first message that waits */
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
	u64 failovers;			/* the counter, for those who lack the conn's lock */
	union rdx_sockaddr peer;
	struct rdx_why problem;

	DECLARE_HASHTABLE(exposed, 7);	/* messages that await an answer, by number */

	struct mutex planning;		/* see docs/architecture.md */
	struct rdx_settings *settings;
	struct rdx_advert advert;
	struct rdx_place places[RDX_MAX_RAILS];
	u32 logged[RDX_MAX_RAILS];	/* hashes of the problems since all was last well */
	u64 generation;
	unsigned int lane_count;
	unsigned int lanes_in_use;	/* those that the conn cannot be reaped before */
	unsigned long tick_at;
	unsigned long ticked_at;
	u64 sent_at_last_tick;
	unsigned int idle_ms;
	unsigned long up_since;
	u64 progress_when_up;
	unsigned long down_since;
	size_t promised;		/* memory that is set aside until the first link is up */
	unsigned long linger_until;
	struct delayed_work tick;
	struct delayed_work plan;

	/* Accepting. */
	struct rdmaxport_listener *listener;	/* until the consumer has been asked */
	struct rdmaxport_listener *closer;	/* that is to close it, and waits for that */
	struct list_head in_lobby;
	struct in6_addr came_from;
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
	struct hlist_node by_id;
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

/* A link or a conn that stays up this long is no flap, even if nothing was sent on it. */
#define RDX_SETTLED (2 * HZ)

#define rdx_conn_log(conn, level, format, ...)						\
	rdx_log((conn)->settings->log_level, level, "conn %llu with %pISpc: " format,	\
		(conn)->number, &(conn)->peer, ##__VA_ARGS__)

#define rdx_for_each_lane(lane, conn) list_for_each_entry(lane, &(conn)->lanes, node)

static_assert(sizeof(struct rdx_message) <= sizeof_field(struct rdmaxport_msg, internal));
static_assert(sizeof(struct rdx_transfer) <= sizeof_field(struct rdmaxport_fetch, internal));
static_assert(RDX_MAX_RAILS == RDX_WIRE_RAILS);

static inline struct rdmaxport_msg *rdx_public_msg(struct rdx_message *message)
{
	return container_of((void *)message, struct rdmaxport_msg, internal);
}

static inline struct rdmaxport_call *rdx_public_call(struct rdx_message *message)
{
	return container_of(rdx_public_msg(message), struct rdmaxport_call, msg);
}

static inline struct rdmaxport_fetch *rdx_public_fetch(struct rdx_transfer *transfer)
{
	return container_of((void *)transfer, struct rdmaxport_fetch, internal);
}

static inline struct rdx_slot *rdx_slot_of(struct rdmaxport_rx *rx)
{
	return container_of(rx, struct rdx_slot, rx);
}

static inline bool rdx_ops_are_valid(const struct rdmaxport_ops *ops)
{
	return ops && ops->receive && ops->scratch_size <= RDMAXPORT_MAX_SCRATCH;
}

/* The bytes of a message that travel in its SEND. */
static inline u32 rdx_message_carried(struct rdx_message *message)
{
	const struct rdmaxport_msg *msg = rdx_public_msg(message);

	return msg->head_len + (message->is_inline ? msg->data.length : 0);
}

/* Rises with all that a link can be good for. */
static inline u64 rdx_conn_progress(const struct rdmaxport_conn *conn)
{
	const union rdx_counters *counters = &conn->counters;

	return conn->stream.acked + conn->stream.expected + counters->rdma_bytes_fetched +
	       counters->rdma_bytes_served + counters->rdma_bytes_placed +
	       counters->rdma_bytes_written;
}

/* Makes an assignment to a field that consumers may read without the conn's lock. */
#define rdx_conn_publish(conn, assignment)			\
do {								\
	struct rdmaxport_conn *_conn = (conn);			\
	unsigned long _flags;					\
								\
	lockdep_assert_held(&_conn->lock);			\
	spin_lock_irqsave(&_conn->inbox.lock, _flags);		\
	(assignment);						\
	spin_unlock_irqrestore(&_conn->inbox.lock, _flags);	\
} while (0)

static inline enum rdx_cost rdx_message_cost(u32 carried)
{
	return carried > RDX_SLOT_BYTES ? RDX_COST_BUFFER : RDX_COST_SLOT;
}

/* conn.c */
struct rdmaxport_conn *rdx_conn_new(struct net *net, const char *profile);
int rdx_conn_start(struct rdmaxport_conn *conn);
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
void rdx_clock_hasten(struct rdmaxport_conn *conn, unsigned int within_ms);
void rdx_clock_tick(struct rdmaxport_conn *conn);

/* message.c */
void *rdx_message_write_record(struct rdx_message *message, struct rdx_writer *writer,
			       enum rdx_record_kind kind, u8 flags, size_t size);
void rdx_message_count(struct rdmaxport_conn *conn, struct rdx_message *message);
bool rdx_message_write(struct rdx_message *message, struct rdx_writer *writer);
void rdx_message_sent(struct rdmaxport_conn *conn, struct rdx_message *message);
void rdx_message_acked(struct rdmaxport_conn *conn, struct rdx_message *message);
struct rdx_message *rdx_message_find(struct rdmaxport_conn *conn, u64 sequence);
bool rdx_message_released(struct rdmaxport_conn *conn, u64 sequence, enum rdx_release release);
bool rdx_message_replied(struct rdmaxport_conn *conn, u64 sequence, u32 type,
			 const struct rdx_content *content);
void rdx_message_settled(struct rdmaxport_conn *conn, struct rdx_message *message, int status,
			 bool in_use);
void rdx_message_drained(struct rdmaxport_conn *conn, struct rdx_message *message);
void rdx_message_ungrant(struct rdmaxport_conn *conn, struct rdx_message *message);
void rdx_messages_cancel(struct rdmaxport_conn *conn);
void rdx_messages_fail_all(struct rdmaxport_conn *conn);

/* reply.c */
void rdx_reply_start(struct rdmaxport_conn *conn, struct rdx_message *reply);
void rdx_reply_launch(struct rdmaxport_conn *conn, struct rdx_message *reply);
void rdx_reply_pushed(struct rdmaxport_conn *conn, struct rdx_transfer *transfer);
void rdx_reply_withdraw(struct rdmaxport_conn *conn, struct rdx_message *reply);
bool rdx_answer_is_ready(const struct rdx_lane *lane, const struct rdx_slot *slot);
bool rdx_answer_write(const struct rdx_slot *slot, struct rdx_writer *writer);
void rdx_answer_sent(struct rdmaxport_conn *conn, struct rdx_slot *slot);
void rdx_answer_acked(struct rdmaxport_conn *conn, struct rdx_slot *slot);

/* window.c */
void rdx_window_init(struct rdx_window *window);
int rdx_window_create(struct rdmaxport_conn *conn);
void rdx_window_destroy(struct rdx_window *window);
struct rdx_slot *rdx_window_take(struct rdx_window *window, const void *bytes, u32 length);
void rdx_window_grow(struct rdmaxport_conn *conn, u8 wants);
void rdx_window_shrink(struct rdmaxport_conn *conn, u32 slots, u32 buffers);
void rdx_window_answer(struct rdmaxport_conn *conn, struct rdx_slot *slot);
void rdx_window_review(struct rdmaxport_conn *conn, struct rdx_slot *slot);

/* dial.c */
void rdx_dial_plan(struct rdmaxport_conn *conn, struct rdx_settings *settings);
void rdx_dial_succeeded(struct rdx_lane *lane);
void rdx_dial_failed(struct rdx_lane *lane, bool was_up);

/* gate.c */
bool rdx_gate_enter(struct rdx_lane *lane, struct rdx_place *place);
void rdx_gate_leave(struct rdx_lane *lane);
void rdx_gates_forget(struct rdmaxport_conn *conn);

/* advert.c */
int rdx_advert_refresh(struct rdmaxport_conn *conn, const struct rdx_settings *settings);
bool rdx_advert_has_gaps(const struct rdx_advert *advert);
bool rdx_advert_write(const struct rdx_advert *advert, struct rdx_writer *writer);
bool rdx_advert_read(struct rdmaxport_conn *conn, struct rdx_record *record);

/* accept.c */
void rdx_accept_ask(struct rdmaxport_conn *conn);
void rdx_accept_close(struct rdmaxport_conn *conn);

/* lobby.c */
void rdx_lobby_leave(struct rdmaxport_conn *conn);

#endif
