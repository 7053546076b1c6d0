# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jobs are expanded in the root or the guests
# The packages and DKMS, on a Debian that is made afresh and boots with systemd. Each step builds
# on the last. Installing is done in a chroot, since an emulated guest would compile for an hour.

FRESH_PACKAGES=(busybox-static cpio dkms git ibverbs-utils iproute2 jq passwd procps rpm systemd
	tiny-initramfs udev xz-utils)

packages_build() {
	root_install trixie trixie build-essential debhelper dh-dkms elfutils libinih-dev lintian rpm rpmlint
	release_unpack "$(tail -n 1 "$TOP/tests/frozen/releases")" "$CACHE/packages/release"
	in_root trixie sh -ec 'export DEB_BUILD_OPTIONS=parallel=$(nproc)
		make deb BUILD=/cache/packages/build >/dev/null
		lintian --allow-root --fail-on error,warning /cache/packages/build/deb/*.changes
		make rpm BUILD=/cache/packages/build RPMFLAGS="--nodeps --load /src/tests/install/macros" >/cache/packages/rpm.log 2>&1 ||
			{ tail /cache/packages/rpm.log; false; }
		rpmlint --rpmlintrc tests/install/rpmlintrc scripts/rdmaxport.spec /cache/packages/build/rpm/RPMS/*/*.rpm
		make -C /cache/packages/release deb rpm RPMFLAGS="--nodeps --load /src/tests/install/macros" >/cache/packages/rpm.log 2>&1 ||
			{ tail /cache/packages/rpm.log; false; }'
}

# fresh_do SCRIPT: as root, and away from the checkout.
fresh_do() {
	root_enter trixie 0:0 DEBIAN_FRONTEND=noninteractive INITRD=No \
		bash -e -o pipefail -c ". /src/tests/lib/assert.sh; cd /root; $1"
}

fresh_kernel() {
	# shellcheck disable=SC2034 # for roots.sh
	local ROOT_PACKAGES=("${FRESH_PACKAGES[@]}")

	kernel_prepare "$1"
}

# The agent makes the RDMA devices, and so they come after the saved settings.
fresh_system() {
	fresh_kernel 6.12
	as_root tee "$(root_dir trixie)/etc/systemd/system/lab.service" <<-EOF
		[Unit]
		After=rdmaxport.service
		[Service]
		PassEnvironment=LAB_HOST LAB_PROVIDER
		ExecStart=/src/scripts/lab/guest-agent
		[Install]
		WantedBy=multi-user.target
	EOF
	fresh_do "systemctl enable lab; systemd-machine-id-setup; chown $(id -u) /etc"
}

fresh_boot() {
	# shellcheck disable=SC2034 # for guests.sh
	LAB_KERNEL=$1 GUEST_ARGUMENTS="LAB_SYSTEMD=1 net.ifnames=0" CLUSTER='' \
		GUEST_QEMU=(-virtfs "local,path=$(root_dir trixie)/etc,mount_tag=etc,security_model=none")
	boot_guests a b
}

fresh_halt() {
	expect_quiet_kernels
	guest_stop a
	guest_stop b
}

modules_work() {
	fresh_boot 6.12
	on_both 'modprobe rdmaxport device=rxe0 dscp=26 heartbeat_ms=3000'
	on b 'cfg serve'
	on a 'verify_passes true 192.0.2.2 --count 30 --size 1M
		equal "$(cfg get dscp)" 26
		contains "$(modinfo -n rdmaxport)" updates/dkms'
	on b 'modprobe hello_server'
	on a 'modprobe hello_client address=192.0.2.2; contains "$(dmesg)" "says \"hello, world\""'
}

# Debian's rpm installs them, with Debian's DKMS. The release's modules are not built, to save time.
# The plugin that gives scriptlets a namespace cannot work in a chroot.
the_rpms_install_upgrade_and_go() {
	fresh_do "release=$(kernel_release 6.12)"'
		rpm() { command rpm --noplugins "$@"; }
		put() { rpm --nodeps "$1" "$2"/build/rpm/RPMS/*/*.rpm; }
		echo "MAKE[0]=false" >/etc/dkms/rdmaxport.conf
		put -i /cache/release
		echo "dscp = 26" >/etc/rdmaxport.conf; systemctl enable rdmaxport
		contains "$(put -U /cache 2>&1)" "NO MODULES WERE BUILT for Linux $release"
		rm /etc/dkms/rdmaxport.conf
		put --reinstall /cache
		equal "$(dkms status rdmaxport | sed "s/,.*:/:/")" "rdmaxport/$(rpm -q --qf %{version} rdmaxport-tools): installed"
		equal "$(find /lib/modules -name "rdmaxport*.ko*" | wc -l)" 5
		getent group rdmaxport; systemctl is-enabled rdmaxport
		contains "$(readelf -d /usr/sbin/rdmaxport-cfg)" BIND_NOW

		# As when the headers are removed first.
		mv "/lib/modules/$release/build" headers
		rpm -e --nodeps $(rpm -qa "*rdmaxport*")
		mv headers "/lib/modules/$release/build"
		equal "$(</etc/rdmaxport.conf)" "dscp = 26"
		rm -r /etc/rdmaxport.conf; groupdel rdmaxport'
	expect_nothing_left
}

the_release_saves_its_settings() {
	fresh_do 'apt-get -y --no-install-recommends install /cache/release/build/deb/rdmaxport-{dkms,tools,dev}_*.deb ibverbs-providers'
	fresh_boot 6.12
	on a 'modprobe rdmaxport device=rxe0 dscp=26 heartbeat_ms=3000
		cfg set --profile cluster dscp=40; cfg ceph add 203.0.113.0/24; cfg save'
	fresh_halt
}

# OFED has left its directory behind.
the_packages_upgrade_it() {
	fresh_do 'mkdir -p /var/lib/dkms/mlnx-ofed-kernel/24.10; cp /etc/rdmaxport.conf saved
		apt-get -y --no-install-recommends install /cache/build/deb/*rdmaxport{-dkms,-tools,-dev,1}_*.deb gcc libc6-dev pkgconf
		cmp saved /etc/rdmaxport.conf
		cp -r /usr/share/rdmaxport/examples examples; make -C examples/programs
		install examples/programs/hello-client /usr/bin
		useradd -G rdmaxport member; useradd stranger
		dkms install /usr/share/rdmaxport/examples/hello -k '"$(kernel_release 6.12)"
	modules_work
	on a 'modprobe rdmaxport_user; udevadm settle
		equal "$(runuser -u member hello-client 192.0.2.2)" "hello, world"
		exits 1 "needs the group rdmaxport" runuser -u stranger hello-client 192.0.2.2'
	fresh_halt
}

a_new_kernel_gets_the_modules_and_the_settings() {
	fresh_kernel 7.3
	fresh_boot 7.3
	on a 'contains "$(uname -r)" 7.3; systemctl is-active rdmaxport
		equal "$(cfg get device) $(cfg get dscp) $(cfg get dscp --profile cluster)" "rxe0 26 40"
		contains "$(cfg ceph list)" 203.0.113.0/24
		modprobe hello_server'
	on b 'cfg serve'
	on a 'verify_passes true 192.0.2.2 --count 30 --size 1M'
	fresh_halt
}

# The agent brings the ports up, so here the network is online only after it has started.
wait_for_rails_at_boot() {
	as_root tee "$(root_dir trixie)/etc/systemd/system/lab-online.service" <<-EOF
		[Unit]
		Before=network-online.target
		[Service]
		Type=oneshot
		RemainAfterExit=yes
		ExecStart=sh -c 'until [ -e /sys/class/infiniband/rxe1 ]; do sleep 1; done'
		[Install]
		WantedBy=network-online.target
	EOF
	fresh_do 'sed -i /^After=/d /etc/systemd/system/lab.service; systemctl enable lab-online'
}

# The guests share /etc, so each runs a server, and guest b mounts its own export too. The mounts
# need a key, which the manual's drop-in adds.
nfs_lasts_through_boots() {
	wait_for_rails_at_boot
	fresh_do 'apt-get -y --no-install-recommends install netbase nfs-kernel-server
		printf "tmpfs %s tmpfs defaults\n" /srv /var/lib/nfs >/etc/fstab
		echo "/srv *(rw,fsid=0,no_root_squash,no_subtree_check)" >/etc/exports
		head -c 32 /dev/urandom >/etc/storage1.key
		mkdir /etc/systemd/system/rdmaxport.service.d
		sed -n "/^# .*key.conf$/,/^ExecStartPre/p" /src/docs/security.md >/etc/systemd/system/rdmaxport.service.d/key.conf'
	fresh_boot 6.12
	on b 'systemctl start rdmaxport nfs-server; cfg nfs enable; cfg set --profile nfs key=storage1; cfg save'
	fresh_halt

	fresh_do 'echo "192.0.2.2:/ /mnt nfs proto=rdma,port=20050,x-systemd.mount-timeout=5min" >>/etc/fstab'
	fresh_boot 6.12
	on_both 'PATIENCE=300 patiently mountpoint -q /mnt'
	on a 'cfg save - --json | holds ".profiles.nfs.key == \"storage1\""; echo booted >/mnt/file'
	on b 'equal "$(</srv/file)" booted; umount /mnt; systemctl restart nfs-server'
	on a 'echo restarted | timeout 300 dd of=/mnt/file conv=fsync
		cfg conns --json | holds "[.conns[].mounts] == [[\"/mnt\"]]"'
	on b 'equal "$(</srv/file)" restarted'
	fresh_halt
	fresh_do 'rm /etc/fstab; apt-get -y purge nfs-kernel-server nfs-common
		rm -r /etc/storage1.key /etc/systemd/system/rdmaxport.service.d'
}

expect_nothing_left() {
	fresh_do 'equal "$(find /boot /etc /usr /var -iname "*rdmaxport*"; grep -l rdmaxport /lib/modules/*/modules.dep)" ""'
}

purging_leaves_nothing() {
	fresh_do 'dkms remove hello/1 --all; apt-get -y purge "*rdmaxport*"'
	expect_nothing_left
}

# The commands are the README's. The repository has the checkout's files as they are now.
a_git_clone_works() {
	local release

	release=$(kernel_release 6.12)
	fresh_do 'mkdir origin; tar -C origin --strip-components 1 -xf /cache/build/*.tar.gz
		git -C origin init -q; git -C origin add .
		git -C origin -c user.name=lab -c user.email=lab@example.org commit -q -m all
		git clone -q file:///root/origin clone; cd clone
		'"$(sed -n 's/linux-headers-.*//; s/^sudo apt/apt-get -y --no-install-recommends/p' "$TOP/README.md")
		dkms install . -k $release
		make -j\$(nproc) install-tool install-lib install-kit
		dkms install hello/1 -k $release"
	modules_work
	on a 'contains "$(REPORT=/tmp/report /root/clone/tests/hardware 192.0.2.2 1 64K | tee /dev/stderr)" "9 passed, 0 failed"
		for part in "PASS all_sizes" hca_id: "rdmaxport-cfg doctor"; do contains "$(cat /tmp/report)" "$part"; done
		cfg save - --json | holds ".profiles | keys == [\"default\"]"'
	fresh_halt
}

# The stand-in is the real kernel's headers with another configuration.
dkms_explains_itself() {
	fresh_do "release=$(kernel_release 7.3)"'
		module=$(dkms status rdmaxport | cut -d , -f 1)
		cp -r -L "/lib/modules/$release/build/" bare
		sed -i /CONFIG_INFINIBAND/d bare/.config
		exits 77 "this kernel has no RDMA" dkms build "$module" -k "$release" --kernelsourcedir "$PWD/bare"
		echo "MAKE[0]+=\" RDMA_STACK=/nowhere\"" >/etc/dkms/rdmaxport.conf
		exits 10 "Bad return status" dkms build "$module" -k "$release"
		grep "/nowhere is not the built tree" /var/lib/dkms/rdmaxport/*/build/make.log'
}

# fresh_steps NAME STEP...: on the system in the cache's directory of that name.
fresh_steps() {
	local name=$1 step failures

	shift
	failures=$(count FAIL)
	local CACHE=$CACHE/$name
	lab_open 6.12 rxe
	for step; do
		if [ "$(count FAIL)" = "$failures" ]; then
			run_test "$name.$step" "$step"
		else
			record SKIP "$name.$step" "an earlier step failed"
		fi
	done
	lab_close
}

test_packages() {
	as_root rm -rf --one-file-system "$CACHE/packages"
	run_test packages.build packages_build
	[ "$(count FAIL)" = 0 ] || return
	fresh_steps packages fresh_system the_rpms_install_upgrade_and_go the_release_saves_its_settings \
		the_packages_upgrade_it a_new_kernel_gets_the_modules_and_the_settings \
		nfs_lasts_through_boots purging_leaves_nothing a_git_clone_works dkms_explains_itself
}
