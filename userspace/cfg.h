/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of rdmaxport-cfg share. */
#ifndef CFG_H
#define CFG_H

#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <json.h>

#include "rdmaxport_diag.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

enum status {
	STATUS_DONE,
	STATUS_FAILED,
	STATUS_REFUSED,
	STATUS_UNAVAILABLE,
};

enum option_id {
	OPT_JSON,
	OPT_PROFILE,
	OPT_DRY_RUN,
	OPT_PORT_WIDE,
	OPT_STOP,
	OPT_TEST,
	OPT_COUNT,
	OPT_SECONDS,
	OPT_SIZE,
	OPT_DEPTH,
	OPT_SEED,
	OPT_HOLD,
	OPT_TIMEOUT,
	OPT_CONNS,
	OPT_MEMORY,
	OPT_DMABUF_FD,
	OPT_WATCH,
	OPT_PROMETHEUS,
	OPT_PRIORITY,
	OPT_NAME,
	OPT_NODE,
	OPT_ENTRY,
	OPT_APPLY,
	OPT_CM,
	OPT_BUFFER_SIZE,
	OPT_FORCE,
	OPTIONS
};

struct invocation {
	const char *option[OPTIONS];	/* NULL if not given, and "" for a switch */
	char **arguments;
	int count;
};

/* The commands. Each returns an enum status, or exits with one. */
int run_show(const struct invocation *call);
int run_get(const struct invocation *call);
int run_set(const struct invocation *call);
int run_reset(const struct invocation *call);
int run_devices(const struct invocation *call);
int run_conns(const struct invocation *call);
int run_stats(const struct invocation *call);
int run_serve(const struct invocation *call);
int run_ping(const struct invocation *call);
int run_verify(const struct invocation *call);
int run_bench(const struct invocation *call);
int run_save(const struct invocation *call);
int run_apply(const struct invocation *call);
int run_qos(const struct invocation *call);
int run_doctor(const struct invocation *call);
int run_import(const struct invocation *call);
int run_ceph_add(const struct invocation *call);
int run_ceph_del(const struct invocation *call);
int run_ceph_list(const struct invocation *call);

/* main.c */
const char *option_name(enum option_id id);

/* module.c */
#define MAX_PROFILES 32
#define HIDDEN_DEVICE \
	"is loaded, but its device is not in this /dev; give it to the container, or take PrivateDevices= from the service"

struct rows {
	void *items;
	size_t count;
};

#define for_each_row(row, rows) \
	for (row = (rows).items; row < (__typeof__(row))(rows).items + (rows).count; row++)

#define list_rows(table, profile, row) list_table(table, profile, sizeof(*(row)))

bool module_is_loaded(void);
int control_device(void);
int diag_device(void);
bool ceph_is_loaded(void);
bool ceph_is_hidden(void);
int ceph_device(void);
int request(int fd, unsigned long number, struct rdmaxport_ioc_header *header, size_t size);
const char *refusal_text(int err, const struct rdmaxport_ioc_header *header);
__attribute__((noreturn)) void die_of_request(int err, const struct rdmaxport_ioc_header *header);
void copy_profile(char *to, const char *name);
const char *existing_profile(const struct invocation *call);
struct rows list_table(enum rdmaxport_table table, const char *profile, size_t row_size);
char *setting_of(const char *profile, const char *key);

/* output.c */
struct column {
	const char *title;
	const char *key;
	const char *if_null;	/* "-" unless given */
};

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

/* describe.c */
#define ADDRESS_TEXT_SIZE 96

const char *address_text(const struct rdmaxport_ioc_address *address, char *text);
const char *gid_text(const uint8_t *gid, char *text);
const char *transport_name(enum rdmaxport_transport transport);
const char *conn_state_name(enum rdmaxport_row_state state);
void put_source(json_object *object, const struct rdmaxport_ioc_source *source);
void put_link(json_object *object, const struct rdmaxport_row_link *link);

/* parse.c */
bool read_number(const char *text, bool is_size, uint64_t *value);
uint64_t number_option(const struct invocation *call, enum option_id id, uint64_t least,
		       uint64_t greatest, uint64_t fallback);
size_t parse_host(const char *text, struct rdmaxport_ioc_address *addresses, size_t room);
size_t parse_hosts(const struct invocation *call, struct rdmaxport_ioc_address *peers);

/* set.c */
sigset_t hold_signals(void);
void await_moves(const char *profile, json_object *stuck);

/* prometheus.c */
void print_prometheus(const char *profile);

/* help.c */
struct setting {
	const char *key;
	const char *initial;
	const char *affects;
	const char *values;
	const char *help;
	int least;
	int greatest;
};

/* It ends with an entry that has no key. */
extern const struct setting settings_table[];

const struct setting *find_setting(const char *key);
int print_settings_help(bool json);
bool key_affects_links(const char *key);

/* runs.c */
#define MAX_SECONDS (7 * 24 * 3600)

struct plan {
	struct rdmaxport_ioc_start start;	/* of each conn's run */
	unsigned int conns;
	unsigned int idle_seconds;		/* between connecting and the traffic */
};

struct outcome {
	bool failed;
	char error[RDMAXPORT_SENTENCE_SIZE + 64];
	struct rdmaxport_diag_tally tally;	/* of several conns, only what bench reports */
	uint64_t histogram[RDMAXPORT_RTT_BUCKETS];
};

int64_t now_ms(void);
void run_plan(struct plan *plan, struct outcome *outcome);

/* measure.c */
json_object *measure(const struct invocation *call, struct plan *plan, struct outcome *outcome);

/* histogram.c */
double percentile_us(const struct outcome *outcome, double percent);
void print_histogram(const struct outcome *outcome);

/* udmabuf.c */
int make_udmabuf(uint64_t bytes);

#endif
