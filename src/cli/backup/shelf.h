/*
 * shelf.h: a directory of backups. Each is the file backup-N, which is written last, and lists
 * SSTables that they share in files/. Nothing that a backup lists is ever changed. These yield.
 */
#pragma once
#include <xxhash.h>

#include "coordinator/backup/plan.h"

/** An SSTable, as the shelf has it. */
struct shelved_file {
	uint64_t salt;
	uint64_t bytes;
	uint64_t hash; /* XXH3 of all of it. */
};

struct backup {
	uint64_t number;
	struct backup_plan plan;
	VEC(struct shelved_file) files; /* Each of the plan's once, by salt. */
};

typedef VEC(uint64_t) number_vec;

const char *shelf_files_path(struct arena *arena, const char *shelf);
const char *shelf_file_path(struct arena *arena, const char *shelf,
			    const struct shelved_file *file);
/** False for a @name that shelf_file_path() does not give. Sets no size. */
bool shelf_parse_name(const char *name, struct shelved_file *file);

/** Ascending. */
MUST_USE struct error *shelf_list(struct arena *arena, const char *shelf, number_vec *numbers);
MUST_USE struct error *shelf_read(struct arena *arena, const char *shelf, uint64_t number,
				  struct backup *backup);
/** Once its files are there. Gives it the next number. */
MUST_USE struct error *shelf_add(struct arena *arena, const char *shelf, struct backup *backup);
/** Remove what is older than the latest @keep whole backups, and then the files that none lists. */
MUST_USE struct error *shelf_prune(struct arena *arena, const char *shelf, uint64_t keep);

/** Set @backup's files from its plan, with no hashes. Does not yield. */
void backup_list_files(struct backup *backup, struct arena *arena);
/** NULL if it has none. Does not yield. */
struct shelved_file *backup_find_file(const struct backup *backup, uint64_t salt);
uint64_t backup_bytes(const struct backup *backup);
XXH3_state_t *file_hash_new(void);
/** For SCOPED(). */
void file_hash_free(XXH3_state_t **hash);
/** Read all of @file, and fail unless it has its size and hash. */
MUST_USE struct error *shelf_check_file(struct arena *arena, const char *shelf,
					const struct shelved_file *file);
