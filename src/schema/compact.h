/* compact.h: how a table WITH COMPACT STORAGE differs from what its user declared. */
#pragma once
#include "schema/table.h"
#include "types/type.h"

/** Declared without clustering columns: its other columns are stored as static ones. */
static inline bool
table_is_static_compact(const struct table *table)
{
	return table->is_compact && !(table->flags & TABLE_DENSE);
}

/** Only system_schema shows such a column; statements cannot name it. */
static inline bool
table_hides_column(const struct table *table, const struct column *column)
{
	if (table_is_static_compact(table))
		return column->kind == COLUMN_CLUSTERING || column->kind == COLUMN_REGULAR;
	return table->is_compact && column->type->kind == TYPE_EMPTY;
}

/** table_column(), but NULL for a hidden one too. */
static inline const struct column *
table_visible_column(const struct table *table, const char *name)
{
	const struct column *column = table_column(table, name);
	return column != NULL && table_hides_column(table, column) ? NULL : column;
}
