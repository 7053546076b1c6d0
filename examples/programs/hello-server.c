// SPDX-License-Identifier: GPL-2.0
/* Answers every call on port 7480 with a greeting, for any number of conns in one thread. */
#include <err.h>
#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <librdmaxport.h>

static void greet(int conn, uint32_t rx)
{
	const struct rdmaxport_op reply = {
		.opcode = RDMAXPORT_OP_REPLY, .flags = RDMAXPORT_OP_LAST | RDMAXPORT_OP_QUIET,
		.rx = rx, .head = (uintptr_t)"hello, world", .head_len = 12,
	};
	struct rdmaxport_ioc_io io = { RDMAXPORT_IO_SIZES, .ops = (uintptr_t)&reply,
				       .op_count = 1 };

	if (rdmaxport_io(conn, &io))
		rdmaxport_release(conn, rx);
}

static void serve(int conn)
{
	union rdmaxport_event_room got;
	int error = rdmaxport_next(conn, &got, 0);

	if (error == -ENOTCONN)
		close(conn);
	else if (!error && got.event.kind == RDMAXPORT_EVENT_RECEIVE)
		greet(conn, got.event.rx);
}

static void watch(int epoll, int fd)
{
	struct epoll_event wanted = { .events = EPOLLIN, .data.fd = fd };

	if (fd < 0)
		warnx("%s", rdmaxport_strerror(fd));
	else if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &wanted))
		err(1, "epoll");
}

int main(void)
{
	int listener = rdmaxport_listen(NULL, 7480, NULL), epoll = epoll_create1(0);
	struct epoll_event ready;

	if (listener < 0)
		errx(1, "%s", rdmaxport_strerror(listener));
	watch(epoll, listener);
	for (;;) {
		if (epoll_wait(epoll, &ready, 1, -1) != 1)
			continue;
		if (ready.data.fd == listener)
			watch(epoll, rdmaxport_accept(listener, 0));
		else
			serve(ready.data.fd);
	}
}
