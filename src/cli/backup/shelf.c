#include "cli/backup/shelf.h"

#include <inttypes.h>

#include "replica/sealed_file.h"

#define BACKUP_PREFIX "backup-"
#define READ_BYTES MIB

const char *
shelf_files_path(struct arena *arena, const char *shelf)
{
	return arena_printf(arena, "%s/files", shelf);
}

static const char *
name_of(struct arena *arena, const struct shelved_file *file)
{
	return arena_printf(arena, "%016" PRIx64 "-%016" PRIx64 ".sst", file->salt, file->hash);
}

const char *
shelf_file_path(struct arena *arena, const char *shelf, const struct shelved_file *file)
{
	return arena_printf(arena, "%s/%s", shelf_files_path(arena, shelf), name_of(arena, file));
}

bool
shelf_parse_name(const char *name, struct shelved_file *file)
{
	SCOPED(arena_free) struct arena arena = {0};
	char *end;
	*file = (struct shelved_file){.salt = strtoull(name, &end, 16)};
	file->hash = *end == '-' ? strtoull(end + 1, NULL, 16) : 0;
	return strcmp(name, name_of(&arena, file)) == 0;
}

static const char *
backup_path(struct arena *arena, const char *shelf, uint64_t number)
{
	return arena_printf(arena, "%s/" BACKUP_PREFIX "%" PRIu64, shelf, number);
}

/* Also for a shelved_file, which begins with its salt. */
static int
compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct error *
shelf_list(struct arena *arena, const char *shelf, number_vec *numbers)
{
	disk_listing entries;
	TRY(disk_list(arena, shelf, &entries));
	*numbers = (number_vec){0};
	vec_for_each(entry, &entries) {
		const char *digits = entry->name + strcspn(entry->name, "123456789");
		uint64_t number = strtoull(digits, NULL, 10);
		if (number > 0 &&
		    strcmp(entry->name, arena_printf(arena, BACKUP_PREFIX "%" PRIu64, number)) == 0)
			vec_push(arena, numbers, number);
	}
	if (numbers->count > 1)
		qsort(numbers->items, numbers->count, sizeof(uint64_t), compare_numbers);
	return NULL;
}

void
backup_list_files(struct backup *backup, struct arena *arena)
{
	SCOPED(hash_map_free) struct hash_map seen = {0};
	vec_for_each(part, &backup->plan.parts) {
		for (size_t i = 0; i < part->files.run_count; i++) {
			for (size_t j = 0; j < part->files.runs[i].count; j++) {
				struct sstable_id *id = &part->files.runs[i].files[j];
				if (!hash_map_put(&seen, slice_of(&id->salt, sizeof(id->salt)), id))
					vec_push(arena, &backup->files,
						 (struct shelved_file){id->salt, id->bytes});
			}
		}
	}
	if (backup->files.count > 1)
		qsort(backup->files.items, backup->files.count, sizeof(struct shelved_file),
		      compare_numbers);
}

struct shelved_file *
backup_find_file(const struct backup *backup, uint64_t salt)
{
	if (backup->files.count == 0)
		return NULL;
	return bsearch(&salt, backup->files.items, backup->files.count, sizeof(struct shelved_file),
		       compare_numbers);
}

uint64_t
backup_bytes(const struct backup *backup)
{
	uint64_t bytes = 0;
	vec_for_each(file, &backup->files)
		bytes += file->bytes;
	return bytes;
}

struct error *
shelf_read(struct arena *arena, const char *shelf, uint64_t number, struct backup *backup)
{
	const char *path = backup_path(arena, shelf, number);
	struct slice body;
	TRY(sealed_file_read(arena, path, &body));
	if (slice_is_null(body))
		return error_os(arena, ENOENT, "cannot read %s", path);
	struct reader in = reader_of(body);
	*backup = (struct backup){number, backup_plan_read(&in, arena)};
	if (!in.failed)
		backup_list_files(backup, arena);
	vec_for_each(file, &backup->files)
		file->hash = reader_le64(&in);
	return reader_finished(&in) ? NULL : error_corrupt(arena, "%s is malformed", path);
}

struct error *
shelf_add(struct arena *arena, const char *shelf, struct backup *backup)
{
	TRY(disk_sync_directory(arena, shelf_files_path(arena, shelf)));
	number_vec numbers;
	TRY(shelf_list(arena, shelf, &numbers));
	backup->number = numbers.count > 0 ? numbers.items[numbers.count - 1] + 1 : 1;
	struct buffer body = buffer_in(arena);
	backup_plan_write(&body, &backup->plan);
	vec_for_each(file, &backup->files)
		buffer_put_le64(&body, file->hash);
	return sealed_file_write(arena, backup_path(arena, shelf, backup->number),
				 buffer_slice(&body));
}

struct error *
shelf_prune(struct arena *arena, const char *shelf, uint64_t keep)
{
	number_vec numbers;
	TRY(shelf_list(arena, shelf, &numbers));
	SCOPED(hash_map_free) struct hash_map needed = {0};
	size_t doomed = numbers.count;
	/* One that may lack rows does not count, or it could replace the last that has them. */
	for (uint64_t whole = 0; doomed > 0 && whole < keep;) {
		struct backup backup;
		TRY(shelf_read(arena, shelf, numbers.items[--doomed], &backup));
		whole += backup.plan.gaps.count == 0;
		vec_for_each(file, &backup.files)
			hash_map_put(&needed, slice_of_string(name_of(arena, file)), file);
	}
	for (size_t i = 0; i < doomed; i++)
		TRY(disk_unlink(arena, backup_path(arena, shelf, numbers.items[i])));
	TRY(disk_sync_directory(arena, shelf));
	disk_listing entries;
	TRY(disk_list(arena, shelf_files_path(arena, shelf), &entries));
	vec_for_each(entry, &entries) {
		struct shelved_file file;
		if (shelf_parse_name(entry->name, &file) &&
		    hash_map_get(&needed, slice_of_string(entry->name)) == NULL)
			TRY(disk_unlink(arena, shelf_file_path(arena, shelf, &file)));
	}
	return NULL;
}

XXH3_state_t *
file_hash_new(void)
{
	XXH3_state_t *hash = XXH3_createState();
	ASSERT(hash != NULL);
	XXH3_64bits_reset(hash);
	return hash;
}

void
file_hash_free(XXH3_state_t **hash)
{
	XXH3_freeState(*hash);
}

struct error *
shelf_check_file(struct arena *arena, const char *shelf, const struct shelved_file *expected)
{
	const char *path = shelf_file_path(arena, shelf, expected);
	SCOPED(file_release) struct file *file = NULL;
	TRY(file_open(arena, path, FILE_READ, &file));
	SCOPED(buffer_free) struct buffer room = {0};
	uint8_t *bytes = buffer_reserve(&room, READ_BYTES);
	SCOPED(file_hash_free) XXH3_state_t *hash = file_hash_new();
	uint64_t size = 0;
	for (size_t count = 1; count > 0; size += count) {
		TRY(file_read_up_to(file, arena, size, bytes, READ_BYTES, &count));
		XXH3_64bits_update(hash, bytes, count);
	}
	if (size != expected->bytes || XXH3_64bits_digest(hash) != expected->hash)
		return error_corrupt(arena, "%s is damaged", path);
	return NULL;
}
