// SPDX-License-Identifier: GPL-2.0
/* Planning and making changes to PFC and the DSCP map. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/lossless.h"
#include "host/sysfs.h"

#define RETURN_SECONDS	30
#define POLLS_A_SECOND	10

/* Returns -1 if there is none. Drivers that allow several entries take the highest. */
int priority_of(const struct dcb *dcb, int dscp)
{
	return dcb->priorities[dscp] ? 31 - __builtin_clz(dcb->priorities[dscp]) : -1;
}

const char *priorities_text(uint8_t bits)
{
	const char *text = NULL;

	for (int priority = 0; priority < PRIORITIES; priority++)
		if (bits & 1 << priority)
			text = text_of("%s%s%d", text ?: "", text ? "," : "", priority);
	return text ?: "none";
}

const char *lossless_add(struct lossless_plan *plan, const char *netdev, int dscp, int priority)
{
	struct port_plan *port = NULL;
	int err;

	for (size_t i = 0; i < plan->count; i++)
		if (!strcmp(plan->ports[i].netdev, netdev))
			port = &plan->ports[i];
	if (!port) {
		plan->ports = must(reallocarray(plan->ports, plan->count + 1, sizeof(*port)));
		port = &plan->ports[plan->count++];
		*port = (struct port_plan){ netdev };
		err = dcb_read(netdev, &port->before);
		if (err == EOPNOTSUPP)
			return text_of("%s has no DCB, so PFC cannot be set on it; name the other ports in device or rails",
				       netdev);
		if (err)
			return text_of("cannot read the DCB of %s: %s", netdev, strerror(err));
		port->wanted = port->before;
	}

	if (port->claimed >> dscp & 1 && priority_of(&port->wanted, dscp) != priority)
		return text_of("DSCP %d on %s cannot have both priority %d and %d", dscp, netdev,
			       priority_of(&port->wanted, dscp), priority);
	port->claimed |= 1ULL << dscp;
	port->wanted.priorities[dscp] = 1 << priority;
	port->wanted.pfc.pfc_en |= 1 << priority;
	return NULL;
}

/* Some drivers drop a DSCP's old entry when it gets a new one, hence the ENOENT. */
static int remap(const char *netdev, int dscp, uint8_t from, uint8_t to)
{
	int err = 0;

	for (int priority = 0; priority < PRIORITIES && !err; priority++)
		if (to & ~from & 1 << priority)
			err = dcb_map(netdev, dscp, priority, true);
	for (int priority = 0; priority < PRIORITIES && !err; priority++) {
		if (from & ~to & 1 << priority)
			err = dcb_map(netdev, dscp, priority, false);
		if (err == ENOENT)
			err = 0;
	}
	return err;
}

static bool has_reached(const struct dcb *now, const struct dcb *goal)
{
	return now->pfc.pfc_en == goal->pfc.pfc_en &&
	       !memcmp(now->priorities, goal->priorities, sizeof(now->priorities));
}

static void note_if_up(json_object *signs, const char *path, const char *up)
{
	if (!strcmp(host_text(path) ?: "", up))
		put_text(signs, path, up);
}

/* Files in sysfs, and what each says while the port is up. Empty if it is down. */
static json_object *signs_of_life(const char *netdev)
{
	json_object *signs = new_object();
	const char *device, *port;

	note_if_up(signs, text_of(NET_CLASS "%s/carrier", netdev), "1");
	if (!json_object_object_length(signs))
		return signs;
	note_if_up(signs, text_of(NET_CLASS "%s/bonding_slave/mii_status", netdev), "up");
	for_each_name(device, host_names(RDMA_CLASS, ""))
		for_each_name(port, host_names(text_of(RDMA_CLASS "%s/ports", device), ""))
			note_if_up(signs, text_of(RDMA_CLASS "%s/ports/%s/state", device, port),
				   "4: ACTIVE");
	return signs;
}

/* The driver reports the link's fall only some time after the change, hence the first second. */
static bool comes_back(json_object *signs)
{
	int polls = RETURN_SECONDS * POLLS_A_SECOND;

	if (json_object_object_length(signs))
		sleep(1);
	json_object_object_foreach(signs, path, up)
		while (strcmp(host_text(path) ?: "", json_object_get_string(up))) {
			if (!polls--)
				return false;
			usleep(1000000 / POLLS_A_SECOND);
		}
	return true;
}

/* Sends only what differs, since a NIC may reset its queues at each change. */
static const char *bring_to(const char *netdev, const struct dcb *goal, int *cause)
{
	struct dcb now;
	int err = dcb_read(netdev, &now);

	if (!err && now.pfc.pfc_en != goal->pfc.pfc_en) {
		json_object *signs = signs_of_life(netdev);

		err = dcb_set_pfc(netdev, &goal->pfc);
		if (!err && !comes_back(signs)) {
			*cause = ETIMEDOUT;
			return text_of("%s is not active again %d s after the change", netdev,
				       RETURN_SECONDS);
		}
	}
	for (int dscp = 0; dscp < DSCP_VALUES && !err; dscp++)
		err = remap(netdev, dscp, now.priorities[dscp], goal->priorities[dscp]);
	err = err ?: dcb_read(netdev, &now);
	if (!err && has_reached(&now, goal))
		return NULL;
	*cause = err;
	return text_of("%s %s%s%s", netdev,
		       err ? "refuses the change: " : "accepts the change but does not keep it",
		       err ? strerror(err) : "",
		       !now.firmware_managed ? "" :
		       "; its firmware runs DCBX, so set the switch instead");
}

/* Puts the first @count ports back as they were. */
void lossless_undo(const struct lossless_plan *plan, size_t count)
{
	const char *lasting;
	int err;

	while (count--) {
		lasting = bring_to(plan->ports[count].netdev, &plan->ports[count].before, &err);
		if (lasting)
			complain("cannot go back: %s", lasting);
	}
}

void lossless_warn(const struct lossless_plan *plan)
{
	for (const struct port_plan *port = plan->ports; port < plan->ports + plan->count; port++) {
		if (port->wanted.pfc.pfc_en != port->before.pfc.pfc_en)
			complain("a change of PFC can take %s down for some seconds", port->netdev);
		if (port->before.firmware_managed)
			complain("the firmware of %s runs DCBX, and may replace this by what the switch says",
				 port->netdev);
	}
}

/* One port at a time, and the next only when that one is active again. */
const char *lossless_commit(struct lossless_plan *plan)
{
	const char *problem = NULL;
	size_t tried = 0;

	lossless_warn(plan);
	for (; tried < plan->count && !problem; tried++)
		problem = bring_to(plan->ports[tried].netdev, &plan->ports[tried].wanted,
				   &plan->err);
	if (problem)
		lossless_undo(plan, tried);
	return problem;
}

static void add_change(json_object *changes, const char *netdev, const char *what)
{
	json_object *change = append_object(changes);

	put_text(change, "netdev", netdev);
	put_text(change, "change", what);
}

json_object *lossless_changes(const struct lossless_plan *plan)
{
	json_object *changes = new_array();

	for (size_t i = 0; i < plan->count; i++) {
		const struct port_plan *port = &plan->ports[i];
		uint8_t added = port->wanted.pfc.pfc_en & ~port->before.pfc.pfc_en;

		if (added)
			add_change(changes, port->netdev,
				   text_of("turn PFC on for priority %s", priorities_text(added)));
		for (int dscp = 0; dscp < DSCP_VALUES; dscp++)
			if (port->wanted.priorities[dscp] != port->before.priorities[dscp])
				add_change(changes, port->netdev,
					   text_of("map DSCP %d to priority %d%s", dscp,
						   priority_of(&port->wanted, dscp),
						   port->before.maps_dscp ? "" :
						   ", and trust DSCP for all traffic"));
	}
	return changes;
}
