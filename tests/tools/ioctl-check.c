// SPDX-License-Identifier: GPL-2.0
/* The rules of the ioctl ABI, as a program that is older, newer or wrong would meet them. */
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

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

int main(void)
{
	fd = open("/dev/" RDMAXPORT_CONTROL_DEVICE, O_RDONLY);
	EXPECT(fd >= 0);
	check_set();
	check_list();
	return !!failures;
}
