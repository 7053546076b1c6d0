// SPDX-License-Identifier: GPL-2.0
/* A driver's own counters, as "ethtool -S" has them. */
#include <net/if.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "host/ethtool.h"

/* The kernel writes as many as there are by then, and a driver has more with each new queue. */
#define SPARE_COUNTERS 65536

static bool ask(int fd, const char *netdev, void *command)
{
	struct ifreq request = { .ifr_data = command };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", netdev);
	return !ioctl(fd, SIOCETHTOOL, &request);
}

/* name: value. It is empty if the driver has none. */
json_object *ethtool_counters(const char *netdev)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	size_t room = (ask(fd, netdev, &driver) ? driver.n_stats : 0) + SPARE_COUNTERS;
	struct ethtool_gstrings *names = must(calloc(1, sizeof(*names) + room * ETH_GSTRING_LEN));
	struct ethtool_stats *values = must(calloc(1, sizeof(*values) + room * sizeof(__u64)));
	json_object *counters = new_object();

	names->cmd = ETHTOOL_GSTRINGS;
	names->string_set = ETH_SS_STATS;
	values->cmd = ETHTOOL_GSTATS;
	if (ask(fd, netdev, names) && ask(fd, netdev, values) && names->len == values->n_stats)
		for (size_t i = 0; i < names->len; i++)
			put_count(counters, text_of("%.*s", ETH_GSTRING_LEN,
						    &names->data[i * ETH_GSTRING_LEN]),
				  values->data[i]);
	free(values);
	free(names);
	close(fd);
	return counters;
}
