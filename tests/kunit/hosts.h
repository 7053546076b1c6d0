/* SPDX-License-Identifier: GPL-2.0 */
/* Making up hosts and settings for tests. All memory belongs to the test. */
#ifndef TEST_HOSTS_H
#define TEST_HOSTS_H

#include <kunit/test.h>

#include "config/settings.h"
#include "fabric/snapshot.h"

#define V1	RDMAXPORT_TRANSPORT_ROCE_V1
#define V2	RDMAXPORT_TRANSPORT_ROCE_V2
#define IB	RDMAXPORT_TRANSPORT_INFINIBAND
#define IWARP	RDMAXPORT_TRANSPORT_IWARP

#define EXPECT_SAYS(test, error, words) \
	KUNIT_EXPECT_NOT_NULL_MSG(test, strstr((error)->text, words), "it said: %s", (error)->text)

struct in6_addr host_ip(struct kunit *test, const char *text);
struct rdx_snapshot *host_new(struct kunit *test);
struct rdx_port *host_port(struct rdx_snapshot *host, const char *device, u32 number,
			   u32 transports);
struct rdx_source *host_source(struct kunit *test, struct rdx_snapshot *host, int index,
			       enum rdmaxport_transport transport, const char *ip,
			       const char *netdev);
int host_try_settings(struct kunit *test, const char *words, struct rdx_settings **settings,
		      struct rdx_error *error);
struct rdx_settings *host_settings(struct kunit *test, const char *words);

#endif
