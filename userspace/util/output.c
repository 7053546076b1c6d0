// SPDX-License-Identifier: GPL-2.0
/* Output. Commands build JSON, and tables are drawn from that same data. */
#include <iconv.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <libsmartcols.h>

#include "util/output.h"

struct json_object *refusal_json;

/* Messages quote what users typed, and that must not drive their terminal. */
void print_escaped(FILE *to, const char *text)
{
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		fprintf(to, *c < ' ' || *c == 0x7f ? "\\x%02x" : "%c", *c);
}

/* Names are any bytes, and JSON and Prometheus are UTF-8. Returns a copy with \xNN for strays. */
char *as_utf8(const char *text)
{
	size_t left = strlen(text), room = 4 * left;
	char *copy = must(calloc(room + 1, 1)), *in = (char *)text, *out = copy;
	iconv_t check = iconv_open("UTF-8", "UTF-8");

	must(check == (iconv_t)-1 ? NULL : check);
	while (iconv(check, &in, &left, &out, &room) == (size_t)-1) {
		out += sprintf(out, "\\x%02x", (unsigned char)*in++);
		room -= 4;
		left--;
	}
	iconv_close(check);
	return copy;
}

__attribute__((format(printf, 1, 0))) static void write_complaint(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		return;
	fflush(stdout);
	fputs("rdmaxport-cfg: ", stderr);
	print_escaped(stderr, text);
	fputc('\n', stderr);
	free(text);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_complaint(format, args);
	va_end(args);
}

void die(enum status status, const char *format, ...)
{
	json_object *refusal = refusal_json;
	va_list args;

	va_start(args, format);
	write_complaint(format, args);
	va_end(args);

	/* What follows may itself die, for lack of memory. */
	refusal_json = NULL;
	if (refusal) {
		va_start(args, format);
		put_text(refusal, "error", vtext_of(format, args));
		va_end(args);
		put_count(refusal, "status", status);
		print_json(refusal);
	}
	exit(status);
}

void *must(void *allocated)
{
	if (!allocated)
		die(STATUS_FAILED, "out of memory");
	return allocated;
}

char *vtext_of(const char *format, va_list args)
{
	char *text;

	return must(vasprintf(&text, format, args) < 0 ? NULL : text);
}

/* Commands that run once and exit do not free these. */
char *text_of(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = vtext_of(format, args);
	va_end(args);
	return text;
}

json_object *new_object(void)
{
	return must(json_object_new_object());
}

json_object *new_array(void)
{
	return must(json_object_new_array());
}

json_object *append_object(json_object *array)
{
	json_object *object = new_object();

	return must(json_object_array_add(array, object) ? NULL : object);
}

/* Returns @value, which may be NULL for null. */
json_object *put(json_object *object, const char *key, json_object *value)
{
	must(json_object_object_add(object, key, value) ? NULL : object);
	return value;
}

/* The object under @key, which is made if it is not there. */
json_object *child(json_object *object, const char *key)
{
	return json_object_object_get(object, key) ?: put(object, key, new_object());
}

/* No text, or an empty one, is null. */
void put_text(json_object *object, const char *key, const char *text)
{
	char *valid = text && *text ? as_utf8(text) : NULL;

	put(object, key, valid ? must(json_object_new_string(valid)) : NULL);
	free(valid);
}

void put_count(json_object *object, const char *key, uint64_t count)
{
	put(object, key, must(json_object_new_uint64(count)));
}

/* A negative number is null. */
void put_known(json_object *object, const char *key, int number)
{
	put(object, key, number < 0 ? NULL : must(json_object_new_int(number)));
}

void put_real(json_object *object, const char *key, double number)
{
	char text[64];

	snprintf(text, sizeof(text), "%.2f", number);
	put(object, key, must(json_object_new_double_s(number, text)));
}

void put_flag(json_object *object, const char *key, bool flag)
{
	put(object, key, must(json_object_new_boolean(flag)));
}

/* A value as text, or NULL. */
const char *text_at(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

/* A value as text, with "-" for null. */
const char *field(json_object *object, const char *key)
{
	return text_at(object, key) ?: "-";
}

void print_json(json_object *object)
{
	puts(json_object_to_json_string_ext(object, JSON_C_TO_STRING_PRETTY |
					    JSON_C_TO_STRING_SPACED |
					    JSON_C_TO_STRING_NOSLASHESCAPE));
}

static char *cell_text(json_object *value, const struct column *column)
{
	char *text = NULL;
	size_t length;
	FILE *cell = must(open_memstream(&text, &length));
	bool is_list = json_object_is_type(value, json_type_array);

	if (json_object_is_type(value, json_type_boolean))
		fputs(json_object_get_boolean(value) ? "yes" : "", cell);
	else if (!value || (is_list && !json_object_array_length(value)))
		fputs(column->if_null ?: "-", cell);
	else if (!is_list)
		fputs(json_object_get_string(value), cell);

	for (size_t i = 0; is_list && i < json_object_array_length(value); i++)
		fprintf(cell, "%s%s", i ? ", " : "",
			json_object_get_string(json_object_array_get_idx(value, i)));
	fclose(cell);
	return must(text);
}

void print_table(json_object *rows, const struct column *columns, size_t count)
{
	struct libscols_table *table = must(scols_new_table());

	/* Nothing is cut to fit the terminal: half an address misleads. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
	for (size_t i = 0; i < count; i++)
		must(scols_table_new_column(table, columns[i].title, 0, 0));

	for (size_t row = 0; row < json_object_array_length(rows); row++) {
		struct libscols_line *line = must(scols_table_new_line(table, NULL));
		json_object *object = json_object_array_get_idx(rows, row);

		for (size_t i = 0; i < count; i++) {
			json_object *value = json_object_object_get(object, columns[i].key);

			scols_line_refer_data(line, i, cell_text(value, &columns[i]));
		}
	}
	scols_print_table(table);
	scols_unref_table(table);
}
