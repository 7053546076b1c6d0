/* SPDX-License-Identifier: GPL-2.0 */
/*
 * rdmaxport: ordered, exactly-once messages between kernel modules over RDMA.
 *
 * Zero every argument struct and message before filling it in. They grow only
 * by fields whose zero means "as before". A field called "internal" needs no
 * zeroing, unless a cancel can come before it is first submitted.
 *
 * Either end of a conn may send and call. While the conn lives, receive() sees each
 * message once and in the order sent, whatever happens to the links. Only a cancel
 * leaves a hole in that order, and only an urgent message passes another.
 *
 * Submitting never sleeps, and never fails for lack of memory or of room at the peer.
 */
#ifndef _RDMAXPORT_H
#define _RDMAXPORT_H

#include <linux/bits.h>
#include <linux/errno.h>
#include <linux/limits.h>
#include <linux/socket.h>
#include <linux/types.h>

#include "rdmaxport_causes.h"

struct bio_vec;
struct dma_buf;
struct net;
struct page;
struct scatterlist;

struct rdmaxport_conn;
struct rdmaxport_listener;
struct rdmaxport_region;

/* It rises when this header gains something. Version 1 lacks the macro. */
#define RDMAXPORT_API_VERSION	3

#define RDMAXPORT_MAX_HEAD	4096U
#define RDMAXPORT_MAX_DATA	0x40000000U	/* 1 GiB */
#define RDMAXPORT_MAX_HELLO	1024U
#define RDMAXPORT_MAX_PEERS	8U
#define RDMAXPORT_MAX_SCRATCH	4096U
#define RDMAXPORT_MAX_INLINE	4096U
#define RDMAXPORT_MAX_URGENT	256U		/* bytes of head and data together */
#define RDMAXPORT_MAX_URGENT_WINDOW 64U

/* As a timeout: for ever. */
#define RDMAXPORT_NEVER		UINT_MAX

/* What a message's done() may be told, other than 0. */
#define RDMAXPORT_UNSENT	(-ECANCELED)	/* it never left this host */
#define RDMAXPORT_IN_DOUBT	(-ECONNRESET)	/* it may have arrived */
#define RDMAXPORT_UNFETCHED	(-ENODATA)	/* the peer released it without a fetch */
#define RDMAXPORT_UNANSWERED	(-ENOMSG)	/* the peer released the call without a reply */
#define RDMAXPORT_TOO_LARGE	(-EOVERFLOW)	/* the peer's reply did not fit the call's room */
#define RDMAXPORT_UNSUPPORTED	(-EOPNOTSUPP)	/* it is urgent, and the peer takes none */
#define RDMAXPORT_OUT_OF_REACH	(-EIO)		/* it arrived, but no link reaches its dma-buf */

/*
 * A flag of a message or a reply: its done() may come some 10 ms late. The peer's ack can then
 * wait for a SEND that is going anyway. Delivery is not delayed.
 */
#define RDMAXPORT_UNHURRIED	BIT(0)

/*
 * A flag of a message or a call: it passes all that wait for the peer's window, and may use the
 * peer's &rdmaxport_ops.urgent_window, which no other message can. Urgent messages keep their own
 * order, and no later message passes one.
 */
#define RDMAXPORT_URGENT	BIT(1)

/*
 * A flag of a message, a call or a reply: the caller is about to submit another on the same conn.
 * This one may then wait to share a SEND with the next that lacks the flag, as may the fetches and
 * releases between them. If no such one follows after all, call rdmaxport_commit().
 */
#define RDMAXPORT_MORE		BIT(2)

/**
 * struct rdmaxport_data - a range of bytes, at any alignment
 * @bvec: the pages as an array; or
 * @sgl: the pages as a scatterlist that is not DMA-mapped; or
 * @region: memory that is mapped already; or @buffer
 * @count: entries in @bvec or @sgl
 * @offset: bytes to skip at the start of the entries, the region or the buffer
 * @length: bytes in the range; with 0, the other fields are ignored
 * @buffer: memory from kmalloc, vmalloc or the page allocator. Not the stack, nor a module's
 *          static data. As for any DMA, a destination must have its cache lines to itself.
 *
 * The entries and their pages must stay as they are until done(). The pages may
 * be PCI P2PDMA memory. The CPU touches neither that nor a region of a dma-buf.
 */
struct rdmaxport_data {
	const struct bio_vec *bvec;
	struct scatterlist *sgl;
	struct rdmaxport_region *region;
	u64 offset;
	unsigned int count;
	u32 length;
	void *buffer;
};

/**
 * struct rdmaxport_msg - a message to send, which the caller owns and may embed
 * @type: any number; the peer sees it
 * @flags: any of RDMAXPORT_UNHURRIED, RDMAXPORT_URGENT and RDMAXPORT_MORE
 * @head_len: bytes at @head, up to RDMAXPORT_MAX_HEAD
 * @head: bytes that arrive with the message
 * @data: up to RDMAXPORT_MAX_DATA bytes that the peer may fetch
 * @done: called once, when no device and no peer can touch the memory any more.
 *        Status 0 says that a message without data was delivered, that one with
 *        data was fetched and released, that a call's reply is here, or that a
 *        reply has reached the caller's host. The message may be sent again or
 *        freed from here. Any other status is one of the RDMAXPORT_* above.
 * @wait_error: Optional, for the functions that wait. They store here why they did not see the
 *              message through: -ETIMEDOUT, -EINTR for a fatal signal, or -ENOTCONN if the conn
 *              is lost. Otherwise they store 0.
 * @internal: belongs to the transport
 */
struct rdmaxport_msg {
	u32 type;
	u32 flags;
	u32 head_len;
	const void *head;
	struct rdmaxport_data data;
	void (*done)(struct rdmaxport_msg *msg, int status);
	int *wait_error;
	u64 internal[18];
};

/**
 * struct rdmaxport_call - a message and room for its reply, which the caller owns
 * @msg: the request. Its done() ends the call, and it is what a cancel names.
 * @head_room: bytes at @head, up to RDMAXPORT_MAX_HEAD
 * @head: where the reply's head goes
 * @room: where the reply's data goes; its length is the most that fits
 * @reply: set before a done() with status 0. After any other, @head and @room
 *         hold anything.
 * @reply.type: as the peer gave it
 * @reply.head_len: bytes now at @head
 * @reply.data_len: bytes now at the start of @room
 */
struct rdmaxport_call {
	struct rdmaxport_msg msg;
	u32 head_room;
	void *head;
	struct rdmaxport_data room;
	struct {
		u32 type;
		u32 head_len;
		u32 data_len;
	} reply;
};

/**
 * struct rdmaxport_rx - a message that has arrived, valid until it is released
 * @type: as sent
 * @head_len: bytes at @head
 * @data_len: bytes that rdmaxport_fetch() can bring
 * @is_call: the sender waits for rdmaxport_reply()
 * @head_room: the longest head that a reply may have
 * @data_room: the longest data
 * @head: a copy of the sender's head, aligned to 8 bytes
 * @scratch: the consumer's own, and not zeroed: 64 bytes, or its &rdmaxport_ops.scratch_size
 */
struct rdmaxport_rx {
	u32 type;
	u32 head_len;
	u32 data_len;
	bool is_call;
	u32 head_room;
	u32 data_room;
	const void *head;
	u64 scratch[];
};

/**
 * struct rdmaxport_fetch - a request for a message's data, which the caller owns
 * @offset: where to start in the message's data
 * @to: where the bytes go; its length says how many
 * @done: called once, when no device and no peer can touch @to any more. The
 *        status is 0, -ECANCELED if either end has cancelled or the sender has had
 *        its reply, -EIO if either host could not map the memory for DMA, or
 *        -ENOTCONN if the conn was lost. After an error, @to holds anything.
 * @internal: belongs to the transport
 */
struct rdmaxport_fetch {
	u32 offset;
	struct rdmaxport_data to;
	void (*done)(struct rdmaxport_fetch *fetch, int status);
	u64 internal[12];
};

/**
 * enum rdmaxport_state - what a conn is doing
 * @RDMAXPORT_CONNECTING: it has not had a link yet
 * @RDMAXPORT_UP: messages flow
 * @RDMAXPORT_DOWN: it has no link and is trying; messages wait
 * @RDMAXPORT_LOST: it is over, and only rdmaxport_close() is left to do
 */
enum rdmaxport_state {
	RDMAXPORT_CONNECTING,
	RDMAXPORT_UP,
	RDMAXPORT_DOWN,
	RDMAXPORT_LOST,
};

/**
 * struct rdmaxport_request - a peer that wants a conn
 * @peer: its address
 * @hello: the bytes that it gave to rdmaxport_connect(), aligned to 8
 * @hello_len: how many
 * @priv: for accept() to set; the conn's other callbacks are given it
 * @key: the name of the first of the profile's keys that the peer has proved to hold, or ""
 * @answer: room for bytes that the peer finds in &rdmaxport_info.answer, whether it is taken or
 *          refused; aligned to 8
 * @answer_room: RDMAXPORT_MAX_HELLO
 * @answer_len: for accept() to set. No more than @answer_room bytes are sent.
 * @cpu_hint: for accept() to set, as in &rdmaxport_connect_args. A number that is past the last CPU
 *            wraps round. The first link has its interrupt already, so a worker takes its
 *            completions to that CPU if they come on another.
 * @privileged: The peer has dialled from a port below 1024. So it is its host's kernel or root,
 *              and no program that uses librdmaxport, whichever profile and key that has. A
 *              program with its own access to rdma_cm may be able to forge a port, unless the
 *              profile has a key: see docs/security.md.
 * @answers_later: For accept() to set when it returns 0. The conn is then the consumer's, but the
 *                 peer is neither let in nor refused until rdmaxport_answer().
 */
struct rdmaxport_request {
	const struct sockaddr *peer;
	const void *hello;
	u32 hello_len;
	void *priv;
	const char *key;
	void *answer;
	u32 answer_room;
	u32 answer_len;
	unsigned int cpu_hint;
	bool privileged;
	bool answers_later;
};

/**
 * struct rdmaxport_ops - a consumer's callbacks
 * @accept: Listeners only, for a peer that has passed the profile's allow and key.
 *          May sleep, up to the peer's loss timeout, and may run for several conns at once.
 *          Returning 0 takes the conn, which must then be closed one day. Any
 *          other value refuses it, and the peer finds that value in
 *          &rdmaxport_info.refusal. Use the conn only if taking it.
 * @receive: A message has arrived: each once, and in the order sent. The rx must
 *           be released, now or later. When a window of them are held, the peer's
 *           messages wait, and nothing else does: not its replies, nor other conns.
 * @event: Optional. The conn is up, down or lost. The reason for down is the errno of
 *         its last link, such as -ETIMEDOUT for silence or -ECONNRESET for a disconnect.
 *         Lost comes exactly once, after every done(), also when the consumer itself
 *         aborts or closes. Its reason is -ECONNABORTED for that, -ESHUTDOWN if the peer
 *         closed or aborted, -ECONNRESET if the peer restarted, -ETIMEDOUT after the loss
 *         timeout, -ECONNREFUSED if accept() refused or fail_fast found no listener,
 *         -ENETUNREACH if the hosts share no fabric, a link-local address needs a zone, or
 *         fail_fast found no port, -EUSERS or -ENOBUFS if the peer is at its max_conns or its
 *         memory_limit, -EKEYREJECTED if the hosts share no secret, -EPROTONOSUPPORT if the
 *         peer runs rdmaxport 0.1, and -EPROTO if either broke the protocol.
 * @scratch_size: Optional. Bytes that each rx is to have at its scratch, up to
 *                RDMAXPORT_MAX_SCRATCH: room for its fetch and its reply, say.
 * @urgent_window: Optional. So many urgent messages can arrive while the window is full, up to
 *                 RDMAXPORT_MAX_URGENT_WINDOW. With 0 the peer can send none.
 * @cancelled: Optional. The sender has cancelled a call, or a message with data, that is held here
 *             and has no reply. Release it to give its place in the window back. It comes once,
 *             and before receive() of any message that was submitted after the sender's done().
 *             It can cross a reply or a release on another CPU. The rx and its scratch are valid
 *             here even so, and the scratch can say, under a lock, whose it is to release.
 * @rails: Optional. A rail is lost or back, or has its first link. @rails is as in
 *         &rdmaxport_info. The end of a conn is told by @event alone.
 *
 * All but @accept, and every done(), run in a softirq or with softirqs off. They must not sleep,
 * and a task that shares a lock with them needs spin_lock_bh(). They run one at a time for each
 * conn, and never inside a call to this API. They may call all of it except the functions that
 * sleep. Slow ones only make the peer wait, so long as each is well within a heartbeat.
 */
struct rdmaxport_ops {
	int (*accept)(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_request *request);
	void (*receive)(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx);
	void (*event)(void *priv, struct rdmaxport_conn *conn, enum rdmaxport_state state,
		      int reason);
	unsigned int scratch_size;
	unsigned int urgent_window;
	void (*cancelled)(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx);
	void (*rails)(void *priv, struct rdmaxport_conn *conn, u32 rails);
};

/**
 * struct rdmaxport_listen_args - where to listen
 * @net: the network namespace; NULL is the initial one
 * @address: an IPv4 or IPv6 address, whose port is ignored; NULL is every address
 *           of both families. Only a wildcard lets a conn use several rails.
 * @port: in rdma_cm's TCP port space, in host order
 * @profile: the settings to follow; NULL is "default"
 * @loss_timeout_ms: for accepted conns; 0 follows the profile
 * @ops: callbacks, which must outlive the listener and its conns
 * @priv: given to accept()
 * @closes_conns: The consumer never closes accepted conns. Each is closed for it after the
 *                event that says lost, and rdmaxport_unlisten() ends those that are left.
 * @bound_port: Optional. The port is stored here, and @port may then be 0 for any that is free.
 */
struct rdmaxport_listen_args {
	struct net *net;
	const struct sockaddr *address;
	u16 port;
	const char *profile;
	unsigned int loss_timeout_ms;
	const struct rdmaxport_ops *ops;
	void *priv;
	bool closes_conns;
	u16 *bound_port;
};

/**
 * struct rdmaxport_connect_args - whom to connect to
 * @net: the network namespace; NULL is the initial one
 * @peers: IPv4 or IPv6 addresses, with ports, that all lead to one listener. A loopback address
 *         stands for this host's address on an RDMA port.
 * @peer_count: 1 to RDMAXPORT_MAX_PEERS
 * @profile: the settings to follow; NULL is "default"
 * @hello: bytes for the peer's accept()
 * @hello_len: up to RDMAXPORT_MAX_HELLO
 * @loss_timeout_ms: how long the conn may be without a link, from now on; 0
 *                   follows the profile
 * @cpu_hint: 1 plus the CPU on which the conn's work and callbacks should run;
 *            0 spreads conns over the CPUs that are nearest to the device
 * @ops: callbacks, which must outlive the conn
 * @priv: given to the callbacks
 * @fail_fast: The conn is lost at once if the peer's host says that nothing listens, with the
 *             cause RDMAXPORT_CAUSE_NOT_LISTENING, if what listens is not rdmaxport, or if no RDMA
 *             port of this host leads to the peer. It has no effect once the conn has been up.
 * @privileged: The first link is dialled from a port below 1024, of which a host has 359 to give.
 *              See &rdmaxport_request.privileged. Never set it on behalf of an ordinary user.
 */
struct rdmaxport_connect_args {
	struct net *net;
	const struct sockaddr_storage *peers;
	unsigned int peer_count;
	const char *profile;
	const void *hello;
	u32 hello_len;
	unsigned int loss_timeout_ms;
	unsigned int cpu_hint;
	const struct rdmaxport_ops *ops;
	void *priv;
	bool fail_fast;
	bool privileged;
};

/**
 * struct rdmaxport_info - a conn at one moment
 * @peer: the address at which the peer was first reached
 * @state: what the conn is doing
 * @reason: why it is down or lost, as an errno
 * @refusal: what the peer's accept() returned, if it refused
 * @max_head: the longest head that both ends allow
 * @max_data: the longest data
 * @window: the most messages that the peer will hold, of any size; 0 until the conn has been up.
 *          A peer that is short of memory may hold as few as eight, of which only one may
 *          be over 256 bytes.
 * @links: links that are up
 * @cause: of @problem. After the loss timeout, it is why the last link failed.
 * @failovers: links that failed while they were up
 * @problem: the latest thing that went wrong, in words; empty if all is well
 * @number: of the conn, as in the log and in "rdmaxport-cfg conns"
 * @queued: messages and calls that have been submitted and have not left this host
 * @queued_bytes: their heads and data
 * @rails: bit N is set while the profile's rail N has a link
 * @peer_version: 2, which is the version of the API whose features every peer has. This and the
 *                rest are zero until the conn has been up.
 * @urgent_window: the peer's. With 0, urgent messages end as RDMAXPORT_UNSUPPORTED.
 * @answer_len: bytes at @answer
 * @answer: from the peer's accept(), also after a refusal; aligned to 8, and valid until close
 * @local: this host's address on the first link. Only an accepted conn has a port.
 * @key: as in &rdmaxport_request, for the latest link
 *
 * It is too large to share a stack frame with much else.
 */
struct rdmaxport_info {
	struct sockaddr_storage peer;
	enum rdmaxport_state state;
	int reason;
	int refusal;
	u32 max_head;
	u32 max_data;
	u32 window;
	u32 links;
	enum rdmaxport_cause cause;
	u64 failovers;
	char problem[512];
	u64 number;
	u64 queued;
	u64 queued_bytes;
	u32 rails;
	u32 peer_version;
	u32 urgent_window;
	u32 answer_len;
	const void *answer;
	struct sockaddr_storage local;
	char key[32];
};

/**
 * rdmaxport_listen() - take conns from peers
 * @args: copied, with all that they point to but @args->ops
 *
 * accept() may be called before this returns. A wildcard listener also serves
 * devices that arrive later. Any other follows its address if the device comes back.
 *
 * Context: Sleeps.
 * Return: A listener, or an ERR_PTR(): -EINVAL for bad arguments, among them a link-local address
 * without its zone, -EAFNOSUPPORT, -EADDRINUSE, -EADDRNOTAVAIL or -ENODEV if no RDMA device has
 * the address, as none has a loopback address, -EACCES for a privileged port, or -ENOMEM.
 */
struct rdmaxport_listener *rdmaxport_listen(const struct rdmaxport_listen_args *args);

/**
 * rdmaxport_unlisten() - stop taking conns
 * @listener: freed
 *
 * Waits for any accept() that is running. Accepted conns live on, but their links
 * come in through a listener: one that loses them all is lost, unless another
 * listener has the port by then. With closes_conns they are closed instead, and
 * on return no callback follows.
 *
 * Context: Sleeps. Not from a callback.
 */
void rdmaxport_unlisten(struct rdmaxport_listener *listener);

/**
 * rdmaxport_answer() - let a peer in, or refuse it, after accept() has returned
 * @conn: whose accept() has set &rdmaxport_request.answers_later
 * @refusal: 0, or what accept() would have returned to refuse it
 * @answer: bytes for the peer, as in &rdmaxport_request
 * @answer_len: no more than RDMAXPORT_MAX_HELLO are sent
 *
 * Call it exactly once for such a conn, before the close, and with closes_conns before the
 * unlisten. A conn that is refused here is lost, and must be closed like any other.
 *
 * Context: Sleeps. Not from a callback.
 */
void rdmaxport_answer(struct rdmaxport_conn *conn, int refusal, const void *answer, u32 answer_len);

/**
 * rdmaxport_connect() - open a conn, without waiting for the peer
 * @args: copied, with all that they point to but @args->ops
 *
 * Messages may be sent at once, and callbacks may come before this returns. The conn
 * keeps trying until it is up or its loss timeout has passed.
 *
 * Context: Sleeps.
 * Return: A conn that must be closed one day, or an ERR_PTR(): -EINVAL for bad
 * arguments, among them a wildcard address, -EADDRNOTAVAIL for a multicast or broadcast address,
 * -EAFNOSUPPORT, -EMSGSIZE for a long hello, -EUSERS if this host is at its max_conns, -ENOBUFS
 * at its memory_limit, -ENOMEM, or -ERESTARTSYS if a signal came while the kernel was still
 * seeding its random numbers.
 */
struct rdmaxport_conn *rdmaxport_connect(const struct rdmaxport_connect_args *args);

/**
 * rdmaxport_query() - describe a conn
 * @conn: not yet closed
 * @info: filled in
 *
 * Context: Any but NMI.
 */
void rdmaxport_query(struct rdmaxport_conn *conn, struct rdmaxport_info *info);

/**
 * rdmaxport_peer_addresses() - list the addresses at which a conn's peer can be dialled
 * @conn: not yet closed. It may be lost.
 * @addresses: filled in, with ports, and fit to be the peers of rdmaxport_connect()
 *
 * The first is the address at which the peer was first reached. The addresses that the peer has
 * named follow it, and then those that the conn was made with. After a conn is lost, a new one to
 * all of them finds the peer on whichever port still works.
 *
 * Context: Any but NMI.
 * Return: How many there are. It is 0 for an accepted conn, whose peer need not listen at all.
 */
unsigned int rdmaxport_peer_addresses(struct rdmaxport_conn *conn,
				      struct sockaddr_storage addresses[RDMAXPORT_MAX_PEERS]);

/**
 * rdmaxport_set_loss_timeout() - change how long a conn may be without a link
 * @conn: not yet closed
 * @timeout_ms: as at its start; 0 follows the profile. If it has no link now, the time that it
 *              has had none counts.
 *
 * Context: Any but NMI.
 */
void rdmaxport_set_loss_timeout(struct rdmaxport_conn *conn, unsigned int timeout_ms);

/**
 * rdmaxport_set_owner() - have "rdmaxport-cfg conns" show the calling process for a conn
 * @conn: not yet closed
 *
 * Context: A task, and not from a callback.
 */
void rdmaxport_set_owner(struct rdmaxport_conn *conn);

/**
 * rdmaxport_flush() - wait for the done() of all that has been submitted
 * @conn: not closed before this returns
 * @timeout_ms: when to give up, or RDMAXPORT_NEVER; 0 only looks. Nothing is cancelled.
 *
 * It waits for messages, calls and replies, and so for a call as long as the peer holds it.
 * It does not wait for fetches, nor for what is submitted meanwhile.
 *
 * Context: Sleeps. Not from a callback.
 * Return: 0, -ETIMEDOUT, -EINTR after a fatal signal, or -ENOTCONN if the conn was lost first.
 */
int rdmaxport_flush(struct rdmaxport_conn *conn, unsigned int timeout_ms);

/**
 * rdmaxport_abort() - end a conn without waiting
 * @conn: rdmaxport_close() must still follow
 *
 * Sends and fetches fail from here on. Called from receive(), it makes that the last.
 *
 * Context: Any but NMI.
 */
void rdmaxport_abort(struct rdmaxport_conn *conn);

/**
 * rdmaxport_abandon() - abort a conn because the process that used it has died
 * @conn: as for rdmaxport_abort()
 *
 * The peer's conn is lost as after a close, but with the cause RDMAXPORT_CAUSE_PEER_DIED.
 *
 * Context: Any but NMI.
 */
void rdmaxport_abandon(struct rdmaxport_conn *conn);

/**
 * rdmaxport_close() - end a conn, and give it up
 * @conn: once for every conn, also one that was accepted or is lost
 *
 * Messages that are under way are dropped, unless rdmaxport_flush() comes first. On return
 * every done() has run, and no callback follows. An rx that is held stays valid.
 *
 * Context: Sleeps, for up to a second longer if the peer is silent. Not from a callback.
 */
void rdmaxport_close(struct rdmaxport_conn *conn);

/**
 * rdmaxport_send() - queue a message
 * @conn: need not be up yet
 * @msg: belongs to the transport, with its head and data, until its done()
 *
 * A full window never makes this fail: the message waits its turn.
 *
 * Context: Any but NMI.
 * Return: 0 if done() will be called. Otherwise it will not be: -ENOTCONN if the
 * conn is lost, -EMSGSIZE if the head or the data is too long, or -EINVAL if there
 * is no done(), no head, an unknown flag, less memory than the data's length, or a
 * buffer that no device can reach.
 */
int rdmaxport_send(struct rdmaxport_conn *conn, struct rdmaxport_msg *msg);

/**
 * rdmaxport_call() - queue a message that the peer is to reply to
 * @conn: need not be up yet
 * @call: belongs to the transport, with all its memory, until the done() of @call->msg
 *
 * The call keeps its place among the conn's messages, and arrives once. Its status is 0
 * with the reply, RDMAXPORT_UNANSWERED, RDMAXPORT_TOO_LARGE, RDMAXPORT_OUT_OF_REACH,
 * RDMAXPORT_UNSENT or RDMAXPORT_IN_DOUBT. It waits for as long as the peer holds it: to give
 * up, cancel it.
 *
 * Context: Any but NMI.
 * Return: As for rdmaxport_send(), whose limits the room has too.
 */
int rdmaxport_call(struct rdmaxport_conn *conn, struct rdmaxport_call *call);

/**
 * rdmaxport_commit() - send what waits because of RDMAXPORT_MORE
 * @conn: not yet closed
 *
 * It does nothing if nothing waits. Without it, such messages go with the conn's next work, which
 * can be a second away.
 *
 * Context: Any but NMI.
 */
void rdmaxport_commit(struct rdmaxport_conn *conn);

/**
 * rdmaxport_cancel() - ask for a message, a call or a reply back
 * @conn: the conn that it was sent on
 * @msg: harmless after its done(), so long as its memory is still the caller's
 *
 * A message that has not left is withdrawn, with RDMAXPORT_UNSENT. One that has left
 * ends as RDMAXPORT_IN_DOUBT unless the peer's answer is here first: if it arrives it
 * keeps its place in the order, but a fetch may fail, and a late reply is dropped. A peer
 * that holds it is told by &rdmaxport_ops.cancelled, and must still release it.
 *
 * done() comes at once, unless a device may still use the memory. This host's may be sending data
 * of 1 KiB or more, and the peer's may have a key to data or room of over 4 KiB. That takes a round
 * trip, or as long as the data moves. If it takes over a second the link is broken, so done()
 * follows within 2.25 seconds plus the time to destroy a queue pair.
 *
 * Context: Any but NMI.
 */
void rdmaxport_cancel(struct rdmaxport_conn *conn, struct rdmaxport_msg *msg);

/**
 * rdmaxport_fetch() - bring a message's data, or a part of it
 * @rx: not yet released
 * @fetch: belongs to the transport, with its destination, until its done()
 *
 * There may be any number of fetches of one rx, and they finish in any order.
 *
 * Context: Any but NMI.
 * Return: 0 if done() will be called. Otherwise it will not be: -ENOTCONN if the
 * conn is lost, -ERANGE if the range is empty or passes the end of the data, or
 * -EINVAL if there is no done(), or less memory than the length.
 */
int rdmaxport_fetch(struct rdmaxport_rx *rx, struct rdmaxport_fetch *fetch);

/**
 * rdmaxport_cancel_fetch() - ask for no more of a fetch
 * @conn: the conn of its rx
 * @fetch: harmless after its done(), so long as its memory is still the caller's
 *
 * The fetch ends with -ECANCELED, unless it has ended first. What a link has already asked of the
 * peer, which is at most 8 MiB for each, has to arrive before done(), or the link has to fail.
 *
 * Context: Any but NMI.
 */
void rdmaxport_cancel_fetch(struct rdmaxport_conn *conn, struct rdmaxport_fetch *fetch);

/**
 * rdmaxport_fetch_inline() - read a message's data where it has arrived
 * @rx: not yet released
 *
 * Data of up to RDMAXPORT_MAX_INLINE bytes arrives with its message, unless the sender has it in
 * device memory. For the sender's status, this counts as a fetch.
 *
 * Context: Any.
 * Return: @rx->data_len bytes, straight behind the head and valid as long as that is; or NULL if
 * there is no data, or it takes rdmaxport_fetch().
 */
const void *rdmaxport_fetch_inline(struct rdmaxport_rx *rx);

/**
 * rdmaxport_fetch_pages() - use a message's data where it has arrived, as pages
 * @rx: not yet released
 * @pages: set to an array whose entries hold exactly @rx->data_len bytes
 *
 * This spares a server the copy of data that came with its message, as data of up to the profile's
 * eager_size does while memory lasts. The array and the bytes are valid until the release. They can
 * go into a bio, or be the data of a message. They may be slab memory that other messages share, so
 * do not write to them, nor take references to their pages. An entry can span pages. Data that is
 * whole sectors of 512 bytes is mostly aligned to that in each entry, but a peer need not see to
 * it. For the sender's status, this counts as a fetch.
 *
 * Context: Any.
 * Return: How many entries there are; or 0 if there is no data, or it takes rdmaxport_fetch().
 */
unsigned int rdmaxport_fetch_pages(struct rdmaxport_rx *rx, const struct bio_vec **pages);

/**
 * rdmaxport_reply() - answer a call
 * @rx: not yet released. A reply does not release it, and the caller may do so at once.
 * @msg: belongs to the transport, with its head and data, until its done()
 *
 * Calls may be answered in any order. The reply goes when the fetches of @rx that came
 * before it are over, however they ended: a reply that vouches for one belongs in its done().
 * It never waits for the window. Its status is 0 once the caller's host has it, even if the
 * call has been cancelled there. Otherwise it is RDMAXPORT_UNSENT or RDMAXPORT_IN_DOUBT: after
 * a cancel, a lost conn, or if either host could not map the memory. A call whose reply did
 * not go is unanswered.
 *
 * Context: Any but NMI.
 * Return: As for rdmaxport_send(); or -EINVAL if @rx is no call or @msg is urgent, or
 * -EALREADY if it has had a reply. -EMSGSIZE also says that @msg does not fit the call's room.
 * Unless a smaller reply follows, the release then ends the call with RDMAXPORT_TOO_LARGE.
 */
int rdmaxport_reply(struct rdmaxport_rx *rx, struct rdmaxport_msg *msg);

/**
 * rdmaxport_release() - give an rx back
 * @rx: once for every rx, even after its conn is closed
 *
 * Fetches and a reply that are under way go on. The sender's done() comes after them.
 *
 * Context: Any but NMI.
 */
void rdmaxport_release(struct rdmaxport_rx *rx);

/**
 * rdmaxport_send_wait() - send a message, and wait for its end
 * @conn: not closed before this returns
 * @msg: as for rdmaxport_send(); its done() is ignored
 * @timeout_ms: when to cancel it, or RDMAXPORT_NEVER; 0 is at once. A fatal signal cancels it too.
 *
 * Context: Sleeps, for as long after the timeout as a cancel takes. Not from a callback.
 * Return: An error of rdmaxport_send(), or what done() would have been told. That is the same
 * after a timeout, a signal and a loss; &rdmaxport_msg.wait_error tells them apart.
 */
int rdmaxport_send_wait(struct rdmaxport_conn *conn, const struct rdmaxport_msg *msg,
			unsigned int timeout_ms);

/**
 * rdmaxport_call_wait() - make a call, and wait for its reply
 * @conn: not closed before this returns
 * @call: as for rdmaxport_call(); its done() is ignored
 * @timeout_ms: as for rdmaxport_send_wait()
 *
 * Context: As for rdmaxport_send_wait().
 * Return: An error of rdmaxport_call(), or what done() would have been told.
 */
int rdmaxport_call_wait(struct rdmaxport_conn *conn, struct rdmaxport_call *call,
			unsigned int timeout_ms);

/**
 * rdmaxport_fetch_wait() - fetch, and wait for the data
 * @rx: not released before this returns
 * @fetch: as for rdmaxport_fetch(); its done() is ignored
 * @timeout_ms: when to give up, or RDMAXPORT_NEVER. Giving up aborts the conn, as does a fatal
 *              signal, so that a silent peer cannot prolong the wait.
 *
 * Context: Sleeps, for as long after the timeout as a close takes. Not from a callback.
 * Return: An error of rdmaxport_fetch(), or what done() would have been told.
 */
int rdmaxport_fetch_wait(struct rdmaxport_rx *rx, const struct rdmaxport_fetch *fetch,
			 unsigned int timeout_ms);

/**
 * rdmaxport_reply_wait() - reply, and wait until the caller's host has it
 * @rx: not released before this returns
 * @msg: as for rdmaxport_reply(); its done() is ignored
 * @timeout_ms: as for rdmaxport_send_wait()
 *
 * Context: As for rdmaxport_send_wait().
 * Return: An error of rdmaxport_reply(), or what done() would have been told.
 */
int rdmaxport_reply_wait(struct rdmaxport_rx *rx, const struct rdmaxport_msg *msg,
			 unsigned int timeout_ms);

/**
 * rdmaxport_region_from_dmabuf() - make device memory fit to be sent from and placed into
 * @dmabuf: the region takes a reference of its own
 * @near: Optional. The PCI address of the device that has the memory, as in "0000:3b:00.0".
 *        Transfers then keep to the links that are nearest to it, while any of those is well.
 * @devices: Optional. The only RDMA devices that may map it, as in "mlx5_0,mlx5_1".
 *
 * The buffer is pinned and mapped for a device when a transfer first needs it there, and stays so
 * until the region or the device goes. Transfers use only the links whose devices can map it, and
 * fail over among those. The transport does not order its transfers against the exporter's own
 * work: that is the consumer's to do.
 *
 * Context: Sleeps.
 * Return: A region, or an ERR_PTR(): -ENOMEM, -EINVAL if @near is no PCI address, -ENODEV if no
 * device has it, or -EOPNOTSUPP on a kernel whose dma-buf API is from before Linux 5.19.
 */
struct rdmaxport_region *rdmaxport_region_from_dmabuf(struct dma_buf *dmabuf, const char *near,
						      const char *devices);

/**
 * rdmaxport_region_create() - rdmaxport_region_from_dmabuf(), for any device
 * @dmabuf: as there
 *
 * Context: Sleeps.
 * Return: As there.
 */
struct rdmaxport_region *rdmaxport_region_create(struct dma_buf *dmabuf);

/**
 * rdmaxport_region_rails() - say which of a conn's rails would now carry a region's data
 * @region: not destroyed before this returns
 * @conn: not closed before this returns
 * @timeout_ms: how long to wait for a link and for the exporter, or RDMAXPORT_NEVER
 *
 * It has a dma-buf mapped for those rails, so that the first transfer need not wait for that.
 *
 * Context: Sleeps. Not from a callback.
 * Return: A bit for each rail, as in &rdmaxport_info.rails; RDMAXPORT_OUT_OF_REACH if there is
 * none, and then the conn's problem says why; -ETIMEDOUT, -EINTR after a signal, or -ENOTCONN if
 * the conn is lost.
 */
int rdmaxport_region_rails(struct rdmaxport_region *region, struct rdmaxport_conn *conn,
			   unsigned int timeout_ms);

/**
 * rdmaxport_region_from_pages() - map ordinary memory once, for many transfers
 * @pages: whole pages. They and the array must stay as they are until the region is destroyed.
 * @count: how many
 *
 * The pages are mapped, for both directions, for each device that comes to move them. A peer still
 * gets a new key for each transfer, to no more than its range. Until that mapping is made, and
 * where a device needs bounce buffers or has no coherent view of the caches, each transfer maps its
 * own pages as usual.
 *
 * Context: Sleeps.
 * Return: A region, or an ERR_PTR(): -ENOMEM, or -EINVAL for no pages or for PCI P2PDMA pages.
 */
struct rdmaxport_region *rdmaxport_region_from_pages(struct page *const *pages,
						     unsigned long count);

/**
 * rdmaxport_region_destroy() - unmap a region and let go of its memory
 * @region: all that named it have had their done()
 *
 * Context: Sleeps. Without the buffer's reservation lock.
 */
void rdmaxport_region_destroy(struct rdmaxport_region *region);

#endif
