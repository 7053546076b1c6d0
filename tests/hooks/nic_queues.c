// SPDX-License-Identifier: GPL-2.0
/* The queues of a NIC that is imitated: its limits, its interrupts, and its flushes. */
#include <linux/irq_work.h>
#include <linux/moduleparam.h>

#include "base/workqueue.h"
#include "ledger.h"
#include "nics.h"

#define LATE_FLUSH_MS		20
#define LAST_WQE_MS		10
#define ROCE_PRIORITIES		8
#define DRAIN_ID		U64_MAX
#define MOST_POLLS_AFTER_DRAIN	8
#define LONGEST_SEND_QUEUE	SZ_2M

static unsigned int moderation_usecs;
module_param(moderation_usecs, uint, 0644);
MODULE_PARM_DESC(moderation_usecs, "With nic: the last delay that a CQ was given, other than 0");

/* Each is the context of the real thing. */
struct nic_cq {
	struct ib_cq *cq;
	ib_comp_handler handler;
	void (*event)(struct ib_event *event, void *context);
	void *context;
	int armed;
	unsigned int polls_after_drain;
	unsigned long blank_until;	/* in jiffies */
	struct irq_work interrupt;
	struct work_struct work;
};

struct nic_qp {
	struct ib_qp *qp;
	void (*event)(struct ib_event *event, void *context);
	void *context;
	enum ib_qp_state state;
	bool was_ready;
	bool has_posted;
	u32 inline_size;
	struct delayed_work last_wqe;
};

static void in_interrupt_work(struct irq_work *work)
{
	struct nic_cq *nic = container_of(work, struct nic_cq, interrupt);

	nic->handler(nic->cq, nic->context);
}

static void in_worker(struct work_struct *work)
{
	struct nic_cq *nic = container_of(work, struct nic_cq, work);

	nic->handler(nic->cq, nic->context);
}

/* User-Mode Linux runs irq_work only at its next tick. */
static void raise_interrupt(struct ib_cq *cq, void *context)
{
	struct nic_cq *nic = context;
	unsigned long flags;

	if (!xchg(&nic->armed, false))
		return;
	if (rdx_nic_has(RDX_HANDLER_IN_WORKER)) {
		queue_work(rdx_poll_wq, &nic->work);
	} else if (!IS_ENABLED(CONFIG_UML)) {
		irq_work_queue(&nic->interrupt);
	} else {
		local_irq_save(flags);
		nic->handler(cq, nic->context);
		local_irq_restore(flags);
	}
}

static void cq_event(struct ib_event *event, void *context)
{
	struct nic_cq *nic = context;

	nic->event(event, nic->context);
}

struct ib_cq *rdx_nic_create_cq(struct ib_device *device, ib_comp_handler handler,
				void (*event)(struct ib_event *, void *), void *context,
				const struct ib_cq_init_attr *attr)
{
	struct nic_cq *nic;
	struct ib_cq *cq;

	if (!rdx_nic)
		return ib_create_cq(device, handler, event, context, attr);

	nic = kzalloc(sizeof(*nic), GFP_KERNEL);
	if (!nic)
		return ERR_PTR(-ENOMEM);
	*nic = (struct nic_cq){ NULL, handler, event, context, .blank_until = jiffies };
	init_irq_work(&nic->interrupt, in_interrupt_work);
	INIT_WORK(&nic->work, in_worker);
	cq = ib_create_cq(device, raise_interrupt, cq_event, nic, attr);
	if (IS_ERR(cq))
		kfree(nic);
	else
		nic->cq = cq;
	return cq;
}

void rdx_nic_destroy_cq(struct ib_cq *cq)
{
	struct nic_cq *nic = cq->cq_context;

	might_sleep();
	ib_destroy_cq(cq);
	if (!rdx_nic)
		return;
	irq_work_sync(&nic->interrupt);
	cancel_work_sync(&nic->work);
	kfree(nic);
}

int rdx_nic_req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	struct nic_cq *nic = cq->cq_context;
	int waiting;

	if (!rdx_nic)
		return ib_req_notify_cq(cq, flags);

	xchg(&nic->armed, true);
	waiting = ib_req_notify_cq(cq, flags | IB_CQ_REPORT_MISSED_EVENTS);
	if (waiting > 0 && rdx_nic_has(RDX_ARMING_MAY_NOT))
		WRITE_ONCE(nic->armed, false);
	if (waiting <= 0 || !rdx_nic_has(RDX_ARMING_IS_SILENT))
		return waiting;
	raise_interrupt(cq, nic);
	return 0;
}

/* No interrupt is held back. */
int rdx_nic_moderate_cq(struct ib_cq *cq, u16 completions, u16 usecs)
{
	might_sleep();
	if (!rdx_nic_has(RDX_MODERATES))
		return rdma_set_cq_moderation(cq, completions, usecs);
	if (usecs)
		WRITE_ONCE(moderation_usecs, usecs);
	return 0;
}

int rdx_nic_poll_cq(struct ib_cq *cq, int count, struct ib_wc *wc)
{
	struct nic_cq *nic = cq->cq_context;

	if (rdx_nic && time_is_after_jiffies(READ_ONCE(nic->blank_until)))
		return 0;
	count = ib_poll_cq(cq, count, wc);
	if (!rdx_nic_has(RDX_NO_LAST_WQE))
		return count;

	nic->polls_after_drain += !!nic->polls_after_drain;
	for (int i = 0; i < count; i++)
		if (wc[i].wr_id == DRAIN_ID)
			nic->polls_after_drain = 1;
	rdx_nic_forbids(nic->polls_after_drain > MOST_POLLS_AFTER_DRAIN, "a wait for a last WQE");
	return count;
}

static void qp_event(struct ib_event *event, void *context)
{
	struct nic_qp *nic = context;

	if (event->event != IB_EVENT_QP_LAST_WQE_REACHED)
		nic->event(event, nic->context);
}

static void reach_last_wqe(struct work_struct *work)
{
	struct nic_qp *nic = container_of(work, struct nic_qp, last_wqe.work);
	struct ib_event event = {
		.device = nic->qp->device,
		.element.qp = nic->qp,
		.event = IB_EVENT_QP_LAST_WQE_REACHED,
	};

	nic->event(&event, nic->context);
}

/* A driver does not say what inline size it takes, so asking for too much breaks no rule. */
static bool refuses(const struct ib_qp_init_attr *attr)
{
	const struct ib_qp_cap *cap = &attr->cap;

	return rdx_nic_forbids(cap->max_send_sge > rdx_nic->send_sges ||
			       cap->max_recv_sge > rdx_nic->receive_sges, "that many SGEs") ||
	       rdx_nic_forbids(attr->srq && cap->max_recv_wr, "own receives beside an SRQ") ||
	       rdx_nic_forbids(rdx_nic_has(RDX_NEEDS_RECEIVES) && !cap->max_recv_wr,
			       "a queue pair without receives") ||
	       (rdx_nic_has(RDX_INLINE_REFUSED) && cap->max_inline_data > rdx_nic->inline_size) ||
	       (rdx_nic_has(RDX_INLINE_OR_SGES) && cap->max_inline_data &&
		cap->max_send_sge == rdx_nic->send_sges);
}

/* As mlx5 lays it out. */
static u32 send_queue_bytes(const struct ib_qp_cap *cap)
{
	return cap->max_send_wr *
	       ALIGN(144 + max(16 * cap->max_send_sge, 4 + cap->max_inline_data), 64);
}

struct ib_qp *rdx_nic_create_qp(struct ib_pd *pd, struct ib_qp_init_attr *attr)
{
	u32 asked = attr->cap.max_inline_data;
	struct nic_qp *nic;
	struct ib_qp *qp;

	if (!rdx_nic)
		return ib_create_qp(pd, attr);
	if (refuses(attr))
		return ERR_PTR(-EINVAL);
	if (rdx_nic_has(RDX_QUEUE_IN_BYTES) && send_queue_bytes(&attr->cap) > LONGEST_SEND_QUEUE)
		return ERR_PTR(-ENOMEM);

	nic = kzalloc(sizeof(*nic), GFP_KERNEL);
	if (!nic)
		return ERR_PTR(-ENOMEM);
	*nic = (struct nic_qp){ NULL, attr->event_handler, attr->qp_context };
	nic->inline_size = min_t(u32, asked, rdx_nic->inline_size);
	INIT_DELAYED_WORK(&nic->last_wqe, reach_last_wqe);
	attr->event_handler = qp_event;
	attr->qp_context = nic;
	qp = ib_create_qp(pd, attr);
	if (IS_ERR(qp)) {
		kfree(nic);
		return qp;
	}
	nic->qp = qp;
	attr->cap.max_inline_data = rdx_nic_has(RDX_INLINE_LATE) ? asked : nic->inline_size;
	return qp;
}

int rdx_nic_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask)
{
	struct nic_qp *nic = qp->qp_context;
	int err;

	might_sleep();
	if (rdx_nic_forbids((mask & IB_QP_MAX_QP_RD_ATOMIC) && attr->max_rd_atomic > rdx_nic->reads,
			    "that many READs in flight") ||
	    rdx_nic_forbids((mask & IB_QP_AV) && attr->ah_attr.sl >= ROCE_PRIORITIES,
			    "an SL above 7 on RoCE"))
		return -EINVAL;
	err = ib_modify_qp(qp, attr, mask);
	if (err || !rdx_nic || !(mask & IB_QP_STATE))
		return err;

	WRITE_ONCE(nic->state, attr->qp_state);
	nic->was_ready |= attr->qp_state == IB_QPS_RTS;
	if (attr->qp_state == IB_QPS_ERR && qp->srq && !rdx_nic_has(RDX_NO_LAST_WQE))
		queue_delayed_work(rdx_poll_wq, &nic->last_wqe, msecs_to_jiffies(LAST_WQE_MS));
	return 0;
}

int rdx_nic_query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
		     struct ib_qp_init_attr *init)
{
	int err = ib_query_qp(qp, attr, mask, init);

	might_sleep();
	if (rdx_nic_has(RDX_QUERY_IS_BLANK))
		*attr = (struct ib_qp_attr){ .path_mtu = attr->path_mtu };
	return err;
}

int rdx_nic_destroy_qp(struct ib_qp *qp)
{
	struct nic_qp *nic = qp->qp_context;
	int err;

	might_sleep();
	if (!rdx_nic)
		return ib_destroy_qp(qp);
	rdx_nic_forbids(cancel_delayed_work_sync(&nic->last_wqe) && nic->has_posted,
			"a queue pair to go before its last WQE");
	err = ib_destroy_qp(qp);
	kfree(nic);
	return err;
}

struct ib_srq *rdx_nic_create_srq(struct ib_pd *pd, struct ib_srq_init_attr *attr)
{
	u32 longest = pd->device->attrs.max_srq_wr - !!rdx_nic_has(RDX_SRQ_BELOW_LIMIT);

	if (rdx_nic_has(RDX_SRQ_REFUSED))
		return ERR_PTR(-EOPNOTSUPP);
	if (rdx_nic_forbids(attr->attr.max_sge > rdx_nic->srq_sges || attr->attr.max_wr > longest,
			    "such an SRQ"))
		return ERR_PTR(-EINVAL);
	return ib_create_srq(pd, attr);
}

static bool breaks_rule(const struct nic_qp *nic, const struct ib_send_wr *wr)
{
	bool is_read = wr->opcode == IB_WR_RDMA_READ || wr->opcode == IB_WR_RDMA_READ_WITH_INV;
	u32 length = 0;

	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return rdx_nic_forbids(rdx_nic->refused & BIT_ULL(wr->opcode), "that opcode") ||
	       rdx_nic_forbids(wr->num_sge > (is_read ? rdx_nic->read_sges : rdx_nic->send_sges),
			       "that many SGEs in a request") ||
	       rdx_nic_forbids((wr->send_flags & IB_SEND_INLINE) && length > nic->inline_size,
			       "that much inline data") ||
	       rdx_nic_forbids(rdx_nic_has(RDX_NO_POST_BEFORE_RTS) && !nic->was_ready,
			       "a post before RTS");
}

/* The driver gets a copy, with the CPU's addresses. */
static int post_one(struct ib_qp *qp, const struct ib_send_wr *wr)
{
	struct ib_sge sges[RDX_NIC_MAX_SGES];
	union {
		struct ib_send_wr wr;
		struct ib_rdma_wr rdma;
		struct ib_reg_wr reg;
	} copy = { .wr = *wr };

	if (breaks_rule(qp->qp_context, wr))
		return -EINVAL;
	if (wr->opcode == IB_WR_REG_MR)
		copy.reg = *reg_wr(wr);
	else if (wr->opcode == IB_WR_RDMA_WRITE || wr->opcode == IB_WR_RDMA_READ ||
		 wr->opcode == IB_WR_RDMA_READ_WITH_INV)
		copy.rdma = *rdma_wr(wr);
	copy.wr.next = NULL;
	if (!(wr->send_flags & IB_SEND_INLINE)) {
		if (!rdx_nic_translate(sges, wr->sg_list, wr->num_sge, qp->pd))
			return -EFAULT;
		copy.wr.sg_list = sges;
	}
	return rdx_ledger_post_send(qp, &copy.wr, NULL);
}

int rdx_nic_post_send(struct ib_qp *qp, const struct ib_send_wr *chain,
		      const struct ib_send_wr **bad)
{
	struct nic_qp *nic = qp->qp_context;
	struct nic_cq *cq;
	int err = 0;

	if (!rdx_nic)
		return rdx_ledger_post_send(qp, chain, bad);

	for (; chain && !err; chain = chain->next)
		err = post_one(qp, chain);
	nic->has_posted = true;
	if (READ_ONCE(nic->state) != IB_QPS_ERR)
		return err;

	cq = qp->send_cq->cq_context;
	if (rdx_nic_has(RDX_FLUSH_IS_LATE))
		WRITE_ONCE(cq->blank_until, jiffies + msecs_to_jiffies(LATE_FLUSH_MS));
	if (rdx_nic_has(RDX_FLUSH_IN_POST))
		cq->handler(cq->cq, cq->context);
	return err;
}
