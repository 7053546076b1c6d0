// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the suites of each module that is loaded after this one, and logs their results as KUnit
 * does. It is built only for a kernel that has no KUnit, as distributions' kernels have not.
 */
#include <kunit/device.h>
#include <linux/kthread.h>

struct action {
	struct list_head node;
	void (*undo)(void *object);
	void *object;
};

static void defer(struct kunit *test, void (*undo)(void *object), void *object)
{
	struct action *action = kmalloc(sizeof(*action), GFP_KERNEL | __GFP_NOFAIL);

	*action = (struct action){ .undo = undo, .object = object };
	list_add(&action->node, &test->actions);
}

static void free_memory(void *memory)
{
	kfree(memory);
}

void *kunit_kmalloc_array(struct kunit *test, size_t count, size_t size, gfp_t gfp)
{
	void *memory = kmalloc_array(count, size, gfp);

	defer(test, free_memory, memory);
	return memory;
}
EXPORT_SYMBOL_GPL(kunit_kmalloc_array);

static void unregister_device(void *device)
{
	root_device_unregister(device);
}

struct device *kunit_device_register(struct kunit *test, const char *name)
{
	struct device *device = root_device_register(name);

	if (!IS_ERR(device))
		defer(test, unregister_device, device);
	return device;
}
EXPORT_SYMBOL_GPL(kunit_device_register);

void runner_skip(struct kunit *test, const char *reason)
{
	kunit_info(test, "%s\n", reason);
	if (test->status == KUNIT_SUCCESS)
		test->status = KUNIT_SKIPPED;
	kthread_complete_and_exit(&test->ended, 0);
}
EXPORT_SYMBOL_GPL(runner_skip);

void runner_fail(struct kunit *test, bool fatal, const char *where, const char *claim,
		 long long left, long long right, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	kunit_err(test, "%s: not %s, with %lld and %lld. %pV\n", where, claim, left, right,
		  &(struct va_format){ format, &args });
	va_end(args);
	test->status = KUNIT_FAILURE;
	if (fatal)
		kthread_complete_and_exit(&test->ended, 0);
}
EXPORT_SYMBOL_GPL(runner_fail);

static int case_thread(void *data)
{
	struct kunit *test = data;

	if (test->suite->init)
		KUNIT_ASSERT_EQ(test, test->suite->init(test), 0);
	test->run_case(test);
	kthread_complete_and_exit(&test->ended, 0);
}

static int suite_exit_thread(void *data)
{
	struct kunit *test = data;

	if (test->suite->exit)
		test->suite->exit(test);
	kthread_complete_and_exit(&test->ended, 0);
}

/* A failed assertion ends its thread. */
static void run_in_thread(struct kunit *test, int (*thread)(void *data))
{
	init_completion(&test->ended);
	if (IS_ERR(kthread_run(thread, test, "kunit")))
		test->status = KUNIT_FAILURE;
	else
		wait_for_completion(&test->ended);
}

static bool run_case(const struct kunit_suite *suite, unsigned int index)
{
	const struct kunit_case *which = &suite->test_cases[index];
	struct kunit test = { .name = which->name, .suite = suite, .run_case = which->run_case };
	struct action *action, *next;

	INIT_LIST_HEAD(&test.actions);
	run_in_thread(&test, case_thread);
	run_in_thread(&test, suite_exit_thread);
	list_for_each_entry_safe(action, next, &test.actions, node) {
		action->undo(action->object);
		kfree(action);
	}
	pr_info("    %sok %u %s%s\n", test.status == KUNIT_FAILURE ? "not " : "", index + 1,
		test.name, test.status == KUNIT_SKIPPED ? " # SKIP" : "");
	return test.status != KUNIT_FAILURE;
}

static void run_suite(const struct kunit_suite *suite, unsigned int number)
{
	bool passed = true;

	for (unsigned int i = 0; suite->test_cases[i].run_case; i++)
		passed &= run_case(suite, i);
	pr_info("%sok %u %s\n", passed ? "" : "not ", number, suite->name);
}

static int refuse_value(const char *value, const struct kernel_param *param)
{
	return -EPERM;
}

const struct kernel_param_ops kunit_suite_ops = { .set = refuse_value };
EXPORT_SYMBOL_GPL(kunit_suite_ops);

static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;
	unsigned int suites = 0;

	for (unsigned int i = 0; state == MODULE_STATE_LIVE && i < module->num_kp; i++)
		if (module->kp[i].ops == &kunit_suite_ops)
			run_suite(module->kp[i].arg, ++suites);
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = module_changed };

static int __init runner_init(void)
{
	return register_module_notifier(&notifier);
}

static void __exit runner_exit(void)
{
	unregister_module_notifier(&notifier);
}

module_init(runner_init);
module_exit(runner_exit);

MODULE_DESCRIPTION("Runs rdmaxport's KUnit suites on a kernel without KUnit");
MODULE_LICENSE("GPL");
