/* SPDX-License-Identifier: GPL-2.0 */
/* Differences between kernels. scripts/probe-kernel finds them and writes probes.h. */
#ifndef RDX_COMPAT_H
#define RDX_COMPAT_H

#include <linux/module.h>
#include <linux/workqueue.h>

#include "probes.h"

#ifdef HAVE_WQ_PERCPU
#define RDX_WQ_PERCPU WQ_PERCPU
#else
#define RDX_WQ_PERCPU 0
#endif

/* What the project's own modules share. It is no interface for anyone else. */
#ifdef HAVE_QUOTED_NAMESPACES
#define RDX_EXPORT_PRIVATE(symbol) EXPORT_SYMBOL_NS_GPL(symbol, "RDMAXPORT_PRIVATE")
#define RDX_IMPORT_PRIVATE() MODULE_IMPORT_NS("RDMAXPORT_PRIVATE")
#else
#define RDX_EXPORT_PRIVATE(symbol) EXPORT_SYMBOL_NS_GPL(symbol, RDMAXPORT_PRIVATE)
#define RDX_IMPORT_PRIVATE() MODULE_IMPORT_NS(RDMAXPORT_PRIVATE)
#endif

#endif
