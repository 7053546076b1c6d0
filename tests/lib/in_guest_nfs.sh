# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source-path=SCRIPTDIR
# Functions for the jobs of the NFS tests. Guest b serves.

. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lab/guest-nfs.sh"

# shellcheck disable=SC2034 # the jobs use them
OURS=proto=rdma,port=20050 STOCK_RDMA=proto=rdma,port=20049 MNT=/run/nfs

# start_nfs [SETTING...]: the timers are slow unless the test is about them.
start_nfs() {
	load_core heartbeat_ms=3000 ack_timeout=20 "$@"
	nfs_daemons_start
	load_nfs
	[ "$LAB_HOST" = 1 ] || nfs_serve
	cfg nfs enable >/dev/null
}

# mount_nfs OPTIONS [NAME [SERVER]]: at $MNT/NAME, with rdmaxport unless the options say otherwise.
mount_nfs() {
	local options=$1 path=/

	[[ $options = *port=* ]] || options+=,$OURS
	[[ $options != *vers=3* ]] || path=$EXPORT options+=,mountproto=tcp
	mkdir -p "$MNT/${2:-a}"
	mount -t nfs -o "retry=0,$options" "${3:-192.0.2.2}:$path" "$MNT/${2:-a}"
}

unmount_nfs() {
	umount -a -t nfs,nfs4
	await conns 'all(.conns[]; .role != "client")'
}

# The RPCs that this host has sent again.
resent_rpcs() {
	awk '$1 == "rpc" { print $3 }' /proc/net/rpc/nfs
}

# nfs_operations NAME: how many of them the mounts have made.
nfs_operations() {
	awk -v name="$1:" '$1 == name { sum += $2 } END { print sum + 0 }' /proc/self/mountstats
}

# files_come_back DIRECTORY: of each size at which the way of the data changes, and of odd sizes.
# With EXACTLY, no read asks for more than the file has.
files_come_back() {
	local size

	[ -e /tmp/random ] || head -c 2200K /dev/urandom >/tmp/random
	for size in 1 4095 4096 5001 16384 16387 70001 2200K; do
		head -c "$size" /tmp/random >/tmp/sent
		dd if=/tmp/sent of="$1/buffered" bs=2M conv=fsync status=none
		dd if="$1/buffered" bs=1234567 iflag=direct,count_bytes ${EXACTLY:+count=$size} status=none |
			cmp - /tmp/sent
		dd if=/tmp/sent of="$1/direct" bs=1234567 oflag=direct status=none
		cmp "$1/direct" /tmp/sent
	done
}

# names_come_back DIRECTORY [LINK-LENGTH]: requests and replies that have pages, and are no I/O.
names_come_back() {
	local target

	printf -v target '%0*d' "${2:-4000}" 7
	mkdir "$1/many"
	touch "$1/many/a-name-that-is-long-enough-to-fill-some-pages-"{1..100}
	ln -s "$target" "$1/many/link"
	echo 3 >/proc/sys/vm/drop_caches
	equal "$(find "$1/many" -type f | wc -l)" 100
	equal "$(readlink "$1/many/link")" "$target"
	rm -r "$1/many"
}

# writer_start DIRECTORY: writes and reads back files until writer_end. It counts its rounds.
writer_start() {
	rm -f /tmp/writer.*
	head -c 300001 /dev/urandom >/tmp/writer.data
	echo 0 >/tmp/writer.rounds
	(
		trap 'echo $? >/tmp/writer.status' EXIT
		for ((round = 1; ; round++)); do
			[ ! -e /tmp/writer.stop ] || exit 0
			dd if=/tmp/writer.data of="$1/file$round" bs=1M oflag=direct status=none
			dd if="$1/file$round" bs=1M iflag=direct status=none | cmp - /tmp/writer.data
			rm -f "$1/file$round"
			echo "$round" >>/tmp/writer.rounds
		done
	) >/tmp/writer.log 2>&1 &
	writer_goes_on
}

writer_has_passed() {
	[ ! -e /tmp/writer.status ] || fail "the writer has ended: $(</tmp/writer.log)"
	[ "$(wc -l </tmp/writer.rounds)" -gt "$1" ]
}

writer_goes_on() {
	patiently writer_has_passed $(($(wc -l </tmp/writer.rounds) + 1))
}

writer_end() {
	touch /tmp/writer.stop
	patiently test -s /tmp/writer.status
	equal "$(cat /tmp/writer.{status,log})" 0
}

restart_nfsd() {
	rpc.nfsd 0
	nfsd_start
	cfg nfs listen >/dev/null
}

# run_suites OPTIONS: prints what nfstest_posix has found. The other programs must simply pass.
# Its tests of mmap crash Python, over TCP as well, so fio has a job of that.
run_suites() {
	local version=${1#vers=}

	cd /tmp || return
	mkdir -p /dev/shm
	mount_nfs "$1"
	{ HOSTNAME=192.0.2.1 nfstest_posix --server 192.0.2.2 --nfsversion "${version%%,*}" --export / \
		--mtpoint "$MNT/a" --nomount --sudo '' --runtest ^mmap,munmap || true; } |
		grep -E '^ +FAIL|^[0-9]+ tests'
	# It leaves a capture running, which would fill /tmp.
	pkill -x tcpdump || true
	rm -f /tmp/nfstest_posix_*.cap
	nfstest_io --datadir "$MNT/a/io" --seed 1 --nprocs 2 --runtime 10 --exiterr --fsizeavg 256k \
		--fsizedev 64k --verbose info >/tmp/io.log || fail "$(tail /tmp/io.log)"
	! grep ERROR /tmp/io.log || fail "nfstest_io has had errors"
	fio --directory="$MNT/a" --size=8M --rw=randwrite --bsrange=512-256K --verify=crc32c \
		--verify_state_save=0 --name=buffered --name=mapped --ioengine=mmap \
		--name=direct --direct=1 --ioengine=libaio --iodepth=16 >/dev/null
	stress-ng --temp-path "$MNT/a" --quiet --verify --timeout 1 --sequential 1 \
		--with chmod,dentry,dir,fallocate,fcntl,flock,hdd,lockf,readahead,rename,seek,utime \
		--hdd-bytes 4M --fallocate-bytes 4M --readahead-bytes 4M --seek-size 4M --dentries 32 --dir-dirs 64 \
		>/tmp/stress.log 2>&1 || fail "$(</tmp/stress.log)"
	# NFS removes a file that was unlinked while open only later, so over any transport
	# stress-ng can find its directory not yet empty.
	! grep -v "rmdir .* errno=39 " /tmp/stress.log || fail "stress-ng has had errors"
	rm -r "${MNT:?}"/a/*
}

# in_tenant SCRIPT: in that network namespace, with this shell's functions and mounts.
in_tenant() {
	nsenter --net=/run/netns/tenant bash -e -o pipefail -c \
		"$(declare -f; declare -p EXPORT OURS MNT PATIENCE POLL); $1"
}

# Guest b is the KDC too, and leaves the keys in the run directory.
kerberos_start() {
	export KRB5_CONFIG=/tmp/krb5.conf KRB5_KDC_PROFILE=/tmp/krb5.conf KRB5_KTNAME=/run-dir/keytab
	export KRB5RCACHEDIR=/tmp

	printf '192.0.2.%s host%s\n' 1 1 2 2 >/tmp/hosts
	mount --bind /tmp/hosts /etc/hosts
	printf '%s\n' '[libdefaults]' 'default_realm = LAB' 'qualify_shortname = ""' '[realms]' 'LAB = {' \
		'kdc = host2' 'database_name = /tmp/kdc' 'key_stash_file = /tmp/kdc.stash' '}' >"$KRB5_CONFIG"
	modprobe rpcsec_gss_krb5
	if [ "$LAB_HOST" = 1 ]; then
		# Over any transport, rpc.gssd may look for a mount's two pipes just as they are made, and
		# open the older one. The kernel names no cipher there, so rpc.gssd would try DES, and fail.
		cat /etc/nfs.conf - >/tmp/nfs.conf <<<$'[gssd]\nallowed-enctypes = aes256-cts-hmac-sha1-96'
		mount --bind /tmp/nfs.conf /etc/nfs.conf
		rpc.gssd -k "$KRB5_KTNAME"
		return
	fi
	kdb5_util create -s -P secret >/dev/null
	printf '%s\n' {'addprinc -randkey',"ktadd -k $KRB5_KTNAME"}' nfs/host'{1,2} | kadmin.local &>/dev/null
	krb5kdc
	rpc.svcgssd -p nfs/host2@LAB
	rpc.idmapd -S
}

# The client comes first, since an unmount waits minutes for a server that has gone.
clean_up_nfs() {
	mountpoint -q /var/lib/nfs || return 0
	umount -a -t nfs,nfs4
	nfs_daemons_stop
	! mountpoint -q /etc/hosts || umount /etc/hosts
	! mountpoint -q /etc/nfs.conf || umount /etc/nfs.conf
	rm -f /tmp/kdc* /run-dir/keytab
	[ ! -d /sys/module/rdmaxport_nfs ] || patiently grep -q -x 0 /sys/module/rdmaxport_nfs/refcnt
}
