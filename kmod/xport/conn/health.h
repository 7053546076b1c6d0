/* SPDX-License-Identifier: GPL-2.0 */
/* How well a link works beside the other links of its conn. The conn's lock guards it. */
#ifndef RDX_HEALTH_H
#define RDX_HEALTH_H

#include "xport/link/link.h"

struct rdmaxport_conn;
struct rdx_lane;

struct rdx_health {
	/* The wait that is running, for the completion of a request. */
	u64 waiting_since_ns;		/* 0 if there is none */
	u32 retired;
	bool is_held_up;		/* it began before its request could be posted */
	unsigned long sent_at;		/* when the last SEND went, in jiffies */

	/* The waits that have ended since the link was last judged. */
	u32 waits;
	u64 waited_us;
	u64 waited_squares;
	u64 held_up_us;			/* held-up waits, which feed only usual_us */
	u64 held_up_squares;
	u64 bytes_before;
	u32 unjudged_ms;

	u32 latest_us;			/* the weighted mean of the last waits */
	u32 latest_part_ns;		/* the same, divided by how much they moved */
	u32 usual_us;			/* both figures, blended with earlier ones */
	u32 usual_part_ns;
	u32 slow_ms;			/* rises while the link is slow, and else falls */
	u32 watch_ms;			/* for so long, every SEND is signalled */
	u32 rest_ms;			/* the least time until a sick link is tried again */
	u32 well_ms;
	bool is_sick;
	bool keeps_failing;		/* that is why, and not its waits */
	bool is_avoided;		/* it is sick, and another link is not */
};

/* Has a wait begun or ended since rdx_health_time() was last called? */
static inline bool rdx_health_has_news(const struct rdx_health *health, const struct rdx_link *link)
{
	return health->waiting_since_ns ? health->retired != link->retired :
					  rdx_link_awaits_completion(link);
}

/* Is a wait running that could make the link sick? */
static inline bool rdx_health_is_on_trial(const struct rdx_health *health)
{
	return health->slow_ms && !health->is_sick && health->waiting_since_ns &&
	       !health->is_held_up;
}

void rdx_health_start(struct rdx_lane *lane);
void rdx_health_lost(struct rdx_lane *lane);
bool rdx_health_watches(struct rdx_lane *lane);
void rdx_health_hold_up(struct rdx_lane *lane);
void rdx_health_time(struct rdx_lane *lane, u64 now_ns);
bool rdx_health_tick(struct rdmaxport_conn *conn, unsigned int passed_ms);
void rdx_health_compare(struct rdmaxport_conn *conn);

#endif
