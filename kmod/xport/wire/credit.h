/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Link credits: one for each receive buffer that the peer has posted.
 *
 * The last credit is kept for a frame that returns credits, so the two ends cannot
 * both run dry. A frame goes out just to return credits only when half are owed,
 * so such frames do not answer each other for ever. Either end may add buffers at any
 * time, and may keep one that has just been used so long as four are left.
 */
#ifndef RDX_CREDIT_H
#define RDX_CREDIT_H

#include <linux/limits.h>
#include <linux/types.h>

struct rdx_credit {
	u16 available;
	u16 owed;
	u16 own_buffers;
};

static inline void rdx_credit_init(struct rdx_credit *credit, u16 own_buffers, u16 peer_buffers)
{
	*credit = (struct rdx_credit){
		.available = peer_buffers,
		.own_buffers = own_buffers,
	};
}

static inline bool rdx_credit_can_send(const struct rdx_credit *credit)
{
	return credit->available > 1 || (credit->available && credit->owed);
}

static inline bool rdx_credit_is_due(const struct rdx_credit *credit)
{
	return credit->owed >= credit->own_buffers / 2;
}

/* Pays for a frame, and returns the credits that it carries. */
static inline u16 rdx_credit_spend(struct rdx_credit *credit)
{
	u16 owed = credit->owed;

	credit->available--;
	credit->owed = 0;
	return owed;
}

/* Accounts for a frame that arrived. False if the peer has broken the rules. */
static inline bool rdx_credit_receive(struct rdx_credit *credit, u16 returned)
{
	if (credit->owed == credit->own_buffers ||
	    returned > U16_MAX - credit->available)
		return false;
	credit->owed++;
	credit->available += returned;
	return true;
}

/* More receives have been posted, or with -1, the last to be used will not be again. */
static inline void rdx_credit_resize(struct rdx_credit *credit, int change)
{
	credit->own_buffers += change;
	credit->owed += change;
}

#endif
