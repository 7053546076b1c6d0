/* SPDX-License-Identifier: GPL-2.0 */
/* The callbacks that one pass of the engine has had no time for. */
#ifndef RDX_CALLBACKS_H
#define RDX_CALLBACKS_H

#include "rdmaxport.h"

struct rdx_callback;

typedef void rdx_callback_fn(struct rdmaxport_conn *conn, struct rdx_callback *callback);

/* Embedded in what the callback is about. */
struct rdx_callback {
	struct rdx_callback *next;
	rdx_callback_fn *run;
};

struct rdx_callbacks {
	struct rdx_callback *first;
	struct rdx_callback **end;
	unsigned long deadline;		/* of this pass, in jiffies */
	bool is_deferring;		/* always, if there is a first */
};

void rdx_callback_defer(struct rdmaxport_conn *conn, struct rdx_callback *callback,
			rdx_callback_fn *run);
void rdx_callbacks_begin_pass(struct rdmaxport_conn *conn);

#endif
