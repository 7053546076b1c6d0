// SPDX-License-Identifier: GPL-2.0
/* Proofs that are right, by OpenSSL's HMAC, and ones that are wrong in one thing each. */
#include <openssl/hmac.h>
#include <stdio.h>
#include <string.h>

#include "rogue.h"

static u8 secret[256];
static size_t secret_length;

static void map_ip(u8 *to, const struct sockaddr *from)
{
	memset(to + 10, 0xff, 2);
	memcpy(to + 12, &((const struct sockaddr_in *)from)->sin_addr, 4);
}

static struct rdx_transcript transcript_of(struct link *link)
{
	struct rdx_transcript transcript = {
		.role = RDX_ROLE_DIALLING,
		.port = ntohs(target.sin_port),
		.request = link->request,
		.reply = link->reply,
		.nonce = "not so random",
	};

	map_ip(transcript.dialled_ip, rdma_get_peer_addr(link->id));
	map_ip(transcript.dialling_ip, rdma_get_local_addr(link->id));
	return transcript;
}

static void sign(const struct rdx_transcript *transcript, u8 *mac)
{
	REQUIRE(HMAC(EVP_sha256(), secret, secret_length, (const u8 *)transcript,
		     sizeof(*transcript), mac, NULL));
}

/* With no @transcript it offers no proof. Returns the answer's frame. */
static const struct frame *offer(struct link *link, const struct rdx_transcript *transcript)
{
	const struct frame *frame;

	frame_begin(link);
	if (transcript) {
		struct rdx_proof_body *body = frame_add(link, RDX_RECORD_PROOF, 0, 1,
							sizeof(*body) + RDX_MAC_BYTES);

		memcpy(body->nonce, transcript->nonce, sizeof(body->nonce));
		sign(transcript, body->macs[0]);
	}
	frame_add_hello(link, RDMAXPORT_TEST_PING, 0, 1);
	link_send(link);
	frame = link_receive(link);
	REQUIRE(frame && frame_find(frame, RDX_RECORD_WELCOME));
	return frame;
}

static struct link *passes(struct rdx_connect request, struct rdx_transcript *used)
{
	struct link *link = link_dial(request);
	struct rdx_transcript transcript = transcript_of(link);
	const struct frame *frame = offer(link, &transcript);
	const struct rdx_record_header *proof = frame_find(frame, RDX_RECORD_PROOF);
	u8 mac[RDX_MAC_BYTES];

	*used = transcript;
	transcript.role = RDX_ROLE_ACCEPTING;
	sign(&transcript, mac);
	REQUIRE(frame_find(frame, RDX_RECORD_WELCOME)->argument == RDX_VERDICT_ACCEPTED);
	REQUIRE(proof && proof->argument == 1);
	REQUIRE(!memcmp(((const struct rdx_proof_body *)(proof + 1))->macs, mac, sizeof(mac)));
	return link;
}

/* A stranger is told one thing, and no more. */
static void fails(struct link *link, const struct rdx_transcript *transcript)
{
	const struct frame *frame = offer(link, transcript);

	REQUIRE(frame_find(frame, RDX_RECORD_WELCOME)->argument == RDX_VERDICT_NO_SHARED_KEY);
	REQUIRE(frame->length == sizeof(struct rdx_frame) + sizeof(struct rdx_record_header));
	REQUIRE(link_ends(link));
}

static void fails_with_a_change(const char *name, u8 *byte, struct rdx_transcript *transcript)
{
	struct link *link = link_dial(fresh_request());

	doing = name;
	*transcript = transcript_of(link);
	*byte ^= RDX_ROLE_DIALLING ^ RDX_ROLE_ACCEPTING;
	fails(link, transcript);
}

/* Two conns pass, and seven links do not. */
void forge(const char *secret_file)
{
	FILE *file = fopen(secret_file, "r");
	struct rdx_transcript made, first;
	struct link *link, *second;

	REQUIRE(file && (secret_length = fread(secret, 1, sizeof(secret), file)));
	doing = "a right proof";
	link = passes(fresh_request(), &first);

	doing = "a stranger who knows the conn's id";
	fails(link_dial(join_request(link, UINT64_MAX)), NULL);
	second = passes(join_request(link, 2), &made);
	conn_close(second);
	link_close(link);

	doing = "a whole handshake played again";
	fails(link_dial(first.request), &first);
	doing = "no proof";
	fails(link_dial(fresh_request()), NULL);
	fails_with_a_change("the other role's proof", &made.role, &made);
	fails_with_a_change("a proof for another host", &made.dialled_ip[15], &made);
	fails_with_a_change("a proof from another host", &made.dialling_ip[15], &made);
	fails_with_a_change("another secret", secret, &made);

	doing = "the right proof, after all that";
	secret[0] ^= RDX_ROLE_DIALLING ^ RDX_ROLE_ACCEPTING;
	conn_close(passes(fresh_request(), &made));
}

/* Welcomes two conns without knowing the secret: one with its own proof, and one with none. */
void impersonate(void)
{
	for (int reflect = 1; reflect >= 0; reflect--) {
		struct link *link = link_accept();
		const struct rdx_record_header *proof = await_record(link, RDX_RECORD_PROOF);

		doing = reflect ? "reflecting a proof" : "giving no proof";
		REQUIRE(proof);
		frame_begin(link);
		if (reflect)
			memcpy(frame_add(link, RDX_RECORD_PROOF, 0, proof->argument, proof->length),
			       proof + 1, proof->length);
		frame_add_terms(link, RDX_RECORD_WELCOME, 0);
		link_send(link);
		REQUIRE(!link_receive(link));
		link_close(link);
	}
}
