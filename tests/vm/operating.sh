# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# What an operator is told of a change, and of a host that is at work.

a_dry_run_says_what_a_change_then_does() {
	on_both start
	on a 'cfg set --profile cluster sl=1; traffic_start 192.0.2.2 --size 4K --depth 1
		before=$(cfg save -)
		cfg set dscp=26 --dry-run >/tmp/said
		grep -x "Profile default: dscp would change from auto to 26." /tmp/said
		grep -x "Profile cluster: dscp would change from auto to 26." /tmp/said
		grep -x "Conn 1 with 192.0.2.2:7471 would move to new links." /tmp/said
		cfg set -n -j log_level=info --profile cluster | holds ".conns == [] and
			.changes == [{profile: \"cluster\", key: \"log_level\", before: \"warn\", after: \"info\"}]"
		grep -v -e "^sl" <<<"$before" | sed "s/^ack_timeout.*/&\nallow = 10.0.0.0\/8/" >/tmp/new.conf
		cfg apply /tmp/new.conf --dry-run --json | holds "[.conns[] | [.conn, .effect, .cause]] ==
			[[1, \"drop\", \"not_allowed\"]] and [.changes[] | [.profile, .key, .after]] == [
			[\"default\", \"allow\", \"10.0.0.0/8\"], [\"cluster\", \"sl\", \"auto\"],
			[\"cluster\", \"allow\", \"10.0.0.0/8\"]]"
		exits 0 "conn 1 with 192.0.2.2:7471 would lose every link" cfg set allow=10.0.0.0/8 --dry-run
		equal "$(cfg save -)" "$before"
		equal "$(counter links_made)" 1

		exits 0 "conn 1 with 192.0.2.2:7471 loses every link" cfg set allow=10.0.0.0/8
		await conns ".conns[0].state == \"down\""
		cfg reset allow; await conns ".conns[0].state == \"up\""; traffic_end true'
}
vm_test a_dry_run_says_what_a_change_then_does quick:6.12/rxe debug/rxe soak:5.10/rxe

doubtful_settings_are_spoken_of() {
	on a 'start
		printf "version = 1\n[profile default]\ndevice = mlx5_O\n" >/tmp/absent.conf
		exits 0 "waiting, because" cfg apply /tmp/absent.conf
		cfg apply /tmp/absent.conf --json |
			holds ".warnings | length == 1 and .[0].cause == \"device_not_found\" and
				(.[0].problem | contains(\"mlx5_O\"))"
		exits 0 "rails 0 and 1 are both on rxe0 port 1" cfg set device=auto rails=rxe0/1,eth0
		examine; found warning rail "they fail together"

		printf "%s u2.0 nonthreadsafe default %s.so.2 dapl.2.0 \"%s\" \"\"\n" \
			by-device libdaploscm "rxe0 1" by-netdev libdaplcma "eth0 0" \
			by-address libdaplofa "192.0.2.1 0" other libdaplofa "eth1 0" |
			cfg import dat - | grep -x "rails = rxe0/1,eth1"'
}
vm_test doubtful_settings_are_spoken_of quick:6.12/rxe soak:debug/rxe

other_tools_spellings_are_taken() {
	on a 'start; ip link property add dev eth1 altname enp59s0f1np1-of-the-second-rail
		cfg set DSCP=26 gid-index=auto rails=rxe0:1,enp59s0f1np1-of-the-second-rail
		equal "$(cfg get Rails) $(cfg get dscp)" "rxe0/1,eth1 26"
		ip link property del dev eth1 altname enp59s0f1np1-of-the-second-rail
		cfg set tclass=162; equal "$(cfg get dscp) $(cfg get ecn)" "40 2"
		exits 2 "write device=rxe0 port=1" cfg set device=rxe0/1
		{ cfg set dscp=64 -j || true; } | holds ".cause == \"bad_value\" and (.error | contains(\"0 to 63\"))"
		cfg serve; cfg ping 192.0.2.1 -c 3 -j --timeout "$PATIENCE" | holds ".delivered == 3"'
}
vm_test other_tools_spellings_are_taken quick:6.12/rxe

a_renamed_device_is_shown() {
	on_both start
	on a 'cfg set device=rxe0; traffic_start 192.0.2.2 --size 4K --depth 1
		rdma dev set rxe0 name rocep1s0
		await conns ".conns[0] | .state == \"up\" and .cause == \"device_not_found\" and
			[.links[].device] == [\"rocep1s0\"]"
		rdma dev set rocep1s0 name rxe0
		await conns ".conns[0].problem == null"
		traffic_end ".failovers == 0"'
}
vm_test a_renamed_device_is_shown 6.12/rxe

one_conn_is_found_and_reconnected() {
	local link

	on_both 'start rails=rxe0,rxe1'
	on b 'cfg set --profile side sl=0; cfg serve 198.51.100.2:7500 --profile side
		cfg listeners --json | holds "(.listeners | sort_by(.profile) | map([.profile, .state])) ==
			[[\"default\", \"up\"], [\"side\", \"up\"]]"
		cfg listeners --profile side | grep -E "^198.51.100.2:7500 +side +up"'
	on a 'traffic_start 192.0.2.2 --size 64K; both_rails_carry
		for peer in 192.0.2.2 198.51.100.2 192.0.2.2:7471; do
			cfg conns --peer $peer --json | holds "[.conns[].conn] == [1]"
		done
		for peer in 192.0.2.3 192.0.2.2:7500; do cfg conns --peer $peer --json | holds ".conns == []"; done'
	link=$(on b 'cfg conns --json | jq -c "[.conns[].links[] | [.device, .peer_qpn, .qpn]] | sort"')
	on a "link='$link'"'
		equal "$(cfg conns --json | jq -c "[.conns[].links[] | [.device, .qpn, .peer_qpn]] | sort")" "$link"
		rdma resource show qp link rxe0/1 lqpn "$(jq ".[0][1]" <<<"$link")" | grep -F rdmaxport
		exits 2 "there is no conn 9" cfg reconnect 9
		exits 3 "" setpriv --bounding-set -net_admin rdmaxport-cfg reconnect 1
		equal "$(counter links_made)" 2
		cfg reconnect 1 --json | holds .reconnected
		both_rails_carry; equal "$(counter links_made)" 4
		traffic_end true'
}
vm_test one_conn_is_found_and_reconnected quick:6.12/rxe debug/rxe

a_report_has_no_secret() {
	on_both 'add_key one 1; start key=one log_level=info'
	on a 'traffic_start 192.0.2.2 --size 4K --depth 1
		cfg report >/tmp/report; cfg report --json >/tmp/report.json
		traffic_end true
		holds ".settings.profiles.default.key == \"one\" and .conns.conns[0].state == \"up\" and
			(.doctor.checks | length) > 5 and .stats.totals.links_made == 1 and
			any(.log[]; contains(\"192.0.2.2\")) and (.versions.kernel | contains(\"Linux\"))" </tmp/report.json
		grep -x "key = one" /tmp/report; grep "^Conn 1: up" /tmp/report
		exits 1 "" grep -F -f /tmp/secret.1 /tmp/report /tmp/report.json'
}
vm_test a_report_has_no_secret 6.12/rxe

a_cut_rail_fires_the_alert() {
	local before cut mended

	on_both 'start rails=rxe0/1/1,rxe1/1/2 heartbeat_ms=500'
	before=$(on a 'traffic_start 192.0.2.2 --size 64K; both_rails_carry; cfg stats --prometheus')
	cut_rails 1
	cut=$(on a 'links_carry rxe0; cfg stats --prometheus')
	mend_rails 1
	mended=$(on a 'both_rails_carry; cfg stats --prometheus; traffic_end true')

	contains "$cut" 'rdmaxport_links{device="rxe1",port="1",netdev="eth1"} 0'
	contains "$cut" 'rdmaxport_conns_degraded{profile="default"} 1'
	contains "$mended" 'rdmaxport_conns_degraded{profile="default"} 0'
	contains "$mended" 'rdmaxport_port_errors_total{device="rxe0",port="1"} 0'
	grep -E '^rdmaxport_port_(errors|(sent|received)_bytes)_total\{device="rxe1",port="1"\} [1-9]' <<<"$mended" |
		equal "$(wc -l)" 3
	equal "$(cut -d ' ' -f 1 <<<"$cut" | sort)" "$(cut -d ' ' -f 1 <<<"$before" | sort)"

	root_install trixie trixie promtool
	in_root trixie promtool check metrics <<<"$cut"
	in_root trixie /src/tests/tools/alerts '' "$before" 'RdmaxportRailLost' "$cut" '' "$mended"
}
vm_test a_cut_rail_fires_the_alert 6.12/rxe

firmware_dcbx_and_pauses_are_seen() {
	dcb_rail_up
	on a 'start device=bond8.5 dscp=26; cfg qos apply; parameters=/sys/module/dcb_dummy/parameters
		examine; holds ".result == \"ok\"" </tmp/found
		echo 1 >$parameters/pausing; echo 1 >$parameters/firmware_dcbx
		examine
		found warning counters "dcb0: pauses received on priority 3 rose"
		found warning dcbx "dcb1: its firmware runs DCBX"
		exits 0 "the firmware of dcb0 runs DCBX" cfg qos apply --priority 4 --dry-run'
	dcb_rail_down
}
vm_test firmware_dcbx_and_pauses_are_seen 6.12/rxe
