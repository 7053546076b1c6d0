// SPDX-License-Identifier: GPL-2.0
/* For LD_PRELOAD: of the requests that would change something, number $FAIL_AT fails. */
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rdmaxport_ceph.h"

static int changes(unsigned long number, const struct rdmaxport_ioc_header *header)
{
	if (number == RDMAXPORT_IOC_CEPH_SET)
		return !(header->flags & RDMAXPORT_CEPH_SET_DRY_RUN);
	return number == RDMAXPORT_IOC_SET && !(header->flags & RDMAXPORT_SET_DRY_RUN);
}

int ioctl(int fd, unsigned long number, struct rdmaxport_ioc_header *header)
{
	static int seen;

	if (changes(number, header) && ++seen == atoi(getenv("FAIL_AT"))) {
		errno = ENOMEM;
		return -1;
	}
	return syscall(SYS_ioctl, fd, number, header);
}
