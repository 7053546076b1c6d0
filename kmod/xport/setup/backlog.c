// SPDX-License-Identifier: GPL-2.0
/*
 * A listener's lobby: the conns that its consumer has not taken yet. Their links are limited, and
 * when it is full an address that has many gives way to one that has few. So a host that connects
 * and stays silent cannot keep others out. The registry's lock guards it.
 */
#include "xport/listener.h"
#include "xport/registry.h"

#define LOBBY_LINKS 64
/* Links that have been told to end hold their memory for a while yet. */
#define LOBBY_LINKS_WITH_LEAVING (2 * LOBBY_LINKS)

static bool is_leaving(const struct rdmaxport_conn *conn)
{
	return READ_ONCE(conn->state) == RDMAXPORT_LOST;
}

static unsigned int weight(const struct rdmaxport_conn *conn)
{
	return max(READ_ONCE(conn->lane_count), 1U);
}

/* Of one address, or with NULL of all. */
static unsigned int links_from(const struct rdmaxport_listener *listener, const struct in6_addr *ip)
{
	const struct rdmaxport_conn *conn;
	unsigned int links = 0;

	list_for_each_entry(conn, &listener->lobby, in_lobby)
		if (!is_leaving(conn) && (!ip || ipv6_addr_equal(ip, &conn->came_from)))
			links += weight(conn);
	return links;
}

static bool turn_out(struct rdmaxport_conn *conn)
{
	bool may;

	spin_lock_bh(&conn->lock);
	may = !conn->asking;
	if (may) {
		conn->counters.handshakes_refused++;
		rdx_conn_end(conn, -EBUSY, "its handshake gave way to another peer's");
	}
	spin_unlock_bh(&conn->lock);
	return may;
}

/* Returns false if there is no room for another link from @ip, and none can be made. */
bool rdx_lobby_make_room(struct rdmaxport_listener *listener, const struct in6_addr *ip)
{
	unsigned int all = 0, staying = links_from(listener, NULL), own = links_from(listener, ip);
	struct rdmaxport_conn *conn;

	list_for_each_entry(conn, &listener->lobby, in_lobby)
		all += weight(conn);
	if (all >= LOBBY_LINKS_WITH_LEAVING)
		return false;
	if (staying < LOBBY_LINKS)
		return true;
	if (2 * own >= staying)
		return false;

	list_for_each_entry(conn, &listener->lobby, in_lobby)
		if (!is_leaving(conn) && links_from(listener, &conn->came_from) > own + 1 &&
		    turn_out(conn))
			return true;
	return false;
}

void rdx_lobby_enter(struct rdmaxport_listener *listener, struct rdmaxport_conn *conn)
{
	kref_get(&listener->kref);
	conn->listener = listener;
	conn->came_from = rdx_sockaddr_ip(&conn->peer);
	list_add_tail(&conn->in_lobby, &listener->lobby);
}

/* After accept(), and again when the conn is reaped. Locks the registry. */
void rdx_lobby_leave(struct rdmaxport_conn *conn)
{
	struct rdmaxport_listener *listener = conn->listener;

	if (!listener)
		return;
	rdx_registry_lock();
	list_del(&conn->in_lobby);
	conn->listener = NULL;
	rdx_registry_unlock();
	rdx_listener_put(listener);
}
