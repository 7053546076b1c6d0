// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzzes the tool's readers of files. The first byte picks the format, the second has a bit for
 * each option, and the rest is the file. What is printed as a settings file must read back.
 */
#include <string.h>

#include "cmd/commands.h"
#include "config/config.h"
#include "fuzz.h"
#include "import_target.h"

static struct invocation call;

static int import(void)
{
	call.arguments[1] = (char *)process_input();
	return run_import(&call);
}

static int reprint(void)
{
	struct config config = config_read(process_input());

	config_print(stdout, &config);
	return STATUS_DONE;
}

static char *reprinted(const char *text)
{
	expect(process_run(reprint, text, strlen(text)) == STATUS_DONE);
	return process_output();
}

/* An importer may list the profiles in another order than the reader does. */
static void expect_settings_file(const char *text, bool in_order)
{
	char *again = reprinted(text);

	expect(in_order ? !strcmp(again, text) : strlen(again) == strlen(text));
	free(again);
}

static void expect_json(const char *text)
{
	json_object *root = json_tokener_parse(text);
	char *valid = as_utf8(text);

	expect(root && !strcmp(valid, text));
	json_object_put(root);
	free(valid);
}

static void take_options(uint8_t bits)
{
	call.option[OPT_JSON] = bits & 1 ? "" : NULL;
	call.option[OPT_NAME] = bits & 2 ? "osd.3" : NULL;
	call.option[OPT_NODE] = bits & 4 ? "io1,class:nvme" : NULL;
	call.option[OPT_ENTRY] = bits & 8 ? "one" : NULL;
	call.option[OPT_PROFILE] = bits & 16 ? "mine" : NULL;
	host_has_module = bits & 32;
}

int fuzz_one(const uint8_t *data, size_t size)
{
	static char *const formats[] = { NULL, "ceph", "scale", "cufile", "dat" };
	char *arguments[2], *output;
	int status;

	if (size < 2)
		return 0;
	arguments[0] = formats[data[0] % ARRAY_SIZE(formats)];
	call.arguments = arguments;
	take_options(data[1]);

	status = process_run(arguments[0] ? import : reprint, data + 2, size - 2);
	output = process_output();
	/* A monitor that is in no destination fails an import, which is still printed. */
	if (status != STATUS_DONE && status != STATUS_FAILED)
		expect(status == STATUS_REFUSED && !*output);
	else if (arguments[0] && call.option[OPT_JSON])
		expect_json(output);
	else if (*output)
		expect_settings_file(output, !arguments[0]);
	free(output);
	return 0;
}
