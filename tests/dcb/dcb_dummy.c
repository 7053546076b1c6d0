// SPDX-License-Identifier: GPL-2.0
/* For tests: "ip link add type dcb_dummy" makes a netdev that has DCB and drops all packets. */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <net/dcbnl.h>
#include <net/rtnetlink.h>

static char refusing[IFNAMSIZ];
module_param_string(refusing, refusing, sizeof(refusing), 0644);
MODULE_PARM_DESC(refusing, "The netdev that refuses new DSCP entries");

static unsigned int down_ms = 200;
module_param(down_ms, uint, 0644);
MODULE_PARM_DESC(down_ms, "How long a netdev has no carrier after a change of PFC");

static bool firmware_dcbx;
module_param(firmware_dcbx, bool, 0644);
MODULE_PARM_DESC(firmware_dcbx, "Say, as mlx5 does, that the host does not run DCBX");

static bool pausing;
module_param(pausing, bool, 0644);
MODULE_PARM_DESC(pausing, "Count pauses, which as with mlx5 only ethtool shows");

struct port {
	struct ieee_pfc pfc;
	struct net_device *netdev;
	struct delayed_work back;
};

static void come_back(struct work_struct *work)
{
	netif_carrier_on(container_of(work, struct port, back.work)->netdev);
}

static int get_pfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	struct port *port = netdev_priv(netdev);

	*pfc = port->pfc;
	pfc->pfc_cap = IEEE_8021QAZ_MAX_TCS;
	return 0;
}

/* Like mlx5, it takes the link down, and returns before that is up again. */
static int set_pfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	struct port *port = netdev_priv(netdev);

	if (pfc->pfc_en != port->pfc.pfc_en) {
		netif_carrier_off(netdev);
		schedule_delayed_work(&port->back, msecs_to_jiffies(down_ms));
	}
	port->pfc = *pfc;
	return 0;
}

static int set_app(struct net_device *netdev, struct dcb_app *app)
{
	return sysfs_streq(refusing, netdev->name) ? -ENOSPC : dcb_ieee_setapp(netdev, app);
}

static u8 get_dcbx(struct net_device *netdev)
{
	return DCB_CAP_DCBX_VER_IEEE | (firmware_dcbx ? 0 : DCB_CAP_DCBX_HOST);
}

static int count_strings(struct net_device *netdev, int set)
{
	return set == ETH_SS_STATS ? 1 : -EOPNOTSUPP;
}

static void get_strings(struct net_device *netdev, u32 set, u8 *names)
{
	strscpy(names, "rx_prio3_pause", ETH_GSTRING_LEN);
}

static void get_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *values)
{
	*values = pausing ? get_jiffies_64() : 0;
}

static const struct ethtool_ops ethtool_ops = {
	.get_sset_count = count_strings,
	.get_strings = get_strings,
	.get_ethtool_stats = get_stats,
};

static const struct dcbnl_rtnl_ops dcb_ops = {
	.getdcbx = get_dcbx,
	.ieee_getpfc = get_pfc,
	.ieee_setpfc = set_pfc,
	.ieee_setapp = set_app,
};

static netdev_tx_t drop(struct sk_buff *skb, struct net_device *netdev)
{
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static void uninit(struct net_device *netdev)
{
	struct port *port = netdev_priv(netdev);

	cancel_delayed_work_sync(&port->back);
}

static const struct net_device_ops netdev_ops = {
	.ndo_uninit = uninit,
	.ndo_start_xmit = drop,
	.ndo_set_mac_address = eth_mac_addr,
};

static void setup(struct net_device *netdev)
{
	struct port *port = netdev_priv(netdev);

	port->netdev = netdev;
	INIT_DELAYED_WORK(&port->back, come_back);
	ether_setup(netdev);
	eth_hw_addr_random(netdev);
	netdev->netdev_ops = &netdev_ops;
	netdev->ethtool_ops = &ethtool_ops;
	netdev->dcbnl_ops = &dcb_ops;
	netdev->needs_free_netdev = true;
}

static struct rtnl_link_ops link_ops = {
	.kind = "dcb_dummy",
	.priv_size = sizeof(struct port),
	.setup = setup,
};

static int __init dcb_dummy_init(void)
{
	return rtnl_link_register(&link_ops);
}

static void __exit dcb_dummy_exit(void)
{
	rtnl_link_unregister(&link_ops);
}

module_init(dcb_dummy_init);
module_exit(dcb_dummy_exit);

MODULE_DESCRIPTION("A netdev with DCB, for rdmaxport's tests");
MODULE_LICENSE("GPL");
