# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Functions for jobs in guests that run Ceph or use it. They act on the cluster that CEPH_CONF
# names: a monitor and an OSD that keeps its objects in memory, as a rule in guest b.

export CEPH_CONF=/etc/ceph/ceph.conf
ulimit -l unlimited

# conf_get KEY
conf_get() {
	sed -n "s/^$1 = //p" "$CEPH_CONF"
}

# conf_write ADDRESS KEY
conf_write() {
	local name host=$1 daemon

	name=$(basename "$CEPH_CONF" .conf)
	[[ $host != *:* ]] || host="[$host]"
	for daemon in mon. osd.0 mds.a client.admin; do
		printf '[%s]\nkey = %s\n' "$daemon" "$2"
		printf 'caps %s = "allow *"\n' mon osd mds mgr
	done >"/etc/ceph/$name.keyring"
	cat >"$CEPH_CONF" <<-EOF
		[global]
		fsid = $(md5sum <<<"$name" | sed -E 's/(.{8})(.{4})(.{4})(.{4})(.{12}).*/\1-\2-\3-\4-\5/')
		mon_host = [v2:$host:3300,v1:$host:6789]
		keyring = /etc/ceph/$name.keyring
		run_dir = /tmp/$name
		crash_dir = /tmp/$name/crash
		mon_data = /tmp/$name/mon
		osd_data = /tmp/$name/osd
		mds_data = /tmp/$name
		mon_cluster_log_to_file = false
		log_file = ""
		admin_socket = ""
		ms_async_op_threads = 1
		ms_bind_ipv4 = $([ "$host" = "$1" ] && echo true || echo false)
		ms_bind_ipv6 = $([ "$host" = "$1" ] && echo false || echo true)
		osd_objectstore = memstore
		osd_class_update_on_start = false
		osd_crush_chooseleaf_type = 0
		osd_op_num_shards = 1
		osd_pool_default_size = 1
		osd_pool_default_pg_autoscale_mode = off
		osd_fast_shutdown = false
		osd_mclock_skip_benchmark = true
		osd_op_queue = wpq
		paxos_propose_interval = 0.1
		rbd_cache = false
		rbd_default_features = 1
		[mon]
		public_addr = $1
		[osd]
		public_addr = $1
		cluster_addr = $1
		[mds]
		public_addr = $1
		[global]
	EOF
}

# gid_index_of ADDRESS: in rxe0's table.
gid_index_of() {
	ibv_devinfo -v -d rxe0 | sed -n -E "s/.*GID\[ *([0-9]+)\]:\s+(::ffff:)?$1,.*/\1/p"
}

# ceph_configure CLUSTER KEY [HOST]: Ceph's default pools would pin a gigabyte in each process.
ceph_configure() {
	local network=192.0.2.

	[[ $1 != *-ip6* ]] || network=2001:db8::
	hostname "guest$LAB_HOST"
	mount -t tmpfs ceph /etc/ceph
	conf_write "$network${3:-2}" "$2"
	cat >>"$CEPH_CONF" <<-EOF
		ms_type = async+rdma
		ms_async_rdma_device_name = rxe0
		ms_async_rdma_gid_idx = $(gid_index_of "$network$LAB_HOST")
		ms_async_rdma_send_buffers = 128
		ms_async_rdma_receive_buffers = 2048
		ms_async_rdma_receive_queue_len = 256
		ms_async_rdma_polling_us = 0
	EOF
	[[ $1 != *-cm* ]] || printf 'ms_async_rdma_%s\n' 'cm = true' 'type = iwarp' >>"$CEPH_CONF"
}

# daemon_start mon|osd|mds: its exit status goes to a file, when it has one.
daemon_start() {
	local base id=a

	base=$(conf_get run_dir)/$1
	[ "$1" != osd ] || id=0
	rm -f "$base.status"
	{
		"ceph-$1" -f -i "$id" --log-to-stderr=false --err-to-stderr=true &
		echo $! >"$base.pid"
		wait $! && echo 0 >"$base.status" || echo $? >"$base.status"
	} >>"$base.log" 2>&1 &
}

daemon_stop() {
	local base

	base=$(conf_get run_dir)/$1
	kill "$(cat "$base.pid")"
	until [ -e "$base.status" ]; do
		sleep 0.2
	done
}

# ceph_do COMMAND...: Python starts slowly here, so one process takes them all.
ceph_do() {
	printf '%s\n' "$@" | timeout 300 ceph >/dev/null
}

cluster_start() {
	local uuid dir

	dir=$(conf_get run_dir)
	uuid=$(cat /proc/sys/kernel/random/uuid)
	mkdir -p "$dir"/{mon,osd,crash}
	monmaptool --create --fsid "$(conf_get fsid)" --addv a "$(conf_get mon_host)" "$dir/monmap" >/dev/null
	ceph-mon --mkfs -i a --monmap "$dir/monmap"
	daemon_start mon
	ceph-osd --mkfs -i 0 --osd-uuid "$uuid" --no-mon-config
	ceph_do "osd create $uuid" 'osd pool create rbd 4' 'osd pool create meta 1' 'osd pool create data 1' \
		'fs new fs meta data' 2>"$dir/setup.log"
	daemon_start osd
	timeout 300 rbd create --size 256M img
}

# kernel_options [MS_MODE]: the monitor's address, and then the options, as libceph takes them.
kernel_options() {
	local version=v2

	[ "${1:-legacy}" != legacy ] || version=v1
	echo "$(conf_get mon_host | sed -E "s/.*$version:(\[[^]]*\]:[0-9]+|[0-9.:]+).*/\1/")" \
		"name=admin,secret=$(sed -n '2s/key = //p' "$(conf_get keyring)"),ms_mode=${1:-legacy}"
}

# map [MS_MODE [OPTION]]: what "rbd map" ends in, without the seconds that it takes to start.
map() {
	modprobe rbd
	echo "$(kernel_options "${1:-}")${2:+,$2} rbd img" >/sys/bus/rbd/add_single_major
}

unmap() {
	[ ! -e /dev/rbd0 ] || echo 0 >/sys/bus/rbd/remove_single_major
}
