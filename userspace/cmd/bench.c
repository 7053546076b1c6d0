// SPDX-License-Identifier: GPL-2.0
/* ping and bench. */
#include <stdio.h>
#include <string.h>

#include "cmd/commands.h"
#include "cmd/measure.h"

/* The head of a message, which is all that a round trip carries. */
#define MAX_PING_SIZE 4096

static const struct benchmark {
	const char *name;
	enum rdmaxport_diag_test test;
	uint32_t size;
	uint32_t depth;		/* of all conns together */
} benchmarks[] = {
	{ "latency", RDMAXPORT_TEST_PING, 64, 1 },
	{ "rate", RDMAXPORT_TEST_STREAM, 64, 1024 },
	{ "bandwidth", RDMAXPORT_TEST_STREAM, 1 << 20, 16 },
	{ "call", RDMAXPORT_TEST_CALL, 4096, 1 },
};

static void put_speeds(json_object *root, const struct outcome *outcome, bool round_trips)
{
	const struct rdmaxport_diag_tally *tally = &outcome->tally;
	double seconds = tally->elapsed_ns ? tally->elapsed_ns / 1e9 : 1;
	const struct {
		const char *key;
		double us;
	} times[] = {
		{ "rtt_us", tally->rtt_sum_ns / 1e3 / (tally->delivered ?: 1) },
		{ "rtt_min_us", tally->rtt_min_ns / 1e3 },
		{ "rtt_max_us", tally->rtt_max_ns / 1e3 },
		{ "rtt_p50_us", percentile_us(outcome, 50) },
		{ "rtt_p90_us", percentile_us(outcome, 90) },
		{ "rtt_p99_us", percentile_us(outcome, 99) },
		{ "rtt_p999_us", percentile_us(outcome, 99.9) },
	};

	put_real(root, "msgs_per_s", tally->delivered / seconds);
	put_real(root, "mib_per_s", tally->bytes / 1048576.0 / seconds);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		if (round_trips && tally->delivered)
			put_real(root, times[i].key, times[i].us);
		else
			put(root, times[i].key, NULL);
}

static void print_headline(json_object *root, const struct plan *plan)
{
	const struct rdmaxport_ioc_start *start = &plan->start;
	bool calls = start->test == RDMAXPORT_TEST_CALL;

	printf("%s: %s ", field(root, "peer"), field(root, "delivered"));
	if (start->test == RDMAXPORT_TEST_PING)
		printf("round trips of %u bytes", start->size);
	else
		printf("%s %u bytes at depth %u", calls ? "calls for" : "messages of", start->size,
		       start->depth);
	if (plan->conns > 1)
		printf(" on %u conns", plan->conns);
	if (start->test != RDMAXPORT_TEST_PING)
		printf("; %s %s/s, %s MiB/s", field(root, "msgs_per_s"),
		       calls ? "calls" : "messages", field(root, "mib_per_s"));
	if (start->test != RDMAXPORT_TEST_STREAM)
		printf("; min/mean/max %s/%s/%s us", field(root, "rtt_min_us"),
		       field(root, "rtt_us"), field(root, "rtt_max_us"));
	putchar('\n');
}

static void print_spread(json_object *root, const struct outcome *outcome)
{
	printf("p50/p90/p99/p99.9 %s/%s/%s/%s us\n", field(root, "rtt_p50_us"),
	       field(root, "rtt_p90_us"), field(root, "rtt_p99_us"), field(root, "rtt_p999_us"));
	print_histogram(outcome);
}

static void take_options(const struct invocation *call, const struct benchmark *benchmark,
			 struct plan *plan)
{
	bool is_ping = benchmark->test == RDMAXPORT_TEST_PING;

	if (is_ping && call->option[OPT_DEPTH])
		die(STATUS_REFUSED, "--depth is not for latency, whose round trips go one at a time");
	plan->conns = number_option(call, OPT_CONNS, 1, RDMAXPORT_DIAG_MAX_CONNS, 1);
	plan->idle_seconds = number_option(call, OPT_HOLD, 0, MAX_SECONDS, 0);
	plan->start.test = benchmark->test;
	plan->start.depth = number_option(call, OPT_DEPTH, 1, RDMAXPORT_DIAG_MAX_DEPTH,
					  (benchmark->depth + plan->conns - 1) / plan->conns);
	plan->start.size = number_option(call, OPT_SIZE, 0,
					 is_ping ? MAX_PING_SIZE : RDMAXPORT_DIAG_MAX_SIZE,
					 benchmark->size);
}

static int run_benchmark(const struct invocation *call, const struct benchmark *benchmark,
			 struct plan *plan, bool one_line)
{
	bool round_trips = benchmark->test != RDMAXPORT_TEST_STREAM;
	struct outcome outcome;
	json_object *root;

	take_options(call, benchmark, plan);
	root = measure(call, plan, &outcome);
	put_text(root, "test", benchmark->name);
	put_count(root, "conns", plan->conns);
	put_count(root, "depth", plan->start.depth);
	put_speeds(root, &outcome, round_trips);

	if (call->option[OPT_JSON]) {
		print_json(root);
	} else if (!outcome.failed) {
		print_headline(root, plan);
		if (round_trips && !one_line)
			print_spread(root, &outcome);
	}
	json_object_put(root);
	return outcome.failed ? STATUS_FAILED : STATUS_DONE;
}

int run_ping(const struct invocation *call)
{
	return run_benchmark(call, &benchmarks[0], &(struct plan){ .start.count = 100 }, true);
}

int run_bench(const struct invocation *call)
{
	const char *name = call->option[OPT_TEST] ?: benchmarks[0].name;
	struct plan plan = { .start.duration_ms = 3000 };

	for (size_t i = 0; i < ARRAY_SIZE(benchmarks); i++)
		if (!strcmp(name, benchmarks[i].name))
			return run_benchmark(call, &benchmarks[i], &plan, false);
	die(STATUS_REFUSED, "--test is '%s', not latency, rate, bandwidth or call", name);
}
