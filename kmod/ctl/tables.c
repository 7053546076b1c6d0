// SPDX-License-Identifier: GPL-2.0
/*
 * The tables that anyone may read. Rows are gathered in kernel memory and copied out
 * with no lock held, so that a reader whose pages are slow to come holds up nobody.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "ctl/ctl.h"
#include "fabric/bind.h"
#include "mr/budget.h"
#include "xport/registry.h"

#define COUNTER_NAME(name) #name,
static const char *const counter_names[] = {
	RDX_COUNTERS(COUNTER_NAME) RDX_GAUGES(COUNTER_NAME)
};

/* Room for any one conn's rows of any table. It is zeroed before each use. */
union scratch {
	struct rdmaxport_row_profile profiles[RDX_MAX_PROFILES];
	struct rdmaxport_row_setting setting;
	struct rdmaxport_row_source source;
	struct rdmaxport_row_conn conn;
	struct rdmaxport_row_link links[RDX_MAX_LANES];
	struct rdmaxport_row_counter counters[ARRAY_SIZE(counter_names)];
};

static void put_rows(struct rdx_rows *rows, const void *first, size_t size, unsigned int count)
{
	size_t known = min_t(size_t, size, rows->row_size);

	for (; count--; first += size, rows->count++) {
		void __user *to = rows->to + (size_t)rows->count * rows->row_size;

		if (rows->count < rows->capacity && !rows->error &&
		    (copy_to_user(to, first, known) ||
		     clear_user(to + known, rows->row_size - known)))
			rows->error = -EFAULT;
	}
}

static void list_settings(struct rdx_rows *rows, const struct rdx_settings *settings,
			  struct rdmaxport_row_setting *row)
{
	/* A profile with nothing of its own has the snapshot of "default". */
	bool borrowed = rows->profile && !rdx_profile_exists(rows->profile);
	int index;

	for (index = 0; index <= RDX_KEYS; index++) {
		enum rdx_key key = index < RDX_KEYS ? index : RDX_KEY_dscp;

		memset(row, 0, sizeof(*row));
		if (index < RDX_KEYS) {
			strscpy(row->key, rdx_key_name(key), sizeof(row->key));
			strscpy(row->value, settings->text[key], sizeof(row->value));
		} else {
			strscpy(row->key, RDX_TOS_KEY, sizeof(row->key));
			rdx_settings_tos(settings, row->value);
			row->flags = RDMAXPORT_SETTING_ALIAS;
		}
		row->origin = borrowed && settings->origin[key] ? RDMAXPORT_ORIGIN_INHERITED :
								  settings->origin[key];
		put_rows(rows, row, sizeof(*row), 1);
	}
}

static void export_source(const struct rdx_source *source, struct rdmaxport_ioc_source *out)
{
	union rdx_sockaddr address;

	strscpy_pad(out->device, source->port.device, sizeof(out->device));
	strscpy_pad(out->netdev, source->netdev, sizeof(out->netdev));
	rdx_sockaddr_set(&address, &source->ip, 0, source->ifindex);
	rdx_sockaddr_export(&address, &out->address);
	memcpy(out->gid, &source->gid, sizeof(out->gid));
	out->port = source->port.number;
	out->gid_index = source->gid_index;
	out->transport = source->transport;
}

/* Writes a row for the source that the wish leads to, or for the lack of one. */
static int describe_wish(struct rdx_rows *rows, const struct rdx_survey *survey,
			 const struct rdx_wish *wish, struct rdmaxport_row_source *row)
{
	struct rdx_why why;
	const struct rdx_source *chosen = rdx_choose(survey, wish, &why);
	int err = PTR_ERR_OR_ZERO(chosen);
	struct rdx_source source;

	memset(row, 0, sizeof(*row));
	row->rail = wish->rail - wish->settings->rails.rail;
	row->fabric = wish->rail->fabric;
	if (!err) {
		source = *chosen;
		err = rdx_bind_trial(rows->net, wish->settings, &source, &why);
	}
	if (err)
		strscpy_pad(row->problem, why.text, sizeof(row->problem));
	else
		export_source(&source, &row->source);
	return err;
}

static int list_sources(struct rdx_rows *rows, const struct rdx_settings *settings,
			struct rdmaxport_row_source *row)
{
	struct rdx_survey survey;
	unsigned int rail, i;

	if (rdx_survey_take(&survey, rows->net))
		return -ENOMEM;

	for (rail = 0; rail < settings->rails.count; rail++) {
		struct rdx_wish wish = { .settings = settings,
					 .rail = &settings->rails.rail[rail] };
		u32 before = rows->count;

		for (i = 0; i < survey.port_count; i++) {
			wish.device = survey.ports[i].device;
			wish.port = survey.ports[i].number;
			if (!describe_wish(rows, &survey, &wish, row))
				put_rows(rows, row, sizeof(*row), 1);
		}
		if (rows->count == before) {
			wish.device = NULL;
			describe_wish(rows, &survey, &wish, row);
			put_rows(rows, row, sizeof(*row), 1);
		}
	}
	rdx_survey_free(&survey);
	return 0;
}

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

static unsigned int describe_links(struct rdmaxport_conn *conn, union scratch *scratch)
{
	struct rdmaxport_row_link *row = scratch->links;
	struct rdx_lane *lane;

	rdx_for_each_lane(lane, conn) {
		const struct rdx_link *link = &lane->link;

		if (lane->state != RDX_LANE_UP)
			continue;
		row->conn = conn->number;
		row->generation = lane->generation;
		row->bytes_fetched = lane->bytes_fetched;
		row->bytes_served = lane->bytes_served;
		export_source(&link->source, &row->source);
		rdx_sockaddr_export(&link->peer, &row->peer);
		row->rail = link->rail;
		row->fabric = lane->fabric;
		row->flags = (lane == conn->ordered ? RDMAXPORT_LINK_ORDERED : 0) |
			     (rdx_lane_is_stale(lane) ? RDMAXPORT_LINK_STALE : 0) |
			     (link->shared ? RDMAXPORT_LINK_SHARED : 0);
		row->heartbeat_ms = lane->heartbeat_ms;
		row->sl = link->effect.sl;
		row->dscp = link->effect.dscp;
		row->ack_timeout = link->effect.ack_timeout;
		row->mtu = link->effect.mtu;
		row->buffer_size = lane->frame_size;
		row->min_rnr_timer = link->effect.min_rnr_timer;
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

static union rdx_gauges measure(struct rdmaxport_conn *conn)
{
	union rdx_gauges gauges = { .receive_buffers = conn->window.slot_count };
	struct rdx_lane *lane;

	rdx_for_each_lane(lane, conn) {
		const struct rdx_link *link = &lane->link;

		if (lane->state != RDX_LANE_UP)
			continue;
		gauges.send_buffers += link->sends.count;
		gauges.receives_posted += link->receives.count;
		gauges.buffer_bytes += (u64)link->shape.buffer_size *
				       (link->sends.count + link->receives.count);
		gauges.memory_regions += lane->mover.stock.count + lane->granter.stock.count;
	}
	return gauges;
}

static unsigned int describe_conn_counters(struct rdmaxport_conn *conn, union scratch *scratch)
{
	union rdx_gauges gauges = measure(conn);

	return describe_counters(conn->number, &conn->counters, &gauges, scratch);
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
	put_rows(rows, scratch, sizeof(scratch->counters[0]), ARRAY_SIZE(counter_names));
	put_rows(rows, &allocations, sizeof(allocations), 1);
}

static bool is_listed(const struct rdmaxport_conn *conn, const struct rdx_rows *rows)
{
	return net_eq(conn->net, rows->net) &&
	       (!rows->profile || !strcmp(rows->profile, conn->profile));
}

/* Returns the next conn to list, with a reference, or NULL. It takes over that of @last. */
static struct rdmaxport_conn *next_listed(struct rdmaxport_conn *last, const struct rdx_rows *rows)
{
	struct rdmaxport_conn *conn;

	rdx_registry_lock();
	conn = rdx_registry_after(last);
	while (conn && !is_listed(conn, rows))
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
		put_rows(rows, scratch, row_size, count);
	}
}

static int list_table(enum rdmaxport_table table, struct rdx_rows *rows,
		      const struct rdx_settings *settings, union scratch *scratch)
{
	switch (table) {
	case RDMAXPORT_TABLE_PROFILES:
		put_rows(rows, scratch, sizeof(scratch->profiles[0]),
			 rdx_profile_list(scratch->profiles));
		return 0;
	case RDMAXPORT_TABLE_SETTINGS:
		list_settings(rows, settings, &scratch->setting);
		return 0;
	case RDMAXPORT_TABLE_SOURCES:
		return list_sources(rows, settings, &scratch->source);
	case RDMAXPORT_TABLE_CONNS:
		list_each_conn(rows, scratch, sizeof(scratch->conn), describe_conn);
		return 0;
	case RDMAXPORT_TABLE_LINKS:
		list_each_conn(rows, scratch, sizeof(scratch->links[0]), describe_links);
		return 0;
	case RDMAXPORT_TABLE_COUNTERS:
		list_totals(rows, scratch);
		list_each_conn(rows, scratch, sizeof(scratch->counters[0]), describe_conn_counters);
		return 0;
	default:
		return -EINVAL;
	}
}

int rdx_table_list(enum rdmaxport_table table, struct rdx_rows *rows, struct rdx_why *why)
{
	struct rdx_settings *settings = rdx_settings_get(rows->profile ?: RDX_DEFAULT_PROFILE);
	union scratch *scratch = kzalloc(sizeof(*scratch), GFP_KERNEL);
	int err = scratch ? list_table(table, rows, settings, scratch) : -ENOMEM;

	kfree(scratch);
	rdx_settings_put(settings);
	if (err == -EINVAL)
		return rdx_refuse(why, err, "this module has no table %u", table);
	if (err)
		return rdx_refuse(why, err, "out of memory");
	return rows->error ? rdx_refuse(why, rows->error, "cannot write the rows") : 0;
}
