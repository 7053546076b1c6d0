# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The kernels that the lab boots, and the product built for each.

# shellcheck disable=SC2034 # read by the scripts that source this one
KERNELS=(5.10 6.1 6.12 7.3 arm64 debug)

# The kernels for which the product is built with its hooks and test modules.
TEST_BUILDS=(debug)
# If set, modules have no debug information, which slows both their build and their loading.
STRIPPED=

# The debug kernel's source. An older User-Mode Linux has one CPU, and slow system calls.
readonly DEBUG_SOURCE=7.3

# The root in which the product is built for a kernel.
kernel_suite() {
	case $1 in
	5.10) echo bullseye ;;
	6.1) echo bookworm ;;
	6.12 | 7.3 | arm64 | debug) echo trixie ;;
	*) die "no kernel is called '$1'; there are: ${KERNELS[*]}" ;;
	esac
}

# The root that a kernel's guests mount.
kernel_root() {
	if [ "$1" = arm64 ]; then
		root_dir arm64
	else
		root_dir "$(kernel_suite "$1")"
	fi
}

# Where apt finds a stock kernel.
kernel_archive() {
	case $1 in
	7.3) echo trixie-backports ;;
	*) kernel_suite "$1" ;;
	esac
}

# source_name KERNEL: where a stock kernel's source is unpacked, below the cache's kernels/.
source_name() {
	echo "source-$(dpkg-query --admindir="$(root_dir trixie)/var/lib/dpkg" \
		-W -f '${Version}' "linux-source-$1")"
}

source_fetch() {
	root_prepare trixie && root_install trixie "$(kernel_archive "$1")" "linux-source-$1"
}

source_unpack() {
	local name

	name=$(source_name "$1")
	[ ! -e "$CACHE/kernels/$name.done" ] || return 0

	mkdir -p "$CACHE/kernels/$name"
	logged "source-$1" in_root trixie tar -C "/cache/kernels/$name" --strip-components=1 \
		--exclude='*/drivers/gpu/drm/amd/include' -xf "/usr/src/linux-source-$1.tar.xz" || return
	touch "$CACHE/kernels/$name.done"
}

source_prepare() {
	source_fetch "$1" && locked "source-$1" source_unpack "$1"
}

debug_name() {
	echo "debug-$({
		source_name "$DEBUG_SOURCE"
		grep -h -v -E '^\s*(# |/?\*)' "$LAB_DIR"/{debug.config,build-debug-kernel,uml_wraps.c,{cma,iwcm,rxe,siw}_wraps.h}
	} | digest)"
}

debug_build() {
	local name

	name=$(debug_name)
	[ ! -e "$CACHE/kernels/$name/linux" ] || return 0

	source_prepare "$DEBUG_SOURCE" || return
	say "lab: building the debug kernel, which takes about 15 minutes of CPU"
	logged debug-kernel in_root trixie nice -n 19 /src/scripts/lab/build-debug-kernel \
		"/cache/kernels/$(source_name "$DEBUG_SOURCE")" "/cache/kernels/$name"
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
	say "lab: fetching Linux $1"
	logged "linux-$1" stock_fetch "$1"
}

# Returns UNAVAILABLE if the kernel's packages cannot be fetched.
kernel_fetch() {
	local kernel=$1 suite

	suite=$(kernel_suite "$kernel") || exit
	root_prepare "$suite" || return
	case $kernel in
	arm64) arm64_fetch ;;
	debug) source_fetch "$DEBUG_SOURCE" && root_install trixie trixie bc bison flex ;;
	*) root_once "$suite" "linux-$kernel" stock_install "$kernel" ;;
	esac
}

kernel_prepare() {
	kernel_fetch "$1" || return
	case $1 in
	5.10) rxe_prepare ;;
	debug) locked debug-kernel debug_build ;;
	esac
}

kernel_release() {
	case $1 in
	arm64) arm64_release ;;
	debug) cat "$CACHE/kernels/$(debug_name)/build/include/config/kernel.release" ;;
	*) stock_release "$1" ;;
	esac
}

# The directory that holds the kernel's lib/modules, as seen from inside its root.
kernel_base() {
	case $1 in
	arm64) echo "$ARM64_ROOT" ;;
	debug) echo "/cache/kernels/$(debug_name)" ;;
	esac
}

kernel_image() {
	if [ "$1" = debug ]; then
		echo "$CACHE/kernels/$(debug_name)/linux"
	else
		echo "$(kernel_root "$1")/boot/vmlinuz-$(kernel_release "$1")"
	fi
}

# Prints y or n.
test_build() {
	[[ " ${TEST_BUILDS[*]} " = *" $1 "* ]] && echo y || echo n
}

# What is built from this checkout, below the cache.
checkout_dir() {
	echo "products/$(digest <<<"$TOP")"
}

product_dir() {
	echo "$(checkout_dir)/$1-$(digest <<<"$(kernel_release "$1")$(kernel_base "$1")$(test_build "$1")${STRIPPED:+-g0}")"
}

# product_make KERNEL ARGUMENT...: any warning is an error. Guests that are running come first.
product_make() {
	local kernel=$1

	shift
	[ "$kernel" != debug ] || set -- ARCH=um "$@"
	[ "$kernel" != arm64 ] || set -- "${ARM64_MAKE[@]}" "$@"
	[ "$kernel" = 5.10 ] || set -- RDMAXPORT_NFS=y "$@"
	[ -z "$STRIPPED" ] || set -- CONFIG_DEBUG_INFO_BTF_MODULES= "$@"
	# W=1 would run kernel-doc on each file of each build, and lint has it read them all.
	set -- cmd_checkdoc= "$@"
	locked "product-$(product_dir "$kernel" | digest)" \
		in_root "$(kernel_suite "$kernel")" nice make -s -j"$(nproc)" \
		BUILD="/cache/$(product_dir "$kernel")" RDMAXPORT_TEST_BUILD="$(test_build "$kernel")" \
		KDIR="$(kernel_base "$kernel")/lib/modules/$(kernel_release "$kernel")/build" \
		W=1 KCFLAGS="-Werror ${STRIPPED:+-g0}" WERROR=-Werror "$@"
}

driver_build() {
	local release dir=/cache/kernels/$2-$1

	release=$(kernel_release "$1")
	mkdir -p "$CACHE/kernels/$2-$1"
	in_root "$(kernel_suite "$1")" tar -C "$dir" --strip-components=5 --wildcards \
		-xf "/usr/src/linux-source-$1.tar.xz" "*/drivers/infiniband/sw/$2/*" &&
		in_root "$(kernel_suite "$1")" make -C "/lib/modules/$release/build" M="$dir" \
			CONFIG_DEBUG_INFO_BTF_MODULES= "${@:3}" modules
}

# driver_prepare KERNEL siw|rxe MAKE-ARGUMENT...: built from the kernel's source, for its guests.
driver_prepare() {
	local stamp

	stamp=$CACHE/kernels/$2-$1.$({ kernel_release "$1" && cat "$LAB_DIR/rxe_5_10_wraps.h"; } | digest).done
	root_install "$(kernel_suite "$1")" "$(kernel_archive "$1")" "linux-source-$1" &&
		locked "$2-$1" once "$stamp" logged "$2-$1" driver_build "$@"
}

# siw_prepare KERNEL: Debian builds its 6.1 and 6.12 without siw.
siw_prepare() {
	driver_prepare "$1" siw CONFIG_RDMA_SIW=m
}

# shellcheck disable=SC2016 # it is for make
rxe_prepare() {
	driver_prepare 5.10 rxe CFLAGS_rxe_{req,verbs}.o='-I$(M) -include /src/scripts/lab/rxe_5_10_wraps.h'
}
