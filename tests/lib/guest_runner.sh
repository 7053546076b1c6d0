# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Running the tests in tests/vm/. One pair of guests serves all the tests of a target,
# and is booted again only after a failure.

# What a kernel says when something is wrong with it.
SPLAT='BUG:|WARNING:|KASAN|UBSAN|Call Trace|possible (circular|recursive|irq)|inconsistent lock'
SPLAT+='|blocked for more than|ODEBUG|kmemleak: .*new suspected|Oops|rcu_.*stall'

declare -A TEST_TARGETS
VM_TESTS=()

# vm_test FUNCTION TARGET...: a TARGET is a pattern, as in debug/* or */rxe. Only one that
# starts with "ceph" matches a target with a cluster, as in ceph18-cm/7.3. One that starts
# with "soak:" counts only for "make soak".
vm_test() {
	local name

	name=$(basename "${BASH_SOURCE[1]}" .sh).$1
	VM_TESTS+=("$name")
	TEST_TARGETS[$name]=${*:2}
}

# by_soak SHORT LONG: "make soak" takes the second.
by_soak() {
	[ -z "${SOAK:-}" ] && echo "$1" || echo "$2"
}

for file in "$TOP"/tests/vm/*.sh; do
	# shellcheck disable=SC1090 # each is checked on its own
	. "$file"
done

tests_for() {
	local name pattern patterns

	for name in "${VM_TESTS[@]}"; do
		read -r -a patterns <<<"${TEST_TARGETS[$name]}"
		for pattern in "${patterns[@]}"; do
			[ -z "${SOAK:-}" ] || pattern=${pattern#soak:}
			[[ $1 != ceph* || $pattern = ceph* ]] || continue
			[[ $1 != *-smp || $pattern = *-smp ]] || continue
			# shellcheck disable=SC2053 # it is meant as a pattern
			[[ $1 != $pattern ]] || echo "$name"
		done
	done | uniq | selected
}

# tolerate_warning PATTERN: for a driver's own. docs/testing.md must name it.
tolerate_warning() {
	echo "/WARNING: .*$1/,/end trace/d" | tee "$RUN/a/tolerated" >"$RUN/b/tolerated"
}

# Prints a guest's first complaint, if it has one.
complaint() {
	touch "$RUN/$1/tolerated"
	grep -a -m 1 -B 3 -A 45 -E "$SPLAT" <(sed -f "$RUN/$1/tolerated" "$RUN/$1/console")
}

expect_quiet_kernels() {
	if complaint a >/dev/null || complaint b >/dev/null; then
		fail "a kernel complained"
	fi
}

boot_cluster() {
	guest_include a tests/lib/in_guest_ceph.sh && guest_include b tests/lib/in_guest_ceph.sh &&
		logged "$CLUSTER" ceph_start "$CLUSTER"
}

boot_guests() {
	local guest

	guests_start "$@" || return
	for guest; do
		guest_include "$guest" tests/lib/in_guest.sh || return
	done
	[ -z "$CLUSTER" ] || boot_cluster
}

show_guest_logs() {
	local guest

	for guest in a b; do
		echo "--- from guest $guest's log"
		complaint "$guest" || tail -n 15 "$RUN/$guest/console"
	done
	[ -z "$CLUSTER" ] || ! guest_is_running b || on b 'tail -n 12 /tmp/*/{mon,osd,mds}.log || true'
}

# Every test ends by unloading the modules, so every test shows that they can be.
vm_test_body() {
	trap '[ $? = 0 ] || show_guest_logs' EXIT
	"$1"
	[ -z "$CLUSTER" ] || on_both clean_up_ceph
	on_both clean_up
	expect_quiet_kernels
}

# A leak is reported once it has been seen unchanged by two scans, and is five seconds old.
expect_no_leaks() {
	# shellcheck disable=SC2016 # the guests expand it
	on_both '[ -n "$LAB_BASE" ] || exit 0
		sleep 5; for _ in 1 2; do echo scan >/sys/kernel/debug/kmemleak; done
		! grep . /sys/kernel/debug/kmemleak'
}

# Whatever did not run is named, so that it cannot pass for having run.
give_up_target() {
	local verdict=$1 reason=$2 name

	for name in "${@:3}"; do
		record "$verdict" "$name [$TARGET]" "$reason"
	done
}

run_on_guests() {
	local name status=1 where="[$TARGET]"

	while [ $# != 0 ]; do
		name=$1
		if [ "$status" != 0 ]; then
			guest_stop a
			guest_stop b
			if ! boot_guests a b; then
				give_up_target FAIL "the guests did not boot" "$@"
				return
			fi
		fi
		run_test "$name $where" vm_test_body "${name#*.}"
		status=$?
		shift
	done
	[ "$LAB_KERNEL" = debug ] && [ "$status" = 0 ] || return 0
	run_test "kmemleak $where" expect_no_leaks
	coverage_collect
}

run_target() {
	local kernel=${1%/*} provider=${1#*/} names status=0 GUEST_CPUS=$GUEST_CPUS

	TARGET=$1 CLUSTER=
	[[ $1 != ceph* ]] || CLUSTER=${1%/*} kernel=${1#*/} provider=rxe
	[[ $1 != *-smp ]] || provider=${provider%-smp} GUEST_CPUS=2
	mapfile -t names < <(tests_for "$TARGET")
	[ "${#names[@]}" != 0 ] || return 0
	if [ -n "$LISTING" ]; then
		printf "%s [$TARGET]\n" "${names[@]}"
		return
	fi

	lab_open "$kernel" "$provider"
	kernel_prepare "$kernel" && root_install trixie trixie tshark e2fsprogs fio || status=$?
	[ -z "$CLUSTER" ] || [ "$status" != 0 ] || ceph_prepare "$CLUSTER" || status=$?
	if [ "$status" = "$UNAVAILABLE" ]; then
		give_up_target SKIP "the packages for Linux $kernel cannot be fetched" "${names[@]}"
	elif [ "$status" != 0 ]; then
		give_up_target FAIL "Linux $kernel cannot be set up" "${names[@]}"
	elif ! product_make "$kernel" all test-tools; then
		give_up_target FAIL "the product does not build without warnings" "${names[@]}"
	else
		run_on_guests "${names[@]}"
	fi
	lab_close
}
