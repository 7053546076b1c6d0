/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One message's data, fetched over two links: PULL, GRANT, READ, finished and
 * invalidation, with cancel and fencing (fetch.c, grant.c, message.c, lane.c).
 *
 * A has the data, and B holds the rx. The RELEASE arrives once and at any time, as
 * stream.pml shows. Each record is a frame of its own, which only adds interleavings.
 */
#include "common.pml"

/* The data's length and a stripe's, in units of what one grant covers. */
#ifndef LENGTH
#define LENGTH 3
#endif
#ifndef STRIPE
#define STRIPE 2
#endif
/* max_pulls and max_grants. */
#ifndef DEPTH
#define DEPTH 2
#endif
#ifndef LOSSES
#define LOSSES 1
#endif
/* Whether B may hang for good, with its links still up. */
#ifndef HANGS
#define HANGS 0
#endif

/* One end of a link. A FAILED one is not polled, but its device works on until it is fenced. */
#define UP		0
#define FAILED		1
#define FENCED		2

/* A message, and a fetch. */
#define IDLE		0
#define ACTIVE		1
#define DRAINING	2
#define DONE		3

#define OK		0
#define CANCELLED	1
#define UNFETCHED	2

#define PULL		0
#define FINISHED	1

/* The rings of the C code, shifted so that the oldest is first. */
typedef Granter {
	byte state;
	byte demand_offset[DEPTH];
	byte demand_length[DEPTH];
	byte demands;
	byte grants;		/* made and not done */
	byte finished;		/* of those, with an invalidation posted */
	byte dead;		/* of those, invalidated */
	byte next_key
}

typedef Fetcher {
	byte state;
	byte start[DEPTH];
	byte length[DEPTH];
	byte answered[DEPTH];
	byte settled[DEPTH];
	byte pulls;		/* made and not done */
	byte pulls_sent;
	byte pulls_answered;
	byte offer_pull[DEPTH];
	byte offer_position[DEPTH];
	byte offer_key[DEPTH];
	byte offers;		/* heard and not done, each with its READ posted */
	byte landed;		/* of those, carried out by the device */
	byte untold
}

Granter granters[2];
Fetcher fetchers[2];

/* PULL, offset, length; or FINISHED, 0, count. */
chan to_granter[2] = [2 * DEPTH] of { byte, byte, byte };
/* status, key, length. */
chan to_fetcher[2] = [2 * DEPTH] of { byte, byte, byte };

/* What the devices see: the unit, plus one, that each key of each link exposes. */
#define KEYS (DEPTH + 1)
byte exposed[2 * KEYS];
#define key_at(l, key) exposed[(l) * KEYS + (key) % KEYS]
#define oldest_key(l) (granters[l].next_key + KEYS - granters[l].grants)

byte message = ACTIVE, message_status, message_grants;
bool cancelled;

byte fetch = IDLE, fetch_status, fetch_asked, fetch_pulls;
bool fetch_is_listed, fetched, released, release_is_sent, release_is_taken;
byte sink;			/* a bit for each unit that has arrived */
#define WHOLE ((1 << LENGTH) - 1)

byte losses;
bool hung;

/* These live within one step. @l is the link that it acts on. */
#define granter granters[l]
#define fetcher fetchers[l]
hidden byte l, i, k, kind, offset, length, key, status;

hidden byte violation, done_twice, done_with_valid_key, done_with_read_posted, lost;
hidden byte read_of_dead_key, wrong_bytes, failed_without_cancel;

inline finish_message()
{
	forbid(done_twice, message == DONE);
	for (k : 0 .. 2 * KEYS - 1) {
		forbid(done_with_valid_key, exposed[k] != 0)
	}
	forbid(lost, message_status == OK && sink != WHOLE);
	message = DONE
}

inline settle(how)
{
	message_status = how;
	if
#ifndef FLAW_NO_DRAIN
	:: message_grants -> message = DRAINING
#endif
	:: else -> finish_message()
	fi
}

inline ungrant()
{
	granter.grants--;
	message_grants--;
	if
	:: !message_grants && message == DRAINING -> finish_message()
	:: else
	fi
}

inline take_request()
{
	to_granter[l]?kind, offset, length;
	if
	:: kind == PULL ->
		forbid(violation, granter.demands == DEPTH || !length || offset + length > LENGTH);
		granter.demand_offset[granter.demands] = offset;
		granter.demand_length[granter.demands] = length;
		granter.demands++
	:: else ->
		forbid(violation, length > granter.grants - granter.finished);
		granter.finished = granter.finished + length
	fi
}

#define shift(ring)						\
	for (k : 1 .. DEPTH - 1) { ring[k - 1] = ring[k] };	\
	ring[DEPTH - 1] = 0

inline write_grant()
{
	if
	:: message == ACTIVE ->
		status = OK;
		length = 1;
		key = granter.next_key;
		key_at(l, key) = granter.demand_offset[0] + 1;
		granter.next_key = (key + 1) % KEYS;
		granter.grants++;
		message_grants++
	:: else ->
		status = CANCELLED;
		length = granter.demand_length[0];
		key = 0
	fi;
	if
	:: fetcher.state == UP -> to_fetcher[l]!status, key, length
	:: else
	fi;
	granter.demand_offset[0] = granter.demand_offset[0] + length;
	granter.demand_length[0] = granter.demand_length[0] - length;
	if
	:: !granter.demand_length[0] ->
		shift(granter.demand_offset);
		shift(granter.demand_length);
		granter.demands--
	:: else
	fi
}

inline invalidate()
{
	key_at(l, oldest_key(l) + granter.dead) = 0;
	granter.dead++
}

inline take_invalidation()
{
	granter.dead--;
	granter.finished--;
	ungrant()
}

inline ungrant_all()
{
	do
	:: granter.grants -> ungrant()
	:: else -> break
	od;
	granter.finished = 0;
	granter.dead = 0
}

inline fail_granter()
{
	granter.state = FAILED;
	do
	:: len(to_granter[l]) > 0 -> to_granter[l]?_, _, _
	:: else -> break
	od;
	for (k : 0 .. DEPTH - 1) {
		granter.demand_offset[k] = 0;
		granter.demand_length[k] = 0
	}
	granter.demands = 0;
#ifdef FLAW_DONE_BEFORE_FENCE
	ungrant_all()
#endif
}

inline fence_granter()
{
	granter.state = FENCED;
	for (k : 0 .. KEYS - 1) {
		key_at(l, k) = 0
	}
	ungrant_all();
	granter.next_key = 0
}

inline finish_fetch()
{
	forbid(done_twice, fetch == DONE);
	forbid(done_with_read_posted, fetchers[0].offers > fetchers[0].landed ||
				      fetchers[1].offers > fetchers[1].landed);
	forbid(lost, fetch_status == OK && sink != WHOLE);
	forbid(failed_without_cancel, fetch_status != OK && !cancelled);
	fetch = DONE;
	fetched = (fetch_status == OK);
	release_is_sent = released
}

/* Any link with room may be chosen, which covers every rail policy. */
inline spread()
{
	length = smaller(LENGTH - fetch_asked, STRIPE);
	fetcher.start[fetcher.pulls] = fetch_asked;
	fetcher.length[fetcher.pulls] = length;
	fetcher.pulls++;
	fetch_pulls++;
	fetch_asked = fetch_asked + length;
	fetch_is_listed = (fetch_asked != LENGTH)
}

inline request(what, x, y)
{
	if
	:: granter.state == UP -> to_granter[l]!what, x, y
	:: else
	fi
}

inline write_pull()
{
	request(PULL, fetcher.start[fetcher.pulls_sent], fetcher.length[fetcher.pulls_sent]);
	fetcher.pulls_sent++
}

inline tell_finished()
{
	request(FINISHED, 0, fetcher.untold);
	fetcher.untold = 0
}

inline put_pull()
{
	shift(fetcher.start);
	shift(fetcher.length);
	shift(fetcher.answered);
	shift(fetcher.settled);
	fetcher.pulls--;
	fetch_pulls--;
	if
	:: !fetch_pulls && !fetch_is_listed -> finish_fetch()
	:: else
	fi
}

inline put_settled_pulls()
{
	do
	:: fetcher.pulls_answered && fetcher.settled[0] == fetcher.length[0] ->
		fetcher.pulls_sent--;
		fetcher.pulls_answered--;
		for (i : 0 .. fetcher.offers - 1) {
			fetcher.offer_pull[i]--
		}
		put_pull()
	:: else -> break
	od;
	skip
}

inline take_grant()
{
	to_fetcher[l]?status, key, length;
	i = fetcher.pulls_answered;
	forbid(violation, i == fetcher.pulls_sent || !length ||
			  length > fetcher.length[i] - fetcher.answered[i]);
	if
	:: status != OK ->
		fetch_status = CANCELLED;
		fetch_is_listed = false;
		fetcher.settled[i] = fetcher.settled[i] + length
	:: else ->
		forbid(violation, fetcher.offers + fetcher.untold == DEPTH);
		fetcher.offer_pull[fetcher.offers] = i;
		fetcher.offer_position[fetcher.offers] = fetcher.start[i] + fetcher.answered[i];
		fetcher.offer_key[fetcher.offers] = key;
		fetcher.offers++;
#ifdef FLAW_FINISHED_BEFORE_READ
		request(FINISHED, 0, 1)
#endif
	fi;
	fetcher.answered[i] = fetcher.answered[i] + length;
	fetcher.pulls_answered = i + (fetcher.answered[i] == fetcher.length[i]);
	put_settled_pulls()
}

inline carry_out_read()
{
	key = fetcher.offer_key[fetcher.landed];
	offset = fetcher.offer_position[fetcher.landed];
	forbid(read_of_dead_key, !key_at(l, key));
	forbid(wrong_bytes, key_at(l, key) != offset + 1);
	sink = sink | 1 << offset;
	fetcher.landed++
}

inline take_read()
{
	fetcher.settled[fetcher.offer_pull[0]]++;
	shift(fetcher.offer_pull);
	shift(fetcher.offer_position);
	shift(fetcher.offer_key);
	fetcher.offers--;
	fetcher.landed--;
#ifndef FLAW_FINISHED_BEFORE_READ
	fetcher.untold++;
#endif
	put_settled_pulls()
}

inline rewind_pulls()
{
	do
	:: fetcher.pulls ->
#ifndef FLAW_NO_FETCH_REWIND
		if
		:: fetch_status == OK ->
			fetch_asked = smaller(fetch_asked, fetcher.start[0]);
			fetch_is_listed = true
		:: else
		fi;
#endif
		put_pull()
	:: else -> break
	od;
	skip
}

inline fail_fetcher()
{
	fetcher.state = FAILED;
	do
	:: len(to_fetcher[l]) > 0 -> to_fetcher[l]?_, _, _
	:: else -> break
	od;
	fetcher.pulls_sent = 0;
	fetcher.pulls_answered = 0;
	fetcher.untold = 0;
#ifdef FLAW_REWIND_BEFORE_FENCE
	rewind_pulls()
#endif
}

inline fence_fetcher()
{
	fetcher.state = FENCED;
	for (k : 0 .. DEPTH - 1) {
		fetcher.offer_pull[k] = 0;
		fetcher.offer_position[k] = 0;
		fetcher.offer_key[k] = 0
	}
	fetcher.offers = 0;
	fetcher.landed = 0;
	rewind_pulls()
}

#define a_polls(y)		(granters[y].state == UP)
#define b_polls(y)		(fetchers[y].state == UP && !hung)

#define has_request(y)		(a_polls(y) && len(to_granter[y]) > 0)
#define can_grant(y)		(a_polls(y) && granters[y].demands && granters[y].grants != DEPTH)
#define can_invalidate(y)	(granters[y].finished > granters[y].dead)
#define has_invalidation(y)	(a_polls(y) && granters[y].dead)
#define a_notices(y)		(a_polls(y) && fetchers[y].state != UP)
#define a_fences(y)		(granters[y].state == FAILED)

/* The grace may run out at any time. */
#ifdef FLAW_ENDLESS_GRACE
#define grace_ends(y) false
#else
#define grace_ends(y) (a_polls(y) && cancelled && message == DRAINING && granters[y].grants)
#endif
#define a_gives_up(y)		(a_notices(y) || (hung && grace_ends(y)))

#define can_spread(y)		(b_polls(y) && fetch_is_listed && fetchers[y].pulls != DEPTH)
#define has_pull(y)		(b_polls(y) && fetchers[y].pulls_sent != fetchers[y].pulls)
#define has_finished(y)		(b_polls(y) && fetchers[y].untold)
#define has_grant(y)		(b_polls(y) && len(to_fetcher[y]) > 0)
#define can_read(y)		(fetchers[y].offers > fetchers[y].landed &&	\
				 granters[y].state != FENCED)
#define has_read(y)		(b_polls(y) && fetchers[y].landed)
#define b_notices(y)		(b_polls(y) && granters[y].state != UP)
#define b_fences(y)		(fetchers[y].state == FAILED && !hung)

#define is_gone(y)		(granters[y].state == FENCED && fetchers[y].state == FENCED)
#define must_rejoin(y)		(is_gone(y) && is_gone(1 - y) && !hung)
#define can_rejoin(y)		(is_gone(y) && !hung)

/* The links are alike, so the first loss need only be tried on one. */
#define can_lose(y) (losses < LOSSES && y <= losses && a_polls(y) && fetchers[y].state == UP)

#define on_any_link(guard)	if :: guard(0) -> l = 0 :: guard(1) -> l = 1 fi

inline rejoin()
{
	granter.state = UP;
	fetcher.state = UP
}

inline take_release()
{
	release_is_taken = true;
	if
	:: message == ACTIVE -> settle((fetched -> OK : UNFETCHED))
#ifdef FLAW_RELEASE_AFTER_CANCEL
	:: message == DONE -> finish_message()
#endif
	:: else
	fi
}

inline cancel()
{
	cancelled = true;
	if
	:: message == ACTIVE -> settle(CANCELLED)
	:: else
	fi
}

/* The grace is a duty only once B hangs, so that it does not clear up after other flaws. */
inline duty()
{
	if
	:: on_any_link(has_request); d_step { take_request() }
	:: on_any_link(can_grant); d_step { write_grant() }
	:: on_any_link(can_invalidate); d_step { invalidate() }
	:: on_any_link(has_invalidation); d_step { take_invalidation() }
	:: on_any_link(a_gives_up); d_step { fail_granter() }
	:: on_any_link(a_fences); d_step { fence_granter() }
	:: on_any_link(can_spread); d_step { spread() }
	:: on_any_link(has_pull); d_step { write_pull() }
	:: on_any_link(has_finished); d_step { tell_finished() }
	:: on_any_link(has_grant); d_step { take_grant() }
	:: on_any_link(can_read); d_step { carry_out_read() }
	:: on_any_link(has_read); d_step { take_read() }
	:: on_any_link(b_notices); d_step { fail_fetcher() }
	:: on_any_link(b_fences); d_step { fence_fetcher() }
	:: on_any_link(must_rejoin); d_step { rejoin() }
	:: d_step { !released && !hung; released = true; release_is_sent = (fetch != ACTIVE) }
	:: d_step { release_is_sent && !release_is_taken; take_release() }
	fi
}

inline chance()
{
	atomic {
		if
		:: fetch == IDLE && !released && !hung -> fetch = ACTIVE; fetch_is_listed = true
		:: d_step { !cancelled && message != DONE; cancel() }
		:: on_any_link(grace_ends); d_step { fail_granter() }
		:: on_any_link(can_lose); d_step { losses++; fail_granter() }
		:: on_any_link(can_lose); d_step { losses++; fail_fetcher() }
		:: on_any_link(can_rejoin); d_step { rejoin() }
		:: HANGS && !hung -> hung = true
		fi
	}
}

#define is_idle(y) (!granters[y].grants && !granters[y].demands && !fetchers[y].pulls)

/* A cancel must bring the message back even from a peer that hangs. */
#define is_settled								\
	(hung -> (!cancelled || message == DONE) :				\
	 (message == DONE && fetch != ACTIVE && release_is_taken && is_idle(0) && is_idle(1) &&	\
	  (cancelled || message_status == (fetch == DONE -> OK : UNFETCHED))))

active proctype conn()
{
	run_until(is_settled)
}
