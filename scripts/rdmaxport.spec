# SPDX-License-Identifier: GPL-2.0
Name:           rdmaxport
Version:        0.3.0
Release:        1%{?dist}
Summary:        RDMA transport for kernel modules
License:        GPL-2.0-only AND (GPL-2.0-only WITH Linux-syscall-note)
Source:         %{name}-%{version}.tar.gz
BuildRequires:  gcc make scdoc pkgconfig(json-c) pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libkmod) pkgconfig(libmnl) pkgconfig(smartcols) systemd-rpm-macros

%description
rdmaxport gives other kernel modules messages and calls over RDMA: ordered,
exactly once across failover, zero-copy and multi-rail.

%package dkms
Summary:        RDMA transport for kernel modules: module source
BuildArch:      noarch
Requires:       dkms gcc make

%description dkms
DKMS builds the rdmaxport modules from this source for each kernel.

%package tools
Summary:        RDMA transport for kernel modules: tools
Requires:       kmod
Requires(pre):  shadow-utils
%{?systemd_ordering}

%description tools
rdmaxport-cfg, the unit that applies saved settings at boot, a Wireshark
dissector and the manual.

%package devel
Summary:        RDMA transport for kernel modules: development files
BuildArch:      noarch
Requires:       %{name}-dkms = %{version}-%{release}

%description devel
The header and the Kbuild fragment for modules that use rdmaxport, the headers
of its ioctls, and examples.

%package -n librdmaxport
Summary:        RDMA transport for programs
License:        MIT OR GPL-2.0-only

%description -n librdmaxport
librdmaxport gives programs messages and calls over RDMA, through the rdmaxport
kernel module.

%package -n librdmaxport-devel
Summary:        RDMA transport for programs: development files
License:        (MIT OR GPL-2.0-only) AND (GPL-2.0-only WITH Linux-syscall-note)
Requires:       librdmaxport%{?_isa} = %{version}-%{release}

%description -n librdmaxport-devel
The headers, the manual page and the examples of librdmaxport.

%prep
%autosetup

%build
%set_build_flags
%make_build tool lib BUILD=build

%install
make install-source install-tool install-kit install-lib BUILD=build \
        DESTDIR=%{buildroot} PREFIX=%{_prefix} SBINDIR=%{_sbindir} LIBDIR=%{_libdir}

%check
build/userspace/rdmaxport-cfg --version

# After the old package has gone, whose removal would otherwise take the new modules too.
%posttrans dkms
[ -n "$(dkms status %{name}/%{version})" ] || dkms add %{name}/%{version} || exit
failed=
for kernel in /lib/modules/*/kernel; do
    [ -d "$kernel" ] || continue
    release=$(basename "$(dirname "$kernel")")
    if [ ! -d "/lib/modules/$release/build" ]; then
        echo "%{name}: Linux $release gets no modules until its kernel-devel is installed" >&2
    elif ! dkms install %{name}/%{version} -k "$release"; then
        failed="$failed $release"
    fi
done
if [ -n "$failed" ]; then
    echo "%{name}: NO MODULES WERE BUILT for Linux$failed; see /var/lib/dkms/%{name}/%{version}/build/make.log" >&2
    exit 1
fi

%preun dkms
dkms remove %{name}/%{version} --all || :

%pre tools
getent group %{name} >/dev/null || groupadd -r %{name}

%post tools
%systemd_post %{name}.service

%preun tools
%systemd_preun %{name}.service

# No restart: applying the file now would undo settings that have not been saved.
%postun tools
%systemd_postun %{name}.service

%post -n librdmaxport -p /sbin/ldconfig

%postun -n librdmaxport -p /sbin/ldconfig

%files dkms
%license LICENSE
/usr/src/%{name}-%{version}

%files tools
%license LICENSE
%doc README.md docs
%{_sbindir}/rdmaxport-cfg
%{_unitdir}/%{name}.service
%{_unitdir}/ceph-.service.d
%{_unitdir}/nfs-server.service.d
%{_sysusersdir}/%{name}.conf
%{_udevrulesdir}/60-%{name}.rules
%{_datadir}/%{name}
%{_datadir}/bash-completion/completions/rdmaxport-cfg
%{_mandir}/man[58]/*

%files devel
%doc examples
%{_includedir}/%{name}

%files -n librdmaxport
%license LICENSE LICENSE.MIT
%{_libdir}/librdmaxport.so.1

%files -n librdmaxport-devel
%{_includedir}/librdmaxport
%{_datadir}/librdmaxport
%{_libdir}/librdmaxport.so
%{_libdir}/pkgconfig/librdmaxport.pc
%{_mandir}/man3/librdmaxport.3*

%changelog
* Mon Jan 04 2027 rdmaxport maintainers <rdmaxport@example.org> - 0.3.0-1
- Carry NFS.
- Fail over with no settings, and leave rails that are sick.
- Mend crashes and wrong data. debian/changelog has the upgrade steps.

* Thu Dec 31 2026 rdmaxport maintainers <rdmaxport@example.org> - 0.2.0-1
- Add librdmaxport and rdmaxport_user.ko, for programs.
- Build on the kernels of EL9.
