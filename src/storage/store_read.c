/* store_read.c: answering a read, by a lookup if it is of one row, and otherwise from streams. */
#include "runtime/trace.h"
#include "storage/lookup/lookup.h"
#include "storage/store_state.h"

#define FEW_TOMBSTONES 64

static NOINLINE struct error *
read_omitting(struct arena *arena, struct row_stream *stream, const struct table *table,
	      const struct read_command *command, int64_t repaired_below,
	      struct read_result *result)
{
	struct purge_limit omitted = {command->now - table->storage.gc_grace_seconds,
				      MIN(command->omits_below, repaired_below)};
	struct read_command omitting = *command;
	omitting.omitted = &omitted;
	if (command->omission == OMIT_OLD_OR_MANY) {
		omitting.dead_limit = FEW_TOMBSTONES;
		TRY(read_execute(arena, stream, table, &omitting, NULL, result));
		if (likely(result->dead_rows < FEW_TOMBSTONES))
			return NULL;
		RARE_PATH("read: many tombstones, so the repaired are left out");
		omitting.dead_limit = 0;
	}
	omitted.deleted_before = INT64_MAX;
	return read_execute(arena, stream, table, &omitting, NULL, result);
}

static NOINLINE struct error *
read_streams(struct table_store *table, struct arena *arena, const struct read_command *command,
	     struct read_result *result, size_t *runs)
{
	SCOPED(table_release) const struct table *definition = table_ref(table->table);
	SCOPED(stream_close)
	struct row_stream *stream = table_store_stream(
		table, arena, (struct stream_scope){command->partition, command->reversed});
	*runs = table->sampling.runs_opened;
	if (command->omission == OMIT_NONE)
		return read_execute(arena, stream, definition, command, NULL, result);
	return read_omitting(arena, stream, definition, command, table_store_repaired_below(table),
			     result);
}

struct error *
store_read(struct store *store, struct arena *arena, const struct read_command *command,
	   struct read_result *result)
{
	commit_log_catch_up(store->log);
	struct table_store *found;
	TRY(store_require_table(store, arena, command->table, command->generation, &found));
	SCOPED(table_store_unref) struct table_store *table = table_store_ref(found);
	bool is_of_partition = !slice_is_null(command->partition);
	struct sample sample = {0};
	if (is_of_partition && sampler_is_due(&table->sampling.reads))
		sample = sampling_begin_read(table, command->partition);

	size_t runs;
	if (likely(!slice_is_null(command->only_row) && !command->with_tombstones)) {
		TRY(lookup_row(&store->lookups, table, arena, command, result, &runs));
		if (unlikely(table->files == NULL)) {
			TRY(store_require_table(store, arena, command->table, 0, &found));
			return read_streams(found, arena, command, result, &runs);
		}
	} else {
		TRY(read_streams(table, arena, command, result, &runs));
	}

	if (unlikely(sample.weight | result->dead_rows) && is_of_partition)
		sampling_end_read(store, command->table, sample, runs, result->dead_rows);
	TRACE("Read %u live rows, %zu bytes%s", result->rows, result->image.len,
	      result->more ? ", and stopped at a limit" : "");
	/* The table may have gone while the read waited. */
	if (unlikely(result->waste.steps > 0) && table->files != NULL)
		table_files_note_waste(table->files, result->waste);
	return NULL;
}
