// SPDX-License-Identifier: GPL-2.0
/* The kernel's histogram of round trips, as percentiles and as a picture. */
#include <stdio.h>

#include "cmd/measure.h"

#define MAX_ROWS	12
#define BAR_WIDTH	40

/* No round trip lay outside the least and the greatest, so the outer buckets end there. */
static double edge_us(const struct outcome *outcome, int bucket)
{
	uint64_t ns = RDMAXPORT_RTT_FLOOR(bucket);

	if (bucket >= RDMAXPORT_RTT_BUCKETS || ns > outcome->tally.rtt_max_ns)
		ns = outcome->tally.rtt_max_ns;
	if (ns < outcome->tally.rtt_min_ns)
		ns = outcome->tally.rtt_min_ns;
	return ns / 1e3;
}

static uint64_t count_in(const struct outcome *outcome, int first, int buckets)
{
	uint64_t count = 0;

	for (int i = first; i < first + buckets && i < RDMAXPORT_RTT_BUCKETS; i++)
		count += outcome->histogram[i];
	return count;
}

/* Takes the round trips of a bucket to be spread evenly over it. */
double percentile_us(const struct outcome *outcome, double percent)
{
	double rank = count_in(outcome, 0, RDMAXPORT_RTT_BUCKETS) * percent / 100;

	for (int i = 0; i < RDMAXPORT_RTT_BUCKETS; i++) {
		double count = outcome->histogram[i], from = edge_us(outcome, i);

		if (count && rank <= count)
			return from + (edge_us(outcome, i + 1) - from) * rank / count;
		rank -= count;
	}
	return edge_us(outcome, RDMAXPORT_RTT_BUCKETS);
}

void print_histogram(const struct outcome *outcome)
{
	static const char bar[BAR_WIDTH + 1] = "########################################";
	int first = 0, last = RDMAXPORT_RTT_BUCKETS - 1, step;
	uint64_t tallest = 0;

	while (first < last && !outcome->histogram[first])
		first++;
	while (last > first && !outcome->histogram[last])
		last--;
	step = (last - first) / MAX_ROWS + 1;
	for (int i = first; i <= last; i += step)
		if (count_in(outcome, i, step) > tallest)
			tallest = count_in(outcome, i, step);
	if (!tallest)
		return;

	printf("%12s %12s %12s\n", "FROM us", "TO us", "ROUND TRIPS");
	for (int i = first; i <= last; i += step) {
		unsigned long long count = count_in(outcome, i, step);
		/* Rounded up, so that a lone straggler shows. */
		int width = (count * BAR_WIDTH + tallest - 1) / tallest;

		printf("%12.2f %12.2f %12llu%s%.*s\n", edge_us(outcome, i),
		       edge_us(outcome, i + step), count, count ? "  " : "", width, bar);
	}
}
