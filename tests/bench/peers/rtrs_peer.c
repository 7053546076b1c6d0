// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's own transport library, driven through its API. The server answers each request
 * at once from its completion handler, and the client sends the next from its own.
 *
 * run: ADDRESS COUNT DEPTH read|write BYTES. Each request also has a 64-byte message.
 */
#include <linux/inet.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "peer.h"
#include "rtrs/rtrs.h"

#define PORT		7491
#define MAX_PAGES	128

struct flight {
	struct rtrs_clt_req_ops ops;
	struct rtrs_permit *permit;
	struct scatterlist sg[MAX_PAGES];
};

static struct {
	struct rtrs_clt_sess *session;
	struct page *pages[MAX_PAGES];
	u32 page_count, bytes;
	int direction;
	atomic_t left, flying;
	int error;
	struct completion over;
	u8 message[64];
} job;

static struct rtrs_srv_ctx *server;

static int serve(void *priv, struct rtrs_srv_op *op, void *data, size_t data_len,
		 const void *message, size_t message_len)
{
	rtrs_srv_resp_rdma(op, 0);
	return 0;
}

static int server_event(struct rtrs_srv_sess *session, enum rtrs_srv_link_ev event, void *priv)
{
	return 0;
}

static void client_event(void *priv, enum rtrs_clt_link_ev event)
{
}

static void fly(void *priv, int err)
{
	const struct kvec message = { job.message, sizeof(job.message) };
	struct flight *flight = priv;

	if (!err && atomic_dec_return(&job.left) >= 0) {
		err = rtrs_clt_request(job.direction, &flight->ops, job.session, flight->permit,
				       &message, 1, job.bytes, flight->sg, job.page_count);
		if (!err)
			return;
	}
	if (err)
		job.error = err;
	if (atomic_dec_and_test(&job.flying))
		complete(&job.over);
}

static void prepare(struct flight *flight)
{
	u32 i;

	flight->ops = (struct rtrs_clt_req_ops){ flight, fly };
	flight->permit = rtrs_clt_get_permit(job.session, RTRS_IO_CON, RTRS_PERMIT_WAIT);
	sg_init_table(flight->sg, max(job.page_count, 1U));
	for (i = 0; i < job.page_count; i++)
		sg_set_page(&flight->sg[i], job.pages[i],
			    min_t(u32, job.bytes - i * PAGE_SIZE, PAGE_SIZE), 0);
}

static int measure(u32 count, u32 depth)
{
	struct flight *flights;
	struct rtrs_attrs attrs;
	u64 start;
	u32 i;

	if (rtrs_clt_query(job.session, &attrs) || depth > attrs.queue_depth ||
	    job.bytes > attrs.max_io_size)
		return -ERANGE;
	flights = kvcalloc(depth, sizeof(*flights), GFP_KERNEL);
	if (!flights)
		return -ENOMEM;
	for (i = 0; i < depth; i++)
		prepare(&flights[i]);

	job.error = 0;
	atomic_set(&job.left, count);
	atomic_set(&job.flying, depth);
	init_completion(&job.over);
	start = ktime_get_ns();
	for (i = 0; i < depth; i++)
		fly(&flights[i], 0);
	wait_for_completion(&job.over);
	elapsed_ns = ktime_get_ns() - start;

	for (i = 0; i < depth; i++)
		rtrs_clt_put_permit(job.session, flights[i].permit);
	kvfree(flights);
	return job.error;
}

static int run(const char *arguments, const struct kernel_param *parameter)
{
	struct rtrs_clt_ops ops = { .link_ev = client_event };
	struct sockaddr_storage peer = {};
	struct rtrs_addr path = { .dst = &peer };
	char address[48], direction[8];
	u32 count, depth;
	int err;

	if (sscanf(arguments, "%47s %u %u %7s %u", address, &count, &depth, direction,
		   &job.bytes) != 5 || !depth || job.bytes > MAX_PAGES * PAGE_SIZE ||
	    inet_pton_with_scope(&init_net, AF_UNSPEC, address, __stringify(PORT), &peer))
		return -EINVAL;
	job.direction = strcmp(direction, "read") ? WRITE : READ;
	job.page_count = DIV_ROUND_UP(job.bytes, PAGE_SIZE);

	job.session = rtrs_clt_open(&ops, "bench", &path, 1, PORT, 0, 1, 0, 0);
	if (IS_ERR(job.session))
		return PTR_ERR(job.session);
	err = measure(count, depth);
	rtrs_clt_close(job.session);
	return err;
}

static void free_pages_of_job(void)
{
	int i;

	for (i = 0; i < MAX_PAGES && job.pages[i]; i++)
		__free_page(job.pages[i]);
}

static int __init peer_init(void)
{
	static struct rtrs_srv_ops ops = { .rdma_ev = serve, .link_ev = server_event };
	int i;

	for (i = 0; i < MAX_PAGES; i++) {
		job.pages[i] = alloc_page(GFP_KERNEL | __GFP_ZERO);
		if (!job.pages[i])
			break;
	}
	server = i == MAX_PAGES ? rtrs_srv_open(&ops, PORT) : ERR_PTR(-ENOMEM);
	if (IS_ERR(server))
		free_pages_of_job();
	return PTR_ERR_OR_ZERO(server);
}
module_init(peer_init);

static void __exit peer_exit(void)
{
	rtrs_srv_close(server);
	free_pages_of_job();
}
module_exit(peer_exit);

MODULE_DESCRIPTION("Benchmark peer: RTRS");
MODULE_LICENSE("GPL");
