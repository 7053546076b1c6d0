// SPDX-License-Identifier: GPL-2.0
/*
 * Ceph's default way to connect: three records on a TCP connection to the daemon's address,
 * which then stays open and silent for as long as the link lives.
 */
#include <linux/random.h>
#include <linux/tcp.h>
#include <net/tcp_states.h>

#include "ceph/stream.h"
#include "fabric/choose.h"

#define PSN_MASK	GENMASK(23, 0)
/* How a daemon that speaks TCP opens, in both versions of its protocol. */
#define TCP_BANNER	"ceph v"

static void stirred(struct sock *sk)
{
	read_lock_bh(&sk->sk_callback_lock);
	if (sk->sk_user_data)
		rdx_link_nudge(sk->sk_user_data);
	read_unlock_bh(&sk->sk_callback_lock);
}

static void set_callbacks(struct sock *sk, struct rdx_link *link, void (*data_ready)(struct sock *),
			  void (*state_change)(struct sock *))
{
	lock_sock(sk);
	write_lock_bh(&sk->sk_callback_lock);
	sk->sk_user_data = link;
	sk->sk_data_ready = data_ready;
	sk->sk_state_change = state_change;
	write_unlock_bh(&sk->sk_callback_lock);
	release_sock(sk);
}

static int socket_failed(int err, struct rdx_why *why)
{
	if (err == -ECONNREFUSED)
		return rdx_refuse(why, err, "nothing is listening there over TCP");
	if (err == -ECONNRESET || err == -EPIPE)
		return rdx_refuse(why, -ECONNRESET, "the daemon closed the connection");
	return rdx_refuse(why, err, "the TCP connection beside the link failed (error %d)", err);
}

/* It is from the address of the link's GID, so once it is open the daemon can reach that. */
static int dial(struct rdx_ceph_exchange *exchange, struct rdx_link *link, struct rdx_why *why)
{
	struct in6_addr daemon = rdx_sockaddr_ip(&link->peer);
	union rdx_sockaddr local;
	struct socket *sock;
	int err;

	err = sock_create_kern(link->net, link->peer.sa.sa_family, SOCK_STREAM, IPPROTO_TCP, &sock);
	if (err)
		return socket_failed(err, why);
	exchange->sock = sock;
	exchange->data_ready = sock->sk->sk_data_ready;
	exchange->state_change = sock->sk->sk_state_change;
	sock->sk->sk_allocation = GFP_NOIO;
	set_callbacks(sock->sk, link, stirred, stirred);
	tcp_sock_set_nodelay(sock->sk);

	/* Where several ports share the daemon's subnet, the routes know only one of them. */
	if (!link->routed && rdx_source_is_near(&link->source, &daemon) &&
	    !ipv6_addr_equal(&link->source.ip, &daemon))
		err = sock_bindtoindex(sock->sk, link->source.ifindex, true);
	rdx_sockaddr_set(&local, &link->source.ip, 0, link->source.ifindex);
	err = err ?: kernel_bind(sock, (void *)&local, sizeof(local)) ?:
	      kernel_connect(sock, (void *)&link->peer, sizeof(link->peer), O_NONBLOCK);
	return err && err != -EINPROGRESS ? socket_failed(err, why) : 0;
}

/* The daemon reads a record in one piece, and a new socket has room for both of ours. */
static int say(struct rdx_ceph_exchange *exchange, struct rdx_why *why)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	char text[RDX_CEPH_RECORD_SIZE];
	struct kvec piece = { text, sizeof(text) };
	int sent;

	rdx_ceph_record_write(&exchange->own, text);
	sent = kernel_sendmsg(exchange->sock, &msg, &piece, 1, sizeof(text));
	return sent == sizeof(text) ? 0 : socket_failed(sent < 0 ? sent : -ENOBUFS, why);
}

static int introduce(struct rdx_ceph_exchange *exchange, struct rdx_link *link, struct rdx_why *why)
{
	struct ib_port_attr port = {};
	int err = rdx_link_create_qp(link, why);

	if (err)
		return err;
	if (rdma_protocol_ib(link->device, link->port) &&
	    (ib_query_port(link->device, link->port, &port) || !port.lid))
		return rdx_refuse(why, -ENETDOWN, "port %u of %s has no LID", link->port,
				  link->device->name);

	/* Ceph's MTU is fixed. */
	link->path.mtu = IB_MTU_1024;
	link->path.psn = get_random_u32() & PSN_MASK;
	exchange->own.lid = port.lid;
	exchange->own.qpn = link->qp->qp_num;
	exchange->own.psn = link->path.psn;
	memcpy(exchange->own.gid, &link->source.gid, sizeof(exchange->own.gid));
	exchange->introduced = true;
	return say(exchange, why);
}

static int confirm(struct rdx_ceph_exchange *exchange, struct rdx_link *link, struct rdx_why *why)
{
	struct rdx_ceph_record daemon;
	struct in6_addr gid;

	/* Old daemons leave out our queue pair's number. */
	if (!rdx_ceph_record_read(&daemon, exchange->answer) ||
	    (daemon.peer_qpn && daemon.peer_qpn != exchange->own.qpn))
		return rdx_refuse(why, -EPROTO, "its answer is not that of Ceph's async+rdma");
	memcpy(&gid, daemon.gid, sizeof(gid));
	if (rdx_ip_family(&gid) != rdx_ip_family(&link->source.gid))
		return rdx_refuse(why, -EAFNOSUPPORT,
				  "its GID %pI6c is not of its address's family; check its ms_async_rdma_gid_idx",
				  &gid);

	link->path.peer_lid = daemon.lid;
	link->path.peer_qpn = daemon.qpn;
	link->path.peer_psn = daemon.psn;
	memcpy(&link->path.peer_gid, &gid, sizeof(gid));
	exchange->own.peer_qpn = daemon.qpn;
	return rdx_link_ready_qp(link, false, why) ?: say(exchange, why);
}

/* Takes all that the socket holds. */
static int listen(struct rdx_ceph_exchange *exchange, struct rdx_link *link, struct rdx_why *why)
{
	for (;;) {
		size_t heard = exchange->heard % sizeof(exchange->answer);
		struct kvec room = { exchange->answer + heard, sizeof(exchange->answer) - heard };
		struct msghdr msg = {};
		int got;

		got = kernel_recvmsg(exchange->sock, &msg, &room, 1, room.iov_len, MSG_DONTWAIT);
		if (got == -EAGAIN)
			return 0;
		if (got <= 0)
			return socket_failed(got ?: -ECONNRESET, why);
		if (!memcmp(exchange->answer, TCP_BANNER, strlen(TCP_BANNER)))
			return rdx_refuse(why, -EPROTO,
					  "the daemon speaks TCP, not async+rdma, and libceph may not use TCP to a listed destination; see 'rdmaxport-cfg ceph del'");
		if (link->connected)
			return rdx_refuse(why, -EPROTO, "the daemon sent more than one record");

		exchange->heard += got;
		if (exchange->heard == sizeof(exchange->answer) && !exchange->introduced)
			return rdx_refuse(why, -EPROTO, "it speaks first, which async+rdma does not");
		if (exchange->heard == sizeof(exchange->answer)) {
			got = confirm(exchange, link, why);
			if (got)
				return got;
		}
	}
}

/* Goes as far as it can without waiting. The link is connected once the last record is out. */
int rdx_ceph_exchange(struct rdx_ceph_stream *stream, struct rdx_why *why)
{
	struct rdx_ceph_exchange *exchange = &stream->exchange;
	struct rdx_link *link = &stream->solo.link;
	int err = exchange->sock ? 0 : dial(exchange, link, why);

	if (err || READ_ONCE(exchange->sock->sk->sk_state) == TCP_SYN_SENT)
		return err;
	err = listen(exchange, link, why);
	return err || exchange->introduced ? err : introduce(exchange, link, why);
}

void rdx_ceph_exchange_end(struct rdx_ceph_stream *stream)
{
	struct rdx_ceph_exchange *exchange = &stream->exchange;

	if (!exchange->sock)
		return;
	set_callbacks(exchange->sock->sk, NULL, exchange->data_ready, exchange->state_change);
	/* A kernel socket does not pin its namespace, so its timers must not outlive the stream. */
	if (!net_eq(stream->solo.link.net, &init_net))
		sock_no_linger(exchange->sock->sk);
	sock_release(exchange->sock);
}
