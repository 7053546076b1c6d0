# SPDX-License-Identifier: GPL-2.0
# From lines of "WORK.PEER FIGURE" to rows of ratios, each with its target if it has one.

def works: {
	round_trip: "64 B round trip, us",
	rate: "64 B messages/s",
	bulk_out: "1 MiB messages, MiB/s",
	program_round_trip: "Between programs: 64 B round trip, us",
	program_rate: "Between programs: 64 B messages/s",
	program_bulk: "Between programs: 1 MiB messages, MiB/s",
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
	if $peer == "tcp" or $peer == "ucx" then null
	elif $work == "program_rate" then 5
	elif $work == "program_bulk" then 0.9
	elif $work == "round_trip" and $peer == "floor" then 1 / 1.05
	elif $peer == "ib_send_bw" then 12
	elif $peer == "ib_read_bw" then 0.95
	elif $work | startswith("growth") then 1 / 1.1
	else 1 end;

def places($count): pow(10; $count) as $factor | . * $factor | round / $factor;
def brief: if . >= 1000 then round elif . >= 10 then places(1) else places(3) end;

def rows($work):
	(.rdmaxport // .["100_MiB"] // .depth_1000) as $ours
	| del(.rdmaxport, .["100_MiB"], .depth_1000) | to_entries[]
	| (if $work | endswith("round_trip") then .value / $ours else $ours / .value end) as $ratio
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

def size_name:
	tonumber | if . < 1024 then "\(.) B" elif . < 1048576 then "\(. / 1024) KiB" else "\(. / 1048576) MiB" end;

# From {DIRECTION: {SIZE: VALUE}} to a list.
def points:
	. // {} | to_entries[] | .key as $direction | .value | to_entries[]
	| {direction: $direction, bytes: (.key | tonumber), size: (.key | size_name), value};

def us: if . then . / 1000 | if . >= 100 then round else places(1) end else null end;
def times($theirs; $ours): if $theirs and $ours then $theirs / $ours | places(2) else null end;

def sweep:
	points | del(.value) + (.value | to_entries[] | {depth: (.key | tonumber)} + (.value | {
		callback_us: (.rdmaxport_callback | us),
		rtrs: times(.rtrs_callback; .rdmaxport_callback),
		quickest: times(.quickest_callback; .rdmaxport_callback),
		task_us: (.rdmaxport_task | us),
		rtrs_task: times(.rtrs_task; .rdmaxport_task),
		disk_us: (.disk | us),
		nvme: times(.nvme; .disk),
	}));

def edges:
	.sweep as $sweep | .edges // {} | to_entries[] | $sweep[.key] as $usual | {
		direction: .key,
		past_inline: times(.value.past_inline; $usual["4096"]["1"].rdmaxport_callback),
		gaps: times(.value.gaps; $usual["65536"]["1"].rdmaxport_callback),
	};

reduce (split("\n")[] | select(. != "") | split(" ")) as [$name, $figure]
	({}; setpath($name | split("."); $figure | tonumber))
| {
	sweep: [.sweep | sweep],
	edges: [edges],
	trips: [.trips | points | del(.value) + (.value | map_values(places(1)))],
	profile: [.profile | points | del(.value) + (.value | map_values(map_values(us)))],
	rows: [del(.counts, .sweep, .edges, .trips, .profile) | to_entries[] | .key as $work | .value | rows($work)],
	counts: [.counts // {} | to_entries[] | {work: counted[.key]} + (.value | map_values(brief))],
}
