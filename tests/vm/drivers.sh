# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# Faults of the software devices that other tests put up with, shown by stock programs with the
# product not loaded. If one of these fails, the driver may have been mended.

RXE_COMPLETER='rxe_comp.c.* rxe_completer'

# Each pair spends most of its time waiting to resend, so there are several.
rxe_warns_when_packets_are_reordered() {
	tolerate_warning "$RXE_COMPLETER"
	on_both 'echo 1 >/sys/kernel/debug/clear_warn_once; dmesg -C'
	on b 'tc qdisc replace dev eth0 root netem limit 10000 delay 5ms reorder 80%'
	on a 'for port in {7600..7607}; do rping -s -a 192.0.2.1 -p $port -S 65535 &>/dev/null & done
		listening() { [ "$(rdma resource show cm_id | grep -c LISTEN)" = 8 ]; }; patiently listening'
	on b 'for port in {7600..7607}; do rping -c -a 192.0.2.1 -p $port -S 65535 &>/dev/null & done'
	on a "warned() { dmesg | grep 'WARNING: .*$RXE_COMPLETER'; }; PATIENCE=400 patiently warned"
	on_both 'pkill -KILL rping || true; pidwait rping || true; plain_queue 0'
}
vm_test rxe_warns_when_packets_are_reordered soak:6.12/rxe

# The first packet of the server's WRITE is too long for the queue, and the second takes its place.
drop_a_packet_under_rping() {
	on b 'tc qdisc replace dev eth0 root tbf rate 10mbit burst 1000 limit 20000
		rping -s -a 192.0.2.2 -p 7600 -S 4400 &>/dev/null &
		patiently is_listening 7600'
	on a "$1 rping -c -a 192.0.2.2 -p 7600 -S 4400 -C 1 -V"
	on b 'pkill -KILL rping || true; pidwait rping || true; plain_queue 0'
}

# reload_rxe COMMAND: the command loads the driver in guest b.
reload_rxe() {
	on b "rdma link delete rxe0; rdma link delete rxe1; rmmod rdma_rxe; $1; rail_device 0; rail_device 1"
}

# With the lab's own driver the packet is sent again for ever, and nothing wrong arrives.
rxe_corrupts_a_packet_that_its_host_drops() {
	drop_a_packet_under_rping 'exits 124 "" timeout -s TERM 5'
	reload_rxe 'modprobe rdma_rxe'
	drop_a_packet_under_rping 'exits 255 "data mismatch" timeout "$PATIENCE"'
	reload_rxe rdma_start
}
vm_test rxe_corrupts_a_packet_that_its_host_drops soak:5.10/rxe

a_driver_that_corrupts_is_not_used() {
	on b start
	on a 'insmod "$LAB_PRODUCT/modules/rdmaxport.ko"; insmod "$LAB_PRODUCT/modules/rdmaxport_diag.ko"
		exits 1 "rxe0 is not used, because Soft-RoCE delivers wrong data" cfg ping 192.0.2.2
		exits 2 rxe_is_mended=1 cfg set device=rxe0
		examine; holds "any(.checks[]; .verdict == \"failure\" and .cause == \"faulty_driver\")" </tmp/found
		cfg serve'
	on b 'exits 1 "settings exclude" cfg ping 192.0.2.1 --timeout 5'
	on a 'equal "$(counter links_made)" 0'
}
vm_test a_driver_that_corrupts_is_not_used 5.10/rxe

# The dialler sends as soon as it has its answer. The side that has the higher priority wins the race.
siw_misses_a_send_that_comes_during_the_accept() {
	on a 'port=7600
		unread_with() {
			port=$((port + 1))
			chrt "$@" rping -s -a 192.0.2.1 -p $port -C 1 &>/dev/null &
			patiently is_listening $port
			chrt --fifo 1 rping -c -a 192.0.2.1 -p $port -C 1 &>/dev/null &
			sleep 3
			unread=$(ss -H -t -n state established "sport = $port" | awk "{ print \$1 }")
			pkill -KILL rping || true; wait
			[ "${unread:-0}" != 0 ]
		}
		! unread_with --fifo 2 || fail "$unread bytes are unread though the accept came first"
		patiently unread_with --idle 0
		note "$unread bytes lay unread for 3 s"'
}
vm_test siw_misses_a_send_that_comes_during_the_accept soak:debug/siw

# Each connection is an iWARP request with four bytes of private data. The shell and rping outrank
# the kernel's workers, which get only a moment between the requests and the listener's end. The lab
# rejects what would be dropped, so the scan for leaks that follows must find nothing.
iw_cm_drops_requests_as_their_listener_goes() {
	on a 'port=7600
		is_dropped() (
			chrt --fifo --pid 1 "$BASHPID"
			rping -s -a 192.0.2.1 -p $port &>/dev/null &
			patiently is_listening $port
			for _ in 1 2 3; do
				exec {socket}<>"/dev/tcp/192.0.2.1/$port"
				printf "MPA ID Req Frame\0\1\0\4data" >&"$socket"
			done
			read -r -t "0.00$((port % 10))" -u "$socket" || true
			kill -KILL $!; wait
			dmesg | grep "iw_cm would drop a request"
		)
		try_next_port() { port=$((port + 1)); is_dropped; }
		dmesg -C; patiently try_next_port'
}
vm_test iw_cm_drops_requests_as_their_listener_goes debug/siw
