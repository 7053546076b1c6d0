# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Choosing, running and counting tests.

PATTERNS=()
LISTING=
declare -A COUNT=([PASS]=0 [FAIL]=0 [SKIP]=0)
NOT_PASSED=()

# Passes on the names that the command line asks for.
selected() {
	if [ "${#PATTERNS[@]}" = 0 ]; then
		cat
	else
		grep -F "${PATTERNS[@]/#/-e}"
	fi
}

# record PASS|FAIL|SKIP NAME REMARK
record() {
	COUNT[$1]=$((COUNT[$1] + 1))
	echo "$1 $2 ($3)"
	[ "$1" = PASS ] || NOT_PASSED+=("$1 $2 ($3)")
}

# run_test NAME COMMAND...: output shows only on failure, but for lines that start with "note:".
# Bash ignores "set -e" inside a condition, so do not call this from one.
run_test() {
	local name=$1 began=$SECONDS log status

	shift
	if [ -n "$LISTING" ]; then
		echo "$name"
		return
	fi

	log=$(mktemp)
	(
		set -e
		shopt -s inherit_errexit
		"$@"
	) >"$log" 2>&1 </dev/null
	status=$?
	if [ "$status" = 0 ]; then
		record PASS "$name" "$((SECONDS - began)) s"
		sed -n 's/^note: /     /p' "$log"
	else
		record FAIL "$name" "$((SECONDS - began)) s"
		tail -n 200 "$log" | sed 's/^/     /'
	fi
	rm -f "$log"
	return "$status"
}

summarise() {
	[ "${#NOT_PASSED[@]}" = 0 ] || printf '\n%s' "${NOT_PASSED[@]}"
	printf '\n%s passed, %s failed, %s skipped\n' "${COUNT[PASS]}" "${COUNT[FAIL]}" "${COUNT[SKIP]}"
	[ "${COUNT[FAIL]}" = 0 ] && [ "${COUNT[PASS]}" != 0 ]
}
