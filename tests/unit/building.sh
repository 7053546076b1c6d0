# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # tests/unit/check sets top
# What the build makes of a kernel and of an RDMA stack, on stand-ins for both.

# stand_in_kernel OPTION...
stand_in_kernel() {
	mkdir -p kernel
	printf 'CONFIG_%s=y\n' "$@" >kernel/.config
}

case_a_kernel_that_does_not_suit_is_told_why() {
	local others=(DMA_SHARED_BUFFER KEYS CRYPTO_HMAC)
	local make=(make -s -C "$top" modules KDIR="$PWD/kernel" BUILD="$PWD/build")

	exits 2 'headers are not installed' "${make[@]}"
	stand_in_kernel "${others[@]}"
	exits 2 'this kernel has no RDMA' "${make[@]}"
	stand_in_kernel INFINIBAND_ADDR_TRANS "${others[@]::2}"
	exits 2 'lacks CONFIG_CRYPTO_HMAC' "${make[@]}"
	stand_in_kernel INFINIBAND_ADDR_TRANS "${others[@]}"
	"$top/scripts/kernel-suits" kernel

	mkdir -p include/{linux,rdma}
	touch include/linux/{module,dma-buf,mm,slab}.h include/rdma/ib_{cache,verbs}.h
	echo 'int rdma_set_ack_timeout(void);' >include/rdma/rdma_cm.h
	"$top/scripts/probe-kernel" gcc -nostdinc -Iinclude 2>said && fail 'it is taken'
	contains "$(<said)" '<rdma/rdma_cm.h> lacks rdma_lock_handler()'
	exits 1 '' grep rdma_set_ack_timeout said
}

case_the_rdma_stack_is_the_one_that_the_kernel_loads() {
	local trees=$PWD/usr/src/ofa_kernel own

	stack() {
		SYSROOT=$PWD "$top/scripts/rdma-stack" "$@"
	}
	add() {
		install -D /dev/null "$1"
	}
	add_tree() {
		add "$1/Module.symvers"
		add "$1/include/rdma/ib_verbs.h"
		add "$1/include/linux/compat-2.6.h"
	}

	own=$trees/$(uname -m)/new
	add lib/modules/old/kernel/drivers/infiniband/core/ib_core.ko.xz
	add lib/modules/new/updates/dkms/ib_core.ko.xz
	exits 1 'has no tree for it' stack auto new
	add_tree "$trees/default"
	equal "$(stack auto new)" "$trees/default"
	add_tree "$own"
	equal "$(stack auto new)" "$own"
	equal "$(stack "$own" old)" "$own"
	stack auto old >chosen
	stack inbox new >>chosen
	equal "$(<chosen)" ''

	rm "$own/Module.symvers"
	exits 1 'has no Module.symvers' stack auto new
	exits 1 'has no Module.symvers' stack /nowhere old
	exits 1 'must be auto, inbox or an absolute path' stack ofed old
}
