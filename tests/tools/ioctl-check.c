// SPDX-License-Identifier: GPL-2.0
/*
 * The rules of the ioctl ABI, as a program that is older, newer or wrong would meet them.
 * "ioctl-check BYTES COMMAND..." runs the command with a udmabuf as descriptor 9 instead.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/udmabuf.h>

#include "rdmaxport_diag.h"

#define EXPECT(condition) expect(condition, #condition, __LINE__)

static int fd, failures;

static struct rdmaxport_ioc_change change;

/* A request as a later version might know it. */
static struct {
	struct rdmaxport_ioc_set set;
	uint64_t later;
} longer;

static void expect(int holds, const char *text, int line)
{
	if (!holds)
		fprintf(stderr, "line %d: not %s\n", line, text);
	failures += !holds;
}

static int call(unsigned long number, void *request)
{
	return ioctl(fd, number, request) ? errno : 0;
}

static struct rdmaxport_ioc_set *fresh_set(void)
{
	change = (struct rdmaxport_ioc_change){ .key = "dscp", .value = "10" };
	longer.later = 0;
	longer.set = (struct rdmaxport_ioc_set){
		.header.size = sizeof(longer.set),
		.changes = (uintptr_t)&change,
		.count = 1,
		.change_size = sizeof(change),
	};
	return &longer.set;
}

static int refused(int err)
{
	int result = call(RDMAXPORT_IOC_SET, &longer) == err && longer.set.header.error[0];

	fresh_set();
	return result;
}

static const char *dscp(void)
{
	static struct rdmaxport_row_setting rows[64];
	struct rdmaxport_ioc_list list = {
		.header.size = sizeof(list),
		.table = RDMAXPORT_TABLE_SETTINGS,
		.rows = (uintptr_t)rows,
		.row_size = sizeof(rows[0]),
		.capacity = 64,
	};

	EXPECT(call(RDMAXPORT_IOC_LIST, &list) == 0);
	for (unsigned int i = 0; i < list.count; i++)
		if (!strcmp(rows[i].key, "dscp"))
			return rows[i].value;
	return "";
}

static void check_set(void)
{
	struct rdmaxport_ioc_set *set = fresh_set();

	EXPECT(call(RDMAXPORT_IOC_SET, NULL) == EFAULT);
	EXPECT(call(RDMAXPORT_IOC_SERVE, set) == ENOTTY);
	set->header.size = 8;
	EXPECT(call(RDMAXPORT_IOC_SET, set) == EINVAL);
	fresh_set()->header.flags = 1U << 31;
	EXPECT(refused(EINVAL));
	set->header.size = sizeof(longer);
	longer.later = 1;
	EXPECT(refused(E2BIG));
	set->changes = 8;
	EXPECT(refused(EFAULT));
	set->count = RDMAXPORT_MAX_CHANGES + 1;
	EXPECT(refused(EINVAL));
	change.reserved = 1;
	EXPECT(refused(EINVAL));
	memset(change.value, '1', sizeof(change.value));
	EXPECT(refused(EINVAL));
	memset(set->profile, 'p', sizeof(set->profile));
	EXPECT(refused(EINVAL));
	EXPECT(!strcmp(dscp(), "auto"));

	set->header.size = sizeof(longer);
	EXPECT(call(RDMAXPORT_IOC_SET, set) == 0 && !set->header.error[0]);
	EXPECT(!strcmp(dscp(), "10"));

	change = (struct rdmaxport_ioc_change){ .key = "device", .value = "later0" };
	set->header.size = offsetof(struct rdmaxport_ioc_set, conflict_device);
	EXPECT(call(RDMAXPORT_IOC_SET, set) == ENXIO);
	set->header.flags = RDMAXPORT_SET_ALLOW_ABSENT;
	EXPECT(call(RDMAXPORT_IOC_SET, set) == 0);
}

static void check_list(void)
{
	static const char padded[48] = "default";
	char rows[3][48];
	struct rdmaxport_ioc_list list = {
		.header.size = sizeof(list),
		.table = RDMAXPORT_TABLE_PROFILES,
		.rows = (uintptr_t)rows,
		.row_size = sizeof(rows[0]),
		.capacity = 1,
	};

	memset(rows, 0xff, sizeof(rows));
	EXPECT(call(RDMAXPORT_IOC_LIST, &list) == 0 && list.count == 1);
	EXPECT(!memcmp(rows[0], padded, sizeof(rows[0])));

	list.table = RDMAXPORT_TABLE_SETTINGS;
	list.capacity = 2;
	EXPECT(call(RDMAXPORT_IOC_LIST, &list) == 0 && list.count > 2);
	EXPECT(!strcmp(rows[1], "port") && rows[2][0] == (char)0xff);
	list.rows = 8;
	EXPECT(call(RDMAXPORT_IOC_LIST, &list) == EFAULT);
	list.table = 99;
	EXPECT(call(RDMAXPORT_IOC_LIST, &list) == EINVAL && list.header.error[0]);
}

static int start_is_refused(uint32_t test, uint32_t flags, int dmabuf_fd, uint32_t reserved,
			    const char *words)
{
	struct rdmaxport_ioc_start start = {
		.header = { .size = sizeof(start), .flags = flags },
		.peers = { { AF_INET, RDMAXPORT_DIAG_PORT, 0, { 192, 0, 2, 2 } } },
		.test = test,
		.depth = 1,
		.dmabuf_fd = dmabuf_fd,
		.reserved = reserved,
	};

	return call(RDMAXPORT_IOC_START, &start) == EINVAL && strstr(start.header.error, words);
}

static void check_start(void)
{
	const uint32_t verify = RDMAXPORT_TEST_VERIFY, ping = RDMAXPORT_TEST_PING;
	struct rdmaxport_ioc_wait wait = { .header = { sizeof(wait), RDMAXPORT_WAIT_GO } };

	EXPECT(start_is_refused(ping, 0, 0, 1, "not zero"));
	EXPECT(start_is_refused(verify, 0, 1, 0, "not zero"));
	EXPECT(start_is_refused(ping, 1U << 31, 0, 0, "flags"));
	EXPECT(start_is_refused(0, 0, 0, 0, "out of range"));
	EXPECT(start_is_refused(UINT32_MAX, 0, 0, 0, "out of range"));
	EXPECT(start_is_refused(ping, RDMAXPORT_START_DMABUF, 0, 0, "only verify"));
	EXPECT(start_is_refused(verify, RDMAXPORT_START_DEFER, 0, 0, "deferred"));
	EXPECT(start_is_refused(verify, RDMAXPORT_START_DMABUF, -1, 0, "not a dma-buf"));
	EXPECT(start_is_refused(verify, RDMAXPORT_START_DMABUF, fd, 0, "not a dma-buf"));
	EXPECT(call(RDMAXPORT_IOC_WAIT, &wait) == EINVAL);
}

static int run_with_udmabuf(long bytes, char **command)
{
	int memory = memfd_create("test", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct udmabuf_create create = { .memfd = memory, .size = bytes };

	fd = open("/dev/udmabuf", O_RDWR | O_CLOEXEC);
	if (!ftruncate(memory, bytes) && !fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK) &&
	    dup2(ioctl(fd, UDMABUF_CREATE, &create), 9) == 9)
		execvp(command[0], command);
	perror("ioctl-check");
	return 125;
}

int main(int argc, char **argv)
{
	if (argc > 2)
		return run_with_udmabuf(atol(argv[1]), argv + 2);

	fd = open("/dev/" RDMAXPORT_CONTROL_DEVICE, O_RDONLY);
	EXPECT(fd >= 0);
	check_set();
	check_list();

	fd = open("/dev/" RDMAXPORT_DIAG_DEVICE, O_RDONLY);
	EXPECT(fd >= 0);
	check_start();
	return !!failures;
}
