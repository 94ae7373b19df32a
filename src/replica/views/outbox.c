#include "replica/views/outbox.h"

#include <errno.h>

#include "replica/internal_table.h"
#include "replica/shard.h"
#include "runtime/trace.h"
#include "schema/draft.h"

#define POLL (10 * MILLISECOND)

enum {
	MEMORY_SHARE_DIVISOR = 32
};

struct watched_write {
	struct write_watch watch;
	struct replica *replica;
	VEC(struct open_change *) changes; /* NULL once answered. */
};

struct uuid
outbox_table_id(void)
{
	return uuid_from_name(SLICE_LITERAL("view outbox"));
}

const struct table *
view_ledger_new(const struct table *view)
{
	uint8_t name[sizeof("ledger") + sizeof(view->id)] = "ledger";
	memcpy(name + sizeof("ledger"), &view->id, sizeof(view->id));
	struct table *table =
		table_describe("system", "view_ledger", "a blob, k blob key, c blob asc");
	table->id = uuid_from_name(slice_of(name, sizeof(name)));
	table->generation = view->generation;
	table->storage.gc_grace_seconds = 0;
	return table;
}

static bool
is_view_key(const struct schema *schema, const struct table *base, uint32_t column)
{
	for (size_t i = 0; i < schema->view_count; i++)
		if (schema->views[i]->view->key_column == column &&
		    table_is_view_of(schema->views[i], base))
			return true;
	return false;
}

static struct slice
outline_row(struct arena *arena, const struct schema *schema, const struct table *base,
	    struct slice body)
{
	struct row_reader row;
	row_reader_open(&row, body);
	VEC(struct cell) keys = {0};
	for (struct cell cell; row_reader_next(&row, &cell);)
		if (cell.kind == CELL_VALUE && is_view_key(schema, base, cell.column))
			vec_push(arena, &keys, cell);
	/* The liveness only keeps the row from being empty. */
	struct row_header header = {
		{row_min_timestamp(body)}, NO_TOMBSTONE, NO_TOMBSTONE, row.header.original_key};
	struct buffer out = buffer_in(arena);
	row_encode(&out, &header, keys.items, keys.count);
	return buffer_slice(&out);
}

/* False if no view can be affected. */
static bool
outline(struct arena *arena, const struct schema *schema, const struct table *base,
	const struct mutation *mutation, struct mutation *change)
{
	struct image_reader image = image_reader_of(mutation->image);
	image_next_partition(&image);
	bool matters = tombstone_is_set(image.partition_tombstone);
	struct buffer out = buffer_in(arena);
	image_begin_partition(&out, image.partition, image.partition_tombstone);
	for (struct fragment fragment; image_next_fragment(&image, &fragment);) {
		if (position_kind(fragment.position) == POSITION_STATIC)
			continue;
		if (!position_is_bound(fragment.position))
			fragment.body = outline_row(arena, schema, base, fragment.body);
		image_add_fragment(&out, fragment);
		matters = true;
	}
	image_end_partition(&out);
	*change = mutation_of_image(arena, base, buffer_slice(&out));
	return matters;
}

static struct open_change *
open_change(struct view_outbox *outbox, const struct mutation *mutation)
{
	size_t key_size = mutation->partition.len + OUTBOX_SUFFIX_BYTES;
	size_t size = sizeof(struct open_change) + key_size + mutation->bytes.len;
	struct open_change *open = xmalloc(size);
	*open = (struct open_change){{slice_of(open->bytes, key_size), clock_wall_us()},
				     .begun_at = clock_monotonic_ns(),
				     .size = size};
	random_bytes(slice_store(open->bytes, mutation->partition), OUTBOX_SUFFIX_BYTES);
	slice_store(open->bytes + key_size, mutation->bytes);
	mutation_open(&open->change.mutation,
		      slice_of(open->bytes + key_size, mutation->bytes.len));
	list_init(&open->queue_link);
	list_push_back(&outbox->open, &open->link);
	outbox->open_bytes += size;
	return open;
}

void
outbox_answer(struct open_change *change)
{
	if (change->writer == NULL)
		return;
	*change->slot = NULL;
	wait_group_done(change->writer);
	change->writer = NULL;
}

void
outbox_close(struct view_outbox *outbox, struct open_change *change, bool is_done)
{
	outbox_answer(change);
	if (!is_done)
		outbox->backlog_from = MIN(outbox->backlog_from, change->begun_at);
	list_remove(&change->link);
	list_remove(&change->queue_link);
	outbox->open_bytes -= change->size;
	free(change);
}

static void
end_write(struct write_watch *watch, bool has_failed)
{
	struct watched_write *write = container_of(watch, struct watched_write, watch);
	struct replica *replica = write->replica;
	struct view_outbox *outbox = &replica->outbox;
	/* Alone, writers wait to the end, so the limits on requests bound the changes too. */
	bool is_alone = replica->cluster->state->ring->member_count == 1;
	bool is_full = outbox->open_bytes > replica->memory_bytes / MEMORY_SHARE_DIVISOR;
	if (has_failed || !outbox->is_served || (is_full && !is_alone)) {
		vec_for_each(change, &write->changes)
			outbox_close(outbox, *change, false);
		return;
	}
	struct wait_group unanswered = {0};
	vec_for_each(change, &write->changes) {
		wait_group_add(&unanswered);
		(*change)->writer = &unanswered;
		(*change)->slot = change;
		list_push_back(&outbox->fresh.changes, &(*change)->queue_link);
	}
	wait_queue_wake_one(&outbox->fresh.worker);
	TRACE("Waiting for the table's views");
	uint64_t deadline =
		is_alone ? NO_DEADLINE : deadline_after(outbox->patience_ms * MILLISECOND);
	if (wait_group_wait_until(&unanswered, deadline))
		return;
	RARE_PATH("views: a writer stops waiting");
	vec_for_each(change, &write->changes)
		if (*change != NULL)
			outbox_answer(*change);
}

static void
begin_write(struct write_watcher *watcher, struct arena *arena, struct store_write *write)
{
	struct replica *replica = container_of(watcher, struct replica, outbox.watcher);
	/* Otherwise a crash could take a write from a base or a view, and leave it in the other. */
	write->always_syncs = true;
	struct watched_write watched = {{end_write}, replica};
	struct mutation *mutations = arena_array(arena, struct mutation, 2 * write->count);
	size_t count = 0;
	for (size_t i = 0; i < write->count; i++) {
		const struct mutation *mutation = &write->mutations[i];
		mutations[count++] = *mutation;
		const struct replica_table *base = replica_find_table(replica, mutation->table);
		struct mutation change;
		if (base == NULL || !base->has_views ||
		    base->table->generation != mutation->generation ||
		    !outline(arena, replica->schema, base->table, mutation, &change))
			continue;
		struct open_change *open = open_change(&replica->outbox, &change);
		vec_push(arena, &watched.changes, open);
		struct cell cell = {OUTBOX_COLUMN_CHANGE, .timestamp = open->change.timestamp,
				    .path = SLICE_EMPTY, .value = change.bytes};
		mutations[count++] =
			internal_row_put(arena, replica->outbox.table, open->change.key, &cell, 1);
	}
	if (watched.changes.count == 0)
		return;
	write->mutations = mutations;
	write->count = count;
	write->watch = memcpy(arena_alloc(arena, sizeof(watched)), &watched, sizeof(watched));
}

void
outbox_init(struct view_outbox *outbox)
{
	/* At first, whatever an earlier run has left is backlog. */
	*outbox = (struct view_outbox){{begin_write},
				       internal_table_new("view_outbox", outbox_table_id(), 1),
				       .passing_from = UINT64_MAX};
	list_init(&outbox->open);
	list_init(&outbox->fresh.changes);
	list_init(&outbox->large.changes);
}

void
outbox_destroy(struct view_outbox *outbox)
{
	ASSERT(list_is_empty(&outbox->open));
	table_unref(outbox->table);
}

void
outbox_follow_schema(struct replica *replica)
{
	SCOPED(arena_free) struct arena arena = {0};
	const struct schema *schema = replica->schema;
	VEC(struct uuid) watched = {0};
	for (size_t i = 0; i < schema->view_count; i++) {
		const struct table *view = schema->views[i];
		vec_push(&arena, &watched, view->id);
		vec_push(&arena, &watched, view->view->base);
		/* Only this shard writes it, so nothing older can arrive. */
		store_set_purge_horizon(replica->store,
					replica_find_table(replica, view->id)->ledger->id,
					UINT64_MAX);
	}
	store_watch(replica->store, &replica->outbox.watcher, watched.items, watched.count);
	wait_queue_wake_all(&replica->outbox.builder);
}

static void
stop_queue(struct view_outbox *outbox, struct outbox_queue *queue)
{
	list_for_each_safe(link, &queue->changes)
		outbox_close(outbox, container_of(link, struct open_change, queue_link), false);
	wait_queue_wake_all(&queue->worker);
}

void
outbox_stop(struct view_outbox *outbox)
{
	outbox->is_served = false;
	stop_queue(outbox, &outbox->fresh);
	stop_queue(outbox, &outbox->large);
	wait_queue_wake_all(&outbox->builder);
}

uint64_t
outbox_oldest(const struct replica *replica)
{
	const struct view_outbox *outbox = &replica->outbox;
	if (replica->schema->view_count == 0)
		return UINT64_MAX;
	const struct open_change *first = list_first(&outbox->open, struct open_change, link);
	uint64_t backlog = MIN(outbox->backlog_from, outbox->passing_from);
	return first != NULL ? MIN(first->begun_at, backlog) : backlog;
}

struct error *
outbox_await(struct replica *replica, struct arena *arena, uint64_t deadline)
{
	for (uint64_t start = clock_monotonic_ns(); outbox_oldest(replica) <= start;) {
		if (!replica->outbox.is_served || clock_monotonic_ns() >= deadline)
			return error_os(arena, ETIMEDOUT, "it still has views to update");
		fiber_sleep(POLL);
	}
	return NULL;
}
