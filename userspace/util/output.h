/* SPDX-License-Identifier: GPL-2.0 */
/* Exit codes, messages, and the JSON from which tables are drawn too. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <json.h>

/* For EL8, where a number of 2^63 or more comes out negative. */
#if JSON_C_VERSION_NUM < (14 << 8)
#define json_object_new_uint64 json_object_new_int64
#define json_object_get_uint64(object) ((uint64_t)json_object_get_int64(object))
#define json_tokener_get_parse_end(tokener) ((tokener)->char_offset)
#endif

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

enum status {
	STATUS_DONE,
	STATUS_FAILED,
	STATUS_REFUSED,
	STATUS_UNAVAILABLE,
};

struct column {
	const char *title;
	const char *key;
	const char *if_null;	/* "-" unless given */
};

/* With --json, die() prints this too, after it has added the error and the status. */
extern json_object *refusal_json;

__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);
__attribute__((format(printf, 2, 3), noreturn))
void die(enum status status, const char *format, ...);
void *must(void *allocated);
__attribute__((format(printf, 1, 2))) char *text_of(const char *format, ...);
__attribute__((format(printf, 1, 0))) char *vtext_of(const char *format, va_list args);
void print_escaped(FILE *to, const char *text);
char *as_utf8(const char *text);
json_object *new_object(void);
json_object *new_array(void);
json_object *append_object(json_object *array);
json_object *child(json_object *object, const char *key);
json_object *put(json_object *object, const char *key, json_object *value);
void put_text(json_object *object, const char *key, const char *text);
void put_count(json_object *object, const char *key, uint64_t count);
void put_known(json_object *object, const char *key, int number);
void put_real(json_object *object, const char *key, double number);
void put_flag(json_object *object, const char *key, bool flag);
const char *text_at(json_object *object, const char *key);
const char *field(json_object *object, const char *key);
void print_json(json_object *object);
void print_table(json_object *rows, const struct column *columns, size_t count);

#endif
