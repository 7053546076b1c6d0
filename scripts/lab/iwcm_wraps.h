/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Read before iwcm.c in the debug kernel. An event whose id is being destroyed is dropped, which
 * leaks its private data and, for a request, the driver's endpoint. The file's only pr_debug() is
 * at that place. With this, the data is freed, and a request goes to the code that rejects it.
 */
#ifndef IWCM_WRAPS_H
#define IWCM_WRAPS_H

#include <linux/dma-mapping.h>
#include <rdma/ib_addr.h>
#include <rdma/iw_cm.h>
#include <rdma/iw_portmap.h>
#include <rdma/rdma_netlink.h>

#undef pr_debug
#define pr_debug(...)									\
	do {										\
		if (levent.event == IW_CM_EVENT_CONNECT_REQUEST) {			\
			pr_info("iw_cm would drop a request\n");			\
			cm_conn_req_handler(cm_id_priv, &levent);			\
		} else if (levent.event == IW_CM_EVENT_CONNECT_REPLY &&			\
			   levent.private_data_len) {					\
			kfree(levent.private_data);					\
		}									\
	} while (0)

#endif
