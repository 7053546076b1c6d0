# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A Ceph cluster from Debian's packages in guest b, for the kernel client in guest a.
# A cluster is named ceph16 or ceph18, with -cm for rdma_cm and -ip6 for IPv6. With -site it
# has three monitors and three OSDs, which both rails reach, and its client has 256 MiB. With
# -guide it is set up as the common guides have it, on GID row 0, with three monitors and one OSD.

CEPH_CLIENT_PACKAGES=(fio nftables wireguard-tools xfsprogs)
CEPH_PACKAGES=(ceph-common ceph-mds ceph-mon ceph-osd "${CEPH_CLIENT_PACKAGES[@]}")

# The kernel whose root has that release.
ceph_kernel() {
	case $1 in
	ceph16*) echo 6.1 ;;
	ceph18*) echo 6.12 ;;
	*) die "no cluster is called '$1'" ;;
	esac
}

# ceph_fetch CLUSTER KERNEL: the kernel is the client's.
ceph_fetch() {
	local kernel server suite packages

	server=$(ceph_kernel "$1") || exit
	for kernel in "$2" "$server"; do
		suite=$(kernel_suite "$kernel") packages=("${CEPH_PACKAGES[@]}")
		# Its Ceph has left the archive.
		[ "$suite" != bullseye ] || packages=("${CEPH_CLIENT_PACKAGES[@]}")
		kernel_fetch "$kernel" && root_install "$suite" "$suite" "${packages[@]}" || return
		as_root mkdir -p "$(root_dir "$suite")/etc/ceph"
	done
}

# ceph_open CLUSTER, after lab_open.
# shellcheck disable=SC2034 # for guests.sh
ceph_open() {
	GUEST_KERNEL["b"]=$(ceph_kernel "$1") GUEST_MEMORY["b"]=4096 GUEST_SLUB_DEBUG["b"]=
	[[ $1 != *-site ]] || GUEST_MEMORY["a"]=256
}

# ceph_start CLUSTER: both guests are up. The key is made afresh, and is good only in them.
ceph_start() {
	local key

	guest_include a scripts/lab/guest-ceph.sh && guest_include b scripts/lab/guest-ceph.sh &&
		key=$(on b 'CEPH_CONF=/dev/null ceph-authtool --gen-print-key') &&
		{ [[ $1 != *-site ]] || on_both site_network; } &&
		{ [[ $1 != *-guide ]] || on b more_addresses; } &&
		on_both "ceph_configure $1 $key" && on b cluster_start
}
