/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of rdmaxport_ceph.ko that are started and stopped with it. */
#ifndef RDX_CEPH_H
#define RDX_CEPH_H

#include <linux/types.h>

/* control.c */
int rdx_ceph_control_start(void);
void rdx_ceph_control_stop(void);

/* hook.c */
int rdx_ceph_hook_start(void);
void rdx_ceph_hook_stop(void);

/* main.c */
void rdx_ceph_expect_retry(bool expected);
bool rdx_ceph_retry_is_expected(void);

/* parameter.c */
int rdx_ceph_parameter_start(void);
void rdx_ceph_parameter_stop(void);

/* stream.c */
extern struct workqueue_struct *rdx_ceph_wq;

int rdx_ceph_streams_start(void);
void rdx_ceph_streams_stop(void);

#endif
