# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# What the settings do to packets, as captured on the wire between the guests.

# RoCE packets of a reliable connection, which leaves out the CM's datagrams.
RC='udp.dstport == 4791 && infiniband.bth.opcode < 32'

# packets RAIL FILTER FIELD...: one line for each packet, in order.
packets() {
	local capture=$RUN/rail$1.pcap filter=$2

	shift 2
	in_root trixie tshark -n -r - -Y "$filter" -T fields -E separator=/s "${@/#/-e}" \
		<"$capture" 2>/dev/null
}

# The same, as one line of the different values.
kinds() {
	packets "$@" | sort -u | paste -s -d ,
}

# captured COMMAND...: records both rails while it runs.
captured() {
	capture_start 0
	capture_start 1
	"$@"
	capture_stop 0
	capture_stop 1
}

short_verify() {
	on a "verify_passes true $* --count 12 --size 16K"
}

dscp_is_each_sides_own() {
	on a 'start tos=106; equal "$(cfg get dscp) $(cfg get tos)" "26 106"'
	on b 'start; cfg set dscp=10'
	captured short_verify 192.0.2.2
	equal "$(kinds 0 "$RC" ip.src ip.dsfield.dscp ip.dsfield.ecn)" "192.0.2.1 26 2,192.0.2.2 10 0"
	captured short_verify 2001:db8::2
	equal "$(kinds 0 "$RC" ipv6.src ipv6.tclass.dscp)" "2001:db8::1 26,2001:db8::2 10"
}
vm_test dscp_is_each_sides_own quick:6.12/rxe '[67].*' 5.10/rxe

profiles_keep_their_own_class() {
	on a 'start dscp=26; cfg set --profile cluster dscp=cs5'
	on b 'start; cfg set --profile cluster tos=32; cfg serve :7500 --profile cluster'
	captured short_verify 192.0.2.2:7500 --profile cluster
	equal "$(kinds 0 "$RC" ip.src ip.dsfield.dscp)" "192.0.2.1 40,192.0.2.2 8"
	# A server with no class of its own answers in the client's.
	captured short_verify 192.0.2.2
	equal "$(kinds 0 "$RC" ip.src ip.dsfield.dscp)" "192.0.2.1 26,192.0.2.2 26"
}
vm_test profiles_keep_their_own_class 6.12/rxe

sl_and_ack_timeout_are_in_the_request() {
	on_both start
	on a 'cfg set sl=5 ack_timeout=17'
	captured on a 'traffic_start 192.0.2.2 --size 0
		cfg conns --json | holds ".conns[0] | .asked.sl == \"5\" and
			(.links[0] | .sl == null and .ack_timeout == 17 and .mtu == 4096)"
		traffic_end true'
	equal "$(kinds 0 infiniband.cm.req infiniband.cm.req.prim_sl \
		infiniband.cm.req.prim_localacktout)" "0x05 0x11"
}
vm_test sl_and_ack_timeout_are_in_the_request quick:6.12/rxe '[67].*'

# Soft-RoCE reads back no SL but 0. DSCP 4 has the kernel's priority 6, and DSCP 2 has 2.
the_sl_follows_each_sides_dscp() {
	on_both 'start dscp=4
		ip link add link eth0 name eth0.100 type vlan id 100 egress-qos-map 6:5
		ip address add "203.0.113.$LAB_HOST/24" dev eth0.100
		ip link set eth0.100 up
		await devices "any(.ports[].gids[]; .gid == \"::ffff:203.0.113.$LAB_HOST\")"'
	on b 'cfg set dscp=2'
	captured on a 'traffic_start 203.0.113.2 --size 0'
	equal "$(kinds 0 infiniband.cm.req infiniband.cm.req.prim_sl)" 0x05
	on b 'await conns "[.conns[].links[] | [.dscp, .sl]] == [[2, 0]]"'
	on a 'traffic_end true; cfg set dscp=2; traffic_start 203.0.113.2 --size 0'
	on b 'cfg set dscp=4; await conns "[.conns[].links[] | [.dscp, .sl]] == [[4, null]]"'
	on a 'traffic_end true'
	on_both 'ip link delete eth0.100'
}
vm_test the_sl_follows_each_sides_dscp 6.12/rxe

gid_index_picks_the_vlan() {
	on_both 'start
		ip link add link eth0 name eth0.100 type vlan id 100
		ip address add "203.0.113.$LAB_HOST/24" dev eth0.100
		ip address add "203.0.113.1$LAB_HOST/24" dev eth0.100
		ip link set eth0.100 up
		await devices "any(.ports[].gids[]; .gid == \"::ffff:203.0.113.1$LAB_HOST\")"'

	# The route would choose the first address, so it is the setting that chooses the second.
	on a 'index=$(cfg devices --json | jq ".ports[].gids[] | select(.gid == \"::ffff:203.0.113.11\").index")
		cfg set device=rxe0 gid_index="$index" roce_version=v2
		cfg devices --json | holds "[.ports[].gids[] | select(.chosen).netdev] == [\"eth0.100\"]"'
	captured short_verify 203.0.113.2
	equal "$(kinds 0 "$RC" ip.src vlan.id)" "203.0.113.11 100,203.0.113.2 100"

	on a 'cfg set gid_index=auto local_gid=::ffff:203.0.113.1'
	captured short_verify 203.0.113.2
	equal "$(kinds 0 "$RC" ip.src vlan.id)" "203.0.113.1 100,203.0.113.2 100"

	# A server's GID is the only one at which it takes links.
	on a 'cfg reset local_gid'
	on b 'cfg set local_gid=192.0.2.2'
	on a 'exits 1 "settings exclude" cfg ping 203.0.113.2 --timeout 3'
	captured short_verify 192.0.2.2
	equal "$(kinds 0 "$RC" ip.src vlan.id)" "192.0.2.1 ,192.0.2.2 "
	on_both 'ip link delete eth0.100'
}
vm_test gid_index_picks_the_vlan quick:6.12/rxe '[67].*'

device_picks_the_wire() {
	local both='192.0.2.2 198.51.100.2'

	on_both start
	on a 'cfg set device=rxe1 port=1'
	captured short_verify "$both"
	equal "$(kinds 0 "$RC" ip.src)/$(kinds 1 "$RC" ip.src)" "/198.51.100.1,198.51.100.2"

	on a 'cfg set device=eth0'
	captured short_verify "$both"
	equal "$(kinds 0 "$RC" ip.src)/$(kinds 1 "$RC" ip.src)" "192.0.2.1,192.0.2.2/"

	on a 'cfg reset device port'
	on b 'cfg set device=198.51.100.0/24'
	captured short_verify "$both"
	equal "$(kinds 0 "$RC" ip.src)/$(kinds 1 "$RC" ip.src)" "/198.51.100.1,198.51.100.2"
}
vm_test device_picks_the_wire quick:6.12/rxe '[67].*'

change_class_under_traffic() {
	on a 'traffic_start 192.0.2.2 --size 16K; links_carry rxe0; cfg set dscp=34; links_carry rxe0'
	on b 'cfg set dscp=18; links_carry rxe0
		cfg show --json | holds "any(.settings[]; .key == \"dscp\" and .in_effect == [\"18\"])"'
	on a 'traffic_end ".failovers == 0"'
}

dscp_changes_under_traffic() {
	on a 'start dscp=26'
	on b 'start dscp=10'
	captured change_class_under_traffic
	packets 0 "$RC" ip.src ip.dsfield.dscp >"$RUN/classes"
	equal "$(awk '$1 == "192.0.2.1" && !seen[$2]++ { printf "%s ", $2 }' "$RUN/classes")" "26 34 "
	equal "$(awk '$1 == "192.0.2.2" && !seen[$2]++ { printf "%s ", $2 }' "$RUN/classes")" "10 18 "
	equal "$(tail -n 100 "$RUN/classes" | sort -u | paste -s -d ,)" "192.0.2.1 34,192.0.2.2 18"
	on_both 'cfg stats --json | holds ".totals | .links_replaced == 2 and .failovers == 0"'
}
vm_test dscp_changes_under_traffic 6.12/rxe

device_changes_under_traffic() {
	on_both start
	on a 'cfg set device=rxe0; traffic_start 192.0.2.2 198.51.100.2 --size 16K; links_carry rxe0
		cfg set device=rxe1'
	captured on a 'links_carry rxe1'
	equal "$(kinds 0 "$RC" ip.src)/$(kinds 1 "$RC" ip.src)" "/198.51.100.1,198.51.100.2"

	# The server moves the conn by naming its rail.
	on a 'cfg reset device'
	on b 'cfg set device=rxe0'
	captured on a 'links_carry rxe0'
	equal "$(kinds 0 "$RC" ip.src)/$(kinds 1 "$RC" ip.src)" "192.0.2.1,192.0.2.2/"
	on a 'traffic_end ".failovers == 0"'
}
vm_test device_changes_under_traffic 6.12/rxe
