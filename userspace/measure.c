// SPDX-License-Identifier: GPL-2.0
/* Running a test in the kernel, for ping, verify and bench. It ends when its file is closed. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cfg.h"

#define POLL_MS		200
#define MAX_SECONDS	(7 * 24 * 3600)

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal)
{
	interrupted = 1;
}

static void take_common_options(const struct invocation *call, struct rdmaxport_ioc_start *start)
{
	size_t peers = 0;

	/* A limit that was given replaces the test's own, whichever kind that is. */
	if (call->option[OPT_COUNT] || call->option[OPT_SECONDS]) {
		start->count = number_option(call, OPT_COUNT, 1, INT64_MAX, 0);
		start->duration_ms = number_option(call, OPT_SECONDS, 1, MAX_SECONDS, 0) * 1000;
	}
	start->timeout_ms = number_option(call, OPT_TIMEOUT, 1, MAX_SECONDS, 10) * 1000;

	/* A name may have many addresses, but each later HOST is left room for one. */
	for (int i = 0; i < call->count; i++) {
		struct rdmaxport_ioc_address *first = &start->peers[peers];

		peers += parse_host(call->arguments[i], first,
				    RDMAXPORT_DIAG_MAX_PEERS - peers - (call->count - 1 - i));
		if (!first->family)
			die(STATUS_REFUSED, "'%s' names no host", call->arguments[i]);
	}
	copy_profile(start->profile, existing_profile(call));
}

static void show_progress(const struct rdmaxport_ioc_wait *wait)
{
	if (!isatty(STDERR_FILENO))
		return;

	fputs("\r\033[K", stderr);
	if (wait->finished)
		return;
	if (!wait->tally.elapsed_ns)
		fputs("connecting", stderr);
	else
		fprintf(stderr, "%.1f s, %llu messages, %.1f MiB%s", wait->tally.elapsed_ns / 1e9,
			wait->tally.delivered, wait->tally.bytes / 1048576.0,
			interrupted ? "; finishing, or Ctrl-C again" : "");
}

static void await_end(int fd, struct rdmaxport_ioc_wait *wait)
{
	const struct sigaction action = { .sa_handler = note_interrupt, .sa_flags = SA_RESETHAND };
	int err;

	sigaction(SIGINT, &action, NULL);
	do {
		wait->header.flags = interrupted ? RDMAXPORT_WAIT_WIND_UP : 0;
		wait->timeout_ms = POLL_MS;
		err = request(fd, RDMAXPORT_IOC_WAIT, &wait->header, sizeof(*wait));
		if (err && err != EINTR)
			die_of_request(err, &wait->header);
		if (!err && interrupted && !wait->tally.elapsed_ns)
			die(STATUS_FAILED, "interrupted while connecting");
		show_progress(wait);
	} while (!wait->finished);
}

/* Returns JSON with what every test reports. A test that was cut short has been complained of. */
json_object *measure(const struct invocation *call, struct rdmaxport_ioc_start *start,
		     struct rdmaxport_ioc_wait *result)
{
	json_object *root = new_object();
	char peer[ADDRESS_TEXT_SIZE];
	int fd, err;

	take_common_options(call, start);
	fd = diag_device();
	err = request(fd, RDMAXPORT_IOC_START, &start->header, sizeof(*start));
	if (err)
		die_of_request(err, &start->header);
	*result = (struct rdmaxport_ioc_wait){};
	await_end(fd, result);
	close(fd);

	put_text(root, "peer", address_text(&start->peers[0], peer));
	put_text(root, "error", result->status ? result->header.error : NULL);
	put_real(root, "seconds", result->tally.elapsed_ns / 1e9);
	put_count(root, "size", start->size);
	put_count(root, "sent", result->tally.sent);
	put_count(root, "delivered", result->tally.delivered);
	put_count(root, "bytes", result->tally.bytes);
	put_count(root, "failovers", result->tally.failovers);
	if (result->status)
		complain("%s: %s", peer, result->header.error);
	return root;
}
