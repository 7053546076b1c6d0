# SPDX-License-Identifier: GPL-2.0
Name:           rdmaxport
Version:        0.1.0
Release:        1%{?dist}
Summary:        RDMA transport for kernel modules
License:        GPL-2.0-only AND (GPL-2.0-only WITH Linux-syscall-note)
Source:         %{name}-%{version}.tar.gz
BuildRequires:  gcc make scdoc pkgconfig(inih) pkgconfig(json-c) pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libkmod) pkgconfig(libmnl) pkgconfig(smartcols)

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

%prep
%autosetup

%build
%make_build tool BUILD=build

%install
make install-source install-tool install-kit BUILD=build DESTDIR=%{buildroot} \
	PREFIX=%{_prefix} SBINDIR=%{_sbindir}

# After the old package has gone, whose removal would otherwise take the new modules too.
%posttrans dkms
dkms add %{name}/%{version} || :
for build in /lib/modules/*/build; do
	[ ! -d "$build" ] || dkms install %{name}/%{version} -k "$(basename "${build%/build}")" || :
done

%preun dkms
dkms remove %{name}/%{version} --all || :

%preun tools
[ "$1" != 0 ] || systemctl --no-reload disable %{name}.service || :

%files dkms
%license LICENSE
/usr/src/%{name}-%{version}

%files tools
%license LICENSE
%doc README.md docs
%{_sbindir}/rdmaxport-cfg
%{_prefix}/lib/systemd/system/%{name}.service
%{_prefix}/lib/systemd/system/ceph-.service.d
%{_datadir}/%{name}
%{_datadir}/bash-completion/completions/rdmaxport-cfg
%{_mandir}/man[58]/*

%files devel
%doc examples
%{_includedir}/%{name}
