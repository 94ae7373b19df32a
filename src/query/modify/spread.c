#include "query/modify/spread.h"

#include "base/sort.h"

enum {
	/* Above all that Cassandra takes by default: 50 KiB, by a count that leaves out more. */
	SPREAD_BYTES_MAX = 256 << 10,
	SPREAD_BYTES_WARNING = 5 << 10,
	UNLOGGED_PARTITIONS_WARNING = 10,
};

static const char *
table_names(struct arena *arena, const struct write_request *batch)
{
	struct buffer names = buffer_in(arena);
	for (size_t i = 0; i < batch->count; i++) {
		const struct table *table = batch->tables[i];
		if (i == 0 || !uuid_equal(table->id, batch->tables[i - 1]->id))
			buffer_printf(&names, "%s%s.%s", i ? ", " : "", table->keyspace,
				      table->name);
	}
	return buffer_string(&names);
}

/* One key counts once, in however many tables. */
static size_t
count_keys(struct arena *arena, const struct write_request *batch)
{
	if (batch->tables[0] == batch->tables[batch->count - 1])
		return batch->count;
	struct slice *keys = arena_array(arena, struct slice, batch->count);
	for (size_t i = 0; i < batch->count; i++)
		keys[i] = batch->mutations[i].partition;
	qsort(keys, batch->count, sizeof(*keys), compare_slices);
	size_t count = 1;
	for (size_t i = 1; i < batch->count; i++)
		count += !slice_equal(keys[i - 1], keys[i]);
	return count;
}

struct error *
spread_check(struct request *request, const struct write_request *batch)
{
	struct arena *arena = request->arena;
	size_t keys = count_keys(arena, batch);
	size_t bytes = 0;
	for (size_t i = 0; keys > 1 && i < batch->count; i++)
		bytes += batch->mutations[i].image.len - batch->mutations[i].partition.len;
	if (bytes > SPREAD_BYTES_MAX)
		return error_invalid(
			arena,
			"Batch too large: %zu bytes, where a batch with several partition "
			"keys may have %d. Send smaller ones, or one for each partition",
			bytes, SPREAD_BYTES_MAX);
	if (bytes > SPREAD_BYTES_WARNING)
		vec_push(arena, &request->warnings,
			 arena_printf(
				 arena,
				 "Batch for [%s] is of size %zu, exceeding specified threshold of "
				 "%d by %zu. Send one batch for each partition",
				 table_names(arena, batch), bytes, SPREAD_BYTES_WARNING,
				 bytes - SPREAD_BYTES_WARNING));
	if (batch->kind == WRITE_UNLOGGED_BATCH && keys > UNLOGGED_PARTITIONS_WARNING)
		vec_push(
			arena, &request->warnings,
			arena_printf(
				arena,
				"Unlogged batch covering %zu partitions detected against table "
				"[%s]. "
				"Single writes sent side by side are faster, and a logged batch is "
				"atomic",
				keys, table_names(arena, batch)));
	return NULL;
}
