// SPDX-License-Identifier: GPL-2.0
/*
 * Bulk data, on the side that has it. Memory is registered only when the peer pulls
 * it: one piece, on one link, for reading, until the peer says that it has finished.
 */
#include "faults.h"
#include "trace.h"
#include "xport/conn.h"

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
	message = rdx_message_find(lane->conn, demand.sequence);
	if (demand.sequence >= lane->conn->stream.next || !demand.length ||
	    (message && (u64)demand.offset + demand.length > rdx_public_msg(message)->data.length))
		return false;

	*rdx_ring_at(granter->demands, granter->demands_heard++) = demand;
	return true;
}

/* Returns the piece that has been registered for the start of the demand, or NULL. */
static struct rdx_piece *expose(struct rdx_lane *lane, struct rdx_message *message,
				const struct rdx_demand *demand)
{
	struct rdx_granter *granter = &lane->granter;
	struct rdx_grant *grant = rdx_ring_at(granter->grants, granter->grants_made);

	/* Pulls rise on each link, but not across links, and a scatterlist has no way back. */
	if (granter->cursor_after != demand->sequence + 1)
		granter->cursor = message->cursor;
	granter->cursor_after = demand->sequence + 1;
	if (rdx_piece_map(&grant->piece, &granter->cursor, &rdx_public_msg(message)->data,
			  demand->offset, demand->length))
		return NULL;
	message->cursor = granter->cursor;

	grant->message = message;
	message->grants++;
	granter->grants_made++;
	lane->conn->counters.registrations++;
	rdx_link_post(&lane->link, &grant->piece.reg.wr, RDX_TAG_NONE);
	return &grant->piece;
}

/* Each registration is queued ahead of the frame that names its key. */
void rdx_grant_write(struct rdx_lane *lane, struct rdx_writer *writer)
{
	struct rdx_granter *granter = &lane->granter;
	struct rdx_grant_body *body;

	while (granter->demands_met != granter->demands_heard &&
	       granter->grants_made - granter->grants_done != lane->max_grants &&
	       rdx_record_size(sizeof(*body)) <= writer->left) {
		struct rdx_demand *demand = rdx_ring_at(granter->demands, granter->demands_met);
		struct rdx_message *message = rdx_message_find(lane->conn, demand->sequence);
		struct rdx_piece *piece = message ? expose(lane, message, demand) : NULL;
		enum rdx_grant_status refusal = message ? RDX_GRANT_FAILED : RDX_GRANT_CANCELLED;
		u32 length = piece ? piece->length : demand->length;

		body = rdx_write_record(writer, RDX_RECORD_GRANT, 0, piece ? RDX_GRANT_OK : refusal,
					sizeof(*body));
		body->address = cpu_to_le64(piece ? piece->address : 0);
		body->key = cpu_to_le32(piece ? piece->key : 0);
		body->length = cpu_to_le32(length);
		trace_rdmaxport_grant(lane->conn->number, lane->generation, demand->sequence,
				      demand->offset, piece ? length : 0);

		demand->offset += length;
		demand->length -= length;
		granter->demands_met += !demand->length;
		rdx_fault_point(&lane->link, RDX_FAULT_BULK);
	}
}

/* The peer has read its @count oldest grants. False if it does not have that many. */
bool rdx_grant_finished(struct rdx_lane *lane, u16 count)
{
	struct rdx_granter *granter = &lane->granter;

	if (count > granter->grants_made - granter->grants_finished)
		return false;

	while (count--) {
		struct rdx_grant *grant = rdx_ring_at(granter->grants, granter->grants_finished++);

		grant->invalidate = (struct ib_send_wr){
			.opcode = IB_WR_LOCAL_INV,
			.ex.invalidate_rkey = grant->piece.key,
		};
		rdx_link_post(&lane->link, &grant->invalidate, RDX_TAG_INVALIDATED);
	}
	return true;
}

void rdx_grant_invalidated(struct rdx_lane *lane)
{
	struct rdx_grant *grant = rdx_ring_at(lane->granter.grants, lane->granter.grants_done++);

	rdx_piece_unmap(&grant->piece);
	lane->granter.bytes += grant->piece.length;
	lane->conn->counters.rdma_bytes_served += grant->piece.length;
	rdx_message_ungrant(lane->conn, grant->message);
}

bool rdx_grant_holds(const struct rdx_lane *lane, const struct rdx_message *message)
{
	const struct rdx_granter *granter = &lane->granter;
	u32 counter;

	for (counter = granter->grants_done; counter != granter->grants_made; counter++)
		if (rdx_ring_at(granter->grants, counter)->message == message)
			return true;
	return false;
}

/* The link's regions have been deregistered and unmapped. */
void rdx_grant_lane_fenced(struct rdx_lane *lane)
{
	struct rdx_granter *granter = &lane->granter;

	while (granter->grants_done != granter->grants_made)
		rdx_message_ungrant(lane->conn,
				    rdx_ring_at(granter->grants, granter->grants_done++)->message);
}
