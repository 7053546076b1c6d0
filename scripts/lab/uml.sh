# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Guests that run the debug kernel. It is User-Mode Linux: a program, which needs no emulator and
# no privilege. These guests have no monitor, so no captures, pauses or pulled cables.

relay_name() {
	echo "kernels/rails-$(digest <"$LAB_DIR/rails.c")"
}

relay_build() {
	[ -e "$CACHE/$1" ] ||
		in_root trixie gcc -O2 -Wall -Werror -static -o "/cache/$1" /src/scripts/lab/rails.c
}

uml_prepare() {
	locked relay relay_build "$(relay_name)"
}

# uml_launch GUEST OTHER HOST IMAGE INITRAMFS ARGUMENTS
uml_launch() {
	local dir=$RUN/$1 rail words confine=(unshare --pid --fork --kill-child)

	read -r -d '' -a words <<<"$6" || true
	for rail in 0 1 2; do
		words+=("vec$rail:transport=fd,fd=2$rail,mtu=4200,mac=02:00:00:00:0$rail:0$3")
	done

	# The kernel finds its loader and C library from here. Its memory is a file in TMPDIR.
	cd "$dir/root" || return
	# On its way out it can call kill(-1, SIGKILL). Never run it outside a PID namespace of its own.
	[ "$(id -u)" = 0 ] || confine+=(--map-current-user)
	TMPDIR=/dev/shm exec "${confine[@]}" "$CACHE/$(relay_name)" "$RUN/$1" "$RUN/$2" \
		"$4" "initrd=$5" "mem=${GUEST_MEMORY[$1]:-2048}M" "ncpus=$GUEST_CPUS" "uml_dir=$dir" \
		seccomp=auto noreboot kunit.enable=1 kunit.autorun=1 \
		con=null con0=null,fd:3 ssl=null ssl1=fd:4,fd:5 "LAB_HOSTFS=$dir" \
		"${words[@]}" 3>>"$dir/console" 4<>"$dir/agent.in" 5<>"$dir/agent.out"
}
