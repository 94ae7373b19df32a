/* table_build.c: from a draft to a table, with its columns in order and its options parsed. */
#include "schema/draft.h"
#include "types/type.h"

/* Key columns keep the draft's order, which index holds meanwhile. The others go by name. */
static int
compare_columns(const void *left, const void *right)
{
	const struct column *a = left, *b = right;
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return column_is_key(a) ? COMPARE(a->index, b->index) : strcmp(a->name, b->name);
}

static int
compare_dropped(const void *a, const void *b)
{
	return strcmp(((const struct dropped_column *)a)->name,
		      ((const struct dropped_column *)b)->name);
}

static void
arrange_columns(struct table *table)
{
	for (uint32_t i = 0; i < table->column_count; i++)
		table->columns[i].index = i;
	qsort(table->columns, table->column_count, sizeof(struct column), compare_columns);
	table->columns_by_id =
		arena_array(&table->arena, const struct column *, table->next_column_id);
	uint32_t counts[COLUMN_REGULAR + 1] = {0};
	for (uint32_t i = 0; i < table->column_count; i++) {
		struct column *column = &table->columns[i];
		column->index = i;
		column->position = counts[column->kind]++;
		table->columns_by_id[column->id] = column;
		table->is_counter |= column->type->kind == TYPE_COUNTER;
	}
	table->partition_key_count = counts[COLUMN_PARTITION_KEY];
	table->clustering_count = counts[COLUMN_CLUSTERING];
	table->static_count = counts[COLUMN_STATIC];
}

static const int64_t *
void_timestamps(struct table *table)
{
	if (table->dropped_count == 0 && table->next_column_id == table->column_count)
		return NULL;
	int64_t *through = arena_array(&table->arena, int64_t, table->next_column_id);
	for (uint32_t id = 0; id < table->next_column_id; id++)
		through[id] = table->columns_by_id[id] ? INT64_MIN : INT64_MAX;
	for (uint32_t i = 0; i < table->dropped_count; i++)
		if (table->dropped_columns[i].keeps_newer_cells)
			through[table->dropped_columns[i].id] =
				table->dropped_columns[i].dropped_at;
	return through;
}

struct table *
table_build(const struct table_draft *draft)
{
	struct table *table = xcalloc(1, sizeof(*table));
	struct buffer bytes = {0};
	table_draft_write(&bytes, draft);
	struct reader in = reader_of(buffer_slice(&bytes));
	struct table_draft copy = table_draft_read(&in, &table->arena);
	ASSERT(reader_finished(&in));
	buffer_free(&bytes);

	table->references = 1;
	table->id = copy.id;
	table->generation = copy.generation;
	table->keyspace = copy.keyspace;
	table->name = copy.name;
	table->columns = copy.columns.items;
	table->column_count = (uint32_t)copy.columns.count;
	table->next_column_id = copy.next_column_id;
	arrange_columns(table);
	if (copy.dropped_columns.count > 0)
		qsort(copy.dropped_columns.items, copy.dropped_columns.count,
		      sizeof(struct dropped_column), compare_dropped);
	table->dropped_columns = copy.dropped_columns.items;
	table->dropped_count = (uint32_t)copy.dropped_columns.count;
	table->view = copy.view;
	/* The ids that a view lacks are not dropped columns: it never gets their cells. */
	table->void_through = table->view ? NULL : void_timestamps(table);
	vec_for_each(dropped, &copy.dropped_columns)
		table->is_counter |= dropped->type->kind == TYPE_COUNTER;
	table->indexes = copy.indexes.items;
	table->index_count = (uint32_t)copy.indexes.count;
	table->last_index_id = copy.last_index_id;
	table->flags = copy.flags;
	table->is_compact = copy.flags != TABLE_COMPOUND;
	table->options = copy.options;
	table->storage = storage_options_parse(&copy.options);
	table->coordination = coordination_options_parse(&copy.options);
	return table;
}
