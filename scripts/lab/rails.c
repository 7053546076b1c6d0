// SPDX-License-Identifier: GPL-2.0
/*
 * rails OWN OTHER PROGRAM...: runs User-Mode Linux with a network device on each of the
 * descriptors 20 to 22. It can use only a connected socket, and a rail is cut by taking a
 * socket's name away. So packets are relayed between those and the sockets OWN.N and OTHER.N.
 * This must be the first process of a PID namespace, and its end is the end of the guest.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define RAILS		3
#define FIRST_FD	20
#define MAX_PACKET	9216

struct relay {
	int from, to;
	struct sockaddr_un address;	/* with no family, @to is connected */
};

/* A receiver that is behind holds the sender up, and one that is not there loses the packet. */
static void *relay(void *data)
{
	const struct relay *relay = data;
	const void *address = relay->address.sun_family ? &relay->address : NULL;
	char packet[MAX_PACKET];
	ssize_t length;

	while ((length = recv(relay->from, packet, sizeof(packet), 0)) >= 0)
		sendto(relay->to, packet, length, 0, address, address ? sizeof(relay->address) : 0);
	err(1, "recv");
}

static struct sockaddr_un address_of(const char *prefix, int rail)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s.%d", prefix, rail);
	return address;
}

int main(int argc, char **argv)
{
	struct relay relays[2 * RAILS];
	pthread_t thread;
	pid_t child;

	if (argc < 4)
		errx(2, "usage: rails OWN OTHER PROGRAM...");
	if (getpid() != 1)
		errx(2, "the guest could kill every process here: give it a PID namespace");
	/* When it ends, the kernel signals its whole process group. */
	setsid();

	for (int rail = 0; rail < RAILS; rail++) {
		struct sockaddr_un own = address_of(argv[1], rail);
		int wire = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), pair[2];

		if (bind(wire, (struct sockaddr *)&own, sizeof(own)) ||
		    socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair) ||
		    dup2(pair[0], FIRST_FD + rail) < 0)
			err(1, "%s", own.sun_path);
		close(pair[0]);
		relays[2 * rail] = (struct relay){ pair[1], wire, address_of(argv[2], rail) };
		relays[2 * rail + 1] = (struct relay){ wire, pair[1] };
	}

	child = fork();
	if (!child && !setenv("LD_LIBRARY_PATH", "usr/lib/x86_64-linux-gnu", 1))
		execv(argv[3], argv + 3);
	if (child <= 0)
		err(1, "%s", argv[3]);

	for (int i = 0; i < 2 * RAILS; i++)
		if (pthread_create(&thread, NULL, relay, &relays[i]))
			errx(1, "cannot start a thread");
	return waitpid(child, NULL, 0) != child;
}
