/* SPDX-License-Identifier: GPL-2.0 */
/* A driver's own counters. */
#ifndef ETHTOOL_H
#define ETHTOOL_H

#include "util/output.h"

struct json_object *ethtool_counters(const char *netdev);

#endif
