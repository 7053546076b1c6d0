// SPDX-License-Identifier: GPL-2.0
/*
 * The accepting side names its rails, since only the dialling side makes links. A
 * change of address, or of the settings' fingerprint, asks for new ones.
 */
#include "fabric/choose.h"
#include "xport/conn/conn.h"
#include "xport/setup/advert.h"

/* Returns a rail that has a link though no device matches it now, and why in @error; or -1. */
static int describe_rails(const struct rdmaxport_conn *conn, const struct rdx_settings *settings,
			  const struct rdx_snapshot *snapshot, struct rdx_advert *advert,
			  struct rdx_error *error)
{
	struct in6_addr dialled = rdx_sockaddr_ip(&conn->origin.addresses[0]);
	struct in6_addr listening = rdx_sockaddr_ip(&conn->origin.listening);
	struct rdx_source_query query = {
		.settings = settings,
		.family = conn->origin.listening.sa.sa_family,
		.local = rdx_sockaddr_is_any(&conn->origin.listening) ? NULL : &listening,
		.near = &dialled,
	};
	int orphan = -1;

	for (advert->count = 0; advert->count < settings->rails.count; advert->count++) {
		const struct rdx_source *source;

		query.rail = &settings->rails.rail[advert->count];
		source = rdx_choose(snapshot, &query, error);
		advert->rails[advert->count].fabric = query.rail->fabric;
		if (!IS_ERR(source))
			advert->rails[advert->count].ip = source->ip;
		else if (error->cause == RDMAXPORT_CAUSE_DEVICE_NOT_FOUND &&
			 (READ_ONCE(conn->status.rails) & BIT(advert->count)))
			orphan = advert->count;
	}
	if (orphan >= 0) {
		query.rail = &settings->rails.rail[orphan];
		rdx_choose(snapshot, &query, error);
	}
	return orphan;
}

int rdx_advert_refresh(struct rdmaxport_conn *conn, const struct rdx_settings *settings)
{
	struct rdx_advert advert;
	struct rdx_snapshot snapshot;
	struct rdx_error error;
	struct rdx_lane *lane;
	int orphan = -1;

	lockdep_assert_held(&conn->plan.mutex);
	memset(&advert, 0, sizeof(advert));
	advert.fingerprint = settings->fingerprint;
	if (!rdx_rail_is_routed(settings, &settings->rails.rail[0])) {
		if (rdx_snapshot_take(&snapshot, conn->net))
			return -ENOMEM;
		orphan = describe_rails(conn, settings, &snapshot, &advert, &error);
		rdx_snapshot_free(&snapshot);
	}

	spin_lock_bh(&conn->lock);
	if (orphan >= 0)
		rdx_conn_problem(conn, error.cause, "rail %d: %s", orphan, error.text);
	else if (conn->status.problem.cause == RDMAXPORT_CAUSE_DEVICE_NOT_FOUND)
		rdx_conn_all_well(conn);
	conn->plan.rails_wanted &= BIT(settings->rails.count) - 1;
	advert.serial = conn->plan.advert.serial;
	if (!advert.serial || memcmp(&advert, &conn->plan.advert, sizeof(advert))) {
		advert.serial++;
		conn->plan.advert = advert;
		rdx_for_each_lane(lane, conn)
			lane->owes_rails = true;
		rdx_poller_kick(&conn->poller);
	}
	spin_unlock_bh(&conn->lock);
	return 0;
}

bool rdx_advert_has_gaps(const struct rdx_advert *advert)
{
	unsigned int i;

	for (i = 0; i < advert->count; i++)
		if (ipv6_addr_any(&advert->rails[i].ip))
			return true;
	return false;
}

bool rdx_advert_write(const struct rdx_advert *advert, struct rdx_writer *writer)
{
	struct rdx_rails_body *body;
	size_t size = struct_size(body, rails, advert->count);
	unsigned int i;

	body = rdx_write_record(writer, RDX_RECORD_RAILS, 0, advert->count, size);
	if (!body)
		return false;

	memset(body, 0, size);
	body->serial = cpu_to_le64(advert->serial);
	body->fingerprint = cpu_to_le32(advert->fingerprint);
	for (i = 0; i < advert->count; i++) {
		memcpy(body->rails[i].ip, &advert->rails[i].ip, sizeof(body->rails[i].ip));
		body->rails[i].fabric = cpu_to_le16(advert->rails[i].fabric);
	}
	return true;
}

bool rdx_advert_read(struct rdmaxport_conn *conn, struct rdx_record *record)
{
	struct rdx_advert *advert = &conn->plan.advert;
	const struct rdx_rails_body *body;
	unsigned int i;

	if (conn->accepted || record->argument > RDX_MAX_RAILS)
		return false;
	body = rdx_read(&record->body, struct_size(body, rails, record->argument));
	if (!body)
		return false;

	/* Until the conn has been up, each try may have met a new conn with new serials. */
	if (conn->status.state != RDMAXPORT_CONNECTING &&
	    le64_to_cpu(body->serial) <= advert->serial)
		return true;

	advert->serial = le64_to_cpu(body->serial);
	advert->fingerprint = le32_to_cpu(body->fingerprint);
	advert->count = record->argument;
	for (i = 0; i < advert->count; i++) {
		memcpy(&advert->rails[i].ip, body->rails[i].ip, sizeof(advert->rails[i].ip));
		advert->rails[i].fabric = le16_to_cpu(body->rails[i].fabric);
	}
	rdx_conn_replan(conn, 0);
	return true;
}
