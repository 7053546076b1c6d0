// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzzes a host's conns with a script of what its peers, its consumer, its device and its clock
 * do. The script starts with a byte for the device and one for the consumer. Then each step is a
 * letter, and the bytes that its function takes. After a small letter the host runs until it is
 * at rest. After a capital it does not, so that things pile up and overtake each other.
 */
#include "wire.h"

#define SETTLES		0x20
#define STEP(letter)	((letter) & 0x1f)

static void settle(void)
{
	while (work_run(0) || devices_run())
		;
}

static void run_one_item(void)
{
	work_run(take_byte() % 4);
}

static void pass_time(void)
{
	unsigned long until = jiffies + BIT(take_byte() % 13);

	while (time_before(jiffies, until)) {
		settle();
		work_pass_time(until);
	}
}

static void fail_an_allocation(void)
{
	allocations_to_failure = take_byte();
}

static void (*const steps[STEP(~0) + 1])(void) = {
	[STEP('q')] = cm_request,
	[STEP('~')] = cm_flood,
	[STEP('a')] = cm_answer,
	[STEP('e')] = cm_fault,

	[STEP('l')] = peer_choose_link,
	[STEP('r')] = peer_add_record,
	[STEP('b')] = peer_add_bytes,
	[STEP('z')] = peer_damage,
	[STEP('k')] = peer_cut,
	[STEP('f')] = peer_send,

	[STEP('n')] = consumer_listen,
	[STEP('d')] = consumer_connect,
	[STEP('s')] = consumer_send,
	[STEP('c')] = consumer_call,
	[STEP('g')] = consumer_fetch,
	[STEP('y')] = consumer_reply,
	[STEP('u')] = consumer_release,
	[STEP('x')] = consumer_cancel,
	[STEP('o')] = consumer_abort,
	[STEP('p')] = consumer_close,
	[STEP('h')] = consumer_change_habits,

	[STEP('v')] = device_step,
	[STEP('i')] = device_stall,
	[STEP('{')] = device_fault,

	[STEP('w')] = run_one_item,
	[STEP('t')] = pass_time,
	[STEP('m')] = fail_an_allocation,
	[STEP('|')] = host_change_setting,
	[STEP('}')] = host_toggle_address,
};

int fuzz_one(const uint8_t *data, size_t size)
{
	script_start(data, size);
	host_start();
	peer_start();
	consumer_start();

	while (!script_is_over()) {
		u8 letter = take_byte();

		if (!steps[STEP(letter)])
			continue;
		steps[STEP(letter)]();
		if (letter & SETTLES)
			settle();
	}

	consumer_stop();
	host_stop();
	return 0;
}
