/* SPDX-License-Identifier: GPL-2.0 */
/* Settings as values, and the parser that makes them from text. */
#ifndef RDX_SETTINGS_H
#define RDX_SETTINGS_H

#include <linux/in6.h>
#include <linux/kref.h>
#include <linux/types.h>

#include "config/why.h"
#include "rdmaxport_settings.h"

#define RDX_AUTO	(-1)
#define RDX_NEVER	(-2)
#define RDX_MAX_RAILS	8
#define RDX_MAX_SUBNETS	16
#define RDX_MAX_KEY_NAMES 2
/* The most that a send queue holds besides its send_buffers. */
#define RDX_OTHER_REQUESTS 95

/* Another way to write dscp. It is not stored. */
#define RDX_TOS_KEY	"tos"
/* Among the names of keys, it lets in peers that share none. */
#define RDX_NO_KEY	"none"

#define RDX_KEY_ENUM(key, ...) RDX_KEY_##key,
enum rdx_key {
	RDMAXPORT_SETTINGS(RDX_KEY_ENUM)
	RDX_KEYS
};

/* Each includes the next. */
enum rdx_reach {
	RDX_REACH_PLACE,
	RDX_REACH_LINK,
	RDX_REACH_CONN,
	RDX_REACH_HOST,
};

enum rdx_policy {
	RDX_POLICY_LEAST_LOADED,
	RDX_POLICY_ROUND_ROBIN,
	RDX_POLICY_FIRST_FIT,
	RDX_POLICY_NEAREST,
};

enum rdx_level {
	RDX_LOG_ERROR,
	RDX_LOG_WARN,
	RDX_LOG_INFO,
	RDX_LOG_DEBUG,
};

enum rdx_selector_kind {
	RDX_SELECT_ANY,
	RDX_SELECT_NAME,
	RDX_SELECT_SUBNET,
	RDX_SELECT_GUID,
	RDX_SELECT_PCI,
};

/* A way to name a device. IPv4 subnets are held as IPv4-mapped IPv6 ones. */
struct rdx_selector {
	enum rdx_selector_kind kind;
	char text[RDMAXPORT_DEVICE_SIZE];
	struct in6_addr subnet;
	u8 prefix_len;
	u64 guid;
};

struct rdx_rail {
	struct rdx_selector device;
	int port;
	u16 fabric;
};

struct rdx_rails {
	unsigned int count;
	struct rdx_rail rail[RDX_MAX_RAILS];
};

/* With none, it holds every address. */
struct rdx_subnets {
	unsigned int count;
	struct {
		struct in6_addr network;
		u8 prefix_len;
	} subnet[RDX_MAX_SUBNETS];
};

struct rdx_key_names {
	bool optional;
	unsigned int count;
	char name[RDX_MAX_KEY_NAMES][RDMAXPORT_NAME_SIZE];
};

/* One profile at one moment. It never changes once it is shared. */
struct rdx_settings {
	struct kref kref;
	/* Differs when links would be made differently. */
	u32 fingerprint;

	struct rdx_selector device;
	int port;
	int gid_index;
	struct in6_addr local_gid;	/* all zeros for auto */
	int roce_version;		/* enum rdmaxport_transport, or RDX_AUTO */
	int sl;
	int dscp;
	struct rdx_rails rails;		/* at least one, after rdx_settings_finish() */
	int rail_policy;
	int buffer_size;		/* in KiB */
	int send_buffers;
	int receive_buffers;
	int receive_queue_len;
	int srq;			/* 0, 1 or RDX_AUTO */
	int polling_us;
	int memory_limit;		/* in KiB */
	int max_conns;
	int heartbeat_ms;
	int loss_timeout_ms;
	int ack_timeout;
	int min_rnr_timer;
	struct rdx_subnets allow;
	struct rdx_key_names key;
	int log_level;

	/* Each value in its one canonical spelling. */
	char text[RDX_KEYS][RDMAXPORT_VALUE_SIZE];
	u8 origin[RDX_KEYS];
};

const char *rdx_key_name(enum rdx_key key);
enum rdx_reach rdx_key_reach(enum rdx_key key);
void rdx_settings_init(struct rdx_settings *settings);
bool rdx_size_parse(const char *text, u64 *bytes);
int rdx_key_find(const char *name, struct rdx_why *why);
int rdx_settings_parse(struct rdx_settings *settings, const char *name, const char *value,
		       struct rdx_why *why);
int rdx_settings_finish(struct rdx_settings *settings, struct rdx_why *why);
bool rdx_settings_differ(const struct rdx_settings *a, const struct rdx_settings *b,
			 enum rdx_reach reach);
void rdx_settings_tos(const struct rdx_settings *settings, char *text);

#endif
