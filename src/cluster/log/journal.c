#include "cluster/log/journal.h"

#include <xxhash.h>

#include "base/buffer.h"
#include "base/reader.h"
#include "runtime/runtime.h"

#define MAGIC SLICE_LITERAL("MANTOLOG")

enum {
	FORMAT_VERSION = 1,
	FILE_HEADER_BYTES = 32,
	CHECK_BYTES = 8,
	RECORD_HEADER_BYTES = CHECK_BYTES + 5,
	RESERVE_BYTES = 16 << 10,
};

static const char *
journal_path(const struct journal *journal, struct arena *arena)
{
	return arena_printf(arena, "%s/metadata.log", journal->directory);
}

static void
put_header(struct buffer *out, uint64_t salt, uint64_t durable)
{
	buffer_put(out, MAGIC);
	buffer_put_le32(out, FORMAT_VERSION);
	buffer_put_le64(out, salt);
	buffer_put_le64(out, durable);
	buffer_put_le32(out, (uint32_t)XXH3_64bits(out->data, out->len));
}

static void
put_record(struct buffer *out, uint64_t seed, struct journal_record record)
{
	size_t start = out->len;
	buffer_put_le64(out, 0);
	buffer_put_le32(out, (uint32_t)record.body.len);
	buffer_put_u8(out, record.kind);
	buffer_put(out, record.body);
	store_le64(out->data + start, XXH3_64bits_withSeed(out->data + start + CHECK_BYTES,
							   out->len - start - CHECK_BYTES, seed));
}

static bool
parse_record(struct slice contents, uint64_t salt, size_t offset, struct journal_record *record)
{
	struct reader in = reader_of(slice_skip(contents, offset));
	uint64_t check = reader_le64(&in);
	const uint8_t *checked = in.at;
	uint32_t length = reader_le32(&in);
	record->kind = reader_u8(&in);
	record->body = reader_bytes(&in, length);
	return !in.failed && record->kind != 0 &&
	       check == XXH3_64bits_withSeed(checked, (size_t)(in.at - checked), salt + offset);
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
	uint64_t durable = reader_le64(&in);
	uint32_t check = reader_le32(&in);
	if (in.failed || !has_magic ||
	    check != (uint32_t)XXH3_64bits(contents.ptr, FILE_HEADER_BYTES - 4))
		return error_corrupt(arena, "%s has a damaged header", path);
	if (version != FORMAT_VERSION)
		return error_corrupt(arena, "%s has format %u, and this program reads format %d",
				     path, version, FORMAT_VERSION);
	size_t end = FILE_HEADER_BYTES;
	for (struct journal_record record; parse_record(contents, journal->salt, end, &record);) {
		vec_push(arena, records, record);
		end += RECORD_HEADER_BYTES + record.body.len;
	}
	if (end < durable)
		return error_corrupt(arena, "%s is damaged at byte %zu", path, end);
	journal->end = end;
	journal->size = contents.len;
	return NULL;
}

struct error *
journal_read(struct arena *arena, const char *directory, journal_records *records)
{
	struct journal journal = {arena_strdup(arena, directory)};
	struct slice contents;
	TRY(disk_read_file(arena, journal_path(&journal, arena), &contents));
	return slice_is_null(contents) ? NULL : parse_file(&journal, arena, contents, records);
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
	put_record(&bytes, journal->salt + journal->end, record);
	TRY(file_write(journal->file, arena, journal->end, buffer_slice(&bytes)));
	journal->end += bytes.len;
	return file_sync(journal->file, arena);
}

static struct error *
vouch_for_records(struct journal *journal, struct arena *arena)
{
	struct buffer header = buffer_in(arena);
	put_header(&header, journal->salt, journal->end);
	TRY(file_write(journal->file, arena, 0, buffer_slice(&header)));
	return file_sync(journal->file, arena);
}

static struct error *
reserve_space(struct journal *journal, struct arena *arena, size_t body_bytes)
{
	uint64_t needed = journal->end + body_bytes + RECORD_HEADER_BYTES;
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
	/* The record is safe even if the header cannot be written. */
	if (error != NULL || vouch_for_records(journal, arena) != NULL)
		abandon_file(journal);
	return error;
}

static struct slice
format_file(struct arena *arena, struct journal *journal, const journal_records *records)
{
	struct buffer out = buffer_in(arena);
	journal->end = FILE_HEADER_BYTES;
	vec_for_each(record, records)
		journal->end += RECORD_HEADER_BYTES + record->body.len;
	/* The file gets its name only once it is synced. */
	put_header(&out, journal->salt, journal->end);
	vec_for_each(record, records)
		put_record(&out, journal->salt + out.len, *record);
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
	/* Never truncated: see disk_replace_file(). */
	TRY(disk_remove_tree(arena, temporary));
	TRY(file_open(arena, temporary, FILE_EXCLUSIVE, &file));
	TRY(file_write(file, arena, 0, contents));
	TRY(file_sync(file, arena));
	abandon_file(journal);
	TRY(disk_rename(arena, temporary, path));
	TRY(disk_sync_directory(arena, journal->directory));
	*journal = next;
	return file_open(arena, path, FILE_WRITE, &journal->file);
}
