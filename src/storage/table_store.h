/* table_store.h: one generation of one table on one shard. Private to storage/. */
#pragma once
#include "runtime/sync.h"
#include "storage/files/files.h"
#include "storage/memtable/memtable.h"
#include "storage/statistics/sampling.h"

struct table_store {
	size_t references;
	struct uuid id;
	const struct table *table;
	struct table_files *files; /* NULL once it is dropped. */
	struct memtable *active;   /* NULL until it is written to. */
	struct memtable *frozen;   /* Being flushed, or waiting for another try. */
	uint64_t frozen_sequence;
	uint64_t purge_horizon;
	/* These three are for arrivals.h. */
	uint64_t last_sequence;
	int64_t arrived_from; /* The least timestamp of what has come, */
	int64_t taken_from;   /* and of what repair is at work on. */
	uint64_t writes;
	struct sampling sampling;
	struct mutex flushing;
	unsigned holds;	   /* See snapshot.h. */
	bool has_departed; /* It is out of use, and stays only for those. */
	bool is_watched;
	bool is_listed; /* Scratch for store_set_tables(). */
};

/** With one reference. */
struct table_store *table_store_new(struct shard_files *files, const struct table *table);
struct table_store *table_store_ref(struct table_store *table);
/** For SCOPED(). */
void table_store_unref(struct table_store **table);
/** Take a new version of the same generation. */
void table_store_alter(struct table_store *table, const struct table *definition);
/** Delete its data. */
void table_store_drop(struct table_store *table);

/** For files_config. */
struct purge_facts table_store_purge_facts(void *owner);
void table_store_open_memtables(void *owner, struct arena *arena, struct stream_scope scope,
				stream_vec *streams);

/** The first sequence that is only in memory; UINT64_MAX if there is none. */
uint64_t table_store_first_unflushed(const struct table_store *table);
size_t table_store_memtable_bytes(const struct table_store *table);

struct row_stream *table_store_stream(struct table_store *table, struct arena *arena,
				      struct stream_scope scope);
/** Flush all that it holds now. *@applied is the sequence of the shard's latest write. Yields. */
MUST_USE struct error *table_store_flush(struct table_store *table, struct arena *arena,
					 const uint64_t *applied);

/** Whatever adds rows to the table calls this, so that repair sees them. */
static inline void
table_store_note_arrival(struct table_store *table, uint64_t sequence, int64_t least_timestamp)
{
	table->last_sequence = MAX(table->last_sequence, sequence);
	table->arrived_from = MIN(table->arrived_from, least_timestamp);
}

static inline int64_t
table_store_repaired_below(const struct table_store *table)
{
	return MIN(table->arrived_from, table->taken_from);
}
