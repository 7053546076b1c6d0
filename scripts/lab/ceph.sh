# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A Ceph cluster from Debian's packages in guest b, for the kernel client in guest a.
# A cluster is named ceph16 or ceph18, with -cm for rdma_cm and -ip6 for IPv6.

CEPH_PACKAGES=(ceph-common ceph-mds ceph-mon ceph-osd fio)

# The kernel whose root has that release.
ceph_kernel() {
	case $1 in
	ceph16*) echo 6.1 ;;
	ceph18*) echo 6.12 ;;
	*) die "no cluster is called '$1'" ;;
	esac
}

# ceph_prepare CLUSTER, after lab_open.
ceph_prepare() {
	local kernel server suite

	server=$(ceph_kernel "$1") || exit
	# shellcheck disable=SC2034 # for guests.sh
	GUEST_KERNEL["b"]=$server GUEST_MEMORY["b"]=4096
	for kernel in "$LAB_KERNEL" "$server"; do
		suite=$(kernel_suite "$kernel")
		kernel_prepare "$kernel" && root_install "$suite" "$suite" "${CEPH_PACKAGES[@]}" || return
	done
}

# ceph_start CLUSTER: both guests are up. The key is made afresh, and is good only in them.
ceph_start() {
	local key

	guest_include a scripts/lab/guest-ceph.sh && guest_include b scripts/lab/guest-ceph.sh &&
		key=$(on b 'CEPH_CONF=/dev/null ceph-authtool --gen-print-key') &&
		on_both "ceph_configure $1 $key" && on b cluster_start
}
