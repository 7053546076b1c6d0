// SPDX-License-Identifier: GPL-2.0
/*
 * A lane's pieces, in two stocks so that grants cannot starve its own READs and WRITEs. Each
 * has one from the start, doubles when it runs out, and goes back to one when the lane is
 * idle. Making and destroying a memory region can sleep, so a worker does both.
 */
#include <linux/sched/mm.h>

#include "mr/budget.h"
#include "xport/conn.h"

#define PIECE_COST (RDX_PIECE_ENTRIES * sizeof(struct scatterlist))

static_assert(offsetof(struct rdx_grant, piece) == 0 && offsetof(struct rdx_load, piece) == 0);

static struct rdx_piece *make_piece(const struct rdx_lane *lane, const struct rdx_stock *stock)
{
	const struct rdx_link *link = &lane->link;
	struct rdx_piece *piece = rdx_alloc(stock->size, GFP_KERNEL, ibdev_to_node(link->device));
	int err = piece ? rdx_piece_create(piece, link->pd, link->iwarp) : -ENOMEM;

	if (!err)
		return piece;
	if (piece)
		rdx_piece_destroy(piece);
	rdx_free(piece, stock->size);
	return ERR_PTR(err);
}

static int add_piece(struct rdx_lane *lane, struct rdx_stock *stock)
{
	struct rdx_piece *piece = make_piece(lane, stock);

	if (IS_ERR(piece))
		return PTR_ERR(piece);

	spin_lock_bh(&lane->conn->lock);
	stock->all[stock->count++] = piece;
	rdx_stock_put(stock, piece);
	rdx_poller_kick(&lane->conn->poller);
	spin_unlock_bh(&lane->conn->lock);
	return 0;
}

static struct rdx_piece *take_surplus(struct rdx_lane *lane, struct rdx_stock *stock)
{
	struct rdx_piece *piece = NULL;

	spin_lock_bh(&lane->conn->lock);
	if (lane->idle && stock->count > 1 && stock->free_count == stock->count) {
		piece = stock->all[--stock->count];
		stock->free_count = stock->count;
		memcpy(stock->free, stock->all, sizeof(stock->free));
	}
	spin_unlock_bh(&lane->conn->lock);
	return piece;
}

static void adjust(struct rdx_lane *lane, struct rdx_stock *stock)
{
	unsigned int target = READ_ONCE(stock->ran_out) ? min(2 * stock->count, RDX_BULK_DEPTH) : 0;
	struct rdx_piece *piece;

	WRITE_ONCE(stock->ran_out, false);
	while (stock->count < target && rdx_budget_spares(PIECE_COST) && !add_piece(lane, stock))
		;
	while ((piece = take_surplus(lane, stock))) {
		rdx_piece_destroy(piece);
		rdx_free(piece, stock->size);
	}
}

static void restock(struct work_struct *work)
{
	struct rdx_lane *lane = container_of(work, struct rdx_lane, restock);
	unsigned int noio = memalloc_noio_save();

	adjust(lane, &lane->granter.stock);
	adjust(lane, &lane->mover.stock);
	memalloc_noio_restore(noio);
}

/* Returns a struct rdx_grant or a struct rdx_load, or NULL until there is one. */
void *rdx_stock_take(struct rdx_lane *lane, struct rdx_stock *stock)
{
	if (likely(stock->free_count))
		return stock->free[--stock->free_count];

	if (stock->count < RDX_BULK_DEPTH && rdx_budget_spares(PIECE_COST)) {
		WRITE_ONCE(stock->ran_out, true);
		queue_work(rdx_control_wq, &lane->restock);
	}
	return NULL;
}

void rdx_stocks_trim(struct rdx_lane *lane)
{
	if (lane->granter.stock.count > 1 || lane->mover.stock.count > 1)
		queue_work(rdx_control_wq, &lane->restock);
}

void rdx_stocks_init(struct rdx_lane *lane)
{
	lane->granter.stock.size = sizeof(struct rdx_grant);
	lane->mover.stock.size = sizeof(struct rdx_load);
	INIT_WORK(&lane->restock, restock);
}

int rdx_stocks_fill(struct rdx_lane *lane)
{
	return add_piece(lane, &lane->granter.stock) ?: add_piece(lane, &lane->mover.stock);
}

static void revoke(struct rdx_stock *stock)
{
	unsigned int i;

	for (i = 0; i < stock->count; i++)
		rdx_piece_destroy(stock->all[i]);
}

/* The queue pair is gone. Every key dies, and all memory is unmapped. */
void rdx_stocks_revoke(struct rdx_lane *lane)
{
	cancel_work_sync(&lane->restock);
	revoke(&lane->granter.stock);
	revoke(&lane->mover.stock);
}

static void free_stock(struct rdx_stock *stock)
{
	while (stock->count)
		rdx_free(stock->all[--stock->count], stock->size);
}

void rdx_stocks_free(struct rdx_lane *lane)
{
	free_stock(&lane->granter.stock);
	free_stock(&lane->mover.stock);
}
