# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# Messages between two hosts.

# verify's first messages have every size at which the transport changes its ways, and the largest.
# The test builds are slow with 64 MiB, and 6 already overfills a link.
every_size_arrives_both_ways() {
	local largest=$((64 << 20)) count=80

	[ "$(test_build "$LAB_KERNEL")" = n ] || largest=$(($(by_soak 6 64) << 20))
	on_both start
	on a "verify_passes '.sent == 40 and .largest == $largest and .failovers == 0' \
			192.0.2.2 --count 20 --size $largest --seed 1
		verify_passes '.sent == 2 * $count and .calls > 0' '[2001:db8::2]:7471' --count $count --size 300K --seed 2"
	# Large data went by READ and WRITE, with keys that the peer ended.
	on_both 'cfg stats --json | holds ".totals | .rdma_bytes_served > '$largest' and
		.rdma_bytes_placed > 0 and .remote_invalidations > 0 and .eager_bytes_sent > 0 and
		.first_grants > .first_grants_unused and
		.inline_bytes_sent <= 4096 * (.messages_sent + .replies_sent) and .rnr_errors + .protocol_errors == 0"'
}
vm_test every_size_arrives_both_ways quick:6.12/rxe '*' arm64/rxe-to-x86 'soak:arm64/*'

# The other tests on these targets would also pass if all pages had 4 KiB.
the_guests_have_the_pages_of_their_target() {
	local sizes='16384 16384'

	[[ $TARGET != *-to-x86 ]] || sizes='16384 4096'
	[[ $TARGET != *-from-x86 ]] || sizes='4096 16384'
	equal "$(on_both getconf PAGESIZE | xargs)" "$sizes"
}
vm_test the_guests_have_the_pages_of_their_target arm64/rxe arm64/rxe-to-x86 soak:arm64/rxe-from-x86

small_messages_share_sends() {
	on_both start
	on a 'cfg ping 192.0.2.2 --json --count 20 | holds ".delivered == 20 and .rtt_us > 0"
		cfg bench 192.0.2.2 --json --test rate --count 20000 | holds ".delivered == 20000"
		cfg stats --json | holds ".totals | .frames_sent * 10 < .messages_sent"
		cfg bench 192.0.2.2 --json --test bandwidth --count 4 | holds ".bytes == 4194304"'
}
vm_test small_messages_share_sends quick:6.12/rxe 5.10/rxe soak:6.1/rxe debug/siw

a_receiver_that_holds_everything_only_slows_the_sender() {
	local samples rise

	on_both start
	# Samples are kept from the first full window until the first release.
	on b '{
		await stats ".totals.messages_received >= 64"
		while memory=$(kernel_memory); [ "$(counter messages_released)" = 0 ]; do
			echo "$memory"
			sleep 0.5
		done
	} >/tmp/samples &'
	on a 'verify_passes ".sent == 3000 and .failovers == 0" 192.0.2.2 --hold 10 --size 4K --count 1500
		[ "$(counter window_waits)" -gt 0 ]'

	mapfile -t samples < <(on b 'cat /tmp/samples')
	[ "${#samples[@]}" -ge 3 ] || fail "only ${#samples[@]} samples were taken during the hold"
	# It may fall, as the kernel frees what the test before has left.
	rise=$(printf '%s\n' "${samples[@]}" | awk 'NR == 1 || $1 < least { least = $1 }
		$1 - least > rise { rise = $1 - least } END { print rise + 0 }')
	note "the holder's kernel memory rose by at most $rise KiB"
	[ "$rise" -lt 1024 ] || fail "its memory grew: ${samples[*]}"
	on_both 'equal "$(counter rnr_errors)" 0
		equal "$(device_counter rxe0 rcvd_rnr_err) $(device_counter rxe0 send_rnr_err)" "0 0"'
}
vm_test a_receiver_that_holds_everything_only_slows_the_sender 6.12/rxe

# The same where a SEND with no receive would end the connection.
holding_is_safe_on_the_debug_kernel() {
	on_both start
	on a 'verify_passes ".failovers == 0" 192.0.2.2 --hold 10 --size 4K --count 530
		cfg stats --json | holds ".totals | .window_waits > 0 and .rnr_errors == 0"'
}
vm_test holding_is_safe_on_the_debug_kernel debug/siw

a_device_can_go_under_traffic() {
	on_both start
	on b 'cfg serve 192.0.2.2:7500'
	on a 'traffic_start 192.0.2.2:7500 --size 256K; links_carry "${LAB_PROVIDER}0"'

	# A listener that is bound to the device must let go of it, and find it again.
	on b 'rdma link delete "${LAB_PROVIDER}0"; await conns ".conns[0].state == \"down\""; rail_device 0'
	on a 'links_carry "${LAB_PROVIDER}0"
		rdma link delete "${LAB_PROVIDER}0"
		await conns ".conns[0].state == \"down\""'
	# Unloading with a conn that is down, and messages outstanding.
	on_both clean_up
	on a 'rail_device 0'
}
vm_test a_device_can_go_under_traffic 'debug/*' soak:{6.1,7.3}/rxe

failures_to_connect_say_why() {
	on_both start
	on a 'exits 1 "nothing is listening there" cfg ping 192.0.2.2:7999 --timeout 6
		exits 1 "192.0.2.77" cfg ping 192.0.2.77 --timeout 1'
	on b 'exits 1 "listening on port 7471 already" cfg serve
		exits 2 "no RDMA device of this host has 203.0.113.9" cfg serve 203.0.113.9:7500
		exits 1 "no responder has that address" cfg serve --stop :7500'
	on a 'traffic_start 192.0.2.2 --size 4K'
	on b 'cfg serve --stop'
	on a 'traffic_result | holds ".result == \"fail\" and .error == \"closed by the peer\""'
}
vm_test failures_to_connect_say_why 'debug/*'

an_mtu_black_hole_is_found_in_the_handshake() {
	on_both start
	# Like a switch with a small MTU: IP packets of 4096 bytes or more vanish.
	on b 'allow_filters
		tc filter add dev eth0 ingress protocol ip u32 match u16 0x1000 0x1000 at 2 action drop'
	on a 'exits 1 "the MTU" cfg ping 192.0.2.2 --timeout 4; equal "$(counter links_made)" 0'
	on b 'tc filter delete dev eth0 ingress'
}
vm_test an_mtu_black_hole_is_found_in_the_handshake 6.12/rxe

# tests/vm/drivers.sh shows what siw does to some of these first frames.
no_connect_takes_a_second_dial() {
	on_both start
	on a 'cfg bench 192.0.2.2 --conns 60 --count 1 --timeout "$PATIENCE" >/dev/null
		cfg stats --json | holds ".totals | .links_made == 60 and .handshakes_expired == 0"'
}
vm_test no_connect_takes_a_second_dial debug/siw

a_stock_program_is_refused() {
	on_both start
	on a 'exits 255 "RDMA_CM_EVENT_REJECTED" rping -c -a 192.0.2.2 -p 7471 -C 1
		verify_passes true 192.0.2.2 --count 20 --size 4K'
	on b 'equal "$(counter requests_refused)" 1'
}
vm_test a_stock_program_is_refused debug/rxe

tracepoints_follow_a_message() {
	on_both start
	on a 'cd /sys/kernel/tracing; echo >trace; echo 1 >events/rdmaxport/enable
		verify_passes true 192.0.2.2 --count 16 --size 64K
		for event in "conn_state: .*state=up" "link_state: .*state=dead" "send: .*head=4096 data=4096" \
			receive: "done: .*status=0" frame_in: frame_out: pull: grant:; do
			grep -q "rdmaxport_$event" trace || fail "no $event in the trace"
		done
		echo 0 >events/rdmaxport/enable'
}
vm_test tracepoints_follow_a_message quick:6.12/rxe soak:debug/rxe
