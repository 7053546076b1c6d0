/* SPDX-License-Identifier: GPL-2.0 */
/* Both ends of a conn on this host. The server fetches all that it is sent, and answers calls. */
#ifndef STRESS_PAIR_H
#define STRESS_PAIR_H

#include <linux/bvec.h>
#include <linux/wait.h>

#include "rdmaxport.h"

#define PAIR_CALLS	8
#define PAIR_BYTES	(4 * PAGE_SIZE)

/* A broken promise is a warning, which fails the test. */
static inline bool check(bool holds, const char *text)
{
	return !WARN(!holds, "stress: not %s\n", text);
}

#define CHECK(condition) check(condition, #condition)

struct pair_call {
	struct rdmaxport_call call;
	struct pair *pair;
	int status;
	bool busy;
};

struct pair {
	u16 port;
	struct rdmaxport_listener *listener;
	struct rdmaxport_conn *client;
	/* Two pages apart in each, so that they need a registration. */
	struct bio_vec source[2], sink[2], room[2];
	struct pair_call calls[PAIR_CALLS];
	wait_queue_head_t changed;

	u32 abort_one_in;		/* callbacks abort their own conn */
	bool client_open;
	bool server_open;
	atomic_t client_losses;
	atomic_t servers;		/* accepted, and not yet lost */
	atomic_t held;
	atomic_t delivered;
	atomic_t aborts;
};

struct pair *pair_new(u16 port);
void pair_free(struct pair *pair);
int pair_listen(struct pair *pair);
void pair_unlisten(struct pair *pair);
int pair_connect(struct pair *pair, unsigned int loss_timeout_ms);
void pair_close(struct pair *pair);
int pair_send(struct pair *pair, unsigned int index, u32 length, bool is_call);
bool pair_is_idle(const struct pair *pair);

int stress_failing(unsigned int first, unsigned int step);
int stress_racing(unsigned int seconds);

#endif
