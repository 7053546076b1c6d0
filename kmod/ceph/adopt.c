// SPDX-License-Identifier: GPL-2.0
/*
 * Taking over libceph's sockets to listed destinations. Netfilter shows such a socket as it
 * sends its first SYN, and there it gets operations that lead to a stream. The SYN is dropped,
 * as is every later packet, so whatever else fails, the socket says nothing over TCP.
 */
#include <linux/hash.h>
#include <linux/kallsyms.h>
#include <linux/netfilter.h>
#include <linux/netfilter_ipv4.h>
#include <net/tcp.h>

#include "ceph/ceph.h"
#include "ceph/list.h"
#include "ceph/stream.h"
#include "compat.h"

#define KNOWN_CALLBACK_BITS 4

struct adoption {
	struct proto_ops ops;
	const struct proto_ops *original;
	struct rdmaxport_ceph_destination terms;
	union rdx_sockaddr daemon;
	struct rdx_ceph_stream *stream;
};

static struct adoption *adoption_of(struct socket *sock)
{
	return container_of(sock->ops, struct adoption, ops);
}

/* The hook cannot sleep, so the rest waits for libceph's first call. It makes one at a time. */
static struct rdx_ceph_stream *stream_of(struct socket *sock)
{
	struct adoption *adoption = adoption_of(sock);
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };

	if (unlikely(!adoption->stream)) {
		/* Otherwise TCP would give up on its SYN one day, and tell libceph so. */
		kernel_connect(sock, (void *)&nowhere, sizeof(nowhere), 0);
		adoption->stream = rdx_ceph_open(sock->sk, &adoption->daemon, &adoption->terms);
	}
	return adoption->stream;
}

static int adopted_sendmsg(struct socket *sock, struct msghdr *msg, size_t size)
{
	struct rdx_ceph_stream *stream = stream_of(sock);

	return stream ? rdx_ceph_send(stream, &msg->msg_iter, msg->msg_flags & RDX_MSG_PAGES) :
			-ENOMEM;
}

#ifdef HAVE_SENDPAGE
static ssize_t adopted_sendpage(struct socket *sock, struct page *page, int offset, size_t size,
				int flags)
{
	struct bio_vec piece = { .bv_page = page, .bv_len = size, .bv_offset = offset };
	struct rdx_ceph_stream *stream = stream_of(sock);
	struct iov_iter from;

	iov_iter_bvec(&from, WRITE, &piece, 1, size);
	return stream ? rdx_ceph_send(stream, &from, true) : -ENOMEM;
}
#endif

static int adopted_recvmsg(struct socket *sock, struct msghdr *msg, size_t size, int flags)
{
	struct rdx_ceph_stream *stream = stream_of(sock);

	return stream ? rdx_ceph_receive(stream, &msg->msg_iter, flags & MSG_TRUNC) : -ENOMEM;
}

/* The caller drops this module's reference, in place of the one that it took for the original. */
static int adopted_release(struct socket *sock)
{
	struct adoption *adoption = adoption_of(sock);
	const struct proto_ops *original = adoption->original;
	int err;

	if (adoption->stream)
		rdx_ceph_close(adoption->stream);
	else
		rdx_ceph_expect_retry(true);
	WRITE_ONCE(sock->ops, original);
	err = original->release(sock);
	module_put(original->owner);
	kfree(adoption);
	return err;
}

static unsigned int adopt(struct socket *sock, const union rdx_sockaddr *daemon,
			  const struct rdmaxport_ceph_destination *terms)
{
	struct adoption *adoption = kzalloc(sizeof(*adoption), GFP_ATOMIC | __GFP_NOWARN);

	/* This is the one error that makes connect() fail. libceph tries again later. */
	if (!adoption || !try_module_get(THIS_MODULE)) {
		kfree(adoption);
		return NF_DROP_ERR(-ECONNREFUSED);
	}

	adoption->terms = *terms;
	adoption->daemon = *daemon;
	adoption->original = sock->ops;
	adoption->ops = *sock->ops;
	adoption->ops.owner = THIS_MODULE;
	adoption->ops.release = adopted_release;
	adoption->ops.sendmsg = adopted_sendmsg;
	adoption->ops.recvmsg = adopted_recvmsg;
#ifdef HAVE_SENDPAGE
	adoption->ops.sendpage = adopted_sendpage;
#endif
	WRITE_ONCE(sock->ops, &adoption->ops);
	return NF_DROP;
}

/* For a socket from before its destination was listed. libceph then opens another. */
static unsigned int cut_off(struct sock *sk, const struct sk_buff *skb)
{
	/* The reset that ends it has no payload, and tells the daemon. */
	if (tcp_hdr(skb)->rst)
		return NF_ACCEPT;
	if (!sock_flag(sk, SOCK_DEAD)) {
		sock_set_flag(sk, SOCK_LINGER);
		WRITE_ONCE(sk->sk_err, ECONNRESET);
		sk->sk_data_ready(sk);
	}
	return NF_DROP;
}

/* Addresses of data_ready callbacks, because finding a name is slow. */
static unsigned long libcephs, strangers[1 << KNOWN_CALLBACK_BITS];

static noinline_for_stack bool is_named_for_libceph(unsigned long callback)
{
	char name[KSYM_SYMBOL_LEN];

	sprint_symbol_no_offset(name, callback);
	return str_has_prefix(name, "ceph_sock_") || strstr(name, " [libceph");
}

static bool belongs_to_libceph(const struct sock *sk)
{
	unsigned long callback = (unsigned long)READ_ONCE(sk->sk_data_ready);
	unsigned long *stranger = &strangers[hash_long(callback, KNOWN_CALLBACK_BITS)];

	if (callback == READ_ONCE(libcephs))
		return true;
	if (callback == READ_ONCE(*stranger))
		return false;
	if (!is_named_for_libceph(callback)) {
		WRITE_ONCE(*stranger, callback);
		return false;
	}
	WRITE_ONCE(libcephs, callback);
	return true;
}

/* A module that is loaded may get the addresses of one that has gone. */
static int forget_callbacks(struct notifier_block *block, unsigned long state, void *module)
{
	unsigned int i;

	WRITE_ONCE(libcephs, 0);
	for (i = 0; i < ARRAY_SIZE(strangers); i++)
		WRITE_ONCE(strangers[i], 0);
	return NOTIFY_DONE;
}

static struct notifier_block module_watch = { .notifier_call = forget_callbacks };

static void find_daemon(const struct sock *sk, union rdx_sockaddr *daemon)
{
	struct in6_addr ip;

	ipv6_addr_set_v4mapped(sk->sk_daddr, &ip);
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6)
		ip = sk->sk_v6_daddr;
#endif
	rdx_sockaddr_set(daemon, &ip, ntohs(sk->sk_dport), sk->sk_bound_dev_if);
}

/* TCP holds the socket's lock while it sends, and no hook runs before this one to defer that. */
static unsigned int packet_out(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct rdmaxport_ceph_destination terms;
	struct sock *sk = state->sk;
	union rdx_sockaddr daemon;
	struct socket *sock;

	/* A tunnel passes its own packet on with the inner socket, whose packet was seen before. */
	if (!sk || !sk_fullsock(sk) || !sk->sk_kern_sock || !sk_is_tcp(sk) || skb->encapsulation ||
	    !belongs_to_libceph(sk))
		return NF_ACCEPT;

	sock = sk->sk_socket;
	if (sock && READ_ONCE(sock->ops)->release == adopted_release)
		return NF_DROP;
	find_daemon(sk, &daemon);
	if (!rdx_ceph_list_find(&daemon, &terms))
		return NF_ACCEPT;
	if (sock && sock->state == SS_UNCONNECTED && sk->sk_state == TCP_SYN_SENT)
		return adopt(sock, &daemon, &terms);
	return cut_off(sk, skb);
}

#define HOOK(family) \
	{ .hook = packet_out, .pf = family, .hooknum = NF_INET_LOCAL_OUT, .priority = INT_MIN }

static const struct nf_hook_ops hooks[] = { HOOK(NFPROTO_IPV4), HOOK(NFPROTO_IPV6) };

static int __net_init net_added(struct net *net)
{
	return nf_register_net_hooks(net, hooks, ARRAY_SIZE(hooks));
}

static void __net_exit net_removed(struct net *net)
{
	nf_unregister_net_hooks(net, hooks, ARRAY_SIZE(hooks));
}

static struct pernet_operations every_net = { .init = net_added, .exit = net_removed };

int rdx_ceph_adoption_start(void)
{
	int err = register_module_notifier(&module_watch);

	if (err)
		return err;
	err = register_pernet_subsys(&every_net);
	if (err)
		unregister_module_notifier(&module_watch);
	return err;
}

void rdx_ceph_adoption_stop(void)
{
	unregister_pernet_subsys(&every_net);
	unregister_module_notifier(&module_watch);
	synchronize_net();
}
