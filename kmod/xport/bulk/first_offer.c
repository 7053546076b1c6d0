// SPDX-License-Identifier: GPL-2.0
/*
 * A grant that came with its message waits with the slot. A transfer that begins within it takes it
 * as the answer to its first pull, which is then never sent. Used or not, it goes back in a RETURN.
 */
#include "xport/conn/conn.h"
#include "xport/msg/message.h"

/* @slot has the message before it, or is NULL if that was a duplicate. False if it is bad. */
bool rdx_first_offer_take(struct rdx_lane *lane, struct rdx_record *record, struct rdx_slot *slot)
{
	const struct rdx_grant_body *body = rdx_read(&record->body, sizeof(*body));
	struct rdx_first_offers *first = &lane->first_offers;
	bool is_room = record->flags & RDX_RECORD_OF_ROOM;
	u32 index = record->argument, length;

	if (!body || lane->copies || index >= RDX_FIRST_GRANTS || (first->open & BIT(index)))
		return false;
	length = le32_to_cpu(body->length);
	if (slot && (slot->first_offers[is_room] || !length ||
		     length > (is_room ? slot->rx.data_room : slot->rx.data_len)))
		return false;

	first->open |= BIT(index);
	first->offers[index] = (struct rdx_first_offer){
		.slot = slot,
		.address = le64_to_cpu(body->address),
		.key = le32_to_cpu(body->key),
		.length = slot ? length : 0,
	};
	if (slot) {
		slot->offering = lane;
		slot->first_offers[is_room] = index + 1;
	} else {
		first->to_return |= BIT(index);
	}
	return true;
}

static struct rdx_first_offer *offer_of(const struct rdx_slot *slot, bool is_room)
{
	return &slot->offering->first_offers.offers[slot->first_offers[is_room] - 1];
}

/* Returns the offer's index. */
static unsigned int take_from_slot(struct rdx_slot *slot, bool is_room, u32 moved)
{
	struct rdx_first_offer *offer = offer_of(slot, is_room);

	offer->slot = NULL;
	offer->length = moved;
	slot->first_offers[is_room] = 0;
	return offer - slot->offering->first_offers.offers;
}

/* Gives it back unused, if the slot has it. */
void rdx_first_offer_return(struct rdx_slot *slot, bool is_room)
{
	if (slot->first_offers[is_room])
		slot->offering->first_offers.to_return |= BIT(take_from_slot(slot, is_room, 0));
}

static void return_by_index(struct rdx_lane *lane, unsigned int index)
{
	struct rdx_slot *slot = lane->first_offers.offers[index].slot;

	if (slot)
		rdx_first_offer_return(slot, slot->first_offers[1] == index + 1);
}

/* One that is in use goes back when its data has moved, and one may be on its way already. */
bool rdx_first_offer_revoked(struct rdx_lane *lane, const struct rdx_record *record)
{
	if (record->argument >= RDX_FIRST_GRANTS)
		return false;
	return_by_index(lane, record->argument);
	return true;
}

/* Returns the lane that has an offer for the transfer's next stripe, or NULL. */
struct rdx_lane *rdx_first_offer_lane(const struct rdx_transfer *transfer)
{
	const struct rdx_slot *slot = transfer->slot;

	if (!slot->first_offers[transfer->is_push] ||
	    transfer->offset + transfer->asked >= offer_of(slot, transfer->is_push)->length)
		return NULL;
	return slot->offering;
}

/* Cuts the lane's newest pull to what the offer covers, and answers it. */
void rdx_first_offer_use(struct rdx_lane *lane, struct rdx_pull *pull)
{
	const struct rdx_transfer *transfer = pull->transfer;
	const struct rdx_first_offer *first = offer_of(transfer->slot, transfer->is_push);
	u32 offset = transfer->offset + pull->start;
	struct rdx_offer *offer;

	pull->length = min(pull->length, first->length - offset);
	offer = rdx_pull_offer(lane, pull, first->address + offset, first->key, pull->length);
	offer->first = 1 + take_from_slot(transfer->slot, transfer->is_push, pull->length);
	pull->answered = pull->length;
	lane->initiator.first_offers++;
}

static bool is_unhurried_push(const struct rdx_pull *pull)
{
	struct rdx_message *reply = container_of(pull->transfer, struct rdx_message, transfer);

	return pull->transfer->is_push && (rdx_public_msg(reply)->flags & RDMAXPORT_UNHURRIED);
}

/*
 * A push stays in the ring until the peer confirms it. That may be late if its reply is unhurried
 * and goes behind it, and nothing else is held up.
 */
static bool awaits_confirmation(const struct rdx_lane *lane)
{
	const struct rdx_initiator *initiator = &lane->initiator;
	bool has_push = false, has_others = lane != lane->conn->ordered;
	u32 counter;

	for (counter = initiator->pulls_done; counter != initiator->pulls_made; counter++) {
		const struct rdx_pull *pull = rdx_ring_at(initiator->pulls, counter);

		has_push |= pull->transfer->is_push;
		has_others |= !is_unhurried_push(pull);
	}
	return (has_push && has_others) || rdx_initiator_is_half_full(lane);
}

/* The frame has room. Returns the key of one of them, for the SEND to invalidate. */
const u32 *rdx_first_offers_write_returns(struct rdx_lane *lane, struct rdx_writer *writer)
{
	u8 flags = awaits_confirmation(lane) ? 0 : RDX_RECORD_UNHURRIED;
	struct rdx_first_offers *first = &lane->first_offers;
	unsigned int index = 0;
	__le64 *moved;
	u32 rest;

	rdx_for_each_bit(index, rest, first->to_return) {
		moved = rdx_write_record(writer, RDX_RECORD_RETURN, flags, index, sizeof(*moved));
		*moved = cpu_to_le64(first->offers[index].length);
	}
	first->open &= ~first->to_return;
	first->to_return = 0;
	return &first->offers[index].key;
}

void rdx_first_offers_qp_destroyed(struct rdx_lane *lane)
{
	unsigned int index;
	u32 rest;

	rdx_for_each_bit(index, rest, lane->first_offers.open)
		return_by_index(lane, index);
}
