/* SPDX-License-Identifier: GPL-2.0 */
/* One change of one profile, and what it does. */
#ifndef CHANGE_H
#define CHANGE_H

#include "util/parse.h"

void change_fill(struct rdmaxport_ioc_change *change, const char *key, const char *value);
json_object *effects_new(void);
int change_submit(struct rdmaxport_ioc_set *set, json_object *effects, json_object *apart);
void effects_tell(json_object *effects, json_object *report, bool dry_run, bool json);

#endif
