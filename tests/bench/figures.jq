# SPDX-License-Identifier: GPL-2.0
# From lines of "WORK.PEER FIGURE" to rows of ratios, each with its target if it has one.

def works: {
	round_trip: "64 B round trip, us",
	rate: "64 B messages/s",
	call_1: "4 KiB calls/s, depth 1",
	call_32: "4 KiB calls/s, depth 32",
	bulk_out: "1 MiB messages, MiB/s",
	bulk_in: "1 MiB replies, MiB/s",
	disk_read_4k_1: "Disk, 4 KiB reads/s, depth 1",
	disk_read_4k_32: "Disk, 4 KiB reads/s, depth 32",
	disk_write_4k_1: "Disk, 4 KiB writes/s, depth 1",
	disk_write_4k_32: "Disk, 4 KiB writes/s, depth 32",
	disk_read_1m_8: "Disk, 1 MiB reads/s, depth 8",
	disk_write_1m_8: "Disk, 1 MiB writes/s, depth 8",
	growth_size: "100 MiB messages, MiB/s",
	growth_depth: "64 B messages/s, depth 1,000",
};

def counted: {
	round_trip: "64 B round trip",
	rate: "64 B message, depth 1,024",
	call_32: "4 KiB call, depth 32",
	bulk_out: "1 MiB message",
	bulk_in: "1 MiB reply",
};

# How many times as fast rdmaxport is meant to be.
def target($work; $peer):
	if $peer == "tcp" then null
	elif $work == "round_trip" and $peer == "floor" then 1 / 1.1
	elif $peer == "ib_send_bw" then 10
	elif $peer == "ib_read_bw" then 0.95
	elif $work | startswith("call") then 1.2
	elif $work | startswith("growth") then 1 / 1.1
	else 1 end;

def places($count): pow(10; $count) as $factor | . * $factor | round / $factor;
def brief: if . >= 1000 then round elif . >= 10 then places(1) else places(3) end;

def rows($work):
	(.rdmaxport // .["100_MiB"] // .depth_1000) as $ours
	| del(.rdmaxport, .["100_MiB"], .depth_1000) | to_entries[]
	| (if $work == "round_trip" then .value / $ours else $ours / .value end) as $ratio
	| target($work; .key) as $target
	| {
		work: works[$work],
		ours: ($ours | brief),
		peer: (if $work | startswith("growth") then "itself at \(.key | sub("_"; " "))" else .key end),
		theirs: (.value | brief),
		ratio: ($ratio | places(2)),
		target: (if $target then $target | places(2) else null end),
		met: (if $target then $ratio >= $target else null end),
	};

reduce (split("\n")[] | select(. != "") | split(" ")) as [$name, $figure]
	({}; setpath($name | split("."); $figure | tonumber))
| {
	rows: [del(.counts) | to_entries[] | .key as $work | .value | rows($work)],
	counts: [.counts // {} | to_entries[] | {work: counted[.key]} + (.value | map_values(brief))],
}
