# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# Peers that break the rules, calls that fail, and teardown at the worst time.

a_bad_peer_ends_only_its_own_conn() {
	local violations

	on a start
	# At first no handshake times out, however slow the guests are.
	on b 'start heartbeat_ms=60000'
	on a 'traffic_start 198.51.100.2 --size 4K --depth 1'
	violations=$(on a 'rogue 192.0.2.2 rules')
	on b 'cfg set heartbeat_ms=3000'
	on a 'rogue 192.0.2.2 stall
		exits 255 RDMA_CM_EVENT_REJECTED rping -c -a 192.0.2.2 -p 7471 -C 1
		exits 1 "Unexpected CM event" ib_send_bw -R -d rxe0 -p 7471 192.0.2.2'
	on b "cfg stats --json | holds '.totals | .protocol_errors == $violations and .links_refused == 1 and
		.handshakes_expired >= 3'"
	on a 'traffic_end ".failovers == 0"'
	note "$violations violations"
}
vm_test a_bad_peer_ends_only_its_own_conn 6.12/rxe soak:debug/rxe

a_silent_flood_keeps_nobody_out() {
	local count

	count=$(by_soak 200 5000)
	on a start
	on b 'start heartbeat_ms=60000'
	on a "touch /tmp/flooding; rm -f /tmp/flood; { rogue 192.0.2.2 flood $count /tmp/flooding >/tmp/flood 2>&1 || true; } &"
	on b 'await stats ".totals.handshakes_refused > 0"'
	on a 'verify_passes true 198.51.100.2 --count 3 --size 4K'
	on b "count=$count most=0 ended=0"'
		while [ $((ended + 64)) -lt $count ] || [ $most = 0 ]; do
			read -r conns bytes ended < <(cfg stats --json --profile none |
				jq -r ".totals | [.host_conns, .memory_bytes, .handshakes_refused + .connect_failures] | @tsv")
			[ $conns -le 129 ] && [ $bytes -le $((24 << 20)) ] || fail $conns conns have $bytes bytes
			most=$((bytes > most ? bytes : most)); sleep 3
		done
		note at most $((most >> 10)) KiB'
	on a 'rm /tmp/flooding; patiently test -s /tmp/flood; read -r taken refused </tmp/flood
		[ "$taken" -ge 64 ] && [ "$refused" -gt 0 ] || fail "$(cat /tmp/flood)"
		note "$taken requests were answered, and $refused refused"'
	on b 'await stats ".totals | .host_conns + .memory_bytes == 0"'
}
vm_test a_silent_flood_keeps_nobody_out 6.12/rxe soak:debug/rxe

a_responder_gives_out_half_of_the_memory_at_most() {
	on b start
	on a 'equal "$(rogue 192.0.2.2 hoard)" 3'
	on b 'equal "$(counter requests_refused)" 1'
}
vm_test a_responder_gives_out_half_of_the_memory_at_most debug/rxe

any_call_may_fail_in_a_conn() {
	local step srq=off

	step=$(by_soak 23 1)
	[ "$LAB_PROVIDER" = siw ] || srq="off on"
	GUEST_TIMEOUT=$(by_soak "$GUEST_TIMEOUT" 7200) on a "add_key one 1; start key=one log_level=error
		for srq in $srq; do
			cfg set srq=\$srq; stress first=$((1 + ${SOAK_SEED:-0} % step)) step=$step
		done"
}
vm_test any_call_may_fail_in_a_conn debug/rxe soak:debug/siw

any_call_may_fail_in_loads_and_commands() {
	on a 'modules=$LAB_PRODUCT/modules nth=/sys/module/rdmaxport/parameters/fail_nth
		add_key one 1
		for ((n = 1; ; n++)); do
			! insmod "$modules/rdmaxport.ko" fail_nth=$n key=one device=rxe0 2>/dev/null || {
				left=$(<$nth); rmmod rdmaxport; [ "$left" = 0 ] || break; }
		done
		note "load: $((n - 1)) failures"
		insmod "$modules/rdmaxport.ko"
		with_each_failure insmod "$modules/rdmaxport_diag.ko"
		with_each_failure insmod "$modules/rdmaxport_ceph.ko" destinations=203.0.113.1
		with_each_failure cfg serve
		equal "$(cfg get dscp)" auto
		with_each_failure cfg set dscp=10 key=one
		equal "$(cfg get dscp) $(cfg get key)" "10 one"'
}
vm_test any_call_may_fail_in_loads_and_commands soak:debug/rxe

# Nothing here is sent to another guest, so only one is busy.
everything_races_on_two_cpus() {
	on a "equal \$(nproc) 2; start log_level=error; guard_rdma_cm
		stress seconds=120 >/tmp/stress.log 2>&1 &
		racing=\$!"'
		race() { while kill -0 $racing 2>/dev/null; do "$@" >/dev/null 2>&1 || true; echo >>/tmp/raced.$1; done; }
		change() { cfg set dscp=$((RANDOM % 64)) srq=$([ $((RANDOM % 2)) = 0 ] && echo on || echo off); cfg conns; }
		remove() { sleep 8; rdma link delete rxe0; rail_device 0; }
		namespace() { unshare --net sh -c "rdmaxport-cfg serve; rdmaxport-cfg serve --stop
			timeout -s KILL 2 rdmaxport-cfg ping 192.0.2.2"; }
		race change & others=($!)
		race remove & others+=($!)
		race namespace & others+=($!)
		wait $racing || fail "$(cat /tmp/stress.log)"
		wait "${others[@]}"; cat /tmp/stress.log
		note $(cd /tmp; grep -c "" raced.*; rm raced.*)
		await stats ".totals | .host_conns + .memory_bytes == 0"'
}
vm_test everything_races_on_two_cpus soak:debug/rxe-smp

loads_and_unloads_under_requests() {
	on b "load_product
		while sleep 0.5; do cfg ping 192.0.2.1 --timeout 3000 --count 1000000000 || true; done >/dev/null 2>&1 &
		echo \$! >/tmp/pinger"
	GUEST_TIMEOUT=7200 on a "for _ in \$(seq 100); do load_product; cfg serve >/dev/null; unload_product; done"
	on b 'kill "$(</tmp/pinger)"'
}
vm_test loads_and_unloads_under_requests soak:debug/rxe-smp
