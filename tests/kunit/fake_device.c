// SPDX-License-Identifier: GPL-2.0
/* Verbs that run one work request at a time, when the simulation says so. */
#include "fake_device.h"

#define at(ring, counter) (&(ring)[(counter) % ARRAY_SIZE(ring)])

static int post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct fake_end *end = container_of(qp, struct fake_end, qp);

	for (; wr; wr = wr->next) {
		struct fake_request *request = at(end->requests, end->requests_posted++);

		/* As on hardware, a slot is free only after a later request has been signalled. */
		KUNIT_EXPECT_LE(end->test, end->requests_posted - end->requests_retired,
				FAKE_BUFFERS + end->lane->link.shape->other_requests);
		request->wr = *wr;
		if (wr->num_sge)
			request->sge = *wr->sg_list;
		if (wr->opcode == IB_WR_REG_MR)
			request->reg = *reg_wr(wr);
		if (wr->opcode == IB_WR_RDMA_READ) {
			request->remote_address = rdma_wr(wr)->remote_addr;
			request->rkey = rdma_wr(wr)->rkey;
		}
	}
	return 0;
}

static int post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct fake_end *end = container_of(qp, struct fake_end, qp);

	for (; wr; wr = wr->next)
		*at(end->receives, end->receives_posted++) = *wr;
	KUNIT_EXPECT_LE(end->test, end->receives_posted - end->receives_used, FAKE_BUFFERS);
	return 0;
}

static int poll_cq(struct ib_cq *cq, int room, struct ib_wc *wc)
{
	struct fake_end *end = container_of(cq, struct fake_end, cq);
	int count = 0;

	while (count < room && end->completions_polled != end->completions_made)
		wc[count++] = *at(end->completions, end->completions_polled++);
	return count;
}

static int req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	struct fake_end *end = container_of(cq, struct fake_end, cq);

	end->armed = true;
	return end->completions_polled != end->completions_made;
}

static int map_mr_sg(struct ib_mr *mr, struct scatterlist *sgl, int count, unsigned int *offset)
{
	struct fake_mr *fake = container_of(mr, struct fake_mr, mr);
	struct scatterlist *sg;
	int i;

	mr->iova = sg_dma_address(sgl);
	mr->length = 0;
	for_each_sg(sgl, sg, count, i) {
		fake->segments[i] = (struct ib_sge){ sg_dma_address(sg), sg_dma_len(sg) };
		mr->length += sg_dma_len(sg);
	}
	fake->segment_count = count;
	return count;
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	container_of(mr, struct fake_mr, mr)->valid = false;
	return 0;
}

struct ib_device *fake_device_new(struct kunit *test)
{
	struct ib_device *device = kunit_kzalloc(test, sizeof(*device), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, device);
	device->ops.post_send = post_send;
	device->ops.post_recv = post_recv;
	device->ops.poll_cq = poll_cq;
	device->ops.req_notify_cq = req_notify_cq;
	device->ops.map_mr_sg = map_mr_sg;
	device->ops.dereg_mr = dereg_mr;
	return device;
}

static void complete_wr(struct fake_end *end, u64 id, enum ib_wc_opcode opcode, u32 length)
{
	*at(end->completions, end->completions_made++) = (struct ib_wc){
		.wr_id = id,
		.opcode = opcode,
		.byte_len = length,
	};
	if (end->armed) {
		end->armed = false;
		end->lane->link.notified = true;
		end->lane->link.ops->wake(&end->lane->link);
	}
}

/* The high bits of a key are its region's index plus one. */
static struct fake_mr *valid_mr(struct fake_end *end, u32 key)
{
	struct fake_mr *mr = at(end->mrs, (key >> 8) - 1);

	KUNIT_ASSERT_TRUE(end->test, mr->valid && mr->key == key);
	return mr;
}

/* Returns the memory at @address, and cuts @length to what is contiguous there. */
static void *resolve(struct fake_end *end, u32 key, int access, u64 address, u32 *length)
{
	struct fake_mr *mr = key == end->pd.local_dma_lkey ? NULL : valid_mr(end, key);
	const struct ib_sge *segment;
	u64 skip;

	if (!mr)
		return (void *)(uintptr_t)address;

	skip = address - mr->mr.iova;
	KUNIT_ASSERT_EQ(end->test, mr->access, access);
	KUNIT_ASSERT_LE(end->test, skip + *length, mr->mr.length);
	for (segment = mr->segments; skip >= segment->length; segment++)
		skip -= segment->length;
	*length = min_t(u32, *length, segment->length - skip);
	return (void *)(uintptr_t)segment->addr + skip;
}

static void run_read(struct fake_end *end, const struct fake_request *request)
{
	u32 done, length;

	KUNIT_ASSERT_NE(end->test, request->rkey, end->pd.local_dma_lkey);
	for (done = 0; done < request->sge.length; done += length) {
		void *from, *to;

		length = request->sge.length - done;
		from = resolve(end->peer, request->rkey, IB_ACCESS_REMOTE_READ,
			       request->remote_address + done, &length);
		to = resolve(end, request->sge.lkey, IB_ACCESS_LOCAL_WRITE,
			     request->sge.addr + done, &length);
		memcpy(to, from, length);
	}
}

static void run_send(struct fake_end *end, const struct fake_request *request)
{
	struct fake_end *peer = end->peer;
	const struct ib_recv_wr *receive = at(peer->receives, peer->receives_used);

	KUNIT_ASSERT_NE_MSG(end->test, peer->receives_used++, peer->receives_posted, "RNR");
	memcpy((void *)(uintptr_t)receive->sg_list->addr, (void *)(uintptr_t)request->sge.addr,
	       request->sge.length);
	complete_wr(peer, receive->wr_id, IB_WC_RECV, request->sge.length);
}

/* Runs the oldest request, also after the link has stopped. False if there is none to run. */
bool fake_end_run(struct fake_end *end)
{
	const struct fake_request *request = at(end->requests, end->requests_run);
	enum ib_wr_opcode opcode = request->wr.opcode;
	struct fake_mr *mr;

	if (!end->lane || end->requests_run == end->requests_posted ||
	    ((opcode == IB_WR_SEND || opcode == IB_WR_RDMA_READ) && (end->cut || !end->peer->lane)))
		return false;

	if (opcode == IB_WR_SEND) {
		run_send(end, request);
	} else if (opcode == IB_WR_RDMA_READ) {
		run_read(end, request);
	} else if (opcode == IB_WR_LOCAL_INV) {
		valid_mr(end, request->wr.ex.invalidate_rkey)->valid = false;
	} else {
		KUNIT_ASSERT_EQ(end->test, opcode, IB_WR_REG_MR);
		mr = container_of(request->reg.mr, struct fake_mr, mr);
		KUNIT_ASSERT_FALSE(end->test, mr->valid);
		mr->valid = true;
		mr->key = request->reg.key;
		mr->access = request->reg.access;
	}

	end->requests_run++;
	if (request->wr.send_flags & IB_SEND_SIGNALED) {
		end->requests_retired = end->requests_run;
		complete_wr(end, request->wr.wr_id, IB_WC_SEND, 0);
	}
	return true;
}

static bool is_within(u64 address, const void *memory, size_t length)
{
	return address - (uintptr_t)memory < length;
}

/* Can the peer still read this memory, or a READ still write to it? */
bool fake_end_exposes(const struct fake_end *end, const void *memory, size_t length)
{
	for (int i = 0; end->lane && i < ARRAY_SIZE(end->mrs); i++)
		if (end->mrs[i].valid && end->mrs[i].access == IB_ACCESS_REMOTE_READ &&
		    is_within(end->mrs[i].mr.iova, memory, length))
			return true;

	for (u32 n = end->requests_run; end->lane && n != end->requests_posted; n++)
		if (at(end->requests, n)->wr.opcode == IB_WR_RDMA_READ &&
		    is_within(at(end->requests, n)->sge.addr, memory, length))
			return true;
	return false;
}

static void make_piece(struct fake_end *end, struct rdx_piece *piece, int index,
		       enum rdx_piece_use use)
{
	end->mrs[index].mr = (struct ib_mr){
		.device = end->pd.device,
		.pd = &end->pd,
		.lkey = (index + 1) << 8,
		.rkey = (index + 1) << 8,
	};
	piece->mr = &end->mrs[index].mr;
	piece->use = use;
	piece->max_pages = FAKE_MR_PAGES;
	piece->sg = kcalloc(FAKE_MR_PAGES, sizeof(*piece->sg), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(end->test, piece->sg);
	sg_init_table(piece->sg, FAKE_MR_PAGES);
}

/* A fault only marks the link. The simulation decides when its teardown runs. */
static void leave_for_later(struct work_struct *work)
{
}

/* Makes a lane with the smallest queues that the protocol allows, as a handshake would leave it. */
void fake_end_open(struct fake_end *end, struct kunit *test, struct ib_device *device,
		   struct rdmaxport_conn *conn)
{
	struct rdx_lane *lane = rdx_lane_new(conn, conn->settings);
	struct rdx_link *link;

	KUNIT_ASSERT_NOT_NULL(test, lane);
	memset(end, 0, sizeof(*end));
	end->test = test;
	end->lane = lane;
	end->pd.device = device;
	end->qp.device = device;
	end->cq.device = device;

	link = &lane->link;
	link->device = device;
	link->qp = &end->qp;
	link->cq = &end->cq;
	link->notified = true;
	link->chain_end = &link->chain;
	INIT_WORK(&link->end, leave_for_later);
	KUNIT_ASSERT_EQ(test, 0,
			rdx_ring_create(&link->sends, &end->pd, FAKE_BUFFERS, RDX_MIN_FRAME,
					DMA_TO_DEVICE) ?:
			rdx_ring_create(&link->receives, &end->pd, FAKE_BUFFERS, RDX_MIN_FRAME,
					DMA_FROM_DEVICE) ?: rdx_link_post_receives(link));

	for (int i = 0; i < RDX_BULK_DEPTH; i++) {
		make_piece(end, &lane->granter.grants[i].piece, 2 * i, RDX_PIECE_SOURCE);
		make_piece(end, &lane->fetcher.reads[i].piece, 2 * i + 1, RDX_PIECE_SINK);
	}
	rdx_credit_init(&lane->credit, FAKE_BUFFERS, FAKE_BUFFERS);
	lane->frame_size = RDX_MIN_FRAME;
	lane->max_pulls = 2;
	lane->max_grants = 2;
	lane->heartbeat_ms = 1000;
}

/* The rest of the teardown of a link that has stopped. */
void fake_end_fence(struct fake_end *end)
{
	struct rdx_link *link = &end->lane->link;

	flush_work(&link->end);
	end->lane = NULL;
	link->ops->fenced(link);
	rdx_ring_destroy(&link->sends, link->device);
	rdx_ring_destroy(&link->receives, link->device);
	link->ops->release(link);
}
