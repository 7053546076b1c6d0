// SPDX-License-Identifier: GPL-2.0
/*
 * Bulk data, on the side that wants it. A fetch is cut into stripes, and each is
 * pulled on one link: the peer answers with grants, and READs bring the bytes.
 */
#include <linux/topology.h>

#include "faults.h"
#include "trace.h"
#include "xport/conn.h"
#include "xport/policy.h"

/* Enough to fill a fast link, and little to wait behind or to ask for again. */
#define MAX_LOAD (8 * RDX_PIECE_BYTES)

/* The fetch is on no list, and no pull refers to it. */
static void finish(struct rdmaxport_conn *conn, struct rdx_fetch *fetch)
{
	struct rdmaxport_fetch *request = rdx_public_fetch(fetch);
	struct rdx_slot *slot = fetch->slot;

	slot->fetched |= !fetch->status;
	request->done(request, fetch->status);
	if (!--slot->fetches && slot->released)
		rdx_window_release(conn, slot);
}

void rdx_fetch_start(struct rdmaxport_conn *conn, struct rdx_fetch *fetch)
{
	const struct rdmaxport_fetch *request = rdx_public_fetch(fetch);
	struct rdx_slot *slot = fetch->slot;

	slot->fetches++;
	fetch->status = 0;
	if (slot->is_inline) {
		rdx_data_scatter(&request->to, slot->rx.head + slot->rx.head_len + request->offset);
		conn->counters.inline_bytes_fetched += request->to.length;
		finish(conn, fetch);
		return;
	}

	fetch->asked = 0;
	fetch->pulls = 0;
	rdx_cursor_init(&fetch->cursor, &request->to);
	list_add_tail(&fetch->node, &conn->fetching);
}

static u8 distance(const struct rdx_lane *lane, struct page *page)
{
	int node = ibdev_to_node(lane->link.device);

	return node == NUMA_NO_NODE ? LOCAL_DISTANCE : node_distance(node, page_to_nid(page));
}

static struct rdx_lane *choose_lane(struct rdmaxport_conn *conn, struct page *page)
{
	struct rdx_candidate candidates[RDX_MAX_LANES];
	struct rdx_lane *lanes[RDX_MAX_LANES], *lane;
	unsigned int count = 0;
	int chosen;

	rdx_for_each_lane(lane, conn) {
		const struct rdx_fetcher *fetcher = &lane->fetcher;

		if (!rdx_lane_is_up(lane))
			continue;
		lanes[count] = lane;
		candidates[count++] = (struct rdx_candidate){
			.load = fetcher->load,
			.rail = lane->link.rail,
			.distance = distance(lane, page),
			.full = fetcher->load >= MAX_LOAD ||
				fetcher->pulls_made - fetcher->pulls_done == lane->max_pulls,
		};
	}

	chosen = count ? rdx_policy_pick(conn->settings->rail_policy, candidates, count,
					 conn->turn) :
			 -1;
	if (chosen < 0)
		return NULL;
	conn->turn = chosen + 1;
	return lanes[chosen];
}

/* Gives stripes to the links, oldest fetch first, until they are full. */
void rdx_fetch_spread(struct rdmaxport_conn *conn)
{
	struct rdx_fetch *fetch;

	while ((fetch = list_first_entry_or_null(&conn->fetching, struct rdx_fetch, node))) {
		const struct rdmaxport_data *to = &rdx_public_fetch(fetch)->to;
		struct bio_vec run = rdx_cursor_at(&fetch->cursor, to, fetch->asked);
		struct rdx_lane *lane = choose_lane(conn, run.bv_page);
		struct rdx_pull *pull;

		if (!lane || conn->state == RDMAXPORT_LOST)
			return;

		pull = rdx_ring_at(lane->fetcher.pulls, lane->fetcher.pulls_made++);
		*pull = (struct rdx_pull){
			.fetch = fetch,
			.cursor = fetch->cursor,
			.start = fetch->asked,
			.length = min_t(u32, to->length - fetch->asked, RDX_PIECE_BYTES),
		};
		lane->fetcher.load += pull->length;
		fetch->pulls++;
		fetch->asked += pull->length;
		if (fetch->asked == to->length)
			list_del_init(&fetch->node);
	}
}

void rdx_fetch_write_pulls(struct rdx_lane *lane, struct rdx_writer *writer)
{
	struct rdx_fetcher *fetcher = &lane->fetcher;

	for (; fetcher->pulls_sent != fetcher->pulls_made; fetcher->pulls_sent++) {
		struct rdx_pull *pull = rdx_ring_at(fetcher->pulls, fetcher->pulls_sent);
		u32 offset = rdx_public_fetch(pull->fetch)->offset + pull->start;
		struct rdx_pull_body *body;

		body = rdx_write_record(writer, RDX_RECORD_PULL, 0, 0, sizeof(*body));
		if (!body)
			return;
		body->sequence = cpu_to_le64(pull->fetch->slot->sequence);
		body->offset = cpu_to_le32(offset);
		body->length = cpu_to_le32(pull->length);
		trace_rdmaxport_pull(lane->conn->number, lane->generation,
				     pull->fetch->slot->sequence, offset, pull->length);
	}
}

/* Asks for no more of the fetch. It ends when its pulls have. */
static void give_up(struct rdx_fetch *fetch, int status)
{
	fetch->status = fetch->status ?: status;
	list_del_init(&fetch->node);
}

static void put_pull(struct rdx_lane *lane, struct rdx_pull *pull)
{
	struct rdx_fetch *fetch = pull->fetch;

	lane->fetcher.load -= pull->length;
	lane->fetcher.pulls_done++;
	if (!--fetch->pulls && list_empty(&fetch->node))
		finish(lane->conn, fetch);
}

static void put_settled_pulls(struct rdx_lane *lane)
{
	struct rdx_fetcher *fetcher = &lane->fetcher;

	while (fetcher->pulls_done != fetcher->pulls_answered) {
		struct rdx_pull *pull = rdx_ring_at(fetcher->pulls, fetcher->pulls_done);

		if (pull->settled != pull->length)
			return;
		put_pull(lane, pull);
	}
}

/* False if the grant answers more than was asked, or more are open than was agreed. */
bool rdx_fetch_granted(struct rdx_lane *lane, struct rdx_record *record)
{
	const struct rdx_grant_body *body = rdx_read(&record->body, sizeof(*body));
	struct rdx_fetcher *fetcher = &lane->fetcher;
	struct rdx_pull *pull = rdx_ring_at(fetcher->pulls, fetcher->pulls_answered);
	u32 length = body ? le32_to_cpu(body->length) : 0;

	if (fetcher->pulls_answered == fetcher->pulls_sent || !length ||
	    length > pull->length - pull->answered ||
	    (record->argument == RDX_GRANT_OK &&
	     fetcher->offers_heard - fetcher->offers_told == lane->max_grants))
		return false;

	if (record->argument != RDX_GRANT_OK) {
		give_up(pull->fetch, record->argument == RDX_GRANT_CANCELLED ? -ECANCELED : -EIO);
		pull->settled += length;
	} else {
		*rdx_ring_at(fetcher->offers, fetcher->offers_heard++) = (struct rdx_offer){
			.pull = pull,
			.address = le64_to_cpu(body->address),
			.key = le32_to_cpu(body->key),
			.position = pull->start + pull->answered,
			.length = length,
		};
	}

	pull->answered += length;
	if (pull->answered == pull->length)
		fetcher->pulls_answered++;
	put_settled_pulls(lane);
	return true;
}

/*
 * On iWARP the peer could write to a sink, so the READ itself invalidates its key.
 * Elsewhere only this host can use the key, which is left until its region is needed.
 */
static void post_registration(struct rdx_lane *lane, struct rdx_read *read, u32 old_key)
{
	if (read->key_is_valid) {
		read->invalidate = (struct ib_send_wr){
			.opcode = IB_WR_LOCAL_INV,
			.ex.invalidate_rkey = old_key,
		};
		rdx_link_post(&lane->link, &read->invalidate, RDX_TAG_NONE);
	}
	rdx_link_post(&lane->link, &read->piece.reg.wr, RDX_TAG_NONE);
	read->key_is_valid = !lane->link.iwarp;
	lane->conn->counters.registrations++;
}

/*
 * When packets are lost, Soft-RoCE can report success for a READ that it gave up half
 * way, and only then break the queue pair. So there a READ counts once another, of its
 * first byte, has completed behind it. An empty one would upset rxe's retransmission.
 */
static void post_checked_read(struct rdx_lane *lane, struct rdx_read *read)
{
	if (lane->link.device->ops.driver_id != RDMA_DRIVER_RXE)
		return rdx_link_post(&lane->link, &read->wr.wr, RDX_TAG_READ);

	read->witness_sge = (struct ib_sge){ read->sge.addr, 1, read->sge.lkey };
	read->witness = read->wr;
	read->witness.wr.sg_list = &read->witness_sge;
	rdx_link_post(&lane->link, &read->wr.wr, RDX_TAG_NONE);
	rdx_link_post(&lane->link, &read->witness.wr, RDX_TAG_READ);
}

static bool post_read(struct rdx_lane *lane, struct rdx_read *read, struct rdx_offer *offer)
{
	struct rdx_pull *pull = offer->pull;
	struct rdx_piece *piece = &read->piece;
	u32 old_key = piece->mr->lkey;
	int err;

	err = rdx_piece_map(piece, &pull->cursor, &rdx_public_fetch(pull->fetch)->to,
			    offer->position, offer->length);
	if (err) {
		/* Grants are finished in order, so the link cannot pass over this one. */
		give_up(pull->fetch, -EIO);
		rdx_link_fail(&lane->link, err, "cannot map memory for DMA (error %d)", err);
		return false;
	}
	if (piece->registered)
		post_registration(lane, read, old_key);

	read->pull = pull;
	read->ends_offer = piece->length == offer->length;
	read->sge = (struct ib_sge){ piece->address, piece->length, piece->key };
	read->wr = (struct ib_rdma_wr){
		.wr.opcode = lane->link.iwarp ? IB_WR_RDMA_READ_WITH_INV : IB_WR_RDMA_READ,
		.wr.ex.invalidate_rkey = piece->key,
		.wr.sg_list = &read->sge,
		.wr.num_sge = 1,
		.remote_addr = offer->address,
		.rkey = offer->key,
	};
	post_checked_read(lane, read);

	offer->address += piece->length;
	offer->position += piece->length;
	offer->length -= piece->length;
	return true;
}

void rdx_fetch_post_reads(struct rdx_lane *lane)
{
	struct rdx_fetcher *fetcher = &lane->fetcher;

	while (fetcher->offers_read != fetcher->offers_heard &&
	       fetcher->reads_posted - fetcher->reads_done != RDX_BULK_DEPTH) {
		struct rdx_read *read = rdx_ring_at(fetcher->reads, fetcher->reads_posted);

		if (!post_read(lane, read, rdx_ring_at(fetcher->offers, fetcher->offers_read)))
			return;
		fetcher->reads_posted++;
		fetcher->offers_read += read->ends_offer;
	}
}

void rdx_fetch_read_done(struct rdx_lane *lane)
{
	struct rdx_fetcher *fetcher = &lane->fetcher;
	struct rdx_read *read = rdx_ring_at(fetcher->reads, fetcher->reads_done++);

	rdx_piece_unmap(&read->piece);
	lane->link.alive = true;
	fetcher->offers_done += read->ends_offer;
	fetcher->bytes += read->piece.length;
	lane->conn->counters.rdma_bytes_fetched += read->piece.length;
	read->pull->settled += read->piece.length;
	put_settled_pulls(lane);
	rdx_fault_point(&lane->link, RDX_FAULT_BULK);
}

/*
 * Nothing on the link can touch memory any more. Each fetch goes back to its first
 * stripe that was lost. Later ones may be read twice, which does no harm.
 */
void rdx_fetch_lane_fenced(struct rdx_lane *lane)
{
	struct rdx_fetcher *fetcher = &lane->fetcher;

	while (fetcher->pulls_done != fetcher->pulls_made) {
		struct rdx_pull *pull = rdx_ring_at(fetcher->pulls, fetcher->pulls_done);
		struct rdx_fetch *fetch = pull->fetch;

		if (!fetch->status) {
			fetch->asked = min(fetch->asked, pull->start);
			list_move(&fetch->node, &lane->conn->fetching);
		}
		put_pull(lane, pull);
	}
}

/* Every link has been fenced, so no fetch has a pull. */
void rdx_fetch_fail_all(struct rdmaxport_conn *conn)
{
	struct rdx_fetch *fetch, *next;

	list_for_each_entry_safe(fetch, next, &conn->fetching, node) {
		give_up(fetch, -ENOTCONN);
		finish(conn, fetch);
	}
}
