#include "schema/table.h"

void
table_unref(const struct table *table)
{
	struct table *owned = (struct table *)table;
	if (owned == NULL || --owned->references > 0)
		return;
	arena_free(&owned->arena);
	free(owned);
}

void
table_release(const struct table **table)
{
	table_unref(*table);
}

static int
compare_to_column(const void *name, const void *column)
{
	return strcmp(name, ((const struct column *)column)->name);
}

const struct column *
table_column(const struct table *table, const char *name)
{
	uint32_t key_count = table_key_count(table);
	for (uint32_t i = 0; i < key_count; i++)
		if (strcmp(table->columns[i].name, name) == 0)
			return &table->columns[i];
	const struct column *statics = table->columns + key_count;
	const struct column *found =
		bsearch(name, statics, table->static_count, sizeof(*found), compare_to_column);
	if (found != NULL)
		return found;
	return bsearch(name, statics + table->static_count,
		       table->column_count - key_count - table->static_count, sizeof(*found),
		       compare_to_column);
}

const struct dropped_column *
table_dropped_column(const struct table *table, const char *name)
{
	for (uint32_t i = 0; i < table->dropped_count; i++)
		if (strcmp(table->dropped_columns[i].name, name) == 0)
			return &table->dropped_columns[i];
	return NULL;
}
