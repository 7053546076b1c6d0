# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # qemu.sh and uml.sh read the settings
# Guests a and b, joined by two rails and a spare. A rail is a pair of Unix sockets and the
# guests have no other network, so nothing that they send can leave this machine.

GUEST_TIMEOUT=1500
GUEST_CPUS=${LAB_CPUS:-1}
# More words for the kernel's command line.
GUEST_ARGUMENTS=
# By a guest's name, for one that differs from the rest. Memory is in MiB.
declare -g -A GUEST_KERNEL GUEST_MEMORY GUEST_SLUB_DEBUG

initramfs_build() {
	local kernel=$1 output=$2 suite tree count=100 module

	[ ! -e "$CACHE/$output" ] || return 0
	suite=$(kernel_suite "$kernel")
	tree=$output.d
	rm -rf "${CACHE:?}/$tree"
	mkdir -p "$CACHE/$tree"/{bin,modules,new}
	cp "$(kernel_root "$kernel")/bin/busybox" "$CACHE/$tree/bin/"
	cp "$LAB_DIR/guest-init" "$CACHE/$tree/init"

	if [ "$kernel" != debug ]; then
		for module in $(in_root "$suite" modprobe -d "$(kernel_base "$kernel")/" \
			-S "$(kernel_release "$kernel")" --show-depends -a virtio_pci virtio_net 9pnet_virtio 9p |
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

# lab_open KERNEL PROVIDER: makes RUN, the directory of one set of guests.
lab_open() {
	LAB_KERNEL=$1
	LAB_PROVIDER=$2
	GUEST_KERNEL=()
	GUEST_MEMORY=()
	GUEST_SLUB_DEBUG=()
	# Socket paths are short, so this cannot be in the cache.
	RUN=$(mktemp -d /tmp/rdmaxport-lab.XXXXXX)
}

guest_launch() {
	local name=$1 dir=$RUN/$1 host=1 other=b launch=qemu_launch initrd arguments
	local kernel=${GUEST_KERNEL[$1]:-$LAB_KERNEL}

	[ "$name" = a ] || host=2 other=a
	[ "$kernel" != debug ] || launch=uml_launch
	initrd=$(initramfs "$kernel") || return
	rm -rf "$dir" "$RUN/$name".[012]*
	mkdir -p "$dir/run"
	mkfifo "$dir/agent.in" "$dir/agent.out"
	ln -s "$(kernel_root "$kernel")" "$dir/root"
	ln -s "$TOP" "$dir/src"
	ln -s "$CACHE" "$dir/cache"
	touch "$dir/console"

	arguments="loglevel=5 oops=panic panic=-1 log_buf_len=4M ${GUEST_SLUB_DEBUG[$name]:+slub_debug=FZP}
		LAB_HOST=$host LAB_PROVIDER=$LAB_PROVIDER LAB_BASE=$(kernel_base "$kernel")
		LAB_PRODUCT=/cache/$(product_dir "$kernel") $GUEST_ARGUMENTS"
	"$launch" "$name" "$other" "$host" "$(kernel_image "$kernel")" "$initrd" "$arguments" \
		</dev/null >"$dir/launch.log" 2>&1 &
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
		# Under heavy traffic, User-Mode Linux can lose the serial port's interrupt and leave a
		# job unread. A space raises another interrupt, and the agent passes over it.
		[ "${GUEST_KERNEL[$name]:-$LAB_KERNEL}" != debug ] || printf ' ' 1<>"$RUN/$name/agent.in"
		if ! guest_is_running "$name" || [ "$SECONDS" -ge "$deadline" ]; then
			say "lab: guest $name has died, or has not answered in $GUEST_TIMEOUT s:"
			cat "$RUN/$name/launch.log" >&2
			tail -n 80 "$RUN/$name/console" >&2
			guest_stop "$name"
			return 1
		fi
	done
	echo "$line$part"
}

guest_submit() {
	printf '%s\n' "${*:2}" >"$RUN/$1/run/job"
	echo run 1<>"$RUN/$1/agent.in"
}

guest_collect() {
	local status

	status=$(guest_reply "$1") || return 255
	cat "$RUN/$1/run/out"
	cat "$RUN/$1/run/err" >&2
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

# guests_start GUEST...: boots them, with both rails up and the product not yet loaded.
guests_start() {
	local name

	emulator_prepare || return
	[ "$LAB_KERNEL" != debug ] || uml_prepare || return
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
	kill -KILL "$(cat "$RUN/$1/pid")"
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

# ordered_rail GUEST: prints the rail that carries the ordered stream of the guest's first conn.
ordered_rail() {
	on "$1" 'cfg conns --json | jq ".conns[0].links[] | select(.ordered).rail"'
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
