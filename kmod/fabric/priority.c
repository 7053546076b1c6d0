// SPDX-License-Identifier: GPL-2.0
/*
 * The SL that rdma_cm would give a RoCE path. mlx4, and mlx5 that trusts PCP, take the Ethernet
 * priority from the SL, so a DSCP alone would miss the lossless class.
 */
#include <linux/if_vlan.h>
#include <net/route.h>
#include <rdma/ib_cache.h>

#include "fabric/priority.h"

static int note_vlan(struct net_device *netdev, struct netdev_nested_priv *found)
{
	if (is_vlan_dev(netdev))
		found->data = netdev;
	return !!found->data;
}

/* Under RCU. Traffic classes decide if the port has them, and otherwise a VLAN's egress map. */
u8 rdx_netdev_sl(struct net_device *netdev, u8 tos)
{
	struct netdev_nested_priv vlan = {};
	u32 priority = rt_tos2priority(tos);
	struct net_device *port;

	if (!note_vlan(netdev, &vlan))
		netdev_walk_all_lower_dev_rcu(netdev, note_vlan, &vlan);
	port = vlan.data ? vlan_dev_real_dev(vlan.data) : netdev;
	if (netdev_get_num_tc(port) > 0)
		return netdev_get_prio_tc_map(port, priority);
	return vlan.data ? vlan_dev_get_egress_qos_mask(vlan.data, priority) >> VLAN_PRIO_SHIFT : 0;
}

u8 rdx_roce_sl(struct ib_device *device, u32 port, int gid_index, u8 tos)
{
	const struct ib_gid_attr *gid = rdma_get_gid_attr(device, port, gid_index);
	struct net_device *netdev;
	u8 sl;

	if (IS_ERR(gid))
		return 0;
	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(gid);
	sl = IS_ERR(netdev) ? 0 : rdx_netdev_sl(netdev, tos);
	rcu_read_unlock();
	rdma_put_gid_attr(gid);
	return sl;
}
