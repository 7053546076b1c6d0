// SPDX-License-Identifier: GPL-2.0
/* Answers every call with a greeting. With server=ADDRESS, it also makes a call as it loads. */
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/xarray.h>
#include <rdmaxport.h>

static char *server;
module_param(server, charp, 0444);
static struct rdmaxport_listener *listener;
static DEFINE_XARRAY_ALLOC(accepted);
static bool unloading;

static void reap(struct work_struct *work)
{
	struct rdmaxport_conn *conn;
	struct rdmaxport_info info;
	unsigned long id;

	xa_for_each(&accepted, id, conn) {
		rdmaxport_query(conn, &info);
		if (info.state == RDMAXPORT_LOST || READ_ONCE(unloading))
			rdmaxport_close(xa_erase(&accepted, id));
	}
}

static DECLARE_WORK(reaper, reap);

static int accept(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_request *request)
{
	return xa_alloc(&accepted, &(u32){ 0 }, conn, xa_limit_31b, GFP_KERNEL);
}

static void event(void *priv, struct rdmaxport_conn *conn, enum rdmaxport_state state, int reason)
{
	if (state == RDMAXPORT_LOST)
		queue_work(system_long_wq, &reaper); /* closing sleeps, and a callback must not */
}

static void replied(struct rdmaxport_msg *reply, int status)
{
	kfree(reply);
}

static void receive(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx)
{
	struct rdmaxport_msg greeting = { .head = "hello, world", .head_len = 12, .done = replied };
	struct rdmaxport_msg *reply = kmemdup(&greeting, sizeof(greeting), GFP_ATOMIC);

	if (reply && rdmaxport_reply(rx, reply))
		kfree(reply);
	rdmaxport_release(rx);
}

static const struct rdmaxport_ops ops = { .accept = accept, .receive = receive, .event = event };

static int call_server(void)
{
	static const struct rdmaxport_ops client = { .receive = receive };
	struct sockaddr_storage peer = {};
	struct rdmaxport_connect_args args = { .peers = &peer, .peer_count = 1, .ops = &client };
	char answer[64];
	struct rdmaxport_call call = { .head = answer, .head_room = sizeof(answer) };
	int err = inet_pton_with_scope(&init_net, AF_UNSPEC, server, "7480", &peer);
	struct rdmaxport_conn *conn = err ? ERR_PTR(err) : rdmaxport_connect(&args);

	if (IS_ERR(conn))
		return PTR_ERR(conn);
	err = rdmaxport_call_wait(conn, &call, 30 * MSEC_PER_SEC);
	if (!err)
		pr_info("hello: %s says \"%*pE\"\n", server, (int)call.reply.head_len, answer);
	rdmaxport_close(conn);
	return err;
}

static int __init hello_init(void)
{
	struct rdmaxport_listen_args args = { .port = 7480, .ops = &ops };
	int err = server ? call_server() : 0;

	listener = err ? ERR_PTR(err) : rdmaxport_listen(&args);
	return PTR_ERR_OR_ZERO(listener);
}
module_init(hello_init);

static void __exit hello_exit(void)
{
	rdmaxport_unlisten(listener);
	WRITE_ONCE(unloading, true);
	queue_work(system_long_wq, &reaper);
	flush_work(&reaper);
	cancel_work_sync(&reaper); /* each close has queued it again */
}
module_exit(hello_exit);

MODULE_DESCRIPTION("rdmaxport example: hello, world");
MODULE_LICENSE("GPL");
