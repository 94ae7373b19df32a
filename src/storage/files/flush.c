/* flush.c: writing a stream to new runs. */
#include "storage/compaction/scheduler.h"
#include "storage/compaction/strategy.h"
#include "storage/files/run_writer.h"

enum {
	AVERAGE_OF_FLUSHES = 8
};

static struct error *
copy_all(struct row_stream *source, struct run_writer *writer)
{
	const bool *dropped = &writer->files->dropped;
	TRY(source->ops->seek_partition(source, SLICE_EMPTY));
	while (!slice_is_null(source->partition)) {
		TRY(run_writer_begin_partition(writer, source->partition,
					       source->partition_tombstone));
		TRY(stream_rewind(source));
		while (!slice_is_null(source->fragment.position) && !*dropped) {
			TRY(run_writer_add(writer, source->fragment));
			TRY(source->ops->next(source));
		}
		if (*dropped)
			break;
		TRY(source->ops->next_partition(source));
		if (slice_is_null(source->partition) || run_writer_is_full(writer))
			TRY(run_writer_end_files(writer));
	}
	return NULL;
}

static struct error *
commit(struct run_writer *writer)
{
	struct table_files *files = writer->files;
	struct run_change change = {.sequence = writer->sequence};
	TRY(run_writer_commit(writer, &change));
	RARE_PATH("store: memtable flushed");
	uint64_t bytes = runs_bytes(&change.added);
	uint64_t before = files->flush_bytes ?: bytes;
	files->flush_bytes = (before * (AVERAGE_OF_FLUSHES - 1) + bytes) / AVERAGE_OF_FLUSHES;
	compaction_consider(files);
	return NULL;
}

struct error *
table_files_flush(struct table_files *files, struct arena *arena, struct row_stream *source,
		  uint64_t sequence)
{
	wait_group_add(&files->work);
	struct run_writer writer = {files, arena, sequence, strategy_file_bytes(files, 0),
				    .windows = files->table->storage.time_window};
	struct error *error = copy_all(source, &writer);
	if (error == NULL && !files->dropped)
		error = commit(&writer);
	run_writer_free(&writer);
	if (files->dropped)
		error = NULL;
	wait_group_done(&files->work);
	return error;
}
