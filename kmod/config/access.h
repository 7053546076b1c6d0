/* SPDX-License-Identifier: GPL-2.0 */
/* The values that say who may be a peer: lists of subnets, and names of keys. */
#ifndef RDX_ACCESS_H
#define RDX_ACCESS_H

#include "config/settings.h"

int rdx_subnets_parse(const char *text, struct rdx_subnets *subnets, char *canonical,
		      struct rdx_error *error);
bool rdx_subnets_hold(const struct rdx_subnets *subnets, const struct in6_addr *ip);

int rdx_key_names_parse(const char *text, struct rdx_key_names *names, char *canonical,
			struct rdx_error *error);
bool rdx_key_names_hold(const struct rdx_key_names *names, const char *name);

#endif
