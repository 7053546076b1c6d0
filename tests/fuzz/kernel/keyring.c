// SPDX-License-Identifier: GPL-2.0
/* A keyring in which a key's secret is its name, and an HMAC that is no more than a checksum. */

#define MAC_WORDS 8

struct crypto_shash {
	u32 seed;
};

/* The names "absent", "revoked" and "short" give what they say. */
struct key *key_find(const char *description)
{
	struct key *key;

	if (strstr(description, "absent"))
		return ERR_PTR(-ENOKEY);
	key = kzalloc(sizeof(*key), GFP_KERNEL);
	if (!key)
		return ERR_PTR(-ENOMEM);
	strscpy(key->description, description, sizeof(key->description));
	key->payload.data = key->description;
	key->payload.datalen = strstr(description, "short") ? 1 : sizeof(key->description);
	key->is_revoked = strstr(description, "revoked");
	return key;
}

struct crypto_shash *crypto_alloc_shash(const char *name, u32 type, u32 mask)
{
	return kzalloc(sizeof(struct crypto_shash), GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
}

void crypto_free_shash(struct crypto_shash *hmac)
{
	if (!IS_ERR(hmac))
		kfree(hmac);
}

int crypto_shash_setkey(struct crypto_shash *hmac, const void *secret, unsigned int length)
{
	hmac->seed = jhash(secret, length, 0);
	return allocation_fails() ? -ENOMEM : 0;
}

int crypto_shash_tfm_digest(struct crypto_shash *hmac, const u8 *bytes, unsigned int length,
			    u8 *mac)
{
	u32 word = jhash(bytes, length, hmac->seed);

	for (int i = 0; i < MAC_WORDS; i++, word = word * 31 + 1)
		memcpy(mac + i * sizeof(word), &word, sizeof(word));
	return allocation_fails() ? -ENOMEM : 0;
}

/* Not memcmp(), which would show the fuzzer the bytes to forge. */
bool crypto_memneq(const u8 *a, const u8 *b, size_t length)
{
	u8 difference = 0;

	while (length--)
		difference |= *a++ ^ *b++;
	return difference;
}
