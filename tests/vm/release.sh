# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# The last release in guest b, and the checkout in guest a.

release_unpack() {
	mkdir -p "$2"
	git -C "$TOP" archive "$1" | tar -x -C "$2"
}

# Prints where the guests find it, built as it ships.
release_build() {
	local tree=$CACHE/releases/$1

	locked release once "$tree.done" release_unpack "$1" "$tree"
	# shellcheck disable=SC2034 # for the lab
	local TOP=$tree TEST_BUILDS=()
	product_make "$LAB_KERNEL" all examples programs >&2
	echo "/cache/$(product_dir "$LAB_KERNEL")"
}

# verify_across_a_cut GUEST PEER: the rail that is cut has the dialler's ordered stream.
verify_across_a_cut() {
	local rail

	on "$1" "traffic_start $2 --size 128K; both_rails_carry"
	rail=$(ordered_rail "$1")
	cut_rails "$rail"
	on "$1" "links_carry rxe$((1 - rail))"
	mend_rails "$rail"
	on "$1" 'both_rails_carry; traffic_end ".failovers >= 1 and .calls > 0"'
	on_both 'await conns ".conns == []"; equal "$(counter protocol_errors)" 0'
}

# Sets "commit".
find_release() {
	commit=$(tail -n 1 "$TOP/tests/frozen/releases")
	git -C "$TOP" cat-file -e "$commit" 2>/dev/null || skip "this checkout has no history of ${commit:0:7}"
}

the_last_release_is_a_peer() {
	local commit product

	find_release
	product=$(release_build "$commit")

	on b "mount --bind $product \$LAB_PRODUCT"
	on_both 'start rails=rxe0,rxe1 heartbeat_ms=500'
	on a 'cfg serve'
	on b '[ ! -e "$FAULTS" ] || fail "this is the checkout, whose build has fault points"'
	verify_across_a_cut a 192.0.2.2
	verify_across_a_cut b 192.0.2.1

	# The release passes over the addresses that stand by, and stays with the one that it was given.
	on_both 'cfg reset rails'
	on b 'traffic_start 192.0.2.1 --size 128K; links_carry rxe0'
	cut_rails 0
	on b 'await conns ".conns[0].state == \"down\""'
	mend_rails 0
	on b 'links_carry rxe0; traffic_end true'
	on a 'verify_passes true 192.0.2.2 --count 40 --size 128K; equal "$(counter protocol_errors)" 0'
	on b 'equal "$(counter protocol_errors)" 0; clean_up; umount $LAB_PRODUCT'
}
vm_test the_last_release_is_a_peer 6.12/rxe

# As after an upgrade of the packages, with no reboot.
the_new_tool_works_with_the_released_module() {
	local commit product

	find_release
	product=$(release_build "$commit")
	on b start
	on a "insmod $product/modules/rdmaxport.ko heartbeat_ms=3000 ack_timeout=20"'
		exits 3 "is loaded, and this tool is of" cfg serve
		'"insmod $product/modules/rdmaxport_diag.ko"'
		traffic_start 192.0.2.2 --size 4K --depth 1
		cfg set dscp=26; cfg set --profile cluster sl=1; cfg save - | cfg apply -
		for command in show devices conns listeners "stats --prometheus" report; do cfg $command; done >/dev/null
		await conns "[.conns[].links[].dscp] == [26]"
		cfg set dscp=8 --dry-run; cfg reconnect 1
		examine 192.0.2.2; found ok peer "reaches 192.0.2.2"; found warning module "reboot, or unload"
		traffic_end true'
}
vm_test the_new_tool_works_with_the_released_module 6.12/rxe

# Their source is the release's, and the kit and the modules are the checkout's.
the_released_examples_build_and_run() {
	local commit EXAMPLES

	find_release
	locked release once "$CACHE/releases/$commit.done" release_unpack "$commit" "$CACHE/releases/$commit"
	EXAMPLES=/cache/$(product_dir "$LAB_KERNEL")/examples-${commit:0:7}
	product_make "$LAB_KERNEL" examples EXAMPLES_FROM="/cache/releases/$commit/examples" examples="$EXAMPLES"
	hello_is_answered
	on_both clean_up
	the_disk_keeps_data_until_its_server_goes
}
vm_test the_released_examples_build_and_run 6.12/rxe

# First they are the release's binaries, and then its sources are built with the checkout's header.
the_released_programs_run() {
	local commit product use

	find_release
	product=$(release_build "$commit")
	product_make "$LAB_KERNEL" programs EXAMPLES_FROM="/cache/releases/$commit/examples" \
		programs="/cache/$(product_dir "$LAB_KERNEL")/programs-${commit:0:7}"
	programs_start
	for product in "$product/programs" "\$LAB_PRODUCT/programs-${commit:0:7}"; do
		use="PATH=$product:\$PATH; export LD_LIBRARY_PATH=\$LAB_PRODUCT/lib"
		on b "$use"'; truncate -s 2M /tmp/disk; chown 1000 /tmp/disk
			daemon netramd 7481 /tmp/disk; daemon hello-server 7480'
		on a "$use; equal \"\$(command -v hello-client)\" $product/hello-client"'
			contains "$(LD_TRACE_LOADED_OBJECTS=1 hello-client)" "$LAB_PRODUCT/lib/librdmaxport.so.1"
			equal "$(member hello-client 192.0.2.2)" "hello, world"; member user-check disk 192.0.2.2 7'
		on b 'await conns ".conns == []"; daemons_end; rm /tmp/disk'
	done
}
vm_test the_released_programs_run 6.12/rxe

# The release is built only for the later kernel.
needs_newer_kernel the_last_release_is_a_peer the_new_tool_works_with_the_released_module \
	the_released_examples_build_and_run the_released_programs_run
