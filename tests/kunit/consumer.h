/* SPDX-License-Identifier: GPL-2.0 */
/* A consumer that talks to itself over a real device, and holds all that it receives. */
#ifndef TEST_CONSUMER_H
#define TEST_CONSUMER_H

#include <kunit/test.h>
#include <linux/bvec.h>
#include <linux/delay.h>
#include <linux/iopoll.h>
#include <linux/wait.h>

#include "rdmaxport.h"

#define MSGS		700
#define PATIENCE	(60 * HZ)
#define NOT_YET		1
#define URGENT_WINDOW	4
#define DATA_PAGES	8
#define DATA_BYTES	(DATA_PAGES * PAGE_SIZE)

#define AWAIT(test, condition) \
	KUNIT_ASSERT_TRUE_MSG(test, wait_event_timeout(changed, condition, PATIENCE), #condition)

/* For what no callback announces. */
#define POLL(test, condition)								\
do {											\
	bool met;									\
											\
	KUNIT_ASSERT_EQ_MSG(test, read_poll_timeout(, met, met, 20000,			\
						    jiffies_to_usecs(PATIENCE), false,	\
						    condition), 0, #condition);		\
} while (0)

struct end {
	struct rdmaxport_conn *conn;
	struct rdmaxport_rx *held[MSGS];
	int received;
	int dones;
	int dones_when_lost;
	int losses;
	int reason;
	int cancels;
	u32 cancelled_type;		/* of the last */
	int received_when_cancelled;
	int rail_events;
	u32 rails;
	unsigned long down_at, lost_at;
	bool is_slow;			/* its receive() takes a whole pass of the engine */
	bool fails_fast;
	bool abort_on_receive;
	int abort_after;		/* so many have been received */
	bool frozen;
	unsigned int cpu_hint;
	unsigned long cpus;		/* a bit for each on which it has received */
};

struct parcel {
	union {
		struct rdmaxport_msg msg;
		struct rdmaxport_call call;
	};
	char reply_head[8];
	struct end *end;
	int status;
};

struct errand {
	struct rdmaxport_fetch fetch;
	int status;
};

struct bench {
	struct rdmaxport_listener *listener;
	u16 port;
	int refusal;
	char hello[RDMAXPORT_MAX_HELLO];
	u32 hello_len;
	char key[32];
	u32 answer_len;			/* of the source, that accept() gives */
	unsigned int accept_ms;
	struct end client, server;
	struct end other_client, other_server;	/* a second conn, for tests that need one */
	struct parcel parcels[2 * MSGS];
	struct errand errands[2];
	struct bio_vec source, sink;
	struct rdmaxport_info info;
};

extern struct bench *t;
extern wait_queue_head_t changed;
extern const struct rdmaxport_ops ops;

void parcel_done(struct rdmaxport_msg *msg, int status);
struct parcel *prepare(struct end *end, int number, u32 data_len);
struct parcel *send(struct kunit *test, struct end *end, int number, u32 data_len);
struct parcel *make_call(struct kunit *test, struct end *end, int number, u32 room);
int start_fetch(int index, struct rdmaxport_rx *rx, u32 offset, u32 length);
void release(struct end *end, int index);
void freeze(struct end *end);
void unfreeze(struct end *end);
void close_end(struct end *end);
struct rdmaxport_conn *dial(struct end *end, u16 port, const void *hello, u32 hello_len,
			    u32 timeout_ms);
void start_client(struct kunit *test, u16 port, u32 timeout_ms);
bool is_up(struct end *end);
int connect(struct kunit *test);
int set_up(struct kunit *test);
void tear_down(struct kunit *test);

#endif
