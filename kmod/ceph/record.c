// SPDX-License-Identifier: GPL-2.0
/* Writing and reading Ceph's record. The text is always RDX_CEPH_RECORD_SIZE bytes. */
#include <linux/kernel.h>

#include "base/compat.h"
#include "ceph/record.h"

#define FIRST_OWN_QPN	2
#define NUMBER_BITS	24

void rdx_ceph_record_write(const struct rdx_ceph_record *record, char *text)
{
	snprintf(text, RDX_CEPH_RECORD_SIZE, "%04x:%08x:%08x:%08x:%16phN", record->lid, record->qpn,
		 record->psn, record->peer_qpn, record->gid);
}

/* Takes the digits and the colon after them. */
static bool read_number(const char **text, unsigned int digits, u32 *number)
{
	for (*number = 0; digits--; ++*text) {
		int digit = hex_to_bin(**text);

		if (digit < 0)
			return false;
		*number = *number << 4 | digit;
	}
	return *(*text)++ == ':';
}

bool rdx_ceph_record_read(struct rdx_ceph_record *record, const char *text)
{
	u32 lid;

	if (!read_number(&text, 4, &lid) || !read_number(&text, 8, &record->qpn) ||
	    !read_number(&text, 8, &record->psn) || !read_number(&text, 8, &record->peer_qpn) ||
	    hex2bin(record->gid, text, sizeof(record->gid)) || text[2 * sizeof(record->gid)])
		return false;
	record->lid = lid;
	return record->qpn >= FIRST_OWN_QPN &&
	       !((record->qpn | record->psn | record->peer_qpn) >> NUMBER_BITS);
}
