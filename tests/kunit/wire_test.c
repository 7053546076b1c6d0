// SPDX-License-Identifier: GPL-2.0
/* Records, greetings and the rules that a peer's numbers must keep. */
#include <kunit/test.h>

#include "xport/conn/conn.h"
#include "xport/setup/handshake.h"

static void records_have_a_fixed_form(struct kunit *test)
{
	static const u8 golden[] = {
		1, 0, 3, 0, 0x44, 0x33, 0x22, 0x11, 'a', 'b', 'c', 0, 0, 0, 0, 0,
		3, 0, 8, 0, 1, 0, 0, 0, 2, 1, 0, 0, 0, 0, 0, 0,
	};
	u8 frame[sizeof(golden) + 7] __aligned(8);
	struct rdx_writer writer = { frame, sizeof(frame) };

	memset(frame, 0xff, sizeof(frame));
	memcpy(rdx_write_record(&writer, RDX_RECORD_MESSAGE, 0, 0x11223344, 3), "abc", 3);
	KUNIT_EXPECT_TRUE(test, rdx_write_u64(&writer, RDX_RECORD_RELEASE, 1, 0x102));
	KUNIT_EXPECT_NULL(test, rdx_write_record(&writer, RDX_RECORD_CLOSE, 0, 0, 0));
	KUNIT_EXPECT_MEMEQ(test, frame, golden, sizeof(golden));

	for (u32 length = 0; length <= 16; length++) {
		struct rdx_reader reader = { frame, length };
		struct rdx_record record;

		KUNIT_EXPECT_EQ(test, rdx_read_record(&reader, &record), length == 16);
	}
}

static void greetings_are_checked(struct kunit *test)
{
	u8 bytes[] = { 'R', 'D', 'X', 'P', 1, 0, 0, 0, 0, 0x40, 0, 0, 32, 0, 0, 0 };

	KUNIT_EXPECT_EQ(test, rdx_greeting_check(bytes, sizeof(bytes)), 0);
	KUNIT_EXPECT_EQ(test, rdx_greeting_check(bytes, sizeof(bytes) - 1), RDX_REJECT_MALFORMED);
	KUNIT_EXPECT_EQ(test, rdx_greeting_check(NULL, sizeof(bytes)), RDX_REJECT_MALFORMED);
	bytes[4] = 2;
	KUNIT_EXPECT_EQ(test, rdx_greeting_check(bytes, sizeof(bytes)), 0);
	bytes[9] = 0x20;
	KUNIT_EXPECT_EQ(test, rdx_greeting_check(bytes, sizeof(bytes)), RDX_REJECT_MALFORMED);
	bytes[4] = 0;
	KUNIT_EXPECT_EQ(test, rdx_greeting_check(bytes, sizeof(bytes)), RDX_REJECT_VERSION);
}

static void link_credits_are_exact(struct kunit *test)
{
	struct rdx_credit credit;

	rdx_credit_init(&credit, 4, 4);
	KUNIT_EXPECT_FALSE(test, rdx_credit_receive(&credit, U16_MAX));
	for (int i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, rdx_credit_spend(&credit), 0);
	KUNIT_EXPECT_FALSE(test, rdx_credit_can_send(&credit));
	for (int i = 0; i < 4; i++)
		KUNIT_EXPECT_TRUE(test, rdx_credit_receive(&credit, 0));
	KUNIT_EXPECT_TRUE(test, rdx_credit_can_send(&credit));
	KUNIT_EXPECT_FALSE(test, rdx_credit_receive(&credit, 0));
}

static enum rdx_arrival arrive(struct rdx_stream *stream, u64 sequence, enum rdx_cost cost)
{
	return rdx_stream_arrive(stream, &sequence, cost);
}

static bool skip(struct rdx_stream *stream, u64 from, u64 resume, u32 buffers)
{
	__le64 body = cpu_to_le64(resume);
	struct rdx_record record = { .argument = buffers, .body = { &body, sizeof(body) } };

	return rdx_stream_skip(stream, &from, &record);
}

static void the_stream_refuses_what_cannot_be(struct kunit *test)
{
	struct rdx_stream stream;

	rdx_stream_init(&stream);
	/* Allowances wrap. */
	stream.slots = (struct rdx_allowance){ U32_MAX, U32_MAX };
	rdx_stream_grant(&stream, 2, 1);

	KUNIT_EXPECT_FALSE(test, rdx_stream_hear(&stream, &(struct rdx_frame){ cpu_to_le64(1) }));
	KUNIT_EXPECT_EQ(test, arrive(&stream, 1, RDX_COST_SLOT), RDX_ARRIVAL_INVALID);
	KUNIT_EXPECT_EQ(test, arrive(&stream, 0, RDX_COST_BUFFER), RDX_ARRIVAL_NEW);
	KUNIT_EXPECT_EQ(test, arrive(&stream, 0, RDX_COST_BUFFER), RDX_ARRIVAL_DUPLICATE);
	KUNIT_EXPECT_EQ(test, arrive(&stream, 1, RDX_COST_BUFFER), RDX_ARRIVAL_INVALID);
	KUNIT_EXPECT_FALSE(test, skip(&stream, 0, 3, 1));
	KUNIT_EXPECT_FALSE(test, skip(&stream, 0, 2, 2));
	KUNIT_EXPECT_FALSE(test, skip(&stream, 0, U64_MAX, 1));
	KUNIT_EXPECT_TRUE(test, skip(&stream, 0, 2, 1));
	rdx_stream_grant(&stream, 1, 0);
	KUNIT_EXPECT_EQ(test, arrive(&stream, 2, RDX_COST_SLOT), RDX_ARRIVAL_NEW);
	KUNIT_EXPECT_EQ(test, arrive(&stream, 3, RDX_COST_SLOT), RDX_ARRIVAL_INVALID);
	KUNIT_EXPECT_EQ(test, arrive(&stream, 3, RDX_COST_NOTHING), RDX_ARRIVAL_NEW);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(records_have_a_fixed_form),
	KUNIT_CASE(greetings_are_checked),
	KUNIT_CASE(link_credits_are_exact),
	KUNIT_CASE(the_stream_refuses_what_cannot_be),
	{}
};

static struct kunit_suite suite = { .name = "wire", .test_cases = cases };

kunit_test_suite(suite);
