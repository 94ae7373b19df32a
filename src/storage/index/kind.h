/*
 * kind.h: how a kind of index plugs in. It has a "part" beside each memtable and each SSTable, and
 * the engine sees to when parts are made, opened, rebuilt and deleted. A part is never told of
 * overwrites or deletions: it only proposes rows, which are then checked (row/search/source.h).
 *
 * To add a kind: a METHOD_ in schema/index.h and a line in index_kind_of(); for a new order, also
 * an ORDER_BY_ in row/search/search.h and its score in row/search/ranking.h.
 */
#pragma once
#include "row/search/source.h"
#include "storage/index/file.h"
#include "storage/index/indexing.h"
#include "storage/memtable/pool.h"

/** The start of a kind's own structure. */
struct index_segment {
	uint64_t rows;	  /* About how many it has indexed; a ranking's plan goes by this. */
	bool is_rough;	  /* A file that was made in haste: it answers, but is to be made again. */
	bool wants_flush; /* A memtable's part, which searches would find quicker in a file. */
};

/** The parts of one index at one moment, which stay valid while the search runs. */
struct index_view {
	const struct table *table;
	const struct table_index *index;
	/* A memtable's part may grow at any yield. */
	VEC(struct index_segment *) in_memory;
	VEC(struct index_segment *) in_files;
	struct shard_indexing *counts;
};

/** Makes one file: the start of a kind's own structure. */
struct index_builder {
	struct index_output *output;
	const struct table *table;
	const struct table_index *index;
	size_t memory_bytes; /* That it should keep to. */
	const struct attachment_build *build;
	struct shard_indexing *counts;
	/* For a kind that builds slowly: the parts of the SSTables that this one may replace. */
	VEC(struct index_segment *) predecessors;
};

/** Whether something waits for the file, or it has lost its use. Once true, it stays so. */
bool index_builder_is_hurried(const struct index_builder *builder);

/**
 * The rows that may satisfy a predicate (key_stream.h). A ranking can be restricted to them, to
 * spare the reads of rows that would be thrown away.
 */
struct key_stream;

struct index_kind {
	/* These never yield. The part lives in @pool, the memtable's, and goes with it. */
	struct index_segment *(*memory_new)(struct pool *pool);
	/* For each write. @row has only the static row or only another, and may lack the column. */
	void (*memory_add)(struct index_segment *segment, struct pool *pool,
			   struct term_maker *maker, const struct table *table,
			   const struct table_index *index, const struct keyed_row *row);
	/* May be NULL. Follows some calls of memory_add(), before any search sees the part. */
	void (*memory_settle)(struct index_segment *segment, struct pool *pool);

	/* Rows come likewise, in key order. These yield. */
	struct index_builder *(*builder_new)(struct index_builder base);
	MUST_USE struct error *(*builder_add)(struct index_builder *builder, struct arena *arena,
					      const struct keyed_row *row);
	/* Write the rest, and append to @root what open() needs. */
	MUST_USE struct error *(*builder_finish)(struct index_builder *builder, struct arena *arena,
						 struct buffer *root);
	void (*builder_free)(struct index_builder *builder);

	/* @file outlives the part, which reads it through the cache. NULL if it is malformed. */
	struct index_segment *(*open)(struct index_file *file, struct slice root);
	void (*close)(struct index_segment *segment);

	/*
	 * The candidates of a ranking beyond the search's cursor, best first. Each one's term is
	 * the score of the version of the row that was indexed, or a bound on it if the ranking
	 * says so. @filter is NULL if indexes do not narrow the predicate. Yields.
	 */
	MUST_USE struct error *(*rank)(struct arena *arena, const struct index_view *view,
				       const struct search *search, struct key_stream *filter,
				       struct candidates **candidates);
	/* Read all of a file that has just been opened, and cache nothing. Yields. */
	MUST_USE struct error *(*check)(struct index_segment *segment, struct arena *arena);
	bool builds_slowly; /* Unless it is hurried. */
};

extern const struct index_kind term_index_kind, vector_index_kind;

static inline const struct index_kind *
index_kind_of(const struct table_index *index)
{
	static const struct index_kind *const kinds[METHOD_COUNT] = {
		[METHOD_TERMS] = &term_index_kind,
		[METHOD_VECTORS] = &vector_index_kind,
	};
	return kinds[index->method];
}

/**
 * Make @row of the row or static row @fragment, if the index wants it. An index on the partition
 * key wants a partition's first, as if it were the static row.
 */
static inline bool
index_wants_row(const struct table *table, const struct table_index *index, struct slice partition,
		struct fragment fragment, bool is_first, struct keyed_row *row)
{
	enum column_kind kind = table->columns_by_id[index->column]->kind;
	bool is_static = position_kind(fragment.position) == POSITION_STATIC;
	if (kind == COLUMN_PARTITION_KEY || kind == COLUMN_STATIC) {
		*row = (struct keyed_row){
			partition, fragment.body, {POSITION_OF_STATIC_ROW, SLICE_EMPTY}};
		return kind == COLUMN_STATIC ? is_static : is_first;
	}
	*row = (struct keyed_row){partition, SLICE_EMPTY, fragment};
	return !is_static;
}
