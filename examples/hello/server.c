// SPDX-License-Identifier: GPL-2.0
/* Answers every call on port 7480 with a greeting. */
#include <linux/module.h>
#include <rdmaxport.h>

static struct rdmaxport_listener *listener;

static int accept(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_request *request)
{
	return 0;
}

/* The reply lives in the scratch of its rx, so the rx is held until now. */
static void replied(struct rdmaxport_msg *reply, int status)
{
	rdmaxport_release(container_of((void *)reply, struct rdmaxport_rx, scratch));
}

static void receive(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx)
{
	struct rdmaxport_msg *reply = (void *)rx->scratch;

	*reply = (struct rdmaxport_msg){ .head = "hello, world", .head_len = 12, .done = replied };
	if (rdmaxport_reply(rx, reply))
		rdmaxport_release(rx);
}

static const struct rdmaxport_ops ops = {
	.accept = accept,
	.receive = receive,
	.scratch_size = sizeof(struct rdmaxport_msg),
};

static int __init server_init(void)
{
	struct rdmaxport_listen_args args = { .port = 7480, .ops = &ops, .closes_conns = true };

	listener = rdmaxport_listen(&args);
	return PTR_ERR_OR_ZERO(listener);
}
module_init(server_init);

static void __exit server_exit(void)
{
	rdmaxport_unlisten(listener);
}
module_exit(server_exit);

MODULE_DESCRIPTION("rdmaxport example: a server that says hello");
MODULE_LICENSE("GPL");
