# SPDX-License-Identifier: GPL-2.0
# For a consumer's Kbuild, after it has set ccflags-y: include rdmaxport/rdmaxport.mk

ccflags-y += -I$(dir $(lastword $(MAKEFILE_LIST)))

# From DKMS, or else from "make install".
RDMAXPORT_SYMVERS ?= $(firstword $(wildcard \
	/var/lib/dkms/rdmaxport/kernel-$(KERNELRELEASE)-*/module/Module.symvers \
	/lib/modules/$(KERNELRELEASE)/updates/rdmaxport.symvers))
KBUILD_EXTRA_SYMBOLS += $(RDMAXPORT_SYMVERS)

# "make clean" does not read the kernel's configuration, and needs no symbols.
ifeq ($(CONFIG_MODULES)$(RDMAXPORT_SYMVERS),y)
$(error rdmaxport is not installed for Linux $(KERNELRELEASE); install it, or set RDMAXPORT_SYMVERS)
endif
