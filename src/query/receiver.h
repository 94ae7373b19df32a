/* receiver.h: what a term is compiled for. A bind marker takes its name and type from it. */
#pragma once
#include "query/statement.h"
#include "schema/table.h"
#include "types/type.h"

static inline struct column_spec
receiver_named(const struct table *table, const char *name, const struct type *type)
{
	return (struct column_spec){table->keyspace, table->name, name, type};
}

static inline struct column_spec
receiver_column(const struct table *table, const struct column *column)
{
	return receiver_named(table, column->name, column->type);
}

/** A map's key. */
struct column_spec receiver_key(struct arena *arena, struct column_spec map);
/** A map's value, or an element of a list or set. */
struct column_spec receiver_value(struct arena *arena, struct column_spec collection);
struct column_spec receiver_index(struct arena *arena, struct column_spec list);
struct column_spec receiver_field(struct arena *arena, struct column_spec udt, size_t field);
/** The list of IN ?. */
struct column_spec receiver_in_list(struct arena *arena, struct column_spec item);
