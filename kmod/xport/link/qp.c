// SPDX-License-Identifier: GPL-2.0
/*
 * A link's verbs objects. The link owns its queue pair and moves it through its
 * states, where rdma_cm would otherwise do so. That is what lets the accepting side
 * send with its own DSCP and SL, and not with those in the peer's request.
 */
#include <linux/delay.h>

#include "mr/region.h"
#include "xport/link.h"

/*
 * Devices do not report their limit, so it is halved until they agree. bnxt_re agrees
 * to more than 96 bytes, and then refuses to post them.
 */
#define INLINE_SIZE		96
#define SMALLEST_INLINE_SIZE	48

#define DRAIN_ID		U64_MAX
#define DRAIN_TIMEOUT		HZ

static void cq_notified(struct ib_cq *cq, void *context)
{
	struct rdx_link *link = context;

	WRITE_ONCE(link->notified, true);
	link->ops->wake(link);
}

static void async_event(struct ib_event *event, void *context)
{
	struct rdx_link *link = context;

	switch (event->event) {
	case IB_EVENT_CQ_ERR:
		WRITE_ONCE(link->lost_completions, true);
		fallthrough;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		rdx_link_fail(link, -EIO, "the device reported: %s", ib_event_msg(event->event));
		break;
	default:
		break;
	}
}

static int create_queues(struct rdx_link *link)
{
	struct ib_cq_init_attr cq_attr = {
		.cqe = link->shape.send_queue + link->shape.receives,
		.comp_vector = link->vector % max(link->device->num_comp_vectors, 1),
	};
	u32 segments = DIV_ROUND_UP(link->shape.buffer_size, link->shape.segment_size);
	struct ib_qp *qp;
	struct ib_cq *cq;
	u32 inline_size;

	cq = ib_create_cq(link->device, cq_notified, async_event, link, &cq_attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	link->cq = cq;

	for (inline_size = INLINE_SIZE;; inline_size /= 2) {
		struct ib_qp_init_attr qp_attr = {
			.event_handler = async_event,
			.qp_context = link,
			.send_cq = cq,
			.recv_cq = cq,
			.srq = link->shared ? link->shared->srq : NULL,
			.cap.max_send_wr = link->shape.send_queue,
			.cap.max_recv_wr = link->shared ? 0 : link->shape.receives,
			.cap.max_send_sge = link->shape.send_sges,
			.cap.max_recv_sge = link->shared ? 0 : segments,
			.cap.max_inline_data = inline_size < SMALLEST_INLINE_SIZE ? 0 : inline_size,
			.sq_sig_type = IB_SIGNAL_REQ_WR,
			.qp_type = IB_QPT_RC,
			.port_num = link->port,
		};

		link->inline_size = qp_attr.cap.max_inline_data;
		qp = ib_create_qp(link->pd, &qp_attr);
		if (!IS_ERR(qp)) {
			link->qp = qp;
			link->inline_size = min(link->inline_size, qp_attr.cap.max_inline_data);
			return 0;
		}
		if (!link->inline_size)
			return PTR_ERR(qp);
	}
}

static void mark_packets(const struct rdx_link *link, struct rdma_ah_attr *ah)
{
	if (link->settings->sl != RDX_AUTO)
		rdma_ah_set_sl(ah, link->settings->sl);
	if (link->settings->dscp != RDX_AUTO && (rdma_ah_get_ah_flags(ah) & IB_AH_GRH))
		rdma_ah_retrieve_grh(ah)->traffic_class = link->settings->dscp << 2;
}

/* Leaves in @attr what was asked of the device. */
static int move_qp(struct rdx_link *link, enum ib_qp_state state, bool accepting,
		   struct ib_qp_attr *attr)
{
	int mask = 0, err;

	memset(attr, 0, sizeof(*attr));
	attr->qp_state = state;
	err = link->id ? rdma_init_qp_attr(link->id, attr, &mask) :
			 rdx_link_path_attr(link, attr, &mask);
	if (err)
		return err;

	/* rdma_cm offers the peer every kind of access, atomics included. */
	if (!link->iwarp)
		attr->qp_access_flags &= link->shape.remote_access;
	if (mask & IB_QP_AV)
		mark_packets(link, &attr->ah_attr);
	attr->min_rnr_timer = link->settings->min_rnr_timer;
	if (link->shape.no_credits)
		attr->rnr_retry = RDX_RETRY_FOR_EVER;
	if (accepting) {
		attr->max_dest_rd_atomic = link->responder_resources;
		attr->max_rd_atomic = link->initiator_depth;
	}
	return ib_modify_qp(link->qp, attr, mask);
}

static int check_device(const struct rdx_link *link, struct rdx_why *why)
{
	const struct ib_device_attr *attrs = &link->device->attrs;
	const char *lacks = NULL;

	if (attrs->max_qp_wr < link->shape.send_queue ||
	    (attrs->max_qp_wr < link->shape.receives && !link->shape.shared_queue) ||
	    attrs->max_cqe < link->shape.send_queue + link->shape.receives)
		lacks = "queues that are deep enough";
	else if (link->shape.segment_size > rdx_link_max_mapping(link))
		lacks = "a way to map buffers of that size on this host; lower buffer_size";
	else if (!link->shape.reads)
		return 0;
	else if (!(attrs->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) ||
		 !attrs->max_fast_reg_page_list_len)
		lacks = "fast memory registration";
	else if (!(attrs->page_size_cap & PAGE_SIZE))
		lacks = "this kernel's page size";
	else if (!link->responder_resources || !link->initiator_depth)
		lacks = "RDMA READ, or the peer's device does";
	return lacks ? rdx_refuse(why, -EOPNOTSUPP, "%s lacks %s", link->device->name, lacks) : 0;
}

static int enter_domain(struct rdx_link *link)
{
	const struct rdx_shared_kind kind = {
		.buffer_size = link->shape.buffer_size,
		.segment_size = link->shape.segment_size,
		.length = min_t(u32, link->shape.shared_queue, link->device->attrs.max_srq_wr),
		.lends = !!link->ops->lent,
	};
	struct rdx_shared *shared;
	struct ib_pd *pd;

	if (!link->shape.shared_queue) {
		pd = ib_alloc_pd(link->device, 0);
		link->pd = IS_ERR(pd) ? NULL : pd;
		return PTR_ERR_OR_ZERO(pd);
	}

	shared = rdx_shared_enter(link->device, &kind);
	if (IS_ERR(shared))
		return PTR_ERR(shared);
	link->shared = shared;
	link->pd = shared->pd;
	return 0;
}

static struct ib_device *enter_device(struct rdx_link *link)
{
	struct rdma_cm_id *id = link->id;

	link->port = id ? id->port_num : link->source.port.number;
	if (!id)
		return rdx_device_enter_named(link->source.port.device, link->port, &link->tenant);
	return rdx_device_enter(id->device, link->port, &link->tenant) ? NULL : id->device;
}

/* Leaves the queue pair with its receives posted. After an error, it must be destroyed. */
int rdx_link_create_qp(struct rdx_link *link, struct rdx_why *why)
{
	struct ib_device *device = enter_device(link);
	struct ib_qp_attr attr;
	int err;

	if (!device || !rdma_is_port_valid(device, link->port))
		return rdx_refuse(why, -ENODEV, "the device is being removed");
	link->device = device;
	link->iwarp = rdma_protocol_iwarp(device, link->port);
	link->notified = true;
	link->responder_resources = min_t(u32, link->responder_resources,
					  device->attrs.max_qp_rd_atom);
	link->initiator_depth = min_t(u32, link->initiator_depth,
				      device->attrs.max_qp_init_rd_atom);
	if (link->ops->fit)
		link->ops->fit(link);
	err = check_device(link, why);
	if (err)
		return err;

	if (link->shape.reads) {
		err = rdx_regions_enter(device);
		link->sees_regions = !err;
	}
	err = err ?: enter_domain(link) ?: create_queues(link) ?:
	      move_qp(link, IB_QPS_INIT, false, &attr) ?: rdx_link_create_buffers(link);
	if (err)
		return rdx_refuse(why, err, "cannot create a queue pair on %s (error %d)",
				  device->name, err);
	return link->ops->equip(link, why);
}

static int confirmed(int asked, int reported)
{
	return asked == reported ? reported : RDMAXPORT_UNKNOWN;
}

/* A driver that does not keep a value reports zero, so only an echo counts as confirmed. */
static void read_back(struct rdx_link *link, const struct rdma_ah_attr *asked, u8 ack_timeout)
{
	int mask = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_TIMEOUT | IB_QP_MIN_RNR_TIMER;
	struct ib_qp_init_attr init;
	struct ib_qp_attr live = {};

	if (ib_query_qp(link->qp, &live, mask, &init))
		return;

	link->effect.sl = confirmed(asked->sl, live.ah_attr.sl);
	link->effect.ack_timeout = confirmed(ack_timeout, live.timeout);
	link->effect.min_rnr_timer = confirmed(link->settings->min_rnr_timer, live.min_rnr_timer);
	link->effect.mtu = ib_mtu_enum_to_int(live.path_mtu);
	if (rdma_ah_get_ah_flags(asked) & IB_AH_GRH) {
		link->effect.dscp = confirmed(asked->grh.traffic_class >> 2,
					      live.ah_attr.grh.traffic_class >> 2);
		link->source.gid_index = confirmed(asked->grh.sgid_index,
						   live.ah_attr.grh.sgid_index);
	}
}

/* Takes the queue pair to RTS, once the peer's is known. An iWARP driver does that itself. */
int rdx_link_ready_qp(struct rdx_link *link, bool accepting, struct rdx_why *why)
{
	struct rdma_ah_attr path = {};
	struct ib_qp_attr attr;
	int err;

	link->effect = (struct rdx_link_effect){
		RDMAXPORT_UNKNOWN, RDMAXPORT_UNKNOWN, RDMAXPORT_UNKNOWN, RDMAXPORT_UNKNOWN,
		RDMAXPORT_UNKNOWN,
	};
	if (link->iwarp)
		return 0;

	/* The dialling side's first INIT came before rdma_cm had any access flags to give. */
	err = accepting || !link->id ? 0 : move_qp(link, IB_QPS_INIT, false, &attr);
	if (!err) {
		err = move_qp(link, IB_QPS_RTR, accepting, &attr);
		path = attr.ah_attr;
	}
	if (!err)
		err = move_qp(link, IB_QPS_RTS, accepting, &attr);
	if (err)
		return rdx_refuse(why, err, "cannot start the queue pair on %s (error %d)",
				  link->device->name, err);

	link->connected |= !link->id;
	read_back(link, &path, attr.timeout);
	return 0;
}

/* Empties the CQ, and gives a shared queue its buffers back. */
static bool found_drain_marker(struct rdx_link *link)
{
	struct ib_recv_wr *reposts = NULL;
	bool found = false;
	int count, i;

	while ((count = ib_poll_cq(link->cq, RDX_POLL_BATCH, link->completions)) > 0) {
		for (i = 0; i < count; i++) {
			struct rdx_buffer *buffer = rdx_buffer_of(&link->completions[i]);

			found |= link->completions[i].wr_id == DRAIN_ID;
			if (buffer && link->shared)
				rdx_shared_recycle(link->shared, buffer, &reposts);
		}
	}
	if (reposts && ib_post_srq_recv(link->shared->srq, reposts, NULL))
		link->lost_completions = true;
	return found;
}

/*
 * Stops the queue pair, and lets the device finish what it has begun. The CQ goes
 * with the link, so no completion can come late, and a device that has hung need
 * not be waited for.
 */
void rdx_link_drain_qp(struct rdx_link *link)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	unsigned long deadline = jiffies + DRAIN_TIMEOUT;
	struct ib_rdma_wr marker = {
		.wr.wr_id = DRAIN_ID,
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.send_flags = IB_SEND_SIGNALED,
	};

	if (!link->qp || ib_modify_qp(link->qp, &attr, IB_QP_STATE) || !link->connected ||
	    ib_post_send(link->qp, &marker.wr, NULL))
		return;

	do {
		usleep_range(200, 1000);
	} while (!found_drain_marker(link) && time_before(jiffies, deadline));
}

/* Takes whatever rdx_link_create_qp() got as far as making. */
void rdx_link_destroy_qp(struct rdx_link *link)
{
	/* Drivers take a queue pair's completions out of the CQ when it is destroyed. */
	if (link->qp) {
		found_drain_marker(link);
		ib_destroy_qp(link->qp);
	}
	link->ops->fenced(link);
	if (link->cq)
		ib_destroy_cq(link->cq);
	rdx_pool_destroy(&link->sends);
	rdx_pool_destroy(&link->receives);
	if (link->shared)
		rdx_shared_leave(link->shared, link->lost_completions ? link->shared->kind.length :
									link->connected);
	else if (link->pd)
		ib_dealloc_pd(link->pd);
	if (link->sees_regions)
		rdx_regions_leave(link->device);
	rdx_device_leave(&link->tenant);
}
