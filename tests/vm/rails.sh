# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# Two rails, and what can happen to them. Nothing may be lost, and both end in use again.

# two_rails [SETTING...]: starts traffic on both.
two_rails() {
	on_both "start rails=\${LAB_PROVIDER}0,\${LAB_PROVIDER}1 heartbeat_ms=500 $*"
	on a 'traffic_start 192.0.2.2 --size 128K; both_rails_carry'
}

# Each rail is cut in turn, so the one that carries the ordered stream is among them.
a_rail_goes_silent() {
	local rail

	two_rails
	for rail in 0 1; do
		cut_rails "$rail"
		on a "links_carry \${LAB_PROVIDER}$((1 - rail))"
		mend_rails "$rail"
		on a both_rails_carry
	done
	on a 'traffic_end ".failovers >= 2 and .calls > 0"'
}
vm_test a_rail_goes_silent quick:6.12/rxe debug/siw soak:debug/rxe soak:5.10/rxe soak:arm64/rxe{,-to-x86}

# A ping is answered at once and followed at once by the next, so the cut must take one or its reply.
# Large messages may leave nothing to send again, since all of them can be waiting for their data.
what_a_silent_rail_has_lost_is_sent_again() {
	local rail

	on_both 'start rails=${LAB_PROVIDER}0,${LAB_PROVIDER}1 heartbeat_ms=500'
	on a 'cfg ping 192.0.2.2 --count 1000000000 --seconds 3600 --timeout "$PATIENCE" >/dev/null 2>&1 &
		await conns "[.conns[].links[].device] | sort == [\"${LAB_PROVIDER}0\", \"${LAB_PROVIDER}1\"]"
		await stats ".totals.messages_received > 10"'
	rail=$(ordered_rail a)
	cut_rails "$rail"
	on a 'await stats ".totals.failovers > 0"
		await stats ".totals.messages_received > $(counter messages_received) + 10"'
	[ $(($(on a 'counter messages_replayed') + $(on b 'counter messages_replayed'))) -gt 0 ] ||
		fail "neither end has sent anything again"
	mend_rails "$rail"
}
vm_test what_a_silent_rail_has_lost_is_sent_again quick:6.12/rxe debug/siw soak:debug/rxe soak:5.10/rxe \
	arm64/rxe-to-x86 soak:arm64/rxe

a_cable_is_pulled() {
	two_rails
	on_both guard_rdma_cm
	guest_monitor a 'set_link nic0 off'
	on a 'links_carry rxe1'
	guest_monitor a 'set_link nic0 on'
	on a 'both_rails_carry; traffic_end ".failovers >= 1"'
}
vm_test a_cable_is_pulled 6.12/rxe

a_netdev_is_taken_down() {
	two_rails
	on_both guard_rdma_cm
	on b 'ip link set eth1 down'
	on a 'links_carry rxe0'
	on b 'ip link set eth1 up'
	on a 'both_rails_carry; traffic_end ".failovers >= 1"'
}
vm_test a_netdev_is_taken_down 7.3/rxe

a_device_is_deleted_and_added_again() {
	two_rails
	on a 'rdma link delete rxe0; links_carry rxe1; rail_device 0; both_rails_carry'
	on b 'rdma link delete rxe1'
	on a 'links_carry rxe0'
	on b 'rail_device 1'
	on a 'both_rails_carry; traffic_end ".failovers >= 2"'
}
vm_test a_device_is_deleted_and_added_again debug/rxe

an_address_moves_to_another_gid_index() {
	two_rails
	on_both guard_rdma_cm
	on a 'index=$(cfg conns --json | jq ".conns[0].links[] | select(.rail == 0).gid_index")
		ip address delete 192.0.2.1/24 dev eth0
		links_carry rxe1
		# If anything still held the GID, its slot could not be used again.
		ip address add 2001:db8:9::1/64 dev eth0 nodad
		await devices "any(.ports[].gids[]; .gid == \"2001:db8:9::1\" and .index == $index)"
		ip address add 192.0.2.1/24 dev eth0
		both_rails_carry
		cfg conns --json | holds "any(.conns[0].links[]; .address == \"192.0.2.1\" and .gid_index != $index)"'

	# The server's address changes, so the client can learn it only from the other rail.
	on b 'ip address delete 198.51.100.2/24 dev eth1; ip address add 198.51.100.22/24 dev eth1'
	on a 'await conns "any(.conns[0].links[]; .peer == \"198.51.100.22:7471\")"
		both_rails_carry; traffic_end ".failovers >= 1"'
	on_both 'clean_up; restore_rail 0; restore_rail 1'
}
vm_test an_address_moves_to_another_gid_index debug/rxe

both_rails_are_cut_for_ten_seconds() {
	two_rails
	cut_rails 0 1
	on_both 'sleep 10; await conns ".conns[0].state == \"down\""'
	mend_rails 0 1
	on a 'both_rails_carry; traffic_end ".max_stall_ms >= 9000"'
}
vm_test both_rails_are_cut_for_ten_seconds debug/rxe

packets_are_lost_and_reordered() {
	on_both 'for rail in 0 1; do tc qdisc replace dev "eth$rail" root netem limit 10000; done'
	tolerate_warning "$RXE_COMPLETER"
	two_rails ack_timeout=15
	on_both 'for rail in 0 1; do
			tc qdisc change dev "eth$rail" root netem limit 10000 loss 1% delay 1ms reorder 99%
		done'
	on a 'before=$(device_counter rxe0 out_of_seq_request); sleep 10
		await stats ".totals.rdma_bytes_fetched > $(counter rdma_bytes_fetched) + 1048576"
		[ "$(device_counter rxe0 out_of_seq_request)" -gt "$before" ]'
	on_both 'for rail in 0 1; do tc qdisc change dev "eth$rail" root netem limit 10000 delay 0; done'
	on a 'both_rails_carry; traffic_end true'
	on_both 'clean_up; plain_queue 0; plain_queue 1'
}
vm_test packets_are_lost_and_reordered 6.12/rxe

# Rail 0 is a bond of its wire and the spare one, and the first is pulled.
a_bond_fails_over() {
	local guest

	on_both 'rdma link delete rxe0; ip address flush dev eth0
		ip link add bond7 mtu 4200 type bond mode active-backup miimon 100
		for member in eth0 eth2; do
			ip link set "$member" down
			ip link set "$member" master bond7
		done
		ip link set bond7 up; rail_addresses 0 bond7; rail_device 0 bond7'
	two_rails
	on_both 'equal "$(cat /sys/class/net/bond7/bonding/active_slave)" eth0; guard_rdma_cm'
	for guest in a b; do
		guest_monitor "$guest" 'set_link nic0 off'
	done
	on_both 'until [ "$(cat /sys/class/net/bond7/bonding/active_slave)" = eth2 ]; do sleep 0.1; done'
	on a 'both_rails_carry; both_rails_carry; traffic_end true'

	for guest in a b; do
		guest_monitor "$guest" 'set_link nic0 on'
	done
	on_both 'clean_up; rdma link delete rxe0; ip link delete bond7; rail_up 0'
}
vm_test a_bond_fails_over 6.12/rxe

a_late_or_renamed_device_is_picked_up() {
	on a 'start rails=rxe0,spare; contains "$(dmesg | tail -n 3)" "waiting, because no device matches"'
	on b 'start rails=rxe0,rxe1'
	on a 'traffic_start 192.0.2.2 --size 64K; links_carry rxe0
		await conns ".conns[0].problem // \"\" | contains(\"rail 1: no device matches\")"
		rdma dev set rxe1 name spare
		links_carry rxe0 spare
		await conns ".conns[0].problem == null"
		traffic_end ".failovers == 0"
		rdma dev set spare name rxe1'
}
vm_test a_late_or_renamed_device_is_picked_up debug/rxe

ports_in_one_subnet_keep_to_their_wires() {
	on_both 'ip address flush dev eth1 scope global; ip address add "192.0.2.1$LAB_HOST/24" dev eth1
		sysctl -q net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2'
	two_rails
	on a 'cfg conns --json | holds "[.conns[0].links[] | .address + \" \" + .peer] | sort ==
			[\"192.0.2.1 192.0.2.2:7471\", \"192.0.2.11 192.0.2.12:7471\"]"
		traffic_end true'
	on_both 'clean_up; restore_rail 1; sysctl -q net.ipv4.conf.all.arp_{ignore,announce}=0'
}
vm_test ports_in_one_subnet_keep_to_their_wires 6.12/rxe debug/rxe

only_shared_fabrics_are_joined() {
	on a 'start rails=rxe0/1/1,rxe1/1/2'
	on b 'start rails=rxe0/1/3,rxe1/1/4'
	on a 'exits 1 "the rails of this host are on 1, 2, and those of the peer on 3, 4" cfg ping 192.0.2.2'
	on b 'cfg set rails=rxe0/1/3,rxe1/1/2'
	on a 'traffic_start 192.0.2.2 --size 64K; links_carry rxe1'
	on b 'cfg set rails=rxe0/1/1,rxe1/1/2'
	on a 'both_rails_carry; cfg set rails=rxe0/1/1; links_carry rxe0; traffic_end ".failovers == 0"'
}
vm_test only_shared_fabrics_are_joined debug/rxe

each_policy_spreads_its_own_way() {
	two_rails
	on a 'for policy in round-robin nearest least-loaded; do
			cfg set "rail_policy=$policy"
			both_rails_carry
		done'
	# What comes to a is its own fetches, and the replies that b spreads.
	on_both 'cfg set rail_policy=first-fit'
	on a 'links_carry_only rxe0
		cfg conns --json | holds "[.conns[0].links[] | select(.ordered).device] == [\"rxe0\"]"'
	cut_rails 0
	on a 'links_carry rxe1'
	mend_rails 0
	on a 'await conns "[.conns[0].links[] | select(.ordered).device] == [\"rxe0\"]"
		links_carry_only rxe0; traffic_end true'
}
vm_test each_policy_spreads_its_own_way debug/rxe

# At depth 1 only one message is in flight, so bytes on both links are stripes of the same ones.
large_data_is_striped() {
	on_both 'start rails=rxe0,rxe1'
	on a 'cfg bench 192.0.2.2 --test bandwidth --size 8M --depth 1 --seconds 3600 >/dev/null &'
	on b 'await conns "[.conns[].links[].bytes_fetched] | length == 2 and
		min > 0 and any(.[]; . % 8388608 != 0) and add > 16777216 and max < 3 * min"'
}
vm_test large_data_is_striped quick:6.12/rxe soak:debug/rxe soak:5.10/rxe

a_rail_can_have_several_links() {
	on_both 'start rails=rxe0,rxe1 heartbeat_ms=500'
	on a 'cfg set links_per_rail=2; traffic_start 192.0.2.2 --size 128K; links_carry rxe0 rxe0 rxe1 rxe1'
	cut_rails 0
	on a 'links_carry rxe1 rxe1'
	mend_rails 0
	on a 'links_carry rxe0 rxe0 rxe1 rxe1; cfg reset links_per_rail; both_rails_carry; traffic_end true'
}
vm_test a_rail_can_have_several_links debug/rxe

a_dead_first_address_does_not_matter() {
	on_both start
	cut_rails 0
	on a 'verify_passes true 192.0.2.2 198.51.100.2 --count 20 --size 16K'
	mend_rails 0
}
vm_test a_dead_first_address_does_not_matter debug/rxe

a_move_that_fails_leaves_traffic_where_it_is() {
	on_both start
	cut_rails 1
	on a 'cfg set device=rxe0; traffic_start 192.0.2.2 198.51.100.2 --size 16K
		exits 1 "stays on its old link: cannot link to" cfg set device=rxe1
		cfg conns --json | holds ".conns[0] | .problem != null and
			[.links[] | .device, .stale] == [\"rxe0\", true]"
		await stats ".totals.messages_received > $(counter messages_received)"'
	mend_rails 1
	on a 'links_carry rxe1; traffic_end ".failovers == 0"'
}
vm_test a_move_that_fails_leaves_traffic_where_it_is debug/rxe

the_loss_timeout_ends_a_conn() {
	two_rails
	on_both 'cfg set loss_timeout_ms=2000'
	cut_rails 0 1
	on a 'traffic_result | holds "(.error | startswith(\"no link for 2000 ms\")) and
		.submitted == (.done | add)"'
	on b 'await conns ".conns == []"'
	mend_rails 0 1
}
vm_test the_loss_timeout_ends_a_conn debug/rxe

# The server holds what it gets, so at the reboot some messages are with it and some wait here.
a_peer_reboots() {
	on_both 'start rails=rxe0,rxe1 heartbeat_ms=500 loss_timeout_ms=never'
	on a 'traffic_start 192.0.2.2 --size 8K --hold 600 --depth 1024
		await stats ".totals.window_waits > 0"'
	guest_stop b
	boot_guests b
	on b 'start rails=rxe0,rxe1'
	on a 'traffic_result | holds "(.error | contains(\"the peer has restarted\")) and
		.submitted == (.done | add) and .done.in_doubt > 0 and .done.unsent > 0 and
		.done.ok + .done.in_doubt == $(counter messages_sent)"
		verify_passes true 192.0.2.2 --count 20 --size 8K'
}
vm_test a_peer_reboots debug/rxe

# SOAK_FAULTS=1000 makes this the long soak.
forced_faults_lose_nothing() {
	local faults=${SOAK_FAULTS:-$(by_soak 30 300)} seed=${SOAK_SEED:-1} total=0 a b

	on_both 'start rails="${LAB_PROVIDER}0,${LAB_PROVIDER}1" log_level=error'
	[ "$LAB_PROVIDER" = siw ] || on b 'cfg set srq=on'
	# On 5.10 a conn with faults is up too briefly for traffic_start to see it.
	[ "$LAB_KERNEL" = 5.10 ] || on_both "force_faults $seed 12 150 80"
	on a "traffic_start 192.0.2.2 --size 128K --seed $seed"
	[ "$LAB_KERNEL" != 5.10 ] || on_both "force_faults $seed 12 150 80"
	while [ "$total" -lt "$faults" ]; do
		sleep 2
		a=$(on a '[ ! -e /tmp/traffic.over ] || fail "$(traffic_result)"; forced_faults')
		b=$(on b forced_faults)
		total=$((${a// /+} + ${b// /+}))
	done
	on_both 'force_faults 0 0 0 0'
	on a 'both_rails_carry; traffic_end ".failovers > 0 and .calls > 0"'
	note "faults in handshake, send and bulk: $a on a, $b on b; $(on a 'jq .sent /tmp/traffic.json') messages"
	on_both 'equal "$(counter protocol_errors) $(counter rnr_errors)" "0 0"'
}
vm_test forced_faults_lose_nothing 'debug/*'

# Callbacks of each kind in turn take 4 s in all, which is twice what a link may be silent for.
a_busy_consumer_is_no_dead_rail() {
	on_both 'start rails=rxe0,rxe1 heartbeat_ms=500'
	on b test_peer
	on a 'test_peer address=192.0.2.2'
	on_both 'rmmod rdmaxport_peer; cfg stats --json | holds ".totals | .failovers == 0 and .callbacks_deferred > 0"'
}
vm_test a_busy_consumer_is_no_dead_rail 6.12/rxe
