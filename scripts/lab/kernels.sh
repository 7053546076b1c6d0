# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The kernels that the lab boots, and the product built for each.

# shellcheck disable=SC2034 # read by the scripts that source this one
KERNELS=(6.1 6.12 7.3 debug)

readonly SOURCE_PACKAGE=linux-source-6.12

kernel_suite() {
	case $1 in
	6.1) echo bookworm ;;
	6.12 | 7.3 | debug) echo trixie ;;
	*) die "no kernel is called '$1'; there are: ${KERNELS[*]}" ;;
	esac
}

# Where apt finds a stock kernel.
kernel_archive() {
	case $1 in
	7.3) echo trixie-backports ;;
	*) kernel_suite "$1" ;;
	esac
}

# The name of the unpacked kernel source, which also holds checkpatch and kernel-doc.
source_name() {
	echo "source-$(dpkg-query --admindir="$(root_dir trixie)/var/lib/dpkg" \
		-W -f '${Version}' "$SOURCE_PACKAGE")"
}

source_unpack() {
	local name

	name=$(source_name)
	[ ! -e "$CACHE/kernels/$name.done" ] || return 0

	mkdir -p "$CACHE/kernels/$name"
	logged source in_root trixie tar -C "/cache/kernels/$name" --strip-components=1 \
		-xf "/usr/src/$SOURCE_PACKAGE.tar.xz" || return
	touch "$CACHE/kernels/$name.done"
}

source_prepare() {
	root_prepare trixie || return
	root_install trixie trixie "$SOURCE_PACKAGE" bc bison flex libelf-dev || return
	locked source source_unpack
}

debug_name() {
	echo "debug-$({ source_name && grep '^CONFIG_' "$LAB_DIR/debug.config"; } | digest)"
}

debug_build() {
	local name

	name=$(debug_name)
	[ ! -e "$CACHE/kernels/$name/vmlinuz" ] || return 0

	say "lab: building the debug kernel, which takes 25 to 50 CPU-minutes"
	logged debug-kernel in_root trixie /src/scripts/lab/build-debug-kernel \
		"/cache/kernels/$(source_name)" "/cache/kernels/$name"
}

# The newest release of a stock kernel in a list of package names.
newest_release() {
	sed -n -E "s/^linux-headers-(${1//./\\.}\\.[0-9][^ -]*(-[0-9]+)?-amd64)\$/\\1/p" |
		sort -V | tail -n 1
}

stock_release() {
	find "$(root_dir "$(kernel_suite "$1")")/usr/src" -maxdepth 1 -printf '%f\n' |
		newest_release "$1"
}

stock_fetch() {
	local kernel=$1 suite archive release

	suite=$(kernel_suite "$kernel")
	archive=$(kernel_archive "$kernel")
	root_fetch "$suite" "$archive" || return
	# Headers reach the archive before the signed image does: take a release with both.
	release=$(in_root "$suite" apt-cache pkgnames linux- |
		sed 's/^linux-image-/linux-headers-/' | sort | uniq -d | newest_release "$kernel")
	if [ -z "$release" ]; then
		echo "$archive has no Linux $kernel"
		return "$UNAVAILABLE"
	fi
	root_fetch "$suite" "$archive" "linux-headers-$release" "linux-image-$release"
}

stock_install() {
	local stamp

	stamp=$(root_dir "$(kernel_suite "$1")").linux-$1.done
	[ ! -e "$stamp" ] || return 0

	say "lab: fetching Linux $1"
	logged "linux-$1" stock_fetch "$1" || return
	touch "$stamp"
}

# Returns UNAVAILABLE if the kernel's packages cannot be fetched.
kernel_prepare() {
	local kernel=$1 suite

	suite=$(kernel_suite "$kernel") || exit
	root_prepare "$suite" || return
	if [ "$kernel" = debug ]; then
		source_prepare && root_install trixie trixie gcc-multilib &&
			locked debug-kernel debug_build
	else
		locked "root-$suite" stock_install "$kernel"
	fi
}

kernel_release() {
	if [ "$1" = debug ]; then
		cat "$CACHE/kernels/$(debug_name)/build/include/config/kernel.release"
	else
		stock_release "$1"
	fi
}

# The directory that holds the kernel's lib/modules, as seen from inside its root.
kernel_base() {
	[ "$1" != debug ] || echo "/cache/kernels/$(debug_name)"
}

kernel_image() {
	if [ "$1" = debug ]; then
		echo "$CACHE/kernels/$(debug_name)/vmlinuz"
	else
		echo "$(root_dir "$(kernel_suite "$1")")/boot/vmlinuz-$(stock_release "$1")"
	fi
}

# Where the product is built for a kernel, below the cache. Each checkout has its own.
product_dir() {
	echo "products/$(digest <<<"$TOP")/$1-$(digest <<<"$(kernel_release "$1")$(kernel_base "$1")")"
}

# product_make KERNEL ARGUMENT...: any warning is an error.
product_make() {
	local kernel=$1 test_build=n

	shift
	[ "$kernel" != debug ] || test_build=y
	locked "product-$(product_dir "$kernel" | digest)" \
		in_root "$(kernel_suite "$kernel")" make -s -j"$(nproc)" \
		BUILD="/cache/$(product_dir "$kernel")" RDMAXPORT_TEST_BUILD=$test_build \
		KDIR="$(kernel_base "$kernel")/lib/modules/$(kernel_release "$kernel")/build" \
		W=1 KCFLAGS=-Werror WERROR=-Werror "$@"
}
