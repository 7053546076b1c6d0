// SPDX-License-Identifier: GPL-2.0
/* A dma-buf of ordinary memory, for hosts that have no device to export one. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/udmabuf.h>

#include "host/runs.h"

#define UDMABUF_PATH	"/dev/udmabuf"
#define LIMIT_PATH	"/sys/module/udmabuf/parameters/size_limit_mb"

/* Returns the descriptor of one that has at least @bytes. */
int make_udmabuf(uint64_t bytes)
{
	uint64_t page = sysconf(_SC_PAGESIZE), size = (bytes + page - 1) / page * page;
	int device = open(UDMABUF_PATH, O_RDWR | O_CLOEXEC), memory, dmabuf;

	if (device < 0 && errno == ENOENT)
		die(STATUS_FAILED, "there is no %s: this kernel lacks CONFIG_UDMABUF; hand in another dma-buf with --dmabuf-fd",
		    UDMABUF_PATH);
	if (device < 0)
		die(STATUS_UNAVAILABLE, "cannot open %s: %s", UDMABUF_PATH, strerror(errno));

	memory = memfd_create("rdmaxport-verify", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (memory < 0 || ftruncate(memory, size) || fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK))
		die(STATUS_FAILED, "cannot make the memory for a udmabuf: %s", strerror(errno));

	dmabuf = ioctl(device, UDMABUF_CREATE, &(struct udmabuf_create){
		.memfd = memory, .flags = UDMABUF_FLAGS_CLOEXEC, .size = size });
	if (dmabuf < 0 && errno == EINVAL)
		die(STATUS_REFUSED, "udmabuf refuses the %ju MiB that this --size needs; use a smaller one, or raise %s",
		    (uintmax_t)(size + (1 << 20) - 1) >> 20, LIMIT_PATH);
	if (dmabuf < 0)
		die(STATUS_FAILED, "cannot make a udmabuf: %s", strerror(errno));
	close(memory);
	close(device);
	return dmabuf;
}
