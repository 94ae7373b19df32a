/* draft.h: a table's definition while it is being made or altered. */
#pragma once
#include "base/vec.h"
#include "schema/table.h"

/** Borrows all that it is given. Set its fields freely; nothing here checks CQL's rules. */
struct table_draft {
	struct arena *arena;
	struct uuid id;
	uint64_t generation; /* Left to the metadata log for a table that goes through it. */
	const char *keyspace;
	const char *name;
	/* Key columns are in key order, but kinds may mix. Index and position are ignored. */
	VEC(struct column) columns;
	uint32_t next_column_id;
	VEC(struct dropped_column) dropped_columns;
	VEC(struct table_index) indexes;
	uint32_t last_index_id;
	const struct view_definition *view;
	unsigned flags;
	struct table_options options;
};

/** No columns, and the default options. */
struct table_draft table_draft_new(struct arena *arena, struct uuid id, const char *keyspace,
				   const char *name);
/** Borrows from @table. */
struct table_draft table_draft_of(struct arena *arena, const struct table *table);

/** With a new id, unless it was dropped keeping newer cells. The result is valid until a column is
 * next added or dropped. */
struct column *table_draft_add_column(struct table_draft *draft, const char *name,
				      const struct type *type, enum column_kind kind);
/** NULL if there is none. */
struct column *table_draft_column(struct table_draft *draft, const char *name);
/** Remove the column @name, which exists, and remember it. All of its cells are void. */
void table_draft_drop_column(struct table_draft *draft, const char *name, int64_t dropped_at);
/** The same, but only its cells up to @timestamp are void. */
void table_draft_drop_column_through(struct table_draft *draft, const char *name,
				     int64_t timestamp);

/** A table with one reference, which shares nothing with @draft. It needs a partition key. */
struct table *table_build(const struct table_draft *draft);

/** Whether it is still what table_draft_of() makes of @table. */
bool table_draft_matches(const struct table_draft *draft, const struct table *table);

void table_draft_write(struct buffer *out, const struct table_draft *draft);
/** Fails @in unless it holds a draft that table_build() can take. */
struct table_draft table_draft_read(struct reader *in, struct arena *arena);

/**
 * A draft from a description that is part of the program; a bad one is a bug. Each column is a
 * name and a type, then "key", "asc", "desc" or "static" unless it is regular:
 *
 *   "author text key, at timestamp desc, tags frozen<map<text, int>>"
 *
 * Column ids count from 0 in that order. The table's id comes from its names, as in Cassandra.
 */
struct table_draft table_draft_describe(struct arena *arena, const char *keyspace, const char *name,
					const char *columns);
/** The table for that draft, with one reference and generation 1. */
struct table *table_describe(const char *keyspace, const char *name, const char *columns);
