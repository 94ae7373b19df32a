/* export.c: a table into a file, which gets its name only once it is whole. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/transfer/file/csv_write.h"
#include "cli/transfer/job/checkpoint.h"
#include "cli/transfer/job/scan.h"
#include "cli/transfer/text/value_write.h"
#include "cli/transfer/transfer.h"

struct exporter {
	struct scan scan;
	struct shape shape;
	const struct transfer_options *options;
	bool is_json;
	const char *name; /* Of what is being written. */
	bool is_draft;
	FILE *file;
	struct slice writing;
	uint64_t bytes; /* Of the pages that the scan has settled. */
	struct checkpoint checkpoint;
};

static void
put_json_row(struct buffer *out, const struct shape *shape, const struct slice *row)
{
	for (size_t i = 0; i < shape->count; i++) {
		buffer_put_u8(out, i > 0 ? ',' : '{');
		json_put_string(out, slice_of_string(shape->columns[i].name));
		buffer_put_u8(out, ':');
		value_write_json(out, shape->columns[i].type, row[i]);
	}
	buffer_put_u8(out, '}');
}

static void
put_csv_row(struct buffer *out, const struct exporter *job, const struct slice *row,
	    struct buffer *scratch)
{
	for (size_t i = 0; i < job->shape.count; i++) {
		const struct type *type = job->shape.columns[i].type;
		if (i > 0)
			buffer_put_u8(out, ',');
		if (slice_is_null(row[i]) || type_is_text(type)) {
			csv_put_field(out, row[i], job->options->is_verbatim ? 0 : CSV_GUARDED);
		} else if (type_is_native(type)) {
			value_write(out, type, row[i]);
		} else {
			scratch->len = 0;
			value_write(scratch, type, row[i]);
			csv_put_field(out, buffer_slice(scratch), 0);
		}
	}
}

static struct error *
format_page(struct scan *scan, struct lane *lane, struct arena *arena, struct rows page,
	    struct buffer *out)
{
	(void)lane;
	const struct exporter *job = container_of(scan, struct exporter, scan);
	struct buffer scratch = buffer_in(arena);
	for (size_t i = 0; i < page.count; i++) {
		const struct slice *row = page.values + i * job->shape.count;
		if (job->is_json)
			put_json_row(out, &job->shape, row);
		else
			put_csv_row(out, job, row, &scratch);
		buffer_put_u8(out, '\n');
		fiber_maybe_yield();
	}
	return NULL;
}

static struct error *
write_out(void *arg, struct arena *arena)
{
	struct exporter *job = arg;
	struct slice bytes = job->writing;
	if (fwrite(bytes.ptr, 1, bytes.len, job->file) < bytes.len || fflush(job->file) != 0)
		return error_os(arena, errno, "cannot write %s", job->name);
	job->bytes += bytes.len;
	return NULL;
}

static struct error *
write_page(struct scan *scan, struct arena *arena, struct slice output)
{
	struct exporter *job = container_of(scan, struct exporter, scan);
	job->writing = output;
	return output.len > 0 ? off_core(arena, write_out, job) : NULL;
}

static struct error *
sync_file(void *arg, struct arena *arena)
{
	struct exporter *job = arg;
	if (fdatasync(fileno(job->file)) == 0)
		return NULL;
	return error_os(arena, errno, "cannot write %s", job->name);
}

static struct error *
save_progress(struct scan *scan, struct arena *arena, bool has_failed)
{
	struct exporter *job = container_of(scan, struct exporter, scan);
	if (!job->is_draft || !(has_failed || checkpoint_is_due(&job->checkpoint)))
		return NULL;
	struct error *error = off_core(arena, sync_file, job);
	if (error != NULL) {
		/* A second sync would succeed, and vouch for what is lost. */
		job->is_draft = false;
		return error;
	}
	struct buffer state = buffer_in(arena);
	buffer_put_varint(&state, job->bytes);
	scan_put_state(scan, &state);
	checkpoint_save(&job->checkpoint, buffer_slice(&state));
	return NULL;
}

/* Quotes around every name tell import that the formulas are guarded. */
static struct error *
write_header(struct exporter *job, struct arena *arena)
{
	struct buffer header = buffer_in(arena);
	for (size_t i = 0; i < job->shape.count; i++) {
		csv_put_field(&header, slice_of_string(job->shape.columns[i].name),
			      job->options->is_verbatim ? 0 : CSV_QUOTED | CSV_GUARDED);
		buffer_put_u8(&header, i + 1 < job->shape.count ? ',' : '\n');
	}
	return write_page(&job->scan, arena, buffer_slice(&header));
}

static struct error *
reopen_draft(struct exporter *job, struct arena *arena, struct reader *state)
{
	job->bytes = reader_varint(state);
	job->file = fopen(job->name, "r+e");
	if (job->file == NULL || fseeko(job->file, 0, SEEK_END) != 0)
		return error_os(arena, errno, "cannot open %s", job->name);
	off_t end = (off_t)job->bytes;
	if (ftello(job->file) < end)
		return error_invalid(arena, "%s has been cut short; start again without --resume",
				     job->name);
	if (ftruncate(fileno(job->file), end) != 0 || fseeko(job->file, end, SEEK_SET) != 0)
		return error_os(arena, errno, "cannot write %s", job->name);
	return NULL;
}

static struct error *
open_output(struct exporter *job, struct arena *arena, struct reader *state)
{
	const struct transfer_options *options = job->options;
	const char *path = options->path;
	bool is_stdout = strcmp(path, "-") == 0;
	struct stat status;
	bool exists = !is_stdout && lstat(path, &status) == 0;
	bool is_file = exists && stat(path, &status) == 0 && S_ISREG(status.st_mode);
	if (is_file && !options->overwrites)
		return error_invalid(arena, "%s exists; give --overwrite to replace it", path);
	/* A pipe, a device or a link is written where it is. */
	job->is_draft =
		!is_stdout && (!exists || (lstat(path, &status) == 0 && S_ISREG(status.st_mode)));
	job->name = is_stdout ? "the output" : path;
	if (job->is_draft) {
		job->name = arena_printf(arena, "%s.partial", path);
		job->checkpoint = (struct checkpoint){
			arena_printf(arena, "%s.progress", job->name),
			arena_printf(arena, "an export of %s (%s) at %s as %s", job->shape.name,
				     job->scan.selectors, options->host,
				     job->is_json	    ? "JSON"
				     : options->is_verbatim ? "verbatim CSV"
							    : "CSV")};
	}
	bool needs_free_name = job->is_draft && !options->resumes && !options->overwrites;
	if (needs_free_name && access(job->name, F_OK) == 0)
		return error_invalid(
			arena,
			"%s exists; give --resume to go on with it, or --overwrite to start again",
			job->name);
	TRY(checkpoint_begin(&job->checkpoint, arena, options->resumes, state));
	if (options->resumes)
		return reopen_draft(job, arena, state);
	job->file = is_stdout ? stdout : fopen(job->name, "we");
	/* It is no more open than the file that it replaces. */
	if (job->file == NULL || (job->is_draft && is_file &&
				  fchmod(fileno(job->file), status.st_mode & ACCESSPERMS) != 0))
		return error_os(arena, errno, "cannot write %s", job->name);
	return job->is_json ? NULL : write_header(job, arena);
}

static struct error *
publish(struct exporter *job, struct arena *arena)
{
	if (!job->is_draft)
		return NULL;
	TRY(sync_file(job, arena));
	if (!job->options->overwrites && access(job->options->path, F_OK) == 0)
		return error_invalid(arena, "%s was made meanwhile, so the export stays in %s",
				     job->options->path, job->name);
	if (rename(job->name, job->options->path) != 0)
		return error_os(arena, errno, "cannot rename %s", job->name);
	return NULL;
}

static struct error *
run_export(struct exporter *job, struct crew *crew, struct arena *arena)
{
	const struct table_name *name = job->options->tables.items;
	struct shape *shape = &job->shape;
	TRY(shape_load(&crew->lanes->sessions[SIDE_TARGET], arena, name->keyspace, name->table,
		       shape));
	struct scan *scan = &job->scan;
	*scan = (struct scan){shape,	   SIDE_TARGET, shape_names(shape, arena, shape->count),
			      format_page, write_page,	save_progress};
	struct reader state;
	TRY(open_output(job, arena, &state));
	struct error *error =
		scan_run(scan, crew, arena, shape->name, job->options->resumes ? &state : NULL)
			?: publish(job, arena);
	TRY(checkpoint_end(&job->checkpoint, arena, error));
	say("Exported %" PRIu64 " row%s of %s in %.1f s.", scan->meter.rows,
	    plural(scan->meter.rows), shape->name, scan->seconds);
	return NULL;
}

struct error *
export_table(struct arena *arena, const struct transfer_options *options, struct crew *crew,
	     bool *is_flawed)
{
	struct exporter job = {.options = options,
			       .is_json = options->layout.dialect.format == FORMAT_JSONL};
	struct error *error = run_export(&job, crew, arena);
	if (job.file != NULL && job.file != stdout)
		fclose(job.file);
	shape_free(&job.shape);
	*is_flawed = false;
	return error;
}
