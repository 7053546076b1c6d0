// SPDX-License-Identifier: GPL-2.0
/* Work items and time. An item runs to its end, but one that waits runs others meanwhile. */

/* Whoever waits this long waits for ever. */
#define LONGEST_WAIT	(15 * HZ)
/* Items in one jiffy. More than this keep each other going. */
#define MOST_AT_ONCE	100000

unsigned long jiffies;
int spinlocks_held;

static LIST_HEAD(pending);
static unsigned int run_at_once;
static u64 nanoseconds;

bool work_queue(struct work_struct *work, unsigned long delay)
{
	if (work_pending(work))
		return false;
	work->due = jiffies + delay;
	list_add_tail(&work->node, &pending);
	return true;
}

void work_cancel(struct work_struct *work)
{
	if (work_pending(work))
		list_del(&work->node);
}

/* Runs an item that is due, after passing over @skip of them. False if there is none. */
bool work_run(unsigned int skip)
{
	struct work_struct *work;

	might_sleep();
	list_for_each_entry(work, &pending, node) {
		if (time_after(work->due, jiffies) || skip--)
			continue;
		expect(++run_at_once < MOST_AT_ONCE);
		list_del(&work->node);
		work->run(work);
		expect(!spinlocks_held);
		return true;
	}
	run_at_once = 0;
	return false;
}

/* Moves the clock to @until, or to the first item that is due before then. */
void work_pass_time(unsigned long until)
{
	struct work_struct *work;

	list_for_each_entry(work, &pending, node)
		if (time_before(work->due, until))
			until = work->due;
	if (time_after(until, jiffies))
		jiffies = until;
}

/* One step of a wait that began at @since. */
void work_wait(unsigned long since)
{
	expect(work_is_left() && jiffies - since < LONGEST_WAIT);
	if (!work_run(0))
		work_pass_time(since + LONGEST_WAIT);
}

bool work_is_left(void)
{
	return !list_empty(&pending);
}

static void run_softirq(struct work_struct *work)
{
	struct irq_poll *poll = container_of(work, struct irq_poll, work);

	spinlocks_held++;
	poll->poll(poll, 1);
	spinlocks_held--;
}

void irq_poll_init(struct irq_poll *poll, int weight, int (*run)(struct irq_poll *, int))
{
	INIT_WORK(&poll->work, run_softirq);
	poll->poll = run;
}

/* Each reading is a microsecond later, so that a spin comes to an end. */
u64 ktime_get_ns(void)
{
	return nanoseconds += NSEC_PER_USEC;
}
