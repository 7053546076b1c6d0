/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the models share: the two ends, named assertions, and the main loop.
 *
 * Each step is one thing that an end does under its conn's lock, or that a device
 * does. Steps interleave freely, which includes every order that the engine takes.
 */

#define A	0
#define B	1
#define peer(e)	(1 - (e))

#define smaller(x, y)	((x) < (y) -> (x) : (y))
#define larger(x, y)	((x) > (y) -> (x) : (y))

/* The verifier prints only an assertion's expression, so each is a named flag. */
#define forbid(flag, condition)	flag = (condition); assert(!flag)

/* For a flaw that also deadlocks, so that the search goes on to its other effect. */
#ifndef MAY_DEADLOCK
#define MAY_DEADLOCK 0
#endif

hidden byte deadlock;

/*
 * duty() is a choice of what must happen in the end, and chance() of what need not,
 * such as a fault. Whenever no duty is left @goal must hold, so a chance that would
 * shake the conn loose does not hide a deadlock. Chances are bounded, so an acceptance
 * cycle is a livelock. A search for such cycles does not report invalid end states,
 * which is why the goal is asserted.
 */
#define run_until(goal)							\
accept:	do								\
	:: atomic {							\
		skip;							\
		if							\
		:: duty()						\
		:: else ->						\
			forbid(deadlock, !(MAY_DEADLOCK || goal));	\
			break						\
		fi							\
	}								\
	:: chance()							\
	od
