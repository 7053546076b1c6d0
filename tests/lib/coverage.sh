# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Line coverage of kmod/, from the guests that run the debug kernel.

# The kernel keeps the counts of modules that have been unloaded.
coverage_collect() {
	local guest

	# shellcheck disable=SC2016 # the guests expand it
	on_both '[ ! -d "/sys/kernel/debug/gcov$LAB_PRODUCT" ] ||
		cp -r --sparse=never "/sys/kernel/debug/gcov$LAB_PRODUCT/modules/kmod" /run-dir/gcov' || return
	for guest in a b; do
		[ ! -d "$RUN/$guest/run/gcov" ] ||
			mv "$RUN/$guest/run/gcov" "$(mktemp -u "$CACHE/$RESUME/XXXXXX")"
	done
}

# coverage_report PERCENT: fails below that. The lines that no test reached go to a log.
coverage_report() {
	in_root trixie find "/cache/$RESUME" -name '*.gcda' -exec gcov --stdout '{}' ';' |
		awk -F : -v least="$1" -v log_file="$CACHE/log/coverage.log" '
		$2 + 0 == 0 && $3 == "Source" { file = $4; ours = sub(/^(.*\/modules\/)?kmod\//, "", file) }
		ours && $2 + 0 > 0 && $1 ~ /[0-9#=]/ {
			line = file ":" ($2 + 0)
			reached[line] += $1 ~ /[0-9]/
			text[line] = substr($0, 18)
		}
		END {
			sort = "sort -t : -k 1,1 -k 2,2n >\"" log_file "\""
			for (line in reached) {
				all++
				if (reached[line])
					some++
				else
					print line ":" text[line] | sort
			}
			close(sort)
			printf "note: %d of %d lines, or %.1f%%\n", some, all, all ? 100 * some / all : 0
			exit !all || 100 * some < least * all
		}'
}
