// SPDX-License-Identifier: GPL-2.0
/*
 * Challenge and response. Each end adds a nonce to the transcript, and sends its HMAC under each
 * of its keys. The dialling side goes first, so a peer with no key never sees a listener's HMAC.
 */
#include <crypto/algapi.h>
#include <crypto/hash.h>
#include <linux/random.h>

#include "config/access.h"
#include "config/secret.h"
#include "xport/setup/auth.h"

static_assert(RDX_MAX_KEY_NAMES <= RDX_MAX_MACS);

/* One key is enough to try with, because another may be on its way in or out. */
static int open_keys(struct rdx_auth *auth, const struct rdx_key_names *names,
		     struct rdx_error *error)
{
	bool can_try = names->optional;
	unsigned int i;

	for (i = 0; i < names->count; i++) {
		struct crypto_shash *key = rdx_secret_open(names->name[i], error);

		if (!IS_ERR(key))
			auth->keys[i] = key;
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
int rdx_auth_prepare(struct rdx_auth *auth, struct rdx_link *link, bool accepting,
		     struct rdx_error *error)
{
	const struct rdma_addr *ends = &link->id->route.addr;
	const struct sockaddr_storage *dialled = accepting ? &ends->src_addr : &ends->dst_addr;
	struct rdx_reply *reply = (struct rdx_reply *)link->own_data.bytes;
	struct rdx_transcript *transcript = &auth->transcript;

	auth->accepting = accepting;
	if (accepting)
		link->own_data.length = sizeof(*reply);
	if (!link->settings->key.count)
		return 0;

	transcript->port = cpu_to_le16(rdx_sockaddr_port((const union rdx_sockaddr *)dialled));
	copy_ip(transcript->dialled_ip, dialled);
	copy_ip(transcript->dialling_ip, accepting ? &ends->dst_addr : &ends->src_addr);
	if (get_random_bytes_wait(accepting ? reply->nonce : transcript->nonce, RDX_NONCE_BYTES))
		return rdx_error_set(error, -EAGAIN, RDMAXPORT_CAUSE_CRYPTO_FAILED,
				     "the kernel has no random numbers yet");
	return open_keys(auth, &link->settings->key, error);
}

/* The link is established. Bytes of a greeting that did not arrive are zeros. */
void rdx_auth_begin(struct rdx_auth *auth, const struct rdx_link *link)
{
	struct rdx_transcript *transcript = &auth->transcript;

	memcpy(&transcript->request, auth->accepting ? link->peer_data.bytes : link->own_data.bytes,
	       sizeof(transcript->request));
	memcpy(&transcript->reply, auth->accepting ? link->own_data.bytes : link->peer_data.bytes,
	       sizeof(transcript->reply));
}

/* The role in the transcript is what keeps one end's HMAC from passing for the other's. */
static bool compute(struct rdx_auth *auth, struct rdx_link *link, unsigned int key,
		    bool as_acceptor, u8 *mac)
{
	int err;

	auth->transcript.role = as_acceptor ? RDX_ROLE_ACCEPTING : RDX_ROLE_DIALLING;
	err = crypto_shash_tfm_digest(auth->keys[key], (const u8 *)&auth->transcript,
				      sizeof(auth->transcript), mac);
	if (err)
		rdx_link_fail(link, err, RDMAXPORT_CAUSE_CRYPTO_FAILED,
			      "cannot make an HMAC (error %d)", err);
	return !err;
}

/* The frame has room. An accepting side answers only under keys that the peer has shown. */
void rdx_auth_write(struct rdx_auth *auth, struct rdx_link *link, struct rdx_writer *writer)
{
	u8 macs[RDX_MAX_KEY_NAMES][RDX_MAC_BYTES];
	struct rdx_proof_body *body;
	unsigned int i, count = 0;

	for (i = 0; i < RDX_MAX_KEY_NAMES; i++)
		if (auth->keys[i] && (!auth->accepting || (auth->shared & BIT(i))))
			count += compute(auth, link, i, auth->accepting, macs[count]);
	if (!count)
		return;

	body = rdx_write_record(writer, RDX_RECORD_PROOF, 0, count, struct_size(body, macs, count));
	memcpy(body->nonce, auth->transcript.nonce, sizeof(body->nonce));
	memcpy(body->macs, macs, count * RDX_MAC_BYTES);
}

/* False if the record breaks a rule. One that proves nothing breaks none. */
bool rdx_auth_read(struct rdx_auth *auth, struct rdx_link *link, struct rdx_record *record)
{
	const struct rdx_proof_body *body;
	u8 expected[RDX_MAC_BYTES];
	unsigned int i, offered;

	if (auth->heard || record->argument > RDX_MAX_MACS)
		return false;
	body = rdx_read(&record->body, struct_size(body, macs, record->argument));
	if (!body)
		return false;

	auth->heard = true;
	if (auth->accepting)
		memcpy(auth->transcript.nonce, body->nonce, sizeof(body->nonce));
	for (i = 0; i < RDX_MAX_KEY_NAMES; i++) {
		if (!auth->keys[i] || !compute(auth, link, i, !auth->accepting, expected))
			continue;
		for (offered = 0; offered < record->argument; offered++)
			if (!crypto_memneq(expected, body->macs[offered], sizeof(expected)))
				auth->shared |= BIT(i);
	}
	memzero_explicit(expected, sizeof(expected));
	return true;
}

/* @settings may be later than the link's own. */
bool rdx_auth_suffices(const struct rdx_auth *auth, const struct rdx_link *link,
		       const struct rdx_settings *settings)
{
	unsigned int i;

	for (i = 0; i < RDX_MAX_KEY_NAMES; i++)
		if ((auth->shared & BIT(i)) &&
		    rdx_key_names_hold(&settings->key, link->settings->key.name[i]))
			return true;
	return settings->key.optional;
}

void rdx_auth_forget(struct rdx_auth *auth)
{
	unsigned int i;

	for (i = 0; i < RDX_MAX_KEY_NAMES; i++)
		crypto_free_shash(auth->keys[i]);
}
