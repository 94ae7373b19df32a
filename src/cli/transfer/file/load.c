/*
 * load.c: a file into a table. Lanes take chunks of records in turn, convert and write them side by
 * side, and give them timestamps and settle them in the file's order, so that the last row wins and
 * one place in the file says what has been done.
 */
#include <inttypes.h>
#include <sys/stat.h>

#include "cli/transfer/file/convert.h"
#include "cli/transfer/file/insert.h"
#include "cli/transfer/file/rejects.h"
#include "cli/transfer/job/checkpoint.h"
#include "cli/transfer/job/meter.h"
#include "cli/transfer/transfer.h"

#define CHUNK_BYTES MIB

enum {
	CHUNK_RECORDS = 1024,
	CHUNK_VALUES = 32768,
	HOPELESS_REJECTS = 1000, /* With no row loaded. */
};

struct load {
	struct crew *crew;
	struct shape shape;
	struct file_layout layout;
	struct converter converter;
	struct inserter writer;

	struct mutex reading;
	struct lines lines;
	struct splitter splitter;
	bool is_unreadable;
	uint64_t chunks_taken;

	struct wait_queue turns;
	uint64_t chunks_stamped;
	int64_t next_timestamp;
	uint64_t chunks_settled;
	bool has_failed;
	struct file_place settled;
	struct rejects rejects;
	uint64_t earlier_rejects; /* Before it was resumed. */
	struct checkpoint checkpoint;
	struct meter meter;
};

struct chunk {
	struct load *load;
	uint64_t number;
	struct record *records; /* None at the end. */
	size_t count;
	struct file_place end;
	uint64_t bytes_read;

	const char **causes; /* Of those that are rejected. */
	struct timed_rows converted;
	int64_t timestamp;
	bool has_failed;
};

static struct error *
read_chunk(void *arg, struct arena *arena)
{
	struct chunk *chunk = arg;
	struct load *load = chunk->load;
	size_t most = MIN((size_t)CHUNK_RECORDS, CHUNK_VALUES / load->shape.count + 1);
	chunk->records = arena_alloc(arena, most * sizeof(*chunk->records));
	for (size_t bytes = 0; chunk->count < most && bytes < CHUNK_BYTES &&
			       (chunk->count == 0 || !lines_may_wait(&load->lines));) {
		struct record *record = &chunk->records[chunk->count];
		TRY(splitter_next(&load->splitter, &load->lines, arena, record));
		if (record->line == 0)
			break;
		bytes += record->bytes;
		chunk->count += !record_is_empty(record);
	}
	chunk->end = load->lines.place;
	chunk->bytes_read = load->lines.bytes_read;
	return NULL;
}

static struct error *
take_chunk(void *arg, struct arena *arena)
{
	struct chunk *chunk = arg;
	struct load *load = chunk->load;
	SCOPED(mutex_release) struct mutex *held = mutex_lock(&load->reading);
	chunk->number = load->chunks_taken++;
	if (load->has_failed || load->is_unreadable)
		return NULL;
	struct error *error = off_core(arena, read_chunk, chunk);
	load->is_unreadable = error != NULL;
	return error;
}

static void
convert_chunk(struct chunk *chunk, struct arena *arena)
{
	struct load *load = chunk->load;
	chunk->causes = arena_array(arena, const char *, chunk->count);
	struct rows rows = convert_records(&load->converter, arena, chunk->records, chunk->count,
					   chunk->causes);
	chunk->converted = inserter_time(&load->writer, arena, rows);
}

/* On core 0, for every chunk that was taken. */
static void
stamp_chunk(void *arg)
{
	struct chunk *chunk = arg;
	struct load *load = chunk->load;
	while (load->chunks_stamped != chunk->number)
		wait_queue_wait(&load->turns);
	chunk->timestamp = MAX(load->next_timestamp, clock_wall_us());
	load->next_timestamp = chunk->timestamp + chunk->converted.span;
	load->chunks_stamped++;
	wait_queue_wake_all(&load->turns);
}

static struct error *
write_chunk(struct chunk *chunk, struct session *session, struct arena *arena)
{
	const char **refusals = arena_array(arena, const char *, chunk->converted.rows.count);
	TRY(inserter_write(&chunk->load->writer, session, arena, chunk->converted, chunk->timestamp,
			   refusals));
	for (size_t i = 0; i < chunk->count; i++)
		chunk->causes[i] = chunk->causes[i] ?: *refusals++;
	return NULL;
}

static struct error *
save_progress(struct load *load, struct arena *arena)
{
	TRY(rejects_sync(&load->rejects, arena));
	struct buffer state = buffer_in(arena);
	buffer_put_varint(&state, load->settled.line);
	buffer_put_varint(&state, load->settled.hash);
	buffer_put_varint(&state, load->meter.rows);
	buffer_put_varint(&state, load->earlier_rejects + load->rejects.count);
	checkpoint_save(&load->checkpoint, buffer_slice(&state));
	return NULL;
}

static struct error *
record_chunk(struct load *load, struct arena *arena, const struct chunk *chunk)
{
	size_t loaded = 0;
	for (size_t i = 0; i < chunk->count; i++) {
		if (chunk->causes[i] != NULL)
			TRY(rejects_add(&load->rejects, arena, &chunk->records[i],
					chunk->causes[i]));
		loaded += chunk->causes[i] == NULL;
	}
	load->meter.rows += loaded;
	load->settled = chunk->end;
	if (load->lines.size > 0)
		load->meter.fraction = (double)chunk->bytes_read / (double)load->lines.size;
	if (load->meter.rows == 0 && load->rejects.count >= HOPELESS_REJECTS)
		return error_invalid(arena, "stopped, as none of the first %" PRIu64 " rows loads",
				     load->rejects.count);
	return checkpoint_is_due(&load->checkpoint) ? save_progress(load, arena) : NULL;
}

static struct error *
settle_chunk(void *arg, struct arena *arena)
{
	const struct chunk *chunk = arg;
	struct load *load = chunk->load;
	while (load->chunks_settled != chunk->number && !load->has_failed)
		wait_queue_wait(&load->turns);
	struct error *error = NULL;
	if (!load->has_failed && !chunk->has_failed && chunk->count > 0)
		error = record_chunk(load, arena, chunk);
	load->has_failed |= chunk->has_failed || error != NULL;
	load->chunks_settled++;
	wait_queue_wake_all(&load->turns);
	return error;
}

static struct error *
load_in_lane(struct lane *lane, struct arena *arena, void *job)
{
	struct load *load = job;
	if (load->shape.is_counter && lane != load->crew->lanes)
		return NULL;
	for (;;) {
		arena_reset(arena);
		struct chunk chunk = {load};
		struct error *error = on_core_0(arena, take_chunk, &chunk);
		if (error == NULL)
			convert_chunk(&chunk, arena);
		core_call(0, stamp_chunk, &chunk);
		error = error ?: write_chunk(&chunk, &lane->sessions[SIDE_TARGET], arena);
		chunk.has_failed = error != NULL;
		TRY(on_core_0(arena, settle_chunk, &chunk));
		if (error != NULL || chunk.count == 0)
			return error;
	}
}

static struct error *
skip_what_is_loaded(struct load *load, struct arena *arena, struct reader *state)
{
	load->settled.line = reader_varint(state);
	load->settled.hash = reader_varint(state);
	load->meter.rows = reader_varint(state);
	load->earlier_rejects = reader_varint(state);
	struct lines *lines = &load->lines;
	for (struct slice line = SLICE_EMPTY;
	     !slice_is_null(line) && lines->place.line < load->settled.line;)
		TRY(lines_next(lines, arena, &line));
	if (lines->place.hash != load->settled.hash)
		return error_invalid(arena,
				     "the first %" PRIu64 " lines of %s are not those that were "
				     "loaded; start again without --resume",
				     load->settled.line, lines->name);
	say("going on after line %" PRIu64, load->settled.line);
	clock_refresh();
	return NULL;
}

/* The files that an import makes are named after its input, and lie in the working directory. */
static const char *
name_stem(struct arena *arena, const struct transfer_options *options)
{
	const struct table_name *name = options->tables.items;
	if (strcmp(options->path, "-") == 0)
		return arena_printf(arena, "%s.%s", name->keyspace, name->table);
	return basename(options->path);
}

static struct error *
begin_load(struct load *load, struct arena *arena, const struct transfer_options *options)
{
	struct session *session = &load->crew->lanes->sessions[SIDE_TARGET];
	const struct table_name *name = options->tables.items;
	struct reading trial = {arena, options->spelling};
	struct slice value;
	if (value_read(&trial, type_native(TYPE_TIMESTAMP), SLICE_LITERAL("2000-01-01"), &value))
		return error_invalid(arena, "--time-zone: %s is neither an offset nor a known zone",
				     options->spelling.time_zone);
	TRY(shape_load(session, arena, name->keyspace, name->table, &load->shape));
	TRY(inserter_prepare(session, arena, &load->shape, &load->writer));
	TRY(file_layout_read(arena, &load->lines, &load->shape, &options->layout, &load->layout));
	clock_refresh();
	load->splitter.dialect = load->layout.dialect;
	load->converter =
		(struct converter){&load->layout, options->spelling, options->skips_nulls};
	converter_open(&load->converter);

	const char *stem = name_stem(arena, options);
	load->rejects = (struct rejects){&load->layout, &load->lines,
					 arena_printf(arena, "%s.rejects", stem)};
	/* Those two read even lines without a backslash otherwise than CSV does. */
	enum file_format format = load->layout.dialect.format;
	load->checkpoint = (struct checkpoint){
		arena_printf(arena, "%s.progress", stem),
		arena_printf(arena, "an import into %s at %s%s", load->shape.name, options->host,
			     format == FORMAT_POSTGRES ? " with --format postgres"
			     : format == FORMAT_CQLSH  ? " with --format cqlsh"
						       : "")};
	struct reader state;
	TRY(checkpoint_begin(&load->checkpoint, arena, options->resumes, &state));
	return options->resumes ? skip_what_is_loaded(load, arena, &state) : NULL;
}

static void
report(const struct load *load, double seconds)
{
	uint64_t rows = load->meter.rows, rejected = load->rejects.count;
	if (load->converter.has_dropped_digits)
		say("Timestamps hold milliseconds, so finer digits were dropped%s.",
		    load->converter.has_dropped_key_digits ? ". Some are part of the key: compare "
							     "the table's count with the file's"
							   : "");
	say("Loaded %" PRIu64 " row%s into %s in %.1f s.", rows, plural(rows), load->shape.name,
	    seconds);
	if (load->earlier_rejects > 0)
		say("Rejected %" PRIu64 " row%s before it was resumed: see %s.*",
		    load->earlier_rejects, plural(load->earlier_rejects), load->rejects.stem);
	if (rejected > 0)
		say("Rejected %" PRIu64 " row%s. Mend %s and import it.", rejected,
		    plural(rejected), load->rejects.path);
}

static struct error *
run_load(struct load *load, struct arena *arena)
{
	load->meter.label = load->shape.name;
	load->meter.fraction = load->lines.size > 0
				       ? (double)load->lines.bytes_read / (double)load->lines.size
				       : -1;
	meter_start(&load->meter);
	struct error *error = crew_run(load->crew, arena, load_in_lane, load);
	/* Whatever is written after this import must win over it. */
	if (error == NULL && load->next_timestamp > clock_wall_us())
		fiber_sleep((uint64_t)(load->next_timestamp - clock_wall_us()) * MICROSECOND);
	report(load, meter_stop(&load->meter));
	struct error *unsaved = error != NULL && load->meter.rows > 0
					? save_progress(load, arena)
					: rejects_sync(&load->rejects, arena);
	return checkpoint_end(&load->checkpoint, arena, error ?: unsaved);
}

struct error *
load_file(struct arena *arena, const struct transfer_options *options, struct crew *crew,
	  bool *is_flawed)
{
	/* Its rejects file has rows of the input, which may be for few eyes. */
	umask(S_IRWXG | S_IRWXO);
	struct load load = {crew};
	struct error *error = lines_open(arena, options->path, options->encoding, &load.lines)
				      ?: begin_load(&load, arena, options)
					 ?: run_load(&load, arena);
	*is_flawed = load.earlier_rejects + load.rejects.count > 0;
	rejects_close(&load.rejects);
	converter_close(&load.converter);
	splitter_close(&load.splitter);
	lines_close(&load.lines);
	shape_free(&load.shape);
	return error;
}
