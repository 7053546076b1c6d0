# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# What releases have promised and needs a kernel to show, and the tools that read the wire.

# In a guest: each key that a command prints, with the keys above it.
json_keys() {
	{ cfg "$@" --json || [ "$1" = doctor ]; } |
		jq -r --arg command "$1" 'paths | select(last | strings) | "\($command) \(map(strings) | join("."))"'
}

json_keys_and_parameters_are_as_released() {
	dcb_rail_up
	on_both start
	on a "$(declare -f json_keys)"'
		load_ceph destinations=203.0.113.1; insmod "$LAB_PRODUCT/modules/rdmaxport_user.ko"
		{
			json_keys ping 192.0.2.2 --count 2
			json_keys verify 192.0.2.2 --count 2 --size 4K
			for test in latency rate bandwidth call; do json_keys bench 192.0.2.2 --test $test --count 2; done
			traffic_start 192.0.2.2 --size 0 --depth 1
			for command in show "get dscp" "set log_level=warn" "reset log_level" devices conns stats doctor \
				"save /tmp/saved" "apply /tmp/saved" "ceph list" serve listeners "help settings"; do
				json_keys $command
			done
			echo "ms_async_rdma_dscp = 96" | json_keys import ceph -
			traffic_end true
			cfg set --profile lossless device=bond8.5 dscp=26 >/dev/null
			json_keys qos --profile lossless
			json_keys qos apply --profile lossless
			cd /sys/module; printf "parameter %s\n" rdmaxport*/parameters/*
		} | sort -u >/tmp/keys.now
		! grep -v -x -F -f /tmp/keys.now <(grep -v "^#" /src/tests/frozen/json) || fail these are gone'
	dcb_rail_down
}
vm_test json_keys_and_parameters_are_as_released quick:6.12/rxe

a_released_settings_file_opens_whole() {
	on a 'start; load_ceph; cfg apply /src/tests/frozen/rdmaxport.conf
		diff <(cfg save - | grep -v "^#") <(grep -v "^#" /src/tests/frozen/rdmaxport.conf)'
}
vm_test a_released_settings_file_opens_whole quick:6.12/rxe soak:debug/rxe

released_frames_are_understood_and_answered() {
	on b 'start device=rxe0 local_gid=192.0.2.2; test_peer'
	on a 'sed "s/#.*//" /src/tests/frozen/frames >/tmp/frames
		equal "$(rogue 192.0.2.2 recite </tmp/frames)" "$(grep -c ";" /tmp/frames)"'
	on b 'contains "$(dmesg)" "the peer runs rdmaxport 0.1"; rmmod rdmaxport_peer'
}
vm_test released_frames_are_understood_and_answered quick:6.12/rxe soak:debug/rxe soak:arm64/rxe

# dissected FILTER FIELD...: the values that the fields have in the capture, each once.
# Wireshark loads no script as root.
dissected() {
	root_enter trixie 65534:65534 tshark -X lua_script:/src/userspace/share/rdmaxport.lua -n -r - -Y "$1" -T fields \
		"${@:2}" <"$RUN/rail0.pcap" | tr ',\t' '\n' | sort -u | paste -s -d ' '
}

the_dissector_reads_a_capture() {
	on_both 'add_key one 1; start key=one'
	capture_start 0 4300
	# A worker makes the MRs for first grants on demand, and a short burst can end before it has run.
	on a 'traffic_start 192.0.2.2 --size 48K --seed 1
		await stats ".totals | .messages_sent >= 40 and .first_grants > 0"
		traffic_end true'
	on b 'await conns ".conns == []"; cfg set allow=198.51.100.1'
	on a 'exits 1 allow cfg ping 192.0.2.2 --timeout 3'
	capture_stop 0

	equal "$(dissected '_ws.lua.error || _ws.malformed && rdmaxport' -e frame.number)" ''
	equal "$(dissected 'rdmaxport.kind' -e rdmaxport.kind | tr ' ' '\n' | sort -n | xargs)" \
		'1 2 3 5 6 7 8 9 10 11 12 14 15 16 17 18 19 20'
	equal "$(dissected 'rdmaxport.rejection > 0' -e rdmaxport.rejection)" 12
	equal "$(dissected 'rdmaxport.intent == 1' -e rdmaxport.buffer_size)" 16384
	equal "$(dissected 'rdmaxport.verdict == 0' -e rdmaxport.heartbeat_ms -e rdmaxport.window)" '3000 512'
	contains "$(dissected 'rdmaxport.kind == 2' -e rdmaxport.data_len)" 4096
}
vm_test the_dissector_reads_a_capture 6.12/rxe
