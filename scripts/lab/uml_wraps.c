// SPDX-License-Identifier: GPL-2.0
/*
 * Linked into the debug kernel, in place of what User-Mode Linux does badly under its checkers.
 * Those save a stack for each allocation, and mask interrupts for each lock.
 */

#include <stdbool.h>

/* CONFIG_KERNEL_STACK_ORDER. A stack is aligned to its size. */
#define STACK_SIZE (4096UL << 4)

struct stack_trace {
	unsigned int nr_entries, max_entries;
	unsigned long *entries;
	unsigned int skip;
};

struct frame {
	const struct frame *caller;
	unsigned long return_address;
};

/* It follows frame pointers. The kernel's own looks each word of the stack up among the modules. */
void __wrap_save_stack_trace(struct stack_trace *trace)
{
	const struct frame *frame = __builtin_frame_address(0);
	unsigned long top = ((unsigned long)frame | (STACK_SIZE - 1)) - sizeof(*frame);

	while (trace->nr_entries < trace->max_entries) {
		if (trace->skip)
			trace->skip--;
		else
			trace->entries[trace->nr_entries++] = frame->return_address;
		if (frame->caller <= frame || (unsigned long)frame->caller > top)
			break;
		frame = frame->caller;
	}
}

/* Each is a system call of the host's, and a single CPU gets no interrupts from another. */
extern int uml_ncpus;
void __real_os_local_ipi_enable(void);
void __real_os_local_ipi_disable(void);

void __wrap_os_local_ipi_enable(void)
{
	if (uml_ncpus > 1)
		__real_os_local_ipi_enable();
}

void __wrap_os_local_ipi_disable(void)
{
	if (uml_ncpus > 1)
		__real_os_local_ipi_disable();
}

/* A new CPU frees memory before RCU knows of it. Lockdep would report that, and turn itself off. */
int uml_curr_cpu(void);
void rcutree_report_cpu_starting(unsigned int cpu);
void __real_os_start_secondary(void *arg, void *switch_buf);

void __wrap_os_start_secondary(void *arg, void *switch_buf)
{
	rcutree_report_cpu_starting(uml_curr_cpu());
	__real_os_start_secondary(arg, switch_buf);
}

/*
 * The network driver takes its locks both in and out of softirqs. That would end lockdep too. The
 * driver also reads its options before there are any softirqs to disable.
 */
extern bool early_boot_irqs_disabled;
void _raw_spin_lock_bh(void *lock);
void _raw_spin_unlock_bh(void *lock);

void vector_lock(void *lock)
{
	if (!early_boot_irqs_disabled)
		_raw_spin_lock_bh(lock);
}

void vector_unlock(void *lock)
{
	if (!early_boot_irqs_disabled)
		_raw_spin_unlock_bh(lock);
}
