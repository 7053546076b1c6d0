/* SPDX-License-Identifier: GPL-2.0 */
/* A lane: a link, and what its conn keeps about it. The conn's lock guards it. */
#ifndef RDX_LANE_H
#define RDX_LANE_H

#include "mr/piece.h"
#include "xport/credit.h"
#include "xport/frame.h"
#include "xport/link.h"
#include "xport/proof.h"

/* Pulls, grants, and READs or WRITEs in flight on a link, each way. A power of two. */
#define RDX_BULK_DEPTH	16
/* Links of a conn: for each rail, one that is up, one to replace it, and one that is ending. */
#define RDX_MAX_LANES	(3 * RDX_MAX_RAILS)

struct rdx_message;
struct rdx_transfer;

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
	RDX_TAG_INVALIDATED,
	RDX_TAG_CARRIED,	/* plus the load's place in its ring */
};

/* Pieces, each at the start of an object of @size bytes. */
struct rdx_stock {
	struct rdx_piece *all[RDX_BULK_DEPTH];
	struct rdx_piece *free[RDX_BULK_DEPTH];
	u8 count;
	u8 free_count;
	bool ran_out;
	u16 size;
};

/* A stripe of a transfer, asked of the peer. */
struct rdx_pull {
	struct rdx_transfer *transfer;
	struct rdx_cursor cursor;
	u64 sequence;		/* of the peer's message */
	u32 start;		/* in the transfer's memory */
	u32 length;
	u32 answered;
	u32 posted;
	u32 settled;		/* moved, or refused */
	u32 unconfirmed;	/* offers to be written, that the peer has not heard the end of */
};

/* The part of a grant from the peer that no READ or WRITE covers yet. */
struct rdx_offer {
	struct rdx_pull *pull;
	u64 address;
	u32 key;
	u32 position;
	u32 length;
	bool is_push;
};

/* One READ or WRITE. */
struct rdx_load {
	struct rdx_piece piece;
	struct rdx_pull *pull;
	u32 offers_after;	/* that are done when this is */
	bool has_completed;
	bool key_is_valid;	/* from the last use, and must be invalidated first */
	struct ib_send_wr invalidate;
	struct ib_rdma_wr wr;
	struct ib_sge sge;
	struct ib_rdma_wr witness;
	struct ib_sge witness_sge;
};

/* A link keeps order, so each of these is a ring, with counters that only rise. */
struct rdx_mover {
	struct rdx_pull pulls[RDX_BULK_DEPTH];
	u32 pulls_done, pulls_answered, pulls_sent, pulls_made;
	struct rdx_offer offers[RDX_BULK_DEPTH];
	u32 offers_confirmed, offers_told, offers_done, offers_posted, offers_heard;
	struct rdx_load *loads[RDX_BULK_DEPTH];
	u32 loads_done, loads_posted;
	u32 load;		/* bytes in the pulls */
	struct rdx_stock stock;
};

/* The part of a pull from the peer that no grant covers yet. */
struct rdx_demand {
	u64 sequence;
	u32 offset;
	u32 length;
	bool is_room;
};

struct rdx_grant {
	struct rdx_piece piece;
	struct rdx_message *message;
	u32 offset;
	bool is_dead;		/* its key is */
	struct ib_send_wr invalidate;
};

struct rdx_granter {
	struct rdx_demand demands[RDX_BULK_DEPTH];
	u32 demands_met, demands_heard;
	struct rdx_grant *grants[RDX_BULK_DEPTH];
	u32 grants_done, grants_confirmed, grants_finished, grants_made;
	/* Where the last grant left off, and in whose memory. */
	struct rdx_cursor cursor;
	u64 cursor_of;
	struct rdx_stock stock;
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

	bool in_gate;
	u8 gate;

	bool spoke;			/* since the last tick */
	bool worked;			/* a record went either way since then */
	bool idle;
	u32 idle_ms;
	u32 quiet_ms;
	u32 silent_ms;
	unsigned long deadline;		/* for leaving any state but UP */

	struct rdx_link link;
	struct rdx_mover mover;
	struct rdx_granter granter;
	u64 bytes_fetched;		/* by RDMA, whichever side moved them */
	u64 bytes_served;
	struct work_struct restock;
	struct rdx_proof proof;
};

static inline int rdx_longest_silence_ms(int heartbeat_ms)
{
	return heartbeat_ms * 7 / 2;
}

static inline bool rdx_lane_is_up(const struct rdx_lane *lane)
{
	return lane->state == RDX_LANE_UP && !rdx_link_failed(&lane->link);
}

static inline void rdx_stock_put(struct rdx_stock *stock, void *piece)
{
	stock->free[stock->free_count++] = piece;
}

static inline void rdx_lane_worked(struct rdx_lane *lane)
{
	lane->worked = true;
	lane->idle = false;
}

/* lane.c */
size_t rdx_lanes_cost(const struct rdx_settings *settings);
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
void rdx_lanes_vet(struct rdmaxport_conn *conn);
void rdx_lane_supersede(struct rdx_lane *lane, enum rdx_lane_state below);

/* handshake.c */
void rdx_greeting_write(struct rdx_greeting *greeting, const struct rdx_link_shape *shape,
			enum rdx_rejection rejection);
enum rdx_rejection rdx_greeting_check(const void *bytes, size_t length);
int rdx_handshake_begin(struct rdx_lane *lane, struct rdx_why *why);
void rdx_handshake_rejected(struct rdx_lane *lane);
void rdx_handshake_write(struct rdx_lane *lane, struct rdx_writer *writer);
bool rdx_handshake_take(struct rdx_lane *lane, struct rdx_record *record);
void rdx_handshake_decided(struct rdmaxport_conn *conn, enum rdx_verdict verdict);

/* receive.c and transmit.c */
bool rdx_receive_frame(struct rdx_link *link, const void *bytes, u32 length, const u32 *dead_key);
void rdx_transmit(struct rdx_lane *lane);

/* transfer.c */
void rdx_transfer_init(struct rdx_transfer *transfer, const struct rdmaxport_data *memory,
		       u32 offset, bool is_push);
void rdx_transfer_fetch(struct rdmaxport_conn *conn, struct rdx_transfer *transfer);
void rdx_transfer_give_up(struct rdx_transfer *transfer, int status);
bool rdx_transfer_granted(struct rdx_lane *lane, struct rdx_record *record);
bool rdx_transfer_is_ahead(const struct rdx_lane *lane, const struct rdx_transfer *transfer);
bool rdx_transfer_uses(const struct rdx_lane *lane, const struct rdx_transfer *transfer);
void rdx_transfers_spread(struct rdmaxport_conn *conn);
void rdx_transfers_write_pulls(struct rdx_lane *lane, struct rdx_writer *writer);
void rdx_transfers_put_settled(struct rdx_lane *lane);
bool rdx_transfers_confirmed(struct rdx_lane *lane, u16 count);
void rdx_transfers_lane_fenced(struct rdx_lane *lane);
void rdx_transfers_fail_all(struct rdmaxport_conn *conn);

/* carry.c */
bool rdx_carry_post(struct rdx_lane *lane);
void rdx_carry_done(struct rdx_lane *lane, unsigned int place);

/* stock.c */
void rdx_stocks_init(struct rdx_lane *lane);
int rdx_stocks_fill(struct rdx_lane *lane);
void *rdx_stock_take(struct rdx_lane *lane, struct rdx_stock *stock);
void rdx_stocks_trim(struct rdx_lane *lane);
void rdx_stocks_revoke(struct rdx_lane *lane);
void rdx_stocks_free(struct rdx_lane *lane);

/* grant.c */
bool rdx_grant_pulled(struct rdx_lane *lane, struct rdx_record *record);
void rdx_grant_write(struct rdx_lane *lane, struct rdx_writer *writer);
bool rdx_grant_finished(struct rdx_lane *lane, u16 count, const u32 *dead_key);
void rdx_grant_invalidated(struct rdx_lane *lane);
bool rdx_grant_holds(const struct rdx_lane *lane, const struct rdx_message *message);
void rdx_grant_lane_fenced(struct rdx_lane *lane);

#endif
