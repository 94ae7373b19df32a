/* shape.h: a table of a remote cluster, and the statements that follow from its columns. */
#pragma once
#include "cli/transfer/remote/session.h"

struct shape_column {
	const char *name;
	const char *quoted; /* For CQL text. */
	const struct type *type;
	bool is_static;
	bool is_multi_cell;
};

/** A "row" is a value for each of its columns, which are in the order of SELECT *. */
struct shape {
	const char *name; /* With its keyspace, for CQL text. */
	struct shape_column *columns;
	size_t count;
	size_t partition_count;
	size_t key_count; /* With the clustering columns. */
	bool has_statics;
	bool is_counter;
	const struct placement *placement;
};

/** The two things that a row of a result holds, which are written by different keys. */
enum part {
	PART_STATIC,
	PART_REGULAR,
	PARTS
};

/** Yields. */
MUST_USE struct error *shape_load(struct session *session, struct arena *arena,
				  const char *keyspace, const char *table, struct shape *shape);
/** It may be zeroed. */
void shape_free(struct shape *shape);
/** No entries if there is no such keyspace. Yields. */
MUST_USE struct error *replication_load(struct session *session, struct arena *arena,
					const char *keyspace, struct option_map *replication);

static inline size_t
shape_key_count(const struct shape *shape, enum part part)
{
	return part == PART_STATIC ? shape->partition_count : shape->key_count;
}

static inline enum part
shape_part_of(const struct shape *shape, size_t column)
{
	return shape->columns[column].is_static ? PART_STATIC : PART_REGULAR;
}

/** Whether @row stands for a partition that has static values and no rows. */
static inline bool
shape_is_static_only(const struct shape *shape, const struct slice *row)
{
	return shape->has_statics && slice_is_null(row[shape->partition_count]);
}

/** Refuses a key that is empty or too long. */
MUST_USE struct error *shape_partition(const struct shape *shape, struct arena *arena,
				       const struct slice *row, struct slice *partition);
/** May be NULL if the key is not valid. */
const struct replica_set *shape_replicas(const struct shape *shape, struct arena *arena,
					 const struct slice *row);
/** The names of the first @count columns, with commas. */
const char *shape_names(const struct shape *shape, struct arena *arena, size_t count);
/** "a = ? AND b = ?" */
const char *shape_condition(const struct shape *shape, struct arena *arena, enum part part);
/** An INSERT of every column, or for PART_STATIC of the partition key and the static ones. */
const char *shape_insert(const struct shape *shape, struct arena *arena, enum part part);
/** Copy those values of @row that this INSERT takes to @values, and count them. */
size_t shape_insert_values(const struct shape *shape, enum part part, const struct slice *row,
			   struct slice *values);
/** "a = 1, b = 'x'", for messages. */
const char *shape_key_text(const struct shape *shape, struct arena *arena, const struct slice *row);
