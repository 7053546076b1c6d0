# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source-path=SCRIPTDIR
# Functions for the tests' jobs. Guest a dials and guest b serves.

. "$(dirname "${BASH_SOURCE[0]}")/assert.sh"

# In seconds. Polling must leave the guest's one CPU to the traffic.
PATIENCE=90 POLL=0.3

# borrow SUITE PROGRAM: from another root.
borrow() {
	local usr=/cache/roots/$1/usr libraries

	libraries=$usr/lib/x86_64-linux-gnu
	mkdir -p /run/bin
	printf '#!/bin/sh\nexec %s --library-path %s %s "$@"\n' "$libraries/ld-linux-x86-64.so.2" \
		"$libraries:$libraries/ceph:$libraries/libibverbs" \
		"$(PATH=$usr/bin:$usr/sbin type -P "$2")" >"/run/bin/$2"
	chmod +x "/run/bin/$2"
}

# The oldest root has no dcb or rbd, and its jq takes five times as long to start.
if [[ $(uname -r) = 5.10.* ]]; then
	borrow trixie jq
	borrow trixie dcb
	borrow bookworm rbd
	PATH=/run/bin:$PATH
fi

cfg() {
	rdmaxport-cfg "$@"
}

# start [SETTING...]: emulated guests can pause for seconds, so the timers are slow unless
# the test is about them.
start() {
	load_product heartbeat_ms=3000 ack_timeout=20 "$@"
	[ "$LAB_HOST" = 1 ] || cfg serve >/dev/null
}

# await COMMAND FILTER: polls "rdmaxport-cfg COMMAND" until its JSON passes the test.
await() {
	local deadline=$((SECONDS + PATIENCE))

	until cfg "$1" --json | jq -e "$2" >/dev/null; do
		[ "$SECONDS" -lt "$deadline" ] || cfg "$1" --json | holds "$2"
		sleep "$POLL"
	done
}

# patiently COMMAND...: until it succeeds.
patiently() {
	local deadline=$((SECONDS + PATIENCE))

	until "$@"; do
		[ "$SECONDS" -lt "$deadline" ] || fail "never: $*; $(cfg conns)"
		sleep "$POLL"
	done
}

# is_listening PORT: an rdma_cm id of this guest listens there.
is_listening() {
	rdma resource show cm_id | grep "LISTEN.*:$1" >/dev/null
}

counter() {
	cfg stats --json | jq ".totals.$1"
}

CLEAN='.result == "pass" and .sent > 0 and .lost + .duplicated + .reordered + .corrupt == 0'

# verify_passes FILTER ARGUMENT...
verify_passes() {
	local filter=$1

	shift
	{ cfg verify --json --timeout "$PATIENCE" "$@" || true; } | holds "$CLEAN and ($filter)"
}

# traffic_start ARGUMENT...: runs verify until traffic_end.
traffic_start() {
	rm -f /tmp/traffic.*
	{
		rdmaxport-cfg verify --json --seconds 3600 --depth 24 --timeout "$PATIENCE" "$@" \
			>/tmp/traffic.json &
		echo $! >/tmp/traffic.pid
		wait $! || true
		touch /tmp/traffic.over
	} >/dev/null 2>&1 &
	await conns 'any(.conns[]; .state == "up")'
}

# traffic_result: waits for it to end, and prints its JSON.
traffic_result() {
	local deadline=$((SECONDS + 2 * PATIENCE))

	until [ -e /tmp/traffic.over ]; do
		[ "$SECONDS" -lt "$deadline" ] || fail "verify does not end: $(cfg conns; cfg stats)"
		sleep 0.2
	done
	cat /tmp/traffic.json
}

# traffic_end FILTER
traffic_end() {
	kill -INT "$(cat /tmp/traffic.pid)"
	traffic_result | holds "$CLEAN and ($1)"
}

# links_carry DEVICE...: the conn has a current link on each and on no other, and data moves on all.
links_carry() {
	local devices before

	devices=$(printf '"%s",' "$@")
	await conns "[.conns[].links[] | if .stale then 0 else .device end] | sort == [${devices%,}]"
	before=$(cfg conns --json | jq -c '[.conns[].links[] | {(.link | tostring): .bytes_fetched}] | add')
	await conns "[.conns[].links[] | select(.bytes_fetched > (${before}[.link | tostring] // 0)) | .device]
		| sort == [${devices%,}]"
}

both_rails_carry() {
	links_carry "${LAB_PROVIDER}0" "${LAB_PROVIDER}1"
}

fetched_on() {
	cfg conns --json | jq "[.conns[].links[] | select(.device $1).bytes_fetched] | add"
}

# links_carry_only DEVICE: the other link is up, and stands by once its last stripes are in.
links_carry_only() {
	local others

	for _ in 1 2; do
		others=$(fetched_on "!= \"$1\"")
		await conns "any(.conns[].links[]; .device == \"$1\" and
			.bytes_fetched > $(fetched_on "== \"$1\"") + 2097152)"
	done
	equal "$(fetched_on "!= \"$1\"")" "$others"
}

# Soft-RoCE kills the queue pair that all of rdma_cm shares if one datagram cannot be sent, as
# while an address or a carrier is away, and never restarts it. This adds such a device again.
guard_rdma_cm() {
	local device netdev

	while sleep 2; do
		for device in $(rdma resource show qp | sed -n 's|^link \(.*\)/[-1] .* GSI state ERR.*|\1|p'); do
			netdev=$(cat "/sys/class/infiniband/$device/parent")
			rdma link delete "$device"
			rdma link add "$device" type rxe netdev "$netdev"
			echo "note: Soft-RoCE lost rdma_cm's queue pair, so $device was added again" >>/tmp/guard.log
		done
	done >/dev/null 2>&1 &
	echo $! >/tmp/guard.pid
}

# While idle. The qdisc then stays, because packets that are sent as it comes or goes are dropped.
allow_filters() {
	[ -n "$(tc qdisc show dev eth0 ingress)" ] || tc qdisc add dev eth0 ingress
}

stop_guard() {
	[ -e /tmp/guard.pid ] || return 0
	kill "$(cat /tmp/guard.pid)"
	[ ! -e /tmp/guard.log ] || cat /tmp/guard.log
	rm -f /tmp/guard.*
}

restore_rail() {
	ip address flush dev "eth$1" scope global
	rail_addresses "$1"
}

FAULTS=/sys/kernel/debug/rdmaxport

# force_faults SEED HANDSHAKE SEND BULK: one in so many of each kind of point breaks its link.
force_faults() {
	echo "$(($1 * 2 + LAB_HOST))" >"$FAULTS/seed"
	echo "$2" >"$FAULTS/handshake/one_in"
	echo "$3" >"$FAULTS/send/one_in"
	echo "$4" >"$FAULTS/bulk/one_in"
}

forced_faults() {
	echo "$(<"$FAULTS/handshake/injected") $(<"$FAULTS/send/injected") $(<"$FAULTS/bulk/injected")"
}

# add_key NAME NUMBER: the same number gives the same secret, which is also in /tmp/secret.NUMBER.
add_key() {
	printf 'a-secret-for-tests-number-%016d' "$2" >"/tmp/secret.$2"
	keyctl padd logon "rdmaxport:$1" @u <"/tmp/secret.$2" >/dev/null
	touch /tmp/keys
}

# stress PARAMETER=VALUE...: runs tests/stress/.
stress() {
	insmod "$LAB_PRODUCT/modules/rdmaxport_stress.ko" "$@"
	rmmod rdmaxport_stress
	dmesg | grep -o 'stress: .*' | tail -n 1 | sed 's/^stress/note/'
}

# test_peer [PARAMETER=VALUE...]: loads tests/stress/peer.c.
test_peer() {
	insmod "$LAB_PRODUCT/modules/rdmaxport_peer.ko" "$@" || fail "$(dmesg | tail -n 5)"
}

# with_each_failure COMMAND...: fails its first allocation or verb, then its second, until it succeeds.
with_each_failure() {
	local nth=0 status left countdown=/sys/module/rdmaxport/parameters/fail_nth

	until [ "${status:-}" = 0 ]; do
		echo $((++nth)) >"$countdown"
		"$@" >/dev/null 2>&1 && status=0 || status=$?
		left=$(<"$countdown")
		echo 0 >"$countdown"
		[ "$status" = 0 ] || [ "$left" = 0 ] || fail "'$*' ends with $status though nothing failed"
	done
	[ "$nth" -gt 1 ] || fail "'$*' never failed"
	note "$1 ${2##*/}: $((nth - 1)) failures"
}

# In KiB.
kernel_memory() {
	awk '/^(SUnreclaim|VmallocUsed)/ { sum += $2 } END { print sum }' /proc/meminfo
}

# In KiB: all but the page cache, and so also what drivers take straight from the page allocator.
used_memory() {
	echo 3 >/proc/sys/vm/drop_caches
	# Free pages that a CPU keeps for itself are not in MemFree.
	awk '/^MemTotal/ { sum += $2 } /^(MemFree|Cached|AnonPages)/ { sum -= $2 }
		$1 == "count:" { sum -= 4 * $2 } END { print sum }' /proc/meminfo /proc/zoneinfo
}

# await_totals FILTER: with --profile no conn is listed, which with a thousand would take seconds.
await_totals() {
	local deadline=$((SECONDS + 3 * PATIENCE))

	until cfg stats --json --profile none | jq -e ".totals | $1" >/dev/null; do
		[ "$SECONDS" -lt "$deadline" ] || cfg stats --json --profile none | holds ".totals | $1"
		sleep 2
	done
}

# One of the device's own counters.
device_counter() {
	cat "/sys/class/infiniband/$1/ports/1/hw_counters/$2"
}

# examine [HOST]: runs the doctor, whose exit status is that of what it finds.
examine() {
	{ cfg doctor --json "$@" ${1:+--timeout "$PATIENCE"} || true; } | jq -c . >/tmp/found
}

# found VERDICT CHECK WORDS
found() {
	finds "$@" </tmp/found
}

# diagnose CAUSE WORDS HOST [ALSO]: the doctor fails the peer with that cause and no other. Only a
# failure whose text has the words ALSO may stand beside it.
diagnose() {
	{ cfg doctor --json --timeout 8 "$3" || true; } | jq -c . >/tmp/found
	contains "$(jq -r '.checks[] | select(.verdict == "failure") | .text, .mend' /tmp/found)" "$2"
	holds "[.checks[] | select(.verdict == \"failure\" ${4:+and (.text | contains(\"$4\") | not)}).cause] |
		unique == [\"$1\"]" </tmp/found
}

# paste_remedy CAUSE
paste_remedy() {
	local remedy

	remedy=$(jq -e -r "first(.checks[] | select(.verdict == \"failure\" and .cause == \"$1\")).mend" /tmp/found)
	sh -ec "$remedy"
}

pings() {
	cfg ping "$1" --count 3 --timeout "$PATIENCE"
}

# The number of the group that may use /dev/rdmaxport_user.
GROUP=777

let_members_in() {
	insmod "$LAB_PRODUCT/modules/rdmaxport_user.ko"
	equal "$(stat -c %a /dev/rdmaxport_user)" 600
	chgrp "$GROUP" /dev/rdmaxport_user
	chmod 660 /dev/rdmaxport_user
}

# member COMMAND...: as a user who is in that group, and can reach no RDMA device of their own.
member() {
	unshare --mount sh -ec '[ ! -d /dev/infiniband ] || mount -t tmpfs none /dev/infiniband; exec "$@"' sh \
		prlimit --memlock=8388608 setpriv --reuid 1000 --regid 1000 --groups "$GROUP" "$@"
}

# daemon PROGRAM PORT [ARGUMENT...]: starts it as a member, and waits until it listens.
daemon() {
	member sh -c 'exec "$@" >>/tmp/daemons.log 2>&1' sh "$1" "${@:3}" >/dev/null 2>&1 &
	await listeners "any(.listeners[]; .address | endswith(\":$2\"))"
}

# They must have had nothing to say.
daemons_end() {
	pkill -u 1000
	await listeners 'all(.listeners[]; .address | endswith(":7471"))'
	no_page_is_pinned
	equal "$(</tmp/daemons.log)" ''
	rm /tmp/daemons.log
}

pins_are_balanced() {
	echo 1 >/proc/sys/vm/stat_refresh 2>/dev/null || true
	awk '/^nr_foll_pin_acquired/ { sum += $2 } /^nr_foll_pin_released/ { sum -= $2 } END { exit sum != 0 }' /proc/vmstat
}

no_page_is_pinned() {
	grep -q ^nr_foll_pin_acquired /proc/vmstat
	patiently pins_are_balanced
}

# gpu PARAMETER [VALUE]: prints or sets one of the made-up GPU's.
gpu() {
	local file=/sys/module/rdmaxport_gpu/parameters/$1

	if [ $# = 1 ]; then
		echo "$(<"$file")"
	else
		echo "$2" >"$file"
	fi
}

# pci_address NETDEV
pci_address() {
	basename "$(realpath "/sys/class/net/$1/device/..")"
}

# The locks in docs/architecture.md, outermost first.
# shellcheck disable=SC2016 # the backquotes are Markdown
written_lock_order() {
	sed -n '/^## Locks/,/^## [^L]/s/^| `\([^`]*\)`.*/\1/p' /src/docs/architecture.md
}

# Takes such a list, and prints how many pairs of them lockdep has seen nested. Unloading forgets those.
locks_nest_as_listed() {
	awk 'NR == FNR { rank[$0] = NR; next }
		{ name = $NF; sub(/#.*/, "", name) }
		/ FD: / { outer = name }
		$1 == "->" && outer in rank && name in rank {
			pairs++
			if (rank[name] > rank[outer])
				next
			print name " was taken under " outer >"/dev/stderr"
			failed = 1
		}
		END { print pairs + 0; exit failed }' - /proc/lockdep
}

clean_up() {
	stop_guard
	pkill -KILL -x rdmaxport-cfg || true
	pidwait -x rdmaxport-cfg || true
	[ ! -d /sys/module/rdmaxport_user ] || patiently grep -q -x 0 /sys/module/rdmaxport_user/refcnt
	[ ! -d /sys/module/rdmaxport_gpu ] ||
		{ patiently grep -q -x 0 /sys/module/rdmaxport_gpu/refcnt; rmmod rdmaxport_gpu; }
	unload_product
	[ ! -e /tmp/keys ] || { keyctl clear @u; rm /tmp/keys; }
}
