// SPDX-License-Identifier: GPL-2.0
/* The DMA ledger finds each mistake that it is there for, and passes what is right. */
#include "fake_device.h"
#include "ledger.h"

#define SIZE 64

#define MISTAKES(test, count, call)					\
do {									\
	call;								\
	KUNIT_EXPECT_EQ_MSG(test, rdx_ledger_rehearse(true), count, #call);	\
} while (0)

static int post_nothing(struct ib_qp *qp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad)
{
	return 0;
}

static void post(struct ib_qp *qp, enum ib_wr_opcode opcode, int flags, u64 address, u32 length)
{
	struct ib_sge sge = { address, length, qp->pd->local_dma_lkey };
	struct ib_send_wr wr = { .opcode = opcode, .send_flags = flags, .sg_list = &sge,
				 .num_sge = 1 };

	rdx_ledger_post_send(qp, &wr, NULL);
}

static void mistakes_are_found(struct kunit *test)
{
	struct ib_device *device = fake_device_new(test);
	char *memory = kunit_kzalloc(test, SIZE, GFP_KERNEL);
	struct fake_end *end = kunit_kzalloc(test, sizeof(*end), GFP_KERNEL);
	struct ib_qp *qp = &end->qp;
	u64 dma;

	KUNIT_ASSERT_TRUE(test, memory && end);
	device->ops.post_send = post_nothing;
	end->pd.device = device;
	qp->device = device;
	qp->pd = &end->pd;
	rdx_ledger_rehearse(true);

	dma = rdx_ledger_map_single(device, memory, SIZE, DMA_TO_DEVICE);
	MISTAKES(test, 0, rdx_ledger_sync(device, dma, SIZE, DMA_TO_DEVICE, true));
	memory[0] = 1;
	KUNIT_EXPECT_EQ(test, *(char *)(uintptr_t)dma, 0);
	MISTAKES(test, 1, post(qp, IB_WR_SEND, 0, dma, SIZE));
	MISTAKES(test, 1, rdx_ledger_sync(device, dma, SIZE, DMA_FROM_DEVICE, false));
	MISTAKES(test, 1, rdx_ledger_sync(device, dma, SIZE + 1, DMA_TO_DEVICE, false));
	MISTAKES(test, 0, rdx_ledger_sync(device, dma, SIZE, DMA_TO_DEVICE, false));
	KUNIT_EXPECT_EQ(test, *(char *)(uintptr_t)dma, 1);

	MISTAKES(test, 0, post(qp, IB_WR_SEND, 0, dma, SIZE));
	MISTAKES(test, 1, post(qp, IB_WR_SEND, 0, dma, SIZE + 1));
	MISTAKES(test, 1, post(qp, IB_WR_SEND, 0, (uintptr_t)memory, SIZE));
	MISTAKES(test, 1, post(qp, IB_WR_RDMA_READ, 0, dma, SIZE));
	MISTAKES(test, 1, post(qp, IB_WR_SEND, IB_SEND_INLINE, dma, SIZE));
	MISTAKES(test, 0, post(qp, IB_WR_SEND, IB_SEND_INLINE, (uintptr_t)memory, SIZE));

	MISTAKES(test, 1, rdx_ledger_close());
	MISTAKES(test, 1, rdx_ledger_unmap(device, dma, SIZE, DMA_FROM_DEVICE, RDX_MAPPED_SINGLE));
	MISTAKES(test, 1, rdx_ledger_unmap(device, dma, 1, DMA_TO_DEVICE, RDX_MAPPED_SINGLE));
	MISTAKES(test, 1, rdx_ledger_unmap(device, dma, SIZE, DMA_TO_DEVICE, RDX_MAPPED_PAGE));
	MISTAKES(test, 0, rdx_ledger_unmap(device, dma, SIZE, DMA_TO_DEVICE, RDX_MAPPED_SINGLE));
	MISTAKES(test, 1, post(qp, IB_WR_SEND, 0, dma, SIZE));
	MISTAKES(test, 0, rdx_ledger_close());
	rdx_ledger_rehearse(false);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(mistakes_are_found),
	{}
};

static struct kunit_suite suite = { .name = "ledger", .test_cases = cases };

kunit_test_suite(suite);
