// SPDX-License-Identifier: GPL-2.0
/*
 * Limits how many links may be dialling one address. Without this, a thousand conns that lost
 * their links together would all time out together, again and again. Addresses are hashed into
 * buckets, so a peer that is dead holds up few others.
 */
#include <linux/hash.h>

#include "xport/conn/conn.h"

#define BUCKET_BITS	8
/* Half of what a listener lets in at once. */
#define MAX_DIALS	32

static DEFINE_SPINLOCK(throttle_lock);
static u8 dialling[1 << BUCKET_BITS];
static LIST_HEAD(waiting);

/* Returns false if the rail must wait. Its conn is then planned again when its turn comes. */
bool rdx_throttle_enter(struct rdx_lane *lane, struct rdx_rail_state *state)
{
	struct in6_addr ip = rdx_sockaddr_ip(&lane->link.peer);
	u8 bucket = hash_32(ipv6_addr_hash(&ip), BUCKET_BITS);

	lockdep_assert_held(&lane->conn->lock);
	spin_lock(&throttle_lock);
	lane->bucket = bucket;
	lane->in_bucket = dialling[bucket] < MAX_DIALS;
	dialling[bucket] += lane->in_bucket;
	state->bucket = bucket;
	if (lane->in_bucket)
		list_del_init(&state->node);
	else if (list_empty(&state->node))
		list_add_tail(&state->node, &waiting);
	spin_unlock(&throttle_lock);
	return lane->in_bucket;
}

/* The lane is up, or dead. */
void rdx_throttle_leave(struct rdx_lane *lane)
{
	struct rdx_rail_state *state;

	lockdep_assert_held(&lane->conn->lock);
	if (!lane->in_bucket)
		return;
	lane->in_bucket = false;

	spin_lock(&throttle_lock);
	dialling[lane->bucket]--;
	list_for_each_entry(state, &waiting, node) {
		if (state->bucket == lane->bucket) {
			list_del_init(&state->node);
			mod_delayed_work(rdx_control_wq, &state->conn->plan.work, 0);
			break;
		}
	}
	spin_unlock(&throttle_lock);
}

/* The conn is lost. After this, the throttle no longer queues its plan. */
void rdx_throttle_forget(struct rdmaxport_conn *conn)
{
	unsigned int rail;

	lockdep_assert_held(&conn->lock);
	spin_lock(&throttle_lock);
	for (rail = 0; rail < RDX_MAX_RAILS; rail++)
		list_del_init(&conn->plan.rails[rail].node);
	spin_unlock(&throttle_lock);
}
