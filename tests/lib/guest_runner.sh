# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Running the tests in tests/vm/. One pair of guests serves all the tests of a target,
# and is booted again only after a failure.

# What a kernel says when something is wrong with it.
SPLAT='BUG:|WARNING:|KASAN|UBSAN|Call Trace|possible (circular|recursive|irq)|inconsistent lock'
SPLAT+='|blocked for more than|ODEBUG|kmemleak: .*new suspected|Oops|rcu_.*stall'

# The kernel of the other guest where only one is on arm64.
readonly X86_PEER=6.12

declare -A TEST_TARGETS
VM_TESTS=()
NEEDS_NEWER=

# vm_test FUNCTION TARGET...: a TARGET is a pattern, as in debug/* or */rxe. Only one that
# starts with "ceph" matches a target with a cluster, as in ceph18-cm/7.3. The first that matches
# gives the tier: "quick:", "soak:" or "matrix:" before it, or none of them for the rest.
vm_test() {
	local name

	name=$(basename "${BASH_SOURCE[1]}" .sh).$1
	VM_TESTS+=("$name")
	TEST_TARGETS[$name]=${*:2}
}

# needs_newer_kernel FUNCTION...: "make test-oldest" leaves them out. Say why.
needs_newer_kernel() {
	NEEDS_NEWER+=" $* "
}

# by_soak SHORT LONG: "make soak" takes the second.
by_soak() {
	[ "$TIER" != soak ] && echo "$1" || echo "$2"
}

for file in "$TOP"/tests/vm/*.sh; do
	# shellcheck disable=SC1090 # each is checked on its own
	. "$file"
done

# Prints a target's kernel.
kernel_of() {
	[[ $1 = ceph* ]] && echo "${1#*/}" || echo "${1%/*}"
}

# is_in_tier MARK TARGET: a soak repeats all that runs on the debug kernel, to count its coverage.
is_in_tier() {
	case $TIER in
	all) [[ $1 = quick || $1 = rest ]] ;;
	soak) [[ $1 = soak || $2 = *debug* ]] ;;
	matrix) true ;;
	*) [ "$1" = "$TIER" ] ;;
	esac
}

tests_for() {
	local name pattern patterns mark

	for name in "${VM_TESTS[@]}"; do
		read -r -a patterns <<<"${TEST_TARGETS[$name]}"
		for pattern in "${patterns[@]}"; do
			mark=rest
			[[ $pattern != *:* ]] || mark=${pattern%:*} pattern=${pattern#*:}
			[[ $1 != ceph* || $pattern = ceph* ]] || continue
			[[ $1 != *-smp || $pattern = *-smp ]] || continue
			[[ $1 != *-site/* || $pattern = *-site/* ]] || continue
			[[ $1 != *-guide/* || $pattern = *-guide/* ]] || continue
			[[ $1 != [67]*/siw || $pattern = "$1" ]] || continue
			[[ $1 != arm64/* || $pattern = arm64/* ]] || continue
			# shellcheck disable=SC2053 # it is meant as a pattern
			[[ $1 = $pattern ]] || continue
			! is_in_tier "$mark" "$1" || echo "$name [$1]"
			break
		done
	done
}

# oldest_tests_for TARGET: its own, and those that later kernels run on the same device or cluster.
# It has neither NFS nor regions.
oldest_tests_for() {
	local target others=({6.1,6.12,7.3,debug}/rxe) name

	[[ $1 != ceph* ]] || others=(ceph18/6.12)
	{
		tests_for "$1"
		for target in "${others[@]}"; do
			TIER=all tests_for "$target"
		done
	} | sort -u -k 1,1 | while read -r name _; do
		[[ $NEEDS_NEWER = *" ${name#*.} "* || $name = nfs.* || $name = gpu.* ]] || echo "$name [$1]"
	done
}

# tolerate_warning PATTERN: for a driver's own. docs/devices.md must name it.
tolerate_warning() {
	echo "/WARNING: .*$1/,/end trace/d" | tee "$RUN/a/tolerated" >"$RUN/b/tolerated"
}

# Prints a guest's first complaint, if it has one, without the guesses in its stack trace.
complaint() {
	touch "$RUN/$1/tolerated"
	grep -a -m 1 -B 3 -A 45 -E "$SPLAT" <(sed -e '/] *? /d' -f "$RUN/$1/tolerated" "$RUN/$1/console")
}

expect_quiet_kernels() {
	if complaint a >/dev/null || complaint b >/dev/null; then
		fail "a kernel complained"
	fi
}

boot_cluster() {
	guest_include a tests/lib/in_guest_ceph.sh && guest_include b tests/lib/in_guest_ceph.sh &&
		logged "$CLUSTER-$LAB_KERNEL" ceph_start "$CLUSTER"
}

boot_guests() {
	local guest

	guests_start "$@" || return
	for guest; do
		guest_include "$guest" tests/lib/in_guest.sh || return
		guest_include "$guest" tests/lib/in_guest_nfs.sh || return
	done
	[ -z "$CLUSTER" ] || boot_cluster
}

# show_guest_logs TEST
show_guest_logs() {
	local guest log

	for guest in a b; do
		log=$CACHE/log/$1-${TARGET//\//-}-$guest.log
		cp "$RUN/$guest/console" "$log"
		echo "--- from guest $guest's log, which is all in $log"
		complaint "$guest" || tail -n 15 "$RUN/$guest/console"
	done
	[ -z "$CLUSTER" ] || ! guest_is_running b || on b 'tail -n 6 /tmp/*/{mon,osd,mds}?.log || true'
}

# vm_test_body FUNCTION FILE
# Every test ends by unloading the modules, so every test shows that they can be.
vm_test_body() {
	# shellcheck disable=SC2064 # the name is for now, and the status for later
	trap "[ \$? = 0 ] || show_guest_logs $1" EXIT
	"$1"
	[ "$TIER $LAB_KERNEL" != "soak debug" ] || on_product_guests 'written_lock_order | locks_nest_as_listed'
	[ -z "$CLUSTER" ] || on_both clean_up_ceph
	[[ $2 != nfs ]] || { on a clean_up_nfs; on b clean_up_nfs; }
	on_both clean_up
	expect_quiet_kernels
}

# A cluster's guest runs a stock kernel, and not the product.
on_product_guests() {
	if [ -z "$CLUSTER" ]; then
		on_both "$@"
	else
		on a "$@"
	fi
}

# A leak is reported once it has been seen unchanged by two scans, and is five seconds old.
expect_no_leaks() {
	on_product_guests 'sleep 5; for _ in 1 2; do echo scan >/sys/kernel/debug/kmemleak; done
		! grep . /sys/kernel/debug/kmemleak' && expect_quiet_kernels
}

# give_up VERDICT REASON NAME...
give_up() {
	local name

	for name in "${@:3}"; do
		! claim "$name" || record "$1" "$name" "$2"
	done
}

# target_open TARGET
target_open() {
	local provider=${1#*/}

	CLUSTER=
	[[ $1 != ceph* ]] || CLUSTER=${1%/*} provider=rxe
	[[ $1 != *-smp ]] || provider=${provider%-smp} GUEST_CPUS=2
	lab_open "$(kernel_of "$1")" "${provider%-*-x86}"
	# shellcheck disable=SC2034 # for the lab
	case $1 in
	*-to-x86) GUEST_KERNEL["b"]=$X86_PEER ;;
	*-from-x86) GUEST_KERNEL["a"]=$X86_PEER ;;
	esac
	# shellcheck disable=SC2034 # for the lab
	[ "$(test_build "$LAB_KERNEL")" = n ] || [ "$LAB_KERNEL" = debug ] || GUEST_SLUB_DEBUG=([a]=1 [b]=1)
	[ -z "$CLUSTER" ] || ceph_open "$CLUSTER"
}

# A test build has a 32-bit program. The package gcc-multilib would remove the cross compiler.
kernel_and_compilers_fetch() {
	local suite

	suite=$(kernel_suite "$1")
	kernel_fetch "$1" || return
	[[ $(test_build "$1") = n || $1 = arm64 ]] ||
		root_install "$suite" "$suite" "gcc-$(in_root "$suite" gcc -dumpversion)-multilib"
}

target_fetch() {
	[[ $1 != *-x86 ]] || kernel_and_compilers_fetch "$X86_PEER" || return
	kernel_and_compilers_fetch "$(kernel_of "$1")" && emulator_prepare &&
		root_install trixie trixie tshark e2fsprogs fio || return
	[[ $1 = ceph* || $1 = 5.10/* ]] || nfs_fetch "$(kernel_of "$1")" || return
	[ "$TIER" = quick ] || root_install trixie trixie krb5-admin-server || return
	[ "$TIER" != soak ] || root_install trixie trixie nfstest stress-ng tcpdump || return
	[[ $TIER != matrix || $1 != *5.10* ]] || root_install bullseye bullseye e2fsprogs fio netbase || return
	[[ $1 != 6.*/siw ]] || root_install "$(kernel_suite "${1%/*}")" "$(kernel_suite "${1%/*}")" \
		"linux-source-${1%/*}" || return
	[[ $1 != ceph* ]] || ceph_fetch "${1%/*}" "${1#*/}"
}

target_build() {
	local kernel

	kernel=$(kernel_of "$1")
	[[ $1 != *-x86 ]] || target_build "$X86_PEER/rxe" || return
	kernel_and_compilers_fetch "$kernel" && kernel_prepare "$kernel" || return
	[[ $1 != 6.*/siw ]] || siw_prepare "$kernel" || return
	locked "built-$kernel" once "$CLAIMS/built $kernel" product_make "$kernel" all test-tools
}

# If it fails, TROUBLE says at what.
target_start() {
	lab_close
	TROUBLE="it does not build without warnings"
	target_build "$TARGET" || return
	TROUBLE="the guests did not boot"
	target_open "$TARGET"
	boot_guests a b
}

# What has passed since the guests booted is kept once they have been searched for leaks.
end_of_guests() {
	local leaks

	[ $# != 0 ] || return 0
	if [ "$LAB_KERNEL" = debug ]; then
		leaks=$(expect_no_leaks 2>&1) || {
			record FAIL "kmemleak [$TARGET]" "after: ${*%% *}" "$leaks"
			return
		}
	fi
	resume_keep "$@" || record FAIL "coverage [$TARGET]" "it cannot be read"
}

# run_target TARGET NAME...: runs those that no other worker has taken.
run_target() {
	local TARGET=$1 GUEST_CPUS=$GUEST_CPUS name function passed=()

	shift
	for name; do
		claim "$name" || continue
		if [ "${#passed[@]}" = 0 ] && ! target_start; then
			record FAIL "$name" "$TROUBLE"
			give_up FAIL "$TROUBLE" "$@"
			break
		fi
		function=${name%% *}
		run_test "$name" vm_test_body "${function#*.}" "${function%%.*}"
		# shellcheck disable=SC2181 # run_test cannot be a condition
		[ $? = 0 ] && passed+=("$name") || passed=()
	done
	end_of_guests "${passed[@]}"
	lab_close
}
