# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Debian roots in the cache. A root is both the place where the product is
# compiled and the read-only file system of a guest.

ROOT_PACKAGES=(
	busybox-static ca-certificates cpio gcc ibverbs-providers ibverbs-utils iproute2
	iputils-ping jq keyutils kmod libc6-dev libibverbs-dev libjson-c-dev
	libkmod-dev libmnl-dev librdmacm-dev libsmartcols-dev libssl-dev make mount perftest
	perl pkgconf procps rdmacm-utils scdoc tiny-initramfs xz-utils
)

root_dir() {
	echo "$CACHE/roots/$1"
}

# root_enter SUITE USER COMMAND...: the checkout is read-only at /src, and the
# cache is at /cache. The mounts vanish with the command.
root_enter() {
	local root user=$2

	root=$(root_dir "$1")
	shift 2
	# shellcheck disable=SC2016 # the inner shell expands these
	as_root unshare --mount sh -ec '
		root=$1 top=$2 cache=$3 user=$4
		shift 4
		mount -t proc proc "$root/proc"
		mount --rbind /dev "$root/dev"
		mount --bind -o ro "$top" "$root/src"
		mount --bind "$cache" "$root/cache"
		exec chroot --userspec="$user" "$root" env -i -C /src LC_ALL=C.UTF-8 HOME=/tmp \
			PATH=/usr/sbin:/usr/bin:/sbin:/bin ${http_proxy:+"http_proxy=$http_proxy"} "$@"
	' sh "$root" "$TOP" "$CACHE" "$user" "$@"
}

in_root() {
	local suite=$1

	shift
	root_enter "$suite" "$(id -u):$(id -g)" "$@"
}

root_apt() {
	local suite=$1

	shift
	root_enter "$suite" 0:0 DEBIAN_FRONTEND=noninteractive INITRD=No \
		apt-get -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io "$@"
}

root_bootstrap() {
	local suite=$1 root

	root=$(root_dir "$suite")
	[ ! -e "$root.done" ] || return 0

	say "lab: making the Debian $suite root"
	mkdir -p "$CACHE/roots"
	as_root rm -rf --one-file-system "$root" "$root".*.done
	# shellcheck disable=SC2016 # mmdebstrap expands the hook
	logged "root-$suite" as_root mmdebstrap --mode=root --variant=apt --arch=amd64 \
		--keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
		--dpkgopt='path-exclude=/usr/share/doc/*' \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--customize-hook='mkdir -p "$1/src" "$1/cache" "$1/run-dir" "$1/product" "$1/usr/lib/modules"' \
		--customize-hook='printf "#!/bin/sh\nexit 101\n" >"$1/usr/sbin/policy-rc.d"' \
		--customize-hook='chmod +x "$1/usr/sbin/policy-rc.d"' \
		"$suite" "$root" || return "$UNAVAILABLE"
	touch "$root.done"
}

# Backports are listed only while they are needed: if their index goes stale,
# that costs the one kernel that comes from there.
root_fetch() {
	local suite=$1 release=$2 root list sources

	shift 2
	root=$(root_dir "$suite")
	list=$root/etc/apt/sources.list.d/extra.list
	as_root cp /etc/resolv.conf "$root/etc/resolv.conf"
	as_root rm -f "$list"
	if [ "$release" != "$suite" ]; then
		sources=$(sed -n "s/ $suite main\$/ $release main/p" "$root/etc/apt/sources.list")
		as_root tee "$list" <<<"$sources" >/dev/null
		set -- -t "$release" "$@"
	fi
	if ! root_apt "$suite" update || ! root_apt "$suite" install --download-only "$@"; then
		return "$UNAVAILABLE"
	fi
	root_apt "$suite" install "$@" && root_apt "$suite" clean
}

# root_once SUITE NAME COMMAND...: once it has been done, it does not wait for other changes to the root.
root_once() {
	local stamp

	stamp=$(root_dir "$1").$2.done
	[ -e "$stamp" ] || locked "root-$1" once "$stamp" "${@:3}"
}

root_add() {
	say "lab: adding to the $1 root: ${*:3}"
	logged "install-$1" root_fetch "$@"
}

# root_install SUITE RELEASE PACKAGE...: RELEASE is SUITE or its backports.
root_install() {
	root_once "$1" "$(digest <<<"$*")" root_add "$@"
}

root_prepare() {
	[ -e "$(root_dir "$1").done" ] || locked "root-$1" root_bootstrap "$1" || return
	root_install "$1" "$1" "${ROOT_PACKAGES[@]}"
}
