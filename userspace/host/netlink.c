// SPDX-License-Identifier: GPL-2.0
/* Requests to rtnetlink. */
#include <errno.h>
#include <string.h>

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include "host/netlink.h"

/* A request, and then its answer. */
static char buffer[32768] __attribute__((aligned(8)));

static struct nlmsghdr *begin(uint16_t type)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(memset(buffer, 0, sizeof(buffer)));

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST;
	return message;
}

static int exchange(struct nlmsghdr *message)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	ssize_t length = -1;
	int err;

	if (!socket)
		return errno;
	if (mnl_socket_sendto(socket, message, message->nlmsg_len) >= 0)
		length = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));
	err = length < 0 || mnl_cb_run(buffer, length, 0, 0, NULL, NULL) < 0 ? errno : 0;
	mnl_socket_close(socket);
	return err;
}

static struct nlmsghdr *begin_dcb(const char *netdev, uint8_t command)
{
	struct nlmsghdr *message = begin(command == DCB_CMD_IEEE_GET ? RTM_GETDCB : RTM_SETDCB);
	struct dcbmsg *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	header->cmd = command;
	mnl_attr_put_strz(message, DCB_ATTR_IFNAME, netdev);
	return message;
}

static void take_apps(const struct nlattr *table, struct dcb *dcb)
{
	const struct nlattr *attr;

	mnl_attr_for_each_nested(attr, table) {
		const struct dcb_app *app = mnl_attr_get_payload(attr);

		if (app->selector != IEEE_8021QAZ_APP_SEL_DSCP || app->protocol >= DSCP_VALUES ||
		    app->priority >= PRIORITIES)
			continue;
		dcb->priorities[app->protocol] |= 1 << app->priority;
		dcb->maps_dscp = true;
	}
}

/* Says whether the driver has PFC. */
static bool take_ieee(const struct nlattr *ieee, struct dcb *dcb)
{
	const struct nlattr *attr;
	bool has_pfc = false;

	mnl_attr_for_each_nested(attr, ieee) {
		if (mnl_attr_get_type(attr) == DCB_ATTR_IEEE_APP_TABLE) {
			take_apps(attr, dcb);
		} else if (mnl_attr_get_type(attr) == DCB_ATTR_IEEE_PFC) {
			memcpy(&dcb->pfc, mnl_attr_get_payload(attr), sizeof(dcb->pfc));
			has_pfc = true;
		}
	}
	return has_pfc;
}

/* mlx5 never says LLD_MANAGED. It only leaves out HOST. */
static bool firmware_runs_dcbx(uint8_t mode)
{
	return (mode & DCB_CAP_DCBX_LLD_MANAGED) || !(mode & DCB_CAP_DCBX_HOST);
}

int dcb_read(const char *netdev, struct dcb *dcb)
{
	struct nlmsghdr *message = begin_dcb(netdev, DCB_CMD_IEEE_GET);
	int err = exchange(message);
	const struct nlattr *attr;
	bool has_pfc = false;

	*dcb = (struct dcb){};
	if (err)
		return err;
	mnl_attr_for_each(attr, message, sizeof(struct dcbmsg)) {
		if (mnl_attr_get_type(attr) == DCB_ATTR_IEEE)
			has_pfc = take_ieee(attr, dcb);
		else if (mnl_attr_get_type(attr) == DCB_ATTR_DCBX)
			dcb->firmware_managed = firmware_runs_dcbx(mnl_attr_get_u8(attr));
	}
	return has_pfc ? 0 : EOPNOTSUPP;
}

/* The driver's verdict is not netlink's error, but a negative errno in a byte of the answer. */
static int change_dcb(struct nlmsghdr *message)
{
	int err = exchange(message);
	const struct nlattr *attr;

	if (err)
		return err;
	mnl_attr_for_each(attr, message, sizeof(struct dcbmsg))
		if (mnl_attr_get_type(attr) == DCB_ATTR_IEEE)
			return (uint8_t)-mnl_attr_get_u8(attr);
	return EPROTO;
}

int dcb_set_pfc(const char *netdev, const struct ieee_pfc *pfc)
{
	struct nlmsghdr *message = begin_dcb(netdev, DCB_CMD_IEEE_SET);
	struct nlattr *ieee = mnl_attr_nest_start(message, DCB_ATTR_IEEE);

	mnl_attr_put(message, DCB_ATTR_IEEE_PFC, sizeof(*pfc), pfc);
	mnl_attr_nest_end(message, ieee);
	return change_dcb(message);
}

int dcb_map(const char *netdev, unsigned int dscp, unsigned int priority, bool present)
{
	struct nlmsghdr *message = begin_dcb(netdev, present ? DCB_CMD_IEEE_SET : DCB_CMD_IEEE_DEL);
	struct nlattr *ieee = mnl_attr_nest_start(message, DCB_ATTR_IEEE);
	struct nlattr *table = mnl_attr_nest_start(message, DCB_ATTR_IEEE_APP_TABLE);
	const struct dcb_app app = { IEEE_8021QAZ_APP_SEL_DSCP, priority, dscp };

	mnl_attr_put(message, DCB_ATTR_IEEE_APP, sizeof(app), &app);
	mnl_attr_nest_end(message, table);
	mnl_attr_nest_end(message, ieee);
	return change_dcb(message);
}

/* @from may be NULL. */
int route_device(const struct rdmaxport_ioc_address *from, const struct rdmaxport_ioc_address *to,
		 unsigned int *ifindex)
{
	struct nlmsghdr *message = begin(RTM_GETROUTE);
	struct rtmsg *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));
	size_t bytes = to->family == AF_INET ? 4 : 16;
	const struct nlattr *attr;
	int err;

	header->rtm_family = to->family;
	header->rtm_dst_len = 8 * bytes;
	mnl_attr_put(message, RTA_DST, bytes, to->bytes);
	if (to->scope)
		mnl_attr_put_u32(message, RTA_OIF, to->scope);
	if (from) {
		header->rtm_src_len = 8 * bytes;
		mnl_attr_put(message, RTA_SRC, bytes, from->bytes);
	}
	*ifindex = 0;
	err = exchange(message);
	if (err)
		return err;
	mnl_attr_for_each(attr, message, sizeof(*header))
		if (mnl_attr_get_type(attr) == RTA_OIF)
			*ifindex = mnl_attr_get_u32(attr);
	return 0;
}

/* One attribute of the netdev that has @name, also as an altname; or NULL. */
static const struct nlattr *link_attribute(const char *name, uint16_t type)
{
	struct nlmsghdr *message = begin(RTM_GETLINK);
	const struct nlattr *attr;

	mnl_nlmsg_put_extra_header(message, sizeof(struct ifinfomsg));
	mnl_attr_put_strz(message, IFLA_ALT_IFNAME, name);
	if (exchange(message))
		return NULL;
	mnl_attr_for_each(attr, message, sizeof(struct ifinfomsg))
		if (mnl_attr_get_type(attr) == type)
			return attr;
	return NULL;
}

/* Returns the main name of the netdev that has this one, or NULL. */
const char *netdev_by_altname(const char *altname)
{
	const struct nlattr *name = link_attribute(altname, IFLA_IFNAME);

	return name ? text_of("%s", mnl_attr_get_str(name)) : NULL;
}

/* @kind is as in "ip link add type". */
bool netdev_is_kind(const char *netdev, const char *kind)
{
	const struct nlattr *info = link_attribute(netdev, IFLA_LINKINFO), *attr;

	if (!info)
		return false;
	mnl_attr_for_each_nested(attr, info)
		if (mnl_attr_get_type(attr) == IFLA_INFO_KIND)
			return !strcmp(mnl_attr_get_str(attr), kind);
	return false;
}
