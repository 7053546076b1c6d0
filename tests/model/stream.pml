/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A conn's order over two links: acks, window credits, urgent messages, RELEASE, cancel and
 * failover * (stream.c, transmit.c, receive.c, message.c, window.c, lane.c).
 *
 * Data is inline here; bulk.pml has the rest. A short queue stands for the link
 * credits of credit.pml. Counters do not wrap.
 */
#include "common.pml"

/* Messages that each end sends, and masks of those that have data, and that take a buffer. */
#ifndef A_SENDS
#define A_SENDS 3
#endif
#ifndef B_SENDS
#define B_SENDS 0
#endif
#ifndef WITH_DATA
#define WITH_DATA 2
#endif
#ifndef WITH_BUFFER
#define WITH_BUFFER 6
#endif

/* A mask of the urgent ones, and the slots that are kept for them beyond SLOTS. */
#ifndef URGENT
#define URGENT 0
#endif
#ifndef RESERVE
#define RESERVE 0
#endif
/* The receiver never releases any other, as if they waited for a lock. */
#ifndef BLOCKS
#define BLOCKS 0
#endif

#ifndef SLOTS
#define SLOTS 2
#endif
#ifndef CANCELS
#define CANCELS 1
#endif
#ifndef LOSSES
#define LOSSES 1
#endif
#ifndef HEARTBEATS
#define HEARTBEATS 0
#endif
#ifndef FIRST_FIT
#define FIRST_FIT 0
#endif

#define BUFFERS		1
#define IN_FLIGHT	2
#define MESSAGES	3
#define NUMBERS		(A_SENDS + B_SENDS)
#define NONE		7

#if A_SENDS > MESSAGES || B_SENDS > A_SENDS
#error "too many messages"
#endif

#define has_data(m)	((WITH_DATA >> (m)) & 1)
#define is_urgent(m)	((URGENT >> (m)) & 1)
#define buffer_cost(m)	((WITH_BUFFER >> (m)) & 1)

/* A record is a byte, and zero is none. */
#define MESSAGE		1	/* body: which of the sender's messages */
#define RELEASE		2	/* body: the message's sequence number */
#define SKIP		3	/* body: the next sequence number; argument: buffers used */
#define record(kind, argument, body)	((kind) << 6 | (argument) << 3 | (body))
#define kind_of(r)	((r) >> 6)
#define argument_of(r)	((r) >> 3 & 7)
#define body_of(r)	((r) & 7)

/* A message at its sender. */
#define WAITING		0
#define SENT		1
#define DONE		2
#define CANCELLED	3

/* A message at its receiver. */
#define ABSENT		0
#define HELD		1
#define RELEASED	2

/* One end of a link. */
#define UP		0
#define DEAD		1
#define JOINING		2

typedef Allowance {
	byte used;
	byte limit
}

typedef End {
	byte unacked[NUMBERS];	/* records, by sequence number */
	byte buffers_before[NUMBERS];
	byte replay = NONE;
	byte acked;
	byte cursor;
	byte next;
	Allowance peer_slots;
	Allowance peer_buffers;

	byte expected;
	Allowance slots;
	Allowance buffers;
	byte slots_told;
	byte buffers_told;
	bool ack_due;

	byte submitted;
	byte first_waiting;
	byte fate[MESSAGES];
	byte sent_as[MESSAGES];

	byte rx[MESSAGES];
	byte rx_sequence[MESSAGES];
	byte slots_taken;
	byte buffers_taken;

	byte lane[2];
	byte must_speak[2];
	byte ordered
}

End ends[2];
byte cancels, losses, rejoins, heartbeats;

/* ack, sequence, slot_limit, buffer_limit, and up to two records. */
chan frames[4] = [IN_FLIGHT] of { byte, byte, byte, byte, byte, byte };
#define inbound(e, l) frames[2 * (e) + (l)]

chan releases[2] = [MESSAGES] of { byte };

/* These live within one step. @e is the end that acts, and @l and @m are what it acts on. */
#define me	ends[e]
#define other	ends[peer(e)]
hidden byte e, l, m, room, i, count, number, resume, slots, buffers, best, r;
hidden byte ack, sequence, slot_limit, buffer_limit, records[2];

hidden byte violation, duplicate, reordered, lost, done_twice, window_overrun;

inline finish(message, how)
{
	forbid(done_twice, me.fate[message] >= DONE);
	forbid(lost, how == DONE && (other.rx[message] == ABSENT ||
				     (has_data(message) && other.rx[message] != RELEASED)));
	me.fate[message] = how;
	me.sent_as[message] = 0
}

inline point_replay_at_first_from(start)
{
	me.replay = start;
	do
	:: me.replay >= me.next -> me.replay = NONE; break
	:: me.replay < me.next && me.unacked[me.replay] -> break
	:: else -> me.replay++
	od;
	skip
}

inline withdraw(n)
{
	me.unacked[n] = 0;
	me.buffers_before[n] = 0;
	if
	:: me.replay == n -> point_replay_at_first_from(n)
	:: else
	fi
}

inline pass_cancelled()
{
	do
	:: me.first_waiting < me.submitted && me.fate[me.first_waiting] != WAITING ->
		me.first_waiting++
	:: else -> break
	od;
	skip
}

inline append(what)
{
	records[count] = what;
	me.unacked[me.next] = what;
	me.buffers_before[me.next] = me.peer_buffers.used;
	me.next++;
	me.cursor = me.next
}

inline replay_one()
{
	resume = (me.replay == NONE -> me.next : me.replay);
	buffers = (me.replay == NONE -> me.peer_buffers.used : me.buffers_before[me.replay]);
	if
	:: resume != me.cursor ->
		records[count] = record(SKIP, buffers, resume);
		me.cursor = resume
	:: else ->
		records[count] = me.unacked[resume];
		me.cursor++;
		point_replay_at_first_from(me.cursor)
	fi
}

#ifdef FLAW_URGENT_QUEUES
#define first_to_go(x)		ends[x].first_waiting
#else
#define is_urgent_and_waits(x, y)						\
	(is_urgent(y) && y < ends[x].submitted && ends[x].fate[y] == WAITING)
#define first_to_go(x)								\
	(is_urgent_and_waits(x, 1) && !is_urgent_and_waits(x, 0) -> 1 :		\
	 (is_urgent_and_waits(x, 2) && !is_urgent_and_waits(x, 0) -> 2 : ends[x].first_waiting))
#endif

#ifdef FLAW_NO_RESERVE
#define must_leave(x)		0
#else
#define must_leave(x)		(is_urgent(first_to_go(x)) -> 0 : RESERVE)
#endif

#define has_room(x)								\
	(ends[x].peer_slots.limit - ends[x].peer_slots.used > must_leave(x) &&	\
	 (!buffer_cost(first_to_go(x)) ||					\
	  ends[x].peer_buffers.used != ends[x].peer_buffers.limit))

#define is_replaying(x)		(ends[x].cursor != ends[x].next)
#define can_write_message(x)	(ends[x].first_waiting < ends[x].submitted && has_room(x))

#ifdef FLAW_RELEASE_WAITS
#define can_write_release(x)							\
	(len(releases[x]) > 0 && ends[x].peer_slots.used != ends[x].peer_slots.limit)
#else
#define can_write_release(x)	(len(releases[x]) > 0)
#endif

#ifdef FLAW_RESERVE_IS_ROOM
#define NOT_ROOM 0
#else
#define NOT_ROOM RESERVE
#endif

#define is_worth_telling(allowance, told, reserve)				\
	(allowance.limit != told && allowance.limit - told >= told - allowance.used - reserve)

#ifdef FLAW_ROOM_IS_NO_NEWS
#define has_news(x) ends[x].ack_due
#else
#define has_news(x)								\
	(ends[x].ack_due || is_worth_telling(ends[x].slots, ends[x].slots_told, NOT_ROOM) || \
	 is_worth_telling(ends[x].buffers, ends[x].buffers_told, 0))
#endif

#define can_send(x, y) (ends[x].lane[y] == UP && len(inbound(peer(x), y)) < IN_FLIGHT)

#define wants_to_send(x, y)							\
	(ends[x].must_speak[y] ||						\
	 (ends[x].ordered == y &&						\
	  (is_replaying(x) || can_write_release(x) || can_write_message(x) || has_news(x))))

/* The frame holds @room records. */
inline send_frame()
{
	sequence = me.cursor;
	records[0] = 0;
	records[1] = 0;
	for (count : 0 .. room - 1) {
		if
		:: me.ordered != l -> break
		:: me.ordered == l && is_replaying(e) -> replay_one()
		:: me.ordered == l && !is_replaying(e) && can_write_release(e) ->
			releases[e]?number;
			append(record(RELEASE, 0, number))
		:: me.ordered == l && !is_replaying(e) && !can_write_release(e) &&
		   can_write_message(e) ->
			m = first_to_go(e);
			me.fate[m] = SENT;
			me.sent_as[m] = me.next;
			append(record(MESSAGE, 0, m));
			me.peer_slots.used++;
			me.peer_buffers.used = me.peer_buffers.used + buffer_cost(m);
			pass_cancelled()
		:: else -> break
		fi
	}

	/* Any link's frame tells the news, and so stops the ordered link from telling it. */
	me.slots_told = me.slots.limit;
	me.buffers_told = me.buffers.limit;
	me.ack_due = false;
	me.must_speak[l] = false;
	if
	:: other.lane[l] != DEAD ->
		inbound(peer(e), l)!me.expected, (records[0] -> sequence : 0), me.slots.limit,
				    me.buffers.limit, records[0], records[1]
	:: else
	fi
}

inline recycle()
{
	me.slots_taken--;
	me.slots.limit++
}

#define left(allowance)	(allowance.limit - allowance.used)

inline take_acks()
{
	forbid(violation, ack > me.next);
	me.acked = larger(me.acked, ack);
	me.cursor = larger(me.cursor, ack);
#ifdef FLAW_LIMIT_FALLS
	me.peer_slots.limit = slot_limit;
#else
	me.peer_slots.limit = larger(me.peer_slots.limit, slot_limit);
#endif
	me.peer_buffers.limit = larger(me.peer_buffers.limit, buffer_limit);

	for (i : 0 .. me.acked - 1) {
		r = me.unacked[i];
		withdraw(i);
		m = body_of(r);
		if
#ifdef FLAW_SLOT_BEFORE_ACK
		:: kind_of(r) == RELEASE -> me.slots_taken--
#else
		:: kind_of(r) == RELEASE -> recycle()
#endif
#ifdef FLAW_DATA_DONE_AT_ACK
		:: kind_of(r) == MESSAGE -> finish(m, DONE)
#else
		:: kind_of(r) == MESSAGE && !has_data(m) -> finish(m, DONE)
#endif
		:: else
		fi
	}
	skip
}

inline deliver()
{
	forbid(duplicate, me.rx[m] != ABSENT);
	for (i : m + 1 .. MESSAGES - 1) {
		forbid(reordered, me.rx[i] != ABSENT && (is_urgent(m) || !is_urgent(i)))
	}
	me.rx[m] = HELD;
	me.rx_sequence[m] = sequence;
	me.slots_taken++;
	me.buffers_taken = me.buffers_taken + buffer_cost(m);
	forbid(window_overrun, me.slots_taken > SLOTS + RESERVE || me.buffers_taken > BUFFERS)
}

inline take_message()
{
	m = body_of(r);
	if
	:: sequence < me.expected ->
#ifdef FLAW_NO_DUPLICATE_CHECK
		deliver()
#else
		skip
#endif
	:: else ->
#ifdef FLAW_NO_GAP_CHECK
		me.expected = sequence;
#endif
		forbid(violation, sequence > me.expected || !left(me.slots) ||
				  (buffer_cost(m) && !left(me.buffers)));
		me.expected++;
		me.slots.used++;
		me.buffers.used = me.buffers.used + buffer_cost(m);
		deliver()
	fi;
	sequence++
}

inline take_release()
{
	if
	:: sequence >= me.expected ->
#ifdef FLAW_NO_GAP_CHECK
		me.expected = sequence;
#endif
		forbid(violation, sequence > me.expected || body_of(r) >= me.acked);
		me.expected++;
		for (m : 0 .. MESSAGES - 1) {
			if
			:: me.fate[m] == SENT && has_data(m) && me.sent_as[m] == body_of(r) ->
				finish(m, DONE)
			:: else
			fi
		}
	:: else
	fi;
	sequence++
}

inline take_skip()
{
	resume = body_of(r);
	forbid(violation, sequence > me.expected || resume <= sequence);
	sequence = resume;
	if
	:: resume > me.expected ->
		slots = resume - me.expected;
		buffers = (argument_of(r) - me.buffers.used) & 255;
		forbid(violation, slots > left(me.slots) || buffers > left(me.buffers) ||
				  buffers > slots);
		me.expected = resume;
		me.slots.used = me.slots.used + slots;
		me.buffers.used = me.buffers.used + buffers;
#ifndef FLAW_SKIP_KEEPS_SLOT
		me.slots.limit = me.slots.limit + slots;
#endif
#ifndef FLAW_SKIP_KEEPS_BUFFER
		me.buffers.limit = me.buffers.limit + buffers;
#endif
	:: else
	fi
}

#define can_receive(x, y) (ends[x].lane[y] == UP && len(inbound(x, y)) > 0)

inline receive_frame()
{
	inbound(e, l)?ack, sequence, slot_limit, buffer_limit, records[0], records[1];
	take_acks();
	for (count : 0 .. 1) {
		r = records[count];
		if
		:: kind_of(r) == MESSAGE -> take_message()
		:: kind_of(r) == RELEASE -> take_release()
		:: kind_of(r) == SKIP -> take_skip()
		:: else -> break
		fi;
		me.ack_due = true
	}
	skip
}

inline release()
{
	me.rx[m] = RELEASED;
	me.buffers_taken = me.buffers_taken - buffer_cost(m);
	me.buffers.limit = me.buffers.limit + buffer_cost(m);
	if
	:: has_data(m) ->
		releases[e]!me.rx_sequence[m];
#ifdef FLAW_SLOT_BEFORE_ACK
		me.slots.limit++
#endif
	:: else -> recycle()
	fi;
	me.rx_sequence[m] = 0
}

#define can_cancel(x, y) (cancels < CANCELS && y < ends[x].submitted && ends[x].fate[y] < DONE)

inline cancel()
{
	cancels++;
	if
	:: me.fate[m] == SENT -> number = me.sent_as[m]; withdraw(number)
	:: else
	fi;
	finish(m, CANCELLED);
	pass_cancelled()
}

inline move_lane(state)
{
	me.lane[l] = state;
	me.must_speak[l] = (state == UP);
#ifndef FLAW_NO_ACK_AFTER_LOSS
	me.ack_due = true;
#endif
	best = (me.ordered != NONE && me.lane[me.ordered & 1] == UP -> me.ordered : NONE);
	for (i : 0 .. 1) {
		best = (me.lane[i] == UP && (best == NONE || (FIRST_FIT && i < best)) -> i : best)
	}
	if
	:: best != me.ordered ->
		me.ordered = best;
		me.ack_due = true;
#ifndef FLAW_NO_REWIND
		me.cursor = me.acked;
		point_replay_at_first_from(0)
#endif
	:: else
	fi
}

/*
 * An end loses what it has not yet taken from the link. Until the other end notices
 * too, that one may go on taking old frames, however far the replay has come.
 */
inline lose_link()
{
	do
	:: len(inbound(e, l)) > 0 -> inbound(e, l)?_, _, _, _, _, _
	:: else -> break
	od;
	move_lane(DEAD)
}

#define can_lose(x, y)		(losses < LOSSES && ends[A].lane[y] == UP && ends[B].lane[y] == UP)
#define must_notice(x, y)	(ends[x].lane[y] != DEAD && ends[peer(x)].lane[y] == DEAD)

/* Every loss but one is repaired, so a link is left in the end. B, which accepts, is up first. */
#define can_rejoin(y) (rejoins < LOSSES - 1 && ends[A].lane[y] == DEAD && ends[B].lane[y] == DEAD)

#define can_beat(x, y)	(heartbeats < HEARTBEATS && can_send(x, y) && !wants_to_send(x, y))
#define must_send(x, y)	(can_send(x, y) && wants_to_send(x, y))
#define holds(x, y)	(ends[x].rx[y] == HELD && (!BLOCKS || is_urgent(y)))

#define on_any_lane(guard)			\
	if					\
	:: guard(A, 0) -> e = A; l = 0		\
	:: guard(A, 1) -> e = A; l = 1		\
	:: guard(B, 0) -> e = B; l = 0		\
	:: guard(B, 1) -> e = B; l = 1		\
	fi

#define on_any_message(guard)			\
	if					\
	:: guard(A, 0) -> e = A; m = 0		\
	:: guard(A, 1) -> e = A; m = 1		\
	:: guard(A, 2) -> e = A; m = 2		\
	:: guard(B, 0) -> e = B; m = 0		\
	:: guard(B, 1) -> e = B; m = 1		\
	:: guard(B, 2) -> e = B; m = 2		\
	fi

#define must_send_one(x, y)	(must_send(x, y) && ends[x].ordered == y)
#define must_accept(x, y)	(x == B && can_rejoin(y))
#define must_join(x, y)		(ends[x].lane[y] == JOINING)

inline duty()
{
	if
	:: on_any_lane(must_send); d_step { room = 2; send_frame() }
	:: on_any_lane(must_send_one); d_step { room = 1; send_frame() }
	:: on_any_lane(can_receive); d_step { receive_frame() }
	:: on_any_message(holds); d_step { release() }
	:: on_any_lane(must_notice); d_step { lose_link() }
	:: on_any_lane(must_accept); d_step { rejoins++; other.lane[l] = JOINING; move_lane(UP) }
	:: on_any_lane(must_join); d_step { move_lane(UP) }
	fi
}

/* Sending is a chance, so that no message relies on a later one to push it through. */
inline chance()
{
	atomic {
		if
		:: ends[A].submitted < A_SENDS -> ends[A].submitted++
		:: ends[B].submitted < B_SENDS -> ends[B].submitted++
		:: on_any_message(can_cancel); d_step { cancel() }
		:: on_any_lane(can_lose); d_step { losses++; lose_link() }
		:: on_any_lane(can_beat); d_step { heartbeats++; room = 0; send_frame() }
		fi
	}
}

#define is_over(x, y)								\
	(y >= ends[x].submitted || ends[x].fate[y] == CANCELLED ||		\
	 (ends[x].fate[y] == DONE && ends[peer(x)].rx[y] == RELEASED))

/* Room that is not worth telling stays untold, so the peer knows of some but not all of it. */
#define is_settled(x)								\
	(is_over(x, 0) && is_over(x, 1) && is_over(x, 2) && ends[x].acked == ends[x].next &&	\
	 left(ends[x].slots) == SLOTS + RESERVE && left(ends[x].buffers) == BUFFERS && \
	 !ends[x].slots_taken && !ends[x].buffers_taken &&			\
	 ends[x].peer_slots.used == ends[peer(x)].slots.used &&			\
	 ends[x].peer_buffers.used == ends[peer(x)].buffers.used &&		\
	 left(ends[x].peer_slots) > RESERVE && left(ends[x].peer_buffers) > 0)

#define has_passed(y)	(!is_urgent(y) || is_over(A, y))

active proctype conn()
{
	d_step {
		for (e : A .. B) {
			me.slots.limit = SLOTS + RESERVE;
			me.slots_told = SLOTS + RESERVE;
			me.peer_slots.limit = SLOTS + RESERVE;
			me.buffers.limit = BUFFERS;
			me.buffers_told = BUFFERS;
			me.peer_buffers.limit = BUFFERS
		}
		skip
	}
#if BLOCKS
	run_until(has_passed(0) && has_passed(1) && has_passed(2))
#else
	run_until(is_settled(A) && is_settled(B))
#endif
}
