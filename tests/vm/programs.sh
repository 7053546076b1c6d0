# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# Programs as peers: rdmaxport_user.ko, the library, and examples/programs.

# programs_start [SETTING...]: the device is as udev's rule leaves it.
programs_start() {
	on_both "start $*"'; let_members_in'
}

programs_keep_the_rules() {
	programs_start receive_buffers=32
	on a 'member user-check rules 192.0.2.1
		parameters=/sys/module/rdmaxport_user/parameters
		echo 8 >$parameters/max_conns; echo 20 >$parameters/max_queued_mb
		member user-check limits 192.0.2.1
		exits 1 "needs the group rdmaxport" setpriv --reuid 1001 --regid 1001 --clear-groups \
			hello-client 192.0.2.2
		no_page_is_pinned'
}
vm_test programs_keep_the_rules quick:6.12/rxe 5.10/rxe 7.3/rxe debug/rxe debug/rxe-smp arm64/rxe

the_library_keeps_its_word() {
	programs_start
	on a 'member user-check library 192.0.2.1; member user-check endings 192.0.2.1; no_page_is_pinned'
}
vm_test the_library_keeps_its_word 6.12/rxe 5.10/rxe debug/rxe soak:debug/siw soak:debug/rxe-smp soak:7.3/rxe \
	soak:arm64/rxe

# A member may pin 8 MiB.
the_usual_limits_hold_up_no_program() {
	programs_start
	on a 'limit=/sys/module/rdmaxport_user/parameters/max_queued_mb
		member user-check large 192.0.2.1 '"$(by_soak 17 32)"'
		echo 40 >$limit; member user-check silent 192.0.2.1
		echo 2 >$limit; member user-check full 192.0.2.1
		no_page_is_pinned'
}
vm_test the_usual_limits_hold_up_no_program 6.12/rxe soak:debug/rxe

signals_come_through() {
	programs_start heartbeat_ms=500
	on a 'user-check signals 192.0.2.1'
}
vm_test signals_come_through 6.12/rxe soak:5.10/rxe soak:7.3/rxe

# Guest a boots with a clock that counts instructions, so the host's load plays no part.
a_cancel_costs_the_same_in_a_long_queue() {
	guest_stop a
	counting boot_guests a
	on a 'start; let_members_in; member user-check cancels 192.0.2.1 32000; clean_up'
	expect_quiet_kernels
	guest_stop a
	boot_guests a
}
vm_test a_cancel_costs_the_same_in_a_long_queue soak:6.12/rxe matrix:5.10/rxe

# A close waits a second for a silent peer, so in turn they would take until the links have failed.
a_killed_daemon_does_not_wait_for_each_peer() {
	programs_start heartbeat_ms=10000
	on b 'daemon user-check 7487 hold any'
	on a 'member user-check be-held 192.0.2.2 40 >/dev/null 2>&1 &
		await conns "[.conns[] | select(.state == \"up\")] | length == 40"'
	cut_rails 0 1
	on b 'pid=$(pgrep -x user-check); kill -KILL $pid; timeout 10 tail -s 0.1 --pid $pid -f /dev/null
		daemon user-check 7487 hold any; daemons_end'
	mend_rails 0 1
	on a 'pkill -x user-check; await conns ".conns == []"'
}
vm_test a_killed_daemon_does_not_wait_for_each_peer soak:6.12/rxe matrix:5.10/rxe

a_client_goes_on_when_its_server_is_back() {
	programs_start
	on b 'daemon hello-server 7480'
	on a '{ member hello-many 192.0.2.2 '"$(by_soak 10000 200000)"' >/tmp/said 2>&1; touch /tmp/over; } >/dev/null &
		await stats ".totals.calls_sent > 0"; pkill -STOP -x hello-many'
	on b 'pkill -KILL -x hello-server; await conns ".conns == []"; daemon hello-server 7480'
	on a 'pkill -CONT -x hello-many; patiently test -e /tmp/over; rm /tmp/over
		contains "$(</tmp/said)" "the peer has crashed"; contains "$(</tmp/said)" "0000 greetings on 2 conns"'
	on b 'await conns ".conns == []"; daemons_end'
}
vm_test a_client_goes_on_when_its_server_is_back 6.12/rxe

programs_and_modules_say_hello() {
	programs_start
	on b "insmod $EXAMPLES/hello/hello_server.ko; insmod $EXAMPLES/ramdisk/ramdisk_server.ko size_mb=2"
	on a 'equal "$(member hello-client 192.0.2.2)" "hello, world"
		member user-check disk 192.0.2.2 14
		daemon hello-server 7480'
	on b "rmmod hello_server ramdisk_server; insmod $EXAMPLES/hello/hello_client.ko address=192.0.2.1"'
		contains "$(dmesg | tail)" "192.0.2.1 says \"hello, world\""; rmmod hello_client
		equal "$(member hello-client 192.0.2.1)" "hello, world"'
	on a 'await conns ".conns == []"; daemons_end'
}
vm_test programs_and_modules_say_hello quick:6.12/rxe 5.10/rxe debug/siw arm64/rxe-to-x86 'soak:arm64/*'

programs_outlast_cut_rails() {
	local rail

	programs_start rails=rxe0,rxe1 heartbeat_ms=500
	on b 'daemon user-check 7485 serve any'
	on a '{ member user-check send 192.0.2.2 1000000 >/tmp/sent 2>&1; touch /tmp/over; } >/dev/null &
		await conns ".conns[0].process == \"user-check\""
		cfg conns --json | holds ".conns[0].pid == $(pgrep -x user-check)"
		cfg conns | grep -F "process user-check ($(pgrep -x user-check))"'
	for rail in 0 1; do
		all_conns_use '["rxe0", "rxe1"]'
		cut_rails "$rail"
		all_conns_use "[\"rxe$((1 - rail))\"]"
		on a 'await stats ".totals.calls_sent > $(counter calls_sent) + 7"'
		mend_rails "$rail"
	done
	on a 'pkill -x user-check; patiently test -e /tmp/over; rm /tmp/over
		holds ".calls > 10 and .failovers >= 2" </tmp/sent'
	on b daemons_end
}
vm_test programs_outlast_cut_rails 6.12/rxe soak:arm64/rxe-to-x86

# The loop device counts the flushes that reach it.
the_daemons_disk_survives_a_cut_rail() {
	programs_start rails=rxe0,rxe1 heartbeat_ms=500
	on b 'modprobe -a loop ext4; truncate -s 64M /tmp/below; mkfs.ext4 -q /tmp/below
		mkdir /tmp/store; mount -o loop,commit=3600,noinit_itable /tmp/below /tmp/store
		truncate -s 32M /tmp/store/disk; chown 1000 /tmp/store/disk; sync
		daemon netramd 7481 /tmp/store/disk
		exits 1 "another process may be serving it" member timeout 20 netramd /tmp/store/disk 7490'
	on a "insmod $EXAMPLES/ramdisk/ramdisk_client.ko address=192.0.2.2"'
		equal "$(</sys/block/netram/queue/write_cache) $(</sys/block/netram/queue/fua)" "write back 1"'
	syncs_after '' 0
	syncs_after conv=fdatasync 1
	syncs_after oflag=dsync 1

	# Four writers would have the daemon pin more than it may.
	on b 'prlimit --memlock=1500000 --pid "$(pgrep -x netramd)"'
	on a 'head -c 4M /dev/urandom >/tmp/written
		seq 0 3 | xargs -P 4 -I N dd if=/tmp/written of=/dev/netram bs=1M count=1 skip=N seek=N oflag=direct status=none
		cmp -n 4M /tmp/written /dev/netram; rm /tmp/written'

	on a 'modprobe ext4; mkfs.ext4 -q /dev/netram; mkdir /tmp/disk; mount /dev/netram /tmp/disk'
	cut_under_load 0 'fio_round /tmp/disk/file'
	cut_under_load 1 'fio_round /tmp/disk/file'
	on a 'umount /tmp/disk; rmdir /tmp/disk; fsck.ext4 -fn /dev/netram; rmmod ramdisk_client'
	on b 'await conns ".conns == []"; daemons_end; fsck.ext4 -fn /tmp/store/disk
		umount /tmp/store; rm -r /tmp/store /tmp/below'
}
vm_test the_daemons_disk_survives_a_cut_rail 6.12/rxe

# syncs_after DD-OPTION 0|1: whether a write with that option flushes the daemon's own disk.
syncs_after() {
	local before flushes='awk "{ print \$16 }" /sys/block/loop0/stat'

	before=$(on b "$flushes")
	on a "dd if=/dev/urandom of=/dev/netram bs=8K count=1 oflag=direct $1 status=none"
	equal "$(($(on b "$flushes") > before))" "$2"
}

# Later kernels refuse such a pin by themselves.
no_device_writes_to_a_file() {
	programs_start
	on a 'modprobe -a loop ext4; borrow trixie mke2fs; truncate -s 16M /tmp/below
		/run/bin/mke2fs -q -t ext4 -O ^orphan_file /tmp/below; mkdir /tmp/disk; mount -o loop /tmp/below /tmp/disk
		(cd /tmp/disk; user-check files 192.0.2.1); no_page_is_pinned
		umount /tmp/disk; rm -r /tmp/disk /tmp/below'
}
vm_test no_device_writes_to_a_file 5.10/rxe 6.1/rxe 7.3/rxe

# mlx5 would register memory for a READ that has over three pieces. Here only the five grants do.
a_huge_page_is_one_piece() {
	programs_start nic=mlx5
	on a 'echo 3 >/proc/sys/vm/nr_hugepages; member user-check huge 192.0.2.1; no_page_is_pinned
		equal "$(</sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages)" 3; echo 0 >/proc/sys/vm/nr_hugepages
		cfg stats --json | holds ".totals.registrations == 5"'
}
vm_test a_huge_page_is_one_piece 6.12/rxe

killed_programs_leave_nothing() {
	programs_start
	on b 'daemon user-check 7485 serve any'
	on a "member user-check kills 192.0.2.2 $(by_soak 30 200)"'
		member user-check send 192.0.2.2 7 | holds ".calls == 7"
		no_page_is_pinned'
	on b 'await conns ".conns == []"; daemons_end'
}
vm_test killed_programs_leave_nothing debug/rxe soak:arm64/rxe

random_requests_break_nothing() {
	programs_start receive_buffers=16
	on a "for seed in $(by_soak 1 '1 2 3 4 5 6'); do member user-check fuzz 192.0.2.1 \$seed; done
		no_page_is_pinned"
}
vm_test random_requests_break_nothing debug/rxe debug/rxe-smp soak:arm64/rxe

# Only the first failure of each run is forced, so a run may also go on and pass.
any_call_may_fail_for_a_program() {
	programs_start
	on b "insmod $EXAMPLES/ramdisk/ramdisk_server.ko size_mb=2"
	on a 'countdown=/sys/module/rdmaxport/parameters/fail_nth
		for ((nth = 1; ; nth++)); do
			echo $nth >$countdown
			user-check disk 192.0.2.2 1 2>/tmp/said || [ "$(<$countdown)" = 0 ] || fail "$(</tmp/said)"
			[ "$(<$countdown)" = 0 ] || break
		done
		[ "$nth" -gt 1 ] || fail "no fault point was reached"
		echo 0 >$countdown; note "$((nth - 1)) failures"; no_page_is_pinned'
	on b 'rmmod ramdisk_server'
}
vm_test any_call_may_fail_for_a_program soak:debug/rxe
