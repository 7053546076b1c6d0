// SPDX-License-Identifier: GPL-2.0
/* The chain from a profile's DSCP to a priority that is lossless, and ECN on that. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "doctor.h"
#include "host/lossless.h"
#include "host/roce_mode.h"

#define GLOBAL_CLASS "Global tclass="

static const char *override_path(const struct rdmaxport_ioc_source *source)
{
	return text_of(RDMA_CLASS "%s/tc/%u/traffic_class", source->device, source->port);
}

/* The ToS that NVIDIA's driver forces on every queue pair, or a negative number. */
static int forced_tos(const struct rdmaxport_ioc_source *source)
{
	const char *global = strstr(host_text(override_path(source)) ?: "", GLOBAL_CLASS);

	return global ? atoi(global + strlen(GLOBAL_CLASS)) : -1;
}

int dscp_in_use(const struct doctor *doctor, const struct rdmaxport_ioc_source *source)
{
	const char *asked = setting_of(doctor->profile, "dscp");
	int tos = forced_tos(source);

	if (tos < 0 && strcmp(asked, "auto"))
		return atoi(asked);
	if (tos < 0)
		tos = host_number(text_of(RDMA_CM_CONFIGFS "/%s/ports/%u/default_roce_tos",
					  source->device, source->port));
	return tos < 0 ? 0 : (uint8_t)tos >> 2;
}

static void check_class(struct doctor *doctor, const struct rdmaxport_ioc_source *source, int dscp)
{
	const char *asked = setting_of(doctor->profile, "dscp"), *name = port_name(source);
	const char *rules = host_text(override_path(source));
	bool is_auto = !strcmp(asked, "auto");

	if (!is_auto && atoi(asked) != dscp)
		report(doctor, FAILURE, "class", name,
		       text_of("echo -1 >%s", shell_word(override_path(source))),
		       "a host-wide override sends ToS %d, which is DSCP %d, in place of dscp=%s",
		       forced_tos(source), dscp, asked);
	else if (rules && strstr(rules, "_ip="))
		report(doctor, UNKNOWN, "class", name, NULL,
		       "%s has rules by address, which may replace DSCP %d", override_path(source),
		       dscp);
	else
		report(doctor, OK, "class", name, NULL, "it sends DSCP %d, which is ToS %d%s", dscp,
		       dscp << 2, forced_tos(source) >= 0 ? ", by a host-wide override" :
		       is_auto ? ", by rdma_cm's default" : "");
}

/* Only mlx5 shows this in a common place. */
static void check_ecn(struct doctor *doctor, const char *port, int priority)
{
	static const char *const roles[] = { "np", "rp" };

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		const char *path = text_of(NET_CLASS "%s/ecn/roce_%s/enable/%d", port, roles[i],
					   priority);
		long long on = host_number(path);

		if (on < 0)
			return report(doctor, UNKNOWN, "ecn", port, NULL,
				      "its driver does not say whether it heeds ECN");
		if (!on)
			return report(doctor, WARNING, "ecn", port,
				      text_of("echo 1 >%s", shell_word(path)),
				      "on priority %d it does not %s", priority,
				      i ? "slow down when told of congestion" :
					  "tell senders of congestion");
	}
	report(doctor, OK, "ecn", port, NULL, "it is on for priority %d", priority);
}

static const char *qos_mend(const struct doctor *doctor, const struct dcb *dcb, int dscp)
{
	int lossless = dcb->pfc.pfc_en ? __builtin_ctz(dcb->pfc.pfc_en) : -1;
	const char *apply = our_command(doctor, "qos apply");

	/* The switch is likely to match what the port has already. */
	for (int other = DSCP_VALUES - 1; other >= 0; other--)
		if (dcb->priorities[other] && dcb->pfc.pfc_en & 1 << priority_of(dcb, other))
			return our_command(doctor, text_of("set dscp=%d", other));
	if (lossless >= 0)
		apply = text_of("%s --priority %d", apply, lossless);
	if (strcmp(setting_of(doctor->profile, "dscp"), "auto"))
		return apply;
	return text_of("%s && %s", our_command(doctor, text_of("set dscp=%d", dscp ?: 26)), apply);
}

/* Returns the priority that the DSCP has, or else the usual one for it. */
static int check_pfc(struct doctor *doctor, const char *port, int dscp)
{
	struct dcb dcb;
	int err = dcb_read(port, &dcb), priority = priority_of(&dcb, dscp);
	const char *lossless = priorities_text(dcb.pfc.pfc_en);
	const char *mend = qos_mend(doctor, &dcb, dscp);

	if (dcb.firmware_managed)
		report(doctor, WARNING, "dcbx", port, NULL,
		       "its firmware runs DCBX, so the switch can change its PFC at any time; set that there");
	if (err)
		report(doctor, UNKNOWN, "pfc", port, NULL, "%s, so its traffic may be lossy",
		       err == EOPNOTSUPP ? "it has no DCB" : strerror(err));
	else if (!dcb.pfc.pfc_en)
		report(doctor, WARNING, "pfc", port, mend,
		       "PFC is off, so DSCP %d is lossy; that works only on a fabric tuned for it",
		       dscp);
	else if (!dcb.maps_dscp)
		report(doctor, WARNING, "pfc", port, mend,
		       "it maps no DSCP, so it trusts the VLAN priority, and DSCP %d does not lead to PFC on priority %s",
		       dscp, lossless);
	else if (priority < 0)
		report(doctor, WARNING, "pfc", port, mend,
		       "DSCP %d is not mapped, so the driver chooses its priority; PFC is on for %s",
		       dscp, lossless);
	else if (!(dcb.pfc.pfc_en & 1 << priority))
		report(doctor, FAILURE, "pfc", port, mend,
		       "DSCP %d has priority %d, which is lossy; PFC is on only for %s", dscp,
		       priority, lossless);
	else
		report(doctor, OK, "pfc", port, NULL,
		       "it trusts DSCP, and %d has priority %d, which has PFC", dscp, priority);
	return priority < 0 ? dscp / 8 : priority;
}

static void check_ports_under(struct doctor *doctor, const char *netdev, int dscp)
{
	const char *port, *first = NULL;
	int priority, agreed = 0;

	for_each_name(port, physical_ports(netdev)) {
		priority = check_pfc(doctor, port, dscp);
		check_ecn(doctor, port, priority);
		put(doctor->switch_needs,
		    text_of("trust DSCP, leave %d as it is, and give it priority %d, with PFC and ECN marking",
			    dscp, priority), NULL);
		if (!first) {
			first = port;
			agreed = priority;
		} else if (priority != agreed) {
			report(doctor, WARNING, "pfc", netdev,
			       our_command(doctor, text_of("qos apply --priority %d", agreed)),
			       "DSCP %d has priority %d on %s, but %d on %s", dscp, agreed, first,
			       priority, port);
		}
	}
}

void check_marking(struct doctor *doctor)
{
	const struct rdmaxport_row_source *rail;
	int dscp;

	for_each_row(rail, doctor->rails) {
		if (rail->source.transport == RDMAXPORT_TRANSPORT_INFINIBAND)
			put(doctor->switch_needs,
			    "have both ends in one partition, and route the SL in use", NULL);
		if (rail->source.transport == RDMAXPORT_TRANSPORT_ROCE_V1)
			put(doctor->switch_needs, "have PFC on for the VLAN priority in use", NULL);
		if (rail->source.transport != RDMAXPORT_TRANSPORT_ROCE_V2)
			continue;
		dscp = dscp_in_use(doctor, &rail->source);
		check_class(doctor, &rail->source, dscp);
		check_ports_under(doctor, rail->source.netdev, dscp);
	}
}
