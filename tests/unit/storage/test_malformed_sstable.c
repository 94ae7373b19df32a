/* Files whose checksums are right and whose contents are not, as a faulty writer would leave. */
#include "row/read.h"
#include "storage/sstable/run_stream.h"
#include "support/files_fixture.h"

#define ALTERED_PATH "/altered.sst"

struct chunk {
	uint64_t offset;
	uint64_t bytes;
};

struct trial {
	struct files_fixture fixture;
	struct sstable_context context;
	struct sstable_id id;
	struct slice file;
	VEC(struct chunk) chunks;
	struct buffer *complaints;
};

/* Two small partitions about one that takes several blocks, some under a range tombstone. */
static struct slice
make_image(struct arena *arena)
{
	struct buffer image = buffer_in(arena), opens = image, closes = image;
	bound_write(&opens, (struct bound){NO_TOMBSTONE, {5, 5}});
	bound_write(&closes, (struct bound){{5, 5}, NO_TOMBSTONE});
	for (uint32_t partition = 0; partition < 3; partition++) {
		image_begin_partition(&image, numbered_partition(arena, partition), NO_TOMBSTONE);
		for (uint32_t row = 0; row < (partition == 1 ? 18 : 1); row++) {
			if (row == 2 || row == 16)
				image_add_fragment(
					&image,
					(struct fragment){
						numbered_position(arena, row, POSITION_BEFORE),
						buffer_slice(row == 2 ? &opens : &closes)});
			image_add_numbered_row(&image, row, 1, SLICE_EMPTY);
		}
		image_end_partition(&image);
	}
	return buffer_slice(&image);
}

static void
list_chunks(struct trial *trial, const struct index *index)
{
	for (uint32_t at = 0; at < index_count(index); at++) {
		struct index_entry entry;
		index_entry_at(index, at, &entry);
		vec_push(&trial->fixture.arena, &trial->chunks,
			 (struct chunk){entry.offset, entry.stored_bytes});
	}
}

static void
write_sound_file(struct trial *trial)
{
	struct files_fixture *fixture = &trial->fixture;
	struct arena *arena = &fixture->arena;
	assert_ok(disk_remove_tree(arena, FIXTURE_DIRECTORY));
	fixture->table->storage.chunk_bytes = 40;
	assert_ok(fixture_open(fixture));
	assert_ok(fixture_flush(fixture, make_image(arena)));
	fixture_close(fixture);
	const char *path = fixture_paths(fixture, ".sst").items[0].name;
	assert_ok(disk_read_file(arena, path, &trial->file));

	uint64_t footer_at = trial->file.len - SSTABLE_FOOTER_BYTES;
	const uint8_t *footer = trial->file.ptr + footer_at;
	trial->id = (struct sstable_id){1, load_le64(footer + 16), trial->file.len};
	vec_push(arena, &trial->chunks,
		 (struct chunk){footer_at, SSTABLE_FOOTER_BYTES - CHECKSUM_BYTES});
	vec_push(arena, &trial->chunks, (struct chunk){load_le64(footer), load_le64(footer + 8)});

	struct sstable *sstable;
	struct index *page;
	SCOPED(read_window_free) struct read_window window = {0};
	assert_ok(sstable_open(&trial->context, arena, path, trial->id, &sstable));
	assert_ok(sstable_page(sstable, 0, &(struct load){arena, &window, CACHE_NEVER}, &page));
	list_chunks(trial, sstable->root);
	list_chunks(trial, page);
	cache_unpin(&page->cached);
	sstable_unref(sstable);
}

/* Whatever a stream does show is in order. */
static struct error *
walk(struct arena *arena, struct row_stream *stream)
{
	struct slice partition = SLICE_EMPTY;
	TRY(stream->ops->seek_partition(stream, SLICE_EMPTY));
	while (!slice_is_null(stream->partition)) {
		assert_true(slice_compare(partition, stream->partition) < 0);
		partition = arena_copy(arena, stream->partition);
		TRY(stream_rewind(stream));
		for (struct slice last = SLICE_NULL; !slice_is_null(stream->fragment.position);) {
			assert_true(slice_is_null(last) ||
				    stream_compare(stream, last, stream->fragment.position) < 0);
			last = arena_copy(arena, stream->fragment.position);
			TRY(stream->ops->next(stream));
		}
		TRY(stream->ops->next_partition(stream));
	}
	return NULL;
}

static struct error *
read_one_way(struct trial *trial, struct arena *arena, struct run *run, bool reversed)
{
	SCOPED(stream_close) struct row_stream *stream = run_stream_for_scan(run, arena, reversed);
	TRY(walk(arena, stream));
	struct read_command command = {
		.now = 10,
		.keys = KEY_RANGE_ALL,
		.ranges = &POSITION_RANGE_ALL,
		.range_count = 1,
		.reversed = reversed,
		.row_limit = READ_NO_LIMIT,
		.partition_row_limit = READ_NO_LIMIT,
		.byte_limit = READ_NO_LIMIT,
	};
	return read_execute(arena, stream, trial->fixture.table, &command, NULL,
			    &(struct read_result){0});
}

static void
note(struct trial *trial, const struct error *error)
{
	if (error == NULL)
		return;
	assert_error(error, ERROR_SERVER, ALTERED_PATH " is damaged: ");
	buffer_put_string(trial->complaints, error->message);
}

static void
read_altered(struct trial *trial, struct chunk chunk, uint64_t at, uint8_t change)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct slice altered = arena_copy(&arena, trial->file);
	uint8_t *bytes = (uint8_t *)altered.ptr + chunk.offset;
	bytes[at] ^= change;
	store_le64(bytes + chunk.bytes,
		   chunk_checksum(trial->id.salt, chunk.offset, slice_of(bytes, chunk.bytes)));
	assert_ok(disk_replace_file(&arena, ALTERED_PATH, altered));

	struct sstable *sstable;
	struct error *error =
		sstable_open(&trial->context, &arena, ALTERED_PATH, trial->id, &sstable);
	note(trial, error);
	if (error != NULL)
		return;
	struct run *run = run_new(&sstable, 1, SLICE_EMPTY);
	sstable_unref(sstable);
	note(trial, read_one_way(trial, &arena, run, false));
	note(trial, read_one_way(trial, &arena, run, true));
	run_unref(run);
}

static void
alter_each_byte(enum compression compression, struct buffer *complaints)
{
	struct trial trial = {.complaints = complaints};
	fixture_init(&trial.fixture);
	trial.fixture.table->storage.compression = compression;
	write_sound_file(&trial);
	size_t before = complaints->len;
	read_altered(&trial, trial.chunks.items[0], 0, 0);
	assert_int_equal(complaints->len, before);

	vec_for_each(chunk, &trial.chunks) {
		for (uint64_t at = 0; at < chunk->bytes; at++) {
			read_altered(&trial, *chunk, at, 0x01);
			read_altered(&trial, *chunk, at, 0x82);
		}
	}
	cache_free(&trial.context.cache);
	codecs_free(&trial.context.codecs);
	fixture_free(&trial.fixture);
}

FIBER_TEST(no_altered_byte_gets_past_the_checks_that_reads_rely_on)
{
	SCOPED(buffer_free) struct buffer complaints = {0};
	alter_each_byte(COMPRESSION_NONE, &complaints);
	alter_each_byte(COMPRESSION_LZ4, &complaints);
	static const char *const expected[] = {
		"a malformed footer",	       "a malformed root",    "a malformed page",
		"a malformed block",	       "bad compressed data", "a chunk beyond its end",
		"a range tombstone cut short",
	};
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		if (strstr(buffer_string(&complaints), expected[i]) == NULL)
			fail_msg("no file had %s", expected[i]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_altered_byte_gets_past_the_checks_that_reads_rely_on),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
