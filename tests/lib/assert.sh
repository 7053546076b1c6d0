# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Assertions, for tests on the host and for their jobs in the guests.

fail() {
	echo "failed: $*" >&2
	exit 1
}

note() {
	echo "note: $*"
}

# equal ACTUAL EXPECTED
equal() {
	[ "$1" = "$2" ] || fail "expected '$2', got '$1'"
}

# contains TEXT PART
contains() {
	[[ $1 = *"$2"* ]] || fail "expected '$2' in: $1"
}

# holds FILTER: the JSON on standard input passes jq's test.
holds() {
	local json

	json=$(cat)
	[ -n "$json" ] || fail "no JSON to hold against ($1)"
	jq -e "$1" <<<"$json" >/dev/null || fail "not ($1) in: $(tr -s ' \n' ' ' <<<"$json")"
}

# finds VERDICT CHECK WORDS: so does the doctor whose JSON is on standard input, in a text or a mend.
finds() {
	holds "any(.checks[]; .verdict == \"$1\" and .check == \"$2\" and
		(\"\\(.subject): \\(.text) \$ \\(.mend)\" | contains(\"$3\")))"
}

# exits STATUS WORDS COMMAND...: the command ends with that status, and says those words on stderr.
exits() {
	local expected=$1 words=$2 status=0 said

	shift 2
	said=$("$@" 2>&1 >/dev/null) || status=$?
	[ "$status" = "$expected" ] || fail "'$*' ended with $status, not $expected: $said"
	contains "$said" "$words"
}
