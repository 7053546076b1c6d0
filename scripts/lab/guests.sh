# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Guests a and b, joined by two rails and a spare. A rail is a pair of Unix sockets and the
# guests have no other network, so nothing that they send can leave this machine.

GUEST_TIMEOUT=1500
GUEST_CPUS=${LAB_CPUS:-1}
# More arguments for QEMU. With any, guests are emulated even where KVM would work.
GUEST_QEMU=()
# More words for the kernel's command line.
GUEST_ARGUMENTS=
# Guests may come from another cache.
EMULATOR_CACHE=$CACHE
# By a guest's name, for one that differs from the rest. Memory is in MiB.
declare -g -A GUEST_KERNEL GUEST_MEMORY
# The emulator copies a byte at a time for "rep movsb", which the kernel uses where ERMS is on.
# Linux 6.1 does not boot with FSRM and without ERMS.
GUEST_MODEL=max,erms=off,fsrm=off,la57=off

initramfs_build() {
	local kernel=$1 output=$2 suite tree count=100 module

	suite=$(kernel_suite "$kernel")
	tree=$output.d
	rm -rf "${CACHE:?}/$tree"
	mkdir -p "$CACHE/$tree"/{bin,modules,new}
	cp "$(root_dir "$suite")/bin/busybox" "$CACHE/$tree/bin/"
	cp "$LAB_DIR/guest-init" "$CACHE/$tree/init"

	if [ "$kernel" != debug ]; then
		for module in $(in_root "$suite" modprobe -S "$(kernel_release "$kernel")" \
			--show-depends -a virtio_pci virtio_net 9pnet_virtio 9p |
			awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
			count=$((count + 1))
			in_root "$suite" xz -dcf "$module" >"$CACHE/$tree/modules/$count.ko"
		done
	fi
	in_root "$suite" sh -c "cd /cache/$tree && find . | cpio --quiet -o -H newc -R 0:0" \
		>"$CACHE/$output.new" && mv "$CACHE/$output.new" "$CACHE/$output"
	rm -rf "${CACHE:?}/$tree"
}

initramfs() {
	local output

	output=kernels/initramfs-$({ kernel_image "$1" && cat "$LAB_DIR/guest-init"; } | digest)
	[ -e "$CACHE/$output" ] || locked initramfs initramfs_build "$1" "$output" || return
	echo "$CACHE/$output"
}

# QEMU comes from the trixie root, whatever the host has. Version 7.2 now and then corrupts the
# flags register of a busy guest, which then panics. It runs outside the root, without privilege.
emulator_prepare() {
	local CACHE=$EMULATOR_CACHE

	root_prepare trixie && root_install trixie trixie qemu-system-x86
}

emulator() {
	local usr CACHE=$EMULATOR_CACHE

	usr=$(root_dir trixie)/usr
	QEMU_MODULE_DIR=$usr/lib/x86_64-linux-gnu/qemu exec "$usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" \
		--library-path "$usr/lib/x86_64-linux-gnu" "$usr/bin/qemu-system-x86_64" \
		-L "$usr/share/qemu" -L "$usr/share/seabios" "$@"
}

# /dev/kvm can open where it cannot run a guest, so the CPU's flags decide.
accelerator() {
	if [ "${#GUEST_QEMU[@]}" = 0 ] && [ -w /dev/kvm ] && grep -q -w -E 'vmx|svm' /proc/cpuinfo; then
		echo -accel kvm -cpu host
	else
		echo -accel tcg -cpu "$GUEST_MODEL"
	fi
}

# lab_open KERNEL PROVIDER: makes RUN, the directory of one set of guests.
lab_open() {
	LAB_KERNEL=$1
	LAB_PROVIDER=$2
	GUEST_KERNEL=()
	GUEST_MEMORY=()
	# Socket paths are short, so this cannot be in the cache.
	RUN=$(mktemp -d /tmp/rdmaxport-lab.XXXXXX)
}

guest_launch() {
	local name=$1 dir=$RUN/$1 host=1 other=b rail share path initrd memory=1024 qemu
	local kernel=${GUEST_KERNEL[$1]:-$LAB_KERNEL}

	[ "$name" = a ] || host=2 other=a
	[ "$kernel" != debug ] || memory=2048
	initrd=$(initramfs "$kernel") || return
	rm -rf "$dir" "$RUN/$name".[012]*
	mkdir -p "$dir/share"
	mkfifo "$dir/agent.in" "$dir/agent.out" "$dir/monitor.in" "$dir/monitor.out"

	read -r -a qemu <<<"$(accelerator)"
	for share in "root $(root_dir "$(kernel_suite "$kernel")")" "src $TOP" "cache $CACHE"; do
		path=${share#* }
		qemu+=(-virtfs "local,path=${path//,/,,},mount_tag=${share%% *},security_model=none,readonly=on,multidevs=remap")
	done
	for rail in 0 1 2; do
		qemu+=(-netdev "dgram,id=rail$rail,local.type=unix,local.path=$RUN/$name.$rail,remote.type=unix,remote.path=$RUN/$other.$rail"
			-device "virtio-net-pci,id=nic$rail,netdev=rail$rail,mac=02:00:00:00:0$rail:0$host,romfile=")
	done

	emulator "${qemu[@]}" "${GUEST_QEMU[@]}" -smp "$GUEST_CPUS" -m "${GUEST_MEMORY[$name]:-$memory}" \
		-machine q35 -nodefaults -no-reboot -display none -nic none \
		-serial "file:$dir/console" -serial "pipe:$dir/agent" -monitor "pipe:$dir/monitor" \
		-virtfs "local,path=$dir/share,mount_tag=run,security_model=none" \
		-kernel "$(kernel_image "$kernel")" -initrd "$initrd" \
		-append "console=ttyS0 loglevel=5 panic=-1 no_timer_check mitigations=off log_buf_len=4M
			LAB_HOST=$host LAB_PROVIDER=$LAB_PROVIDER LAB_BASE=$(kernel_base "$kernel")
			LAB_PRODUCT=/cache/$(product_dir "$kernel") $GUEST_ARGUMENTS" \
		</dev/null >"$dir/qemu.log" 2>&1 &
	echo $! >"$dir/pid"
	disown
}

guest_is_running() {
	[ -s "$RUN/$1/pid" ] && kill -0 "$(cat "$RUN/$1/pid" 2>/dev/null)" 2>/dev/null
}

# Waits for the agent's next line. It comes a byte at a time, so a timeout can fall inside it.
guest_reply() {
	local name=$1 line="" part deadline=$((SECONDS + GUEST_TIMEOUT))

	until read -r -t 3 part <>"$RUN/$name/agent.out"; do
		line+=$part
		if ! guest_is_running "$name" || [ "$SECONDS" -ge "$deadline" ]; then
			say "lab: guest $name has died, or has not answered in $GUEST_TIMEOUT s:"
			cat "$RUN/$name/qemu.log" >&2
			tail -n 80 "$RUN/$name/console" >&2
			guest_stop "$name"
			return 1
		fi
	done
	echo "$line$part"
}

guest_submit() {
	printf '%s\n' "${*:2}" >"$RUN/$1/share/job"
	echo run 1<>"$RUN/$1/agent.in"
}

guest_collect() {
	local status

	status=$(guest_reply "$1") || return 255
	cat "$RUN/$1/share/out"
	cat "$RUN/$1/share/err" >&2
	return "$status"
}

# on GUEST SCRIPT...: runs under "set -e", and passes on the output and the status.
on() {
	guest_submit "$@"
	guest_collect "$1"
}

# show GUEST COMMAND: for demonstrations.
show() {
	printf '\n%s# %s\n' "$1" "$2"
	on "$1" "$2"
}

on_both() {
	local status=0

	guest_submit a "$@"
	guest_submit b "$@"
	guest_collect a || status=$?
	guest_collect b || status=$?
	return "$status"
}

# guest_include GUEST FILE: later jobs can call the functions in that file of the checkout.
guest_include() {
	echo "include /src/$2" 1<>"$RUN/$1/agent.in"
	[ "$(guest_reply "$1")" = 0 ]
}

guest_monitor() {
	echo "$2" 1<>"$RUN/$1/monitor.in"
	# Nobody reads the monitor's echo, and it must not fill the pipe.
	while read -r -t 0.2 _; do :; done <>"$RUN/$1/monitor.out"
}

# guests_start GUEST...: boots them, with both rails up and the product not yet loaded.
guests_start() {
	local name

	emulator_prepare || return
	for name; do
		guest_launch "$name" || return
	done
	for name; do
		guest_reply "$name" >/dev/null || return
		guest_submit "$name" 'rdma_start; rail_up 0; rail_up 1'
	done
	for name; do
		guest_collect "$name" || return
	done
}

# Like pulling the plug.
guest_stop() {
	guest_is_running "$1" || return 0
	kill "$(cat "$RUN/$1/pid")"
	while guest_is_running "$1"; do
		sleep 0.05
	done
}

lab_close() {
	[ -n "${RUN:-}" ] || return 0
	guest_stop a
	guest_stop b
	rm -rf "$RUN"
	RUN=
}

# capture_start RAIL [BYTES]: records both directions, as guest a sees them, in $RUN/rail<RAIL>.pcap.
capture_start() {
	guest_monitor a "object_add filter-dump,id=dump$1,netdev=rail$1,maxlen=${2:-400},file=$RUN/rail$1.pcap"
}

capture_stop() {
	guest_monitor a "object_del dump$1"
}

# cut_rails RAIL...: packets vanish in both directions, and neither guest is told.
cut_rails() {
	local socket

	for socket in "${@/#/a.}" "${@/#/b.}"; do
		mv "$RUN/$socket" "$RUN/$socket.cut"
	done
}

mend_rails() {
	local socket

	for socket in "${@/#/a.}" "${@/#/b.}"; do
		mv "$RUN/$socket.cut" "$RUN/$socket"
	done
}
