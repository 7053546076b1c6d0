// SPDX-License-Identifier: GPL-2.0
/*
 * ICMP echoes with RoCE's size and DSCP. A NIC hides the headers of RoCE packets from its host,
 * but Linux answers an echo in the class that it arrived in, which shows what the path did.
 */
#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "doctor.h"
#include "host/runs.h"

#define MAX_BYTES	4200
#define SMALL_BYTES	64
#define RESEND_MS	200
/* The peer drops answers that overflow its ICMP socket, which would pass for loss on the path. */
#define BATCH		4

struct pinger {
	int fd;
	bool v4;
	uint16_t id;
	struct sockaddr_storage to;
	uint64_t seen;		/* a bit for each sequence number */
	int dscp;
	int fragment;
};

static struct sockaddr *to_sockaddr(const struct rdmaxport_ioc_address *address,
				    struct sockaddr_storage *storage)
{
	struct sockaddr_in6 *v6 = (void *)storage;
	struct sockaddr_in *v4 = (void *)storage;

	*storage = (struct sockaddr_storage){ address->family };
	if (address->family == AF_INET) {
		memcpy(&v4->sin_addr, address->bytes, sizeof(v4->sin_addr));
	} else {
		memcpy(&v6->sin6_addr, address->bytes, sizeof(v6->sin6_addr));
		v6->sin6_scope_id = address->scope;
	}
	return (struct sockaddr *)storage;
}

static int set_option(const struct pinger *p, int v4_name, int v6_name, int value)
{
	return setsockopt(p->fd, p->v4 ? IPPROTO_IP : IPPROTO_IPV6, p->v4 ? v4_name : v6_name,
			  &value, sizeof(value));
}

static int open_pinger(struct pinger *p, const struct rdmaxport_ioc_source *from, int dscp)
{
	struct sockaddr_storage local;

	p->fd = socket(from->address.family, SOCK_RAW | SOCK_CLOEXEC,
		       p->v4 ? IPPROTO_ICMP : IPPROTO_ICMPV6);
	if (p->fd < 0 || getrandom(&p->id, sizeof(p->id), 0) < 0 ||
	    setsockopt(p->fd, SOL_SOCKET, SO_BINDTODEVICE, from->netdev, strlen(from->netdev)) ||
	    bind(p->fd, to_sockaddr(&from->address, &local), sizeof(local)) ||
	    set_option(p, IP_TOS, IPV6_TCLASS, dscp << 2) ||
	    set_option(p, IP_RECVTOS, IPV6_RECVTCLASS, 1) ||
	    set_option(p, IP_RECVFRAGSIZE, IPV6_RECVFRAGSIZE, 1) ||
	    set_option(p, IP_MTU_DISCOVER, IPV6_MTU_DISCOVER, IP_PMTUDISC_PROBE))
		return errno;
	return 0;
}

/* @bytes are those of the whole IP packet. Both versions of ICMP have this header. */
static int send_one(const struct pinger *p, int sequence, int bytes)
{
	struct {
		struct icmp6_hdr header;
		char zeros[MAX_BYTES];
	} packet = { .header.icmp6_type = p->v4 ? ICMP_ECHO : ICMP6_ECHO_REQUEST };
	uint32_t sum;

	packet.header.icmp6_id = p->id;
	packet.header.icmp6_seq = sequence;
	sum = htons(ICMP_ECHO << 8) + p->id + sequence;
	if (p->v4)
		packet.header.icmp6_cksum = ~(sum % 0xffff);
	return sendto(p->fd, &packet, bytes - (p->v4 ? 20 : 40), 0, (const void *)&p->to,
		      sizeof(p->to)) < 0 ? errno : 0;
}

static void take_control(struct pinger *p, const struct cmsghdr *control)
{
	int value = *CMSG_DATA(control);

	if (control->cmsg_len == CMSG_LEN(sizeof(value)))
		memcpy(&value, CMSG_DATA(control), sizeof(value));
	if (control->cmsg_type == (p->v4 ? IP_TOS : IPV6_TCLASS))
		p->dscp = value >> 2;
	else
		p->fragment = value;
}

static void receive_one(struct pinger *p)
{
	uint32_t packet[32] = {};
	char control[2 * CMSG_SPACE(sizeof(int))] __attribute__((aligned(8)));
	struct iovec part = { packet, sizeof(packet) };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1, .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct icmp6_hdr header;

	if (poll(&(struct pollfd){ p->fd, POLLIN }, 1, RESEND_MS) <= 0 ||
	    recvmsg(p->fd, &message, MSG_DONTWAIT) < 0)
		return;
	memcpy(&header, packet + (p->v4 ? *(uint8_t *)packet & 0xf : 0), sizeof(header));
	if (header.icmp6_type != (p->v4 ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY) ||
	    header.icmp6_id != p->id || header.icmp6_seq > ECHOES + ECHOES / BATCH)
		return;

	for (struct cmsghdr *c = CMSG_FIRSTHDR(&message); c; c = CMSG_NXTHDR(&message, c))
		take_control(p, c);
	p->seen |= 1ULL << header.icmp6_seq;
}

/* Sends small echoes until one comes back. All that went before has then come, or is lost. */
static bool mark(struct pinger *p, int batches, int timeout_ms)
{
	int64_t deadline = now_ms() + timeout_ms, resend = 0;
	int sequence = ECHOES + batches;

	while (!(p->seen >> sequence) && now_ms() < deadline) {
		if (now_ms() >= resend) {
			send_one(p, sequence, SMALL_BYTES);
			resend = now_ms() + RESEND_MS;
		}
		receive_one(p);
	}
	return p->seen >> sequence;
}

struct echoes send_echoes(const struct rdmaxport_ioc_source *from,
			  const struct rdmaxport_ioc_address *to, int bytes, int dscp,
			  int timeout_ms)
{
	struct pinger p = { .v4 = to->family == AF_INET };
	struct echoes echoes = { open_pinger(&p, from, dscp) };

	to_sockaddr(to, &p.to);
	echoes.answered = !echoes.err && mark(&p, 0, timeout_ms);
	for (int sent = 0; echoes.answered && !echoes.err && sent < ECHOES;) {
		echoes.err = send_one(&p, sent++, bytes);
		if (sent % BATCH == 0 && !mark(&p, sent / BATCH, timeout_ms))
			break;
	}
	echoes.full_size = __builtin_popcountll(p.seen & ((1ULL << ECHOES) - 1));
	echoes.dscp = p.dscp;
	echoes.fragment = p.fragment;
	if (p.fd >= 0)
		close(p.fd);
	return echoes;
}
