// SPDX-License-Identifier: GPL-2.0
/* Soft-RoCE has one version, so changing a port's is tried on a stand-in for configfs. */
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "host/roce_mode.h"

static int holds(const char *path, const char *expected)
{
	FILE *file = fopen(path, "r");
	char line[32] = "";
	int same = file && fgets(line, sizeof(line), file) && !strcmp(line, expected);

	if (file)
		fclose(file);
	return same;
}

/* The working directory has mlx5_0/ports/1/default_roce_mode, which says v2. */
int main(void)
{
	struct roce_mode_change change;

	assert(!roce_mode_set(&change, ".", "mlx5_0", 1, RDMAXPORT_TRANSPORT_ROCE_V1));
	assert(holds("mlx5_0/ports/1/default_roce_mode", "IB/RoCE v1\n"));
	assert(!roce_mode_undo(&change));
	assert(holds("mlx5_0/ports/1/default_roce_mode", "RoCE v2\n"));
	assert(roce_mode_set(&change, ".", "mlx5_0", 2, RDMAXPORT_TRANSPORT_ROCE_V1) == ENOENT);
	return 0;
}
