// SPDX-License-Identifier: GPL-2.0
/*
 * Shared secrets. Each is a key of type logon, which no program can read back. Links look for it
 * from a worker, whose keyring is root's user keyring, and it leaves this file only inside an HMAC.
 */
#include <crypto/hash.h>
#include <keys/user-type.h>
#include <linux/key.h>
#include <linux/workqueue.h>

#include "config/secret.h"

#define PREFIX		"rdmaxport:"
/* Whoever sees one handshake can try guesses at leisure, so a password will not do. */
#define SHORTEST_SECRET	32

static int set_secret(struct crypto_shash *hmac, struct key *key, struct rdx_error *error)
{
	const struct user_key_payload *payload;
	int err;

	down_read(&key->sem);
	payload = user_key_payload_locked(key);
	if (!payload)
		err = rdx_error_set(error, -ENOKEY, RDMAXPORT_CAUSE_KEY_UNUSABLE,
				    "the key %s has been revoked", key->description);
	else if (payload->datalen < SHORTEST_SECRET)
		err = rdx_error_set(error, -ENOKEY, RDMAXPORT_CAUSE_KEY_UNUSABLE,
				    "the key %s has fewer than %u bytes", key->description,
				    SHORTEST_SECRET);
	else if (crypto_shash_setkey(hmac, payload->data, payload->datalen))
		err = rdx_error_set(error, -ENOMEM, RDMAXPORT_CAUSE_CRYPTO_FAILED,
				    "cannot set up an HMAC with %s", key->description);
	else
		err = 0;
	up_read(&key->sem);
	return err;
}

/* In a worker. Returns an HMAC under the secret, or an ERR_PTR(): -ENOKEY if none is good. */
struct crypto_shash *rdx_secret_open(const char *name, struct rdx_error *error)
{
	char description[sizeof(PREFIX) + RDMAXPORT_NAME_SIZE];
	struct crypto_shash *hmac;
	struct key *key;
	int err;

	snprintf(description, sizeof(description), PREFIX "%s", name);
	key = request_key(&key_type_logon, description, NULL);
	if (key == ERR_PTR(-ENOMEM))
		return ERR_PTR(rdx_no_memory(error));
	if (IS_ERR(key))
		return ERR_PTR(rdx_error_set(error, -ENOKEY, RDMAXPORT_CAUSE_KEY_MISSING,
					     "root's user keyring has no usable key %s (error %ld); add it with: keyctl padd logon %s @u <FILE",
					     description, PTR_ERR(key), description));

	hmac = crypto_alloc_shash("hmac(sha256)", 0, 0);
	if (IS_ERR(hmac))
		err = rdx_error_set(error, -ENOMEM, RDMAXPORT_CAUSE_CRYPTO_FAILED,
				    "the kernel gives no HMAC-SHA256 (error %ld)", PTR_ERR(hmac));
	else
		err = set_secret(hmac, key, error);
	key_put(key);
	if (!err)
		return hmac;
	crypto_free_shash(hmac);
	return ERR_PTR(err);
}

struct check {
	struct work_struct work;
	const struct rdx_key_names *names;
	struct rdx_error *error;
	int err;
};

static void try_each(struct work_struct *work)
{
	struct check *check = container_of(work, struct check, work);
	unsigned int i;

	for (i = 0; i < check->names->count && !check->err; i++) {
		struct crypto_shash *hmac = rdx_secret_open(check->names->name[i], check->error);

		check->err = PTR_ERR_OR_ZERO(hmac);
		crypto_free_shash(hmac);
	}
}

/* Can links use them all? The caller's own keyrings would give another answer. */
int rdx_secrets_check(const struct rdx_key_names *names, struct rdx_error *error)
{
	struct check check = { .names = names, .error = error };

	INIT_WORK_ONSTACK(&check.work, try_each);
	schedule_work(&check.work);
	flush_work(&check.work);
	destroy_work_on_stack(&check.work);
	return check.err;
}
