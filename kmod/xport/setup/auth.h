/* SPDX-License-Identifier: GPL-2.0 */
/* How the two ends of a link show each other that they hold the same secret. */
#ifndef RDX_PROOF_H
#define RDX_PROOF_H

#include "xport/frame.h"
#include "xport/link.h"

struct crypto_shash;

/* Keys are in the order of the names in the link's settings. */
struct rdx_proof {
	struct crypto_shash *keys[RDX_MAX_KEY_NAMES];	/* NULL if it is not in the keyring */
	struct rdx_transcript transcript;
	bool accepting;
	bool heard;
	u8 shared;		/* a bit for each key that the peer has shown to hold */
};

int rdx_proof_prepare(struct rdx_proof *proof, struct rdx_link *link, bool accepting,
		      struct rdx_why *why);
void rdx_proof_begin(struct rdx_proof *proof, const struct rdx_link *link);
void rdx_proof_write(struct rdx_proof *proof, struct rdx_link *link, struct rdx_writer *writer);
bool rdx_proof_read(struct rdx_proof *proof, struct rdx_link *link, struct rdx_record *record);
bool rdx_proof_suffices(const struct rdx_proof *proof, const struct rdx_link *link,
			const struct rdx_settings *settings);
void rdx_proof_forget(struct rdx_proof *proof);

#endif
