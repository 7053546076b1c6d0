# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the guests
# The device of tests/bench/wire/, on which guest a talks to itself. The figures rest on it.

# In a guest. metered COMMAND...: prints the meter's reading for it, as JSON.
metered() {
	echo start >"$WIRE/meter"
	"$@"
	echo stop 1 >"$WIRE/meter"
	sed -E 's/([a-z_]+)=/"\1":/g; s/ /,/g; s/.*/{&}/' "$WIRE/meter"
}

# on_the_wire SCRIPT
on_the_wire() {
	on a "$(declare -f metered); . /src/tests/bench/measure.sh; $1"
}

the_free_wire_carries_data_and_counts() {
	product_make "$LAB_KERNEL" free-wire
	on_the_wire 'ip link set eth2 up; ip address add 203.0.113.1/24 dev eth2
		insmod "$LAB_PRODUCT/free-wire/free_wire.ko" netdev=eth2 virtual_dma=Y
		start device=wire0; cfg serve >/dev/null
		for late in N Y; do
			echo "$late" >"$WIRE/late"
			metered verify_passes ".calls > 0" 203.0.113.1 --count 60 --size 256K |
				holds ".work_requests > .doorbells and .doorbells > 0 and .interrupts > 0 and
					.completions >= .interrupts and .registrations > 0 and 0 < .wire and .wire < .total"
		done'

	# This shows that the bytes which passed above were the wire's copies.
	on_the_wire 'echo Y >"$WIRE/skip_payloads"
		{ cfg verify 203.0.113.1 --json --count 60 --size 256K --timeout "$PATIENCE" || true; } |
			holds ".result != \"pass\" and .corrupt > 0"
		echo N >"$WIRE/skip_payloads"; await conns ".conns == []"'

	on_the_wire 'metered true | holds ".work_requests == 0"; vet_readings <"$WIRE/meter" >/dev/null
		metered sleep 0.1 >/dev/null; exits 1 "the guest slept" vet_readings <"$WIRE/meter"'

	# The device goes while a conn is using it.
	on a 'cfg ping 203.0.113.1 --count 1000000000 --seconds 3600 >/dev/null 2>&1 &
		await conns "any(.conns[]; .state == \"up\")"
		rmmod free_wire; [ ! -e /sys/class/infiniband/wire0 ]
		ip address flush dev eth2; ip link set eth2 down'
}
vm_test the_free_wire_carries_data_and_counts soak:6.12/rxe
# The free wire is a driver for the one kernel on which the measurements run.
needs_newer_kernel the_free_wire_carries_data_and_counts
