// SPDX-License-Identifier: GPL-2.0
/* The one place where users' files are read and written. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/text.h"

#define MAX_BYTES	(16 << 20)
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

bool starts_with(const char *string, const char *prefix)
{
	return !strncmp(string, prefix, strlen(prefix));
}

static void unify_line_ends(struct text *text, size_t size)
{
	char *out = text->rest;

	text->line = 1;
	for (const char *in = text->rest; in < text->rest + size; in++) {
		if (!*in)
			text_refuse(text, "there is a NUL byte; if this is UTF-16, save it as UTF-8");
		if (*in == '\r' && in[1] == '\n')
			continue;
		*out = *in == '\r' ? '\n' : *in;
		text->line += *out++ == '\n';
	}
	*out = '\0';
	text->line = 0;
}

/* "-" is standard input. */
struct text text_read(const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	struct text text = { file == stdin ? "standard input" : path };
	struct stat status;
	size_t size = 0;

	if (!file || fstat(fileno(file), &status))
		die(errno == EACCES ? STATUS_UNAVAILABLE : STATUS_REFUSED, "cannot open %s: %s",
		    path, strerror(errno));
	text.rest = must(calloc(MAX_BYTES + 2, 1));
	if (status.st_size <= MAX_BYTES)
		size = fread(text.rest, 1, MAX_BYTES + 1, file);
	if (ferror(file))
		die(STATUS_REFUSED, "cannot read %s: %s", text.path, strerror(errno));
	if (status.st_size > MAX_BYTES || size > MAX_BYTES)
		die(STATUS_REFUSED, "%s is larger than the limit of 16 MiB", text.path);
	fclose(file);

	unify_line_ends(&text, size);
	if (starts_with(text.rest, BYTE_ORDER_MARK))
		text.rest += strlen(BYTE_ORDER_MARK);
	return text;
}

/* Returns NULL at the end. */
char *text_line(struct text *text)
{
	if (!text->rest || !*text->rest)
		return NULL;
	text->line++;
	return strsep(&text->rest, "\n");
}

/* For messages. Line 0 stands for the whole file. */
const char *text_place(const struct text *text)
{
	return text->line ? text_of("%s:%u", text->path, text->line) : text->path;
}

char *trim(char *string)
{
	char *end = string + strlen(string);

	while (end > string && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*string))
		string++;
	return string;
}

char *unquote(char *string)
{
	size_t length = strlen(string);

	if (length < 2 || !strchr("\"'", *string) || string[length - 1] != *string)
		return string;
	string[length - 1] = '\0';
	return string + 1;
}

/* What is pasted from a web page can look right and be something else. */
void text_need_ascii(const struct text *text, const char *word)
{
	for (const char *c = word; *c; c++)
		if (!isascii(*c))
			text_refuse(text, "'%.200s' has a character that is not ASCII, such as a typographic quote or a no-break space",
				    word);
}

/* The whole text as JSON, which may have comments. */
json_object *text_json(struct text *text)
{
	/* A comment on the last line needs its end. */
	char *json = text_of("%s\n", text->rest);
	json_tokener *tokener = must(json_tokener_new());
	json_object *root = json_tokener_parse_ex(tokener, json, strlen(json) + 1);
	size_t end = json_tokener_get_parse_end(tokener), length = strlen(text->rest);
	enum json_tokener_error err = json_tokener_get_error(tokener);

	if (err || end < length) {
		text->line = 1;
		for (size_t i = 0; i < end && i + 1 < length; i++)
			text->line += json[i] == '\n';
		text_refuse(text, "this is not JSON: %s",
			    err ? json_tokener_error_desc(err) : "there is more after its end");
	}
	json_tokener_free(tokener);
	free(json);
	return root;
}

static int fill(int fd, mode_t mode, const char *text)
{
	FILE *file = must(fdopen(fd, "w"));
	int err = 0;

	fputs(text, file);
	if (fflush(file) || ferror(file) || fchmod(fd, mode) || fsync(fd))
		err = errno;
	return fclose(file) ? errno : err;
}

/* Readers see the old file or the new one, also after a crash. Returns 0 or an errno. */
int text_write(const char *path, const char *text)
{
	char *target = realpath(path, NULL) ?: must(strdup(path));
	char *draft = text_of("%s.XXXXXX", target);
	struct stat old = { .st_mode = S_IFREG | 0644 };
	int fd, err;

	if (!stat(target, &old) && !S_ISREG(old.st_mode))
		die(STATUS_REFUSED, "%s is not a regular file; '-' is standard output", path);
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return errno;
	err = fill(fd, old.st_mode & 0777, text);
	if (!err && rename(draft, target))
		err = errno;
	if (err) {
		unlink(draft);
		return err;
	}

	fd = open(dirname(target), O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	return 0;
}
