/* integrity.h: finding the damage in a shard's SSTables, and writing them anew without it. */
#pragma once
#include "base/progress.h"
#include "storage/integrity/damage.h"
#include "storage/store.h"

struct table_files;

struct damaged_file {
	const char *path;
	VEC(struct damage) damage;
	const char *kept_as; /* If it was scrubbed: where its copy is. */
	const char *refusal; /* If scrubbing it needs consent: why. */
};

/** Set the first five fields, and zero the rest. */
struct inspection {
	struct arena *arena; /* For the findings. */
	struct progress *progress;
	bool scrubs;
	/* Scrub even if deleted data may return, or a counter or the node's own state go back. */
	bool accepts_risk;
	const _Atomic bool *cancelled; /* May be NULL. */

	uint64_t file_count;
	uint64_t file_bytes;
	uint64_t largest_file_bytes;
	VEC(struct damaged_file) damaged;
};

/**
 * Read all of the table's files from the disk, and add the findings to @inspection. A damaged file
 * is marked as failed. If it scrubs, such a file is copied to the folder "damaged", and replaced by
 * one of its intact blocks. ECANCELED if the store stops compacting. Yields.
 */
MUST_USE struct error *store_inspect(struct store *store, struct arena *arena, struct uuid table,
				     struct inspection *inspection);
/** The same without a store. */
MUST_USE struct error *table_files_inspect(struct table_files *files, struct arena *arena,
					   struct inspection *inspection);

struct stored_table {
	struct uuid id;
	const char *keyspace;
	const char *name;
	bool is_internal;
};

typedef VEC(struct stored_table) stored_tables;

/** All that the store has now, in @arena. */
stored_tables store_list_tables(const struct store *store, struct arena *arena);
