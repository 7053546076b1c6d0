/* SPDX-License-Identifier: GPL-2.0 */
/* Waiting for the end of all that has been submitted. */
#ifndef RDX_FLUSH_H
#define RDX_FLUSH_H

#include <linux/completion.h>

#include "rdmaxport.h"

struct rdx_flush {
	struct list_head node;
	struct completion over;
	unsigned long left;		/* messages and replies of earlier epochs */
	u32 epoch;
	int status;
};

void rdx_flush_start(struct rdmaxport_conn *conn, struct rdx_flush *flush);
int rdx_flush_end(struct rdmaxport_conn *conn, struct rdx_flush *flush);
void rdx_flushes_count(struct rdmaxport_conn *conn, u32 epoch, int status);

#endif
