// SPDX-License-Identifier: GPL-2.0
/*
 * Challenge and response. Each end adds a nonce to the transcript, and sends its HMAC under each
 * of its keys. The dialling side goes first, so a listener computes nothing for a stranger to see.
 */
#include <crypto/algapi.h>
#include <crypto/hash.h>
#include <linux/random.h>

#include "config/access.h"
#include "config/secret.h"
#include "xport/proof.h"

static_assert(RDX_MAX_KEY_NAMES <= RDX_MAX_MACS);

/* One key is enough to try with, because another may be on its way in or out. */
static int open_keys(struct rdx_proof *proof, const struct rdx_key_names *names,
		     struct rdx_why *why)
{
	bool can_try = names->optional;
	unsigned int i;

	for (i = 0; i < names->count; i++) {
		struct crypto_shash *key = rdx_secret_open(names->name[i], why);

		if (!IS_ERR(key))
			proof->keys[i] = key;
		else if (PTR_ERR(key) != -ENOKEY)
			return PTR_ERR(key);
		can_try |= !IS_ERR(key);
	}
	return can_try ? 0 : -ENOKEY;
}

static void copy_ip(u8 *to, const struct sockaddr_storage *from)
{
	struct in6_addr ip = rdx_sockaddr_ip((const union rdx_sockaddr *)from);

	memcpy(to, &ip, sizeof(ip));
}

/* In the link's worker, before its request or its reply goes. */
int rdx_proof_prepare(struct rdx_proof *proof, struct rdx_link *link, bool accepting,
		      struct rdx_why *why)
{
	const struct rdma_addr *ends = &link->id->route.addr;
	const struct sockaddr_storage *dialled = accepting ? &ends->src_addr : &ends->dst_addr;
	struct rdx_reply *reply = (struct rdx_reply *)link->said.bytes;
	struct rdx_transcript *transcript = &proof->transcript;

	proof->accepting = accepting;
	if (accepting)
		link->said.length = sizeof(*reply);
	if (!link->settings->key.count)
		return 0;

	transcript->port = cpu_to_le16(rdx_sockaddr_port((const union rdx_sockaddr *)dialled));
	copy_ip(transcript->dialled_ip, dialled);
	copy_ip(transcript->dialling_ip, accepting ? &ends->dst_addr : &ends->src_addr);
	if (get_random_bytes_wait(accepting ? reply->nonce : transcript->nonce, RDX_NONCE_BYTES))
		return rdx_refuse(why, -EAGAIN, "the kernel has no random numbers yet");
	return open_keys(proof, &link->settings->key, why);
}

/* The link is established. Bytes of a greeting that did not arrive are zeros. */
void rdx_proof_begin(struct rdx_proof *proof, const struct rdx_link *link)
{
	struct rdx_transcript *transcript = &proof->transcript;

	memcpy(&transcript->request, proof->accepting ? link->heard.bytes : link->said.bytes,
	       sizeof(transcript->request));
	memcpy(&transcript->reply, proof->accepting ? link->said.bytes : link->heard.bytes,
	       sizeof(transcript->reply));
}

/* The role in the transcript is what keeps one end's HMAC from passing for the other's. */
static bool compute(struct rdx_proof *proof, struct rdx_link *link, unsigned int key,
		    bool as_acceptor, u8 *mac)
{
	int err;

	proof->transcript.role = as_acceptor ? RDX_ROLE_ACCEPTING : RDX_ROLE_DIALLING;
	err = crypto_shash_tfm_digest(proof->keys[key], (const u8 *)&proof->transcript,
				      sizeof(proof->transcript), mac);
	if (err)
		rdx_link_fail(link, err, "cannot make an HMAC (error %d)", err);
	return !err;
}

/* The frame has room. An accepting side answers only under keys that the peer has shown. */
void rdx_proof_write(struct rdx_proof *proof, struct rdx_link *link, struct rdx_writer *writer)
{
	u8 macs[RDX_MAX_KEY_NAMES][RDX_MAC_BYTES];
	struct rdx_proof_body *body;
	unsigned int i, count = 0;

	for (i = 0; i < RDX_MAX_KEY_NAMES; i++)
		if (proof->keys[i] && (!proof->accepting || (proof->shared & BIT(i))))
			count += compute(proof, link, i, proof->accepting, macs[count]);
	if (!count)
		return;

	body = rdx_write_record(writer, RDX_RECORD_PROOF, 0, count, struct_size(body, macs, count));
	memcpy(body->nonce, proof->transcript.nonce, sizeof(body->nonce));
	memcpy(body->macs, macs, count * RDX_MAC_BYTES);
}

/* False if the record breaks a rule. One that proves nothing breaks none. */
bool rdx_proof_read(struct rdx_proof *proof, struct rdx_link *link, struct rdx_record *record)
{
	const struct rdx_proof_body *body;
	u8 expected[RDX_MAC_BYTES];
	unsigned int i, offered;

	if (proof->heard || record->argument > RDX_MAX_MACS)
		return false;
	body = rdx_read(&record->body, struct_size(body, macs, record->argument));
	if (!body)
		return false;

	proof->heard = true;
	if (proof->accepting)
		memcpy(proof->transcript.nonce, body->nonce, sizeof(body->nonce));
	for (i = 0; i < RDX_MAX_KEY_NAMES; i++) {
		if (!proof->keys[i] || !compute(proof, link, i, !proof->accepting, expected))
			continue;
		for (offered = 0; offered < record->argument; offered++)
			if (!crypto_memneq(expected, body->macs[offered], sizeof(expected)))
				proof->shared |= BIT(i);
	}
	memzero_explicit(expected, sizeof(expected));
	return true;
}

/* @settings may be later than the link's own. */
bool rdx_proof_suffices(const struct rdx_proof *proof, const struct rdx_link *link,
			const struct rdx_settings *settings)
{
	unsigned int i;

	for (i = 0; i < RDX_MAX_KEY_NAMES; i++)
		if ((proof->shared & BIT(i)) &&
		    rdx_key_names_hold(&settings->key, link->settings->key.name[i]))
			return true;
	return settings->key.optional;
}

void rdx_proof_forget(struct rdx_proof *proof)
{
	unsigned int i;

	for (i = 0; i < RDX_MAX_KEY_NAMES; i++)
		crypto_free_shash(proof->keys[i]);
}
