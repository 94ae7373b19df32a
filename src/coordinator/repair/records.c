#include "coordinator/repair/records.h"

#include "base/text_codec.h"
#include "replica/sealed_file.h"

/*
 * body  = varint(shards) entry*
 * entry = table id, varint(generation) varint(repaired) varint(confirmed) varint(when, in us)
 */

static const char *
path_of(const struct repair *repair, struct arena *arena)
{
	return arena_printf(arena, "%s/repaired", repair->replica->directory);
}

static struct record *
add_record(struct repair *repair, const struct table *table, uint64_t repaired)
{
	struct record *record = xmalloc(sizeof(*record));
	*record = (struct record){
		.table = table_ref(table),
		.id = table->id,
		.unrepaired = {repaired, INT64_MAX},
		.pending = {repaired, INT64_MAX},
		.down = NO_NODE,
		.failed = NO_NODE,
		.hold_up.node = NO_NODE,
	};
	hash_map_put(&repair->records, uuid_slice(&record->id), record);
	store_recall_repaired(repair->replica->store, table, repaired);
	return record;
}

static void
free_record(struct record *record)
{
	table_unref(record->table);
	buffer_free(&record->round.cursor);
	free(record);
}

struct record *
record_find(const struct repair *repair, const struct table *table)
{
	struct record *record = hash_map_get(&repair->records, uuid_slice(&table->id));
	return record != NULL && record->table->generation == table->generation ? record : NULL;
}

void
records_follow_schema(struct repair *repair)
{
	const struct schema *schema = repair->replica->schema;
	if (schema == repair->schema)
		return;
	schema_unref(repair->schema);
	repair->schema = schema_ref(schema);

	VEC(struct record *) gone = {0};
	hash_map_for_each(entry, &repair->records) {
		struct record *record = entry->value;
		const struct table *table = schema_table_by_id(schema, record->id);
		if (table == NULL || table->generation != record->table->generation) {
			vec_push(NULL, &gone, record);
		} else if (table != record->table) {
			table_unref(record->table);
			record->table = table_ref(table);
		}
	}
	vec_for_each(record, &gone)
		free_record(hash_map_remove(&repair->records, uuid_slice(&(*record)->id)));
	vec_free(&gone);

	for (size_t i = 0; i < schema->table_count; i++)
		if (record_find(repair, schema->tables[i]) == NULL)
			add_record(repair, schema->tables[i], 0);
}

bool
record_is_current(const struct repair *repair, const struct record *record)
{
	return store_arrivals(repair->replica->store, record->table).latest <=
	       record->unrepaired.sequence;
}

void
record_confirm(struct repair *repair, struct record *record, uint64_t sequence)
{
	const struct replica_table *known = replica_find_table(repair->replica, record->id);
	if (sequence <= record->confirmed || known == NULL ||
	    known->table->generation != record->table->generation)
		return;
	record->confirmed = sequence;
	/* A node that has never had a peer keeps a horizon of its own. */
	store_set_purge_horizon(repair->replica->store, record->id,
				MAX(sequence, repair->replica->purge_horizon));
}

static void
recall(struct repair *repair, struct reader *in)
{
	const struct table *table = schema_table_by_id(repair->replica->schema, reader_uuid(in));
	uint64_t generation = reader_varint(in);
	uint64_t repaired = reader_varint(in);
	uint64_t confirmed = reader_varint(in);
	int64_t at = (int64_t)reader_varint(in);
	if (table == NULL || table->generation != generation ||
	    record_find(repair, table) != NULL ||
	    repaired > store_arrivals(repair->replica->store, table).flushed)
		return;
	struct record *record = add_record(repair, table, repaired);
	record->repaired_at_us = at;
	record->saved = (struct saved_repair){repaired, at};
	record_confirm(repair, record, confirmed);
}

void
records_load(struct repair *repair)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct slice body;
	struct error *error = sealed_file_read(&arena, path_of(repair, &arena), &body);
	if (error != NULL) {
		log_warn("%s; repair will compare all of this shard's data", error->message);
		body = SLICE_NULL;
	}
	buffer_set(&repair->saved, body);
	struct reader in = reader_of(body);
	if (reader_varint(&in) == core_count())
		while (reader_left(&in) > 0)
			recall(repair, &in);
	records_follow_schema(repair);
}

/*
 * Only as far as the files go: a crash can take later writes, and give their sequences to others.
 */
struct error *
records_save(struct repair *repair, struct arena *arena)
{
	struct buffer body = buffer_in(arena);
	buffer_put_varint(&body, core_count());
	size_t empty = body.len;
	hash_map_for_each(entry, &repair->records) {
		struct record *record = entry->value;
		uint64_t flushed = store_arrivals(repair->replica->store, record->table).flushed;
		uint64_t repaired = MIN(record->unrepaired.sequence, flushed);
		if (repaired == 0)
			continue;
		if (repaired != record->saved.sequence)
			record->saved = (struct saved_repair){repaired, record->repaired_at_us};
		buffer_put_uuid(&body, record->id);
		buffer_put_varint(&body, record->table->generation);
		buffer_put_varint(&body, repaired);
		buffer_put_varint(&body, MIN(record->confirmed, flushed));
		buffer_put_varint(&body, (uint64_t)record->saved.at_us);
	}
	if (body.len == empty)
		body.len = 0;
	if (slice_equal(buffer_slice(&body), buffer_slice(&repair->saved)))
		return NULL;
	TRY(sealed_file_write(arena, path_of(repair, arena), buffer_slice(&body)));
	buffer_set(&repair->saved, buffer_slice(&body));
	return NULL;
}

void
records_free(struct repair *repair)
{
	hash_map_for_each(entry, &repair->records)
		free_record(entry->value);
	hash_map_free(&repair->records);
	buffer_free(&repair->saved);
	schema_unref(repair->schema);
}
