/* visit.h: an operator's or a checker's work on a node, beside what its clients do. */
#pragma once
#include "sim/run.h"

/** Runs on every shard at once, with the table of the keyspace ks that the visit names. */
typedef struct error *visit_fn(void *context, struct arena *arena, struct replica *replica,
			       const struct table *table);

/** Begin a visit, unless @machine does not serve. A crash may cut it short. */
void visit_begin(struct machine *machine, const char *table, visit_fn *fn, void *context);
/** One visit from start to end, when no faults are left. NULL, or what went wrong. Yields. */
const char *visit(struct machine *machine, const char *table, visit_fn *fn, void *context);

/** Flush the table and merge its files. */
visit_fn visit_compact;
/** Only the second, so that the memtable may hold what the files' tombstones shadow. */
visit_fn visit_merge_files;
/** Only the first. */
visit_fn visit_flush;
/** Both, and fail if a tombstone is left. */
visit_fn visit_purge;
