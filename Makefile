# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
BUILD ?= build
PREFIX ?= /usr/local

# "make test KERNELS=6.12 TESTS=marking" runs a part.
KERNELS ?=
TESTS ?=

modules := $(abspath $(BUILD))/modules
module_sources := $(shell find Kbuild dkms.conf kmod uapi scripts/probe-kernel \
	$(wildcard tests/hooks tests/kunit tests/stress) -type f)
examples := $(abspath $(BUILD))/examples
example_sources := $(shell cd examples && find * -type f)
dcb := $(abspath $(BUILD))/dcb
kbuild = $(MAKE) -C $(KDIR) M=$(modules)
userspace = $(MAKE) -C userspace BUILD=$(abspath $(BUILD))/userspace PREFIX=$(PREFIX)
test_cc = $(CC) -std=gnu11 -O2 -Wall -Wextra -Wno-missing-field-initializers $(WERROR) -Iuapi

.PHONY: all modules tool examples test-tools dcb-driver install clean demo demo-ceph test \
	test-ceph soak lint fuzz bench

all: modules tool

# Before Linux 6.13, Kbuild writes objects beside their sources. Links keep them in BUILD.
# $(call link_sources,FROM,FILES,TO)
link_sources = mkdir -p $3 && find $3 -type l -delete && cd $3 && mkdir -p $(sort $(dir $2)) && \
	for file in $2; do ln -s "$1/$$file" $$file; done

modules:
	@$(call link_sources,$(CURDIR),$(module_sources),$(modules))
	+$(kbuild) modules

# Like any other consumer, they see only the installed header and the exported symbols.
examples: modules
	@$(call link_sources,$(CURDIR)/examples,$(example_sources),$(examples))
	@install -C -D -m 644 -t $(examples)/include/rdmaxport kmod/include/rdmaxport.h
	+$(MAKE) -C $(KDIR) M=$(examples) RDMAXPORT_INCLUDE=$(examples)/include/rdmaxport \
		KBUILD_EXTRA_SYMBOLS=$(modules)/Module.symvers modules

tool:
	+$(userspace)

# Programs and modules that tests run in the guests.
test-tools: examples $(BUILD)/tests/ioctl-check $(BUILD)/tests/fail-ioctl.so dcb-driver

ifeq ($(RDMAXPORT_TEST_BUILD),y)
test-tools: $(BUILD)/tests/ioctl-check32 $(BUILD)/tests/rogue
endif

dcb-driver:
	@$(call link_sources,$(CURDIR)/tests/dcb,Kbuild dcb_dummy.c,$(dcb))
	+$(MAKE) -C $(KDIR) M=$(dcb) modules

$(BUILD)/tests/%.so: tests/tools/%.c $(wildcard uapi/*.h)
	@mkdir -p $(@D)
	$(test_cc) -shared -fPIC -o $@ $<

$(BUILD)/tests/%: tests/tools/%.c $(wildcard uapi/*.h)
	@mkdir -p $(@D)
	$(test_cc) -o $@ $<

$(BUILD)/tests/%32: tests/tools/%.c $(wildcard uapi/*.h)
	@mkdir -p $(@D)
	$(test_cc) -m32 -static -o $@ $<

$(BUILD)/tests/rogue: $(wildcard tests/rogue/*.[ch]) kmod/xport/wire.h
	@mkdir -p $(@D)
	$(test_cc) -Itests/rogue/include -Ikmod -Ikmod/include -o $@ $(filter %.c,$^) \
		-lrdmacm -libverbs -lcrypto

# Kbuild skips depmod where the headers have no System.map, as on Debian.
install: all
	+$(kbuild) INSTALL_MOD_PATH=$(DESTDIR) INSTALL_MOD_DIR=updates modules_install
	[ -n "$(DESTDIR)" ] || depmod "$$(modinfo -F vermagic $(modules)/rdmaxport.ko | cut -d ' ' -f 1)"
	+$(userspace) install
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include/rdmaxport kmod/include/rdmaxport.h uapi/*.h

clean:
	rm -rf $(modules) $(examples) $(dcb) $(abspath $(BUILD))/userspace

demo:
	@scripts/demo

demo-ceph:
	@scripts/demo-ceph

test:
	@tests/run $(addprefix --kernel ,$(KERNELS)) $(TESTS)

test-ceph:
	@tests/run --ceph-matrix $(addprefix --kernel ,$(KERNELS)) $(TESTS)

soak:
	@SOAK=1 tests/run $(addprefix --kernel ,$(KERNELS)) $(or $(TESTS),hostile.)

lint:
	@tests/run lint

fuzz:
	@FUZZ_SECONDS=$(or $(FUZZ_SECONDS),600) tests/run fuzz.$(TESTS)

bench:
	@tests/bench/run $(TESTS)
