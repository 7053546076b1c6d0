/* SPDX-License-Identifier: GPL-2.0 */
/* How the two ends of a link show each other that they hold the same secret. */
#ifndef RDX_AUTH_H
#define RDX_AUTH_H

#include "xport/link/link.h"
#include "xport/wire/frame.h"

struct crypto_shash;

/* Keys are in the order of the names in the link's settings. */
struct rdx_auth {
	struct crypto_shash *keys[RDX_MAX_KEY_NAMES];	/* NULL if it is not in the keyring */
	struct rdx_transcript transcript;
	bool accepting;
	bool heard;
	u8 shared;		/* a bit for each key that the peer has shown to hold */
};

int rdx_auth_prepare(struct rdx_auth *auth, struct rdx_link *link, bool accepting,
		     struct rdx_error *error);
void rdx_auth_begin(struct rdx_auth *auth, const struct rdx_link *link);
void rdx_auth_write(struct rdx_auth *auth, struct rdx_link *link, struct rdx_writer *writer);
bool rdx_auth_read(struct rdx_auth *auth, struct rdx_link *link, struct rdx_record *record);
bool rdx_auth_suffices(const struct rdx_auth *auth, const struct rdx_link *link,
		       const struct rdx_settings *settings);
void rdx_auth_forget(struct rdx_auth *auth);

#endif
