/* SPDX-License-Identifier: GPL-2.0 */
/* A device that lasts until its case ends. */
#ifndef RUNNER_DEVICE_H
#define RUNNER_DEVICE_H

#include <kunit/test.h>
#include <linux/device.h>

struct device *kunit_device_register(struct kunit *test, const char *name);

#endif
