# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Paths and helpers that every part of the lab shares.

LAB_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
TOP=$(cd "$LAB_DIR/../.." && pwd)
CACHE=${RDMAXPORT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rdmaxport}
export TOP

# The status of a step that failed only because packages could not be fetched.
# shellcheck disable=SC2034 # for the other parts
readonly UNAVAILABLE=75

say() {
	printf '%s\n' "$*" >&2
}

die() {
	say "lab: $*"
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	else
		sudo --preserve-env=http_proxy,https_proxy "$@"
	fi
}

# logged NAME COMMAND...: keep the output in the cache and show its end on failure.
logged() {
	local log=$CACHE/log/$1.log status=0

	shift
	mkdir -p "$CACHE/log"
	"$@" >"$log" 2>&1 </dev/null || status=$?
	if [ "$status" != 0 ]; then
		tail -n 40 "$log" >&2
		say "lab: the whole output is in $log"
	fi
	return "$status"
}

# locked NAME COMMAND...: let one process at a time fill a part of the cache.
locked() {
	local lock=$CACHE/lock/$1

	shift
	mkdir -p "$CACHE/lock"
	(flock 9 && "$@") 9>"$lock"
}

# once STAMP COMMAND...: the file says that it has succeeded before.
once() {
	[ -e "$1" ] || { "${@:2}" && touch "$1"; }
}

# A short name for whatever is on standard input.
digest() {
	sha256sum | cut -c 1-12
}

# The host gets a bootstrapper and its keys: no kernel and no daemon.
host_prepare() {
	local package missing=()

	for package in mmdebstrap debian-archive-keyring; do
		dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
			missing+=("$package")
	done
	if [ "${#missing[@]}" != 0 ]; then
		say "lab: installing ${missing[*]}"
		# One stale source of the host's is no reason to stop: the install decides.
		logged host-update as_root apt-get update || true
		logged host-install as_root env DEBIAN_FRONTEND=noninteractive \
			apt-get install -y --no-install-recommends "${missing[@]}" ||
			die "cannot install ${missing[*]}"
	fi
}
