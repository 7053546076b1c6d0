// SPDX-License-Identifier: GPL-2.0
/*
 * A conn's whole life, with its Nth allocation or verb failing. One failure may turn a listen or a
 * connect down. Any other must cost nothing but time.
 */
#include <linux/random.h>

#include "failures.h"
#include "pair.h"
#include "xport/conn/conn.h"

#define PATIENCE (120 * HZ)

static bool echoes(struct pair *pair, u32 length)
{
	for (int i = 0; i < 2; i++)
		get_random_bytes(bvec_virt(&pair->source[i]), PAIR_BYTES / 2);
	if (!CHECK(!pair_send(pair, 0, length, true)) ||
	    !CHECK(wait_event_timeout(pair->changed, pair_is_idle(pair), PATIENCE)) ||
	    !CHECK(!pair->calls[0].status))
		return false;

	for (int i = 0; i < 2; i++) {
		u32 part = min_t(u32, length, PAIR_BYTES / 2);

		if (!CHECK(!memcmp(bvec_virt(&pair->source[i]), bvec_virt(&pair->room[i]), part)))
			return false;
		length -= part;
	}
	return true;
}

static void break_links(struct rdmaxport_conn *conn)
{
	struct rdx_lane *lane;

	spin_lock_bh(&conn->lock);
	rdx_for_each_lane(lane, conn)
		rdx_link_fail(&lane->link, -EIO, RDMAXPORT_CAUSE_DEVICE_ERROR, "the test broke it");
	spin_unlock_bh(&conn->lock);
}

static bool lives(struct pair *pair)
{
	bool well;

	atomic_set(&pair->delivered, 0);
	well = CHECK(!pair_listen(pair) || (*rdx_failed_call() && !pair_listen(pair))) &&
	       CHECK(!pair_connect(pair, 0) || (*rdx_failed_call() && !pair_connect(pair, 0))) &&
	       echoes(pair, 1000) && echoes(pair, PAIR_BYTES);
	if (well) {
		break_links(pair->client);
		well = echoes(pair, PAIR_BYTES) && CHECK(atomic_read(&pair->delivered) == 3);
	}
	pair_close(pair);
	pair_unlisten(pair);
	return well;
}

/* It ends with the first life that is over before its Nth. */
int stress_failing(unsigned int first, unsigned int step)
{
	struct pair *pair = pair_new(9900);
	unsigned int nth = first, count = 0;
	bool well;

	for (;; nth += step, count++) {
		rdx_fail_nth(nth);
		well = lives(pair);
		rdx_fail_nth(0);
		if (!well || !*rdx_failed_call())
			break;
	}
	pair_free(pair);
	pr_info("stress: %u failures, up to N = %u\n", count, nth - step);
	return well && count ? 0 : -EIO;
}
