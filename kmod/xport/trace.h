/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints. A conn has the number that "rdmaxport-cfg conns" shows; a link, its generation. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdmaxport

#if !defined(RDX_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define RDX_TRACE_H

#include <linux/tracepoint.h>

#include "xport/wire/wire.h"

TRACE_EVENT(rdmaxport_conn_state,
	TP_PROTO(u64 conn, int state, int reason),
	TP_ARGS(conn, state, reason),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(int, state)
		__field(int, reason)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->state = state;
		__entry->reason = reason;
	),
	TP_printk("conn=%llu state=%s reason=%d", __entry->conn,
		  __print_symbolic(__entry->state, { 0, "connecting" }, { 1, "up" }, { 2, "down" },
				   { 3, "lost" }),
		  __entry->reason)
);

TRACE_EVENT(rdmaxport_link_state,
	TP_PROTO(u64 conn, u64 link, int state, int error),
	TP_ARGS(conn, link, state, error),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u64, link)
		__field(int, state)
		__field(int, error)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->link = link;
		__entry->state = state;
		__entry->error = error;
	),
	TP_printk("conn=%llu link=%llu state=%s error=%d", __entry->conn, __entry->link,
		  __print_symbolic(__entry->state, { 0, "linking" }, { 1, "greeting" },
				   { 2, "waiting" }, { 3, "up" }, { 4, "leaving" }, { 5, "dead" }),
		  __entry->error)
);

DECLARE_EVENT_CLASS(rdmaxport_message,
	TP_PROTO(u64 conn, u64 sequence, u32 type, u32 head_len, u32 data_len),
	TP_ARGS(conn, sequence, type, head_len, data_len),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u64, sequence)
		__field(u32, type)
		__field(u32, head_len)
		__field(u32, data_len)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->sequence = sequence;
		__entry->type = type;
		__entry->head_len = head_len;
		__entry->data_len = data_len;
	),
	TP_printk("conn=%llu sequence=%llu type=%u head=%u data=%u", __entry->conn,
		  __entry->sequence, __entry->type, __entry->head_len, __entry->data_len)
);

DEFINE_EVENT(rdmaxport_message, rdmaxport_send,
	TP_PROTO(u64 conn, u64 sequence, u32 type, u32 head_len, u32 data_len),
	TP_ARGS(conn, sequence, type, head_len, data_len)
);

DEFINE_EVENT(rdmaxport_message, rdmaxport_receive,
	TP_PROTO(u64 conn, u64 sequence, u32 type, u32 head_len, u32 data_len),
	TP_ARGS(conn, sequence, type, head_len, data_len)
);

TRACE_EVENT(rdmaxport_done,
	TP_PROTO(u64 conn, u32 type, int status),
	TP_ARGS(conn, type, status),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u32, type)
		__field(int, status)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->type = type;
		__entry->status = status;
	),
	TP_printk("conn=%llu type=%u status=%d", __entry->conn, __entry->type, __entry->status)
);

DECLARE_EVENT_CLASS(rdmaxport_frame,
	TP_PROTO(u64 conn, u64 link, const struct rdx_frame *frame, u32 length),
	TP_ARGS(conn, link, frame, length),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u64, link)
		__field(u64, sequence)
		__field(u64, ack)
		__field(u32, slot_limit)
		__field(u32, credits)
		__field(u32, length)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->link = link;
		__entry->sequence = le64_to_cpu(frame->sequence);
		__entry->ack = le64_to_cpu(frame->ack);
		__entry->slot_limit = le32_to_cpu(frame->slot_limit);
		__entry->credits = le16_to_cpu(frame->credits);
		__entry->length = length;
	),
	TP_printk("conn=%llu link=%llu sequence=%llu ack=%llu slot_limit=%u credits=%u length=%u",
		  __entry->conn, __entry->link, __entry->sequence, __entry->ack,
		  __entry->slot_limit, __entry->credits, __entry->length)
);

DEFINE_EVENT(rdmaxport_frame, rdmaxport_frame_out,
	TP_PROTO(u64 conn, u64 link, const struct rdx_frame *frame, u32 length),
	TP_ARGS(conn, link, frame, length)
);

DEFINE_EVENT(rdmaxport_frame, rdmaxport_frame_in,
	TP_PROTO(u64 conn, u64 link, const struct rdx_frame *frame, u32 length),
	TP_ARGS(conn, link, frame, length)
);

DECLARE_EVENT_CLASS(rdmaxport_bulk,
	TP_PROTO(u64 conn, u64 link, u64 sequence, u32 offset, u32 length),
	TP_ARGS(conn, link, sequence, offset, length),
	TP_STRUCT__entry(
		__field(u64, conn)
		__field(u64, link)
		__field(u64, sequence)
		__field(u32, offset)
		__field(u32, length)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->link = link;
		__entry->sequence = sequence;
		__entry->offset = offset;
		__entry->length = length;
	),
	TP_printk("conn=%llu link=%llu sequence=%llu offset=%u length=%u", __entry->conn,
		  __entry->link, __entry->sequence, __entry->offset, __entry->length)
);

DEFINE_EVENT(rdmaxport_bulk, rdmaxport_pull,
	TP_PROTO(u64 conn, u64 link, u64 sequence, u32 offset, u32 length),
	TP_ARGS(conn, link, sequence, offset, length)
);

DEFINE_EVENT(rdmaxport_bulk, rdmaxport_grant,
	TP_PROTO(u64 conn, u64 link, u64 sequence, u32 offset, u32 length),
	TP_ARGS(conn, link, sequence, offset, length)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH xport
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
