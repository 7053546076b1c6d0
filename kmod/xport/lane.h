/* SPDX-License-Identifier: GPL-2.0 */
/* A lane: a link, and what its conn keeps about it. The conn's lock guards it. */
#ifndef RDX_LANE_H
#define RDX_LANE_H

#include "mr/piece.h"
#include "xport/credit.h"
#include "xport/frame.h"
#include "xport/link.h"

/* Pulls, grants and READs in flight on a link, each way. A power of two. */
#define RDX_BULK_DEPTH	16
/* Links of a conn: for each rail, one that is up, one to replace it, and one that is ending. */
#define RDX_MAX_LANES	(3 * RDX_MAX_RAILS)

struct rdx_fetch;
struct rdx_message;

enum rdx_lane_state {
	RDX_LANE_LINKING,	/* rdma_cm is at work */
	RDX_LANE_GREETING,	/* HELLO or WELCOME has yet to arrive */
	RDX_LANE_WAITING,	/* for the consumer's accept(), or to send WELCOME */
	RDX_LANE_UP,
	RDX_LANE_LEAVING,	/* for the peer to disconnect, as it has been asked to */
	RDX_LANE_DEAD,
};

enum rdx_drop {
	RDX_DROP_NONE,
	RDX_DROP_FAULT,
	RDX_DROP_REPLACED,
};

enum rdx_tag {
	RDX_TAG_NONE,
	RDX_TAG_READ,
	RDX_TAG_INVALIDATED,
};

/* A stripe of a fetch, asked of the peer. */
struct rdx_pull {
	struct rdx_fetch *fetch;
	struct rdx_cursor cursor;
	u32 start;		/* in the fetch's destination */
	u32 length;
	u32 answered;
	u32 settled;		/* placed, or refused */
};

/* The part of a grant from the peer that no READ covers yet. */
struct rdx_offer {
	struct rdx_pull *pull;
	u64 address;
	u32 key;
	u32 position;
	u32 length;
};

struct rdx_read {
	struct rdx_piece piece;
	struct rdx_pull *pull;
	bool ends_offer;
	bool key_is_valid;	/* from the last use, and must be invalidated first */
	struct ib_send_wr invalidate;
	struct ib_rdma_wr wr;
	struct ib_sge sge;
	struct ib_rdma_wr witness;
	struct ib_sge witness_sge;
};

/* A link keeps order, so each of these is a ring, with counters that only rise. */
struct rdx_fetcher {
	struct rdx_pull pulls[RDX_BULK_DEPTH];
	u32 pulls_done, pulls_answered, pulls_sent, pulls_made;
	struct rdx_offer offers[RDX_BULK_DEPTH];
	u32 offers_told, offers_done, offers_read, offers_heard;
	struct rdx_read reads[RDX_BULK_DEPTH];
	u32 reads_done, reads_posted;
	u32 load;
	u64 bytes;
};

/* The part of a pull from the peer that no grant covers yet. */
struct rdx_demand {
	u64 sequence;
	u32 offset;
	u32 length;
};

struct rdx_grant {
	struct rdx_piece piece;
	struct rdx_message *message;
	struct ib_send_wr invalidate;
};

struct rdx_granter {
	struct rdx_demand demands[RDX_BULK_DEPTH];
	u32 demands_met, demands_heard;
	struct rdx_grant grants[RDX_BULK_DEPTH];
	u32 grants_done, grants_finished, grants_made;
	/* Where the last grant left off, if @cursor_after is its message's number plus one. */
	struct rdx_cursor cursor;
	u64 cursor_after;
	u64 bytes;
};

#define rdx_ring_at(ring, counter) (&(ring)[(counter) % RDX_BULK_DEPTH])

struct rdx_lane {
	struct list_head node;
	struct rdmaxport_conn *conn;
	enum rdx_lane_state state;
	struct rdx_credit credit;
	u32 frame_size;

	/* What the next frame owes the peer. */
	bool must_speak;
	bool heartbeat_due;
	bool owes_handshake;
	bool owes_rails;
	bool said_goodbye;
	bool owes_drops;

	/* Agreed in the handshake. */
	u64 generation;
	u8 place;			/* the dialling side's rail */
	u16 fabric;
	u16 max_pulls;
	u16 max_grants;
	u32 heartbeat_ms;
	u32 peer_fingerprint;
	enum rdx_intent intent;
	enum rdx_verdict verdict;
	bool confirmed;			/* a frame has arrived since it came up */

	enum rdx_drop drop;		/* what the other lanes tell the peer of this one */
	bool never_linked;		/* it ended with nothing of the consumer's */
	unsigned long up_since;
	u64 progress_when_up;

	bool spoke;			/* since the last tick */
	u32 quiet_ms;
	u32 silent_ms;
	unsigned long deadline;		/* for leaving any state but UP */

	struct rdx_link link;
	struct rdx_fetcher fetcher;
	struct rdx_granter granter;
};

static inline bool rdx_lane_is_up(const struct rdx_lane *lane)
{
	return lane->state == RDX_LANE_UP && !rdx_link_failed(&lane->link);
}

/* lane.c */
struct rdx_lane *rdx_lane_new(struct rdmaxport_conn *conn, struct rdx_settings *settings);
void rdx_lane_free(struct rdx_lane *lane);
void rdx_lane_add(struct rdx_lane *lane, unsigned int timeout_ms);
void rdx_lane_move(struct rdx_lane *lane, enum rdx_lane_state state);
void rdx_lane_up(struct rdx_lane *lane);
void rdx_lane_retire(struct rdx_lane *lane);
void rdx_lane_dropped(struct rdmaxport_conn *conn, u64 generation, bool planned);
void rdx_lane_confirmed(struct rdx_lane *lane);
bool rdx_lane_is_stale(const struct rdx_lane *lane);
void rdx_lanes_choose_ordered(struct rdmaxport_conn *conn);

/* handshake.c */
void rdx_greeting_write(struct rdx_greeting *greeting, const struct rdx_link_shape *shape,
			enum rdx_rejection rejection);
enum rdx_rejection rdx_greeting_check(const void *bytes, size_t length);
int rdx_handshake_begin(struct rdx_lane *lane, struct rdx_why *why);
void rdx_handshake_rejected(struct rdx_lane *lane);
void rdx_handshake_write(struct rdx_lane *lane, struct rdx_writer *writer);
bool rdx_handshake_hello(struct rdx_lane *lane, struct rdx_record *record);
bool rdx_handshake_welcome(struct rdx_lane *lane, struct rdx_record *record);
void rdx_handshake_decided(struct rdmaxport_conn *conn, enum rdx_verdict verdict);

/* receive.c and transmit.c */
void rdx_receive_frame(struct rdx_link *link, const void *bytes, u32 length);
void rdx_transmit(struct rdx_lane *lane);

/* fetch.c */
void rdx_fetch_start(struct rdmaxport_conn *conn, struct rdx_fetch *fetch);
void rdx_fetch_spread(struct rdmaxport_conn *conn);
void rdx_fetch_write_pulls(struct rdx_lane *lane, struct rdx_writer *writer);
bool rdx_fetch_granted(struct rdx_lane *lane, struct rdx_record *record);
void rdx_fetch_post_reads(struct rdx_lane *lane);
void rdx_fetch_read_done(struct rdx_lane *lane);
void rdx_fetch_lane_fenced(struct rdx_lane *lane);
void rdx_fetch_fail_all(struct rdmaxport_conn *conn);

/* grant.c */
bool rdx_grant_pulled(struct rdx_lane *lane, struct rdx_record *record);
void rdx_grant_write(struct rdx_lane *lane, struct rdx_writer *writer);
bool rdx_grant_finished(struct rdx_lane *lane, u16 count);
void rdx_grant_invalidated(struct rdx_lane *lane);
bool rdx_grant_holds(const struct rdx_lane *lane, const struct rdx_message *message);
void rdx_grant_lane_fenced(struct rdx_lane *lane);

#endif
