/* rows.h: how the rows of a system table are given, by column name and in any order. */
#pragma once
#include "query/system/system_tables.h"
#include "row/mutation.h"
#include "runtime/address.h"

struct system_rows {
	struct arena *arena;
	struct query_service *service;
	const struct cluster_state *state; /* Held for the whole read. */
	const struct system_sources *sources;
	const struct table *table;
	const struct read_command *command;
	int64_t timestamp;

	struct slice *values; /* Of the row in the making, by column index. */
	VEC(struct mutation_builder) partitions;
	struct error *error; /* Set it, in arena, to fail the read. */
};

struct system_table {
	const char *keyspace;
	const char *name;
	const char *comment;
	const char *columns;			/* As table_describe() takes them. */
	void (*fill)(struct system_rows *rows); /* NULL if it has no rows. May yield. */
};

/** Each list ends with a zeroed entry. */
extern const struct system_table node_tables[];
extern const struct system_table schema_tables[];
extern const struct system_table estimate_tables[];
extern const struct system_table activity_tables[];
extern const struct system_table storage_tables[];
extern const struct system_table operation_tables[];
extern const struct system_table index_tables[];
extern const struct system_table auth_tables[];

/** Whether the read can reach the partition of a table whose key is one text column. */
bool rows_want(struct system_rows *rows, const char *key);
/** Whether it can reach the rows whose first clustering column, a text, is @name. */
bool rows_want_named(struct system_rows *rows, const char *name);
/** Add the row that has been set, and begin another. */
void rows_add(struct system_rows *rows);
/** All of them, in order. */
struct slice rows_image(struct system_rows *rows);

/** Borrows @value. A non-frozen collection is a set of text. */
void rows_set(struct system_rows *rows, const char *column, struct slice value);
/** Copies @text, which may be NULL. */
void rows_set_text(struct system_rows *rows, const char *column, const char *text);
/** An int, a bigint or a timestamp. */
void rows_set_integer(struct system_rows *rows, const char *column, int64_t number);
void rows_set_double(struct system_rows *rows, const char *column, double number);
void rows_set_boolean(struct system_rows *rows, const char *column, bool truth);
void rows_set_uuid(struct system_rows *rows, const char *column, struct uuid uuid);
void rows_set_inet(struct system_rows *rows, const char *column, struct address address);
/** A collection of these elements, or of keys and values in turn. */
void rows_set_items(struct system_rows *rows, const char *column, const struct slice *items,
		    size_t count);
void rows_set_map(struct system_rows *rows, const char *column, struct option_map map);

/** That of the running shard, which need not be the reader's. */
struct store *rows_store(const struct system_rows *rows);
