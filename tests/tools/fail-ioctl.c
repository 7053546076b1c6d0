// SPDX-License-Identifier: GPL-2.0
/* For LD_PRELOAD: of the requests that would change a profile, number $FAIL_AT fails. */
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rdmaxport_ioctl.h"

int ioctl(int fd, unsigned long number, struct rdmaxport_ioc_header *header)
{
	static int seen;

	if (number == RDMAXPORT_IOC_SET && !(header->flags & RDMAXPORT_SET_DRY_RUN) &&
	    ++seen == atoi(getenv("FAIL_AT"))) {
		errno = ENOMEM;
		return -1;
	}
	return syscall(SYS_ioctl, fd, number, header);
}
