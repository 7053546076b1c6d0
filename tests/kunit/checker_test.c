// SPDX-License-Identifier: GPL-2.0
/* Every other test trusts verify to see damage. These show that it does. */
#include <kunit/test.h>

#include "diag/ledger.h"
#include "diag/memory.c"

static void ledger_sees_repeats_and_latecomers(struct kunit *test)
{
	static const u64 arrivals[] = { 0, 1, 1, 4, 2, 2, 5, 9000, 8999, 3 };
	struct diag_ledger *ledger = kunit_kzalloc(test, sizeof(*ledger), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, ledger);
	for (int i = 0; i < ARRAY_SIZE(arrivals); i++)
		diag_ledger_enter(ledger, arrivals[i]);
	KUNIT_EXPECT_EQ(test, ledger->distinct, 7);
	KUNIT_EXPECT_EQ(test, ledger->reordered, 2);
	KUNIT_EXPECT_EQ(test, ledger->duplicated, 3);
}

static void any_wrong_byte_is_seen(struct kunit *test)
{
	int gapped = 0, scatterlists = 0, compound = 0;
	struct diag_memory memory;
	struct rnd_state random;

	KUNIT_ASSERT_EQ(test, diag_pattern_start(), 0);
	prandom_seed_state(&random, 1);
	for (u64 layout = 1; layout <= 40; layout++) {
		struct page *page;
		u8 *byte;

		KUNIT_EXPECT_EQ(test, diag_memory_create(&memory, 20001, layout), 0);
		diag_memory_fill(&memory, layout);
		KUNIT_EXPECT_TRUE(test, diag_memory_check(&memory, layout));
		KUNIT_EXPECT_FALSE(test, diag_memory_check(&memory, layout + PAGE_SIZE));

		/* It may be data or poison. */
		page = memory.entries[below(&random, memory.count)].bv_page;
		byte = page_address(page) + below(&random, page_size(page));
		*byte ^= 1;
		KUNIT_EXPECT_FALSE(test, diag_memory_check(&memory, layout));

		gapped += memory.count > 1 && memory.entries[1].bv_offset;
		scatterlists += !!memory.data.sgl;
		compound += PageCompound(page);
		diag_memory_destroy(&memory);
	}
	diag_pattern_stop();
	KUNIT_EXPECT_TRUE(test, gapped && scatterlists && compound);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(ledger_sees_repeats_and_latecomers),
	KUNIT_CASE(any_wrong_byte_is_seen),
	{}
};

static struct kunit_suite suite = { .name = "checker", .test_cases = cases };

kunit_test_suite(suite);
