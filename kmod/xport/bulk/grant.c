// SPDX-License-Identifier: GPL-2.0
/*
 * Bulk data, on the side that lends its memory: a message's data to be read, or a call's
 * room to be written. It is registered only when the peer pulls it: one piece, on one link,
 * for one kind of access, until the peer says that it has finished.
 */
#include "faults.h"
#include "trace.h"
#include "xport/conn.h"

/* The registration, the frame that names it, and the invalidation. */
#define ROOM_FOR_A_GRANT 3

static const struct rdmaxport_data *memory_of(struct rdx_message *message, bool is_room)
{
	return is_room ? &rdx_public_call(message)->room : &rdx_public_msg(message)->data;
}

/* False if the pull is out of range, or more are open than was agreed. */
bool rdx_grant_pulled(struct rdx_lane *lane, struct rdx_record *record)
{
	const struct rdx_pull_body *body = rdx_read(&record->body, sizeof(*body));
	struct rdx_granter *granter = &lane->granter;
	struct rdx_message *message;
	struct rdx_demand demand;

	if (!body || granter->demands_heard - granter->demands_met == lane->max_pulls)
		return false;

	demand.sequence = le64_to_cpu(body->sequence);
	demand.offset = le32_to_cpu(body->offset);
	demand.length = le32_to_cpu(body->length);
	demand.is_room = record->argument;
	message = rdx_message_find(lane->conn, demand.sequence);
	if (demand.sequence >= lane->conn->stream.next || !demand.length)
		return false;
	if (message && ((demand.is_room && !message->is_call) ||
			(u64)demand.offset + demand.length >
			memory_of(message, demand.is_room)->length))
		return false;

	*rdx_ring_at(granter->demands, granter->demands_heard++) = demand;
	return true;
}

/* Finds a grant of @message: any, or with @demand one for writing that overlaps it. */
static bool has_grant(const struct rdx_lane *lane, const struct rdx_message *message,
		      const struct rdx_demand *demand)
{
	const struct rdx_granter *granter = &lane->granter;
	u32 counter;

	for (counter = granter->grants_done; counter != granter->grants_made; counter++) {
		const struct rdx_grant *grant = *rdx_ring_at(granter->grants, counter);

		if (grant->message == message &&
		    (!demand || (grant->piece.use == RDX_PIECE_PEER_WRITES &&
				 grant->offset < demand->offset + demand->length &&
				 demand->offset < grant->offset + grant->piece.length)))
			return true;
	}
	return false;
}

bool rdx_grant_holds(const struct rdx_lane *lane, const struct rdx_message *message)
{
	return has_grant(lane, message, NULL);
}

/*
 * The peer pushes a stripe again as soon as its own end of a link is fenced. If this end were
 * unmapped after that, a bounce buffer would put the old bytes back over the new.
 */
static bool must_wait(const struct rdx_lane *lane, const struct rdx_message *message,
		      const struct rdx_demand *demand)
{
	const struct rdx_lane *other;

	if (!demand->is_room || !message->grants)
		return false;
	rdx_for_each_lane(other, lane->conn)
		if (other != lane && has_grant(other, message, demand))
			return true;
	return false;
}

/* Registers the start of the demand. */
static int expose(struct rdx_lane *lane, struct rdx_grant *grant, struct rdx_message *message,
		  const struct rdx_demand *demand)
{
	struct rdx_cursor *cursor = &message->cursors[demand->is_room];
	u64 cursor_of = demand->sequence * 2 + demand->is_room + 1;
	struct rdx_granter *granter = &lane->granter;
	int err;

	/* Pulls rise on each link, but not across links, and a scatterlist has no way back. */
	if (granter->cursor_of != cursor_of)
		granter->cursor = *cursor;
	granter->cursor_of = cursor_of;
	err = rdx_piece_map(&grant->piece,
			    demand->is_room ? RDX_PIECE_PEER_WRITES : RDX_PIECE_PEER_READS,
			    &granter->cursor, memory_of(message, demand->is_room), demand->offset,
			    demand->length);
	if (err) {
		rdx_conn_log(lane->conn, WARN, "cannot map memory for DMA by %s (error %d)",
			     lane->link.device->name, err);
		return err;
	}
	*cursor = granter->cursor;

	grant->message = message;
	grant->offset = demand->offset;
	grant->is_dead = false;
	message->grants++;
	*rdx_ring_at(granter->grants, granter->grants_made++) = grant;
	lane->conn->counters.registrations++;
	rdx_link_post(&lane->link, &grant->piece.reg.wr, RDX_TAG_NONE);
	lane->link.reserved++;
	return 0;
}

/* The frame has room. With no @piece, this refuses all that is left of the demand. */
static void write_grant(struct rdx_lane *lane, struct rdx_writer *writer, struct rdx_demand *demand,
			const struct rdx_piece *piece, enum rdx_grant_status status)
{
	u32 length = piece ? piece->length : demand->length;
	struct rdx_grant_body *body;

	body = rdx_write_record(writer, RDX_RECORD_GRANT, 0, status, sizeof(*body));
	body->address = cpu_to_le64(piece ? piece->address : 0);
	body->key = cpu_to_le32(piece ? piece->key : 0);
	body->length = cpu_to_le32(length);
	trace_rdmaxport_grant(lane->conn->number, lane->generation, demand->sequence,
			      demand->offset, piece ? length : 0);

	demand->offset += length;
	demand->length -= length;
	lane->granter.demands_met += !demand->length;
	rdx_fault_point(&lane->link, RDX_FAULT_BULK);
}

/* Each registration is queued ahead of the frame that names its key. */
void rdx_grant_write(struct rdx_lane *lane, struct rdx_writer *writer)
{
	struct rdx_granter *granter = &lane->granter;

	while (granter->demands_met != granter->demands_heard &&
	       granter->grants_made - granter->grants_done != lane->max_grants &&
	       rdx_link_room(&lane->link) >= ROOM_FOR_A_GRANT &&
	       rdx_record_size(sizeof(struct rdx_grant_body)) <= writer->left) {
		struct rdx_demand *demand = rdx_ring_at(granter->demands, granter->demands_met);
		struct rdx_message *message = rdx_message_find(lane->conn, demand->sequence);
		struct rdx_grant *grant;

		if (!message) {
			write_grant(lane, writer, demand, NULL, RDX_GRANT_CANCELLED);
			continue;
		}

		grant = must_wait(lane, message, demand) ? NULL :
							   rdx_stock_take(lane, &granter->stock);
		if (!grant)
			return;
		if (!expose(lane, grant, message, demand)) {
			write_grant(lane, writer, demand, &grant->piece, RDX_GRANT_OK);
		} else {
			rdx_stock_put(&granter->stock, grant);
			write_grant(lane, writer, demand, NULL, RDX_GRANT_FAILED);
		}
	}
}

static void put_dead_grants(struct rdx_lane *lane)
{
	struct rdx_granter *granter = &lane->granter;

	while (granter->grants_done != granter->grants_finished) {
		struct rdx_grant *grant = *rdx_ring_at(granter->grants, granter->grants_done);

		if (!grant->is_dead)
			return;
		granter->grants_done++;
		rdx_piece_unmap(&grant->piece);
		if (grant->piece.use == RDX_PIECE_PEER_READS) {
			lane->bytes_served += grant->piece.length;
			lane->conn->counters.rdma_bytes_served += grant->piece.length;
		} else {
			lane->bytes_fetched += grant->piece.length;
			lane->conn->counters.rdma_bytes_placed += grant->piece.length;
		}
		rdx_stock_put(&granter->stock, grant);
		rdx_message_ungrant(lane->conn, grant->message);
	}
}

/*
 * The peer has finished with its @count oldest grants. Its SEND may have invalidated the key of
 * the last; the others are invalidated here. False if it has not so many, or killed another key.
 */
bool rdx_grant_finished(struct rdx_lane *lane, u16 count, const u32 *dead_key)
{
	struct rdx_granter *granter = &lane->granter;
	u32 last = granter->grants_finished + count - 1;

	if (likely(!count))
		return !dead_key;
	if (count > granter->grants_made - granter->grants_finished ||
	    (dead_key && *dead_key != (*rdx_ring_at(granter->grants, last))->piece.key))
		return false;

	while (count--) {
		struct rdx_grant *grant = *rdx_ring_at(granter->grants, granter->grants_finished++);

		/* The peer keeps a reply until it knows that its WRITEs were heard of. */
		lane->must_speak |= grant->piece.use == RDX_PIECE_PEER_WRITES;
		lane->link.reserved--;
		if (dead_key && !count) {
			grant->is_dead = true;
			lane->conn->counters.remote_invalidations++;
			continue;
		}
		grant->invalidate = (struct ib_send_wr){
			.opcode = IB_WR_LOCAL_INV,
			.ex.invalidate_rkey = grant->piece.key,
		};
		rdx_link_post(&lane->link, &grant->invalidate, RDX_TAG_INVALIDATED);
	}
	put_dead_grants(lane);
	return true;
}

/* Invalidations complete in order, and the oldest grant is the oldest that is not dead. */
void rdx_grant_invalidated(struct rdx_lane *lane)
{
	(*rdx_ring_at(lane->granter.grants, lane->granter.grants_done))->is_dead = true;
	put_dead_grants(lane);
}

/* The link's regions have been deregistered and unmapped. */
void rdx_grant_lane_fenced(struct rdx_lane *lane)
{
	struct rdx_granter *granter = &lane->granter;

	while (granter->grants_done != granter->grants_made) {
		const struct rdx_grant *grant = *rdx_ring_at(granter->grants,
							     granter->grants_done++);

		rdx_message_ungrant(lane->conn, grant->message);
	}
}
