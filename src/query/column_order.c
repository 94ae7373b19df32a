#include "query/column_order.h"

#include "types/type.h"

/* Within a kind, what is not frozen comes last, and a name that starts outside ASCII first. */
static int
compare_declared(const void *left, const void *right)
{
	const struct column *a = *(const struct column *const *)left;
	const struct column *b = *(const struct column *const *)right;
	return (int)a->kind - (int)b->kind
		?: type_is_multi_cell(a->type) - type_is_multi_cell(b->type)
		?: (int8_t)a->name[0] - (int8_t)b->name[0]
		?: strcmp(a->name, b->name);
}

const struct column **
columns_in_declared_order(struct arena *arena, const struct table *table)
{
	const struct column **order =
		arena_array(arena, const struct column *, table->column_count);
	for (size_t i = 0; i < table->column_count; i++)
		order[i] = &table->columns[i];
	size_t key_count = table_key_count(table);
	qsort(order + key_count, table->column_count - key_count, sizeof(*order), compare_declared);
	return order;
}

/* By signed bytes, as Java compares buffers. */
static bool
precedes(const char *a, const char *b)
{
	for (; *a != '\0' && *a == *b; a++, b++)
		;
	return *b != '\0' && (*a == '\0' || (int8_t)*a < (int8_t)*b);
}

/* Cassandra looks for the first multi-cell column by an empty name, and so passes some. */
static bool
counts_as_single(const struct column *column)
{
	return !type_is_multi_cell(column->type) || (int8_t)column->name[0] < 0;
}

/* Of the @count columns of one kind, interleave those that are not frozen with the others. */
static void
interleave(const struct column **declared, size_t count, const struct column **out)
{
	size_t single_count = 0;
	while (single_count < count && counts_as_single(declared[single_count]))
		single_count++;
	for (size_t single = 0, multi = single_count, i = 0; i < count; i++) {
		bool takes_single =
			multi == count || (single < single_count &&
					   precedes(declared[single]->name, declared[multi]->name));
		out[i] = declared[takes_single ? single++ : multi++];
	}
}

const struct column **
columns_in_star_order(struct arena *arena, const struct table *table)
{
	const struct column **declared = columns_in_declared_order(arena, table);
	const struct column **order =
		arena_array(arena, const struct column *, table->column_count);
	size_t statics_at = table_key_count(table);
	size_t regulars_at = statics_at + table->static_count;
	memcpy(order, declared, statics_at * sizeof(*order));
	interleave(declared + statics_at, table->static_count, order + statics_at);
	interleave(declared + regulars_at, table->column_count - regulars_at, order + regulars_at);
	return order;
}
