#include "runtime/time_zone_files.h"

#include <ctype.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

/* The largest has 4 KiB. */
#define FILE_BYTES_MAX (64 * KIB)

static void
add_file(struct time_zone_files *files, const char *name, const char *path, size_t size)
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	if (descriptor < 0)
		return;
	void *bytes = arena_alloc(&files->arena, size);
	if (read(descriptor, bytes, size) == (ssize_t)size) {
		struct slice *file = arena_new(&files->arena, struct slice);
		*file = slice_of(bytes, size);
		hash_map_put(&files->by_name, arena_copy(&files->arena, slice_of_string(name)),
			     file);
	}
	close(descriptor);
}

struct time_zone_files
time_zone_files_load(const char *directory)
{
	struct time_zone_files files = {0};
	char *root = arena_printf(&files.arena, "%s/.", directory);
	FTS *walk = fts_open((char *[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	if (walk == NULL)
		return files;
	for (FTSENT *entry; (entry = fts_read(walk)) != NULL;) {
		if (entry->fts_level == FTS_ROOTLEVEL)
			continue;
		/* Zones have capitals. The rest are tables, localtime, and the copies in posix/ and
		 * right/. */
		if (!isupper((uint8_t)entry->fts_name[0]))
			fts_set(walk, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_F &&
			 (size_t)entry->fts_statp->st_size <= FILE_BYTES_MAX)
			add_file(&files, entry->fts_path + strlen(root) + 1, entry->fts_path,
				 (size_t)entry->fts_statp->st_size);
	}
	fts_close(walk);
	return files;
}

void
time_zone_files_free(struct time_zone_files *files)
{
	hash_map_free(&files->by_name);
	arena_free(&files->arena);
}
