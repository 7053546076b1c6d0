/* SPDX-License-Identifier: GPL-2.0 */
/* Parsers for the values that name hardware: devices, GIDs and lists of rails. */
#ifndef RDX_SELECTOR_H
#define RDX_SELECTOR_H

#include "config/settings.h"

/* Room for any GID as rdx_gid_text() writes it. */
#define RDX_GID_TEXT_SIZE 48

bool rdx_gid_parse(const char *text, struct in6_addr *gid);
const char *rdx_gid_text(const struct in6_addr *gid, char *text);
int rdx_selector_parse(const char *text, struct rdx_selector *selector, struct rdx_error *error);
int rdx_rails_parse(const char *text, struct rdx_rails *rails, char *canonical,
		    struct rdx_error *error);

#endif
