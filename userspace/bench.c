// SPDX-License-Identifier: GPL-2.0
/* ping and bench. */
#include <stdio.h>
#include <string.h>

#include "cfg.h"

/* The head of a message, which is all that a round trip carries. */
#define MAX_PING_SIZE 4096

static const struct benchmark {
	const char *name;
	enum rdmaxport_diag_test test;
	uint32_t size;
	uint32_t depth;
} benchmarks[] = {
	{ "latency", RDMAXPORT_TEST_PING, 64, 1 },
	{ "rate", RDMAXPORT_TEST_STREAM, 64, 1024 },
	{ "bandwidth", RDMAXPORT_TEST_STREAM, 1 << 20, 16 },
};

static void put_speeds(json_object *root, const struct rdmaxport_diag_tally *tally,
		       bool round_trips)
{
	double seconds = tally->elapsed_ns ? tally->elapsed_ns / 1e9 : 1;

	put_real(root, "msgs_per_s", tally->delivered / seconds);
	put_real(root, "mib_per_s", tally->bytes / 1048576.0 / seconds);
	if (round_trips && tally->delivered) {
		put_real(root, "rtt_us", seconds * 1e6 / tally->delivered);
		put_real(root, "rtt_min_us", tally->rtt_min_ns / 1e3);
		put_real(root, "rtt_max_us", tally->rtt_max_ns / 1e3);
	} else {
		put(root, "rtt_us", NULL);
		put(root, "rtt_min_us", NULL);
		put(root, "rtt_max_us", NULL);
	}
}

static int run_benchmark(const struct invocation *call, const struct benchmark *benchmark,
			 struct rdmaxport_ioc_start *start)
{
	bool round_trips = benchmark->test == RDMAXPORT_TEST_PING;
	struct rdmaxport_ioc_wait result;
	json_object *root;

	if (round_trips && call->option[OPT_DEPTH])
		die(STATUS_REFUSED, "--depth is for rate and bandwidth: round trips go one at a time");
	start->test = benchmark->test;
	start->depth =
		number_option(call, OPT_DEPTH, 1, RDMAXPORT_DIAG_MAX_DEPTH, benchmark->depth);
	start->size = number_option(call, OPT_SIZE, 0,
				    round_trips ? MAX_PING_SIZE : RDMAXPORT_DIAG_MAX_SIZE,
				    benchmark->size);

	root = measure(call, start, &result);
	put_text(root, "test", benchmark->name);
	put_count(root, "depth", start->depth);
	put_speeds(root, &result.tally, round_trips);

	if (call->option[OPT_JSON])
		print_json(root);
	else if (!result.status && round_trips)
		printf("%s: %s round trips of %u bytes; min/mean/max %s/%s/%s us\n",
		       field(root, "peer"), field(root, "delivered"), start->size,
		       field(root, "rtt_min_us"), field(root, "rtt_us"), field(root, "rtt_max_us"));
	else if (!result.status)
		printf("%s: %s messages of %u bytes at depth %u; %s messages/s, %s MiB/s\n",
		       field(root, "peer"), field(root, "delivered"), start->size, start->depth,
		       field(root, "msgs_per_s"), field(root, "mib_per_s"));
	json_object_put(root);
	return result.status ? STATUS_FAILED : STATUS_DONE;
}

int run_ping(const struct invocation *call)
{
	return run_benchmark(call, &benchmarks[0], &(struct rdmaxport_ioc_start){ .count = 100 });
}

int run_bench(const struct invocation *call)
{
	const char *name = call->option[OPT_TEST] ?: benchmarks[0].name;

	for (size_t i = 0; i < ARRAY_SIZE(benchmarks); i++)
		if (!strcmp(name, benchmarks[i].name))
			return run_benchmark(call, &benchmarks[i],
					     &(struct rdmaxport_ioc_start){ .duration_ms = 3000 });
	die(STATUS_REFUSED, "--test is '%s', not latency, rate or bandwidth", name);
}
