/*
 * fuzz_sstable.c: the first byte picks a good file, and the rest are patches to its chunks. The
 * checksums are then made right again, so that the damage reaches the parsers and the streams.
 */
#include "storage/sstable/format.h"
#include "support/files_fixture.h"

enum {
	VARIANTS = COMPRESSION_DEFLATE + 1,
	CHUNKS_MAX = 1024,
};

struct chunks {
	uint64_t salt;
	size_t count;
	struct chunk {
		size_t offset;
		size_t length;
	} all[CHUNKS_MAX];
};

struct specimen {
	struct arena arena;
	const char *manifest_path;
	struct slice manifest;
	const char *path;
	struct slice bytes;
};

static struct specimen specimens[VARIANTS];

static struct reader
add_chunk(struct chunks *chunks, struct slice file, uint64_t offset, uint64_t length)
{
	if (chunks->count == CHUNKS_MAX || offset > file.len - CHECKSUM_BYTES ||
	    length > file.len - CHECKSUM_BYTES - offset)
		return reader_of(SLICE_EMPTY);
	chunks->all[chunks->count++] = (struct chunk){offset, length};
	return reader_of(slice_of(file.ptr + offset, length));
}

static void
add_listed_chunks(struct chunks *chunks, struct slice file, struct reader entries, bool are_pages)
{
	while (reader_left(&entries) > 0) {
		struct index_entry entry;
		index_entry_read(&entries, &entry);
		struct reader page = add_chunk(chunks, file, entry.offset, entry.stored_bytes);
		if (!are_pages || reader_left(&page) < PAGE_TRAILER_BYTES)
			continue;
		page.end -= PAGE_TRAILER_BYTES;
		reader_bytes(&page, (size_t)load_le32(page.end) * 64);
		add_listed_chunks(chunks, file, page, false);
	}
}

static void
find_chunks(struct chunks *chunks, struct slice file)
{
	chunks->count = 0;
	struct reader footer = add_chunk(chunks, file, file.len - SSTABLE_FOOTER_BYTES,
					 SSTABLE_FOOTER_BYTES - CHECKSUM_BYTES);
	uint64_t offset = reader_le64(&footer);
	struct reader root = add_chunk(chunks, file, offset, reader_le64(&footer));
	chunks->salt = reader_le64(&footer);
	sstable_facts_read(&root, &(struct sstable_facts){0});
	add_listed_chunks(chunks, file, root, true);
}

static void
patch(struct slice file, struct reader patches)
{
	static struct chunks chunks;
	uint8_t *bytes = (uint8_t *)file.ptr;
	find_chunks(&chunks, file);
	while (reader_left(&patches) >= 4) {
		struct chunk chunk = chunks.all[reader_u8(&patches) % chunks.count];
		size_t at = chunk.offset + reader_le16(&patches) % chunk.length;
		bytes[at] += reader_u8(&patches);
	}
	find_chunks(&chunks, file);
	for (const struct chunk *chunk = chunks.all; chunk < chunks.all + chunks.count; chunk++)
		store_le64(bytes + chunk->offset + chunk->length,
			   chunk_checksum(chunks.salt, chunk->offset,
					  slice_of(bytes + chunk->offset, chunk->length)));
}

/* Small partitions of every kind, then one that a range tombstone spans three blocks of. */
static void
make_specimen(void *arg)
{
	struct specimen *specimen = arg;
	SCOPED(fixture_free) struct files_fixture fixture;
	fixture_init(&fixture);
	struct arena *arena = &fixture.arena;
	fixture.table->storage.compression = (enum compression)(specimen - specimens);
	struct buffer image = buffer_in(arena);
	buffer_put(&image, history_generate(&fixture, 1, 1).batches[0].image);
	image_begin_partition(&image, numbered_partition(arena, HISTORY_PARTITIONS), NO_TOMBSTONE);
	struct buffer bounds[2] = {buffer_in(arena), buffer_in(arena)};
	bound_write(&bounds[0], (struct bound){NO_TOMBSTONE, {5, 5}});
	bound_write(&bounds[1], (struct bound){{5, 5}, NO_TOMBSTONE});
	image_add_fragment(&image, (struct fragment){POSITION_FIRST, buffer_slice(&bounds[0])});
	for (uint32_t row = 0; row < 60; row++)
		image_add_numbered_row(&image, row, row,
				       slice_of(arena_calloc(arena, 1, 600), 600));
	image_add_fragment(&image, (struct fragment){POSITION_LAST, buffer_slice(&bounds[1])});
	image_end_partition(&image);

	assert_ok(fixture_open(&fixture));
	assert_ok(fixture_flush(&fixture, buffer_slice(&image)));
	specimen->path =
		arena_strdup(&specimen->arena, fixture_paths(&fixture, ".sst").items[0].name);
	specimen->manifest_path =
		arena_strdup(&specimen->arena, fixture_paths(&fixture, ".manifest").items[0].name);
	assert_ok(disk_read_file(&specimen->arena, specimen->path, &specimen->bytes));
	assert_ok(disk_read_file(&specimen->arena, specimen->manifest_path, &specimen->manifest));
}

static struct error *
read_partition(struct files_fixture *fixture, uint32_t number, bool reversed)
{
	struct slice key = numbered_partition(&fixture->arena, number);
	SCOPED(stream_close)
	struct row_stream *stream =
		fixture_stream(fixture, &fixture->arena, (struct stream_scope){key, reversed});
	TRY(stream->ops->seek_partition(stream, key));
	if (slice_is_null(stream->partition))
		return NULL;
	TRY(stream->ops->seek(stream, numbered_position(&fixture->arena, 30, POSITION_ROW)));
	TRY(stream_rewind(stream));
	while (!slice_is_null(stream->fragment.position))
		TRY(stream->ops->next(stream));
	return NULL;
}

static void
check_outcome(const struct error *error, const struct specimen *specimen)
{
	ASSERT(error == NULL || strstr(error->message, specimen->path) != NULL);
}

static void
read_patched(void *arg)
{
	struct reader input = *(struct reader *)arg;
	const struct specimen *specimen = &specimens[reader_u8(&input) % VARIANTS];
	SCOPED(fixture_free) struct files_fixture fixture;
	fixture_init(&fixture);
	/* With no cache every block is on the heap, where overruns show. */
	fixture.config.memory_bytes = 0;
	fixture.facts.horizon = UINT64_MAX;
	struct slice file = arena_copy(&fixture.arena, specimen->bytes);
	patch(file, input);
	assert_ok(disk_make_directory(&fixture.arena, FIXTURE_DIRECTORY));
	assert_ok(disk_replace_file(&fixture.arena, specimen->path, file));
	assert_ok(disk_replace_file(&fixture.arena, specimen->manifest_path, specimen->manifest));

	struct error *error = fixture_open(&fixture);
	check_outcome(error, specimen);
	if (error != NULL)
		return;
	struct slice image;
	check_outcome(fixture_dump(&fixture, &image), specimen);
	for (uint32_t number = 0; number <= HISTORY_PARTITIONS; number += 12) {
		check_outcome(read_partition(&fixture, number, false), specimen);
		check_outcome(read_partition(&fixture, number, true), specimen);
	}
	/* What a compaction accepts, it must write so that it can be read. */
	fixture.table->storage.compression = COMPRESSION_NONE;
	error = table_files_compact(fixture.files, &fixture.arena);
	check_outcome(error != NULL ? error : fixture_dump(&fixture, &image), specimen);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < VARIANTS; i++) {
		if (specimens[i].path == NULL)
			simulate(1, 1, make_specimen, &specimens[i]);
	}
	struct reader input = reader_of(slice_of(data, size));
	simulate(1, 1, read_patched, &input);
	return 0;
}
