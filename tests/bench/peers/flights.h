/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The load of a peer that makes requests. Each of DEPTH flights makes one after another, from the
 * last one's completion handler or from the task that wrote the arguments.
 *
 * run: ADDRESS COUNT DEPTH read|write BYTES callback|task PIECE
 *
 * The memory is separate pages, of which the first PIECE bytes are used. Each request also has a
 * head of 64 bytes. A few go first that are not timed, so that pools have grown.
 */
#ifndef BENCH_FLIGHTS_H
#define BENCH_FLIGHTS_H

#include <linux/inet.h>
#include <linux/llist.h>
#include <linux/scatterlist.h>
#include <linux/slab.h>

#include "peer.h"

#define MAX_PAGES	256
#define WARM_ROUNDS	2

struct flight {
	struct llist_node landed;
	struct request_state state;
	struct scatterlist sg[MAX_PAGES];
};

static struct {
	struct sockaddr_storage peer;
	struct page *pages[MAX_PAGES];
	u32 count, depth, bytes, piece, entries;
	bool is_read, from_task;
	atomic_t left, flying;
	int error;
	struct llist_head landed;
	wait_queue_head_t changed;
	u8 head[64];
} job;

static int request(struct flight *flight);

static void fly(struct flight *flight)
{
	if (!job.error && atomic_dec_return(&job.left) >= 0) {
		int err = request(flight);

		if (!err)
			return;
		job.error = err;
	}
	if (atomic_dec_and_test(&job.flying))
		wake_up(&job.changed);
}

static void land(struct flight *flight, int err)
{
	if (err)
		job.error = err;
	if (!job.from_task)
		fly(flight);
	else if (llist_add(&flight->landed, &job.landed))
		wake_up(&job.changed);
}

static void fly_all(struct flight *flights, u32 count)
{
	struct flight *flight, *next;

	atomic_set(&job.left, count);
	atomic_set(&job.flying, job.depth);
	for (flight = flights; flight < flights + job.depth; flight++)
		fly(flight);
	while (atomic_read(&job.flying)) {
		wait_event(job.changed, !llist_empty(&job.landed) || !atomic_read(&job.flying));
		llist_for_each_entry_safe(flight, next, llist_del_all(&job.landed), landed)
			fly(flight);
	}
}

static int measure(struct flight *flights)
{
	u64 start;
	int round;

	job.error = 0;
	for (round = 0; round < WARM_ROUNDS; round++)
		fly_all(flights, job.depth);
	start = ktime_get_ns();
	fly_all(flights, job.count);
	elapsed_ns = ktime_get_ns() - start;
	return job.error;
}

/* Returns the flights, for kvfree(). */
static struct flight *take_arguments(const char *arguments, const char *port)
{
	char address[48], direction[8], from[12];
	struct flight *flights;
	u32 i, entry;

	if (sscanf(arguments, "%47s %u %u %7s %u %11s %u", address, &job.count, &job.depth,
		   direction, &job.bytes, from, &job.piece) != 7 || !job.depth || !job.piece ||
	    job.piece > PAGE_SIZE || job.bytes > MAX_PAGES * job.piece ||
	    inet_pton_with_scope(&init_net, AF_UNSPEC, address, port, &job.peer))
		return ERR_PTR(-EINVAL);
	job.is_read = !strcmp(direction, "read");
	job.from_task = !strcmp(from, "task");
	job.entries = DIV_ROUND_UP(job.bytes, job.piece);

	flights = kvcalloc(job.depth, sizeof(*flights), GFP_KERNEL);
	for (i = 0; flights && i < job.depth; i++) {
		sg_init_table(flights[i].sg, max(job.entries, 1U));
		for (entry = 0; entry < job.entries; entry++)
			sg_set_page(&flights[i].sg[entry], job.pages[entry],
				    min(job.bytes - entry * job.piece, job.piece), 0);
	}
	return flights ?: ERR_PTR(-ENOMEM);
}

static void free_page_list(struct page **pages)
{
	int i;

	for (i = 0; i < MAX_PAGES && pages[i]; i++)
		__free_page(pages[i]);
}

static int alloc_page_list(struct page **pages)
{
	int i;

	for (i = 0; i < MAX_PAGES; i++) {
		pages[i] = alloc_page(GFP_KERNEL | __GFP_ZERO);
		if (!pages[i])
			return -ENOMEM;
	}
	return 0;
}

#endif
