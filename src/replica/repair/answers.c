#include "replica/repair/answers.h"

#include <errno.h>

#include "base/text_codec.h"
#include "replica/epoch.h"
#include "replica/internal_table.h"
#include "replica/message.h"
#include "replica/paxos_table.h"
#include "replica/repair/items.h"

struct buffer
repair_message_begin(struct arena *arena, const struct table *table)
{
	struct buffer out = buffer_in(arena);
	buffer_put_uuid(&out, table->id);
	buffer_put_varint(&out, table->generation);
	return out;
}

struct error *
repair_message_table(const struct replica *replica, struct arena *arena, struct reader *in,
		     const struct table **table)
{
	const struct replica_table *found = replica_find_table(replica, reader_uuid(in));
	if (found == NULL || found->table->generation != reader_varint(in))
		return replica_table_gone(arena);
	*table = table_ref(found->table);
	return NULL;
}

struct error *
replica_check_not_rebuilding(const struct replica *replica, struct arena *arena,
			     const struct table *table)
{
	if (replica->rebuilding == NULL || !uuid_equal(replica->rebuilding->id, table->id))
		return NULL;
	return error_os(arena, EAGAIN, "it is rebuilding a damaged range");
}

static struct error *
answer_span(struct item_stream *items, struct place start, struct place end, uint64_t most,
	    struct buffer *reply)
{
	struct digest digest = digest_begin(items, start);
	while (place_is_before(items->at, end) && digest.weight <= most) {
		digest_add(&digest, items);
		TRY(items_next(items));
	}
	buffer_put_le64(reply, digest.hash);
	buffer_put_varint(reply, 2 * digest.shown + place_is_before(items->at, end));
	return NULL;
}

static struct error *
answer_spans(struct replica *replica, struct arena *arena, const struct message *message,
	     struct buffer *reply)
{
	struct reader in = reader_of(message->payload);
	SCOPED(table_release) const struct table *table = NULL;
	TRY(repair_message_table(replica, arena, &in, &table));
	TRY(replica_check_not_rebuilding(replica, arena, table));
	struct item_rule rule = item_rule_read(&in);
	if (in.failed)
		return message_malformed(arena);
	SCOPED(items_close) struct item_stream items = {0};
	TRY(items_open(&items, replica, arena, table, rule, 0));

	struct place end = PLACE_FIRST;
	for (bool is_first = true; reader_left(&in) > 0; is_first = false) {
		struct place start = place_read(&in, arena, end);
		end = place_read(&in, arena, start);
		uint64_t most = reader_varint(&in);
		if (in.failed)
			return message_malformed(arena);
		if (clock_monotonic_ns() > message->deadline)
			return error_os(arena, ETIMEDOUT, "comparing took too long");
		TRY(is_first ? items_seek(&items, start) : items_advance(&items, start));
		TRY(answer_span(&items, start, end, most, reply));
		fiber_maybe_yield();
	}
	return NULL;
}

static struct error *
handle_digests(void *context, struct arena *arena, const struct message *message,
	       struct buffer *reply)
{
	struct replica *replica = context;
	fiber_set_class(FIBER_BACKGROUND);
	TRY(answer_spans(replica, arena, message, reply));
	return store_sync_visible(replica->store, arena);
}

static struct error *
handle_rows(void *context, struct arena *arena, const struct message *message,
	    __attribute__((unused)) struct buffer *reply)
{
	struct replica *replica = context;
	TRY(replica_check_epoch(replica, arena, message->sender, message->epoch));
	SCOPED(work_end) struct work work;
	work_begin(replica, &work);

	struct reader in = reader_of(message->payload);
	SCOPED(table_release) const struct table *table = NULL;
	TRY(repair_message_table(replica, arena, &in, &table));
	/*
	 * The sender keeps its snapshot meanwhile, as this shard may for rows that it sends there.
	 */
	struct store_write write = {.always_syncs = true, .passes_streams = true};
	write.mutations = mutations_read(&in, arena, &write.count);
	for (size_t i = 0; i < write.count; i++)
		if (!replica_owns(replica, write.mutations[i].partition))
			reader_fail(&in);
	if (!reader_finished(&in))
		return message_malformed(arena);
	TRY(store_write_begin(replica->store, arena, &write));
	return store_write_wait(replica->store, arena, &write);
}

static struct error *
handle_ballots(void *context, struct arena *arena, const struct message *message,
	       struct buffer *reply)
{
	struct replica *replica = context;
	fiber_set_class(FIBER_BACKGROUND);
	struct reader in = reader_of(message->payload);
	SCOPED(table_release) const struct table *table = NULL;
	TRY(repair_message_table(replica, arena, &in, &table));
	if (table->is_counter)
		return message_malformed(arena);
	SCOPED(table_release)
	const struct table *states = table_ref(replica_find_table(replica, table->id)->paxos);

	while (reader_left(&in) > 0) {
		struct slice partition = reader_sized(&in);
		if (in.failed || !replica_owns(replica, partition))
			return message_malformed(arena);
		SCOPED(arena_free) struct arena scratch = {0};
		struct cell cells[INTERNAL_TABLE_COLUMNS];
		TRY(error_copy(arena, internal_row_get(replica->store, &scratch, states, partition,
						       cells)));
		struct paxos_state state = paxos_state_of_cells(cells);
		paxos_state_write(reply, &state);
		fiber_maybe_yield();
	}
	return store_sync_visible(replica->store, arena);
}

void
replica_serve_repair(struct replica *replica)
{
	struct cluster *cluster = replica->cluster;
	messaging_register(cluster, VERB_REPAIR_DIGESTS, HANDLER_NEEDS_PLACEMENT, handle_digests,
			   replica);
	messaging_register(cluster, VERB_REPAIR_ROWS, HANDLER_NEEDS_PLACEMENT, handle_rows,
			   replica);
	messaging_register(cluster, VERB_REPAIR_BALLOTS, HANDLER_NEEDS_PLACEMENT, handle_ballots,
			   replica);
}
