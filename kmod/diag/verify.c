// SPDX-License-Identifier: GPL-2.0
/*
 * Checked traffic, both ways at once. A message's sizes and bytes follow from the
 * seed, its direction and its number, so the receiver knows what each should be.
 * Callbacks only queue things; one worker allocates, fills and compares.
 *
 * The asking side sends END behind its last message. The responder answers with
 * REPORT, once it has checked all of them and its own are done.
 */
#include <linux/jhash.h>
#include <linux/ktime.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "diag/diag.h"
#include "diag/ledger.h"
#include "diag/memory.h"

#define SLOTS		RDMAXPORT_VERIFY_MAX_DEPTH
#define CHECKS		64
#define BYTE_BUDGET	SZ_16M
#define STEPS_PER_WORK	64

/* A type is the low bits of the message's number, or this for END and REPORT. */
#define TYPE_SUMMARY	BIT(31)
#define NUMBER_MASK	(TYPE_SUMMARY - 1)

struct summary {
	__le64 sent;
	__le64 delivered;
	__le64 bytes;
	__le64 duplicated;
	__le64 reordered;
	__le64 corrupt;
	__le64 max_stall_ns;
};

struct shape {
	u32 head_len;
	u32 data_len;
	u64 position;		/* of the head in the pattern; the data follows it */
	u64 layout;
};

struct outgoing {
	struct list_head node;
	struct verify *verify;
	struct rdmaxport_msg msg;
	struct diag_memory memory;
};

/* Data comes in one fetch, or in two with the far part asked for first. */
struct check {
	struct list_head node;
	struct verify *verify;
	struct rdmaxport_rx *rx;
	struct diag_memory memory;
	u64 position;
	int pending;
	int status;
	struct part {
		struct rdmaxport_fetch fetch;
		struct check *check;
	} parts[2];
};

struct verify {
	struct diag_session *session;
	struct delayed_work work;
	bool halted;

	spinlock_t lock;		/* guards these, which callbacks add to */
	struct list_head arrived;
	struct list_head fetched;
	struct list_head returned;
	u64 progress_ns;

	/* The worker's own. */
	struct list_head idle_slots;
	struct list_head idle_checks;
	u32 slots_out;
	u32 checks_out;
	u64 bytes_out;
	u64 bytes_in;
	unsigned long hold_until;
	struct diag_ledger ledger;
	bool said;
	bool heard;
	struct summary own_summary;
	struct summary peer_summary;
	struct rdmaxport_msg summary_msg;

	struct outgoing slots[SLOTS];
	struct check checks[CHECKS];
};

static u32 draw(const struct diag_session *session, bool from_responder, u64 number, u32 which)
{
	return jhash_3words(number, upper_32_bits(session->seed), which << 1 | from_responder,
			    session->seed);
}

/* The first messages stand on each side of every size at which the transport changes its ways. */
static struct shape shape_of(const struct diag_session *session, bool from_responder, u64 number)
{
	static const u32 edges[][2] = {
		{ 0, 0 }, { 1, 0 }, { 0, 1 }, { 256, 0 }, { 257, 0 }, { 255, 2 }, { 4096, 0 },
		{ 7, 4095 }, { 4096, 4096 }, { 0, 4097 }, { 4096, SZ_64K }, { 9, SZ_512K - 1 },
		{ 9, SZ_512K }, { 9, SZ_512K + 1 }, { 33, U32_MAX },
	};
	u32 class = draw(session, from_responder, number, 0) % 100;
	u32 head = draw(session, from_responder, number, 1);
	u32 data = draw(session, from_responder, number, 2);
	struct shape shape = {
		.position = draw(session, from_responder, number, 3),
		.layout = draw(session, from_responder, number, 4) | 1ULL << 32,
		.head_len = head % (class % 8 ? 200 : RDMAXPORT_MAX_HEAD + 1),
	};

	if (number < ARRAY_SIZE(edges)) {
		shape.head_len = edges[number][0];
		shape.data_len = edges[number][1];
	} else if (class >= 96) {
		shape.data_len = data % (session->size / (1 << head % 8) + 1);
	} else if (class >= 50) {
		shape.data_len = data % (class >= 80 ? SZ_64K : SZ_4K);
	}
	shape.data_len = min(shape.data_len, session->size);
	return shape;
}

static void wake_worker(struct verify *verify)
{
	if (!READ_ONCE(verify->halted))
		mod_delayed_work(diag_wq, &verify->work, 0);
}

/* From a callback. A stall is a time with no arrival, no fetch and no message done. */
static void hand_over(struct verify *verify, struct list_head *node, struct list_head *list)
{
	struct rdmaxport_diag_tally *tally = &verify->session->tally;
	u64 now = ktime_get_ns();

	spin_lock_bh(&verify->lock);
	list_add_tail(node, list);
	tally->max_stall_ns = max(tally->max_stall_ns, now - verify->progress_ns);
	verify->progress_ns = now;
	spin_unlock_bh(&verify->lock);
	wake_worker(verify);
}

static struct list_head *take(struct verify *verify, struct list_head *list)
{
	struct list_head *node;

	spin_lock_bh(&verify->lock);
	node = list_empty(list) ? NULL : list->next;
	if (node)
		list_del(node);
	spin_unlock_bh(&verify->lock);
	return node;
}

static void verify_receive(struct diag_session *session, struct rdmaxport_rx *rx)
{
	struct verify *verify = session->state;

	hand_over(verify, (struct list_head *)rx->scratch, &verify->arrived);
}

static void outgoing_done(struct rdmaxport_msg *msg, int status)
{
	struct outgoing *slot = container_of(msg, struct outgoing, msg);

	diag_count_done(slot->verify->session, status);
	hand_over(slot->verify, &slot->node, &slot->verify->returned);
}

/* The summary is known to have arrived by what the peer does next. */
static void summary_done(struct rdmaxport_msg *msg, int status)
{
}

static void part_over(struct check *check, int status)
{
	bool last;

	spin_lock_bh(&check->verify->lock);
	check->status = check->status ?: status;
	last = !--check->pending;
	spin_unlock_bh(&check->verify->lock);
	if (last)
		hand_over(check->verify, &check->node, &check->verify->fetched);
}

static void part_done(struct rdmaxport_fetch *fetch, int status)
{
	part_over(container_of(fetch, struct part, fetch)->check, status);
}

static void out_of_memory(struct verify *verify)
{
	diag_finish(verify->session, -ENOMEM, "out of memory for test data; try a smaller size");
}

static bool wants_to_send(const struct verify *verify)
{
	const struct diag_session *session = verify->session;

	/* The responder keeps pace: it stops at the same count, or when the peer stops early. */
	if (verify->heard && le64_to_cpu(verify->peer_summary.sent) != session->count)
		return false;
	return !verify->said && !(verify->heard && !session->count) && diag_may_send(session);
}

static bool send_one(struct verify *verify)
{
	struct diag_session *session = verify->session;
	u64 number = session->tally.submitted;
	struct shape shape = shape_of(session, session->responding, number);
	struct outgoing *slot;

	if (!wants_to_send(verify) || verify->slots_out == session->depth ||
	    (verify->bytes_out && verify->bytes_out + shape.data_len > BYTE_BUDGET))
		return false;

	slot = list_first_entry(&verify->idle_slots, struct outgoing, node);
	if (shape.data_len && diag_memory_create(&slot->memory, shape.data_len, shape.layout)) {
		out_of_memory(verify);
		return false;
	}
	diag_memory_fill(&slot->memory, shape.position + shape.head_len);
	slot->msg.type = number & NUMBER_MASK;
	slot->msg.head = diag_pattern(shape.position);
	slot->msg.head_len = shape.head_len;
	slot->msg.data = slot->memory.data;

	list_del(&slot->node);
	if (diag_send(session, &slot->msg)) {
		/* The conn is lost, and the slot will not be needed again. */
		WRITE_ONCE(verify->halted, true);
		return false;
	}
	verify->slots_out++;
	verify->bytes_out += shape.data_len;
	session->tally.sent++;
	return true;
}

static bool recycle_one(struct verify *verify)
{
	struct list_head *node = take(verify, &verify->returned);
	struct outgoing *slot;

	if (!node)
		return false;
	slot = list_entry(node, struct outgoing, node);
	verify->slots_out--;
	verify->bytes_out -= slot->memory.data.length;
	diag_memory_destroy(&slot->memory);
	list_add(&slot->node, &verify->idle_slots);
	return true;
}

static void fetch_part(struct check *check, int index, u32 offset, u32 length)
{
	struct rdmaxport_fetch *fetch = &check->parts[index].fetch;
	int err;

	fetch->offset = offset;
	fetch->to = check->memory.data;
	fetch->to.offset += offset;
	fetch->to.length = length;
	err = rdmaxport_fetch(check->rx, fetch);
	if (err)
		part_over(check, err);
}

static void start_check(struct verify *verify, struct rdmaxport_rx *rx, const struct shape *shape)
{
	struct check *check = list_first_entry(&verify->idle_checks, struct check, node);
	u32 split = shape->layout % 4 ? 0 : (u32)shape->position % rx->data_len;

	if (diag_memory_create(&check->memory, rx->data_len, ~shape->layout)) {
		out_of_memory(verify);
		rdmaxport_release(rx);
		return;
	}

	list_del(&check->node);
	verify->checks_out++;
	verify->bytes_in += rx->data_len;
	check->rx = rx;
	check->position = shape->position + shape->head_len;
	check->status = 0;
	check->pending = split ? 2 : 1;
	fetch_part(check, 0, split, rx->data_len - split);
	if (split)
		fetch_part(check, 1, 0, split);
}

static void take_summary(struct verify *verify, const struct rdmaxport_rx *rx)
{
	if (verify->heard || rx->head_len < sizeof(verify->peer_summary))
		return diag_finish(verify->session, -EPROTO, "the peer sent a bad summary");
	memcpy(&verify->peer_summary, rx->head, sizeof(verify->peer_summary));
	verify->heard = true;
}

static void take_message(struct verify *verify, struct rdmaxport_rx *rx)
{
	struct diag_session *session = verify->session;
	struct rdmaxport_diag_tally *tally = &session->tally;
	s64 ahead = sign_extend32(rx->type - verify->ledger.next, 30);
	u64 number = max_t(s64, verify->ledger.next + ahead, 0);
	struct shape shape = shape_of(session, !session->responding, number);

	diag_ledger_enter(&verify->ledger, number);
	tally->delivered = verify->ledger.distinct;
	tally->duplicated = verify->ledger.duplicated;
	tally->reordered = verify->ledger.reordered;
	tally->bytes += rx->head_len;

	if (rx->head_len != shape.head_len || rx->data_len != shape.data_len ||
	    memcmp(rx->head, diag_pattern(shape.position), rx->head_len))
		tally->corrupt++;
	else if (rx->data_len)
		return start_check(verify, rx, &shape);
	rdmaxport_release(rx);
}

static bool receive_one(struct verify *verify)
{
	struct list_head *node;
	struct rdmaxport_rx *rx;

	if (time_before(jiffies, verify->hold_until) || verify->checks_out == CHECKS ||
	    verify->bytes_in >= BYTE_BUDGET)
		return false;
	node = take(verify, &verify->arrived);
	if (!node)
		return false;

	rx = container_of((void *)node, struct rdmaxport_rx, scratch);
	if (rx->type & TYPE_SUMMARY) {
		take_summary(verify, rx);
		rdmaxport_release(rx);
	} else {
		take_message(verify, rx);
	}
	return true;
}

static bool check_one(struct verify *verify)
{
	struct rdmaxport_diag_tally *tally = &verify->session->tally;
	struct list_head *node = take(verify, &verify->fetched);
	struct check *check;

	if (!node)
		return false;
	check = list_entry(node, struct check, node);
	if (!check->status && diag_memory_check(&check->memory, check->position)) {
		tally->bytes += check->rx->data_len;
		tally->largest = max_t(u64, tally->largest, check->rx->data_len);
	} else if (check->status != -ENOTCONN) {
		tally->corrupt++;
	}

	verify->checks_out--;
	verify->bytes_in -= check->rx->data_len;
	rdmaxport_release(check->rx);
	diag_memory_destroy(&check->memory);
	list_add(&check->node, &verify->idle_checks);
	return true;
}

static void say_summary(struct verify *verify)
{
	const struct rdmaxport_diag_tally *tally = &verify->session->tally;

	verify->said = true;
	verify->own_summary = (struct summary){
		.sent = cpu_to_le64(tally->sent),
		.delivered = cpu_to_le64(tally->delivered),
		.bytes = cpu_to_le64(tally->bytes),
		.duplicated = cpu_to_le64(tally->duplicated),
		.reordered = cpu_to_le64(tally->reordered),
		.corrupt = cpu_to_le64(tally->corrupt),
		.max_stall_ns = cpu_to_le64(tally->max_stall_ns),
	};
	verify->summary_msg = (struct rdmaxport_msg){
		.type = TYPE_SUMMARY,
		.head = &verify->own_summary,
		.head_len = sizeof(verify->own_summary),
		.done = summary_done,
	};
	if (rdmaxport_send(verify->session->conn, &verify->summary_msg))
		WRITE_ONCE(verify->halted, true);
}

static void conclude(struct verify *verify)
{
	struct rdmaxport_diag_tally *tally = &verify->session->tally;
	const struct summary *peer = &verify->peer_summary;

	WRITE_ONCE(verify->halted, true);
	tally->sent += le64_to_cpu(peer->sent);
	tally->delivered += le64_to_cpu(peer->delivered);
	tally->lost = tally->sent - min(tally->sent, tally->delivered);
	tally->bytes += le64_to_cpu(peer->bytes);
	tally->duplicated += le64_to_cpu(peer->duplicated);
	tally->reordered += le64_to_cpu(peer->reordered);
	tally->corrupt += le64_to_cpu(peer->corrupt);
	tally->max_stall_ns = max(tally->max_stall_ns, le64_to_cpu(peer->max_stall_ns));
	diag_finish(verify->session, 0, NULL);
}

static void wind_down(struct verify *verify)
{
	bool responding = verify->session->responding;
	bool settled = verify->heard && !verify->slots_out && !verify->checks_out;

	if (!verify->said && !wants_to_send(verify) && (settled || !responding))
		say_summary(verify);
	if (settled && !responding)
		conclude(verify);
}

static void verify_work(struct work_struct *work)
{
	struct verify *verify = container_of(to_delayed_work(work), struct verify, work);
	int steps = STEPS_PER_WORK;
	bool busy = true;

	while (busy && steps--) {
		if (READ_ONCE(verify->halted) || test_bit(0, &verify->session->over))
			return;
		busy = check_one(verify);
		busy |= receive_one(verify);
		busy |= recycle_one(verify);
		busy |= send_one(verify);
		wind_down(verify);
	}
	/* The end of a hold, or of the time to send, comes with no callback. */
	queue_delayed_work(diag_wq, &verify->work, busy ? 0 : HZ / 10);
}

static int verify_create(struct diag_session *session)
{
	struct verify *verify = kvzalloc(sizeof(*verify), GFP_KERNEL);
	struct outgoing *slot;
	struct check *check;

	if (!verify)
		return -ENOMEM;
	session->state = verify;
	verify->session = session;
	spin_lock_init(&verify->lock);
	INIT_DELAYED_WORK(&verify->work, verify_work);
	INIT_LIST_HEAD(&verify->arrived);
	INIT_LIST_HEAD(&verify->fetched);
	INIT_LIST_HEAD(&verify->returned);
	INIT_LIST_HEAD(&verify->idle_slots);
	INIT_LIST_HEAD(&verify->idle_checks);

	for (slot = verify->slots; slot < verify->slots + SLOTS; slot++) {
		slot->verify = verify;
		slot->msg.done = outgoing_done;
		list_add_tail(&slot->node, &verify->idle_slots);
	}
	for (check = verify->checks; check < verify->checks + CHECKS; check++) {
		check->verify = verify;
		check->parts[0] = (struct part){ .fetch.done = part_done, .check = check };
		check->parts[1] = check->parts[0];
		list_add_tail(&check->node, &verify->idle_checks);
	}
	return 0;
}

static void verify_begin(struct diag_session *session)
{
	struct verify *verify = session->state;

	verify->progress_ns = session->begun_ns;
	verify->hold_until =
		jiffies + (session->responding ? msecs_to_jiffies(session->hold_ms) : 0);
	wake_worker(verify);
}

static void verify_halt(struct diag_session *session)
{
	struct verify *verify = session->state;

	WRITE_ONCE(verify->halted, true);
	cancel_delayed_work_sync(&verify->work);
}

static void verify_destroy(struct diag_session *session)
{
	struct verify *verify = session->state;
	struct check *check;
	int i;

	/* A callback may have queued it just as it was halted. */
	cancel_delayed_work_sync(&verify->work);
	while (!list_empty(&verify->arrived))
		rdmaxport_release(diag_rx_dequeue(&verify->arrived));
	list_for_each_entry(check, &verify->fetched, node)
		rdmaxport_release(check->rx);

	for (i = 0; i < SLOTS; i++)
		diag_memory_destroy(&verify->slots[i].memory);
	for (i = 0; i < CHECKS; i++)
		diag_memory_destroy(&verify->checks[i].memory);
	kvfree(verify);
}

const struct diag_test diag_verify = {
	.max_size = RDMAXPORT_DIAG_MAX_SIZE,
	.max_depth = SLOTS,
	.create = verify_create,
	.begin = verify_begin,
	.receive = verify_receive,
	.halt = verify_halt,
	.destroy = verify_destroy,
};
