#include "cluster/log/journal.h"

#include <xxhash.h>

#include "base/buffer.h"
#include "base/reader.h"
#include "runtime/runtime.h"

#define MAGIC SLICE_LITERAL("MANTOLOG")

enum {
	FORMAT_VERSION = 1,
	FILE_HEADER_BYTES = 24,
	RECORD_HEADER_BYTES = 25,
	RESERVE_BYTES = 16 << 10,
};

static const char *
journal_path(const struct journal *journal, struct arena *arena)
{
	return arena_printf(arena, "%s/metadata.log", journal->directory);
}

static void
put_record(struct buffer *out, uint64_t seed, uint64_t durable, struct journal_record record)
{
	uint8_t *header = buffer_extend(out, RECORD_HEADER_BYTES);
	store_le32(header + 4, (uint32_t)record.body.len);
	header[8] = record.kind;
	store_le64(header + 9, durable);
	store_le64(header + 17, XXH3_64bits_withSeed(record.body.ptr, record.body.len, seed));
	store_le32(header,
		   (uint32_t)XXH3_64bits_withSeed(header + 4, RECORD_HEADER_BYTES - 4, seed));
	buffer_put(out, record.body);
}

static bool
parse_record(struct slice contents, uint64_t salt, size_t offset, struct journal_record *record,
	     uint64_t *durable)
{
	struct reader in = reader_of(slice_skip(contents, offset));
	uint32_t check = reader_le32(&in), length = reader_le32(&in);
	record->kind = reader_u8(&in);
	*durable = reader_le64(&in);
	uint64_t body_check = reader_le64(&in), seed = salt + offset;
	record->body = reader_bytes(&in, length);
	return !in.failed && body_check != 0 &&
	       check == (uint32_t)XXH3_64bits_withSeed(contents.ptr + offset + 4,
						       RECORD_HEADER_BYTES - 4, seed) &&
	       body_check == XXH3_64bits_withSeed(record->body.ptr, record->body.len, seed);
}

static struct error *
parse_file(struct journal *journal, struct arena *arena, struct slice contents,
	   journal_records *records)
{
	const char *path = journal_path(journal, arena);
	struct reader in = reader_of(contents);
	bool has_magic = slice_equal(reader_bytes(&in, MAGIC.len), MAGIC);
	uint32_t version = reader_le32(&in);
	journal->salt = reader_le64(&in);
	uint32_t check = reader_le32(&in);
	if (in.failed || !has_magic ||
	    check != (uint32_t)XXH3_64bits(contents.ptr, FILE_HEADER_BYTES - 4))
		return error_corrupt(arena, "%s has a damaged header", path);
	if (version != FORMAT_VERSION)
		return error_corrupt(arena, "%s has format %u, and this program reads format %d",
				     path, version, FORMAT_VERSION);
	struct journal_record record;
	uint64_t durable;
	size_t end = FILE_HEADER_BYTES;
	while (parse_record(contents, journal->salt, end, &record, &durable)) {
		if (record.kind != 0)
			vec_push(arena, records, record);
		end += RECORD_HEADER_BYTES + record.body.len;
	}
	bool is_damaged = records->count == 0;
	for (size_t at = end + 1; at < contents.len && !is_damaged; at++)
		is_damaged = parse_record(contents, journal->salt, at, &record, &durable) &&
			     durable > end;
	if (is_damaged)
		return error_corrupt(arena, "%s is damaged at byte %zu", path, end);
	journal->end = end;
	journal->size = contents.len;
	return NULL;
}

static bool
is_zero(struct slice bytes)
{
	for (size_t i = 0; i < bytes.len; i++)
		if (bytes.ptr[i] != 0)
			return false;
	return true;
}

struct error *
journal_open(struct journal *journal, struct arena *arena, const char *directory,
	     journal_records *records)
{
	*journal = (struct journal){xstrdup(directory)};
	TRY(disk_make_directory(arena, directory));
	struct slice contents;
	TRY(disk_read_file(arena, journal_path(journal, arena), &contents));
	if (slice_is_null(contents))
		return NULL;
	TRY(parse_file(journal, arena, contents, records));
	if (!is_zero(slice_skip(contents, journal->end))) {
		RARE_PATH("metadata log: torn tail");
		memset((uint8_t *)contents.ptr + journal->end, 0, contents.len - journal->end);
	}
	/*
	 * What was read may be in the page cache alone: after kill -9, or marked clean by a sync
	 * that failed. Writing it again makes it safe to act on.
	 */
	TRY(file_open(arena, journal_path(journal, arena), FILE_WRITE, &journal->file));
	TRY(file_write(journal->file, arena, 0, contents));
	TRY(file_sync(journal->file, arena));
	journal->durable = journal->end;
	return disk_sync_directory(arena, directory);
}

void
journal_close(struct journal *journal)
{
	file_close(journal->file);
	free(journal->directory);
}

static void
abandon_file(struct journal *journal)
{
	file_close(journal->file);
	journal->file = NULL;
}

static struct error *
write_record(struct journal *journal, struct arena *arena, struct journal_record record)
{
	struct buffer bytes = buffer_in(arena);
	put_record(&bytes, journal->salt + journal->end, journal->durable, record);
	TRY(file_write(journal->file, arena, journal->end, buffer_slice(&bytes)));
	journal->end += bytes.len;
	return NULL;
}

static struct error *
reserve_space(struct journal *journal, struct arena *arena, size_t body_bytes)
{
	uint64_t needed = journal->end + body_bytes + 2 * (uint64_t)RECORD_HEADER_BYTES;
	if (needed + RESERVE_BYTES <= journal->size)
		return NULL;
	uint64_t size = needed + 2 * (uint64_t)RESERVE_BYTES;
	struct error *error = file_allocate(journal->file, arena, size);
	if (error == NULL)
		journal->size = size;
	return needed <= journal->size ? NULL : error;
}

struct error *
journal_append(struct journal *journal, struct arena *arena, struct journal_record record)
{
	TRY(reserve_space(journal, arena, record.body.len));
	struct error *error = write_record(journal, arena, record);
	if (error == NULL)
		error = file_sync(journal->file, arena);
	if (error != NULL) {
		abandon_file(journal);
		return error;
	}
	journal->durable = journal->end;
	/* The record is safe even if the one that vouches for it cannot be written. */
	if (write_record(journal, arena, (struct journal_record){0}) != NULL)
		abandon_file(journal);
	return NULL;
}

static struct slice
format_file(struct arena *arena, struct journal *journal, const journal_records *records)
{
	struct buffer out = buffer_in(arena);
	buffer_put(&out, MAGIC);
	buffer_put_le32(&out, FORMAT_VERSION);
	buffer_put_le64(&out, journal->salt);
	buffer_put_le32(&out, (uint32_t)XXH3_64bits(out.data, out.len));
	/* The file gets its name only once it is synced, so each record vouches for those before.
	 */
	vec_for_each(record, records)
		put_record(&out, journal->salt + out.len, out.len, *record);
	put_record(&out, journal->salt + out.len, out.len, (struct journal_record){0});
	journal->end = journal->durable = out.len;
	memset(buffer_extend(&out, 2 * (size_t)RESERVE_BYTES), 0, 2 * (size_t)RESERVE_BYTES);
	journal->size = out.len;
	return buffer_slice(&out);
}

struct error *
journal_replace(struct journal *journal, struct arena *arena, const journal_records *records)
{
	const char *path = journal_path(journal, arena);
	const char *temporary = arena_printf(arena, "%s.tmp", path);
	struct journal next = {journal->directory, .salt = random_u64()};
	struct slice contents = format_file(arena, &next, records);
	SCOPED(file_release) struct file *file = NULL;
	TRY(file_open(arena, temporary, FILE_CREATE | FILE_TRUNCATE, &file));
	TRY(file_write(file, arena, 0, contents));
	TRY(file_sync(file, arena));
	abandon_file(journal);
	TRY(disk_rename(arena, temporary, path));
	TRY(disk_sync_directory(arena, journal->directory));
	*journal = next;
	return file_open(arena, path, FILE_WRITE, &journal->file);
}
