// SPDX-License-Identifier: GPL-2.0
/* Requests, handshakes and frames that each break one rule. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "rogue.h"

#define MAX_LINKS	24
#define DATA_BYTES	8192

#define REJECTED(field, value, rejection)			\
do {								\
	struct rdx_connect request = fresh_request();		\
								\
	request.field = value;					\
	REQUIRE(link_rejection(request) == (rejection));	\
} while (0)

/* A frame with one record, whose body starts with these words. */
struct bad_record {
	const char *name;
	u8 kind;
	u8 flags;
	u32 argument;
	u16 length;
	u32 words[6];
};

static const struct bad_record in_handshakes[] = {
	{ "a message before HELLO", RDX_RECORD_MESSAGE },
	{ "a short HELLO", RDX_RECORD_HELLO, 0, 0, 8 },
	{ "terms of zero", RDX_RECORD_HELLO, 0, 0, 32 },
	{ "a hello that is too long", RDX_RECORD_HELLO, 0, 0, 32 + 1025, { 0, 0, 300 } },
	{ "WELCOME from the dialling side", RDX_RECORD_WELCOME, 0, 0, 32 },
	{ "a short PROOF", RDX_RECORD_PROOF, 0, 1, 16 },
	{ "a PROOF whose count wraps", RDX_RECORD_PROOF, 0, 1 << 27, 16 },
};

static const struct bad_record in_traffic[] = {
	{ "a head that is too long", RDX_RECORD_MESSAGE, 0, 0, 4097 },
	{ "a short DATA", RDX_RECORD_DATA, 0, 0, 4 },
	{ "data that is too long", RDX_RECORD_DATA, 0, 0, 8, { 0x40000001 } },
	{ "lengths that wrap", RDX_RECORD_DATA, RDX_RECORD_INLINE, 0, 16, { 9, UINT32_MAX } },
	{ "inline data that is not there", RDX_RECORD_DATA, RDX_RECORD_INLINE, 0, 8, { 4096 } },
	{ "a room that is too large", RDX_RECORD_CALL, 0, 0, 16, { 0, 0, UINT32_MAX } },
	{ "a release of nothing", RDX_RECORD_RELEASE, 0, 0, 8, { 5 } },
	{ "a reply to nothing", RDX_RECORD_REPLY, 0, 0, 16, { 0, 0, 5 } },
	{ "a skip past the window", RDX_RECORD_SKIP, 0, 0, 8, { UINT32_MAX, UINT32_MAX } },
	{ "a pull of nothing", RDX_RECORD_PULL, 0, 0, 16, { 5, 0, UINT32_MAX, UINT32_MAX } },
	{ "a grant that nobody asked for", RDX_RECORD_GRANT, 0, 0, 16, { 0, 0, 1, 1 } },
	{ "rails from the dialling side", RDX_RECORD_RAILS, 0, 0, 16, { 1 } },
	{ "a second HELLO", RDX_RECORD_HELLO, 0, 0, 32, { 0, 0, 300 } },
	{ "a late PROOF", RDX_RECORD_PROOF, 0, 0, 16 },
	{ "a short DROP", RDX_RECORD_DROP, 0, 0, 4 },
	{ "an unknown record that is not optional", 200 },
};

static unsigned int violations;

static void add_bad(struct link *link, const struct bad_record *bad)
{
	u32 *body = frame_add(link, bad->kind, bad->flags, bad->argument, bad->length);

	doing = bad->name;
	memcpy(body, bad->words, sizeof(bad->words));
	/* Pulls and grants, so that it is not those that are wrong. */
	if (bad->kind == RDX_RECORD_HELLO && bad->words[2])
		body[6] = 0x10001;
}

static void bad_requests(void)
{
	struct link *link, *others[MAX_LINKS - 1];
	int rejection;

	doing = "bad requests";
	REJECTED(greeting.magic, 0, RDX_REJECT_MALFORMED);
	REJECTED(greeting.version, 0, RDX_REJECT_VERSION);
	REJECTED(greeting.buffer_size, RDX_MIN_FRAME - 1, RDX_REJECT_MALFORMED);
	REJECTED(greeting.buffer_count, RDX_MIN_CREDITS - 1, RDX_REJECT_MALFORMED);
	REJECTED(generation, 0, RDX_REJECT_MALFORMED);
	REJECTED(rail, RDX_WIRE_RAILS, RDX_REJECT_MALFORMED);
	REJECTED(intent, 9, RDX_REJECT_MALFORMED);
	REJECTED(intent, RDX_INTENT_JOIN, RDX_REJECT_UNKNOWN);

	link = conn_open(RDMAXPORT_TEST_PING, 0);
	REQUIRE(link_rejection(join_request(link, 1)) == RDX_REJECT_STALE);
	/* Each is older than the last, which it therefore does not replace. */
	for (unsigned int i = 0; i < COUNT(others); i++) {
		struct rdx_connect request = join_request(link, 100 - i);

		others[i] = link_request(&request, false, &rejection);
		REQUIRE(!rejection);
	}
	REQUIRE(link_rejection(join_request(link, 2)) == RDX_REJECT_MAX_LINKS);
	conn_close(link);
	for (unsigned int i = 0; i < COUNT(others); i++)
		link_close(others[i]);
}

static void ends_the_conn(struct link *link)
{
	const struct rdx_record_header *goodbye;

	link_send(link);
	goodbye = await_record(link, RDX_RECORD_CLOSE);
	REQUIRE(goodbye && goodbye->argument == 1);
	link_close(link);
	violations++;
}

static void bad_records(void)
{
	struct link *link;

	for (unsigned int i = 0; i < COUNT(in_handshakes); i++, violations++) {
		link = link_dial(fresh_request());
		frame_begin(link);
		add_bad(link, &in_handshakes[i]);
		link_send(link);
		REQUIRE(!link_receive(link));
		link_close(link);
	}
	for (unsigned int i = 0; i < COUNT(in_traffic); i++) {
		link = conn_open(RDMAXPORT_TEST_PING, 0);
		add_bad(link, &in_traffic[i]);
		ends_the_conn(link);
	}
}

static struct link *begin(const char *name)
{
	doing = name;
	return conn_open(RDMAXPORT_TEST_STREAM, DATA_BYTES);
}

static void bad_frames(void)
{
	struct link *link;

	link = begin("a short frame");
	link->out.length--;
	ends_the_conn(link);

	link = begin("a record that is longer than its frame");
	frame_add(link, RDX_RECORD_MESSAGE, 0, 0, 64);
	link->out.length -= 8;
	ends_the_conn(link);

	link = begin("an ack of what was never sent");
	link->out.header.ack = UINT64_MAX;
	ends_the_conn(link);

	link = begin("credits that wrap");
	link->out.header.credits = UINT16_MAX;
	ends_the_conn(link);

	link = begin("the end of a grant that was never made");
	link->out.header.finished = 1;
	ends_the_conn(link);

	link = begin("the confirmation of one");
	link->out.header.confirmed = 1;
	ends_the_conn(link);

	link = begin("a gap in the order");
	link->out.header.sequence = 1;
	frame_add(link, RDX_RECORD_MESSAGE, 0, 0, 0);
	ends_the_conn(link);

	link = begin("more messages than the window has room for");
	for (int i = 0; i < 1000; i++)
		frame_add(link, RDX_RECORD_MESSAGE, 0, 0, 0);
	ends_the_conn(link);
}

/* The peer answers a message with data by a pull. This answers that. */
static struct link *grant(const char *name, u32 key, u32 length)
{
	struct link *link = begin(name);

	*(u32 *)frame_add(link, RDX_RECORD_DATA, 0, 0, sizeof(struct rdx_data_body)) = DATA_BYTES;
	link_send(link);
	REQUIRE(await_record(link, RDX_RECORD_PULL));
	frame_begin(link);
	*(struct rdx_grant_body *)frame_add(link, RDX_RECORD_GRANT, 0, RDX_GRANT_OK, 16) =
		(struct rdx_grant_body){ UINT64_MAX - 8, key, length };
	return link;
}

/* The devices refuse these. The link ends, and the conn waits for another until it is lost. */
static void wrong_keys(void)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE, IBV_WR_SEND_WITH_INV,
	};
	struct link *link;

	ends_the_conn(grant("a grant of more than was pulled", 1, UINT32_MAX));

	link = grant("a grant with a wrong key", 0x12345678, DATA_BYTES);
	link_send(link);
	REQUIRE(link_ends(link));

	for (unsigned int i = 0; i < COUNT(opcodes); i++) {
		struct ibv_send_wr wr = {
			.opcode = opcodes[i], .wr.rdma.rkey = 0x100, .invalidate_rkey = 0x100,
		};

		link = begin("a key that was never granted");
		link_post(link, wr, link->out.length);
		REQUIRE(link_ends(link));
	}
}

/* It offers few credits and returns none, so the peer soon cannot return any either. */
static void overrun_credits(void)
{
	struct rdx_connect request = fresh_request();
	struct link *link;

	doing = "more frames than it has credits for";
	request.greeting.buffer_count = RDX_MIN_CREDITS;
	link = link_dial(request);
	frame_begin(link);
	frame_add_hello(link, RDMAXPORT_TEST_PING, 0, 1);
	link_send(link);
	REQUIRE(await_record(link, RDX_RECORD_WELCOME));

	frame_begin(link);
	for (int i = 0; i < 2 * BUFFERS && !link->ended; i++) {
		usleep(200000);
		link_send(link);
	}
	REQUIRE(link_ends(link));
	violations++;
}

/* Prints how many protocol errors the peer should have counted. */
void break_rules(void)
{
	bad_requests();
	bad_records();
	bad_frames();
	wrong_keys();
	overrun_credits();
	printf("%u\n", violations);
}
