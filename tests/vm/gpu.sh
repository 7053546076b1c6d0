# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# GPU memory. The GPU is tests/gpu/, and the devices imitate a NIC that does DMA.

# gpus_start [SETTING...]: under round-robin, even short transfers would use every link.
gpus_start() {
	on_both "start nic=mlx5 does_dma=1 rail_policy=round-robin $*"'; let_members_in; insmod $LAB_PRODUCT/modules/rdmaxport_gpu.ko'
}

gpus_end() {
	on b 'await conns ".conns == []"; daemons_end'
	on_both 'patiently grep -q -x 0 /sys/module/rdmaxport_gpu/refcnt; equal "$(gpu mapped)" 0'
}

# sending_start [VARIABLE=VALUE...]: checked calls from guest a, until sending_end.
sending_start() {
	on a "{ member env $* user-check send 192.0.2.2 1000000 >/tmp/sent 2>&1; touch /tmp/over; } >/dev/null &"'
		await conns ".conns[0].process == \"user-check\""'
}

# sending_end FILTER
sending_end() {
	on a "pkill -x user-check || true; patiently test -e /tmp/over; rm /tmp/over; holds '.calls > 10 and $1' </tmp/sent"
}

# only_link_moves DEVICE: the conn has both links, and the other has never filled a room.
only_link_moves() {
	all_conns_use '["rxe0", "rxe1"]'
	on a "links_carry_only $1; cfg conns --json |
		holds 'all(.conns[].links[]; .device == \"$1\" or .bytes_fetched == 0)'"
}

# The GPU is first the caller's, so that the peer must be told, and then the server's.
a_device_that_is_refused_is_left_out() {
	gpus_start rails=rxe0,rxe1
	on_both 'gpu refuses eth0'
	on b 'daemon user-check 7485 serve any'
	sending_start GPU=1
	only_link_moves rxe1
	sending_end '.failovers == 0'
	on a 'equal "$(member env GPU=1 user-check rails 192.0.2.2 2)" 2'

	on b 'await conns ".conns == []"; daemons_end; GPU=1 daemon user-check 7485 serve any'
	sending_start
	only_link_moves rxe1
	sending_end '.failovers == 0'

	on_both 'gpu refuses none'
	sending_start GPU=1 GPU_DEVICES=rxe,rxe0,rxe11
	only_link_moves rxe0
	sending_end '.failovers == 0'
	gpus_end
}
vm_test a_device_that_is_refused_is_left_out debug/rxe soak:6.12/rxe

# The server takes turns at fetching and replying, so a link may carry only one direction.
both_links_move() {
	all_conns_use '["rxe0", "rxe1"]'
	on a 'moved="[.conns[].links[] | .bytes_fetched + .bytes_served]"
		await conns "[$moved, $(cfg conns --json | jq -c "$moved")] | transpose | all(.[0] > .[1])"'
}

gpu_memory_outlasts_cut_rails() {
	local rail

	gpus_start rails=rxe0,rxe1 heartbeat_ms=500
	on b 'GPU=1 daemon user-check 7485 serve any'
	sending_start GPU=1
	for rail in 0 1; do
		both_links_move
		cut_rails "$rail"
		on a "links_carry rxe$((1 - rail))"
		mend_rails "$rail"
	done
	both_links_move
	sending_end '.failovers >= 2'
	# A view outlasts its links.
	on_both 'equal "$(gpu tries)" 2'
	gpus_end
}
vm_test gpu_memory_outlasts_cut_rails 6.12/rxe

# The GPU is said to have the PCI address of the second NIC.
the_nearest_device_goes_first() {
	gpus_start rails=rxe0,rxe1 heartbeat_ms=500
	on b 'daemon user-check 7485 serve any'
	on a 'equal "$(member env GPU=1 user-check rails 192.0.2.2 2)" 3
		equal "$(member env GPU=1 GPU_NEAR="$(pci_address eth1)" user-check rails 192.0.2.2 2)" 2
		equal "$(gpu tries)" 3'
	sending_start GPU=1 'GPU_NEAR=$(pci_address eth1)'
	all_conns_use '["rxe0", "rxe1"]'
	on a 'links_carry_only rxe1'
	cut_rails 1
	on a 'links_carry rxe0'
	mend_rails 1
	all_conns_use '["rxe0", "rxe1"]'
	on a 'links_carry_only rxe1'
	sending_end '.failovers >= 1'
	gpus_end
}
vm_test the_nearest_device_goes_first 6.12/rxe

a_map_that_fails_is_tried_again() {
	gpus_start rails=rxe0
	on b 'daemon user-check 7485 serve any'
	sending_start GPU=1
	on a 'links_carry rxe0; rdma link delete rxe0; equal "$(gpu mapped) $(gpu tries)" "0 1"
		gpu failures 1; rail_device 0
		links_carry rxe0; equal "$(gpu mapped) $(gpu tries) $(gpu failures)" "1 3 0"'
	sending_end '.failovers >= 1'
	gpus_end
}
vm_test a_map_that_fails_is_tried_again 6.12/rxe debug/rxe

a_slow_map_holds_up_no_other_conn() {
	gpus_start
	on b 'daemon user-check 7485 serve any'
	on a 'gpu stalls 1'
	sending_start GPU=1
	on a 'patiently grep -q -x 1 /sys/module/rdmaxport_gpu/parameters/tries
		verify_passes ".sent == 60" 192.0.2.2 --count 30 --size 256K
		cfg conns --json | holds ".conns[] | select(.process == \"user-check\") | .links[0].bytes_served == 0"
		gpu stalls 0; links_carry_only rxe0'
	sending_end '.failovers == 0'
	gpus_end
}
vm_test a_slow_map_holds_up_no_other_conn 6.12/rxe

memory_that_no_link_reaches_fails() {
	gpus_start
	on a 'gpu refuses "eth0 eth1"
		contains "$(member env GPU=1 user-check out-of-reach 192.0.2.1)" "from rdmaxport_gpu: rxe0 is refused"
		gpu refuses none; gpu window 65536
		contains "$(member env GPU=1 user-check out-of-reach 192.0.2.1)" "rxe0 could not map it (error -12)"'
	on b 'daemon user-check 7485 serve any'

	# Each end reaches its GPU, but by a rail of its own.
	on_both 'gpu window 100000000; gpu refuses eth$((LAB_HOST - 1)); cfg set rails=rxe0,rxe1'
	on b 'await conns ".conns == []"; daemons_end; GPU=1 daemon user-check 7485 serve any'
	on a 'exits 1 "done->status" member env GPU=1 user-check send 192.0.2.2 1'
	on b 'contains "$(dmesg | tail -n 20)" "no link reaches"'
	gpus_end
}
vm_test memory_that_no_link_reaches_fails 6.12/rxe

# The first has no way to DMA, and the second must copy.
other_devices_say_that_they_cannot_reach_it() {
	on a 'for nic in "" "nic=hns08 does_dma=1"; do
			start $nic; let_members_in; insmod $LAB_PRODUCT/modules/rdmaxport_gpu.ko
			contains "$(member env GPU=1 user-check out-of-reach 192.0.2.1)" "no link reaches"
			clean_up
		done'
}
vm_test other_devices_say_that_they_cannot_reach_it soak:6.12/rxe soak:debug/rxe

regions_keep_the_rules() {
	gpus_start
	on b 'daemon user-check 7485 serve any'
	on a 'parameters=/sys/module/rdmaxport_user/parameters
		member env GPU=1 user-check fuzz 192.0.2.1 1
		echo 4 >$parameters/max_regions; member user-check regions 192.0.2.1
		echo 0 >$parameters/max_region_gb
		exits 1 "max_region_gb" member env GPU=1 user-check send 192.0.2.2 1'
	gpus_end
}
vm_test regions_keep_the_rules debug/rxe soak:debug/rxe-smp

killed_programs_leave_no_region() {
	gpus_start
	on b 'GPU=1 daemon user-check 7485 serve any'
	on a "member env GPU=1 user-check kills 192.0.2.2 $(by_soak 20 200)"'
		member env GPU=1 user-check send 192.0.2.2 7 | holds ".calls == 7"'
	gpus_end
}
vm_test killed_programs_leave_no_region debug/rxe

# CUDA is tests/tools/libcuda.c.
the_tool_and_the_example_use_the_gpu() {
	gpus_start rails=rxe0,rxe1
	on b 'head -c 5000001 /dev/urandom >/tmp/file; chown 1000 /tmp/file; daemon netramd 7481 /tmp/file'
	on a "sum='$(on b 'cksum </tmp/file')'"'
		GPU_NEAR=$(pci_address eth1); export LD_LIBRARY_PATH=$LAB_PRODUCT/tests/cuda GPU_NEAR
		equal "$(member gpu-read 192.0.2.2)" "$sum in the GPU"
		verify_passes ".memory == \"gpu\" and .sent == 120 and .calls > 0" 192.0.2.2 --memory gpu --count 60 --size 300K
		{ GPU_SPOILS=1 cfg verify 192.0.2.2 --json --memory gpu --count 30 --size 64K || true; } |
			holds ".result == \"fail\" and .corrupt > 0"
		for test in bandwidth call; do
			cfg bench 192.0.2.2 --json --memory gpu --test $test --size 256K --count 8 |
				holds ".memory == \"gpu\" and .bytes == 8 * 262144"
		done
		exits 2 "have no data" cfg bench 192.0.2.2 --memory gpu
		exits 2 "from a size of 4097" cfg bench 192.0.2.2 --memory gpu --test rate

		gpu refuses eth1
		verify_passes ".largest == 1500000" 192.0.2.2 --memory gpu --count 40 --size 1500000
		gpu refuses "eth0 eth1"
		exits 1 "is refused" member gpu-read 192.0.2.2
		for command in verify "bench --test call"; do
			{ cfg $command 192.0.2.2 --json --memory gpu || true; } | holds ".cause == \"out_of_reach\""
		done'
	on b 'await conns ".conns == []"; sed -i "/^netramd: a request has failed/d" /tmp/daemons.log; rm /tmp/file'
	gpus_end
}
vm_test the_tool_and_the_example_use_the_gpu 6.12/rxe

without_a_gpu_the_example_uses_udmabuf() {
	programs_start
	on b 'head -c 2500001 /dev/urandom >/tmp/file; chown 1000 /tmp/file; daemon netramd 7481 /tmp/file'
	on a "equal \"\$(gpu-read 192.0.2.2)\" '$(on b 'cksum </tmp/file') in a udmabuf'"'
		cfg bench 192.0.2.2 --json --memory dmabuf --test bandwidth --count 3 | holds ".delivered == 3"'
	on b 'await conns ".conns == []"; daemons_end; rm /tmp/file'
}
vm_test without_a_gpu_the_example_uses_udmabuf 7.3/rxe debug/siw
