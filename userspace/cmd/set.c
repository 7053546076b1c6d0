// SPDX-License-Identifier: GPL-2.0
/* set and reset. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "config/change.h"
#include "config/settings.h"
#include "host/describe.h"
#include "host/module.h"
#include "host/roce_mode.h"

/* Long enough for a link that gets no answer to be given up, and tried once more. */
#define MOVE_TIMEOUT_MS	8000
#define MOVE_POLL_MS	50
#define MAX_PORT_CHANGES 8

static struct rdmaxport_ioc_change changes[RDMAXPORT_MAX_CHANGES];

/* For a change of several steps, which Ctrl-C must not leave half done. Returns the old mask. */
sigset_t hold_signals(void)
{
	sigset_t all, usual;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &usual);
	return usual;
}

/* Changes each port that stands in the way. If the request still fails, changes them back. */
static int submit_port_wide(struct rdmaxport_ioc_set *set, json_object *effects)
{
	static struct roce_mode_change made[MAX_PORT_CHANGES];
	int err, count = 0;

	while ((err = change_submit(set, effects, NULL)) == EPROTOTYPE &&
	       count < MAX_PORT_CHANGES) {
		int failure;

		if (set->header.flags & RDMAXPORT_SET_DRY_RUN) {
			complain("would make %s the default of %s port %u",
				 transport_name(set->conflict_wanted), set->conflict_device,
				 set->conflict_port);
			set->header.flags |= RDMAXPORT_SET_ALLOW_ABSENT;
			return change_submit(set, effects, NULL);
		}

		failure = roce_mode_set(&made[count], RDMA_CM_CONFIGFS, set->conflict_device,
					set->conflict_port, set->conflict_wanted);
		if (failure) {
			complain("cannot change %s: %s; is configfs mounted?", made[count].path,
				 strerror(failure));
			break;
		}
		count++;
	}

	while (count--) {
		if (!err)
			complain("changed %s, for every rdma_cm user of that port",
				 made[count].path);
		else if (roce_mode_undo(&made[count]))
			complain("cannot change %s back", made[count].path);
	}
	return err;
}

static bool has_stale_link(struct rows links, uint64_t conn)
{
	const struct rdmaxport_row_link *link;

	for_each_row(link, links)
		if ((link->flags & RDMAXPORT_LINK_STALE) && (!conn || link->conn == conn))
			return true;
	return false;
}

/* Lists in @stuck the conns that still have a link with the old settings when time is up. */
void await_moves(const char *profile, json_object *stuck)
{
	const struct rdmaxport_row_link *link;
	const struct rdmaxport_row_conn *conn;
	char peer[ADDRESS_TEXT_SIZE];
	struct rows links, conns;

	for (int waited = 0;; waited += MOVE_POLL_MS) {
		links = list_rows(RDMAXPORT_TABLE_LINKS, profile, link);
		if (!has_stale_link(links, 0) || waited >= MOVE_TIMEOUT_MS)
			break;
		free(links.items);
		usleep(MOVE_POLL_MS * 1000);
	}

	conns = list_rows(RDMAXPORT_TABLE_CONNS, profile, conn);
	for_each_row(conn, conns) {
		json_object *entry;

		if (!has_stale_link(links, conn->number))
			continue;
		entry = append_object(stuck);
		put_count(entry, "conn", conn->number);
		put_text(entry, "problem", conn->problem);
		put_cause(entry, conn->cause);
		complain("the settings have changed, but conn %llu with %s stays on its old link: %s",
			 conn->number, address_text(&conn->peer, peer),
			 conn->problem[0] ? conn->problem : "the peer has not made a new one");
	}
	free(conns.items);
	free(links.items);
}

static int apply(const struct invocation *call, uint32_t flags)
{
	const char *profile = call->option[OPT_PROFILE];
	bool dry_run = call->option[OPT_DRY_RUN], moves = !call->count;
	struct rdmaxport_ioc_set set = {
		.header.flags = flags | (dry_run ? RDMAXPORT_SET_DRY_RUN : 0),
		.changes = (uintptr_t)changes,
		.count = call->count,
		.change_size = sizeof(changes[0]),
	};
	json_object *root = new_object(), *effects = effects_new(), *stuck;
	sigset_t usual;
	int err;

	copy_profile(set.profile, profile);
	usual = hold_signals();
	err = call->option[OPT_PORT_WIDE] ? submit_port_wide(&set, effects) :
					    change_submit(&set, effects, NULL);
	sigprocmask(SIG_SETMASK, &usual, NULL);
	if (err)
		die_of_cause(err, &set.header, set.cause);

	put_text(root, "profile", profile ?: "default");
	put_flag(root, "applied", !dry_run);
	effects_tell(effects, root, dry_run, call->option[OPT_JSON]);
	stuck = put(root, "not_moved", new_array());
	for (int i = 0; i < call->count; i++)
		moves |= key_affects_links(changes[i].key);
	/* Every profile inherits from the default one. */
	if (moves && !dry_run)
		await_moves(profile && strcmp(profile, "default") ? profile : NULL, stuck);

	if (call->option[OPT_JSON])
		print_json(root);
	else if (dry_run)
		puts("This would be accepted. Nothing has changed.");
	err = json_object_array_length(stuck) ? STATUS_FAILED : STATUS_DONE;
	json_object_put(root);
	return err;
}

int run_set(const struct invocation *call)
{
	for (int i = 0; i < call->count; i++) {
		const char *word = call->arguments[i], *equals = strchr(word, '=');

		if (!equals)
			die(STATUS_REFUSED, "'%s' is not KEY=VALUE", word);
		change_fill(&changes[i], text_of("%.*s", (int)(equals - word), word), equals + 1);
	}
	return apply(call, 0);
}

/* What a profile goes back to was accepted before, even if its device has gone since. */
int run_reset(const struct invocation *call)
{
	existing_profile(call);
	for (int i = 0; i < call->count; i++)
		change_fill(&changes[i], call->arguments[i], NULL);
	return apply(call,
		     RDMAXPORT_SET_ALLOW_ABSENT | (call->count ? 0 : RDMAXPORT_SET_RESET_ALL));
}
