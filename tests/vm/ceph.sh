# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# The stock krbd and CephFS in guest a, against Debian's daemons in guest b.

what_krbd_writes_is_what_librbd_reads() {
	local mode size=4 sums=() part=0 records=65

	[[ $CLUSTER != *-cm* ]] || records=
	on a 'start_client dscp=26'
	capture_start 0
	for mode in legacy crc secure; do
		on a "map $mode; fio_verifies --offset=$((part++ * size))m --size=${size}m"
		on a 'cfg conns --json | holds "(.conns | length) == 2 and all(.conns[]; .protocol == \"ceph\" and
			.state == \"up\" and .links[0].device == \"rxe0\" and .links[0].dscp == 26)"'
		# libceph lends its pages, except those that it encrypts into.
		[ "$mode" = secure ] || on a 'cfg stats --json | holds ".totals |
			.ceph_bytes_sent > 3000000 and .ceph_bytes_copied < .ceph_bytes_sent / 20"'
		[ "$mode" != secure ] || sums+=("$(on a "device_sum $((3 * size))")")
		on a unmap
	done
	capture_stop 0
	equal "$(on b "export_sum $((3 * size))")" "${sums[0]}"
	equal "$(kinds 0 'tcp.len > 0' tcp.len)" "$records"
	equal "$(kinds 0 "$RC && (ip.src == 192.0.2.1 || ipv6.src == 2001:db8::1)" \
		ip.dsfield.dscp ipv6.tclass.dscp | xargs)" 26
}
vm_test what_krbd_writes_is_what_librbd_reads quick:ceph18/6.12 'soak:ceph*/debug' 'ceph*'

cephfs_keeps_a_tree() {
	local tree=/src/kmod

	on b 'daemon_start mds'
	on a "start_client; modprobe ceph; mkdir -p /tmp/fs
		read -r monitor options < <(kernel_options crc)
		patiently mount -i -t ceph \$monitor:/ /tmp/fs -o \$options 2>/dev/null
		cp -r $tree /tmp/fs/tree; cp /bin/bash /tmp/fs; umount /tmp/fs
		read -r monitor options < <(kernel_options)
		mount -i -t ceph \$monitor:/ /tmp/fs -o \$options
		sums() { cd \$1; find . -type f -exec md5sum {} + | sort; }
		equal \"\$(sums /tmp/fs/tree)\" \"\$(sums $tree)\"
		cmp /bin/bash /tmp/fs/bash
		cfg ceph list --json | holds '.destinations[0].links == 3'
		note \"\$(sums /tmp/fs/tree | wc -l) files\"; umount /tmp/fs"
	on b 'daemon_stop mds'
}
vm_test cephfs_keeps_a_tree ceph18/6.12 'soak:ceph*/[67].*'

rbd_map_needs_nothing_else() {
	on a 'start; load_ceph destinations=198.51.100.7:6789+cm+profile=other+buffer_size=64K,192.0.2.0/24
		equal "$(cat /sys/module/rdmaxport_ceph/parameters/destinations)" \
			198.51.100.7:6789+cm+buffer_size=65536+profile=other,192.0.2.0/24+buffer_size=131072+profile=default
		equal "$(timeout 120 rbd map -o noudev img)" /dev/rbd0
		fio_verifies --size=2m
		exits 1 "in use" rmmod rdmaxport_ceph
		exits 1 "unmap and unmount first" cfg ceph del 192.0.2.0/24
		echo "version = 1" >/tmp/empty.conf; exits 1 "unmap and unmount first" cfg apply /tmp/empty.conf
		timeout 120 rbd unmap -o noudev /dev/rbd0
		rmmod rdmaxport_ceph'
}
vm_test rbd_map_needs_nothing_else ceph18/6.12

# A read-only mapping has no watch, whose pings would be counted too.
an_ack_goes_though_no_request_follows() {
	on a 'start_client; map crc; fio_verifies --size=1m --bsrange=1m-1m; unmap
		await conns ".conns == []"
		map crc ro; device_sum 1 >/dev/null; sleep 1
		sends="[.conns[] | select(.ceph_bytes_received > 1000000).frames_sent][0]"
		before=$(cfg stats --json | jq -e "$sends")
		dd if=/dev/rbd0 of=/dev/null bs=4k count=1 iflag=direct status=none
		await stats "$sends >= $before + 2"'
}
vm_test an_ack_goes_though_no_request_follows ceph18/6.12 'soak:ceph*/debug'

# restart_daemon DAEMON
restart_daemon() {
	local links

	links=$(on a 'counter links_made')
	on b "daemon_stop $1; daemon_start $1"
	on a "io_goes_on $links"
}

io_outlasts_the_daemons() {
	on a 'start_client; map crc; io_start'
	restart_daemon osd
	restart_daemon mon
	on a 'await conns "[.conns[] | select(.state == \"up\")] | length == 2"; io_end'
}
vm_test io_outlasts_the_daemons ceph18/6.12 'soak:ceph1[68]-cm/6.1'

io_outlasts_the_fabric() {
	local links

	on_both guard_rdma_cm
	on a 'start_client; map; io_start'
	cut_rails 0
	sleep 10
	mend_rails 0
	links=$(on a 'io_goes_on; counter links_made')
	# Soft-RoCE resends for ever. A NIC would give up, as a new setting makes these links do.
	cut_rails 0
	on a 'cfg set dscp=10; sleep 2'
	mend_rails 0
	on a "io_goes_on $links"
	on a 'links=$(counter links_made); log_forget
		rdma link delete rxe0
		patiently log_says "no RDMA device has that address"
		exits 1 "in use" rmmod rdmaxport_ceph
		exits 1 "unmap and unmount first" cfg ceph del "$(cluster_network)"
		rail_device 0
		io_goes_on $links; io_end'
}
vm_test io_outlasts_the_fabric ceph18/6.12 'soak:ceph1[68]-cm/6.1' 'soak:ceph*/debug'

# Every new setting ends the links, so they are made again while memory is at its lowest.
writeback_reconnects_without_memory() {
	local size=160 left=48

	on a "start_client; map crc
		head -c 8M /dev/urandom >/tmp/data
		data() { for _ in \$(seq $((size / 8))); do cat /tmp/data; done; }
		mkdir -p /tmp/hog; mount -t ramfs hog /tmp/hog
		reclaimed() { awk '/^pgsteal_(kswapd|direct) / { sum += \$2 } END { print sum }' /proc/vmstat; }
		echo 3 >/proc/sys/vm/drop_caches; echo 90 >/proc/sys/vm/dirty_ratio
		head -c \$((\$(awk '/^MemAvailable/ { print \$2 }' /proc/meminfo) / 1024 - $left))M /dev/zero >/tmp/hog/all
		before=\$(reclaimed) links=\$(counter links_made)
		data | dd of=/dev/rbd0 bs=1M iflag=fullblock conv=fsync status=none &
		for dscp in {1..10}; do
			kill -0 \$! 2>/dev/null || break
			cfg set dscp=\$dscp >/dev/null 2>&1 || true
			sleep 3
		done
		wait \$!
		links=\$((\$(counter links_made) - links)) before=\$((\$(reclaimed) - before))
		note \$links links were made while \$((before / 256)) MiB were reclaimed
		((links >= 4 && before > 0)) || fail there was no pressure
		umount /tmp/hog; echo 20 >/proc/sys/vm/dirty_ratio
		equal \"\$(device_sum $size)\" \"\$(data | md5sum)\"; rm /tmp/data"
}
vm_test writeback_reconnects_without_memory soak:ceph18/6.12 matrix:ceph16/5.10

# libceph reads no reply for as long as its writes are taken. Where it is slower than the link, as
# in a busy guest with Linux 5.10, that would be until the end of its backlog.
a_backlog_of_writes_keeps_its_link() {
	on a 'start_client; map crc
		dd if=/dev/zero of=/dev/rbd0 bs=4K count=1 oflag=direct status=none
		dd if=/dev/zero of=/dev/rbd0 bs=24M count=1 oflag=direct status=none &
		writer=$! links=$(counter links_made)
		await stats ".totals.ceph_bytes_sent > 1048576"
		timeout 30 nice -n -10 sh -c "while :; do :; done" || true
		wait $writer; equal "$(counter links_made)" "$links"'
}
vm_test a_backlog_of_writes_keeps_its_link ceph16/5.10

settings_shape_the_links() {
	on a 'start_client srq=off send_buffers=1 receive_queue_len=4 buffer_size=9K polling_us=50; map secure
		fio_verifies --size=4m --bsrange=512k-2m
		cfg stats --json | holds ".totals | .shared_receives == 0 and .receives_posted == 8 and
			.send_buffers == 2 and .spins > 0"
		cfg reset srq send_buffers receive_queue_len buffer_size polling_us
		fio_verifies --size=4m
		await stats ".totals | .shared_receives >= 32 and .receives_posted == 0 and .send_buffers == 2"
		# The second rail has no route to the cluster, so the links stay where they are.
		exits 1 "no route leads from there" cfg set device=rxe1
		fio_verifies --size=1m
		cfg set device=auto rails=rxe1,rxe0
		await conns "[.conns[].links[] | .rail] == [1, 1]"'
}
vm_test settings_shape_the_links ceph18/6.12 soak:ceph16/debug

a_larger_buffer_size_is_learned() {
	on a 'start_client; list_cluster --buffer-size 32K; map; log_forget
		fio_verifies --size=2m --bsrange=1m-1m
		log_says "its ms_async_rdma_buffer_size is not the 32768 of"
		cfg ceph list --json | holds "[.daemons[] | [.send_size, .receive_size, .problem]] == [[null, 131072, null]]"
		list_cluster
		cfg ceph list --json | holds ".daemons == []"'
}
vm_test a_larger_buffer_size_is_learned ceph18/6.12 soak:ceph16/debug

# Soft-RoCE's 32 SGEs hold more than 128K only if neighbouring pages share one.
a_send_that_is_too_long_is_never_repeated() {
	on a 'start_client; list_cluster --buffer-size 1M; map; log_forget
		echo 8 >/proc/sys/vm/nr_hugepages
		fio_verifies --size=4m --bsrange=2m-2m --iodepth=1 --iomem=mmaphuge
		echo 0 >/proc/sys/vm/nr_hugepages
		equal "$(dmesg | grep -o "[0-9]* is tried" | xargs)" "4096 is tried"
		cfg ceph list --json | holds "[.daemons[].send_size] == [4096]"'
}
vm_test a_send_that_is_too_long_is_never_repeated ceph18/6.12

an_unlisted_daemon_is_not_greeted() {
	local records=65

	[[ $CLUSTER != *-cm* ]] || records=
	capture_start 0
	on a 'start_client; read -r monitor _ < <(kernel_options)
		list_instead 203.0.113.9; log_forget
		! map legacy mount_timeout=5 2>/dev/null || fail "the image was mapped"
		log_says "Ceph at $monitor: it is in no destination"

		list_instead "$monitor"
		map &
		await_daemons "any(.cause == \"not_listed\" and (.address | test(\":68..$\")))"
		examine; found failure ceph "libceph is waiting"
		list_cluster; wait $!
		fio_verifies --size=1m
		await_daemons "all(.problem == null)"'
	capture_stop 0
	equal "$(kinds 0 'tcp.len > 0' tcp.len)" "$records"
}
vm_test an_unlisted_daemon_is_not_greeted quick:ceph18/6.12 'ceph*'

mistakes_are_named_and_harm_no_daemon() {
	on a 'start_client; ioctl-check ceph'
	capture_start 0
	on a 'cfg ceph add 192.0.2.0/24 --cm; map_fails "lacks the ms_async_rdma_cm=true"; list_cluster
		cfg set device=rxe1; map_fails "no route leads from there"
		list_cluster --gid rxe1/1/0; map_fails "no route leads from there"
		list_cluster --gid rxe0/1/9; map_fails "no GID in row 9 of rxe0 port 1"
		cfg ceph list --json | holds ".destinations[0].cause == \"gid_not_found\""
		exits 1 "in use" rmmod rdmaxport_ceph'
	capture_stop 0
	# Minutes after another test's cut, a daemon may still close a socket whose FIN was lost in it.
	equal "$(kinds 0 'tcp.flags.syn == 1 || tcp.len > 0' tcp.dstport)" ""
}
vm_test mistakes_are_named_and_harm_no_daemon ceph18/6.12 soak:ceph16/debug

TCP_CLUSTER='export CEPH_CONF=/etc/ceph/tcp.conf'

a_tcp_cluster_is_left_alone_until_it_is_listed() {
	on_both "key=\$(sed -n '2s/key = //p' /etc/ceph/ceph.keyring); $TCP_CLUSTER; conf_write 198.51.100.2 \$key"
	on b "$TCP_CLUSTER; cluster_start"
	on a "start_client; $TCP_CLUSTER; map; fio_verifies --size=2m; equal \"\$(counter links_made)\" 0
		list 198.51.100.2:6789 198.51.100.2:6800-7568; log_forget"
	capture_start 1
	on a 'dd if=/dev/rbd0 of=/dev/null bs=4k count=1 iflag=direct status=none &
		patiently log_says "the daemon speaks TCP"
		kill -0 $!'
	capture_stop 1
	# The sockets were open before, and still no byte of theirs gets out: only records, if any.
	contains "$(kinds 1 tcp.flags.reset==1 ip.src)" 198.51.100.1
	equal "$(kinds 1 'ip.src == 198.51.100.1 && tcp.len > 0 && tcp.len != 65' tcp.len)" ""
	on a 'cfg ceph del 198.51.100.2:6789 198.51.100.2:6800-7568; fio_verifies --size=2m; unmap'
	on b "$TCP_CLUSTER; daemon_stop osd; daemon_stop mon"
}
vm_test a_tcp_cluster_is_left_alone_until_it_is_listed ceph18/6.12

FAR_CLUSTER='export CEPH_CONF=/etc/ceph/far.conf'

the_daemons_addresses_may_be_on_a_management_network() {
	on_both "ip link set eth2 up; ip address add 203.0.113.\$LAB_HOST/24 dev eth2
		key=\$(sed -n '2s/key = //p' /etc/ceph/ceph.keyring); $FAR_CLUSTER; conf_write 203.0.113.2 \$key
		{ sed -n '/^ms_type/,\$p' /etc/ceph/ceph.conf; echo 'public_network = 203.0.113.0/24'; } >>\$CEPH_CONF"
	on b "$FAR_CLUSTER; cluster_start"
	on a "$FAR_CLUSTER"'; start; load_ceph destinations=203.0.113.0/24
		works() {
			map crc; fio_verifies --size=1m
			cfg conns --json | holds "[.conns[].links[].address] | unique == [\"192.0.2.1\"]"
			unmap
		}
		map_fails "no RDMA device has that address"
		# This is all that a destination without a gid needs.
		cfg set device=rxe0; works
		list 203.0.113.0/24; map_fails "with --gid and --management"
		list 203.0.113.0/24 --management; works
		cfg reset; exits 0 "is a management network" cfg ceph add 203.0.113.0/24; works
		unlist_all; cfg import ceph $CEPH_CONF --name client.admin --apply; works'
	on b "$FAR_CLUSTER; daemon_stop osd; daemon_stop mon"
	on_both 'ip address flush dev eth2; ip link set eth2 down; rm /etc/ceph/far.conf'
}
vm_test the_daemons_addresses_may_be_on_a_management_network soak:ceph18/6.12
