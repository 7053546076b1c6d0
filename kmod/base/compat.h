/* SPDX-License-Identifier: GPL-2.0 */
/* Differences between kernels. scripts/probe-kernel finds them and writes probes.h. */
#ifndef RDX_COMPAT_H
#define RDX_COMPAT_H

#include <linux/dma-buf.h>
#include <linux/module.h>
#include <linux/workqueue.h>

#include "probes.h"

#ifdef HAVE_HEX_H
#include <linux/hex.h>
#endif

/* The flag with which a sender lends its pages. Where there is sendpage(), that is used instead. */
#ifdef HAVE_SENDPAGE
#define RDX_MSG_PAGES 0
#else
#define RDX_MSG_PAGES MSG_SPLICE_PAGES
#endif

#ifdef HAVE_WQ_PERCPU
#define RDX_WQ_PERCPU WQ_PERCPU
#else
#define RDX_WQ_PERCPU 0
#endif

/* What the project's own modules share. It is no interface for anyone else. */
#ifdef HAVE_QUOTED_NAMESPACES
#define RDX_EXPORT_PRIVATE(symbol) EXPORT_SYMBOL_NS_GPL(symbol, "RDMAXPORT_PRIVATE")
#define RDX_IMPORT_PRIVATE() MODULE_IMPORT_NS("RDMAXPORT_PRIVATE")
#define RDX_IMPORT_DMA_BUF() MODULE_IMPORT_NS("DMA_BUF")
#else
#define RDX_EXPORT_PRIVATE(symbol) EXPORT_SYMBOL_NS_GPL(symbol, RDMAXPORT_PRIVATE)
#define RDX_IMPORT_PRIVATE() MODULE_IMPORT_NS(RDMAXPORT_PRIVATE)
#define RDX_IMPORT_DMA_BUF() MODULE_IMPORT_NS(DMA_BUF)
#endif

#ifdef HAVE_INVALIDATE_MAPPINGS
#define RDX_DMA_BUF_MOVED invalidate_mappings
#else
#define RDX_DMA_BUF_MOVED move_notify
#endif

/* For a caller that does not hold the reservation lock. */
#ifdef HAVE_DMA_BUF_VMAP_UNLOCKED
#define rdx_dma_buf_vmap dma_buf_vmap_unlocked
#define rdx_dma_buf_vunmap dma_buf_vunmap_unlocked
#else
#define rdx_dma_buf_vmap dma_buf_vmap
#define rdx_dma_buf_vunmap dma_buf_vunmap
#endif

#endif
