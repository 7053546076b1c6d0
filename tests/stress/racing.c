// SPDX-License-Identifier: GPL-2.0
/* Threads that send, cancel, abort, close and unlisten at random, under each other's traffic. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/random.h>

#include "pair.h"

#define PAIRS		3
#define ABORT_ONE_IN	150
#define LOSS_TIMEOUT_MS	3000

static atomic_t conns, cancels, unlistens;

static void pause_up_to(unsigned int ms)
{
	unsigned int us = get_random_u32_below(ms * 1000);

	usleep_range(us, us + 100);
}

static void use_conn(struct pair *pair)
{
	/* Some are closed in their handshake. */
	unsigned int turns = get_random_u32_below(4) ? get_random_u32_below(150) : 1;

	while (turns-- && !atomic_read(&pair->client_losses) && !kthread_should_stop()) {
		unsigned int index = get_random_u32_below(PAIR_CALLS);

		pair_send(pair, index, 1 + get_random_u32_below(PAIR_BYTES), get_random_u32() & 1);
		if (!get_random_u32_below(8)) {
			rdmaxport_cancel(pair->client, &pair->calls[index].call.msg);
			atomic_inc(&cancels);
		}
		pause_up_to(turns ? 30 : 200);
	}
}

static int run_client(void *data)
{
	struct pair *pair = data;

	while (!kthread_should_stop() && CHECK(!pair_connect(pair, LOSS_TIMEOUT_MS))) {
		atomic_inc(&conns);
		use_conn(pair);
		if (get_random_u32() & 1)
			rdmaxport_abort(pair->client);
		pair_close(pair);
	}
	return 0;
}

/* A listen fails while a device is coming or going. */
static int run_server(void *data)
{
	struct pair *pair = data;

	while (!kthread_should_stop()) {
		pause_up_to(pair_listen(pair) ? 100 : 5000);
		pair_unlisten(pair);
		atomic_inc(&unlistens);
	}
	return 0;
}

static struct task_struct *start(int (*run)(void *data), struct pair *pair)
{
	struct task_struct *task = kthread_create(run, pair, "stress-%u", pair->port);

	if (!CHECK(!IS_ERR(task)))
		return NULL;
	wake_up_process(get_task_struct(task));
	return task;
}

int stress_racing(unsigned int seconds)
{
	struct task_struct *tasks[2 * PAIRS];
	unsigned int delivered = 0, aborts = 0;
	struct pair *pairs[PAIRS];

	for (int i = 0; i < PAIRS; i++) {
		pairs[i] = pair_new(9901 + i);
		pairs[i]->abort_one_in = ABORT_ONE_IN;
		tasks[i] = start(run_client, pairs[i]);
		tasks[PAIRS + i] = start(run_server, pairs[i]);
	}
	msleep_interruptible(seconds * MSEC_PER_SEC);
	for (int i = 0; i < ARRAY_SIZE(tasks); i++)
		if (tasks[i])
			kthread_stop_put(tasks[i]);

	for (int i = 0; i < PAIRS; i++) {
		delivered += atomic_read(&pairs[i]->delivered);
		aborts += atomic_read(&pairs[i]->aborts);
		pair_free(pairs[i]);
	}
	pr_info("stress: %d conns, %u messages, %d cancels, %u aborts in callbacks, %d unlistens\n",
		atomic_read(&conns), delivered, atomic_read(&cancels), aborts,
		atomic_read(&unlistens));
	return delivered ? 0 : -EIO;
}
