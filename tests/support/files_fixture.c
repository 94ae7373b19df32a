#include "support/files_fixture.h"

#include "row/reconcile.h"
#include "schema/draft.h"

enum {
	VALUE_COLUMN = 2,
	CHANGES_PER_BATCH = 150,
	LONG_AGO = 1000, /* Unix seconds. */
};

static struct purge_facts
facts_of(void *owner)
{
	return ((struct files_fixture *)owner)->facts;
}

void
fixture_init(struct files_fixture *fixture)
{
	*fixture = (struct files_fixture){
		.table = table_describe("test", "files", "k blob key, c blob asc, v blob"),
		.config = {FIXTURE_DIRECTORY, 4 * MIB, facts_of},
		.facts = {0, INT64_MAX},
	};
	fixture->table->storage.compaction_enabled = false;
}

void
fixture_free(struct files_fixture *fixture)
{
	fixture_close(fixture);
	table_unref(fixture->table);
	arena_free(&fixture->arena);
}

struct error *
fixture_open(struct files_fixture *fixture)
{
	fixture->shard = NULL;
	TRY(disk_make_directory(&fixture->arena, FIXTURE_DIRECTORY));
	TRY(shard_files_open(&fixture->arena, &fixture->config, &fixture->shard));
	fixture->files = table_files_attach(fixture->shard, fixture->table, fixture);
	shard_files_start(fixture->shard);
	return NULL;
}

void
fixture_close(struct files_fixture *fixture)
{
	if (fixture->shard != NULL)
		shard_files_close(fixture->shard);
	fixture->shard = NULL;
}

struct error *
fixture_flush(struct files_fixture *fixture, struct slice image)
{
	SCOPED(stream_close)
	struct row_stream *source = image_stream(&fixture->arena, image, false);
	return table_files_flush(fixture->files, &fixture->arena, source,
				 table_files_sequence(fixture->files) + 1);
}

struct row_stream *
fixture_stream(struct files_fixture *fixture, struct arena *arena, struct stream_scope scope)
{
	stream_vec streams = {0};
	table_files_open_streams(fixture->files, arena, scope, &streams);
	return stream_merge(arena, streams.items, streams.count, scope.reversed);
}

struct error *
fixture_dump(struct files_fixture *fixture, struct slice *image)
{
	struct buffer out = buffer_in(&fixture->arena);
	SCOPED(stream_close)
	struct row_stream *stream =
		fixture_stream(fixture, &fixture->arena, (struct stream_scope){0});
	TRY(stream->ops->seek_partition(stream, SLICE_EMPTY));
	while (!slice_is_null(stream->partition)) {
		image_begin_partition(&out, stream->partition, stream->partition_tombstone);
		TRY(stream_rewind(stream));
		while (!slice_is_null(stream->fragment.position)) {
			image_add_fragment(&out, stream->fragment);
			TRY(stream->ops->next(stream));
		}
		image_end_partition(&out);
		TRY(stream->ops->next_partition(stream));
	}
	*image = buffer_slice(&out);
	return NULL;
}

struct table_statistics
fixture_statistics(const struct files_fixture *fixture)
{
	struct table_statistics statistics = {0};
	table_files_add_statistics(fixture->files, &statistics);
	return statistics;
}

disk_listing
fixture_paths(struct files_fixture *fixture, const char *suffix)
{
	disk_listing all = {0};
	disk_listing found = {0};
	assert_ok(disk_list(&fixture->arena, FIXTURE_DIRECTORY, &all));
	vec_for_each(entry, &all) {
		const char *path =
			arena_printf(&fixture->arena, FIXTURE_DIRECTORY "/%s", entry->name);
		if (strcmp(path + strlen(path) - strlen(suffix), suffix) == 0)
			vec_push(&fixture->arena, &found, (struct disk_entry){path});
	}
	return found;
}

struct slice
numbered_partition(struct arena *arena, uint32_t number)
{
	uint8_t *bytes = arena_alloc(arena, 12);
	store_be32(bytes, number);
	store_be64(bytes + 4, prng_next(&(struct prng){number}));
	return slice_of(bytes, 12);
}

static struct slice
store_position(uint8_t bytes[6], uint32_t number, enum position_kind kind)
{
	bytes[0] = 0x40;
	store_be32(bytes + 1, number);
	bytes[5] = kind;
	return slice_of(bytes, 6);
}

struct slice
numbered_position(struct arena *arena, uint32_t number, enum position_kind kind)
{
	return store_position(arena_alloc(arena, 6), number, kind);
}

void
image_add_numbered_row(struct buffer *image, uint32_t number, int64_t timestamp, struct slice value)
{
	SCOPED(buffer_free) struct buffer body = {0};
	struct cell cell = {VALUE_COLUMN, CELL_VALUE, timestamp, .path = SLICE_EMPTY,
			    .value = value};
	row_encode(&body, &ROW_HEADER_EMPTY, &cell, 1);
	uint8_t position[6];
	image_add_fragment(image, (struct fragment){store_position(position, number, POSITION_ROW),
						    buffer_slice(&body)});
}

/* The latest write or delete of each row, and whether that left a value. */
struct model {
	int64_t latest[HISTORY_PARTITIONS][HISTORY_ROWS];
	bool has_value[HISTORY_PARTITIONS][HISTORY_ROWS];
};

static struct slice
value_for(struct arena *arena, int64_t timestamp)
{
	struct prng prng = {(uint64_t)timestamp};
	struct buffer value = buffer_in(arena);
	for (uint64_t words = prng_below(&prng, 40); words > 0; words--)
		buffer_put_le64(&value, prng_next(&prng) >> (timestamp % 2 ? 0 : 56));
	return buffer_slice(&value);
}

static void
add_change(struct mutation_builder *builder, struct prng *prng, struct model *model,
	   size_t partition, int64_t timestamp)
{
	struct arena *arena = builder->arena;
	struct tombstone tombstone = {timestamp, LONG_AGO};
	uint32_t first = (uint32_t)prng_below(prng, HISTORY_ROWS);
	uint32_t last = first;
	struct slice position = numbered_position(arena, first, POSITION_ROW);
	struct row_header header = ROW_HEADER_EMPTY;
	struct cell cell = {VALUE_COLUMN, CELL_VALUE, timestamp, .path = SLICE_EMPTY,
			    .value = value_for(arena, timestamp)};
	uint64_t choice = prng_below(prng, 40);
	if (choice == 0) {
		first = 0;
		last = HISTORY_ROWS - 1;
		mutation_delete_partition(builder, tombstone);
	} else if (choice < 4) {
		last += (uint32_t)prng_below(prng, HISTORY_ROWS - first);
		struct position_range range = {numbered_position(arena, first, POSITION_BEFORE),
					       numbered_position(arena, last, POSITION_AFTER)};
		mutation_delete_range(builder, range, tombstone);
	} else if (choice < 8) {
		header.deletion = tombstone;
		mutation_add_row(builder, position, &header, &cell, 0);
	} else {
		if (choice < 15) {
			cell.ttl = 60;
			cell.time = choice < 12 ? LONG_AGO : (int64_t)1 << 33;
		}
		mutation_add_row(builder, position, &header, &cell, 1);
	}
	for (uint32_t row = first; row <= last; row++) {
		if (timestamp > model->latest[partition][row]) {
			model->latest[partition][row] = timestamp;
			model->has_value[partition][row] = choice >= 12;
		}
	}
}

static void
generate_batch(struct files_fixture *fixture, struct prng *prng, struct model *model, size_t number,
	       struct history_batch *batch)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct buffer image = buffer_in(&fixture->arena);
	int64_t serial = (int64_t)number * CHANGES_PER_BATCH * 2;
	batch->min_timestamp_from_here = INT64_MAX;
	for (uint32_t partition = 0; partition < HISTORY_PARTITIONS; partition++) {
		struct mutation_builder builder = mutation_begin(
			&arena, fixture->table, numbered_partition(&arena, partition));
		uint64_t changes = prng_below(prng, 2 * CHANGES_PER_BATCH / HISTORY_PARTITIONS + 1);
		for (uint64_t i = 0; i < changes; i++) {
			/* The serial number keeps timestamps apart. */
			int64_t timestamp =
				(int64_t)(1 + number + prng_below(prng, 3)) << 24 | serial++;
			batch->min_timestamp_from_here =
				MIN(batch->min_timestamp_from_here, timestamp);
			add_change(&builder, prng, model, partition, timestamp);
		}
		if (changes > 0)
			buffer_put(&image, mutation_finish(&builder).image);
		for (size_t row = 0; row < HISTORY_ROWS; row++)
			batch->visible[partition][row] = model->has_value[partition][row]
								 ? model->latest[partition][row]
								 : 0;
	}
	batch->image = buffer_slice(&image);
}

struct history
history_generate(struct files_fixture *fixture, uint64_t seed, size_t count)
{
	struct history history = {count, arena_array(&fixture->arena, struct history_batch, count)};
	struct prng prng = {seed};
	struct model model = {0};
	for (size_t i = 0; i < count; i++)
		generate_batch(fixture, &prng, &model, i, &history.batches[i]);
	for (struct history_batch *batch = history.batches + count - 1; batch > history.batches;
	     batch--)
		batch[-1].min_timestamp_from_here =
			MIN(batch[-1].min_timestamp_from_here, batch->min_timestamp_from_here);
	return history;
}

struct error *
history_flush(struct files_fixture *fixture, const struct history *history)
{
	size_t next = table_files_sequence(fixture->files);
	fixture->facts.min_unflushed_timestamp = history->batches[next].min_timestamp_from_here;
	TRY(fixture_flush(fixture, history->batches[next].image));
	fixture->facts.min_unflushed_timestamp =
		next + 1 < history->count ? history->batches[next + 1].min_timestamp_from_here
					  : INT64_MAX;
	return NULL;
}

static void
read_visible(struct files_fixture *fixture, struct arena *arena, struct row_stream *stream,
	     int64_t visible[HISTORY_ROWS])
{
	struct row_scratch scratch = row_scratch_in(arena);
	assert_ok(stream_rewind(stream));
	while (!slice_is_null(stream->fragment.position)) {
		struct row_filter filter = {
			fixture->table, clock_wall_us() / 1000000,
			tombstone_max(stream->partition_tombstone, stream->range_tombstone),
			PURGE_NOTHING, true};
		bool live = false;
		struct slice body = SLICE_EMPTY;
		if (!position_is_bound(stream->fragment.position))
			body = row_apply_filter(&scratch, stream->fragment.body, &filter, &live);
		if (live) {
			struct row_reader row;
			struct cell cell;
			row_reader_open(&row, body);
			assert_true(row_reader_next(&row, &cell));
			assert_slice_equal(cell.value, value_for(arena, cell.timestamp));
			visible[load_be32(stream->fragment.position.ptr + 1)] = cell.timestamp;
		}
		assert_ok(stream->ops->next(stream));
	}
}

void
history_check(struct files_fixture *fixture, const struct history *history)
{
	static const struct history_batch nothing;
	size_t flushed = table_files_sequence(fixture->files);
	const struct history_batch *expected = flushed ? &history->batches[flushed - 1] : &nothing;
	SCOPED(arena_free) struct arena arena = {0};

	struct history_batch scanned = {0};
	SCOPED(stream_close)
	struct row_stream *scan = fixture_stream(fixture, &arena, (struct stream_scope){0});
	assert_ok(scan->ops->seek_partition(scan, SLICE_EMPTY));
	while (!slice_is_null(scan->partition)) {
		read_visible(fixture, &arena, scan,
			     scanned.visible[load_be32(scan->partition.ptr)]);
		assert_ok(scan->ops->next_partition(scan));
	}
	assert_memory_equal(scanned.visible, expected->visible, sizeof(scanned.visible));

	for (uint32_t i = (uint32_t)random_below(4); i < HISTORY_PARTITIONS; i += 4) {
		struct slice key = numbered_partition(&arena, i);
		int64_t visible[HISTORY_ROWS] = {0};
		SCOPED(stream_close)
		struct row_stream *point =
			fixture_stream(fixture, &arena, (struct stream_scope){key, i % 3 == 0});
		assert_ok(point->ops->seek_partition(point, key));
		if (slice_equal(point->partition, key))
			read_visible(fixture, &arena, point, visible);
		assert_memory_equal(visible, expected->visible[i], sizeof(visible));
	}
}
