# SPDX-License-Identifier: GPL-2.0

obj-m := rdmaxport.o rdmaxport_diag.o

# It finds libceph's sockets through netfilter, and knows them by a symbol's name.
ifeq ($(CONFIG_NETFILTER)$(CONFIG_KALLSYMS),yy)
obj-m += rdmaxport_ceph.o
endif

rdx-config := $(addprefix kmod/config/, access.o profile.o secret.o selector.o settings.o why.o)
rdx-fabric := $(addprefix kmod/fabric/, address.o bind.o choose.o device.o poller.o survey.o)
rdx-mr := $(addprefix kmod/mr/, budget.o cursor.o piece.o pool.o region.o shared.o view.o)
rdx-xport := $(addprefix kmod/xport/, accept.o advert.o carry.o clock.o conn.o dial.o engine.o \
	gate.o grant.o handshake.o inbox.o lane.o link.o link_cm.o link_path.o link_qp.o listener.o \
	lobby.o message.o pairing.o policy.o proof.o receive.o registry.o reply.o solo.o stock.o \
	stream.o transfer.o transmit.o wait.o window.o)
rdx-ctl := $(addprefix kmod/ctl/, apply.o conns.o control.o parameters.o request.o tables.o)

rdmaxport-y := kmod/exports.o kmod/main.o $(rdx-config) $(rdx-fabric) $(rdx-mr) $(rdx-xport) \
	$(rdx-ctl)
rdmaxport_diag-y := $(addprefix kmod/diag/, arena.o buffer.o call.o describe.o main.o memory.o \
	ping.o responder.o session.o shape.o shared.o stream.o verify.o verify_in.o verify_out.o)
rdmaxport_ceph-y := $(addprefix kmod/ceph/, adopt.o control.o destination.o exchange.o list.o \
	main.o parameter.o receive.o record.o send.o source.o stream.o watch.o)

rdx-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)
ccflags-y := -I$(src)/kmod -I$(src)/kmod/include -I$(src)/uapi -I$(obj) \
	-DRDX_VERSION='"$(rdx-version)"'

# The tree that scripts/rdma-stack has chosen. The probes see its headers too.
ifneq ($(RDMA_TREE),)
LINUXINCLUDE := -I$(RDMA_TREE)/include -I$(RDMA_TREE)/include/uapi $(LINUXINCLUDE) \
	-include $(RDMA_TREE)/include/linux/compat-2.6.h
KBUILD_EXTRA_SYMBOLS += $(RDMA_TREE)/Module.symvers
endif

ifeq ($(RDMAXPORT_TEST_BUILD),y)
ccflags-y += -DRDX_TEST_BUILD
rdmaxport-y += kmod/faults.o
include $(addprefix $(src)/tests/, hooks/Kbuild kunit/Kbuild stress/Kbuild)
endif

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $< $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) \
	$(KBUILD_CFLAGS) $(KBUILD_CFLAGS_MODULE) >$@

$(obj)/probes.h: $(src)/scripts/probe-kernel FORCE
	$(call if_changed,probe)

targets += probes.h
$(addprefix $(obj)/, $(foreach module, $(obj-m:.o=), $($(module)-y))): $(obj)/probes.h
