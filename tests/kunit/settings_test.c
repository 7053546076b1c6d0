// SPDX-License-Identifier: GPL-2.0
/* The settings parser: spellings that it takes, and what it says of those that it does not. */
#include "config/access.h"
#include "hosts.h"

static void defaults_are_the_tables(struct kunit *test)
{
	const struct rdx_settings *settings = host_settings(test, "");

#define EXPECT_DEFAULT(key, type, least, greatest, initial, ...) \
	KUNIT_EXPECT_STREQ(test, &settings->text[RDX_SETTING_##key][0], initial);
	RDMAXPORT_SETTINGS(EXPECT_DEFAULT)
	KUNIT_EXPECT_EQ(test, settings->dscp, RDX_AUTO);
	KUNIT_EXPECT_EQ(test, settings->rails.count, 1);
	KUNIT_EXPECT_EQ(test, settings->rails.rail[0].port, RDX_AUTO);
}

static const struct {
	const char *given;
	enum rdx_setting key;
	const char *canonical;
} spellings[] = {
	{ "dscp=26", RDX_SETTING_dscp, "26" },
	{ "dscp= 026\r\n", RDX_SETTING_dscp, "26" },
	{ "dscp=0x1a", RDX_SETTING_dscp, "26" },
	{ "dscp=AF31", RDX_SETTING_dscp, "26" },
	{ "dscp=cs3", RDX_SETTING_dscp, "24" },
	{ "dscp=ef", RDX_SETTING_dscp, "46" },
	{ "tos=106", RDX_SETTING_dscp, "26" },
	{ "dscp=1;dscp=Auto", RDX_SETTING_dscp, "auto" },
	{ "roce_version=2", RDX_SETTING_roce_version, "v2" },
	{ "roce_version=V1", RDX_SETTING_roce_version, "v1" },
	{ "local_gid=0000:0000:0000:0000:0000:ffff:c000:0201", RDX_SETTING_local_gid, "192.0.2.1" },
	{ "local_gid=::ffff:192.0.2.1", RDX_SETTING_local_gid, "192.0.2.1" },
	{ "local_gid=FE80:0:0:0:0:0:0:1", RDX_SETTING_local_gid, "fe80::1" },
	{ "ecn=2", RDX_SETTING_ecn, "2" },
	{ "device=mlx5_0", RDX_SETTING_device, "mlx5_0" },
	{ "device=eth0.100", RDX_SETTING_device, "eth0.100" },
	{ "device=192.0.2.0/24", RDX_SETTING_device, "192.0.2.0/24" },
	{ "device=192.0.2.7/32", RDX_SETTING_device, "192.0.2.7" },
	{ "device=2001:DB8::/48", RDX_SETTING_device, "2001:db8::/48" },
	{ "device=0x0002C90300AB0001", RDX_SETTING_device, "0002:c903:00ab:0001" },
	{ "device=0002:C903:00AB:0001", RDX_SETTING_device, "0002:c903:00ab:0001" },
	{ "device=3B:00.1", RDX_SETTING_device, "0000:3b:00.1" },
	{ "rails=mlx5_0/1/4  mlx5_1/1/0, ib0", RDX_SETTING_rails, "mlx5_0/1/4,mlx5_1/1,ib0" },
	{ "rails=[192.0.2.0/24]/auto/2,192.0.2.9", RDX_SETTING_rails,
	  "[192.0.2.0/24]/auto/2,[192.0.2.9]" },
	{ "loss_timeout_ms=NEVER", RDX_SETTING_loss_timeout_ms, "never" },
	{ "buffer_size=131072", RDX_SETTING_buffer_size, "128K" },
	{ "buffer_size=1024kb", RDX_SETTING_buffer_size, "1M" },
	{ "memory_limit=3GiB", RDX_SETTING_memory_limit, "3G" },
	{ "memory_limit=1536m", RDX_SETTING_memory_limit, "1536M" },
	{ "memory_limit=1T", RDX_SETTING_memory_limit, "1T" },
	{ "allow=ANY", RDX_SETTING_allow, "any" },
	{ "allow=192.0.2.0/24, 2001:DB8::/32 ::ffff:198.51.100.7/128", RDX_SETTING_allow,
	  "192.0.2.0/24,2001:db8::/32,198.51.100.7" },
	{ "key=None", RDX_SETTING_key, "none" },
	{ "key=Old.1 NONE,new", RDX_SETTING_key, "Old.1,none,new" },
	{ "srq=ON", RDX_SETTING_srq, "on" },
	{ "srq=yes", RDX_SETTING_srq, "on" },
	{ "srq=True", RDX_SETTING_srq, "on" },
	{ "srq=1", RDX_SETTING_srq, "on" },
	{ "srq=0", RDX_SETTING_srq, "off" },
	{ "log_level=Debug", RDX_SETTING_log_level, "debug" },
	{ "log_level=warning", RDX_SETTING_log_level, "warn" },
	{ "roce_version=RoCEv2", RDX_SETTING_roce_version, "v2" },
	{ "roce_version=IB/RoCE v1", RDX_SETTING_roce_version, "v1" },
	{ "rail_policy=round_robin", RDX_SETTING_rail_policy, "round-robin" },
	{ "rail_policy=FirstFit", RDX_SETTING_rail_policy, "first-fit" },
	{ "rails=mlx5_0:1,mlx5_1:2", RDX_SETTING_rails, "mlx5_0/1,mlx5_1/2" },
	{ "heartbeat_ms=500ms", RDX_SETTING_heartbeat_ms, "500" },
	{ "heartbeat_ms=1s", RDX_SETTING_heartbeat_ms, "1000" },
	{ "loss_timeout_ms=1.5 min", RDX_SETTING_loss_timeout_ms, "90000" },
	{ "loss_timeout_ms=-1", RDX_SETTING_loss_timeout_ms, "never" },
	{ "polling_us=2ms", RDX_SETTING_polling_us, "2000" },
	{ "buffer_size=0x10000", RDX_SETTING_buffer_size, "64K" },
	{ "memory_limit=1.5G", RDX_SETTING_memory_limit, "1536M" },
	{ "mtu=1024", RDX_SETTING_mtu, "1024" },
};

#define NAME(key, ...) #key,
static const char *const names[] = { RDMAXPORT_SETTINGS(NAME) };

static void spellings_become_canonical(struct kunit *test)
{
	for (int i = 0; i < ARRAY_SIZE(spellings); i++) {
		struct rdx_settings *settings = host_settings(test, spellings[i].given);
		const char *text = settings->text[spellings[i].key];
		struct rdx_error error;

		KUNIT_EXPECT_STREQ(test, text, spellings[i].canonical);
		/* What is printed can be fed back in. */
		KUNIT_EXPECT_EQ(test,
				rdx_settings_parse(settings, names[spellings[i].key],
						   spellings[i].canonical, &error),
				spellings[i].key);
		KUNIT_EXPECT_STREQ(test, text, spellings[i].canonical);
	}
}

static void refusals_name_the_cause(struct kunit *test)
{
	static const char *const cases[][2] = {
		{ "dscp=64", "0 to 63" },
		{ "buffer_size=8K", "use 9K to 1M" },
		{ "buffer_size=10000", "a multiple of 1K" },
		{ "buffer_size=16Ki", "not valid" },
		{ "memory_limit=16777217T", "not valid" },
		{ "memory_limit=G", "not valid" },
		{ "srq=2", "auto, on or off" },
		{ "mtu=1500", "1024, 2048 or 4096" },
		{ "heartbeat_ms=20500us", "not valid" },
		{ "heartbeat_ms=999999h", "not valid" },
		{ "dscp=1s", "not valid" },
		{ "memory_limit=1.3G", "not valid" },
		{ "allow=eth0", "'eth0' is not an IP address or a subnet" },
		{ "allow=any,192.0.2.1", "'any' is not" },
		{ "allow=192.0.2.1/24", "beyond its prefix" },
		{ "allow=192.0.2.0/33", "not an IP address or a subnet" },
		{ "allow=192.0.2.10-192.0.2.20", "not an IP address or a subnet" },
		{ "allow=2001:db8::1-2001:db8::9", "not an IP address or a subnet" },
		{ "allow=192.0.2.2:7471", "not an IP address or a subnet" },
		{ "allow=192.0.2.2x", "not an IP address or a subnet" },
		{ "allow=192.0.2.2.5", "not an IP address or a subnet" },
		{ "device=192.0.2.1,198.51.100.1", "several devices go in rails" },
		{ "device=fe80::1%eth1", "has '%eth1' after its address" },
		{ "rails=192.0.2.1+198.51.100.1", "after its address" },
		{ "local_gid=192.0.2.1,198.51.100.1", "not valid" },
		{ "local_gid=192.0.2.1/24", "not valid" },
		{ "allow=,", "empty" },
		{ "allow=::1 ::2 ::3 ::4 ::5 ::6 ::7 ::8 ::9 ::a ::b ::c ::d ::e ::f ::10 ::11",
		  "16" },
		{ "key=a,b,c", "at most 2" },
		{ "key=a,a", "listed twice" },
		{ "key=0123456789abcdef0123456789abcdef", "not its secret" },
		{ "dscp=96", "96 is a ToS byte, and means dscp=24" },
		{ "dscp=-1", "dscp=-1 is not valid" },
		{ "dscp=af51", "not valid" },
		{ "dscp=26x", "not valid" },
		{ "dscp=4294967322", "not valid" },
		{ "dscp=", "has no value" },
		{ "tos=256", "0 to 255" },
		{ "sl=16", "0 to 15" },
		{ "port=0", "1 to 255" },
		{ "roce_version=1", "ambiguous" },
		{ "heartbeat_ms=auto", "20 to 60000" },
		{ "local_gid=::", "not valid" },
		{ "local_gid=192.0.2", "not valid" },
		{ "device=192.0.2.256", "not a device name" },
		{ "device=192.0.2.0/33", "prefix length from 0 to 32" },
		{ "device=mlx5_0/1", "write device=mlx5_0 port=1" },
		{ "device=mlx5_0:1", "write device=mlx5_0 port=1" },
		{ "device=a\033[2Jb", "byte 0x1b" },
		{ "device=\xe2\x80\x9cmlx5_0\xe2\x80\x9d", "byte 0xe2" },
		{ "colour\n=red", "no setting 'colour\\n'" },
		{ "rails=a/0", "port of a" },
		{ "rails=a/1/x", "fabric of a" },
		{ "rails=a/1/2/3", "fabric of a" },
		{ "rails=a/1,a/1/2", "listed twice" },
		{ "rails=a,b,c,d,e,f,g,h,i", "at most 8" },
		{ "rails=192.0.2.0/24", "could be a subnet or a port" },
		{ "rails=[192.0.2.0/24", "[subnet]/port/fabric" },
		{ "rails=,", "empty" },
		{ "rails=a,b,c;links_per_rail=3", "makes 9 links" },
		{ "rails=a,b;device=a", "device=a contradicts rails=a,b" },
		{ "rails=a,b;local_gid=192.0.2.1", "local_gid=192.0.2.1 contradicts rails=a,b" },
	};
	struct rdx_settings *settings;
	struct rdx_error error;

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		error.text[0] = '\0';
		KUNIT_EXPECT_EQ_MSG(test, host_try_settings(test, cases[i][0], &settings, &error),
				    -EINVAL, "%s", cases[i][0]);
		EXPECT_SAYS(test, &error, cases[i][1]);
	}
}

static void only_link_settings_change_the_fingerprint(struct kunit *test)
{
	u32 plain = host_settings(test, "dscp=26")->fingerprint;

	KUNIT_EXPECT_EQ(test, plain, host_settings(test, "tos=104;log_level=debug")->fingerprint);
	KUNIT_EXPECT_NE(test, plain, host_settings(test, "dscp=10")->fingerprint);
	KUNIT_EXPECT_NE(test, plain, host_settings(test, "dscp=26;device=a")->fingerprint);
}

static bool allows(struct kunit *test, const char *words, const char *address)
{
	struct in6_addr ip = host_ip(test, address);

	return rdx_subnets_hold(&host_settings(test, words)->allow, &ip);
}

static void subnets_keep_to_their_prefix_and_family(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, allows(test, "", "2001:db8::1"));
	KUNIT_EXPECT_TRUE(test, allows(test, "allow=::1,192.0.2.0/25", "192.0.2.127"));
	KUNIT_EXPECT_FALSE(test, allows(test, "allow=::1,192.0.2.0/25", "192.0.2.128"));
	KUNIT_EXPECT_TRUE(test, allows(test, "allow=0.0.0.0/0", "192.0.2.1"));
	KUNIT_EXPECT_FALSE(test, allows(test, "allow=0.0.0.0/0", "2001:db8::1"));
	KUNIT_EXPECT_TRUE(test, allows(test, "allow=::/0", "2001:db8::1"));
	KUNIT_EXPECT_FALSE(test, allows(test, "allow=::/0", "192.0.2.1"));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(defaults_are_the_tables),
	KUNIT_CASE(spellings_become_canonical),
	KUNIT_CASE(refusals_name_the_cause),
	KUNIT_CASE(subnets_keep_to_their_prefix_and_family),
	KUNIT_CASE(only_link_settings_change_the_fingerprint),
	{}
};

static struct kunit_suite suite = { .name = "settings", .test_cases = cases };

kunit_test_suite(suite);
