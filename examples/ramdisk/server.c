// SPDX-License-Identifier: GPL-2.0
/*
 * The memory behind a network RAM disk. A write is fetched straight into its pages,
 * and a read is answered straight from them.
 */
#include <linux/bvec.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <rdmaxport.h>

#include "protocol.h"

static unsigned int size_mb = 64;
module_param(size_mb, uint, 0444);
MODULE_PARM_DESC(size_mb, "The size of the disk in MiB");

static unsigned short port = RAMDISK_PORT;
module_param(port, ushort, 0444);
MODULE_PARM_DESC(port, "The port to listen on");

/* What a request needs from its start until the done() of its reply. */
struct job {
	struct list_head node;
	struct client *client;
	struct rdmaxport_rx *rx;
	struct rdmaxport_fetch fetch;
	struct rdmaxport_msg reply;
};

/* One conn. Its callbacks run one at a time, so @idle and @waiting need no lock. */
struct client {
	struct list_head node;
	struct rdmaxport_conn *conn;
	struct work_struct closer;
	struct list_head idle;		/* jobs */
	struct list_head waiting;	/* for a job; linked through the rx's scratch */
	struct job jobs[RAMDISK_DEPTH];
};

/* An entry for each page, so that any range of the disk is a slice of this array. */
static struct bio_vec *pages;
static unsigned long page_total;
static __le64 disk_size;

static struct rdmaxport_listener *listener;
static struct workqueue_struct *close_wq;
static LIST_HEAD(clients);
static DEFINE_MUTEX(clients_lock);
static DECLARE_WAIT_QUEUE_HEAD(client_gone);

/* The peer chose both the offset and the length, so this is where they are checked. */
static bool find_pages(const struct rdmaxport_rx *rx, u32 length, struct rdmaxport_data *data)
{
	u64 offset, size = le64_to_cpu(disk_size);

	if (!rx->is_call || rx->head_len != sizeof(__le64))
		return false;
	offset = le64_to_cpup(rx->head);
	if (!length || offset > size || length > size - offset)
		return false;

	*data = (struct rdmaxport_data){
		.bvec = &pages[offset >> PAGE_SHIFT],
		.count = DIV_ROUND_UP(offset_in_page(offset) + length, PAGE_SIZE),
		.offset = offset_in_page(offset),
		.length = length,
	};
	return true;
}

static void serve_waiting(struct client *client);

/* Without a reply, the release tells the client that its request has failed. */
static void answer(struct job *job, bool ok)
{
	if (!ok || rdmaxport_reply(job->rx, &job->reply))
		list_add(&job->node, &job->client->idle);
	rdmaxport_release(job->rx);
}

static void reply_done(struct rdmaxport_msg *reply, int status)
{
	struct job *job = container_of(reply, struct job, reply);

	list_add(&job->node, &job->client->idle);
	serve_waiting(job->client);
}

static void fetch_done(struct rdmaxport_fetch *fetch, int status)
{
	struct job *job = container_of(fetch, struct job, fetch);

	answer(job, !status);
	serve_waiting(job->client);
}

static void start_job(struct job *job, struct rdmaxport_rx *rx)
{
	job->rx = rx;
	job->reply = (struct rdmaxport_msg){ .done = reply_done };

	switch (rx->type) {
	case RAMDISK_SIZE:
		job->reply.head = &disk_size;
		job->reply.head_len = sizeof(disk_size);
		answer(job, true);
		break;
	case RAMDISK_READ:
		answer(job, find_pages(rx, rx->data_room, &job->reply.data));
		break;
	case RAMDISK_WRITE:
		job->fetch = (struct rdmaxport_fetch){ .done = fetch_done };
		if (!find_pages(rx, rx->data_len, &job->fetch.to) ||
		    rdmaxport_fetch(rx, &job->fetch))
			answer(job, false);
		break;
	default:
		answer(job, false);
	}
}

/* On a lost conn every job fails at once, so the last done() leaves nothing waiting. */
static void serve_waiting(struct client *client)
{
	while (!list_empty(&client->waiting) && !list_empty(&client->idle)) {
		struct job *job = list_first_entry(&client->idle, struct job, node);
		struct list_head *first = client->waiting.next;

		list_del(first);
		list_del(&job->node);
		start_job(job, container_of((void *)first, struct rdmaxport_rx, scratch));
	}
}

static void receive(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx)
{
	struct client *client = priv;

	list_add_tail((struct list_head *)rx->scratch, &client->waiting);
	serve_waiting(client);
}

static void close_client(struct work_struct *work)
{
	struct client *client = container_of(work, struct client, closer);

	mutex_lock(&clients_lock);
	list_del(&client->node);
	mutex_unlock(&clients_lock);
	wake_up(&client_gone);

	rdmaxport_close(client->conn);
	kvfree(client);
}

/* Every conn is lost exactly once, however it ends, so this is the one way to its close. */
static void event(void *priv, struct rdmaxport_conn *conn, enum rdmaxport_state state, int reason)
{
	struct client *client = priv;

	if (state == RDMAXPORT_LOST)
		queue_work(close_wq, &client->closer);
}

static int accept(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_request *request)
{
	struct client *client = kvzalloc(sizeof(*client), GFP_KERNEL);
	unsigned int i;

	if (!client)
		return -ENOMEM;

	client->conn = conn;
	INIT_WORK(&client->closer, close_client);
	INIT_LIST_HEAD(&client->idle);
	INIT_LIST_HEAD(&client->waiting);
	for (i = 0; i < RAMDISK_DEPTH; i++) {
		client->jobs[i].client = client;
		list_add(&client->jobs[i].node, &client->idle);
	}

	mutex_lock(&clients_lock);
	list_add(&client->node, &clients);
	mutex_unlock(&clients_lock);
	request->priv = client;
	return 0;
}

static const struct rdmaxport_ops ops = { .accept = accept, .receive = receive, .event = event };

static void free_disk(void)
{
	while (page_total)
		__free_page(pages[--page_total].bv_page);
	kvfree(pages);
}

static int allocate_disk(void)
{
	u64 size = (u64)size_mb * SZ_1M, count = size >> PAGE_SHIFT;
	gfp_t gfp = GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;

	if (!count || count > totalram_pages())
		return -EINVAL;

	pages = kvcalloc(count, sizeof(*pages), gfp);
	if (!pages)
		return -ENOMEM;

	while (page_total < count) {
		/* Zeroed, because a client can read what it has not written. */
		struct page *page = alloc_page(gfp | __GFP_ZERO);

		if (!page) {
			free_disk();
			return -ENOMEM;
		}
		pages[page_total++] = (struct bio_vec){ .bv_page = page, .bv_len = PAGE_SIZE };
		cond_resched();
	}
	disk_size = cpu_to_le64(size);
	return 0;
}

static int __init server_init(void)
{
	struct rdmaxport_listen_args args = { .port = port, .ops = &ops };
	int err;

	err = allocate_disk();
	if (err)
		return err;

	close_wq = alloc_workqueue("ramdisk_close", WQ_UNBOUND, 0);
	if (!close_wq) {
		err = -ENOMEM;
		goto free;
	}

	listener = rdmaxport_listen(&args);
	if (IS_ERR(listener)) {
		err = PTR_ERR(listener);
		goto destroy;
	}
	return 0;

destroy:
	destroy_workqueue(close_wq);
free:
	free_disk();
	return err;
}
module_init(server_init);

static void __exit server_exit(void)
{
	struct client *client;

	rdmaxport_unlisten(listener);

	mutex_lock(&clients_lock);
	list_for_each_entry(client, &clients, node)
		rdmaxport_abort(client->conn);
	mutex_unlock(&clients_lock);

	wait_event(client_gone, list_empty(&clients));
	destroy_workqueue(close_wq);
	free_disk();
}
module_exit(server_exit);

MODULE_DESCRIPTION("rdmaxport example: the server of a network RAM disk");
MODULE_LICENSE("GPL");
