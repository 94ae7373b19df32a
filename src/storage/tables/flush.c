/* flush.c: writing a stream to a new run. */
#include "storage/compaction/scheduler.h"
#include "storage/tables/commit.h"

static struct error *
copy_partition(struct row_stream *source, struct sstable_writer *writer, const bool *dropped)
{
	TRY(sstable_writer_begin_partition(writer, source->partition, source->partition_tombstone));
	TRY(stream_rewind(source));
	while (!slice_is_null(source->fragment.position) && !*dropped) {
		TRY(sstable_writer_add(writer, source->fragment));
		TRY(source->ops->next(source));
	}
	return NULL;
}

static struct error *
write_run(struct new_file *file, struct row_stream *source, struct run **run)
{
	const bool *dropped = &file->files->dropped;
	TRY(source->ops->seek_partition(source, SLICE_EMPTY));
	while (!slice_is_null(source->partition)) {
		if (file->writer == NULL)
			TRY(new_file_open(file));
		TRY(copy_partition(source, file->writer, dropped));
		if (*dropped)
			break;
		TRY(source->ops->next_partition(source));
		if (slice_is_null(source->partition) || new_file_is_full(file))
			TRY(new_file_finish(file, run));
	}
	return NULL;
}

struct error *
table_files_flush(struct table_files *files, struct arena *arena, struct row_stream *source,
		  uint64_t sequence)
{
	wait_group_add(&files->work);
	struct new_file file = {files, arena, sequence};
	struct run *run = NULL;
	struct error *error = write_run(&file, source, &run);
	new_file_discard(&file);
	if (error == NULL && !files->dropped) {
		RARE_PATH("store: memtable flushed");
		struct run_change change = {.added = {&run, run != NULL}, .sequence = sequence};
		error = table_files_commit(files, arena, &change);
		compaction_consider(files);
	} else if (run != NULL) {
		table_files_discard(files, run);
	}
	if (run != NULL)
		run_unref(run);
	if (files->dropped)
		error = NULL;
	wait_group_done(&files->work);
	return error;
}
