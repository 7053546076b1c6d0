// SPDX-License-Identifier: GPL-2.0
/* rdma_cm's default RoCE version for a port. Both functions return 0 or an errno. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "host/roce_mode.h"

static int write_mode(const char *path, const char *mode)
{
	FILE *file = fopen(path, "we");

	if (!file)
		return errno;
	fputs(mode, file);
	return fclose(file) ? errno : 0;
}

/* A device shows in configfs once its directory has been made. */
int roce_mode_set(struct roce_mode_change *change, const char *root, const char *device,
		  unsigned int port, enum rdmaxport_transport wanted)
{
	FILE *file;
	int err;

	snprintf(change->path, sizeof(change->path), "%s/%s", root, device);
	if (mkdir(change->path, 0755) && errno != EEXIST)
		return errno;

	snprintf(change->path, sizeof(change->path), "%s/%s/ports/%u/default_roce_mode", root,
		 device, port);
	file = fopen(change->path, "re");
	if (!file)
		return errno;
	err = fgets(change->before, sizeof(change->before), file) ? 0 : EIO;
	fclose(file);

	return err ?: write_mode(change->path,
				 wanted == RDMAXPORT_TRANSPORT_ROCE_V1 ? "IB/RoCE v1\n" : "RoCE v2\n");
}

int roce_mode_undo(const struct roce_mode_change *change)
{
	return write_mode(change->path, change->before);
}
