// SPDX-License-Identifier: GPL-2.0
/*
 * A conn to the peer's responder. A link's handshake has full-size packets both ways, so one
 * that is up proves its rail. The peer is then asked to describe its end.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"
#include "host/runs.h"

#define POLL_MS 50

static struct rdmaxport_ioc_wait await(int fd, uint32_t flags, int timeout_ms, char *description)
{
	struct rdmaxport_ioc_wait wait = { .header.flags = flags, .timeout_ms = timeout_ms,
					   .description = (uintptr_t)description };
	int err = request(fd, RDMAXPORT_IOC_WAIT, &wait.header, sizeof(wait));

	if (err)
		die_of_request(err, &wait.header);
	return wait;
}

static void note_problem(struct probe *probe, uint64_t cause, const char *text)
{
	probe->cause = cause;
	probe->problem = *text ? text_of("%s", text) : NULL;
}

static uint64_t connect_failures(const struct doctor *doctor, uint64_t number)
{
	const struct rdmaxport_row_counter *counter;
	struct rows counters = list_rows(RDMAXPORT_TABLE_COUNTERS, doctor->profile, counter);
	uint64_t failures = 0;

	for_each_row(counter, counters)
		if (counter->conn == number && !strcmp(counter->name, "connect_failures"))
			failures = counter->value;
	free(counters.items);
	return failures;
}

static void look_at_conn(const struct doctor *doctor, struct probe *probe, uint64_t number)
{
	const struct rdmaxport_row_conn *conn;
	struct rdmaxport_row_link *link, *kept;
	struct rows conns;

	/* First, so that the cause is no older than the count. */
	probe->failures = connect_failures(doctor, number);
	conns = list_rows(RDMAXPORT_TABLE_CONNS, doctor->profile, conn);

	for_each_row(conn, conns)
		if (conn->number == number)
			note_problem(probe, conn->cause, conn->problem);
	free(conns.items);

	free(probe->links.items);
	probe->links = list_rows(RDMAXPORT_TABLE_LINKS, doctor->profile, link);
	kept = probe->links.items;
	for_each_row(link, probe->links)
		if (link->conn == number)
			*kept++ = *link;
	probe->links.count = kept - (struct rdmaxport_row_link *)probe->links.items;
}

/* More waiting would add nothing: every rail is up, or the one fault that is left is known. */
static bool is_settled(const struct probe *probe)
{
	if (probe->links.count >= probe->rails)
		return true;
	/* A peer that dies in the handshake stalls it too, but only once. */
	if (!probe->problem ||
	    (probe->cause == RDMAXPORT_CAUSE_HANDSHAKE_STALLED && probe->failures < 2))
		return false;
	if (probe->links.count)
		return probe->links.count + 1 == probe->rails;
	return (probe->rails == 1 && probe->peer_count == 1) ||
	       probe->cause == RDMAXPORT_CAUSE_NO_COMMON_FABRIC;
}

static void take_description(struct probe *probe, char *text)
{
	json_object *into = probe->far = new_object();
	char *line, *key;

	probe->far_links = new_object();
	while ((line = strsep(&text, "\n"))) {
		key = strsep(&line, "=");
		if (line && !strcmp(key, "link"))
			into = child(probe->far_links, line);
		else if (line)
			put_text(into, key, line);
	}
}

void run_probe(const struct doctor *doctor, struct probe *probe)
{
	struct rdmaxport_ioc_start start = { .header.flags = RDMAXPORT_START_DEFER, .depth = 1,
					     .test = RDMAXPORT_TEST_DESCRIBE,
					     .timeout_ms = probe->timeout_ms };
	int64_t deadline = now_ms() + probe->timeout_ms;
	char description[RDMAXPORT_DESCRIPTION_SIZE] = "";
	struct rdmaxport_ioc_wait wait;
	int fd = diag_device(), err;

	copy_profile(start.profile, doctor->profile);
	memcpy(start.peers, probe->peers, sizeof(start.peers));
	err = request(fd, RDMAXPORT_IOC_START, &start.header, sizeof(start));
	if (err == EUSERS || err == ENOBUFS) {
		note_problem(probe, start.cause, start.header.error);
		close(fd);
		return;
	}
	if (err)
		die_of_request(err, &start.header);

	do {
		wait = await(fd, 0, POLL_MS, NULL);
		look_at_conn(doctor, probe, wait.conn);
	} while (!wait.finished && !is_settled(probe) && now_ms() < deadline);

	if (probe->links.count && !wait.finished)
		wait = await(fd, RDMAXPORT_WAIT_GO, probe->timeout_ms, description);
	if (wait.status)
		note_problem(probe, wait.cause, wait.header.error);
	else if (wait.finished)
		take_description(probe, description);
	close(fd);
}
