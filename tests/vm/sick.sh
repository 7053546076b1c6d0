# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# Rails that are up, and are much worse than the other. These tests ask only where the traffic went.

# alerts_fire ALERT METRICS CALM-METRICS
alerts_fire() {
	root_install trixie trixie promtool
	in_root trixie /src/tests/tools/alerts '' "$3" "$1" "$2" '' "$3"
}

# is_left IMPAIRMENT: netem spoils both directions of the rail that has the messages.
is_left() {
	local rail sick ordered='[.conns[0].links[] | select(.ordered).rail]'

	on_both 'for rail in 0 1; do tc qdisc replace dev "eth$rail" root netem limit 10000; done
		start rails=rxe0,rxe1 heartbeat_ms=1000 ack_timeout=17'
	on a 'cfg ping 192.0.2.2 --seconds 3600 --count 1000000000 --timeout "$PATIENCE" >/dev/null 2>&1 &
		await conns ".conns[0].links | length == 2"'
	rail=$(on a "cfg conns --json | jq '${ordered}[0]'")
	on_both "tc qdisc change dev eth$rail root netem limit 10000 $1"
	on a "await conns '$ordered == [$((1 - rail))] and .conns[0].cause == \"sick_rail\" and
			[.conns[0].links[] | select(.sick).rail] == [$rail]'"
	on b "await conns '$ordered == [$((1 - rail))]'"
	[[ $1 != delay* ]] || on a "examine; found warning conn 'on rxe$rail port 1 is slow'
		contains \"\$(cfg conns)\" 'traffic keeps off it'"
	[[ $1 != delay* ]] || sick=$(on a 'cfg stats --prometheus')
	on_both "tc qdisc change dev eth$rail root netem limit 10000 delay 0"
	on a 'await conns ".conns[0] | .problem == null and all(.links[]; .sick | not)"'
	[[ $1 != delay* ]] || alerts_fire RdmaxportRailSick "$sick" "$(on a 'cfg stats --prometheus')"
	on_both 'clean_up; plain_queue 0; plain_queue 1'
}

# Guests that wait for a CPU are slow on both rails, so the delay is far above that.
a_slow_rail_is_left() {
	is_left 'delay 100ms'
}
vm_test a_slow_rail_is_left debug/rxe

a_lossy_rail_is_left() {
	tolerate_warning "$RXE_COMPLETER"
	is_left 'loss 5%'
}
vm_test a_lossy_rail_is_left debug/rxe

# Each deregistration is held until the test lets it go, so a failover that needed one would stall.
failover_does_not_wait_for_firmware() {
	two_rails
	on_both 'echo 1 >/sys/module/rdmaxport/parameters/dereg_waits'
	cut_rails 0
	on a 'links_carry rxe1
		await stats ".totals.messages_released > $(counter messages_released) + 200"'
	on_both 'echo 0 >/sys/module/rdmaxport/parameters/dereg_waits'
	mend_rails 0
	on a 'both_rails_carry; traffic_end ".failovers >= 1"'
}
vm_test failover_does_not_wait_for_firmware debug/rxe

# A link in use is always waiting for something, so it meets each pause, and an idle link meets few.
pauses_of_a_host_are_not_blamed_on_a_rail() {
	two_rails
	on_both 'cfg set rail_policy=first-fit'
	on a 'pause_often() {
			for _ in {1..40}; do
				sleep 0.1
				end=$((${EPOCHREALTIME/./} + 100000))
				while ((${EPOCHREALTIME/./} < end)); do :; done
			done
		}
		(chrt --fifo --pid 1 "$BASHPID"; pause_often)'
	on_both 'equal "$(counter links_avoided)" 0'
	on a 'traffic_end ".failovers == 0"'
}
vm_test pauses_of_a_host_are_not_blamed_on_a_rail debug/rxe
