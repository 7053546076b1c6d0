/* SPDX-License-Identifier: GPL-2.0 */
/* The accepting side's rails, on the wire. */
#ifndef RDX_ADVERT_H
#define RDX_ADVERT_H

#include "xport/setup/pairing.h"
#include "xport/wire/frame.h"

int rdx_advert_refresh(struct rdmaxport_conn *conn, const struct rdx_settings *settings);
bool rdx_advert_has_gaps(const struct rdx_advert *advert);
bool rdx_advert_write(const struct rdx_advert *advert, struct rdx_writer *writer);
bool rdx_advert_read(struct rdmaxport_conn *conn, struct rdx_record *record);

#endif
