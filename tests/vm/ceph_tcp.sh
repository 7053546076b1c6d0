# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2317 # jobs are expanded and run in the guests
# A cluster that speaks TCP, at 198.51.100.2, which libceph reaches in other ways than by plain Ethernet.
# Each way_* runs in both guests. It sets that way up, and leaves its own undoing in /tmp/undo.

# In a guest: ours and theirs are the last digits of the two hosts' addresses.
way_helpers() {
	ours=$LAB_HOST theirs=$((3 - LAB_HOST))

	# through NETDEV: the client's packets for the cluster take it, and so do the answers.
	through() {
		ip address add "203.0.113.$ours/24" dev "$1"
		ip link set "$1" up
		[ "$ours" = 2 ] || ip route add 198.51.100.2 via 203.0.113.2
		echo "ip link del $1" >/tmp/undo
	}

	# ipsec PROTOCOL MODE NETWORK ALGORITHM...: NETWORK is the start of the outer addresses.
	ipsec() {
		local from outer

		for from in 1 2; do
			outer=(src "$3$from" dst "$3$((3 - from))" proto "$1" spi "0x10$from" mode "$2")
			ip xfrm state add "${outer[@]}" "${@:4}"
			ip xfrm policy add src "198.51.100.$from" dst "198.51.100.$((3 - from))" \
				dir "$([ "$from" = "$ours" ] && echo out || echo in)" tmpl "${outer[@]}"
		done
		echo 'ip xfrm policy flush; ip xfrm state flush' >/tmp/undo
	}

	secret() {
		printf '0x%0*d' "$((2 * $1))" 7
	}
}

way_esp() {
	ipsec esp transport 198.51.100. aead 'rfc4106(gcm(aes))' "$(secret 20)" 128
}

# Only a tunnel may have af-unspec, or Linux 5.10 passes no packet.
way_esp_in_ipv6() {
	ipsec esp tunnel 2001:db8:1:: aead 'rfc4106(gcm(aes))' "$(secret 20)" 128 flag af-unspec
}

way_ah() {
	ipsec ah transport 198.51.100. auth-trunc 'hmac(sha256)' "$(secret 32)" 128
}

way_wireguard() {
	key() {
		printf '%s%031d' $(($1 * 4)) 0 | base64
	}

	ip link add way type wireguard
	wg set way listen-port 51820 private-key <(key "$ours") peer "$(key "$theirs" | wg pubkey)" \
		endpoint "192.0.2.$theirs:51820" allowed-ips 0.0.0.0/0
	through way
}

way_vxlan() {
	ip link add way type vxlan id 7 local "192.0.2.$ours" remote "192.0.2.$theirs" dstport 4789
	through way
}

way_gre_in_ipv6() {
	ip link add way type ip6gre local "2001:db8::$ours" remote "2001:db8::$theirs"
	through way
}

way_bridge() {
	ip link add way type bridge forward_delay 0
	ip link set eth2 master way up
	through way
	echo 'ip link set eth2 down' >>/tmp/undo
}

# The client's own host changes both addresses, and the daemon's changes one back.
way_nat() {
	nft add table ip way
	nft -f - <<-'END'
		add chain ip way sending { type nat hook output priority -100; }
		add chain ip way leaving { type nat hook postrouting priority 100; }
		add chain ip way coming { type nat hook prerouting priority -100; }
	END
	if [ "$ours" = 1 ]; then
		nft add rule ip way sending ip daddr 198.51.100.2 dnat to 192.0.2.2
		nft add rule ip way leaving ip daddr 192.0.2.2 masquerade
	else
		nft add rule ip way coming ip daddr 192.0.2.2 ip protocol tcp dnat to 198.51.100.2
	fi
	echo 'nft delete table ip way' >/tmp/undo
}

way_tcp_options() {
	local changes=(net.ipv4.tcp_{timestamps=0,sack=0,ecn=1,syncookies=2,fastopen=1543})

	echo "sysctl -q $(sysctl "${changes[@]%=*}" | tr -d ' ' | xargs)" >/tmp/undo
	sysctl -q "${changes[@]}"
}

# The daemon's host answers with SYN cookies and loses the ACKs of the handshakes, so the OSD never greets.
a_lost_handshake_is_tried_again() {
	on b 'sysctl -q net.ipv4.tcp_syncookies=2
		nft add table ip way
		nft "add chain ip way taking { type filter hook input priority 0; }"
		nft add rule ip way taking ip saddr 198.51.100.1 tcp dport 6800-7568 tcp flags == ack drop'
	on a "$1"'; log_forget; rm -f /tmp/mapped
		{ map crc && touch /tmp/mapped; } &>/dev/null &
		patiently log_says "does not greet"'
	on b 'nft delete table ip way; sysctl -q net.ipv4.tcp_syncookies=1'
	on a 'patiently test -e /tmp/mapped; unmap'
}

a_tcp_cluster_is_left_alone_on_any_way_there() {
	local cluster='export CEPH_CONF=/etc/ceph/ways.conf' way

	on_both "key=\$(sed -n '2s/key = //p' /etc/ceph/ceph.keyring); $cluster; conf_write 198.51.100.2 \$key"
	on b "$cluster; cluster_start"
	on a start_client
	for way in $(compgen -A function way_ | grep -v -x way_helpers); do
		echo "$way"
		on_both "$(declare -f way_helpers "$way"); way_helpers; $way"
		on a "$cluster; map crc mount_timeout=30; fio_verifies --size=1m; unmap"
		on_both 'sh -e /tmp/undo'
	done
	a_lost_handshake_is_tried_again "$cluster"
	on a 'equal "$(counter links_made)" 0'
	on b "$cluster; daemon_stop osd; daemon_stop mon"
}
vm_test a_tcp_cluster_is_left_alone_on_any_way_there soak:ceph18/6.12 matrix:ceph16/5.10
