// SPDX-License-Identifier: GPL-2.0
/* /dev/netlock takes "lock N", which waits for up to timeout_ms, and "unlock N". */
#define pr_fmt(format) "netlock: " format

#include <linux/inet.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <rdmaxport.h>

#include "protocol.h"

static char *address = "";
module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "The server's IPv4 or IPv6 address");

static unsigned int timeout_ms = 10000;
module_param(timeout_ms, uint, 0644);
MODULE_PARM_DESC(timeout_ms, "How long to wait for a lock");

static struct sockaddr_storage peer;
static atomic64_t last_ticket;
static DECLARE_RWSEM(conn_rwsem);	/* is held for reading while the next two are in use */
static struct rdmaxport_conn *conn;	/* NULL as the module unloads */
static atomic64_t held[NETLOCK_LOCKS];	/* tickets, or 0 */

struct unlock {
	struct rdmaxport_msg msg;
	struct netlock_request request;
};

static void unlock_done(struct rdmaxport_msg *msg, int status)
{
	kfree(container_of(msg, struct unlock, msg));
}

/* It does not wait, since a signal would cancel it. If the conn is lost, so is the lock. */
static void send_unlock(unsigned int lock, u64 ticket)
{
	struct unlock *unlock = kmalloc(sizeof(*unlock), GFP_KERNEL | __GFP_NOFAIL);

	unlock->request = (struct netlock_request){ cpu_to_le64(ticket), cpu_to_le64(lock) };
	unlock->msg = (struct rdmaxport_msg){
		.type = NETLOCK_UNLOCK,
		.flags = RDMAXPORT_URGENT,
		.head = &unlock->request,
		.head_len = sizeof(unlock->request),
		.done = unlock_done,
	};
	if (rdmaxport_send(conn, &unlock->msg))
		kfree(unlock);
}

static int take(unsigned int lock)
{
	u64 ticket = atomic64_inc_return(&last_ticket);
	struct netlock_request request = { cpu_to_le64(ticket), cpu_to_le64(lock) };
	int status, wait_error;
	struct rdmaxport_call call = {
		.msg = { .type = NETLOCK_LOCK, .head = &request, .head_len = sizeof(request),
			 .wait_error = &wait_error },
	};

	status = rdmaxport_call_wait(conn, &call, READ_ONCE(timeout_ms));
	if (!status)
		atomic64_set(&held[lock], ticket);
	/* The grant may have crossed the cancel. The server hears of the cancel before this. */
	if (status == RDMAXPORT_IN_DOUBT)
		send_unlock(lock, ticket);
	return wait_error ?: status;
}

static int give(unsigned int lock)
{
	u64 ticket = atomic64_xchg(&held[lock], 0);

	if (!ticket)
		return -ENOLCK;
	send_unlock(lock, ticket);
	return 0;
}

static ssize_t command(struct file *file, const char __user *from, size_t length, loff_t *position)
{
	char *words = length < 32 ? memdup_user_nul(from, length) : ERR_PTR(-EINVAL);
	unsigned int lock;
	bool takes;
	int err;

	if (IS_ERR(words))
		return PTR_ERR(words);
	takes = sscanf(words, "lock %u", &lock) == 1;
	if (!takes && sscanf(words, "unlock %u", &lock) != 1)
		lock = NETLOCK_LOCKS;
	kfree(words);
	if (lock >= NETLOCK_LOCKS)
		return -EINVAL;

	down_read(&conn_rwsem);
	err = takes ? take(lock) : give(lock);
	up_read(&conn_rwsem);
	return err ?: length;
}

static const struct file_operations fops = { .owner = THIS_MODULE, .write = command };
static struct miscdevice device = { .minor = MISC_DYNAMIC_MINOR, .name = "netlock", .fops = &fops };

static void reconnect(struct work_struct *work);
static DECLARE_DELAYED_WORK(reconnect_work, reconnect);

static void receive(void *priv, struct rdmaxport_conn *from, struct rdmaxport_rx *rx)
{
	rdmaxport_release(rx);
}

/* A callback cannot close its conn. */
static void event(void *priv, struct rdmaxport_conn *of, enum rdmaxport_state state, int reason)
{
	if (state == RDMAXPORT_LOST)
		schedule_delayed_work(&reconnect_work, HZ);
}

static struct rdmaxport_conn *connect(void)
{
	static const struct rdmaxport_ops ops = { .receive = receive, .event = event };
	const struct netlock_hello hello = { cpu_to_le32(NETLOCK_VERSION) };

	return rdmaxport_connect(&(struct rdmaxport_connect_args){
		.peers = &peer,
		.peer_count = 1,
		.hello = &hello,
		.hello_len = sizeof(hello),
		.fail_fast = true,
		.ops = &ops,
	});
}

/* The old conn stays, and fails all commands, until there is a new one. */
static void replace_conn(void)
{
	static struct rdmaxport_info info;
	struct rdmaxport_conn *next;
	unsigned int lock;

	rdmaxport_query(conn, &info);
	if (info.refusal && info.answer_len >= sizeof(struct netlock_hello)) {
		pr_err("the server has version %u\n",
		       le32_to_cpu(((const struct netlock_hello *)info.answer)->version));
		return;
	}
	for (lock = 0; lock < NETLOCK_LOCKS; lock++)
		if (atomic64_xchg(&held[lock], 0))
			pr_warn("lock %u is lost with conn %llu: %s\n", lock, info.number,
				info.problem);

	next = connect();
	if (IS_ERR(next)) {
		schedule_delayed_work(&reconnect_work, HZ);
		return;
	}
	rdmaxport_close(conn);
	conn = next;
}

static void reconnect(struct work_struct *work)
{
	down_write(&conn_rwsem);
	if (conn)
		replace_conn();
	up_write(&conn_rwsem);
}

static void disconnect(void)
{
	down_write(&conn_rwsem);
	rdmaxport_flush(conn, MSEC_PER_SEC);
	rdmaxport_close(conn);
	conn = NULL;
	up_write(&conn_rwsem);
	cancel_delayed_work_sync(&reconnect_work);
}

static int __init client_init(void)
{
	int err = inet_pton_with_scope(&init_net, AF_UNSPEC, address, __stringify(NETLOCK_PORT),
				       &peer);

	down_write(&conn_rwsem);
	conn = err ? ERR_PTR(err) : connect();
	up_write(&conn_rwsem);
	if (IS_ERR(conn))
		return PTR_ERR(conn);
	err = misc_register(&device);
	if (err)
		disconnect();
	return err;
}
module_init(client_init);

static void __exit client_exit(void)
{
	misc_deregister(&device);
	disconnect();
}
module_exit(client_exit);

MODULE_DESCRIPTION("rdmaxport example: a client of the lock server");
MODULE_LICENSE("GPL");
