/* SPDX-License-Identifier: GPL-2.0 */
/* Points at which a test build breaks links on purpose. Other builds have none. */
#ifndef RDX_FAULTS_H
#define RDX_FAULTS_H

struct rdx_link;

enum rdx_fault {
	RDX_FAULT_HANDSHAKE,
	RDX_FAULT_SEND,
	RDX_FAULT_BULK,
	RDX_FAULTS
};

#ifdef RDX_TEST_BUILD
void rdx_faults_start(void);
void rdx_faults_stop(void);
void rdx_fault_point(struct rdx_link *link, enum rdx_fault kind);
#else
static inline void rdx_faults_start(void) {}
static inline void rdx_faults_stop(void) {}
static inline void rdx_fault_point(struct rdx_link *link, enum rdx_fault kind) {}
#endif

#endif
