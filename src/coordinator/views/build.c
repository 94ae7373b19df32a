#include "coordinator/views/build.h"

#include "base/text_codec.h"
#include "coordinator/views/refresh.h"
#include "coordinator/views/views.h"
#include "storage/arrivals.h"

#define RETRY_PAUSE SECOND

/* Progress holds for one set of keys, so each number of shards has its own. */
static struct slice
progress_key(struct arena *arena, const struct table *view)
{
	struct buffer key = buffer_in(arena);
	buffer_put_le64(&key, view->generation);
	buffer_put_le64(&key, (uint64_t)core_count() << 32 | core_index());
	buffer_put(&key, uuid_slice(&view->id));
	return buffer_slice(&key);
}

/*
 * That of another number of shards stays while its view does. The number may come back, and with
 * a clock that has been set back, the key's tombstone would hide all new progress.
 */
bool
build_row_is_stale(const struct replica *replica, const struct internal_row *row)
{
	struct reader in = reader_of(row->partition);
	uint64_t generation = reader_le64(&in);
	reader_le64(&in);
	const struct table *view = schema_table_by_id(replica->schema, reader_uuid(&in));
	return view == NULL || view->generation != generation;
}

/* The value is where to go on, or empty at the end. */
static struct mutation
progress_row(struct refresh *refresh, const struct table *view, const struct read_cursor *cursor,
	     int64_t timestamp)
{
	struct arena *arena = &refresh->arena;
	struct cell cell = {OUTBOX_COLUMN_BUILD, .timestamp = timestamp, .path = SLICE_EMPTY,
			    .value = SLICE_EMPTY};
	if (!slice_is_null(cursor->partition)) {
		struct buffer value = buffer_in(arena);
		buffer_put_sized(&value, cursor->partition);
		buffer_put_sized(&value, cursor->position);
		cell.value = buffer_slice(&value);
	}
	return internal_row_put(arena, refresh->coordinator->replica->outbox.table,
				progress_key(arena, view), &cell, 1);
}

static struct error *
build_chunk(struct refresh *refresh, struct arena *arena, const struct table *view, bool *is_built)
{
	struct coordinator *coordinator = refresh->coordinator;
	struct cell cells[INTERNAL_TABLE_COLUMNS];
	TRY(internal_row_get(coordinator->store, arena, coordinator->replica->outbox.table,
			     progress_key(arena, view), cells));
	const struct cell *progress = &cells[OUTBOX_COLUMN_BUILD];
	struct read_cursor cursor = {SLICE_EMPTY};
	if (slice_is_null(progress->value)) {
		/* The writes from before the view have no changes in the outbox. */
		TRY(store_sync(coordinator->store, arena));
	} else if (progress->value.len == 0) {
		*is_built = true;
		return NULL;
	} else {
		struct reader in = reader_of(progress->value);
		cursor.partition = reader_sized(&in);
		cursor.position = reader_sized(&in);
	}
	TRY(refresh_stretch(refresh, view, &cursor));
	int64_t timestamp = MAX(clock_wall_us(), progress->timestamp + 1);
	vec_push(&refresh->arena, &refresh->receipts,
		 progress_row(refresh, view, &cursor, timestamp));
	TRY(refresh_send(refresh));
	return refresh_commit(refresh);
}

bool
views_is_built(const struct coordinator *coordinator, struct uuid view)
{
	const struct replica_table *known = replica_find_table(coordinator->replica, view);
	return known != NULL && known->built_generation == known->table->generation;
}

/* Returns whether it has got further. */
static bool
advance(struct coordinator *coordinator, struct uuid id)
{
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(refresh_end) struct refresh refresh = refresh_begin(coordinator);
	const struct table *view = schema_table_by_id(refresh.schema, id);
	if (view == NULL || view->view == NULL)
		return true;
	if (uuid_equal(view->view->base, coordinator->dropping.table) &&
	    view->generation > coordinator->dropping.given_from)
		return false;
	bool is_built = false;
	struct error *error = build_chunk(&refresh, &arena, view, &is_built);
	if (error != NULL)
		log_debug("Cannot build view %s.%s yet: %s", view->keyspace, view->name,
			  error->message);
	struct replica_table *known =
		hash_map_get(&coordinator->replica->tables_by_id, uuid_slice(&id));
	if (is_built && known != NULL)
		known->built_generation = view->generation;
	return error == NULL;
}

void
views_build(void *arg)
{
	struct coordinator *coordinator = arg;
	struct replica *replica = coordinator->replica;
	while (replica->outbox.is_served) {
		SCOPED(schema_release) const struct schema *schema = schema_ref(replica->schema);
		bool has_more = false, has_advanced = false;
		for (size_t i = 0; i < schema->view_count; i++) {
			if (views_is_built(coordinator, schema->views[i]->id))
				continue;
			has_more = true;
			has_advanced |= advance(coordinator, schema->views[i]->id);
		}
		if (!has_advanced && schema == replica->schema && replica->outbox.is_served)
			wait_queue_wait_until(&replica->outbox.builder,
					      has_more ? deadline_after(RETRY_PAUSE) : NO_DEADLINE);
	}
}
