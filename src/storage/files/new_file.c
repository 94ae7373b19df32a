#include "storage/files/new_file.h"

#include "storage/files/commit.h"

struct error *
new_file_open(struct new_file *file)
{
	struct table_files *files = file->files;
	/* The second case keeps attempts that fail from filling the disk. */
	if (!files->has_manifest || files->manifest_in_doubt)
		TRY(table_files_commit(files, file->arena, &(struct run_change){0}));
	file->number = files->shard->next_number++;
	SCOPED(table_release) const struct table *table = table_ref(files->table);
	struct sstable_options options = {
		.path = table_files_sstable_path(files, file->arena, file->number),
		.number = file->number,
		.table = table,
		.sequence = file->sequence,
		.is_one_of_many = file->is_one_of_many,
	};
	struct error *error =
		sstable_writer_open(&files->shard->sstables, file->arena, &options, &file->writer);
	if (error != NULL)
		table_files_discard_sstable(files, file->number);
	return error;
}

bool
new_file_is_full(const struct new_file *file)
{
	return sstable_writer_size(file->writer) >= file->files->shard->config.file_bytes;
}

struct error *
new_file_finish(struct new_file *file, struct run **run)
{
	struct sstable *sstable;
	TRY(sstable_writer_finish(file->writer, &sstable));
	sstable_writer_free(file->writer);
	file->writer = NULL;
	struct error *error =
		indexing_attach_new(file->files, file->arena, sstable, file->is_compacted);
	if (error != NULL) {
		sstable_unref(sstable);
		table_files_discard_sstable(file->files, file->number);
		return error;
	}
	struct run *longer = run_with_file(*run, sstable);
	sstable_unref(sstable);
	if (*run != NULL)
		run_unref(*run);
	*run = longer;
	return NULL;
}

void
new_file_discard(struct new_file *file)
{
	if (file->writer == NULL)
		return;
	sstable_writer_free(file->writer);
	file->writer = NULL;
	table_files_discard_sstable(file->files, file->number);
}
