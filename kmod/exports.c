// SPDX-License-Identifier: GPL-2.0
/* What the project's other modules use beyond the consumer API. Any of it may change. */
#include "compat.h"
#include "config/selector.h"
#include "ctl/ctl.h"
#include "ctl/request.h"
#include "fabric/choose.h"
#include "fabric/poller.h"
#include "mr/budget.h"
#include "xport/solo.h"

RDX_EXPORT_PRIVATE(rdx_alloc);
RDX_EXPORT_PRIVATE(rdx_budget_spares);
RDX_EXPORT_PRIVATE(rdx_choose);
RDX_EXPORT_PRIVATE(rdx_control_wq);
RDX_EXPORT_PRIVATE(rdx_free);
RDX_EXPORT_PRIVATE(rdx_gid_text);
RDX_EXPORT_PRIVATE(rdx_link_add_receives);
RDX_EXPORT_PRIVATE(rdx_link_create_qp);
RDX_EXPORT_PRIVATE(rdx_link_fail);
RDX_EXPORT_PRIVATE(rdx_link_flush);
RDX_EXPORT_PRIVATE(rdx_link_leave_to_cm);
RDX_EXPORT_PRIVATE(rdx_link_negotiate);
RDX_EXPORT_PRIVATE(rdx_link_nudge);
RDX_EXPORT_PRIVATE(rdx_link_poll);
RDX_EXPORT_PRIVATE(rdx_link_post);
RDX_EXPORT_PRIVATE(rdx_link_ready_qp);
RDX_EXPORT_PRIVATE(rdx_link_rearm);
RDX_EXPORT_PRIVATE(rdx_link_return);
RDX_EXPORT_PRIVATE(rdx_poller_init);
RDX_EXPORT_PRIVATE(rdx_poller_interrupt);
RDX_EXPORT_PRIVATE(rdx_poller_kick);
RDX_EXPORT_PRIVATE(rdx_poller_stop);
RDX_EXPORT_PRIVATE(rdx_pool_drop);
RDX_EXPORT_PRIVATE(rdx_pool_grow);
RDX_EXPORT_PRIVATE(rdx_pool_init);
RDX_EXPORT_PRIVATE(rdx_profile_name);
RDX_EXPORT_PRIVATE(rdx_rail_is_routed);
RDX_EXPORT_PRIVATE(rdx_refuse);
RDX_EXPORT_PRIVATE(rdx_request_serve);
RDX_EXPORT_PRIVATE(rdx_rows_put);
RDX_EXPORT_PRIVATE(rdx_selector_parse);
RDX_EXPORT_PRIVATE(rdx_settings_get);
RDX_EXPORT_PRIVATE(rdx_settings_put);
RDX_EXPORT_PRIVATE(rdx_size_parse);
RDX_EXPORT_PRIVATE(rdx_sockaddr_ip);
RDX_EXPORT_PRIVATE(rdx_sockaddr_port);
RDX_EXPORT_PRIVATE(rdx_sockaddr_set);
RDX_EXPORT_PRIVATE(rdx_solo_add);
RDX_EXPORT_PRIVATE(rdx_solo_next);
RDX_EXPORT_PRIVATE(rdx_solo_remove);
RDX_EXPORT_PRIVATE(rdx_solos_lock);
RDX_EXPORT_PRIVATE(rdx_solos_unlock);
RDX_EXPORT_PRIVATE(rdx_source_is_near);
RDX_EXPORT_PRIVATE(rdx_survey_free);
RDX_EXPORT_PRIVATE(rdx_survey_take);
RDX_EXPORT_PRIVATE(rdx_why_add);
