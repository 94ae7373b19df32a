/*
 * load.c: restoring a backup. What all nodes had of a table is merged here, so each row is sent
 * once, and none that a tombstone on another node shadows.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/text_codec.h"
#include "cli/backup/job.h"
#include "cli/backup/row_blocks.h"
#include "coordinator/backup/restore.h"
#include "http/report.h"
#include "schema/change.h"
#include "storage/sstable/run_stream.h"

#define CACHE_BYTES (32 * MIB)

struct checking {
	struct job *job;
	VEC(const struct shelved_file *) files;
	size_t next;
};

static struct error *
check_next(void *context, struct arena *arena, bool *is_done)
{
	struct checking *checking = context;
	*is_done = checking->next == checking->files.count;
	if (*is_done)
		return NULL;
	const struct shelved_file *file = checking->files.items[checking->next++];
	TRY(shelf_check_file(arena, checking->job->shelf, file));
	checking->job->done_bytes += file->bytes;
	return NULL;
}

struct error *
backup_verify(struct job *job, const struct backup *backup)
{
	SCOPED(schema_release) const struct schema *schema = NULL;
	TRY(schema_read(job->arena, backup->plan.schema, NULL, &schema));
	TRY(selection_check(job->arena, job->selection, schema, "the backup"));
	struct checking checking = {job};
	uint64_t bytes = 0;
	vec_for_each(part, &backup->plan.parts) {
		const struct table *table = schema_table_by_id(schema, part->files.table);
		if (table == NULL || !selection_stores(job->selection, table))
			continue;
		for (size_t i = 0; i < part->files.run_count; i++) {
			for (size_t j = 0; j < part->files.runs[i].count; j++) {
				const struct sstable_id *id = &part->files.runs[i].files[j];
				vec_push(job->arena, &checking.files,
					 backup_find_file(backup, id->salt));
				bytes += id->bytes;
			}
		}
	}
	job_begin_step(job, "checking", bytes);
	return job_share_out(job, check_next, &checking);
}

struct loading {
	struct job *job;
	const struct backup *backup;
	struct sstable_context *sstables;
	struct arena *arena;
	const struct table *source;
	const struct table *target;

	VEC(struct row_stream *) streams; /* The merge of those takes them over. */
	struct row_blocks *blocks;
	uint64_t sent_bytes;
};

static struct error *
open_run(struct loading *loading, const struct manifest_run *listed)
{
	struct arena *arena = loading->arena;
	struct sstable **sstables = arena_array(arena, struct sstable *, listed->count);
	struct error *error = NULL;
	for (size_t i = 0; i < listed->count && error == NULL; i++) {
		struct sstable_id id = listed->files[i];
		const char *path = shelf_file_path(arena, loading->job->shelf,
						   backup_find_file(loading->backup, id.salt));
		error = sstable_open(loading->sstables, arena, path, id, &sstables[i]);
		loading->job->total_bytes += id.bytes;
	}
	if (error == NULL) {
		struct run *run = run_new(sstables, listed->count, listed->floor);
		vec_push(arena, &loading->streams, run_stream_for_compaction(run, arena));
		run_unref(run);
	}
	for (size_t i = 0; i < listed->count && sstables[i] != NULL; i++)
		sstable_unref(sstables[i]);
	return error;
}

static struct error *
open_runs(struct loading *loading)
{
	vec_for_each(part, &loading->backup->plan.parts)
		for (size_t i = 0; i < part->files.run_count; i++)
			if (uuid_equal(part->files.table, loading->source->id))
				TRY(open_run(loading, &part->files.runs[i]));
	return NULL;
}

static struct error *
send_next(void *context, struct arena *arena, bool *is_done)
{
	struct loading *loading = context;
	struct slice image, answer;
	TRY(row_blocks_next(loading->blocks, arena, &image));
	*is_done = slice_is_null(image);
	if (image.len == 0)
		return NULL;
	loading->job->done_bytes = 0;
	vec_for_each(stream, &loading->streams)
		loading->job->done_bytes += run_stream_bytes_passed(*stream);
	loading->sent_bytes += image.len;
	const char *target =
		arena_printf(arena, "/restore/rows?table=%s&generation=%" PRIu64 "&consistency=%u",
			     uuid_format(loading->target->id).text, loading->target->generation,
			     loading->job->consistency);
	return job_insist(loading->job, arena, "POST", target, image, &answer);
}

static struct error *
load_table(struct loading *loading)
{
	struct job *job = loading->job;
	const char *name =
		arena_printf(job->arena, "%s.%s", loading->target->keyspace, loading->target->name);
	job_begin_step(job, name, 0);
	struct error *error = open_runs(loading);
	SCOPED(stream_close)
	struct row_stream *merged =
		stream_merge(loading->arena, loading->streams.items, loading->streams.count, false);
	loading->blocks = row_blocks_open(loading->arena, merged, loading->source, loading->target);
	error = error ?: job_share_out(job, send_next, loading);
	row_blocks_close(loading->blocks);
	job_begin_step(job, NULL, 0);
	if (error != NULL)
		return error_prefix(job->arena, error_copy(job->arena, error),
				    "%s is restored only in part; --merge goes on from there",
				    name);
	printf("%s: %s of rows\n", name, report_size(job->arena, (double)loading->sent_bytes));
	return NULL;
}

static struct error *
load_tables(struct job *job, const struct backup *backup, struct sstable_context *sstables,
	    struct reader *in)
{
	SCOPED(schema_release) const struct schema *schema = NULL;
	TRY(schema_read(job->arena, backup->plan.schema, NULL, &schema));
	while (reader_left(in) > 0) {
		SCOPED(arena_free) struct arena arena = {0};
		const struct table *source = schema_table_by_id(schema, reader_uuid(in));
		struct table_draft draft = table_draft_read(in, &arena);
		if (source == NULL || in->failed)
			break;
		SCOPED(table_release) const struct table *target = table_build(&draft);
		TRY(load_table(&(struct loading){job, backup, sstables, &arena, source, target}));
	}
	return reader_finished(in) ? NULL
				   : error_new(job->arena, ERROR_PROTOCOL,
					       "the node's list of tables is malformed");
}

struct error *
backup_restore(struct job *job, const struct backup *backup)
{
	struct arena *arena = job->arena;
	job_begin_step(job, "creating tables", 0);
	struct buffer order = buffer_in(arena);
	restore_order_write(&order,
			    &(struct restore_order){backup->plan.partitioner, backup->plan.schema,
						    job->selection, job->new_name, job->merges,
						    job->consistency == CONSISTENCY_COUNT,
						    backup->plan.began_at, job->revives});
	struct http_reply reply;
	TRY(http_call(arena, &job->node, "POST", "/restore/definitions", buffer_slice(&order),
		      &reply));
	job_begin_step(job, NULL, 0);
	struct reader in = reader_of(reply.body);
	note_vec notes = notes_read(&in, arena);
	vec_for_each(note, &notes)
		printf("Note: %s\n",
		       report_printable(arena, &(struct json){.kind = JSON_STRING,
							      .text = slice_of_string(*note)}));
	struct sstable_context sstables = {.cache.budget = CACHE_BYTES};
	struct error *error = load_tables(job, backup, &sstables, &in);
	cache_free(&sstables.cache);
	codecs_free(&sstables.codecs);
	return error;
}
