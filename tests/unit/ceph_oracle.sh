# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # the variables are Ceph's
# Seeded random ceph.conf files, read by us and by Ceph's own ceph-conf.

# Sets REPLY. A subshell would not advance the seeded generator.
pick() {
	shift $((RANDOM % $#))
	REPLY=$1
}

random_option() {
	local key value

	case $((RANDOM % 9)) in
	0) key=device_name && pick mlx5_0 'mlx5_$id' '${type}_hca' '$name' '$cluster' '' ;;
	1) key=buffer_size && pick 64K 64KB 64Ki 65536B 1M +32K 64_K 64k 64KiB '64 K' 1.5M 0x10000 -1 ;;
	2) pick send_buffers receive_buffers receive_queue_len polling_us && key=$REPLY &&
		pick 2K 010 512 0 1M 2_K 2Ki 2KB 4k -1 '' ;;
	3) pick dscp gid_idx && key=$REPLY && pick 0 3 26 104 010 +5 0x68 af31 ;;
	4) pick sl roce_ver port_num && key=$REPLY && pick 1 2 02 v2 1.0 ;;
	5) pick support_srq cm enable_hugepage && key=$REPLY && pick true TRUE false False 0 2 yes no off ;;
	6) key=local_gid && pick ::ffff:192.0.2.9 'a\#b' 'a\;b' 'a b' '$nothing' 'a=b' ;;
	7) key='type' && pick ib iwarp ;;
	8) pick ms_type ms_public_type ms_cluster_type && key=$REPLY && pick async+rdma async+posix '' ;;
	esac
	value=$REPLY
	[[ $key = ms_* ]] || key=ms_async_rdma_$key
	pick "$key" "$key" "$key" "${key//_/ }" "${key/_/  }" "${key//_/-}" "${key^^}" && key=$REPLY
	pick "$value" "$value" "\"$value\"" "'$value'" && value=$REPLY
	[[ $value != [a-z]??* ]] || { pick "$value" "$value" "${value:0:1}"$'\\\n'"${value:1}" && value=$REPLY; }
	[[ $value != *$'\n'\\* ]] || value=${value/$'\\\n'/}
	pick '' '' '  ' $'\t' && printf '%s%s' "$REPLY" "$key"
	pick '=' ' = ' $'\t=  ' && printf '%s%s' "$REPLY" "$value"
	pick '' '' ' # why' ';why' '  ' && printf '%s\n' "$REPLY"
}

random_conf() {
	local line

	echo '[global]'
	for ((line = 0; line < 30; line++)); do
		if ((RANDOM % 5)); then
			random_option
		else
			pick '[global]' '[global]' '[osd]' '[osd.7]' '[osd.70]' '[mon] ; why' '[Global]' '[ osd ]' \
				'' '# ms_type = x'
			echo "$REPLY"
		fi
	done
}

case_ceph_conf_agrees_on_random_files() {
	local seed=${ORACLE_SEED:-1} round name

	build_tool
	RANDOM=$seed
	for ((round = 0; round < ${ORACLE_ROUNDS:-100}; round++)); do
		random_conf >site.conf
		pick osd.7 osd.7 osd.1 mon.a && name=$REPLY
		ceph-conf --no-mon-config -c site.conf -n "$name" -D 2>said |
			grep -E '^(ms_async_rdma_[a-z_]*|ms_(public_|cluster_)?type|public_network) =' | sort >theirs ||
			fail "ceph-conf rejects: $(cat said site.conf)"
		cfg import ceph site.conf --name "$name" --json 2>said |
			jq -r '.source | to_entries[] | "\(.key) = \(.value // "")"' | sort >ours ||
			fail "we reject: $(cat said site.conf)"
		diff theirs ours || fail "seed $seed, round $round, as $name: $(cat site.conf)"
	done
	note "$round files, seed $seed, $(ceph-conf --version | cut -d ' ' -f 1-3)"
}
