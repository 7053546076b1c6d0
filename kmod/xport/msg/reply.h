/* SPDX-License-Identifier: GPL-2.0 */
/* The record that answers a call, or a message with data. */
#ifndef RDX_REPLY_H
#define RDX_REPLY_H

#include "xport/msg/message.h"
#include "xport/msg/window.h"

void rdx_reply_start(struct rdmaxport_conn *conn, struct rdx_message *reply);
void rdx_reply_launch(struct rdmaxport_conn *conn, struct rdx_message *reply);
void rdx_reply_pushed(struct rdmaxport_conn *conn, struct rdx_transfer *transfer);
void rdx_reply_withdraw(struct rdmaxport_conn *conn, struct rdx_message *reply);
bool rdx_answer_is_ready(const struct rdx_lane *lane, const struct rdx_slot *slot);
bool rdx_answer_write(struct rdx_lane *lane, const struct rdx_slot *slot,
		      struct rdx_writer *writer);
void rdx_answer_sent(struct rdmaxport_conn *conn, struct rdx_slot *slot);
void rdx_answer_acked(struct rdmaxport_conn *conn, struct rdx_slot *slot);

#endif
