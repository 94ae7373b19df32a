#include "storage/files/reserve.h"

#include "runtime/random.h"

enum {
	RESERVE_BYTES = 64 << 10 /* A manifest of some thousands of files. */
};

static const char *
reserve_path(const struct shard_files *shard, struct arena *arena)
{
	return arena_printf(arena, "%s/reserve", shard->config.directory);
}

static bool
has_expiring_file(const struct table_files *files)
{
	runs_for_each_sstable(sstable, &files->runs) {
		int64_t live_until = sstable->facts.summary.live_until;
		if (live_until > 0 && live_until < INT64_MAX)
			return true;
	}
	return false;
}

/* Random, as a file system may compress. */
static struct error *
write_reserve(const struct shard_files *shard, struct arena *arena)
{
	SCOPED(file_release) struct file *file = NULL;
	TRY(file_open(arena, reserve_path(shard, arena), FILE_CREATE, &file));
	uint8_t *bytes = arena_alloc(arena, RESERVE_BYTES);
	random_bytes(bytes, RESERVE_BYTES);
	TRY(file_write(file, arena, 0, slice_of(bytes, RESERVE_BYTES)));
	return file_sync(file, arena);
}

void
reserve_keep_for(const struct table_files *files)
{
	struct shard_files *shard = files->shard;
	if (shard->has_reserve || !has_expiring_file(files))
		return;
	SCOPED(arena_free) struct arena arena = {0};
	shard->has_reserve = true;
	if (write_reserve(shard, &arena) != NULL)
		shard->has_reserve = false;
}

bool
reserve_spend(struct shard_files *shard)
{
	SCOPED(arena_free) struct arena arena = {0};
	shard->has_reserve = false;
	return disk_unlink(&arena, reserve_path(shard, &arena)) == NULL;
}
