/* SPDX-License-Identifier: GPL-2.0 */
/* Bulk data on a link that has no MRs at one end, or of memory that is too fragmented for them. */
#ifndef RDX_COPY_H
#define RDX_COPY_H

#include "xport/wire/frame.h"

struct rdx_lane;

bool rdx_copy_write(struct rdx_lane *lane, struct rdx_writer *writer);
bool rdx_copy_take(struct rdx_lane *lane, struct rdx_record *record);

#endif
