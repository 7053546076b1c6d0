# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Ceph's clients beside each other, in a guest that also runs the cluster.

# What is measured: a name, and fio's pattern, block size, depth and number of requests.
CEPH_WORKS=(
	'4 KiB reads/s, depth 1:randread 4k 1 3000'
	'4 KiB reads/s, depth 16:randread 4k 16 6000'
	'1 MiB reads/s, depth 4:read 1m 4 128'
	'1 MiB writes/s, depth 4:write 1m 4 128'
)

# rates FIO-ARGUMENT...: prints requests per second, for each work in turn.
rates() {
	local work pattern size depth count

	fio --name=fill --rw=write --bs=1m --size=128m "$@" >/dev/null
	for work in "${CEPH_WORKS[@]}"; do
		read -r pattern size depth count <<<"${work#*:}"
		fio --name=work --output-format=json --size=128m --rw="$pattern" --bs="$size" \
			--iodepth="$depth" --number_ios="$count" "$@" | jq '.jobs[0] | .read.iops + .write.iops'
	done | xargs
}

krbd_rates() {
	map crc
	rates --filename=/dev/rbd0 --direct=1 --ioengine=libaio
	unmap
}

# compare_ceph_clients CLUSTER
compare_ceph_clients() {
	local key ours librbd tcp i destination=192.0.2.0/24

	key=$(CEPH_CONF=/dev/null ceph-authtool --gen-print-key)
	[[ $1 != *-cm ]] || destination+=+cm
	ceph_configure "$1" "$key" 1
	cluster_start 2>/dev/null
	load_product
	load_ceph "destinations=$destination"
	read -r -a ours <<<"$(krbd_rates)"
	read -r -a librbd <<<"$(rates --ioengine=rbd --clientname=admin --pool=rbd --rbdname=img)"
	daemon_stop osd
	daemon_stop mon

	export CEPH_CONF=/etc/ceph/tcp.conf
	conf_write 198.51.100.1 "$key"
	cluster_start 2>/dev/null
	read -r -a tcp <<<"$(krbd_rates)"

	printf '| Work | krbd over rdmaxport | librbd over RDMA | Times as fast | krbd over TCP |\n|---|---|---|---|---|\n'
	for i in "${!CEPH_WORKS[@]}"; do
		awk -v work="${CEPH_WORKS[i]%:*}" -v ours="${ours[i]}" -v librbd="${librbd[i]}" -v tcp="${tcp[i]}" \
			'BEGIN { printf "| %s | %.0f | %.0f | %.3f | %.0f |\n", work, ours, librbd, ours / librbd, tcp }'
	done
}
