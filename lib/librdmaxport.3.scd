librdmaxport(3)

# NAME

librdmaxport - ordered, exactly-once messages over RDMA, for programs

# SYNOPSIS

```
#include <librdmaxport.h>      /* pkg-config --cflags --libs librdmaxport */

conn = rdmaxport_connect("192.0.2.2", 7480, NULL);
error = rdmaxport_send(conn, type, "head", 4, &(struct iovec){ data, size }, 1, 5000);
```

The header _librdmaxport.h_ has the prototypes. It includes _rdmaxport_user.h_,
which describes each field of the structs and each flag.

# DESCRIPTION

A *conn* is a channel to one peer, which is another program or a kernel module.
Either end may send on it. Each message arrives once and in order, even if a port
or a cable fails meanwhile. The module *rdmaxport_user* must be loaded, and the
caller must be root or in the group *rdmaxport*.

A *message* has a type, which is any number, a head of up to 4 KiB, and data of
up to 1 GiB. The head arrives with the message. The receiver *fetches* the data
to wherever it likes. A *call* is a message to which the receiver gives a *reply*.
The caller names the *room* into which the reply's data goes.

A send, a call, a reply and a fetch are each an *op*. A program can run one op
and wait for it, or submit many and learn of their ends from *events*. Events
also bring the messages that arrive.

Listeners, conns, queues and regions are descriptors. The last *close*(2) of a conn ends it, and drops what is under way.
Each _timeout_ms_ may be *RDMAXPORT_USER_NEVER*.

# THREADS AND FORK

Any number of threads may use one descriptor at once. Each event goes to one of them.

A program may *fork*(2) while ops are under way, and their data still arrives in the
parent's memory. The child shares each conn, as it would a socket, so the conn does not
end until the child has closed it too, or has called *exec*(3). Only the process that
submitted an op should take its done event. If another process takes it, a room that
had to be copied is not filled, and the status is *-EFAULT*.

# MAKING CONNS

*rdmaxport_listen*(_address_, _port_, _options_)
	Listens on _address_, or with NULL on all addresses. Port 0 is any that is
	free. Keep the listener open while its conns are in use, because a conn
	that has lost its link comes back in through it.

*rdmaxport_connect*(_host_, _port_, _options_)
	Opens a conn to _host_, or with NULL to the addresses in _options_. It does
	not wait for the peer, and ops may be submitted at once. The conn keeps
	trying until its loss timeout, which is 60 seconds by default.

*rdmaxport_prep_open*(_options_, _flags_, _hello_, _hello_len_)
	Fills in the options of a listen or a connect, which may also be NULL. The
	_hello_ is up to 1 KiB for the daemon to read. With *RDMAXPORT_OPEN_FAIL_FAST*
	a conn is lost at once if nothing listens. A *profile* for which the operator has
	set nothing behaves as the default one.

*rdmaxport_accept*(_listener_, _timeout_ms_)
	Takes the next conn. The peer has been let in already, unless the listener
	was opened with *RDMAXPORT_OPEN_ASK*.

*rdmaxport_answer*(_conn_, _refusal_, _answer_, _answer_len_)
	Lets in the peer of a conn from a listener that asks, if _refusal_ is 0, and
	otherwise refuses it. The peer finds the answer and the refusal with
	*rdmaxport_query*(). A peer that has waited for 5 seconds is refused, and the
	error is then *-EALREADY*. A conn that was refused must still be closed.

*rdmaxport_query*(_fd_, _info_)
	Describes a conn: its peer, the peer's hello or answer, and why it is down or
	lost. For a listener it gives the address and the port. For a conn that this
	program made, *peers* lists the addresses at which the peer can be dialled again.

*rdmaxport_flush*(_conn_, _timeout_ms_)
	Waits until every op that was submitted before it is done. It cancels nothing.
	It fails if the loss of the conn has ended any of them. Any other failure of an op
	shows only in that op's own done event.

*rdmaxport_shutdown*(_conn_, _timeout_ms_)
	Flushes, and then ends the conn even if the flush has failed. It returns the
	result of the flush. Threads that wait for events wake up, and the peer sees
	a clean close. The descriptor must still be closed.

# RUNNING ONE OP

These functions return when their op is done, so threads can share a conn and each
get its own reply. Data and rooms are arrays of up to 1024 *struct iovec*, or NULL
and 0. The timeout cancels the op, so a timeout of 0 starts the op and cancels it at once.
For no timeout, give *RDMAXPORT_USER_NEVER*. The field _timeout_ms_ of an op that you fill in yourself differs: there, 0 means no timeout.

*rdmaxport_send*(_conn_, _type_, _head_, _head_len_, _data_, _data_count_, _timeout_ms_)
	Sends a message. A message without data is done when the peer's host has it.
	A message with data is done when the peer has fetched the data and released
	the message. If the data is short enough to come in the peer's event, taking
	that event does both. Only the reply to a call shows that the peer has acted on a message.

*rdmaxport_call*(_conn_, _type_, _head_, _head_len_, _data_, _data_count_, _room_, _room_count_, _reply_, _timeout_ms_)
	Makes a call, and puts its done event in _reply_, which may be NULL. That event has the reply's
	type and head, and its *data_len* says how much of the room was filled.

*rdmaxport_fetch*(_conn_, _received_, _offset_, _room_, _room_count_, _timeout_ms_)
	Fills the room with the data of the message whose receive event is _received_,
	from _offset_ on. It also works for short data that came with the event, and for
	an empty room. Fetch before you reply, because a reply ends the call.

*rdmaxport_reply*(_conn_, _rx_, _type_, _head_, _head_len_, _data_, _data_count_, _timeout_ms_)
	Replies to a call, and is done when the caller's host has the reply. The _rx_
	is that of the call's receive event, and must still be released. If the caller has
	given up meanwhile, the reply is dropped, and that is no error.

*rdmaxport_wait*(_conn_, _op_, _room_, _timeout_ms_)
	Runs any op, and puts its done event in _room_. It returns that event's
	*status*, which says whether the op may have arrived. The four functions above
	return the event's *why*, which gives the cause. See *ERRORS*.

A signal handler runs at once during such a wait or a flush, and the process can be stopped or
frozen. The op goes on, and the function then goes on waiting. A handler must not
leave it by *siglongjmp*(3), since the op would keep its memory. If the conn was opened
with *RDMAXPORT_OPEN_INTERRUPTIBLE*, a handler without *SA_RESTART* cancels the op,
and the error is *-EINTR*. Use that flag from Python, whose handlers run only after
the function has returned.

A cancel or a timeout takes effect only when no device can touch the op's memory. If
the peer is silent, that takes up to 2.25 seconds. For a fetch it takes until the
link is found to have failed, which is about a second by default.

# MANY OPS AT ONCE

*rdmaxport_prep_send*(), *rdmaxport_prep_call*(), *rdmaxport_prep_reply*(), *rdmaxport_prep_fetch*()
	Fill in an op, from arguments like those above. A call also gives the longest
	head that its reply may have. Afterwards, set the op's *cookie*, which comes back
	in its done event, and its *timeout_ms* if it is to have one. Add flags with *|=*.
	The head and the arrays of iovecs must last until the op is submitted.

*rdmaxport_submit*(_fd_, _op_)
	Starts an op, and does not wait.

*rdmaxport_next*(_fd_, _room_, _timeout_ms_)
	Takes one event. The error is *-EAGAIN* if none comes in time. Like *poll*(2), it
	fails with *-EINTR* after any signal handler, and so do *rdmaxport_accept*() and
	*rdmaxport_batch*().

*rdmaxport_batch*(_fd_, _ops_, _count_, _events_, _events_size_, _timeout_ms_)
	Submits as many ops as _count_ points to, and then takes as many events as fit,
	in one system call. It returns the bytes of events, which the macro
	*rdmaxport_for_each_event*() walks. It stores in _count_ how many ops it has taken,
	also after an error. If the conn has too much queued to take an op, the batch ends
	there. That is the error *-ENOBUFS* only if there are no events to return.
	Either _ops_ and _count_ or _events_ may be NULL. Otherwise
	_events_ is an array of *union rdmaxport_event_room*.

*rdmaxport_io*(_fd_, _io_)
	Does the same with the ioctl's own struct, which starts with *RDMAXPORT_IO_SIZES*.

*rdmaxport_release*(_conn_, _rx_)
	Gives back the message of a receive event, unless an op with *RDMAXPORT_OP_LAST* has
	done so. An _rx_ of 0 needs no release. While the program holds a whole window of
	messages, the peer's next message waits.

*rdmaxport_cancel*(_conn_, _cookie_)
	Cancels every op with that cookie, except fetches. Each still has its done event. It does
	not reach the ops of *rdmaxport_send*(), *rdmaxport_call*() and *rdmaxport_reply*().

*rdmaxport_head*(_event_), *rdmaxport_data*(_event_)
	Return the bytes that came with an event. The data is NULL if it must be fetched.

*rdmaxport_wait_sized*(), *rdmaxport_query_sized*()
	These are *rdmaxport_wait*() and *rdmaxport_query*() for a binding that states the
	size of its own struct.

# EVENTS

A program must pass over kinds that it does not know.

*RDMAXPORT_EVENT_RECEIVE*
	A message has arrived. Data of up to 4 KiB comes with it.

*RDMAXPORT_EVENT_DONE*
	An op has ended. A send or a reply with *RDMAXPORT_OP_QUIET* has this event only if it fails.

*RDMAXPORT_EVENT_CANCELLED*
	The sender has given up a message that this program holds. Release it. If the program has
	done so since it took this event, a second release only fails with *-EBADF*. The number
	of an rx is not used again for 2^32 messages.

*RDMAXPORT_EVENT_STATE*
	The conn is up, down or lost. While it is down, ops wait and nothing is lost. The
	event that says *RDMAXPORT_ROW_LOST* is the last. Close the conn after it.

*RDMAXPORT_EVENT_ACCEPT*
	A listener in a queue has a conn to be accepted.

A conn, a queue and a listener are readable, for *poll*(2) and *epoll*(7), while they have
something to take. An op takes up its room in the conn until its done event is taken. So after
*-ENOBUFS*, poll for both reading and writing, and take the events. The conn becomes writable
when the op would fit.

With *O_NONBLOCK*, no function waits for an event, a conn or room. The functions that run one
op still wait for its end.

# MANY CONNS IN ONE THREAD

*rdmaxport_queue_create*()
	Makes a queue. It is used like a conn in *rdmaxport_next*() and *rdmaxport_batch*(), and has the
	events of all its members. An event's *fd* says whose it is. An op that is submitted to a
	queue names its conn in its own *fd*.

*rdmaxport_queue_add*(_queue_, _fd_)
	Adds a conn or a listener, which stays a member until it is closed.

# MEMORY

Heads, and data of up to 4 KiB, are copied when the op is submitted. Longer data must not
change until the op is done. A room must stay mapped until the done event is taken, and the
process that submitted the op must be the one that takes it.

Longer data and rooms are pinned, so that the device can use them directly. When the user
is at *RLIMIT_MEMLOCK*, which is usually 8 MiB, they are copied through the kernel's memory
instead. So is a room in a shared mapping of a file. The module's parameter *max_queued_mb*
limits that memory for each user, and one conn may take half of it. Its default is a quarter
of the host's memory, but at least 256 MiB and at most 8 GiB.

A *region* is memory that is pinned and mapped once, which makes large ops several times cheaper.
An op holds its region, so the descriptor may be closed at any time.

*rdmaxport_region_from_memory*(_start_, _length_)
	Makes a region of writable memory. All of it counts against *RLIMIT_MEMLOCK*. It cannot be
	a shared mapping of a file, unless that is on tmpfs or hugetlbfs.

*rdmaxport_region_from_dmabuf*(_dmabuf_, _near_, _devices_)
	Makes a region of a dma-buf, such as a GPU's. _near_ is NULL, or the GPU's PCI address, so
	that transfers keep to the nearest links. _devices_ is NULL, or the only RDMA devices that may
	map it, with commas between them.

*rdmaxport_data_in_region*(_op_, _region_, _offset_, _length_), *rdmaxport_room_in_region*()
	Make a range of a region the data, or the room, of an op that has been filled in. Short data
	comes with its event, and so cannot be fetched into a region, unless the listener or the conn
	was opened with *RDMAXPORT_OPEN_HOLD_DATA*.

*rdmaxport_region_rails*(_region_, _conn_, _timeout_ms_)
	Returns a bit for each rail of the conn that would now carry the region's data, or *-EIO* if
	none can. The region is then mapped, so no op has to wait for that.

# ERRORS

Functions return a negative errno, which *rdmaxport_strerror*() puts in words. A done event has
two such numbers. Its *status* says what has become of the op:

*-ECANCELED*
	It never left this host. For a fetch or a flush, it was given up.

*-ECONNRESET*
	It was given up or its conn was lost, and it may have arrived.

*-ENOTCONN*
	It is a fetch or a flush, and the conn was lost.

*-ENODATA*, *-ENOMSG*
	The peer released it without a fetch, or without a reply.

*-EOVERFLOW*
	The peer tried to give a reply that did not fit.

*-EOPNOTSUPP*
	It is urgent, and the peer takes no urgent messages.

*-EFAULT*
	Its room had to be copied, and was no longer mapped.

*-EIO*
	No link could reach its region, and *rdmaxport_query*() says why. A message or a call has
	arrived even so. For a fetch, the memory may also be the peer's.

For the first three of those, the event's *why* gives the cause, as it does in a state event.
Otherwise, and after *rdmaxport_cancel*(), *why* is the same as *status*.

*-ETIMEDOUT*
	The op's timeout has passed. The conn goes on.

*-ECONNREFUSED*
	The peer has refused the conn, or nothing listens.

*-ESHUTDOWN*
	The peer has closed the conn, or has exited.

*-EOWNERDEAD*
	A signal has killed the peer's process, or the peer has restarted and forgotten the conn.
	On a peer with rdmaxport 0.2, a process that is killed seems to have closed its conns.

*-EHOSTDOWN*
	The peer's host has not answered within the loss timeout.

*-ECONNABORTED*
	The conn was shut down on this host.

*-ENOLINK*
	The conn is down, and is trying to come up again. Only a state event has this.

*-ENETUNREACH*, *-EKEYREJECTED*, *-EUSERS*, *-ENOBUFS*, *-EPROTO*
	No RDMA port leads to the peer, the hosts share no key, the peer is at a limit, or one end has
	broken the protocol. The *problem* of *rdmaxport_query*() has the details.

An op that is refused has not started, and has no done event:

*-ENOBUFS*
	The conn or the user has too much queued. Take events until the conn is writable.
	The functions that run one op wait for room by themselves.

*-EDQUOT*
	The memory cannot be pinned, and is more than a conn may copy.

*-ENOTCONN*
	The conn is lost. The functions that return *why* give the cause of that instead.

*-EMSGSIZE*
	The head or the data is too long, or a reply does not fit its call's room.

*-ERANGE*
	A fetch op is empty, a fetch passes the end of the data, or a range passes the end of
	its region.

*-EBADF*
	No such rx is held, there is no such region, or a room's dma-buf is not open for writing.

*-EALREADY*
	The call has had a reply.

*-EFAULT*, *-EINVAL*
	The memory is not there, or the op has a field or a flag that its opcode does not use.

A listen or a connect can fail with *-ENOENT* if the module is not loaded, *-EACCES* without the
group or for a port below 1024, *-ENXIO* for a name that cannot be found, *-EADDRINUSE*, or
*-EADDRNOTAVAIL* for an address that no RDMA port has. A descriptor of the wrong kind gives
*-ENOTTY* or *-EINVAL*.

# EXAMPLES

_@PREFIX@/share/librdmaxport/examples_ has whole programs. Copy that folder, and run *make* in it.

# LICENCE

The library, its header and the examples may be used under the MIT licence or the GPL, version 2.

# SEE ALSO

*rdmaxport-cfg*(8)
