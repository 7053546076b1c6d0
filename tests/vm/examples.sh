# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# The modules in examples/. Guest b serves, and guest a has the disk.

EXAMPLES='$LAB_PRODUCT/examples'

hello_is_answered() {
	on_both start
	on b "insmod $EXAMPLES/hello/hello_server.ko"
	on a "exits 1 'Invalid parameters' insmod $EXAMPLES/hello/hello_client.ko address=nowhere
		insmod $EXAMPLES/hello/hello_client.ko address=192.0.2.2"
	on a 'contains "$(dmesg | tail)" "hello: 192.0.2.2 says \"hello, world\""'
	on b 'await conns ".conns == []"'

	# A ping that is never answered keeps a conn open while the server unloads.
	on a 'cfg ping 192.0.2.2:7480 --timeout "$PATIENCE" >/dev/null 2>&1 &'
	on b 'await conns "any(.conns[]; .state == \"up\")"
		rmmod hello_server; cfg conns --json | holds ".conns == []"'
	on a 'rmmod hello_client'
}
vm_test hello_is_answered quick:6.12/rxe 5.10/rxe soak:6.1/rxe debug/rxe

# In a guest.
netlock() {
	echo "$*" >/dev/netlock
}

lock_timeout() {
	echo "$1" >/sys/module/netlock_client/parameters/timeout_ms
}

# block COUNT: so many more want lock 1. Each that gets it passes it on, and adds a line.
block() {
	for _ in $(seq "$1"); do
		{ netlock lock 1 && netlock unlock 1 && echo >>/tmp/granted; } >/dev/null 2>&1 &
	done
}

granted() {
	[ "$(wc -l </tmp/granted)" = "$1" ]
}

with_locks() {
	on a "$(declare -f netlock lock_timeout block granted); $1"
}

# fill_the_window WINDOW: with calls for a lock that is held. Four more wait for room.
fill_the_window() {
	local waits

	waits=$(on a 'counter window_waits')
	with_locks "lock_timeout 300000; : >/tmp/granted; block $(($1 + 4))"
	on b "await stats '.totals | .messages_received - .messages_released == $1'"
	on a "await stats '.totals.window_waits > $waits'"
}

netlock_start() {
	on_both "start $*"
	on b "insmod $EXAMPLES/netlock/netlock_server.ko"
	on a "insmod $EXAMPLES/netlock/netlock_client.ko address=192.0.2.2"
	with_locks 'lock_timeout 90000; netlock lock 1'
}

netlock_stop() {
	on a 'rm -f /tmp/granted; patiently rmmod netlock_client'
	on b 'rmmod netlock_server'
}

# The second unlock is lost on the wire, and is replayed.
an_unlock_passes_a_full_window() {
	local rail

	netlock_start receive_buffers=16 rails=rxe0,rxe1 heartbeat_ms=500
	fill_the_window 16
	with_locks 'netlock unlock 1; patiently granted 20; netlock lock 1'

	all_conns_use '["rxe0", "rxe1"]'
	fill_the_window 16
	rail=$(ordered_rail a)
	cut_rails "$rail"
	with_locks 'netlock unlock 1; patiently granted 20
		cfg stats --json | holds ".totals | .failovers > 0 and .messages_replayed > 0"'
	mend_rails "$rail"
	netlock_stop
}
vm_test an_unlock_passes_a_full_window quick:6.12/rxe soak:debug/rxe

timed_out_calls_leave_the_window_whole() {
	local cancels=0 wanted=10000

	[ "$LAB_KERNEL" != debug ] || wanted=500
	netlock_start receive_buffers=64
	with_locks 'lock_timeout 20; exits 1 "Connection timed out" netlock lock 1'
	while [ "$cancels" -lt "$wanted" ]; do
		with_locks 'for _ in {1..50}; do
				for _ in {1..25}; do ! netlock lock 1 || exit; done 2>/dev/null &
			done
			wait'
		cancels=$(on b 'counter cancels_received')
	done
	note "$cancels calls were cancelled while the server held them"
	fill_the_window 64
	with_locks 'netlock unlock 1; patiently granted 68'
	netlock_stop
}
vm_test timed_out_calls_leave_the_window_whole debug/rxe soak:6.12/rxe

the_lock_client_comes_back() {
	on_both 'add_key one 1'
	netlock_start key=one
	on b 'contains "$(dmesg | tail)" "192.0.2.1 is a client, with key \"one\""'
	with_locks '{ exits 1 "not connected" netlock lock 1 && touch /tmp/granted; } >/dev/null 2>&1 &'
	on b 'await stats ".totals.messages_received == 2"; rmmod netlock_server'
	with_locks 'patiently test -e /tmp/granted
		await conns "any(.conns[]; .cause == \"not_listening\" and .state == \"lost\")"
		contains "$(dmesg | tail)" "lock 1 is lost"'
	on b "insmod $EXAMPLES/netlock/netlock_server.ko"
	with_locks 'exits 1 "No locks available" netlock unlock 1; patiently netlock lock 1 2>/dev/null
		exits 1 "Invalid argument" netlock lock 64'
	netlock_stop
}
vm_test the_lock_client_comes_back 6.1/rxe soak:5.10/rxe debug/rxe

# ramdisk_start [SETTING...]: blk-mq gives a guest no more queues than it has CPUs.
ramdisk_start() {
	on_both "start $*"
	on b "insmod $EXAMPLES/ramdisk/ramdisk_server.ko size_mb=32"
	on a "insmod $EXAMPLES/ramdisk/ramdisk_client.ko address=192.0.2.2 queues=2"
	on a 'equal "$(</sys/block/netram/size)" 65536
		queues=(/sys/block/netram/mq/*)
		await conns "[.conns[] | select(.state == \"up\")] | length == ${#queues[@]}"'
}

# One write fits in the SEND and one does not. Neither starts or ends with a page of the server's.
the_disk_keeps_data_until_its_server_goes() {
	ramdisk_start
	on a 'head -c 66K /dev/urandom >/tmp/written
		put() { dd if=/tmp/written of=/dev/netram oflag=direct,seek_bytes status=none "$@"; }
		get() { dd if=/dev/netram iflag=direct,skip_bytes count=1 status=none "$@"; }
		put bs=66K seek=1536
		put bs=512 seek=33553920 count=1
		get bs=68K | cmp - <(head -c 1536 /dev/zero; cat /tmp/written; head -c 512 /dev/zero)
		get bs=512 skip=33553920 | cmp - <(head -c 512 /tmp/written)'
	on b 'rmmod ramdisk_server; cfg conns --json | holds ".conns == []"'
	on a 'exits 1 "Input/output error" dd if=/dev/netram of=/dev/null iflag=direct count=1
		exits 1 "Input/output error" dd if=/tmp/written of=/dev/netram oflag=direct count=1
		rm /tmp/written; rmmod ramdisk_client'
}
vm_test the_disk_keeps_data_until_its_server_goes quick:6.12/rxe 5.10/rxe soak:6.1/rxe 7.3/rxe 'debug/*' 'soak:arm64/*'

# In a guest: waits until the disk has a request in flight, unless the load has ended.
disk_is_busy() {
	local reads writes deadline=$((SECONDS + PATIENCE))

	until read -r reads writes </sys/block/netram/inflight && [ $((reads + writes)) != 0 ]; do
		[ ! -e /tmp/load.status ] || fail "the load has ended: $(cat /tmp/load.log)"
		[ "$SECONDS" -lt "$deadline" ] || fail "the disk is idle"
		sleep 0.02
	done
}

# In a guest: repeats a command in the background, until disk_load_end.
disk_load_start() {
	rm -f /tmp/load.*
	(
		trap 'echo $? >/tmp/load.status' EXIT
		until [ -e /tmp/load.stop ]; do
			"$@"
		done
	) >/tmp/load.log 2>&1 &
}

disk_load_end() {
	local deadline=$((SECONDS + PATIENCE))

	touch /tmp/load.stop
	until [ -s /tmp/load.status ]; do
		[ "$SECONDS" -lt "$deadline" ] || fail "the load does not end: $(cfg conns; cfg stats)"
		sleep 0.2
	done
	[ "$(</tmp/load.status)" = 0 ] || fail "$(cat /tmp/load.log)"
	rm /tmp/load.*
}

with_disk_load() {
	on a "$(declare -f disk_is_busy disk_load_start disk_load_end fio_round ext4_round); $1"
}

all_conns_use() {
	on a "await conns 'all(.conns[]; [.links[].device] | sort == $1)'"
}

# cut_under_load RAIL COMMAND [FILE]: the cut comes once the load has made FILE, and lasts until
# the load ends. A paused server answers nothing, so what is seen in flight is so at the cut.
cut_under_load() {
	local before

	all_conns_use '["rxe0", "rxe1"]'
	before=$(on a 'counter failovers')
	with_disk_load "disk_load_start $2
		until [ -e ${3:-/} ]; do disk_is_busy; sleep 0.05; done
		disk_is_busy"
	guest_monitor b stop
	with_disk_load disk_is_busy
	cut_rails "$1"
	guest_monitor b cont

	on a "await stats '.totals.failovers > $before'"
	with_disk_load disk_load_end
	all_conns_use "[\"rxe$((1 - $1))\"]"
	mend_rails "$1"
}

# A new seed each time, so that what an earlier round wrote cannot pass for a write that was lost.
fio_round() {
	fio --name=verify --filename="${1:-/dev/netram}" --direct=1 --ioengine=libaio --iodepth=16 \
		--rw=randwrite --bssplit=512/20:1536/10:4k/25:12800/15:64k/15:300k/10:1m/5 \
		--blockalign=512 --size=8m --randseed="$SRANDOM" --verify=crc32c --verify_fatal=1 \
		--verify_state_save=0 --thread
}

ext4_round() {
	local mount=/tmp/load.mount

	mkdir -p "$mount"
	mkfs.ext4 -q -F /dev/netram
	mount /dev/netram "$mount"
	cp -r /tmp/files "$mount"
	umount "$mount"
	fsck.ext4 -fn /dev/netram
	mount -o ro /dev/netram "$mount"
	(cd "$mount/files" && md5sum --quiet --check /tmp/files.md5)
	umount "$mount"
	rmdir "$mount"
}

the_disk_survives_a_cut_rail() {
	ramdisk_start rails=rxe0,rxe1 heartbeat_ms=500
	cut_under_load 0 fio_round
	cut_under_load 1 fio_round

	on a 'modprobe ext4; mkdir /tmp/files; cd /tmp/files
		for size in 1 700 5K 60K 333K 1M 2M; do dd if=/dev/urandom of="$size" bs="$size" count=1 iflag=fullblock status=none; done
		md5sum -- * >/tmp/files.md5'
	cut_under_load 0 ext4_round
	cut_under_load 1 ext4_round /tmp/load.mount/files

	on a 'rm -r /tmp/files /tmp/files.md5; rmmod ramdisk_client'
	on b 'await conns ".conns == []"; rmmod ramdisk_server'
}
vm_test the_disk_survives_a_cut_rail soak:6.12/rxe matrix:5.10/rxe

# The loop device counts the flushes that reach it. With two buffers, most requests wait for one.
the_disk_is_backed_by_a_block_device() {
	local server="insmod $EXAMPLES/ramdisk/ramdisk_server.ko size_mb=2"

	on_both start
	on b "modprobe loop; truncate -s 12M /tmp/below
		exits 1 'Block device required' $server device=/tmp/below
		losetup --sector-size 4096 /dev/loop0 /tmp/below
		exits 1 'Invalid parameters' $server device=/dev/loop0
		losetup --sector-size 512 /dev/loop0
		$server device=/dev/loop0"
	on a "insmod $EXAMPLES/ramdisk/ramdisk_client.ko address=192.0.2.2"'
		equal "$(</sys/block/netram/size)" 24576'
	syncs_after '' 0
	syncs_after conv=fdatasync 1
	syncs_after oflag=dsync 1
	on a 'head -c 3M <(seq 500000) >/tmp/written
		for at in 0 1 2; do
			dd if=/tmp/written of=/dev/netram bs=1M count=1 skip=$at seek=$((9 + at)) oflag=direct status=none &
		done
		wait
		dd if=/tmp/written of=/dev/netram bs=5632 count=1 seek=1 oflag=direct status=none
		dd if=/dev/netram bs=5632 count=1 skip=1 iflag=direct status=none | cmp - <(head -c 5632 /tmp/written)
		dd if=/dev/netram bs=3M skip=3 iflag=direct status=none | cmp - /tmp/written'
	on b 'tail -c 3M /tmp/below | cmp - <(head -c 3M <(seq 500000))
		truncate -s 6M /tmp/below; losetup --set-capacity /dev/loop0'

	# The device has shrunk, and its error reaches the client. Then the server goes under load.
	on a 'exits 1 "Input/output error" dd if=/dev/netram of=/dev/null bs=1M skip=9 count=1 iflag=direct
		while dd if=/dev/netram of=/dev/null bs=4M count=1 iflag=direct; do :; done >/dev/null 2>&1 &'
	on b 'await stats ".totals.messages_received > $(counter messages_received) + 2"
		rmmod ramdisk_server; losetup --detach /dev/loop0; rm /tmp/below'
	on a 'rm /tmp/written; patiently rmmod ramdisk_client'
}
vm_test the_disk_is_backed_by_a_block_device 6.12/rxe

# No word of the loss can arrive, so only the timeout ends the read. Both unload while cut off.
the_disk_fails_when_its_server_is_silent() {
	ramdisk_start heartbeat_ms=500
	on a 'cfg set loss_timeout_ms=1000'
	cut_rails 0 1
	on a 'exits 1 "Input/output error" dd if=/dev/netram of=/dev/null iflag=direct bs=64K count=1
		rmmod ramdisk_client'
	on b 'rmmod ramdisk_server'
	mend_rails 0 1
}
vm_test the_disk_fails_when_its_server_is_silent debug/rxe
