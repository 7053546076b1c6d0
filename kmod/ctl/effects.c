// SPDX-License-Identifier: GPL-2.0
/*
 * Telling the caller what a change of settings does. The rows are copied out while other changes
 * wait, which only a privileged caller can prolong.
 */
#include "ctl/ctl.h"
#include "xport/conn/registry.h"
#include "xport/raw/internal.h"

static struct rdmaxport_row_effect *begin(struct rdx_effects *effects, const char *profile,
					  enum rdmaxport_effect kind)
{
	memset(&effects->row, 0, sizeof(effects->row));
	effects->row.kind = kind;
	strscpy_pad(effects->row.profile, profile, sizeof(effects->row.profile));
	return &effects->row;
}

static void give_reason(struct rdmaxport_row_effect *row, const struct rdx_error *reason)
{
	row->cause = reason->cause;
	strscpy_pad(row->text, reason->text, sizeof(row->text));
}

static void put(struct rdx_effects *effects)
{
	rdx_rows_put(&effects->rows, &effects->row, sizeof(effects->row), 1);
}

void rdx_effects_warn(struct rdx_effects *effects, const char *profile,
		      const struct rdx_error *warning)
{
	give_reason(begin(effects, profile, RDMAXPORT_EFFECT_WARNING), warning);
	put(effects);
}

/* A name that has nothing set follows "default". */
static bool follows(const char *own, const char *profile)
{
	return !strcmp(own, profile) ||
	       (!strcmp(profile, RDX_DEFAULT_PROFILE) && !rdx_profile_exists(own));
}

/* Returns false if the conn stays as it is. */
static bool judge_conn(struct rdx_effects *effects, struct rdmaxport_conn *conn, bool moves,
		       const struct rdx_settings *after)
{
	struct rdmaxport_row_effect *row = begin(effects, conn->profile, RDMAXPORT_EFFECT_MOVE);
	unsigned int ended = 0;
	struct rdx_lane *lane;

	rdx_for_each_lane(lane, conn)
		ended += lane->state == RDX_LANE_UP &&
			 rdx_lane_check_access(lane, after, &effects->error);
	row->conn = conn->number;
	rdx_sockaddr_export(&conn->status.peer, &row->peer);
	if (ended)
		give_reason(row, &effects->error);
	if (ended == conn->status.links_up)
		row->kind = RDMAXPORT_EFFECT_DROP;
	return conn->status.state == RDMAXPORT_UP && (moves || ended);
}

/* The caller's namespace alone is told of, as in the tables. */
static void list_conns(struct rdx_effects *effects, const char *profile, bool moves,
		       const struct rdx_settings *after)
{
	struct rdmaxport_conn *conn = NULL;
	bool changes;

	while ((conn = rdx_registry_get_next(conn))) {
		if (!net_eq(conn->net, effects->rows.net) || !follows(conn->profile, profile))
			continue;
		spin_lock_bh(&conn->lock);
		changes = judge_conn(effects, conn, moves, after);
		spin_unlock_bh(&conn->lock);
		if (changes)
			put(effects);
	}
}

/* Writeback takes the list's lock, so it is not held while a row is copied. */
static void list_raw_links(struct rdx_effects *effects, const char *profile)
{
	struct rdx_raw *raw;
	u64 last = 0;

	do {
		rdx_raw_list_lock();
		raw = rdx_raw_list_after(last);
		while (raw && !(READ_ONCE(raw->up) && net_eq(raw->link.net, effects->rows.net) &&
				follows(raw->profile, profile)))
			raw = rdx_raw_list_next(raw);
		if (raw) {
			last = raw->number;
			begin(effects, raw->profile, RDMAXPORT_EFFECT_MOVE)->conn = last;
			rdx_sockaddr_export(&raw->link.peer, &effects->row.peer);
		}
		rdx_raw_list_unlock();
		if (raw)
			put(effects);
	} while (raw);
}

int rdx_effects_list(struct rdx_effects *effects, const char *profile,
		     const struct rdx_settings *before, const struct rdx_settings *after,
		     struct rdx_error *error)
{
	bool moves = before->fingerprint != after->fingerprint;
	struct rdmaxport_row_effect *row;
	int key;

	for (key = 0; key < RDX_NUM_SETTINGS; key++) {
		if (!strcmp(before->text[key], after->text[key]) ||
		    (rdx_setting_reach(key) == RDX_REACH_HOST &&
		     strcmp(profile, RDX_DEFAULT_PROFILE)))
			continue;
		row = begin(effects, profile, RDMAXPORT_EFFECT_VALUE);
		strscpy_pad(row->key, rdx_setting_name(key), sizeof(row->key));
		strscpy_pad(row->before, before->text[key], sizeof(row->before));
		strscpy_pad(row->after, after->text[key], sizeof(row->after));
		put(effects);
	}
	list_conns(effects, profile, moves, after);
	if (moves)
		list_raw_links(effects, profile);
	return effects->rows.error ? rdx_error_set(error, effects->rows.error,
						   RDMAXPORT_CAUSE_BAD_REQUEST,
						   "cannot write the effects") : 0;
}
