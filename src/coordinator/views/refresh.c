#include "coordinator/views/refresh.h"

#include <errno.h>

#include "coordinator/write.h"
#include "storage/arrivals.h"

enum {
	CHUNK_ROWS = 512,
	CHUNK_BYTES = 1 << 20,
	WRITE_BYTES = 4 << 20,
};

/** A view, with the tables that it is made from. */
struct lineage {
	const struct table *view;
	const struct table *base;
	const struct table *ledger;
};

struct refresh
refresh_begin(struct coordinator *coordinator)
{
	return (struct refresh){coordinator, schema_ref(coordinator->replica->schema)};
}

static void
open_chunk(struct refresh *refresh)
{
	if (refresh->is_open)
		return;
	struct replica *replica = refresh->coordinator->replica;
	mutex_lock(&replica->outbox.refreshing);
	work_begin(replica, &refresh->work);
	refresh->is_open = true;
}

static void
source_close(struct refresh_source *source)
{
	stream_close(&source->stream);
	*source = (struct refresh_source){0};
}

static void
close_chunk(struct refresh *refresh)
{
	source_close(&refresh->base);
	source_close(&refresh->ledger);
	if (refresh->is_open) {
		work_end(&refresh->work);
		mutex_unlock(&refresh->coordinator->replica->outbox.refreshing);
	}
	arena_free(&refresh->arena);
	*refresh = (struct refresh){refresh->coordinator, refresh->schema};
}

void
refresh_end(struct refresh *refresh)
{
	close_chunk(refresh);
	schema_unref(refresh->schema);
}

/* A chunk must see one state of a base row, so a snapshot stays for as long as it fits. */
static struct error *
source_open(struct refresh *refresh, struct refresh_source *source, const struct table *table,
	    struct slice only_partition)
{
	open_chunk(refresh);
	if (source->stream != NULL && uuid_equal(source->table, table->id) &&
	    slice_equal(source->only_partition, only_partition))
		return NULL;
	source_close(source);
	source->table = table->id;
	source->only_partition = only_partition;
	return store_stream(refresh->coordinator->store, &refresh->arena, table->id,
			    (struct stream_scope){only_partition}, &source->stream);
}

/* To the first fragment at or after @position, if the source has the partition. */
static struct error *
source_seek(struct refresh *refresh, struct refresh_source *source, struct slice partition,
	    struct slice position)
{
	struct row_stream *stream = source->stream;
	if (!slice_equal(source->entered, partition)) {
		source->entered = arena_copy(&refresh->arena, partition);
		TRY(stream->ops->seek_partition(stream, source->entered));
		source->has_partition = slice_equal(stream->partition, partition);
	}
	return source->has_partition ? stream->ops->seek(stream, position) : NULL;
}

static struct slice
source_row(const struct refresh_source *source, struct slice position)
{
	struct fragment fragment = source->stream->fragment;
	return source->has_partition && slice_equal(fragment.position, position) ? fragment.body
										 : SLICE_EMPTY;
}

static int64_t
seconds_now(void)
{
	return clock_wall_us() / 1000000;
}

/* Both sources have been brought to the row. */
static void
add_row(struct refresh *refresh, const struct lineage *lineage, struct slice partition,
	struct slice position, struct slice change)
{
	const struct row_stream *base = refresh->base.stream;
	struct row_facts facts = {
		.partition = partition,
		.position = position,
		.base = source_row(&refresh->base, position),
		.ledger = source_row(&refresh->ledger, position),
		.change = change,
		.cover = refresh->base.has_partition
				 ? tombstone_max(base->partition_tombstone, base->range_tombstone)
				 : NO_TOMBSTONE,
		.now = seconds_now(),
		.timestamp = coordinator_timestamp(refresh->coordinator),
	};
	struct view_row row = {&refresh->arena, refresh->coordinator->cluster->partitioner,
			       lineage->base, lineage->view};
	row_updates_add(&refresh->updates, &row, lineage->ledger, &facts);
	refresh->bytes += partition.len + position.len + facts.base.len + facts.ledger.len;
}

static bool
is_full(const struct refresh *refresh)
{
	return refresh->rows >= CHUNK_ROWS || refresh->bytes >= CHUNK_BYTES;
}

/* Make room for a row of @partition, and open the sources. */
static struct error *
prepare_row(struct refresh *refresh, const struct lineage *lineage, struct slice partition)
{
	if (is_full(refresh)) {
		RARE_PATH("views: a change fills a chunk");
		TRY(refresh_send(refresh));
		TRY(refresh_commit(refresh));
	}
	fiber_maybe_yield();
	TRY(source_open(refresh, &refresh->base, lineage->base, partition));
	TRY(source_open(refresh, &refresh->ledger, lineage->ledger, partition));
	refresh->rows++;
	return NULL;
}

static struct error *
add_written_row(struct refresh *refresh, const struct lineage *lineage, struct slice partition,
		struct fragment written)
{
	TRY(prepare_row(refresh, lineage, partition));
	TRY(source_seek(refresh, &refresh->base, partition, written.position));
	TRY(source_seek(refresh, &refresh->ledger, partition, written.position));
	add_row(refresh, lineage, partition, written.position, written.body);
	return NULL;
}

/* It stops early when *@allowance, which counts rows, runs out. */
static struct error *
add_deleted_rows(struct refresh *refresh, const struct lineage *lineage, struct slice partition,
		 struct position_range range, size_t *allowance)
{
	SCOPED(buffer_free) struct buffer from = {0};
	for (buffer_put(&from, range.start); *allowance > 0; --*allowance) {
		TRY(prepare_row(refresh, lineage, partition));
		TRY(source_seek(refresh, &refresh->ledger, partition, buffer_slice(&from)));
		if (!refresh->ledger.has_partition)
			break;
		struct row_stream *ledger = refresh->ledger.stream;
		int64_t now = seconds_now();
		if (!slice_is_null(ledger->fragment.position) &&
		    ledger->ops->skip_fragments != NULL)
			TRY(ledger->ops->skip_fragments(ledger,
							(struct dead_rule){now, NO_TIMESTAMP}));
		struct slice position = ledger->fragment.position;
		if (slice_is_null(position) || slice_compare(position, range.end) > 0)
			break;
		if (ledger_row_is_live(ledger->fragment.body, now)) {
			TRY(source_seek(refresh, &refresh->base, partition, position));
			add_row(refresh, lineage, partition, position, SLICE_EMPTY);
		}
		from.len = 0;
		buffer_put(&from, position_with_kind(&refresh->arena, position, POSITION_AFTER));
	}
	return NULL;
}

static struct error *
add_change(struct refresh *refresh, const struct lineage *lineage, const struct mutation *change,
	   size_t *allowance)
{
	struct image_reader image = image_reader_of(change->image);
	image_next_partition(&image);
	if (tombstone_is_set(image.partition_tombstone))
		TRY(add_deleted_rows(refresh, lineage, change->partition, POSITION_RANGE_ALL,
				     allowance));
	struct position_range range = POSITION_RANGE_ALL;
	for (struct fragment fragment; *allowance > 0 && image_next_fragment(&image, &fragment);) {
		if (!position_is_bound(fragment.position)) {
			TRY(add_written_row(refresh, lineage, change->partition, fragment));
			continue;
		}
		range.end = fragment.position;
		if (tombstone_is_set(bound_read(fragment.body).below))
			TRY(add_deleted_rows(refresh, lineage, change->partition, range,
					     allowance));
		range.start = fragment.position;
	}
	return NULL;
}

/* With a reference. NULL if the view has been dropped or truncated. */
static const struct table *
take_ledger(const struct refresh *refresh, const struct table *view)
{
	const struct replica_table *known =
		replica_find_table(refresh->coordinator->replica, view->id);
	return known != NULL && known->table->generation == view->generation
		       ? table_ref(known->ledger)
		       : NULL;
}

struct error *
refresh_change(struct refresh *refresh, const struct mutation *change, size_t deleted_rows_max,
	       bool *is_whole)
{
	const struct schema *schema = refresh->schema;
	const struct table *base = schema_table_by_id(schema, change->table);
	*is_whole = true;
	if (base == NULL || base->generation != change->generation)
		return NULL;
	for (size_t i = 0; i < schema->view_count && *is_whole; i++) {
		const struct table *view = schema->views[i];
		if (!table_is_view_of(view, base))
			continue;
		SCOPED(table_release) const struct table *ledger = take_ledger(refresh, view);
		if (ledger != NULL)
			TRY(add_change(refresh, &(struct lineage){view, base, ledger}, change,
				       &deleted_rows_max));
		*is_whole = deleted_rows_max > 0;
	}
	return NULL;
}

struct error *
refresh_stretch(struct refresh *refresh, const struct table *view, struct read_cursor *cursor)
{
	SCOPED(table_release) const struct table *ledger = take_ledger(refresh, view);
	if (ledger == NULL)
		return replica_table_gone(&refresh->arena);
	struct lineage lineage = {view, schema_table_by_id(refresh->schema, view->view->base),
				  ledger};
	TRY(source_open(refresh, &refresh->base, lineage.base, SLICE_NULL));
	TRY(source_open(refresh, &refresh->ledger, ledger, SLICE_NULL));
	struct row_stream *base = refresh->base.stream;
	refresh->base.has_partition = true;
	TRY(base->ops->seek_partition(base, cursor->partition));
	while (!slice_is_null(base->partition)) {
		bool resumes = slice_equal(base->partition, cursor->partition);
		TRY(base->ops->seek(base, resumes ? cursor->position : POSITION_FIRST));
		for (;; refresh->rows++) {
			struct slice position = base->fragment.position;
			if (is_full(refresh)) {
				*cursor = (struct read_cursor){
					arena_copy(&refresh->arena, base->partition),
					slice_is_null(position)
						? POSITION_LAST
						: arena_copy(&refresh->arena, position)};
				return NULL;
			}
			if (slice_is_null(position))
				break;
			if (!position_is_bound(position)) {
				TRY(source_seek(refresh, &refresh->ledger, base->partition,
						position));
				add_row(refresh, &lineage, base->partition, position, SLICE_EMPTY);
			}
			TRY(base->ops->next(base));
		}
		refresh->rows++;
		fiber_maybe_yield();
		TRY(base->ops->next_partition(base));
	}
	*cursor = (struct read_cursor){SLICE_NULL};
	return NULL;
}

/* A quorum if there is one, so that a quorum read of the view sees it. Repair does the rest. */
static struct error *
write_to_views(struct refresh *refresh, struct write_request *request)
{
	static const enum consistency levels[] = {CONSISTENCY_LOCAL_QUORUM, CONSISTENCY_QUORUM,
						  CONSISTENCY_ONE};
	struct error *error = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		request->consistency = levels[i];
		error = write_check(refresh->coordinator, &refresh->arena, request);
		if (error == NULL)
			return write_apply(refresh->coordinator, &refresh->arena, request);
	}
	return error;
}

static struct error *
send_all(struct refresh *refresh, mutation_vec *mutations)
{
	const struct table **tables =
		arena_array(&refresh->arena, const struct table *, mutations->count);
	for (size_t first = 0, end = 0; first < mutations->count; first = end) {
		for (size_t bytes = 0; end < mutations->count && bytes < WRITE_BYTES; end++) {
			tables[end] =
				schema_table_by_id(refresh->schema, mutations->items[end].table);
			bytes += mutations->items[end].bytes.len;
		}
		TRY(write_to_views(refresh,
				   &(struct write_request){&tables[first], &mutations->items[first],
							   end - first, WRITE_UNLOGGED_BATCH}));
	}
	refresh->coordinator->statistics.view_updates += mutations->count;
	mutations->count = 0;
	return NULL;
}

static struct error *
store_all(struct refresh *refresh, mutation_vec *mutations)
{
	if (mutations->count == 0)
		return NULL;
	struct store *store = refresh->coordinator->store;
	struct store_write write = {mutations->items, mutations->count, .always_syncs = true};
	mutations->count = 0;
	TRY(store_write_begin(store, &refresh->arena, &write));
	return store_write_wait(store, &refresh->arena, &write);
}

static void
append(struct arena *arena, mutation_vec *to, const mutation_vec *from)
{
	vec_for_each(mutation, from)
		vec_push(arena, to, *mutation);
}

struct error *
refresh_send(struct refresh *refresh)
{
	struct row_updates *updates = &refresh->updates;
	source_close(&refresh->base);
	source_close(&refresh->ledger);
	if (refresh->coordinator->stopping.is_set)
		return error_os(&refresh->arena, ECANCELED, "the node is stopping");
	TRY(store_sync_visible(refresh->coordinator->store, &refresh->arena));
	if (updates->ledger_goes_first) {
		TRY(send_all(refresh, &updates->endings));
		TRY(store_all(refresh, &updates->ledger));
	}
	append(&refresh->arena, &updates->endings, &updates->rows);
	return send_all(refresh, &updates->endings);
}

struct error *
refresh_commit(struct refresh *refresh)
{
	append(&refresh->arena, &refresh->updates.ledger, &refresh->receipts);
	TRY(store_all(refresh, &refresh->updates.ledger));
	close_chunk(refresh);
	return NULL;
}
