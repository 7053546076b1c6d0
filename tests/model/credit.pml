/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Link credits (credit.h), in both directions of one link. Each end sends without
 * bound and then stops; what it wanted to send must leave, and the link fall silent.
 */
#include "common.pml"

#ifndef A_BUFFERS
#define A_BUFFERS 4
#endif
#ifndef B_BUFFERS
#define B_BUFFERS 4
#endif
#define buffers(e) ((e) == A -> A_BUFFERS : B_BUFFERS)

typedef End {
	byte available;
	byte owed;
	byte posted;		/* receives that the device holds */
	byte polled;		/* receives that were taken, and are not yet posted again */
	bool has_news		/* records, an ack or a heartbeat */
}

End ends[2];

/* The completed receives of each end, as the credits that each returns. */
chan completions[2] = [A_BUFFERS + B_BUFFERS] of { byte };

hidden byte returned;
hidden byte violation, no_receive_posted;

#ifdef FLAW_NO_RESERVE
#define can_send(e)	(ends[e].available > 0)
#else
#define can_send(e)	(ends[e].available > 1 || (ends[e].available && ends[e].owed))
#endif

#define is_due(e)	(ends[e].owed >= buffers(e) / 2)

/* A credit is owed before its buffer is back, which is safe as rdx_link_poll() ends first. */
#ifdef FLAW_SEND_BEFORE_REPOST
#define is_polling(e)	false
#else
#define is_polling(e)	(ends[e].polled > 0)
#endif

inline send_frame(e)
{
	d_step {
		!is_polling(e) && can_send(e) && (ends[e].has_news || is_due(e));
		forbid(no_receive_posted, !ends[peer(e)].posted);
		ends[peer(e)].posted--;
		completions[peer(e)]!ends[e].owed;
		ends[e].available--;
		ends[e].owed = 0;
		ends[e].has_news = false
	}
}

inline receive_frame(e)
{
	d_step {
		len(completions[e]) > 0;
		completions[e]?returned;
		forbid(violation, ends[e].owed == buffers(e) ||
				  returned > buffers(peer(e)) - ends[e].available);
		ends[e].owed++;
		ends[e].available = ends[e].available + returned;
		ends[e].polled++
	}
}

inline repost(e)
{
	d_step {
		ends[e].polled > 0;
		ends[e].posted = ends[e].posted + ends[e].polled;
		ends[e].polled = 0
	}
}

inline duty()
{
	if
	:: send_frame(A)
	:: send_frame(B)
	:: receive_frame(A)
	:: receive_frame(B)
	:: repost(A)
	:: repost(B)
	fi
}

/* All chances come before the ends stop. */
#define chance() false

#define is_settled(e)								\
	(!ends[e].has_news && ends[e].posted == buffers(e) &&			\
	 ends[e].available + ends[peer(e)].owed == buffers(peer(e)))

active proctype link()
{
	d_step {
		ends[A].posted = A_BUFFERS;
		ends[B].posted = B_BUFFERS;
		ends[A].available = B_BUFFERS;
		ends[B].available = A_BUFFERS
	}
	do
	:: duty()
	:: ends[A].has_news = true
	:: ends[B].has_news = true
	:: break
	od;
	run_until(is_settled(A) && is_settled(B))
}
