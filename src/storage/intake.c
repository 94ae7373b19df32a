#include "storage/intake.h"

#include "base/log.h"
#include "storage/arrivals.h"
#include "storage/compaction/scheduler.h"
#include "storage/compaction/strategy.h"
#include "storage/files/run_writer.h"
#include "storage/store_state.h"

/* So that a crash loses little of a slow copying. */
#define UNCOMMITTED_TIME_MAX (10 * SECOND)

/* An image begins a run if it has this many bytes, or this part of what memtables may hold. */
enum {
	LARGE_IMAGE_BYTES = 128 << 10,
	LARGE_IMAGE_DIVISOR = 256,
};

struct intake_run {
	struct table_store *table;
	struct arena arena;
	struct run_writer writer;
	struct buffer last_partition;
	size_t bytes;
	uint64_t commit_at;
};

static bool
is_gone(const struct table_store *table)
{
	return table->files == NULL || table->has_departed;
}

void
intake_abandon(struct intake *intake)
{
	struct intake_run *run = intake->run;
	if (run == NULL)
		return;
	run_writer_free(&run->writer);
	wait_group_done(&run->writer.files->work);
	table_store_unref(&run->table);
	buffer_free(&run->last_partition);
	arena_free(&run->arena);
	free(run);
	intake->run = NULL;
}

static void
end_run(struct intake *intake, const struct error *error)
{
	if (error != NULL && !is_gone(intake->run->table)) {
		RARE_PATH("intake: failed");
		log_debug("cannot take rows straight into files: %s", error->message);
		intake->has_failed = true;
	}
	intake_abandon(intake);
}

static struct error *
commit(struct store *store, struct intake_run *run)
{
	struct table_store *table = run->table;
	TRY(run_writer_end_files(&run->writer));
	if (is_gone(table))
		return NULL;
	/* The table's files are about to claim every write up to the run's sequence. */
	TRY(store_flush(store, &run->arena, table->id));
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&store->committing_intake);
	if (is_gone(table))
		return NULL;
	if (table->is_watched)
		return error_new(&run->arena, ERROR_SERVER, "their table now has a view");
	TRY(run_writer_commit(&run->writer,
			      &(struct run_change){.sequence = run->writer.sequence}));
	RARE_PATH("intake: committed");
	if (!is_gone(table))
		compaction_consider(table->files);
	return NULL;
}

void
intake_commit(struct intake *intake)
{
	if (intake->run != NULL)
		end_run(intake, commit(intake->store, intake->run));
}

static struct table_store *
find_unwatched(struct store *store, const struct table *definition)
{
	struct table_store *table = store_find_table(store, definition->id);
	return table && table->table->generation == definition->generation && !table->is_watched
		       ? table
		       : NULL;
}

/* NULL if the log must do. An empty record gives it a sequence that repair has not reached. */
static struct intake_run *
begin_run(struct store *store, const struct table *definition)
{
	SCOPED(arena_free) struct arena arena = {0};
	if (find_unwatched(store, definition) == NULL || store_sync(store, &arena) != NULL)
		return NULL;
	uint64_t sequence = store_sequence(store);
	struct table_store *table = find_unwatched(store, definition);
	/* After a flush at this very sequence, repair may count it as done. */
	if (table == NULL || table_files_sequence(table->files) >= sequence)
		return NULL;
	table_store_note_arrival(table, sequence, INT64_MIN);
	wait_group_add(&table->files->work);
	struct intake_run *run = xmalloc(sizeof(*run));
	*run = (struct intake_run){
		table_store_ref(table),
		.writer = {table->files, &run->arena, sequence,
			   strategy_file_bytes(table->files, 0),
			   .windows = table->table->storage.time_window},
		.commit_at = deadline_after(UNCOMMITTED_TIME_MAX),
	};
	return run;
}

static size_t
bytes_up_to(struct slice bytes, struct slice partition)
{
	struct image_reader image = image_reader_of(bytes);
	size_t passed = 0;
	while (image_next_partition(&image) && slice_compare(image.partition, partition) <= 0) {
		for (struct fragment fragment; image_next_fragment(&image, &fragment);)
			continue;
		passed = bytes.len - reader_left(&image.in);
	}
	return passed;
}

static struct error *
write_partitions(struct intake_run *run, struct slice bytes)
{
	struct run_writer *writer = &run->writer;
	struct image_reader image = image_reader_of(bytes);
	while (image_next_partition(&image)) {
		TRY(run_writer_begin_partition(writer, image.partition, image.partition_tombstone));
		for (struct fragment fragment; image_next_fragment(&image, &fragment);)
			TRY(run_writer_add(writer, fragment));
		if (run_writer_is_full(writer))
			TRY(run_writer_end_files(writer));
	}
	if (bytes.len > 0)
		buffer_set(&run->last_partition, image.partition);
	run->bytes += bytes.len;
	return NULL;
}

struct slice
intake_add(struct intake *intake, const struct table *table, struct slice image)
{
	struct store *store = intake->store;
	if (intake->run != NULL && intake->run->table != find_unwatched(store, table))
		intake_commit(intake);
	if (intake->run == NULL && !intake->has_failed &&
	    image.len >= MIN(LARGE_IMAGE_BYTES, store->memtable_bytes_max / LARGE_IMAGE_DIVISOR))
		intake->run = begin_run(store, table);
	struct intake_run *run = intake->run;
	if (run == NULL)
		return image;

	size_t behind = bytes_up_to(image, buffer_slice(&run->last_partition));
	struct error *error = write_partitions(run, slice_skip(image, behind));
	if (error != NULL)
		end_run(intake, error);
	else if (run->bytes >= store->memtable_bytes_max / 2 ||
		 clock_monotonic_ns() >= run->commit_at)
		intake_commit(intake);
	return slice_of(image.ptr, behind);
}
