# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
BUILD ?= build
PREFIX ?= /usr/local

# "make test KERNELS=6.12 TESTS=marking" runs a part.
KERNELS ?=
TESTS ?=

modules := $(abspath $(BUILD))/modules
module_sources := $(shell find Kbuild dkms.conf kmod uapi scripts/probe-kernel \
	$(wildcard tests/kunit) -type f)
kbuild = $(MAKE) -C $(KDIR) M=$(modules)
userspace = $(MAKE) -C userspace BUILD=$(abspath $(BUILD))/userspace PREFIX=$(PREFIX)

.PHONY: all modules tool test-tools install clean demo test lint bench

all: modules tool

# Before Linux 6.13, Kbuild writes objects beside their sources. Links keep them in BUILD.
modules:
	@mkdir -p $(modules)
	@find $(modules) -type l -delete
	@cd $(modules) && mkdir -p $(sort $(dir $(module_sources))) && \
		for file in $(module_sources); do ln -s "$(CURDIR)/$$file" $$file; done
	+$(kbuild) modules

tool:
	+$(userspace)

# Programs that tests run in the guests.
test-tools: $(BUILD)/tests/ioctl-check

$(BUILD)/tests/%: tests/tools/%.c $(wildcard uapi/*.h)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -O2 -Wall -Wextra -Wno-missing-field-initializers $(WERROR) -Iuapi -o $@ $<

# Kbuild skips depmod where the headers have no System.map, as on Debian.
install: all
	+$(kbuild) INSTALL_MOD_PATH=$(DESTDIR) INSTALL_MOD_DIR=updates modules_install
	[ -n "$(DESTDIR)" ] || depmod "$$(modinfo -F vermagic $(modules)/rdmaxport.ko | cut -d ' ' -f 1)"
	+$(userspace) install
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include/rdmaxport kmod/include/rdmaxport.h uapi/*.h

clean:
	rm -rf $(modules) $(abspath $(BUILD))/userspace

demo:
	@scripts/demo

test:
	@tests/run $(addprefix --kernel ,$(KERNELS)) $(TESTS)

lint:
	@tests/run lint

bench:
	@tests/bench/run $(TESTS)
