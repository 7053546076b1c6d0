/* SPDX-License-Identifier: GPL-2.0 */
/* The module's rows as text and as JSON. */
#ifndef DESCRIBE_H
#define DESCRIBE_H

#include "rdmaxport_ioctl.h"
#include "util/output.h"

#define ADDRESS_TEXT_SIZE 96

const char *address_text(const struct rdmaxport_ioc_address *address, char *text);
const char *gid_text(const uint8_t *gid, char *text);
const char *transport_name(enum rdmaxport_transport transport);
const char *conn_state_name(enum rdmaxport_row_state state);
const char *cause_summary(uint64_t cause);
void put_cause(json_object *object, uint64_t cause);
void put_source(json_object *object, const struct rdmaxport_ioc_source *source);
void put_link(json_object *object, const struct rdmaxport_row_link *link);

#endif
