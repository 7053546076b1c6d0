/* SPDX-License-Identifier: GPL-2.0 */
/* What a ceph.conf says of its cluster. */
#ifndef IMPORT_CLUSTER_H
#define IMPORT_CLUSTER_H

#include "util/output.h"

struct json_object *ceph_cluster_of(const char *path);

#endif
