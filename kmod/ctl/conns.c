// SPDX-License-Identifier: GPL-2.0
/* The tables of conns, links and counters. No lock is held while rows are copied out. */
#include <linux/slab.h>

#include "ctl/ctl.h"
#include "mr/budget.h"
#include "xport/registry.h"
#include "xport/solo.h"

#define COUNTER_NAME(name) #name,
static const char *const counter_names[] = {
	RDX_COUNTERS(COUNTER_NAME) RDX_GAUGES(COUNTER_NAME)
};

/* Room for any one conn's rows of any table. It is zeroed before each use. */
union scratch {
	struct rdmaxport_row_conn conn;
	struct rdmaxport_row_link links[RDX_MAX_LANES];
	struct rdmaxport_row_counter counters[ARRAY_SIZE(counter_names)];
};

static unsigned int describe_conn(struct rdmaxport_conn *conn, union scratch *scratch)
{
	static const u32 states[] = {
		[RDMAXPORT_CONNECTING] = RDMAXPORT_ROW_CONNECTING,
		[RDMAXPORT_UP] = RDMAXPORT_ROW_UP,
		[RDMAXPORT_DOWN] = RDMAXPORT_ROW_DOWN,
		[RDMAXPORT_LOST] = RDMAXPORT_ROW_LOST,
	};
	struct rdmaxport_row_conn *row = &scratch->conn;

	row->number = conn->number;
	row->age_ms = jiffies64_to_msecs(jiffies - conn->born);
	strscpy_pad(row->profile, conn->profile, sizeof(row->profile));
	rdx_sockaddr_export(&conn->peer, &row->peer);
	row->state = states[conn->state];
	row->flags = conn->accepted ? RDMAXPORT_CONN_ACCEPTED : 0;
	strscpy_pad(row->problem, conn->problem.text, sizeof(row->problem));
	return 1;
}

static void export_link(const struct rdx_link *link, struct rdmaxport_row_link *row)
{
	rdx_source_export(&link->source, &row->source);
	rdx_sockaddr_export(&link->peer, &row->peer);
	row->rail = link->rail;
	row->flags = link->shared ? RDMAXPORT_LINK_SHARED : 0;
	row->sl = link->effect.sl;
	row->dscp = link->effect.dscp;
	row->ack_timeout = link->effect.ack_timeout;
	row->mtu = link->effect.mtu;
	row->min_rnr_timer = link->effect.min_rnr_timer;
}

static unsigned int describe_links(struct rdmaxport_conn *conn, union scratch *scratch)
{
	struct rdmaxport_row_link *row = scratch->links;
	struct rdx_lane *lane;

	rdx_for_each_lane(lane, conn) {
		if (lane->state != RDX_LANE_UP)
			continue;
		export_link(&lane->link, row);
		row->conn = conn->number;
		row->generation = lane->generation;
		row->bytes_fetched = lane->bytes_fetched;
		row->bytes_served = lane->bytes_served;
		row->fabric = lane->fabric;
		row->flags |= (lane == conn->ordered ? RDMAXPORT_LINK_ORDERED : 0) |
			      (rdx_lane_is_stale(lane) ? RDMAXPORT_LINK_STALE : 0);
		row->heartbeat_ms = lane->heartbeat_ms;
		row->buffer_size = lane->frame_size;
		row++;
	}
	return row - scratch->links;
}

/* Adds to the rows, and returns how many of them a conn has. */
static unsigned int describe_counters(u64 number, const union rdx_counters *counters,
				      const union rdx_gauges *gauges, union scratch *scratch)
{
	const unsigned int first_gauge = ARRAY_SIZE(counters->all);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(counter_names); i++) {
		struct rdmaxport_row_counter *row = &scratch->counters[i];

		row->conn = number;
		row->value += i < first_gauge ? counters->all[i] : gauges->all[i - first_gauge];
		row->flags = i < first_gauge ? 0 : RDMAXPORT_COUNTER_GAUGE;
		strscpy(row->name, counter_names[i], sizeof(row->name));
	}
	return first_gauge + (&gauges->host_conns - gauges->all);
}

static void measure_link(const struct rdx_link *link, union rdx_gauges *gauges)
{
	gauges->send_buffers += link->sends.count;
	gauges->receives_posted += link->receives.count;
	gauges->buffer_bytes += (u64)link->sends.size * link->sends.count +
				(u64)link->receives.size * link->receives.count;
}

static union rdx_gauges measure(struct rdmaxport_conn *conn)
{
	union rdx_gauges gauges = { .receive_buffers = conn->window.slot_count };
	struct rdx_lane *lane;

	rdx_for_each_lane(lane, conn) {
		if (lane->state != RDX_LANE_UP)
			continue;
		measure_link(&lane->link, &gauges);
		gauges.memory_regions += lane->mover.stock.count + lane->granter.stock.count;
	}
	return gauges;
}

static unsigned int describe_conn_counters(struct rdmaxport_conn *conn, union scratch *scratch)
{
	union rdx_gauges gauges = measure(conn);

	return describe_counters(conn->number, &conn->counters, &gauges, scratch);
}

static unsigned int describe_solo(struct rdx_solo *solo, union scratch *scratch)
{
	struct rdmaxport_row_conn *row = &scratch->conn;

	row->number = solo->number;
	row->age_ms = jiffies64_to_msecs(jiffies - solo->born);
	strscpy_pad(row->profile, solo->profile, sizeof(row->profile));
	rdx_sockaddr_export(&solo->link.peer, &row->peer);
	row->state = solo->up ? RDMAXPORT_ROW_UP :
		     rdx_link_failed(&solo->link) ? RDMAXPORT_ROW_LOST : RDMAXPORT_ROW_CONNECTING;
	row->flags = RDMAXPORT_CONN_CEPH;
	strscpy_pad(row->problem, solo->problem.text, sizeof(row->problem));
	return 1;
}

static unsigned int describe_solo_link(struct rdx_solo *solo, union scratch *scratch)
{
	struct rdmaxport_row_link *row = scratch->links;
	const struct rdx_link *link = &solo->link;
	struct rdx_settings *present;

	if (!solo->up)
		return 0;
	export_link(link, row);
	row->conn = solo->number;
	row->generation = 1;
	row->fabric = link->settings->rails.rail[link->rail].fabric;
	row->buffer_size = link->shape.buffer_size;
	row->flags |= RDMAXPORT_LINK_ORDERED;

	present = rdx_settings_get(solo->profile);
	if (present->fingerprint != link->settings->fingerprint)
		row->flags |= RDMAXPORT_LINK_STALE;
	rdx_settings_put(present);
	return 1;
}

static unsigned int add_solo_counters(struct rdx_solo *solo, u64 number, union scratch *scratch)
{
	union rdx_gauges gauges = { .host_conns = !number };

	if (solo->up)
		measure_link(&solo->link, &gauges);
	return describe_counters(number, &solo->counters, &gauges, scratch);
}

static unsigned int describe_solo_counters(struct rdx_solo *solo, union scratch *scratch)
{
	return add_solo_counters(solo, solo->number, scratch);
}

static void add_solo_totals(union scratch *scratch)
{
	const union rdx_gauges none = {};
	struct rdx_solo *solo = NULL;

	rdx_solos_lock();
	describe_counters(0, rdx_solos_past(), &none, scratch);
	while ((solo = rdx_solo_next(solo))) {
		spin_lock_bh(&solo->lock);
		add_solo_counters(solo, 0, scratch);
		spin_unlock_bh(&solo->lock);
	}
	rdx_solos_unlock();
}

static void list_totals(struct rdx_rows *rows, union scratch *scratch)
{
	union rdx_gauges gauges = {
		.shared_receives = rdx_shared_buffers(),
		.memory_bytes = rdx_budget_used(),
	};
	const struct rdmaxport_row_counter allocations = {
		.value = rdx_budget_allocations(),
		.name = "allocations",
	};
	struct rdmaxport_conn *conn;

	rdx_registry_lock();
	describe_counters(0, rdx_registry_past(), &gauges, scratch);
	rdx_for_each_conn(conn) {
		spin_lock_bh(&conn->lock);
		gauges = measure(conn);
		gauges.host_conns = 1;
		describe_counters(0, &conn->counters, &gauges, scratch);
		spin_unlock_bh(&conn->lock);
	}
	rdx_registry_unlock();
	add_solo_totals(scratch);
	rdx_rows_put(rows, scratch, sizeof(scratch->counters[0]), ARRAY_SIZE(counter_names));
	rdx_rows_put(rows, &allocations, sizeof(allocations), 1);
}

static bool is_listed(const struct net *net, const char *profile, const struct rdx_rows *rows)
{
	return net_eq(net, rows->net) && (!rows->profile || !strcmp(rows->profile, profile));
}

/* Returns the next conn to list, with a reference, or NULL. It takes over that of @last. */
static struct rdmaxport_conn *next_listed(struct rdmaxport_conn *last, const struct rdx_rows *rows)
{
	struct rdmaxport_conn *conn;

	rdx_registry_lock();
	conn = rdx_registry_after(last);
	while (conn && !is_listed(conn->net, conn->profile, rows))
		conn = rdx_registry_next(conn);
	if (conn)
		kref_get(&conn->kref);
	rdx_registry_unlock();
	if (last)
		rdx_conn_put(last);
	return conn;
}

static void list_each_conn(struct rdx_rows *rows, union scratch *scratch, size_t row_size,
			   unsigned int (*describe)(struct rdmaxport_conn *, union scratch *))
{
	struct rdmaxport_conn *conn = NULL;
	unsigned int count;

	while ((conn = next_listed(conn, rows))) {
		memset(scratch, 0, sizeof(*scratch));
		spin_lock_bh(&conn->lock);
		count = describe(conn, scratch);
		spin_unlock_bh(&conn->lock);
		rdx_rows_put(rows, scratch, row_size, count);
	}
}

static void list_each_solo(struct rdx_rows *rows, union scratch *scratch, size_t row_size,
			   unsigned int (*describe)(struct rdx_solo *, union scratch *))
{
	struct rdx_solo *solo;
	u64 last = 0;

	do {
		unsigned int count = 0;

		memset(scratch, 0, sizeof(*scratch));
		rdx_solos_lock();
		solo = rdx_solo_next(NULL);
		while (solo &&
		       (solo->number <= last || !is_listed(solo->link.net, solo->profile, rows)))
			solo = rdx_solo_next(solo);
		if (solo) {
			last = solo->number;
			spin_lock_bh(&solo->lock);
			count = describe(solo, scratch);
			spin_unlock_bh(&solo->lock);
		}
		rdx_solos_unlock();
		rdx_rows_put(rows, scratch, row_size, count);
	} while (solo);
}

static int list_table(enum rdmaxport_table table, struct rdx_rows *rows, union scratch *scratch)
{
	switch (table) {
	case RDMAXPORT_TABLE_CONNS:
		list_each_conn(rows, scratch, sizeof(scratch->conn), describe_conn);
		list_each_solo(rows, scratch, sizeof(scratch->conn), describe_solo);
		return 0;
	case RDMAXPORT_TABLE_LINKS:
		list_each_conn(rows, scratch, sizeof(scratch->links[0]), describe_links);
		list_each_solo(rows, scratch, sizeof(scratch->links[0]), describe_solo_link);
		return 0;
	case RDMAXPORT_TABLE_COUNTERS:
		list_totals(rows, scratch);
		list_each_conn(rows, scratch, sizeof(scratch->counters[0]), describe_conn_counters);
		list_each_solo(rows, scratch, sizeof(scratch->counters[0]), describe_solo_counters);
		return 0;
	default:
		return -EINVAL;
	}
}

/* Returns -EINVAL for any other table. */
int rdx_conn_table_list(enum rdmaxport_table table, struct rdx_rows *rows)
{
	union scratch *scratch = kzalloc(sizeof(*scratch), GFP_KERNEL);
	int err = scratch ? list_table(table, rows, scratch) : -ENOMEM;

	kfree(scratch);
	return err;
}
