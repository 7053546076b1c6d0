// SPDX-License-Identifier: GPL-2.0
/*
 * netramd FILE [PORT]: serves a file or a block device to the example disk. Each conn has a few
 * threads, and each of those takes one request at a time through to its reply.
 */
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include <librdmaxport.h>

#include "../ramdisk/protocol.h"

#define THREADS 4

static int file;
static uint64_t size;

/* Linux reports a failed writeback once, and drops the data. No later sync may claim to have it. */
static pthread_mutex_t sync_mutex = PTHREAD_MUTEX_INITIALIZER;
static bool has_lost_writes;

static bool sync_file(void)
{
	bool is_stored;

	pthread_mutex_lock(&sync_mutex);
	if (fdatasync(file)) {
		warn("cannot store what was written");
		has_lost_writes = true;
	}
	is_stored = !has_lost_writes;
	pthread_mutex_unlock(&sync_mutex);
	return is_stored;
}

/* The peer chose both the offset and the length, so this is where they are checked. */
static bool find_range(const struct rdmaxport_event *request, uint32_t length, uint64_t *offset)
{
	if (request->head_len != sizeof(*offset))
		return false;
	*offset = le64toh(*(const uint64_t *)rdmaxport_head(request));
	return length && length <= RAMDISK_MAX_BYTES && *offset <= size && length <= size - *offset;
}

static bool transfer(bool writes, char *bytes, size_t length, uint64_t offset)
{
	ssize_t done;

	for (; length; bytes += done, offset += done, length -= done) {
		done = writes ? pwrite(file, bytes, length, offset) :
				pread(file, bytes, length, offset);
		if (done <= 0) {
			errno = done ? errno : ENODATA;
			warn("cannot %s at %ju", writes ? "write" : "read", (uintmax_t)offset);
			return false;
		}
	}
	return true;
}

static int run(int conn, const struct rdmaxport_op *op)
{
	union rdmaxport_event_room done;
	int error = rdmaxport_wait(conn, op, &done, RDMAXPORT_USER_NEVER);

	if (error)
		warnx("a request has failed: %s", rdmaxport_strerror(error));
	return error;
}

static bool store(int conn, const struct rdmaxport_event *request, char *buffer)
{
	const struct rdmaxport_op fetch = { .opcode = RDMAXPORT_OP_FETCH, .rx = request->rx,
					    .room = (uintptr_t)buffer,
					    .room_len = request->data_len };
	char *data = (char *)rdmaxport_data(request);
	uint64_t offset;

	return find_range(request, request->data_len, &offset) && (data || !run(conn, &fetch)) &&
	       transfer(true, data ?: buffer, request->data_len, offset) &&
	       (request->type == RAMDISK_WRITE_BACK || sync_file());
}

/* With no reply, the release tells the client that its request has failed. */
static void answer(int conn, const struct rdmaxport_event *request, char *buffer)
{
	struct rdmaxport_op reply = { .opcode = RDMAXPORT_OP_REPLY, .rx = request->rx };
	uint64_t offset, disk_size = htole64(size);
	bool is_done = false;

	switch (request->flags & RDMAXPORT_EVENT_IS_CALL ? request->type : 0) {
	case RAMDISK_SIZE:
		reply.type = RAMDISK_HAS_CACHE;
		reply.head = (uintptr_t)&disk_size;
		reply.head_len = sizeof(disk_size);
		is_done = true;
		break;
	case RAMDISK_READ:
		reply.data = (uintptr_t)buffer;
		reply.data_len = request->data_room;
		is_done = find_range(request, reply.data_len, &offset) &&
			  transfer(false, buffer, reply.data_len, offset);
		break;
	case RAMDISK_WRITE:
	case RAMDISK_WRITE_BACK:
		is_done = store(conn, request, buffer);
		break;
	case RAMDISK_FLUSH:
		is_done = sync_file();
		break;
	}
	if (is_done)
		run(conn, &reply);
	rdmaxport_release(conn, request->rx);
}

static void *work(void *argument)
{
	char *buffer = aligned_alloc(4096, RAMDISK_MAX_BYTES);
	int conn = (intptr_t)argument, error = 0;
	union rdmaxport_event_room got;

	while (buffer && (!error || error == -EINTR)) {
		error = rdmaxport_next(conn, &got, RDMAXPORT_USER_NEVER);
		if (!error && got.event.kind == RDMAXPORT_EVENT_RECEIVE)
			answer(conn, &got.event, buffer);
	}
	free(buffer);
	return NULL;
}

static void *serve(void *conn)
{
	pthread_t others[THREADS - 1];
	int count = 0;

	while (count < THREADS - 1 && !pthread_create(&others[count], NULL, work, conn))
		count++;
	work(conn);
	while (count)
		pthread_join(others[--count], NULL);
	close((intptr_t)conn);
	return NULL;
}

int main(int argc, char **argv)
{
	char *rest = "";
	unsigned long port = argc == 3 ? strtoul(argv[2], &rest, 10) : RAMDISK_PORT;
	int listener, conn;
	pthread_t thread;
	off_t end;

	if (argc < 2 || argc > 3 || *rest || !port || port > UINT16_MAX)
		errx(2, "usage: netramd FILE [PORT]");
	/* O_EXCL refuses a block device that is mounted here. */
	file = open(argv[1], O_RDWR | O_EXCL | O_CLOEXEC);
	end = file < 0 ? -1 : lseek(file, 0, SEEK_END);
	if (end < 0)
		err(1, "%s", argv[1]);
	size = end;
	listener = rdmaxport_listen(NULL, port, NULL);
	if (listener < 0)
		errx(1, "cannot listen on port %lu: %s", port, rdmaxport_strerror(listener));

	for (;;) {
		conn = rdmaxport_accept(listener, RDMAXPORT_USER_NEVER);
		if (conn < 0 && conn != -EINTR) {
			warnx("cannot accept: %s", rdmaxport_strerror(conn));
			sleep(1);
		} else if (conn >= 0 &&
			   pthread_create(&thread, NULL, serve, (void *)(intptr_t)conn)) {
			close(conn);
		} else if (conn >= 0) {
			pthread_detach(thread);
		}
	}
}
