/*
 * files.h: one shard's SSTables, with their manifests, cache and compaction, as the store sees
 * them. This folder and compaction/ implement it, over state.h.
 */
#pragma once
#include "base/vec.h"
#include "row/read.h"
#include "storage/statistics/shape.h"

struct shard_files;
struct table_files;
struct table_statistics;

typedef VEC(struct row_stream *) stream_vec;

/** What the purge rule must know of the data that is not in files. */
struct purge_facts {
	uint64_t horizon;		 /* See store_set_purge_horizon(). */
	int64_t min_unflushed_timestamp; /* In memtables; INT64_MAX if they are empty. */
	uint64_t first_unflushed;	 /* A sequence. It changes when a memtable goes. */
};

/** How compaction reaches the memtables of an owner. */
struct memtable_ops {
	/* Append a stream for each that has something in @scope. Does not yield. */
	void (*open_streams)(void *owner, struct arena *arena, struct stream_scope scope,
			     stream_vec *streams);
	size_t (*bytes)(void *owner);
	/* Yields. */
	MUST_USE struct error *(*flush)(void *context, void *owner, struct arena *arena);
};

struct files_config {
	const char *directory; /* Exists. The store keeps its log in a sub-folder, "log". */
	size_t memory_bytes;   /* For indexes, filters and the cache. Taken only as needed. */
	/* Asked afresh for each partition compacted. @owner is what the table was attached with. */
	struct purge_facts (*purge_facts)(void *owner);
	/* A file ends with the partition that passes this. 0 for the table's. */
	uint64_t file_bytes;
	/* If NULL, nothing is flushed early, and the purge facts stand for every key. */
	const struct memtable_ops *memtables;
	void *context;
};

/** Read the manifest, open its files and delete strays. Yields. */
MUST_USE struct error *shard_files_open(struct arena *arena, const struct files_config *config,
					struct shard_files **files);
/** Delete the files of tables that have not been attached, and begin compacting. */
void shard_files_start(struct shard_files *files);
/** Begin no more compactions, and have those under way fail with ECANCELED. */
void shard_files_stop_compacting(struct shard_files *files);
/** Stop compacting, and free every table_files. No stream or flush is open. Yields. */
void shard_files_close(struct shard_files *files);
/** The highest sequence ever flushed, of any table. */
uint64_t shard_files_max_sequence(const struct shard_files *files);
/** The latest generation among its tables. */
uint64_t shard_files_max_generation(const struct shard_files *files);

/** The files of this generation of @table, if any. Takes a reference. Does not yield. */
struct table_files *table_files_attach(struct shard_files *files, const struct table *table,
				       void *owner);
/** A new version of the same generation. Does not yield. */
void table_files_alter(struct table_files *files, const struct table *table);
/**
 * Delete them in the background, as streams let go. The owner is not asked again. A flush under
 * way ends without error or effect. Does not yield.
 */
void table_files_drop(struct table_files *files);

/** Every write to the table up to this sequence is in its files. */
uint64_t table_files_sequence(const struct table_files *files);

/**
 * Durably add all of @source, which ascends, as the writes up to @sequence. One at a time for a
 * table. After an error it may be tried again. Yields.
 */
MUST_USE struct error *table_files_flush(struct table_files *files, struct arena *arena,
					 struct row_stream *source, uint64_t sequence);
/** Merge all the files there are now. Yields. */
MUST_USE struct error *table_files_compact(struct table_files *files, struct arena *arena);

/* See compaction/control.h for these two. They yield. */
MUST_USE struct error *table_files_collect_garbage(struct table_files *files, struct arena *arena);
MUST_USE struct error *table_files_drop_ranges(struct table_files *files, struct arena *arena,
					       const struct key_range *ranges, size_t count,
					       const bool *cancelled);
/** Enough of it brings on a flush or a compaction. Does not yield. */
void table_files_note_waste(struct table_files *files, struct read_waste waste);

/** Append a stream for each file, or run of files, that may matter. Does not yield. */
void table_files_open_streams(struct table_files *files, struct arena *arena,
			      struct stream_scope scope, stream_vec *streams);
/** Valid until the next yield. */
struct run *const *table_files_runs(const struct table_files *files, size_t *count);
void table_files_add_shape(const struct table_files *files, struct table_shape *sum);
void shard_files_list_compactions(const struct shard_files *files, struct arena *arena,
				  compaction_reports *reports);
void table_files_add_statistics(const struct table_files *files, struct table_statistics *sum);
