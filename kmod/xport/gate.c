// SPDX-License-Identifier: GPL-2.0
/*
 * How many links may be dialling one address. Without this, a thousand conns that lost their
 * links together would all time out together, again and again. Addresses share the gates by
 * hash, so a peer that is dead holds up few others.
 */
#include <linux/hash.h>

#include "xport/conn.h"

#define GATE_BITS	8
/* Half of what a listener lets in at once. */
#define GATE_WIDTH	32

static DEFINE_SPINLOCK(gates_lock);
static u8 dialling[1 << GATE_BITS];
static LIST_HEAD(waiting);

/* Returns false if the place must wait. Its conn is then planned again when its turn comes. */
bool rdx_gate_enter(struct rdx_lane *lane, struct rdx_place *place)
{
	struct in6_addr ip = rdx_sockaddr_ip(&lane->link.peer);
	u8 gate = hash_32(ipv6_addr_hash(&ip), GATE_BITS);

	lockdep_assert_held(&lane->conn->lock);
	spin_lock(&gates_lock);
	lane->gate = gate;
	lane->in_gate = dialling[gate] < GATE_WIDTH;
	dialling[gate] += lane->in_gate;
	place->gate = gate;
	if (lane->in_gate)
		list_del_init(&place->node);
	else if (list_empty(&place->node))
		list_add_tail(&place->node, &waiting);
	spin_unlock(&gates_lock);
	return lane->in_gate;
}

/* The lane is up, or dead. */
void rdx_gate_leave(struct rdx_lane *lane)
{
	struct rdx_place *place;

	lockdep_assert_held(&lane->conn->lock);
	if (!lane->in_gate)
		return;
	lane->in_gate = false;

	spin_lock(&gates_lock);
	dialling[lane->gate]--;
	list_for_each_entry(place, &waiting, node) {
		if (place->gate == lane->gate) {
			list_del_init(&place->node);
			mod_delayed_work(rdx_control_wq, &place->conn->plan, 0);
			break;
		}
	}
	spin_unlock(&gates_lock);
}

/* The conn is lost. From here on no gate plans it again. */
void rdx_gates_forget(struct rdmaxport_conn *conn)
{
	unsigned int rail;

	lockdep_assert_held(&conn->lock);
	spin_lock(&gates_lock);
	for (rail = 0; rail < RDX_MAX_RAILS; rail++)
		list_del_init(&conn->places[rail].node);
	spin_unlock(&gates_lock);
}
