// SPDX-License-Identifier: GPL-2.0
/* The profile's Ceph destinations, and what they must hold. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config/boot.h"
#include "config/destinations.h"
#include "doctor.h"
#include "import/cluster.h"

#define CEPH_DIRECTORY	"/etc/ceph"
#define FIRST_OSD_PORT	6800
#define LAST_OSD_PORT	7568

static int number_at(json_object *object, const char *key)
{
	return json_object_get_int(json_object_object_get(object, key));
}

static void check_links(struct doctor *doctor, json_object *listed)
{
	/* A problem that was left by a client which has gone hurts nobody. */
	bool has_client = host_text("/sys/module/libceph/initstate");
	json_object *daemons = daemons_listed();

	for (size_t i = 0; i < json_object_array_length(listed); i++) {
		json_object *entry = json_object_array_get_idx(listed, i);
		const char *name = field(entry, "destination");
		const char *problem = text_at(entry, "problem");

		if (doctor->call->option[OPT_PROFILE] &&
		    strcmp(field(entry, "profile"), doctor->profile))
			continue;
		if (problem && has_client)
			report(doctor, WARNING, "ceph", name, "rdmaxport-cfg ceph list",
			       "the last link failed: %s", problem);
		else
			report(doctor, OK, "ceph", name, NULL, "links that are up: %s",
			       field(entry, "links"));
	}
	for (size_t i = 0; has_client && i < json_object_array_length(daemons); i++) {
		json_object *entry = json_object_array_get_idx(daemons, i);

		if (!text_at(entry, "destination") && text_at(entry, "problem"))
			report_cause(doctor, RDMAXPORT_CAUSE_NOT_LISTED, FAILURE, "ceph",
				     field(entry, "address"), NULL, "libceph is waiting: %s",
				     field(entry, "problem"));
	}
}

/* The reader exits at a line that it cannot take, so it runs in a process of its own. */
static json_object *read_cluster(const char *path)
{
	json_object *cluster;
	int ends[2];
	pid_t reader;

	if (pipe(ends))
		return NULL;
	reader = fork();
	if (!reader) {
		close(STDERR_FILENO);
		refusal_json = NULL;
		_exit(json_object_to_fd(ends[1], ceph_cluster_of(path), 0));
	}
	close(ends[1]);
	cluster = json_object_from_fd(ends[0]);
	close(ends[0]);
	if (reader > 0)
		waitpid(reader, NULL, 0);
	return cluster;
}

static const char *add_command(const struct doctor *doctor, json_object *cluster, const char *place)
{
	unsigned int size = number_at(cluster, "buffer_size");

	return our_command(doctor, text_of("ceph add %s%s%s", place,
					   number_at(cluster, "cm") ? " --cm" : "",
					   size == RDMAXPORT_CEPH_DEFAULT_BUFFER_SIZE ? "" :
					   text_of(" --buffer-size %u", size)));
}

static bool is_listed(json_object *listed, json_object *monitor)
{
	return destinations_hold(listed, field(monitor, "address"), number_at(monitor, "port"));
}

/* A client's file need not have ms_type, so one monitor on the list counts as well. */
static bool runs_rdma(json_object *cluster, json_object *listed)
{
	json_object *monitors = json_object_object_get(cluster, "monitors");

	for (size_t i = 0; i < json_object_array_length(monitors); i++)
		if (is_listed(listed, json_object_array_get_idx(monitors, i)))
			return true;
	return number_at(cluster, "rdma");
}

static void check_cluster(struct doctor *doctor, json_object *listed, const char *path)
{
	json_object *cluster = read_cluster(text_of("%s%s", host_root, path)), *monitors;
	const char *subnet;

	if (!cluster)
		return report(doctor, UNKNOWN, "ceph", path,
			      text_of("rdmaxport-cfg import ceph %s --name client.admin",
				      shell_word(path)), "it cannot be read; this says why");
	if (!runs_rdma(cluster, listed))
		return;

	monitors = json_object_object_get(cluster, "monitors");
	for (size_t i = 0; i < json_object_array_length(monitors); i++) {
		json_object *monitor = json_object_array_get_idx(monitors, i);
		const char *address = field(monitor, "address");

		if (!is_listed(listed, monitor))
			report_cause(doctor, RDMAXPORT_CAUSE_NOT_LISTED, FAILURE, "ceph", path,
				     add_command(doctor, cluster, address),
				     "the monitor %s is in no destination", address);
	}
	for_each_name(subnet, json_object_object_get(cluster, "subnets")) {
		const char *first = text_of("%.*s", (int)strcspn(subnet, "/"), subnet);

		if (!destinations_hold(listed, first, FIRST_OSD_PORT) ||
		    !destinations_hold(listed, first, LAST_OSD_PORT))
			report_cause(doctor, RDMAXPORT_CAUSE_NOT_LISTED, WARNING, "ceph", path,
				     add_command(doctor, cluster, subnet),
				     "no destination holds the public network %s, with the ports from %d to %d",
				     subnet, FIRST_OSD_PORT, LAST_OSD_PORT);
	}
}

void check_destinations(struct doctor *doctor)
{
	const char *name, *stale;
	json_object *listed;

	if (ceph_is_hidden())
		return report(doctor, UNKNOWN, "ceph", NULL, NULL, "rdmaxport_ceph " HIDDEN_DEVICE);
	listed = destinations_listed(true);
	check_links(doctor, listed);
	for_each_name(name, host_names(CEPH_DIRECTORY, ""))
		if (!strcmp(strrchr(name, '.') ?: "", ".conf"))
			check_cluster(doctor, listed, text_of(CEPH_DIRECTORY "/%s", name));

	destinations_sort(listed);
	stale = json_object_array_length(listed) ? boot_files_stale(listed) : NULL;
	if (stale)
		report(doctor, WARNING, "ceph", stale, "rdmaxport-cfg save",
		       "it is missing or out of date, so after a reboot libceph may load without the list");
}
