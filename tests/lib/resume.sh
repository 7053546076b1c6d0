# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A whole soak goes on where it was stopped, as long as the sources are the same.

# Below the cache: what has passed, and the coverage of that. Empty in any other run.
RESUME=

sources_digest() {
	(cd "$TOP" && find Kbuild Makefile examples kmod scripts tests uapi userspace -type f -print0 |
		sort -z | xargs -0 sha256sum) | digest
}

resume_open() {
	local name

	RESUME=$(checkout_dir)/soak-$(sources_digest)
	mkdir -p "$CACHE/$RESUME"
	find "$CACHE/$(checkout_dir)" -maxdepth 1 -name 'soak-*' ! -name "${RESUME##*/}" -exec rm -r {} +
	touch "$CACHE/$RESUME/passed"
	while read -r name; do
		record PASS "$name" "before the run was stopped"
	done <"$CACHE/$RESUME/passed"
}

# Passes on the names on standard input that are still to run.
not_yet_passed() {
	if [ -n "$RESUME" ]; then
		grep -v -x -F -f "$CACHE/$RESUME/passed"
	else
		cat
	fi
}

# resume_keep NAME...: they have passed on the guests that are running, and have leaked nothing.
resume_keep() {
	[ -n "$RESUME" ] || return 0
	[ "$LAB_KERNEL" != debug ] || coverage_collect || return
	printf '%s\n' "$@" >>"$CACHE/$RESUME/passed"
}

resume_close() {
	[ -z "$RESUME" ] || rm -r "${CACHE:?}/$RESUME"
}
