#include <inttypes.h>

#include "storage/index/in_memory.h"
#include "storage/log/group.h"
#include "storage/store_state.h"

/* Mutations for one table, gathered so that their cache misses overlap. */
struct batch {
	struct store *store;
	struct table_store *table;
	uint64_t sequence; /* Of the last. */
	size_t count;
	struct mutation mutations[TREE_PREFETCH_MAX];
};

static void
apply_batch(struct batch *batch)
{
	if (batch->count == 0)
		return;
	struct table_store *table = batch->table;
	struct memtable *memtable = table->active;
	if (unlikely(table->table->index_count > 0))
		memtable_index(memtable, table->table, batch->mutations, batch->count);
	struct tree_key *hints[TREE_PREFETCH_MAX] = {0};
	if (batch->count > 1)
		memtable_prefetch(memtable, batch->mutations, batch->count,
				  table->table->clustering_count > 0, hints);
	for (size_t i = 0; i < batch->count; i++)
		memtable_apply(memtable, &batch->store->scratch, &batch->mutations[i], hints[i]);
	table_store_note_arrival(table, batch->sequence, memtable->min_recent_timestamp);
	memtable->min_recent_timestamp = INT64_MAX;
	batch->count = 0;
}

static void
add_mutation(struct batch *batch, struct slice bytes, uint64_t sequence, bool is_replay)
{
	struct mutation mutation;
	mutation_open(&mutation, bytes);
	struct table_store *table = store_find_table(batch->store, mutation.table);
	if (table == NULL || table->table->generation != mutation.generation) {
		table = is_replay ? store_find_generation(batch->store, mutation.table,
							  mutation.generation)
				  : NULL;
		if (table == NULL)
			return;
	}
	/* What is in a file may have been purged since, and must not come back. */
	if (is_replay && sequence <= table_files_sequence(table->files))
		return;
	if (table != batch->table || batch->count == TREE_PREFETCH_MAX)
		apply_batch(batch);
	if (table->active == NULL)
		table->active = memtable_new(sequence, &batch->store->memtable_bytes);
	batch->table = table;
	batch->sequence = sequence;
	batch->mutations[batch->count++] = mutation;
}

static void
apply_records(struct store *store, uint64_t sequence, struct slice records, bool is_replay)
{
	struct batch batch;
	batch.store = store;
	batch.table = NULL;
	batch.count = 0;
	for (struct reader in = reader_of(records); reader_left(&in) > 0; sequence++) {
		for (struct reader record = reader_of(reader_sized(&in)); reader_left(&record) > 0;)
			add_mutation(&batch, reader_sized(&record), sequence, is_replay);
		store->applied_sequence = sequence;
	}
	apply_batch(&batch);
}

void
store_apply(void *store, uint64_t first_sequence, struct slice records)
{
	apply_records(store, first_sequence, records, false);
	flusher_check(store);
}

static struct error *
check_records(const struct store *store, struct arena *arena, uint64_t sequence,
	      struct slice records)
{
	struct reader in = reader_of(records);
	while (reader_left(&in) > 0) {
		struct mutation mutation;
		for (struct reader record = reader_of(reader_sized(&in));
		     reader_left(&record) > 0;) {
			if (!mutation_parse(&mutation, reader_sized(&record)))
				return error_corrupt(arena, "commit log record %" PRIu64, sequence);
			TRY(store_check_generation(store, arena, mutation.generation));
		}
	}
	return in.failed ? error_corrupt(arena, "commit log record %" PRIu64, sequence) : NULL;
}

/*
 * A node whose disk is full stops with its memtables a little over their limit. It must start like
 * that too, since only a running node can drop a table.
 */
static struct error *
make_room(struct store *store, struct arena *arena)
{
	size_t ceiling = 2 * store->memtable_bytes_max + GROUP_PAYLOAD_MAX_BYTES;
	while (store->memtable_bytes >
	       (store->replay_cannot_flush ? ceiling : store->memtable_bytes_max)) {
		RARE_PATH("store: flush during replay");
		struct error *error = flusher_step(store, arena);
		if (error != NULL && store->replay_cannot_flush)
			return error;
		store->replay_cannot_flush = error != NULL;
	}
	return NULL;
}

struct error *
store_replay(void *context, struct arena *arena, uint64_t first_sequence, struct slice records)
{
	struct store *store = context;
	TRY(check_records(store, arena, first_sequence, records));
	apply_records(store, first_sequence, records, true);
	flusher_declare(store);
	return make_room(store, arena);
}
