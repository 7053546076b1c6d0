/* SPDX-License-Identifier: GPL-2.0 */
/* Rate-limited log lines, under the setting log_level. */
#ifndef RDX_LOG_H
#define RDX_LOG_H

#include <linux/printk.h>

enum rdx_level {
	RDX_LOG_ERROR,
	RDX_LOG_WARN,
	RDX_LOG_INFO,
	RDX_LOG_DEBUG,
};

#define rdx_log(threshold, level, format, ...)						\
do {											\
	if ((threshold) >= RDX_LOG_##level)						\
		printk_ratelimited(RDX_KERN_##level "rdmaxport: " format "\n", ##__VA_ARGS__); \
} while (0)

#define RDX_KERN_ERROR	KERN_ERR
#define RDX_KERN_WARN	KERN_WARNING
#define RDX_KERN_INFO	KERN_INFO
#define RDX_KERN_DEBUG	KERN_DEBUG

#endif
