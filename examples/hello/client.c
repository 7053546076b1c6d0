// SPDX-License-Identifier: GPL-2.0
/* Makes one call as it loads, and logs the reply. */
#include <linux/inet.h>
#include <linux/module.h>
#include <rdmaxport.h>

static char *address = "";
module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "The server's IPv4 or IPv6 address");

static void receive(void *priv, struct rdmaxport_conn *conn, struct rdmaxport_rx *rx)
{
	rdmaxport_release(rx);
}

static const struct rdmaxport_ops ops = { .receive = receive };

static int __init client_init(void)
{
	struct sockaddr_storage peer = {};
	struct rdmaxport_connect_args args = { .peers = &peer, .peer_count = 1, .ops = &ops };
	char answer[64];
	struct rdmaxport_call call = { .head = answer, .head_room = sizeof(answer) };
	int err = inet_pton_with_scope(&init_net, AF_UNSPEC, address, "7480", &peer);
	struct rdmaxport_conn *conn = err ? ERR_PTR(err) : rdmaxport_connect(&args);

	if (IS_ERR(conn))
		return PTR_ERR(conn);
	err = rdmaxport_call_wait(conn, &call, 30 * MSEC_PER_SEC);
	if (!err)
		pr_info("hello: %s says \"%*pE\"\n", address, (int)call.reply.head_len, answer);
	rdmaxport_close(conn);
	return err;
}
module_init(client_init);

static void __exit client_exit(void)
{
}
module_exit(client_exit);

MODULE_DESCRIPTION("rdmaxport example: a client that is told hello");
MODULE_LICENSE("GPL");
