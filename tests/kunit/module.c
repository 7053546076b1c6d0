// SPDX-License-Identifier: GPL-2.0
/* The suites that need no RDMA device. They run when the module is loaded. */
#include "base/compat.h"

MODULE_DESCRIPTION("KUnit suites for rdmaxport");
MODULE_LICENSE("GPL");
RDX_IMPORT_PRIVATE();
