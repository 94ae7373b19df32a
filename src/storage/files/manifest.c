#include "storage/files/manifest.h"

#include <inttypes.h>

#define MANIFEST_MAGIC SLICE_LITERAL("MANTOMAN")

enum {
	MANIFEST_VERSION = 1
};

struct slice
manifest_encode(struct arena *arena, const struct manifest *manifest)
{
	struct buffer out = buffer_in(arena);
	buffer_put(&out, MANIFEST_MAGIC);
	buffer_put_le32(&out, MANIFEST_VERSION);
	buffer_put(&out, uuid_slice(&manifest->table));
	buffer_put_varint(&out, manifest->generation);
	buffer_put_varint(&out, manifest->sequence);
	buffer_put_varint(&out, manifest->run_count);
	for (size_t i = 0; i < manifest->run_count; i++) {
		const struct manifest_run *run = &manifest->runs[i];
		buffer_put_sized(&out, run->floor);
		buffer_put_u8(&out, (uint8_t)run->label.level);
		buffer_put_u8(&out, (uint8_t)run->label.lane);
		buffer_put_varint(&out, run->count);
		for (size_t j = 0; j < run->count; j++) {
			buffer_put_varint(&out, run->files[j].number);
			buffer_put_le64(&out, run->files[j].salt);
			buffer_put_varint(&out, run->files[j].bytes);
		}
	}
	buffer_put_le64(&out, chunk_checksum(0, 0, buffer_slice(&out)));
	return buffer_slice(&out);
}

static void
read_run(struct reader *in, struct arena *arena, struct manifest_run *run)
{
	run->floor = reader_sized(in);
	run->label = (struct run_label){.level = reader_u8(in)};
	run->label.lane = reader_u8(in);
	run->count = reader_count(in);
	if (run->count == 0 || run->label.level >= COMPACTION_LEVELS ||
	    run->label.lane > LANE_OVERFLOW)
		reader_fail(in);
	run->files = arena_array(arena, struct sstable_id, run->count);
	for (size_t i = 0; i < run->count; i++) {
		run->files[i].number = reader_varint(in);
		run->files[i].salt = reader_le64(in);
		run->files[i].bytes = reader_varint(in);
	}
}

struct error *
manifest_decode(struct arena *arena, const char *path, struct slice bytes,
		struct manifest *manifest)
{
	struct slice body = slice_of(bytes.ptr, bytes.len - MIN(bytes.len, CHECKSUM_BYTES));
	struct reader in = reader_of(body);
	bool has_magic = slice_equal(reader_bytes(&in, MANIFEST_MAGIC.len), MANIFEST_MAGIC);
	uint32_t version = reader_le32(&in);
	if (!has_magic || in.failed)
		return error_corrupt(arena, "%s is damaged: no manifest header", path);
	if (version != MANIFEST_VERSION)
		return error_corrupt(arena,
				     "%s has format version %" PRIu32 ", and this Manto reads %d",
				     path, version, MANIFEST_VERSION);
	if (load_le64(body.ptr + body.len) != chunk_checksum(0, 0, body))
		return error_corrupt(arena, "%s is damaged: a wrong checksum", path);

	manifest->table = uuid_of_slice(reader_bytes(&in, sizeof(struct uuid)));
	manifest->generation = reader_varint(&in);
	manifest->sequence = reader_varint(&in);
	manifest->run_count = reader_count(&in);
	manifest->runs = arena_array(arena, struct manifest_run, manifest->run_count);
	for (size_t i = 0; i < manifest->run_count; i++)
		read_run(&in, arena, &manifest->runs[i]);
	if (!reader_finished(&in))
		return error_corrupt(arena, "%s is damaged: a malformed list of files", path);
	return NULL;
}

struct error *
manifest_read(struct arena *arena, const char *path, struct manifest *manifest)
{
	struct slice bytes;
	TRY(disk_read_file(arena, path, &bytes));
	return manifest_decode(arena, path, bytes, manifest);
}

static struct error *
write_synced(struct arena *arena, const char *path, struct slice bytes)
{
	SCOPED(file_release) struct file *file = NULL;
	TRY(file_open(arena, path, FILE_CREATE | FILE_TRUNCATE, &file));
	TRY(file_write(file, arena, 0, bytes));
	return file_sync(file, arena);
}

struct error *
manifest_write(struct arena *arena, const char *directory, const char *path,
	       const struct manifest *manifest, bool *in_doubt)
{
	const char *temporary = arena_printf(arena, "%s.tmp", path);
	*in_doubt = false;
	TRY(write_synced(arena, temporary, manifest_encode(arena, manifest)));
	if (manifest->run_count > 0)
		TRY(disk_sync_directory(arena, directory));
	*in_doubt = true;
	TRY(disk_rename(arena, temporary, path));
	return disk_sync_directory(arena, directory);
}
