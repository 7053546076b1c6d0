/* SPDX-License-Identifier: GPL-2.0 */
/* The Ethernet priority that goes with a ToS byte. */
#ifndef RDX_PRIORITY_H
#define RDX_PRIORITY_H

#include <linux/types.h>

struct ib_device;
struct net_device;

u8 rdx_netdev_sl(struct net_device *netdev, u8 tos);
u8 rdx_roce_sl(struct ib_device *device, u32 port, int gid_index, u8 tos);

#endif
