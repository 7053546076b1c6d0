/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of verify share. Callbacks only queue things; one worker does the rest. */
#ifndef DIAG_VERIFY_H
#define DIAG_VERIFY_H

#include "diag/buffer.h"
#include "diag/diag.h"
#include "diag/ledger.h"
#include "diag/shape.h"

/* A type is the low bits of the message's number, or this for END and REPORT. */
#define VERIFY_TYPE_SUMMARY	BIT(31)
#define VERIFY_NUMBER_MASK	(VERIFY_TYPE_SUMMARY - 1)

struct verify_summary {
	__le64 sent;
	__le64 delivered;
	__le64 bytes;
	__le64 duplicated;
	__le64 reordered;
	__le64 corrupt;
	__le64 max_stall_ns;
	__le64 calls;
	__le64 calls_overtaken;
};

/* This host's messages and calls. */
struct verify_out {
	struct outgoing *slots;
	struct list_head idle;
	u32 busy;
	u64 bytes;
	u64 latest_answered;
};

/* The peer's. */
struct verify_in {
	struct incoming *slots;
	struct list_head idle;
	u32 busy;
	u64 bytes;
	struct rdmaxport_rx *next;	/* off the queue, and waiting for memory */
	struct incoming *late;		/* a call whose reply is kept back */
	unsigned long hold_until;
	struct diag_ledger ledger;
};

struct verify {
	struct diag_session *session;
	struct delayed_work work;
	bool halted;

	spinlock_t lock;		/* guards these, which callbacks add to */
	struct list_head arrived;	/* of rx, through their scratch */
	struct list_head served;	/* of incoming, with no fetch or reply under way */
	struct list_head returned;	/* of outgoing */
	u64 progress_ns;

	/* The worker's own. */
	struct verify_out out;
	struct verify_in in;
	bool said;
	bool heard;
	struct verify_summary own_summary;
	struct verify_summary peer_summary;
	struct rdmaxport_msg summary_msg;
};

/* verify.c */
void verify_hand_over(struct verify *verify, struct list_head *node, struct list_head *list);
struct list_head *verify_take(struct verify *verify, struct list_head *list);
void verify_take_summary(struct verify *verify, const struct rdmaxport_rx *rx);

/* verify_out.c and verify_in.c. Each of the worker's steps says whether it did anything. */
int verify_out_create(struct verify *verify);
void verify_out_destroy(struct verify *verify);
bool verify_send_one(struct verify *verify);
bool verify_recycle_one(struct verify *verify);

int verify_in_create(struct verify *verify);
void verify_in_destroy(struct verify *verify);
bool verify_receive_one(struct verify *verify);
bool verify_check_one(struct verify *verify);
bool verify_reply_late(struct verify *verify);

#endif
