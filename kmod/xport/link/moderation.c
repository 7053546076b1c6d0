// SPDX-License-Identifier: GPL-2.0
/*
 * Interrupt moderation. The core does this only for CQs that it polls, so links drive the same
 * algorithm themselves. It follows "rdma dev set DEVICE adaptive-moderation", as those CQs do.
 */
#include "xport/link/link.h"

/* Each step holds an interrupt back for longer, or for more completions. */
static const struct {
	u8 completions;
	u8 usecs;
} steps[RDMA_DIM_PARAMS_NUM_PROFILES] = {
	{ 0, 0 }, { 2, 1 }, { 4, 2 }, { 6, 3 }, { 8, 4 }, { 12, 8 }, { 16, 12 }, { 24, 16 },
	{ RDX_POLL_BATCH, 24 },
};

/* It is a firmware command. After a refusal the algorithm stays stopped. */
static void take_step(struct work_struct *work)
{
	struct rdx_link *link = container_of(work, struct rdx_link, dim.work);
	unsigned int step = link->dim.profile_ix;

	if (!rdma_set_cq_moderation(link->cq, steps[step].completions, steps[step].usecs))
		WRITE_ONCE(link->dim.state, DIM_START_MEASURE);
}

void rdx_link_start_moderation(struct rdx_link *link)
{
	link->moderates = link->device->use_cq_dim;
	link->dim.state = DIM_START_MEASURE;
	link->dim.tune_state = DIM_GOING_RIGHT;
	INIT_WORK(&link->dim.work, take_step);
}

/* Nobody polls any more. */
void rdx_link_stop_moderation(struct rdx_link *link)
{
	if (link->moderates)
		cancel_work_sync(&link->dim.work);
}
