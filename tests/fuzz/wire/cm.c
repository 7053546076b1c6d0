// SPDX-License-Identifier: GPL-2.0
/* rdma_cm. Addresses and routes resolve by themselves, and the script does the rest. */
#include "wire.h"
#include "xport/setup/handshake.h"

#define FLOOD 66

/* The newest is first. A listener's id is on the list of doors instead. */
LIST_HEAD(ends);
static LIST_HEAD(doors);

static int tell(struct end *end, enum rdma_cm_event_type type, const void *bytes, u8 length)
{
	/* A copy of the exact size, so that a read past its end shows. */
	void *copy = length ? memcpy(malloc(length), bytes, length) : NULL;
	struct rdma_cm_event event = { type, .param.conn = { copy, length, 16, 16 } };
	int err = end->id.event_handler(&end->id, &event);

	free(copy);
	return err;
}

static void resolve(struct work_struct *work)
{
	struct end *end = container_of(work, struct end, resolve);

	tell(end, end->resolved, NULL, 0);
}

struct rdma_cm_id *id_new(int (*handler)(struct rdma_cm_id *, struct rdma_cm_event *),
			  void *context)
{
	struct end *end = kmalloc(sizeof(*end), GFP_KERNEL);

	if (!end)
		return ERR_PTR(-ENOMEM);
	memset(end, 0, offsetof(struct end, requests));
	end->id = (struct rdma_cm_id){ context, handler };
	INIT_WORK(&end->resolve, resolve);
	INIT_LIST_HEAD(&end->keys);
	list_add(&end->node, &ends);
	return &end->id;
}

/* On iWARP the queue pair outlives the id, and the last of the two frees the end. */
void rdma_destroy_id(struct rdma_cm_id *id)
{
	struct end *end = end_of(id);

	cancel_work_sync(&end->resolve);
	list_del(&end->node);
	if (!end->link)
		kfree(end);
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *address)
{
	return rdx_sockaddr_copy((void *)&id->route.addr.src_addr, address);
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	list_move_tail(&end_of(id)->node, &doors);
	return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *id, void *from, struct sockaddr *to, int timeout_ms)
{
	end_of(id)->resolved = RDMA_CM_EVENT_ADDR_RESOLVED;
	work_queue(&end_of(id)->resolve, 0);
	return rdx_sockaddr_copy((void *)&id->route.addr.dst_addr, to);
}

int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
	end_of(id)->resolved = RDMA_CM_EVENT_ROUTE_RESOLVED;
	work_queue(&end_of(id)->resolve, 0);
	return 0;
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	expect(!rdx_greeting_check(param->private_data, param->private_data_len));
	end_of(id)->awaits_answer = true;
	return 0;
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	expect(!param || !rdx_greeting_check(param->private_data, param->private_data_len));
	return allocation_fails() ? -ENOMEM : 0;
}

void rdma_reject(struct rdma_cm_id *id, const void *bytes, u8 length, int reason)
{
	const struct rdx_greeting *greeting = bytes;

	expect(length >= sizeof(*greeting) && greeting->rejection);
}

/* Takes a byte. Unless that is 0, it has the private data damaged or cut. Returns the length. */
static u8 spoil(void *bytes, u8 size)
{
	u8 how = take_byte();

	for (int count = how % 4; count; count--)
		take_damage(bytes, size);
	return how & 4 ? take_byte() % size : size;
}

static void ask(const struct rdx_connect *request, u8 length, u8 subnet, u8 host)
{
	struct end *door = list_first_entry_or_null(&doors, struct end, node);
	struct in6_addr local = host_ip(subnet, 1), peer = host_ip(subnet, host);
	struct rdma_cm_id *id;

	id = door ? id_new(door->id.event_handler, door->id.context) : ERR_PTR(-ENOENT);
	if (IS_ERR(id))
		return;
	rdx_sockaddr_set((void *)&id->route.addr.src_addr, &local, PORT, 0);
	rdx_sockaddr_set((void *)&id->route.addr.dst_addr, &peer, PORT + 1, 0);
	id->route.path_rec = &end_of(id)->path;
	id->route.path_rec->mtu = IB_MTU_256 + 2 * (host % 3);
	memcpy(&id->route.path_rec->dgid, &peer, sizeof(peer));
	if (tell(end_of(id), RDMA_CM_EVENT_CONNECT_REQUEST, request, length))
		rdma_destroy_id(id);
}

/* Takes a byte for the intent, the rail and the conn, and then the generation. */
void cm_request(void)
{
	u8 which = take_byte(), rail = which / 2 % 2;
	struct rdx_connect request = {
		.id = { which / 4 % 4 },
		.generation = cpu_to_le64(take_near(1)),
		.intent = RDX_INTENT_NEW + which % 2,
		.rail = rail,
	};

	peer_greet(&request.greeting);
	ask(&request, spoil(&request, sizeof(request)), rail, 2);
}

/*
 * Takes a host, which asks for enough conns to fill a backlog. That is slow, so few bytes name
 * one.
 */
void cm_flood(void)
{
	struct rdx_connect request = { .generation = cpu_to_le64(1), .intent = RDX_INTENT_NEW };
	u8 host = take_byte();

	peer_greet(&request.greeting);
	for (int count = 0; host >= 2 && host <= 4 && count < FLOOD; count++) {
		get_random_bytes_wait(request.id, sizeof(request.id));
		ask(&request, sizeof(request), 0, host);
	}
}

/* Takes a link, and the rejection or 0. */
void cm_answer(void)
{
	struct end *end = take_entry(&ends, struct end);
	struct rdx_greeting greeting;
	u8 rejection = take_byte(), length;

	peer_greet(&greeting);
	greeting.rejection = cpu_to_le16(rejection);
	length = spoil(&greeting, sizeof(greeting));
	if (!end || !end->awaits_answer)
		return;
	end->awaits_answer = false;
	tell(end, rejection ? RDMA_CM_EVENT_REJECTED : RDMA_CM_EVENT_CONNECT_RESPONSE, &greeting,
	     length);
}

/* Takes the event, whose top bit means a door, and which link or door it is for. */
void cm_fault(void)
{
	u8 event = take_byte();
	struct end *end = take_entry(event & 0x80 ? &doors : &ends, struct end);

	if (end && tell(end, event % RDMA_CM_EVENT_ADDR_RESOLVED, NULL, 0))
		rdma_destroy_id(&end->id);
}
