#include "replica/batch_log.h"

#include <stdatomic.h>

#include "replica/internal_table.h"
#include "runtime/clock.h"

static void
publish_oldest(struct batch_log *log)
{
	struct logged_batch *oldest = list_first(&log->open, struct logged_batch, link);
	atomic_store(&log->oldest_at, oldest != NULL ? oldest->stored_at : UINT64_MAX);
}

static void
remember(struct batch_log *log, struct slice key, int64_t timestamp, uint64_t stored_at,
	 uint64_t epoch)
{
	struct logged_batch *batch = xmalloc(sizeof(*batch) + key.len);
	*batch = (struct logged_batch){.stored_at = stored_at,
				       .tried_at = stored_at,
				       .epoch = epoch,
				       .timestamp = timestamp,
				       .key_size = key.len};
	slice_store(batch->key, key);
	hash_map_put(&log->by_key, slice_of(batch->key, key.len), batch);
	list_push_back(&log->open, &batch->link);
	publish_oldest(log);
}

void
batch_log_init(struct batch_log *log)
{
	log->table = internal_table_new("batches", uuid_from_name(SLICE_LITERAL("batch log")), 1);
	list_init(&log->open);
	publish_oldest(log);
}

struct error *
batch_log_recover(struct batch_log *log, struct arena *arena, struct store *store)
{
	log->store = store;
	SCOPED(internal_scan_end) struct internal_scan scan = {store, log->table, KEY_RANGE_ALL};
	while (!scan.finished) {
		TRY(internal_scan_next(&scan, arena));
		vec_for_each(row, &scan.page)
			remember(log, row->partition, row->cells[0].timestamp, 0, 0);
	}
	return NULL;
}

void
batch_log_destroy(struct batch_log *log)
{
	list_for_each_safe(link, &log->open)
		free(container_of(link, struct logged_batch, link));
	hash_map_free(&log->by_key);
	table_unref(log->table);
}

struct error *
batch_log_store(struct batch_log *log, struct arena *arena, struct slice key,
		struct slice mutations, int64_t timestamp, uint64_t epoch)
{
	const struct logged_batch *known = hash_map_get(&log->by_key, key);
	/* Remembered first: a write that fails may still turn up. */
	if (known == NULL)
		remember(log, key, timestamp, clock_monotonic_ns(), epoch);
	else
		timestamp = known->timestamp;
	struct cell cell = {.timestamp = timestamp, .path = SLICE_EMPTY, .value = mutations};
	struct mutation mutation = internal_row_put(arena, log->table, key, &cell, 1);
	return store_write(log->store, arena, &mutation, 1);
}

struct error *
batch_log_get(struct batch_log *log, struct arena *arena, struct slice key, struct slice *mutations)
{
	struct cell cells[INTERNAL_TABLE_COLUMNS];
	TRY(internal_row_get(log->store, arena, log->table, key, cells));
	*mutations = cells[0].value;
	return NULL;
}

struct error *
batch_log_remove(struct batch_log *log, struct arena *arena, struct slice key)
{
	struct logged_batch *batch = hash_map_get(&log->by_key, key);
	if (batch == NULL)
		return NULL;
	struct mutation mutation = internal_row_delete(arena, log->table, key, batch->timestamp);
	TRY(store_write(log->store, arena, &mutation, 1));
	batch = hash_map_remove(&log->by_key, key);
	if (batch != NULL) {
		list_remove(&batch->link);
		free(batch);
		publish_oldest(log);
	}
	return NULL;
}
