/* SPDX-License-Identifier: GPL-2.0 */
/* A text file that a user names, read or written whole. */
#ifndef TEXT_H
#define TEXT_H

#include "util/parse.h"

struct text {
	const char *path;
	char *rest;		/* what has not been taken yet; every line ends in \n alone */
	unsigned int line;	/* the last one taken */
};

struct text text_read(const char *path);
int text_write(const char *path, const char *text);
char *text_line(struct text *text);
const char *text_place(const struct text *text);
char *trim(char *string);
char *unquote(char *string);
bool starts_with(const char *string, const char *prefix);
void text_need_ascii(const struct text *text, const char *word);
json_object *text_json(struct text *text);

#define text_refuse(text, format, ...) \
	die(STATUS_REFUSED, "%s: " format, text_place(text), ##__VA_ARGS__)

#endif
