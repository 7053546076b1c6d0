// SPDX-License-Identifier: GPL-2.0
/* What the project's other modules use beyond the consumer API. Any of it may change. */
#include "base/compat.h"
#include "config/selector.h"
#include "ctl/ctl.h"
#include "ctl/request.h"
#include "xport/raw/raw.h"

RDX_EXPORT_PRIVATE(rdx_error_append);
RDX_EXPORT_PRIVATE(rdx_error_set);
RDX_EXPORT_PRIVATE(rdx_gid_text);
RDX_EXPORT_PRIVATE(rdx_profile_name);
RDX_EXPORT_PRIVATE(rdx_raw_barrier);
RDX_EXPORT_PRIVATE(rdx_raw_close);
RDX_EXPORT_PRIVATE(rdx_raw_connect_qp);
RDX_EXPORT_PRIVATE(rdx_raw_create_qp);
RDX_EXPORT_PRIVATE(rdx_raw_flush);
RDX_EXPORT_PRIVATE(rdx_raw_open);
RDX_EXPORT_PRIVATE(rdx_raw_read);
RDX_EXPORT_PRIVATE(rdx_raw_renegotiate);
RDX_EXPORT_PRIVATE(rdx_raw_resolve);
RDX_EXPORT_PRIVATE(rdx_raw_write);
RDX_EXPORT_PRIVATE(rdx_request_serve);
RDX_EXPORT_PRIVATE(rdx_rows_put);
RDX_EXPORT_PRIVATE(rdx_selector_parse);
RDX_EXPORT_PRIVATE(rdx_size_parse);
RDX_EXPORT_PRIVATE(rdx_sockaddr_ip);
RDX_EXPORT_PRIVATE(rdx_sockaddr_port);
RDX_EXPORT_PRIVATE(rdx_sockaddr_set);
