# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# What the buffer settings do, and the memory that conns take.

IDLE='.send_buffers == 1 and .receive_buffers == 8 and .receives_posted == 4 and .memory_regions == 2'

# The example disk has a conn that outlasts its traffic.
pools_grow_with_use_and_shrink_when_idle() {
	ramdisk_start heartbeat_ms=500
	on_both "await stats '.totals | $IDLE'; counter memory_bytes >/tmp/idle"
	on a 'fio --name=load --filename=/dev/netram --direct=1 --ioengine=libaio --iodepth=64 --thread \
		--rw=randrw --bssplit=4k/90:64k/10 --time_based --runtime=3600 >/dev/null 2>&1 &'
	on b 'await stats ".totals | .send_buffers > 1 and .receive_buffers > 8 and .receives_posted > 4 and
		.memory_regions > 2 and .memory_bytes > 2 * $(</tmp/idle)"'
	on a 'pkill -x fio; pidwait -x fio || true'
	on b 'await stats ".totals.receives_posted == 4"; [ "$(counter memory_regions)" -gt 16 ]'
	on_both "await stats '.totals | $IDLE'"
	on_both 'await stats ".totals | .memory_bytes == $(</tmp/idle) and .failovers == 0"'
	on a 'dd if=/dev/netram of=/dev/null iflag=direct bs=1M count=2 status=none; rmmod ramdisk_client'
	on b 'rmmod ramdisk_server'
	on_both 'await stats ".totals.memory_bytes == 0"'
}
vm_test pools_grow_with_use_and_shrink_when_idle debug/rxe

# A message of 4 KiB and its record's header fit 15 times into 64 KiB, and twice into 9.
the_smaller_buffer_size_is_used() {
	on a 'start buffer_size=64K'
	on b 'start buffer_size=1M'
	on a 'frames() {
			local before
			before=$(counter frames_sent)
			cfg bench 192.0.2.2 --test rate --size 4K --count 1500 >/dev/null
			echo $(($(counter frames_sent) - before))
		}
		[ "$(frames)" -lt 400 ]
		cfg set buffer_size=9K
		[ "$(frames)" -ge 750 ]
		cfg set buffer_size=1M; traffic_start 192.0.2.2 --size 16K'
	on b 'cfg set buffer_size=12K'
	on_both 'await conns "[.conns[].links[].buffer_size] == [12288]"'
	on b 'cfg stats --json | holds ".totals | .buffer_bytes == 12288 * (.send_buffers + .receives_posted)"'
	on a 'traffic_end ".failovers == 0"'
}
vm_test the_smaller_buffer_size_is_used quick:6.12/rxe soak:debug/rxe 'soak:arm64/*-x86'

the_counts_are_reached_and_kept_to() {
	on a 'start send_buffers=3'
	on b 'start receive_buffers=100 receive_queue_len=6'
	on a 'cfg bench 192.0.2.2 --test rate --size 4K --seconds 3600 >/dev/null &
		await stats ".totals | .messages_sent > 1000 and .send_buffers == 3"'
	on b 'await stats ".totals.receives_posted == 6"'
	on a 'cfg bench 192.0.2.2 --test rate --seconds 3600 >/dev/null &'
	on b 'await stats ".conns[1] | .messages_received > 2000 and .receive_buffers == 100"'
}
vm_test the_counts_are_reached_and_kept_to debug/rxe

SMALLEST='buffer_size=9K send_buffers=1 receive_buffers=1 receive_queue_len=4'

calls_cross_with_the_least_of_everything() {
	on_both "start $SMALLEST"
	on a 'verify_passes ".calls > 10 and .failovers == 0" 192.0.2.2 --count 50 --size 24K'
	on_both 'cfg stats --json | holds ".totals | .window_waits > 0 and .rdma_bytes_placed > 0 and
		.rdma_bytes_fetched > 0 and .rnr_errors == 0"'
}
vm_test calls_cross_with_the_least_of_everything 6.1/rxe soak:5.10/rxe debug/siw

polling_spins_only_when_asked() {
	on_both start
	on a 'cfg ping 192.0.2.2 --count 50 >/dev/null
		cfg stats --json | holds ".totals | .spins == 0 and .interrupts > 0"
		cfg set polling_us=300
		cfg ping 192.0.2.2 --count 50 >/dev/null
		[ "$(counter spins)" -gt 0 ]
		verify_passes true 192.0.2.2 --count 30 --size 32K'
}
vm_test polling_spins_only_when_asked quick:6.12/rxe soak:debug/rxe

# The queue has fewer buffers than the first conn holds messages.
a_conn_that_holds_everything_leaves_the_shared_queue_free() {
	on_both 'start srq=on receive_queue_len=8 receive_buffers=32 min_rnr_timer=14'
	on a 'traffic_start 192.0.2.2 --size 0 --hold 600 --depth 64'
	on b 'await stats ".totals.messages_received > 8"'
	on a 'verify_passes ".calls > 0" 192.0.2.2 --count 40 --size 16K
		cfg conns --json | holds ".conns[0].links[0] | .srq == \"on\" and .min_rnr_timer == 14"'
	on b 'cfg stats --json | holds ".totals.receives_posted == 0 and .totals.shared_receives == 8 and
		(.conns[0] | .messages_received > 8 and .messages_released == 0)"'
}
vm_test a_conn_that_holds_everything_leaves_the_shared_queue_free quick:6.12/rxe soak:{5.10,6.1}/rxe debug/rxe

a_shared_queue_goes_with_its_device_or_its_setting() {
	# A longer queue would grow with the traffic.
	two_rails srq=on receive_queue_len=32
	on b 'await stats ".totals.shared_receives == 64"; rdma link delete rxe0
		await stats ".totals.shared_receives == 32"'
	on a 'links_carry rxe1'
	on b 'rail_device 0'
	on a 'both_rails_carry; cfg set srq=off; both_rails_carry; traffic_end ".failovers >= 1"
		await stats ".totals.shared_receives == 0"'
}
vm_test a_shared_queue_goes_with_its_device_or_its_setting debug/rxe soak:6.12/rxe

queues_that_cannot_be_are_refused() {
	on a 'start
		exits 2 "max_conns is for the whole host" cfg set --profile cluster max_conns=5
		if [ "$LAB_PROVIDER" = siw ]; then
			exits 2 "srq=on cannot be used, because on iWARP" cfg set srq=on
		else
			exits 2 "need 32768 completions, and the device" cfg set send_buffers=16289 receive_queue_len=16384
			cfg set srq=on
		fi'
}
vm_test queues_that_cannot_be_are_refused quick:6.12/rxe debug/siw

# Conns that were let in go on, even through the loss of their links.
limits_refuse_new_conns_only() {
	on_both 'start heartbeat_ms=500'
	on a 'traffic_start 192.0.2.2 --size 64K; links_carry rxe0'
	on b 'cfg set max_conns=1'
	on a 'exits 1 "the peer is at its max_conns" cfg ping 192.0.2.2'
	on b 'cfg set max_conns=2 memory_limit=256K'
	on a 'exits 1 "the peer is at its memory_limit" cfg ping 192.0.2.2
		cfg set memory_limit=256K
		exits 1 memory_limit cfg ping 192.0.2.2'
	cut_rails 0 1
	on_both 'await conns ".conns[0].state == \"down\""'
	mend_rails 0 1
	on a 'links_carry rxe0; traffic_end ".failovers >= 1"'
	on b 'equal "$(counter conns_refused)" 2; contains "$(dmesg)" "this host is at memory_limit=256K"
		cfg reset memory_limit'
	on a 'cfg reset memory_limit; cfg ping 192.0.2.2 --count 1 >/dev/null'
}
vm_test limits_refuse_new_conns_only debug/rxe

# A link that is up has two memory regions. All that the guest has lost is counted: the queues
# in the driver, rdma_cm and the responder too.
a_thousand_conns_fit_and_all_come_back() {
	local guest after each

	on_both 'start srq=on heartbeat_ms=5000 loss_timeout_ms=never log_level=error'
	declare -A before=([a]=$(on a used_memory) [b]=$(on b used_memory))
	on a 'rdmaxport-cfg bench 192.0.2.2 --json --test rate --depth 16 --count 16 --conns 1000 --hold 600 \
			--timeout 600 >/tmp/bench.json 2>/tmp/bench.log &
		echo $! >/tmp/bench.pid'
	on_both 'await_totals ".memory_regions == 2000 and .send_buffers == 1000"'
	for guest in a b; do
		after=$(on "$guest" used_memory)
		each=$(((after - ${before[$guest]}) / 1000))
		note "an idle conn end on $guest takes $each KiB"
		[ "$each" -lt 128 ] || fail "that is too much"
	done

	cut_rails 0 1
	on_both 'await_totals ".memory_regions == 0 and .host_conns == 1000"'
	# The conns that are back keep dialling the dead rail. That must not hold up the other conns.
	mend_rails 1
	on a 'start=$SECONDS; await_totals ".memory_regions == 2000"
		note "all were back after $((SECONDS - start)) s"'
	on b 'await_totals ".memory_regions == 2000"'
	mend_rails 0
	on a 'kill -INT "$(</tmp/bench.pid)"; pidwait -x rdmaxport-cfg || true
		holds ".conns == 1000 and .delivered == 16000 and .error == null" </tmp/bench.json'
}
vm_test a_thousand_conns_fit_and_all_come_back soak:7.3/rxe

# Soft-RoCE never gives back the buffer of a SEND that a dead link had half received.
a_shared_queue_that_has_lost_buffers_is_replaced() {
	on a 'start log_level=error'
	on b 'allow_filters; start srq=on loss_timeout_ms=1000 log_level=error
		cfg set --profile idle loss_timeout_ms=never; cfg serve :7500 --profile idle >/dev/null'
	on a 'cfg bench 192.0.2.2:7500 --test rate --count 1 --hold 600 >/dev/null 2>&1 &
		await conns "any(.conns[]; .state == \"up\")"'
	for _ in 1 2 3; do
		on a 'cfg bench 192.0.2.2 --test rate --size 4K --depth 1 --conns 20 --seconds 3600 >/dev/null 2>&1 &
			await stats ".totals.messages_sent > $(counter messages_sent) + 100"'
		# The last packet of each SEND of several.
		on b 'tc filter add dev eth0 ingress protocol ip u32 match u8 2 0xff at 28 action drop; sleep 2'
		# The server may have lost the conns by now, and that ends the bench.
		on a 'pkill -KILL -f "^rdmaxport-cfg .*--conns" || true; await stats ".totals.host_conns == 1"'
		on b 'await stats ".totals.host_conns == 1"; tc filter delete dev eth0 ingress'
	done
	# From here on a conn must outlast the replacement of its queue.
	on b 'cfg reset loss_timeout_ms'
	# Only use lets it shrink, and that no faster than by half in each period.
	on a 'while sleep 0.2; do cfg ping 192.0.2.2 --count 30; done >/dev/null 2>&1 &
		echo $! >/tmp/pinger'
	on b 'stays_small() { for _ in {1..20}; do [ "$(counter shared_receives)" = 32 ] && sleep 0.5 || return; done; }
		patiently stays_small
		await conns "any(.conns[]; .profile == \"idle\" and .state == \"up\")"'
	on a 'kill "$(</tmp/pinger)"'
}
vm_test a_shared_queue_that_has_lost_buffers_is_replaced soak:6.12/rxe matrix:5.10/rxe

# In a guest. Of its memory, 96 MiB stay for the page cache, and most of that may be dirty.
crowd_memory() {
	mkdir /tmp/hog
	mount -t tmpfs -o size=100% hog /tmp/hog
	fallocate -l "$(awk '/^MemAvailable/ { print $2 - 98304 }' /proc/meminfo)K" /tmp/hog/pages
	sysctl -q vm.dirty_ratio=80 vm.dirty_background_ratio=70
}

# The pages that fill the client can be freed only by the link that has to be made.
a_client_full_of_dirty_pages_reconnects() {
	on_both 'start heartbeat_ms=1000 loss_timeout_ms=600000 buffer_size=1M'
	on b "insmod $EXAMPLES/ramdisk/ramdisk_server.ko size_mb=80"
	on a "insmod $EXAMPLES/ramdisk/ramdisk_client.ko address=192.0.2.2
		$(declare -f crowd_memory); crowd_memory"
	cut_rails 0 1
	on a '(dd if=<(yes) of=/dev/netram bs=1M count=80 iflag=fullblock conv=fsync status=none
			touch /tmp/written) >/dev/null 2>&1 &
		is_full() { awk "/^(Dirty|Writeback):/ { kib += \$2 } END { exit kib < 40000 }" /proc/meminfo; }
		patiently is_full
		await stats ".totals.connect_failures >= $(counter connect_failures) + 3"'
	mend_rails 0 1
	on a 'for mib in 20 40 60; do await stats ".totals.rdma_bytes_served > $mib * 1048576"; done'
	on a 'patiently test -e /tmp/written; rm /tmp/written
		dd if=/dev/netram iflag=direct bs=1M skip=79 status=none | cmp - <(yes | head -c 1M)
		rmmod ramdisk_client; umount /tmp/hog; rmdir /tmp/hog
		sysctl -q vm.dirty_ratio=20 vm.dirty_background_ratio=10'
	on b 'rmmod ramdisk_server'
}
vm_test a_client_full_of_dirty_pages_reconnects 6.12/rxe
