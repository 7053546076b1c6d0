// SPDX-License-Identifier: GPL-2.0
/* GID choice, on tables shaped like those of real drivers. */
#include "base/address.h"
#include "fabric/choose.h"
#include "hosts.h"

/* Every address twice, v1 and then v2, with the link-local one first. */
static struct rdx_snapshot *mlx5_host(struct kunit *test)
{
	static const char *const addresses[][2] = {
		{ "fe80::1", "ens1" }, { "192.0.2.1", "ens1" }, { "2001:db8::1", "ens1" },
		{ "198.51.100.1", "ens1.100" },
	};
	struct rdx_snapshot *host = host_new(test);
	struct rdx_port *port = host_port(host, "mlx5_0", 1, BIT(V1) | BIT(V2));

	port->node_guid = 0x0002c90300ab0001;
	strscpy(port->pci, "0000:3b:00.0", sizeof(port->pci));
	for (int i = 0; i < 2 * ARRAY_SIZE(addresses); i++)
		host_source(test, host, i, i % 2 ? V2 : V1, addresses[i / 2][0],
			    addresses[i / 2][1]);

	host_port(host, "mlx5_1", 1, BIT(V1) | BIT(V2));
	host_source(test, host, 2, V1, "203.0.113.1", "ens2");
	host_source(test, host, 3, V2, "203.0.113.1", "ens2");
	return host;
}

static const struct rdx_source *choose(struct kunit *test, const struct rdx_snapshot *host,
				       const char *words, const char *peer, struct rdx_error *error)
{
	struct in6_addr near = host_ip(test, peer);
	struct rdx_source_query query = {
		.settings = host_settings(test, words),
		.family = rdx_ip_family(&near),
		.near = &near,
	};

	query.rail = &query.settings->rails.rail[0];
	return rdx_choose(host, &query, error);
}

static void expect_choice(struct kunit *test, const struct rdx_snapshot *host, const char *words,
			  const char *peer, const char *device, int index)
{
	struct rdx_error error;
	const struct rdx_source *source = choose(test, host, words, peer, &error);

	KUNIT_ASSERT_FALSE_MSG(test, IS_ERR(source), "%s: %s", words, error.text);
	KUNIT_EXPECT_STREQ_MSG(test, &source->port.device[0], device, "%s", words);
	KUNIT_EXPECT_EQ_MSG(test, source->gid_index, index, "%s to %s", words, peer);
}

static void expect_refusal(struct kunit *test, const struct rdx_snapshot *host, const char *words,
			   int err, const char *says)
{
	struct rdx_error error = {};

	KUNIT_EXPECT_EQ_MSG(test, PTR_ERR_OR_ZERO(choose(test, host, words, "192.0.2.2", &error)),
			    err, "%s", words);
	EXPECT_SAYS(test, &error, says);
}

static void mlx5_goes_by_subnet_and_version(struct kunit *test)
{
	const struct rdx_snapshot *host = mlx5_host(test);

	expect_choice(test, host, "", "192.0.2.2", "mlx5_0", 3);
	expect_choice(test, host, "", "198.51.100.2", "mlx5_0", 7);
	expect_choice(test, host, "", "203.0.113.2", "mlx5_1", 3);
	expect_choice(test, host, "", "2001:db8:9::2", "mlx5_0", 5);
	expect_choice(test, host, "", "fe80::2", "mlx5_0", 1);
	expect_choice(test, host, "roce_version=v1", "192.0.2.2", "mlx5_0", 2);
	expect_choice(test, host, "gid_index=6", "192.0.2.2", "mlx5_0", 6);
	expect_choice(test, host, "gid_index=3", "203.0.113.2", "mlx5_1", 3);
	expect_choice(test, host, "local_gid=198.51.100.1", "192.0.2.2", "mlx5_0", 7);
	expect_choice(test, host, "local_gid=198.51.100.1;roce_version=v1", "192.0.2.2", "mlx5_0",
		      6);
}

static void every_way_to_name_a_device(struct kunit *test)
{
	const struct rdx_snapshot *host = mlx5_host(test);

	expect_choice(test, host, "device=mlx5_1", "192.0.2.2", "mlx5_1", 3);
	expect_choice(test, host, "device=ens2", "192.0.2.2", "mlx5_1", 3);
	expect_choice(test, host, "device=ens1.100", "192.0.2.2", "mlx5_0", 7);
	expect_choice(test, host, "device=ens1", "198.51.100.2", "mlx5_0", 7);
	expect_choice(test, host, "device=198.51.100.1", "192.0.2.2", "mlx5_0", 7);
	expect_choice(test, host, "device=203.0.113.0/24", "192.0.2.2", "mlx5_1", 3);
	expect_choice(test, host, "device=0002:c903:00ab:0001", "203.0.113.2", "mlx5_0", 3);
	expect_choice(test, host, "device=3b:00.0", "203.0.113.2", "mlx5_0", 3);
}

static void mlx5_refusals(struct kunit *test)
{
	const struct rdx_snapshot *host = mlx5_host(test);

	expect_refusal(test, host, "gid_index=2;roce_version=v2", -ENXIO,
		       "roce_version=v2 contradicts gid_index=2");
	expect_refusal(test, host, "gid_index=3;local_gid=198.51.100.1", -ENXIO,
		       "local_gid=198.51.100.1 contradicts gid_index=3");
	expect_refusal(test, host, "device=mlx5_9", -ENXIO,
		       "there are mlx5_0 port 1 (ens1), mlx5_1 port 1 (ens2)");
	expect_refusal(test, host, "device=mlx5_0;port=2", -EINVAL, "mlx5_0 has no port 2");
	expect_refusal(test, host, "gid_index=256", -EINVAL, "past the end of a table of 256");
	expect_refusal(test, host, "gid_index=1", -ENXIO, "no IPv4 address");
}

static void irdma_has_v2_alone(struct kunit *test)
{
	struct rdx_snapshot *host = host_new(test);

	host_port(host, "irdma0", 1, BIT(V2));
	host_source(test, host, 0, V2, "fe80::1", "ens3");
	host_source(test, host, 1, V2, "192.0.2.1", "ens3");

	expect_choice(test, host, "device=irdma0", "192.0.2.2", "irdma0", 1);
	expect_refusal(test, host, "gid_index=3", -ENXIO, "gid_index=3 is an empty slot");
	expect_refusal(test, host, "roce_version=v1", -EINVAL,
		       "GID 0 = fe80::1 (RoCE v2, ens3), GID 1 = 192.0.2.1 (RoCE v2, ens3)");
}

static void no_falling_back_on_link_local(struct kunit *test)
{
	struct rdx_snapshot *host = host_new(test);
	struct rdx_error error;

	host_port(host, "bnxt_re0", 1, BIT(V2));
	host_source(test, host, 0, V2, "fe80::1", "ens4");

	KUNIT_EXPECT_TRUE(test, IS_ERR(choose(test, host, "", "2001:db8::2", &error)));
	EXPECT_SAYS(test, &error, "no IPv6 address");
}

static void infiniband_has_gids_apart_from_addresses(struct kunit *test)
{
	struct rdx_snapshot *host = host_new(test);

	host_port(host, "mlx4_0", 1, BIT(IB))->active = false;
	host_source(test, host, 0, IB, "198.51.100.1", "ib0")->gid = host_ip(test, "fe80::2:c903:0:1");
	host_port(host, "mlx4_0", 2, BIT(IB));
	host_source(test, host, 0, IB, "192.0.2.1", "ib1")->gid = host_ip(test, "fe80::2:c903:0:2");

	KUNIT_EXPECT_PTR_EQ(test, &host->sources[1],
			    choose(test, host, "device=mlx4_0", "203.0.113.2", NULL));
	KUNIT_EXPECT_PTR_EQ(test, &host->sources[0],
			    choose(test, host, "port=1", "192.0.2.2", NULL));
	KUNIT_EXPECT_PTR_EQ(test, &host->sources[0],
			    choose(test, host, "local_gid=fe80::2:c903:0:1;sl=3", "192.0.2.2",
				   NULL));
	expect_refusal(test, host, "roce_version=v2", -EINVAL, "fe80::2:c903:0:1 (InfiniBand, ib0)");
}

static void holes_are_passed_over(struct kunit *test)
{
	struct rdx_snapshot *host = host_new(test);

	host_port(host, "mlx5_2", 1, BIT(V1) | BIT(V2));
	host_port(host, "mlx5_3", 1, BIT(V1) | BIT(V2));
	host_source(test, host, 14, V1, "192.0.2.1", "net1");
	host_source(test, host, 201, V2, "192.0.2.1", "net1");

	expect_choice(test, host, "", "192.0.2.2", "mlx5_3", 201);
	expect_choice(test, host, "gid_index=14", "192.0.2.2", "mlx5_3", 14);
	expect_refusal(test, host, "gid_index=3", -ENXIO, "GID 14 = 192.0.2.1 (RoCE v1, net1)");
	expect_refusal(test, host, "device=mlx5_2", -ENXIO, "no address in this network namespace");
}

static void iwarp_refuses_what_it_lacks(struct kunit *test)
{
	struct rdx_snapshot *host = host_new(test);

	host_port(host, "cxgb4_0", 1, BIT(IWARP));
	host_source(test, host, RDMAXPORT_UNKNOWN, IWARP, "192.0.2.1", "ens5");

	expect_choice(test, host, "device=ens5;dscp=26", "192.0.2.2", "cxgb4_0", RDMAXPORT_UNKNOWN);
	expect_refusal(test, host, "sl=3", -EINVAL, "iWARP has no service levels");
	expect_refusal(test, host, "gid_index=0", -EINVAL, "iWARP has no GIDs");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(mlx5_goes_by_subnet_and_version),
	KUNIT_CASE(every_way_to_name_a_device),
	KUNIT_CASE(mlx5_refusals),
	KUNIT_CASE(irdma_has_v2_alone),
	KUNIT_CASE(no_falling_back_on_link_local),
	KUNIT_CASE(infiniband_has_gids_apart_from_addresses),
	KUNIT_CASE(holes_are_passed_over),
	KUNIT_CASE(iwarp_refuses_what_it_lacks),
	{}
};

static struct kunit_suite suite = { .name = "choose", .test_cases = cases };

kunit_test_suite(suite);
