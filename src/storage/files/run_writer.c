#include "storage/files/run_writer.h"

#include "base/log.h"
#include "runtime/budget.h"
#include "storage/files/row_pieces.h"

enum {
	/* Odd timestamps can name any number of windows, and every read looks at every run. */
	TABLE_RUNS_MAX = 1000,
	/* A row is cut if it would fill more files, or a larger part of the node's memory. */
	ROW_FILES_MAX = 4,
	ROW_MEMORY_DIVISOR = 8,
};

#define OTHER_WINDOWS INT64_MIN
#define ROW_MEMORY_SHARE_MIN (64 * MIB)

struct run_output {
	struct placing placing;
	struct new_file file;
	uint64_t partition; /* The writer's count when it last began one. */
	/* Each is NULL or has a reference. */
	struct run *run;
	struct run *committed;
};

static bool
splits_windows(const struct run_writer *writer)
{
	return writer->windows.seconds > 0;
}

static struct run_output *
find_output(const struct run_writer *writer, struct placing placing)
{
	vec_for_each(output, &writer->outputs) {
		if (placing_compare((*output)->placing, placing) == 0)
			return *output;
	}
	return NULL;
}

static NOINLINE struct run_output *
add_output(struct run_writer *writer, struct placing placing)
{
	if (splits_windows(writer) && placing.lane != LANE_OVERFLOW &&
	    (writer->outputs.count >= RUN_WRITER_WINDOWS_MAX ||
	     writer->files->runs.count >= TABLE_RUNS_MAX))
		placing.window = OTHER_WINDOWS;
	struct run_output *output = find_output(writer, placing);
	if (output == NULL) {
		output = xmalloc(sizeof(*output));
		*output = (struct run_output){placing};
		vec_push(NULL, &writer->outputs, output);
	}
	return output;
}

static NOINLINE struct error *
open_file(const struct run_writer *writer, struct run_output *output)
{
	output->file = (struct new_file){writer->files, writer->arena, writer->sequence,
					 .is_one_of_many = splits_windows(writer),
					 .is_compacted = writer->compaction != NULL};
	return new_file_open(&output->file);
}

/* The file for @placing, within the current partition. */
static inline struct error *
file_for(struct run_writer *writer, struct placing placing, struct tombstone tombstone,
	 struct sstable_writer **file)
{
	struct run_output *output = find_output(writer, placing) ?: add_output(writer, placing);
	if (output->file.writer == NULL)
		TRY(open_file(writer, output));
	*file = output->file.writer;
	if (output->partition == writer->partitions)
		return NULL;
	output->partition = writer->partitions;
	return sstable_writer_begin_partition(*file, writer->partition, tombstone);
}

struct error *
run_writer_begin_partition(struct run_writer *writer, struct slice partition,
			   struct tombstone tombstone)
{
	writer->partition = partition;
	writer->partitions++;
	if (!tombstone_is_set(tombstone))
		return NULL;
	struct placing placing = {0};
	if (splits_windows(writer))
		placing = placing_of_tombstone(writer->windows, tombstone);
	struct sstable_writer *file;
	return file_for(writer, placing, tombstone, &file);
}

static inline struct error *
add_to(struct run_writer *writer, struct placing placing, struct fragment fragment)
{
	struct sstable_writer *file;
	TRY(file_for(writer, placing, NO_TOMBSTONE, &file));
	return sstable_writer_add(file, fragment);
}

/* A range ends in the run where it began, which need not be that of the range after it. */
static struct error *
add_bound(struct run_writer *writer, struct fragment fragment)
{
	struct bound bound = bound_read(fragment.body);
	struct placing below = placing_of_tombstone(writer->windows, bound.below);
	struct placing above = placing_of_tombstone(writer->windows, bound.above);
	if (!tombstone_is_set(bound.below) || !tombstone_is_set(bound.above))
		return add_to(writer, tombstone_is_set(bound.below) ? below : above, fragment);
	struct sstable_writer *ending, *beginning;
	TRY(file_for(writer, below, NO_TOMBSTONE, &ending));
	TRY(file_for(writer, above, NO_TOMBSTONE, &beginning));
	if (ending == beginning)
		return sstable_writer_add(ending, fragment);
	SCOPED(buffer_free) struct buffer half = {0};
	bound_write(&half, (struct bound){bound.below, NO_TOMBSTONE});
	TRY(sstable_writer_add(ending, (struct fragment){fragment.position, buffer_slice(&half)}));
	half.len = 0;
	bound_write(&half, (struct bound){NO_TOMBSTONE, bound.above});
	return sstable_writer_add(beginning,
				  (struct fragment){fragment.position, buffer_slice(&half)});
}

static inline struct error *
add_whole(struct run_writer *writer, struct fragment fragment)
{
	if (!splits_windows(writer))
		return add_to(writer, (struct placing){0}, fragment);
	if (position_is_bound(fragment.position))
		return add_bound(writer, fragment);
	return add_to(writer, placing_of_row(writer->windows, fragment.body), fragment);
}

static size_t
row_bytes_max(const struct run_writer *writer)
{
	size_t share = budget_limit() / ROW_MEMORY_DIVISOR * core_count();
	return MIN(MAX(share, ROW_MEMORY_SHARE_MIN),
		   ROW_FILES_MAX * writer->files->shard->config.file_bytes);
}

/* Each piece but the last goes to a run of its own, where it cannot grow. Reads merge them. */
static NOINLINE struct error *
add_in_pieces(struct run_writer *writer, struct fragment row)
{
	SCOPED(row_pieces_free) struct row_pieces pieces = {0};
	row_reader_open(&pieces.row, row.body);
	struct fragment piece = {row.position};
	struct placing placing = {.lane = LANE_OVERFLOW};
	for (; row_pieces_next(&pieces, row_bytes_max(writer) / 2, &piece.body); placing.window++) {
		RARE_PATH("store: row cut into pieces");
		TRY(add_to(writer, placing, piece));
	}
	if (placing.window > 0)
		log_warn("a row of %s.%s has grown to %zu bytes, and is kept in pieces. Once it is "
			 "deleted, manto compact frees their space",
			 writer->files->table->keyspace, writer->files->table->name, row.body.len);
	return add_whole(writer, piece);
}

struct error *
run_writer_add(struct run_writer *writer, struct fragment fragment)
{
	return unlikely(fragment.body.len > row_bytes_max(writer)) ? add_in_pieces(writer, fragment)
								   : add_whole(writer, fragment);
}

bool
run_writer_is_full(const struct run_writer *writer)
{
	uint64_t bytes = 0;
	vec_for_each(output, &writer->outputs) {
		if ((*output)->file.writer != NULL)
			bytes += sstable_writer_size((*output)->file.writer);
	}
	return bytes >= writer->file_bytes;
}

struct error *
run_writer_end_files(struct run_writer *writer)
{
	vec_for_each(item, &writer->outputs) {
		struct run_output *output = *item;
		if (output->file.writer == NULL)
			continue;
		TRY(new_file_finish(&output->file, &output->run));
		struct run *run = output->run;
		enum lane lane = output->placing.lane;
		run->label = lane != LANE_NONE ? (struct run_label){.lane = lane} : writer->label;
		run->compaction = writer->compaction;
		run->files[run->count - 1].sstable->sifted_through = writer->sifted_through;
	}
	return NULL;
}

static void
replace_run(struct run **to, struct run *run)
{
	struct run *before = *to;
	*to = run != NULL ? run_ref(run) : NULL;
	if (before != NULL)
		run_unref(before);
}

struct error *
run_writer_commit(struct run_writer *writer, struct run_change *change)
{
	TRY(run_writer_end_files(writer));
	vec_for_each(item, &writer->outputs) {
		const struct run_output *output = *item;
		if (output->run == output->committed)
			continue;
		if (output->committed != NULL)
			vec_push(writer->arena, &change->removed, output->committed);
		vec_push(writer->arena, &change->added, output->run);
	}
	struct error *error = table_files_commit(writer->files, writer->arena, change);
	/* A commit that fails has seen to the new files itself. */
	vec_for_each(output, &writer->outputs) {
		if (error == NULL)
			replace_run(&(*output)->committed, (*output)->run);
		else
			replace_run(&(*output)->run, (*output)->committed);
	}
	return error;
}

void
run_writer_list(const struct run_writer *writer, struct arena *arena, run_vec *runs)
{
	vec_for_each(output, &writer->outputs) {
		if ((*output)->committed != NULL)
			vec_push(arena, runs, (*output)->committed);
	}
}

void
run_writer_abandon(struct run_writer *writer)
{
	vec_for_each(item, &writer->outputs) {
		struct run_output *output = *item;
		new_file_discard(&output->file);
		if (output->run != output->committed)
			table_files_discard(writer->files, output->run);
		replace_run(&output->run, output->committed);
	}
}

void
run_writer_free(struct run_writer *writer)
{
	run_writer_abandon(writer);
	vec_for_each(item, &writer->outputs) {
		struct run_output *output = *item;
		/* After a flush, a compaction may have taken it already. */
		if (output->committed != NULL && writer->compaction != NULL)
			output->committed->compaction = NULL;
		replace_run(&output->run, NULL);
		replace_run(&output->committed, NULL);
		free(output);
	}
	vec_free(&writer->outputs);
}
