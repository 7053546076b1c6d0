/* SPDX-License-Identifier: GPL-2.0 */
/* Shared secrets, from the kernel's keyring. */
#ifndef RDX_SECRET_H
#define RDX_SECRET_H

#include "config/settings.h"

struct crypto_shash;

struct crypto_shash *rdx_secret_open(const char *name, struct rdx_error *error);
int rdx_secrets_check(const struct rdx_key_names *names, struct rdx_error *error);

#endif
