// SPDX-License-Identifier: GPL-2.0
/* From one process to another on this host, for "make bench". It prints names and figures. */
#include <sys/wait.h>
#include <time.h>

#include "programs.h"

#define BATCH		512
#define BULK_DEPTH	4
#define LAZY		(RDMAXPORT_OP_QUIET | RDMAXPORT_OP_UNHURRIED)

enum type { ECHO, SINK, BULK };

static union rdmaxport_event_room events[16];
static struct rdmaxport_op ops[2 * BATCH];
static char head[64];

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static int exchange(int conn, unsigned int count)
{
	struct rdmaxport_ioc_io io = {
		RDMAXPORT_IO_SIZES, .ops = POINTER(ops), .op_count = count,
		.events = POINTER(events),
		.events_size = sizeof(events), .max_events = 2 * BATCH, .timeout_ms = PATIENCE_MS,
	};

	return rdmaxport_io(conn, &io);
}

static const struct rdmaxport_op *small(enum type type, uint32_t flags)
{
	static struct rdmaxport_op op;

	op = *OP(SEND, .flags = flags, .type = type, .head = POINTER(head),
		 .head_len = sizeof(head));
	return &op;
}

static void respond(int conn)
{
	const struct rdmaxport_event *event;
	unsigned int count = 0;
	char *room = map(MIB);
	int length;

	while ((length = exchange(conn, count)) > 0) {
		count = 0;
		rdmaxport_for_each_event(event, events, length) {
			if (event->kind == RDMAXPORT_EVENT_RECEIVE && event->type == ECHO)
				ops[count++] = *small(ECHO, LAZY);
			else if (event->kind == RDMAXPORT_EVENT_RECEIVE && event->type == BULK)
				ops[count++] = *OP(FETCH, .flags = RDMAXPORT_OP_LAST,
						   .rx = event->rx,
						   .room = POINTER(room), .room_len = MIB);
		}
	}
}

/* Keeps @depth batches under way, of @size ops and one event of @kind. Returns the seconds. */
static double drive(int conn, long count, int depth, int size, enum rdmaxport_event_kind kind)
{
	const struct rdmaxport_event *event;
	long started = 0, ended = 0, batches;
	double start = now();
	int length;

	while (ended < count) {
		batches = (ended + depth < count ? ended + depth : count) - started;
		length = exchange(conn, batches * size);
		REQUIRE(length > 0);
		started += batches;
		rdmaxport_for_each_event(event, events, length) {
			EQUAL(event->status, 0);
			ended += event->kind == kind;
		}
	}
	return now() - start;
}

/* The same after a shorter run, in which the pools grow. */
static double measure(int conn, long count, int depth, int size, enum rdmaxport_event_kind kind)
{
	drive(conn, count / 4, depth, size, kind);
	return drive(conn, count, depth, size, kind) / count;
}

void run_speed(const char *host, long scale)
{
	struct pair pair = open_pair(host);
	char *data = map(MIB);

	if (!fork()) {
		close(pair.client);
		respond(pair.server);
		_exit(0);
	}
	close(pair.server);

	ops[0] = *small(ECHO, LAZY);
	printf("program_round_trip.rdmaxport %f\n",
	       1e6 * measure(pair.client, 3000 * scale, 1, 1, RDMAXPORT_EVENT_RECEIVE));

	for (int i = 0; i < 2 * BATCH; i++)
		ops[i] = *small(SINK, (i + 1) % BATCH ? RDMAXPORT_OP_QUIET : 0);
	printf("program_rate.rdmaxport %f\n",
	       BATCH / measure(pair.client, 600 * scale, 2, BATCH, RDMAXPORT_EVENT_DONE));

	memset(data, 1, MIB);
	for (int i = 0; i < BULK_DEPTH; i++)
		ops[i] = *OP(SEND, .type = BULK, .data = POINTER(data), .data_len = MIB);
	printf("program_bulk.rdmaxport %f\n",
	       1 / measure(pair.client, 32 * scale, BULK_DEPTH, 1, RDMAXPORT_EVENT_DONE));
	close(pair.client);
	wait(NULL);
}
