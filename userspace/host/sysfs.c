// SPDX-License-Identifier: GPL-2.0
/* Reading /sys and /proc. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "host/sysfs.h"
#include "util/text.h"

const char *host_root = "";

/* Returns NULL if the file cannot be read. */
char *host_text(const char *path)
{
	FILE *file = fopen(text_of("%s%s", host_root, path), "re");
	char page[4096] = "";
	bool failed;

	if (!file)
		return NULL;
	failed = !fread(page, 1, sizeof(page) - 1, file) && ferror(file);
	fclose(file);
	return failed ? NULL : must(strdup(trim(page)));
}

/* Returns -1 if the file cannot be read. */
long long host_number(const char *path)
{
	const char *text = host_text(path);

	return text ? strtoll(text, NULL, 10) : -1;
}

/* The entries that start with @prefix, less that, in order, as the keys of an object. */
json_object *host_names(const char *directory, const char *prefix)
{
	json_object *names = new_object();
	struct dirent **entries = NULL;
	int count = scandir(text_of("%s%s", host_root, directory), &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (starts_with(name, prefix) && strcmp(name, ".") && strcmp(name, ".."))
			put(names, name + strlen(prefix), NULL);
		free(entries[i]);
	}
	free(entries);
	return names;
}

static void add_lowest(json_object *ports, const char *netdev)
{
	json_object *lowers = host_names(text_of(NET_CLASS "%s", netdev), "lower_");
	const char *lower;

	if (!json_object_object_length(lowers))
		put(ports, netdev, NULL);
	for_each_name(lower, lowers)
		add_lowest(ports, lower);
}

/* The netdevs at the bottom of the VLANs and bonds under @netdev, or else itself. */
json_object *physical_ports(const char *netdev)
{
	json_object *ports = new_object();

	add_lowest(ports, netdev);
	return ports;
}
