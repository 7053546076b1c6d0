// SPDX-License-Identifier: GPL-2.0
/* The READs and WRITEs that move the bytes of the peer's offers, oldest first. */
#include "faults.h"
#include "xport/conn.h"

/* An invalidation, a registration and two READs; and room for frames behind them. */
#define ROOM_FOR_A_LOAD 6

/*
 * On iWARP the peer could write to a sink, so the READ itself invalidates its key.
 * Otherwise only this host can use the key, which is left until its region is needed.
 */
static void post_registration(struct rdx_lane *lane, struct rdx_load *load, u32 old_key)
{
	if (load->key_is_valid) {
		load->invalidate = (struct ib_send_wr){
			.opcode = IB_WR_LOCAL_INV,
			.ex.invalidate_rkey = old_key,
		};
		rdx_link_post(&lane->link, &load->invalidate, RDX_TAG_NONE);
	}
	rdx_link_post(&lane->link, &load->piece.reg.wr, RDX_TAG_NONE);
	load->key_is_valid = load->wr.wr.opcode != IB_WR_RDMA_READ_WITH_INV;
	lane->conn->counters.registrations++;
}

/*
 * When packets are lost, Soft-RoCE can report success for a READ that it gave up half
 * way, and only then break the queue pair. So there a READ counts once another, of its
 * first byte, has completed behind it. An empty one would upset rxe's retransmission.
 */
static void post_checked(struct rdx_lane *lane, struct rdx_load *load)
{
	u32 tag = RDX_TAG_CARRIED + lane->mover.loads_posted % RDX_BULK_DEPTH;

	load->has_completed = false;
	if (load->wr.wr.opcode != IB_WR_RDMA_READ ||
	    lane->link.device->ops.driver_id != RDMA_DRIVER_RXE)
		return rdx_link_post(&lane->link, &load->wr.wr, tag);

	load->witness_sge = (struct ib_sge){ load->sge.addr, 1, load->sge.lkey };
	load->witness = load->wr;
	load->witness.wr.sg_list = &load->witness_sge;
	rdx_link_post(&lane->link, &load->wr.wr, RDX_TAG_NONE);
	rdx_link_post(&lane->link, &load->witness.wr, tag);
}

static int post_load(struct rdx_lane *lane, struct rdx_load *load, struct rdx_offer *offer)
{
	enum ib_wr_opcode read = lane->link.iwarp ? IB_WR_RDMA_READ_WITH_INV : IB_WR_RDMA_READ;
	struct rdx_piece *piece = &load->piece;
	struct rdx_pull *pull = offer->pull;
	u32 old_key = piece->mr->lkey;
	int err;

	err = rdx_piece_map(piece, offer->is_push ? RDX_PIECE_WRITE_FROM : RDX_PIECE_READ_INTO,
			    &pull->cursor, pull->transfer->memory, offer->position, offer->length);
	if (err)
		return err;

	load->pull = pull;
	load->sge = (struct ib_sge){ piece->address, piece->length, piece->key };
	load->wr = (struct ib_rdma_wr){
		.wr.opcode = offer->is_push ? IB_WR_RDMA_WRITE : read,
		.wr.ex.invalidate_rkey = piece->key,
		.wr.sg_list = &load->sge,
		.wr.num_sge = 1,
		.remote_addr = offer->address,
		.rkey = offer->key,
	};
	if (piece->registered)
		post_registration(lane, load, old_key);
	post_checked(lane, load);

	pull->posted += piece->length;
	offer->address += piece->length;
	offer->position += piece->length;
	offer->length -= piece->length;
	return 0;
}

/* The transfer fails, and the link goes on. Offers finish in order, so this one takes its turn. */
static void pass_over(struct rdx_lane *lane, struct rdx_offer *offer, int err)
{
	struct rdx_mover *mover = &lane->mover;

	rdx_conn_log(lane->conn, WARN, "cannot map memory for DMA by %s (error %d)",
		     lane->link.device->name, err);
	rdx_transfer_give_up(offer->pull->transfer, -EIO);
	offer->pull->settled += offer->length;
	mover->offers_posted++;
	if (mover->loads_done == mover->loads_posted)
		mover->offers_done = mover->offers_posted;
	else
		(*rdx_ring_at(mover->loads, mover->loads_posted - 1))->offers_after++;
	rdx_transfers_put_settled(lane);
}

/* Returns true if it stopped because a frame should go now, and may have more to post. */
bool rdx_carry_post(struct rdx_lane *lane)
{
	struct rdx_mover *mover = &lane->mover;

	while (mover->offers_posted != mover->offers_heard &&
	       rdx_link_room(&lane->link) >= ROOM_FOR_A_LOAD) {
		struct rdx_offer *offer = rdx_ring_at(mover->offers, mover->offers_posted);
		struct rdx_load *load = rdx_stock_take(lane, &mover->stock);
		int err;

		if (!load)
			break;
		err = post_load(lane, load, offer);
		if (err) {
			rdx_stock_put(&mover->stock, load);
			pass_over(lane, offer, err);
			return true;
		}

		*rdx_ring_at(mover->loads, mover->loads_posted++) = load;
		mover->offers_posted += !offer->length;
		load->offers_after = mover->offers_posted;
		if (offer->length || !offer->is_push)
			continue;

		/* A SEND does not overtake a WRITE, so there is no need to wait for it. */
		if (mover->offers_done + 1 == mover->offers_posted)
			mover->offers_done++;
		return true;
	}
	return false;
}

static void put_oldest_load(struct rdx_lane *lane)
{
	struct rdx_mover *mover = &lane->mover;
	struct rdx_load *load = *rdx_ring_at(mover->loads, mover->loads_done++);
	u32 length = load->piece.length;

	rdx_piece_unmap(&load->piece);
	if ((s32)(load->offers_after - mover->offers_done) > 0)
		mover->offers_done = load->offers_after;
	if (load->piece.use == RDX_PIECE_READ_INTO) {
		lane->bytes_fetched += length;
		lane->conn->counters.rdma_bytes_fetched += length;
	} else {
		lane->bytes_served += length;
		lane->conn->counters.rdma_bytes_written += length;
	}
	load->pull->settled += length;
	rdx_stock_put(&mover->stock, load);
}

/* siw completes a WRITE ahead of a READ that was posted before it, so each load is named. */
void rdx_carry_done(struct rdx_lane *lane, unsigned int place)
{
	struct rdx_mover *mover = &lane->mover;

	mover->loads[place]->has_completed = true;
	while (mover->loads_done != mover->loads_posted &&
	       (*rdx_ring_at(mover->loads, mover->loads_done))->has_completed)
		put_oldest_load(lane);
	rdx_transfers_put_settled(lane);
	rdx_fault_point(&lane->link, RDX_FAULT_BULK);
}
