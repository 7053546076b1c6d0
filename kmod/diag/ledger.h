/* SPDX-License-Identifier: GPL-2.0 */
/* Telling first arrivals, repeats and latecomers apart by their numbers. */
#ifndef DIAG_LEDGER_H
#define DIAG_LEDGER_H

#include <linux/bitmap.h>
#include <linux/minmax.h>

/* How far back it remembers. Anything older counts as a repeat. */
#define DIAG_LEDGER_SPAN 4096

struct diag_ledger {
	u64 next;
	u64 distinct;
	u64 duplicated;
	u64 reordered;
	DECLARE_BITMAP(seen, DIAG_LEDGER_SPAN);
};

static inline void diag_ledger_enter(struct diag_ledger *ledger, u64 number)
{
	u64 missing;

	if (number < ledger->next && (ledger->next - number > DIAG_LEDGER_SPAN ||
				      test_bit(number % DIAG_LEDGER_SPAN, ledger->seen))) {
		ledger->duplicated++;
		return;
	}

	if (number >= ledger->next) {
		missing = min_t(u64, number - ledger->next, DIAG_LEDGER_SPAN);
		for (; missing; missing--)
			__clear_bit((number - missing) % DIAG_LEDGER_SPAN, ledger->seen);
		ledger->next = number + 1;
	} else {
		ledger->reordered++;
	}
	__set_bit(number % DIAG_LEDGER_SPAN, ledger->seen);
	ledger->distinct++;
}

#endif
