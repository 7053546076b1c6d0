# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The KUnit suites in tests/kunit/.

# run_suites MODULE SUITES [SETTING]
run_suites() {
	local results

	results=$(on a "load_product heartbeat_ms=3000 ack_timeout=20 log_level=error ${3:-}
		insmod \$LAB_PRODUCT/modules/$1.ko
		cat /sys/kernel/debug/kunit/*/results
		rmmod $1")
	echo "$results"
	[[ $results != *"not ok"* ]] || fail "a case failed"
	equal "$(sed -n 's/^ok [0-9]* //p' <<<"$results" | xargs)" "$2"
	note "$(grep -c '^ \+ok ' <<<"$results") cases"
	sed -n 's/^ *# random_faults_lose_nothing: /note: simulated /p' <<<"$results"
}

logic() {
	run_suites rdmaxport_kunit "ceph checker choose ledger memory rails region settings simulation wire"
}
vm_test logic debug/rxe

consumer_api() {
	run_suites rdmaxport_kunit_api "api call fence shared"
}
vm_test consumer_api debug/rxe soak:debug/siw

# Here a key is good on every link of the device until it is deregistered.
consumer_api_on_a_shared_queue() {
	run_suites rdmaxport_kunit_api "api call fence shared" srq=on
}
vm_test consumer_api_on_a_shared_queue soak:debug/rxe
