/* snapshot.h: giving a table's files second names, which keep them as they are now. */
#pragma once
#include "storage/files/manifest.h"
#include "storage/store.h"

typedef VEC(struct manifest_run) manifest_runs;
typedef VEC(uint64_t) file_salts;

/** One generation of a table. While it is held, neither a drop nor a close deletes it. */
struct table_store;

/** NULL if the store lacks it. Does not yield. */
struct table_store *store_hold(struct store *store, struct uuid table, uint64_t generation);
/** Does not yield. */
void store_let_go(struct store *store, struct table_store *held);
/** Link its files into @directory, which is not synced, and append its runs to @runs. Yields. */
MUST_USE struct error *store_link_files(struct store *store, struct arena *arena,
					struct table_store *held, bool flushes,
					const char *directory, manifest_runs *runs);
/** Where that puts a file. */
const char *linked_file_path(struct arena *arena, const char *directory, uint64_t salt);
/** Append those of the files that @table has now. */
void store_list_salts(struct store *store, struct arena *arena, struct uuid table,
		      file_salts *salts);
