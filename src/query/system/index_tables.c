/* index_tables.c: the indexes that are declared, and how far this node has built them. */
#include "cluster/state.h"
#include "query/system/rows.h"
#include "row/search/terms.h"
#include "runtime/mailbox.h"
#include "storage/index/status.h"

typedef void index_row_fn(struct system_rows *rows, const struct table *table,
			  const struct table_index *index);

static void
for_each_index(struct system_rows *rows, index_row_fn *add)
{
	const struct schema *schema = rows->state->schema;
	for (size_t i = 0; i < schema->table_count; i++) {
		const struct table *table = schema->tables[i];
		if (table->index_count == 0 || !rows_want(rows, table->keyspace))
			continue;
		for (uint32_t j = 0; j < table->index_count; j++)
			add(rows, table, &table->indexes[j]);
	}
}

static void
set_names(struct system_rows *rows, const struct table *table, const struct table_index *index)
{
	rows_set_text(rows, "keyspace_name", table->keyspace);
	rows_set_text(rows, "table_name", table->name);
	rows_set_text(rows, "index_name", index->name);
}

static void
add_definition(struct system_rows *rows, const struct table *table, const struct table_index *index)
{
	struct option_map options = index->options;
	option_map_set(rows->arena, &options, "target",
		       table_index_target(rows->arena, table, index));
	set_names(rows, table, index);
	rows_set_text(rows, "kind",
		      index->dialect != DIALECT_PLAIN ? "CUSTOM"
		      : table->is_compact	      ? "KEYS"
						      : "COMPOSITES");
	rows_set_map(rows, "options", options);
	rows_add(rows);
}

/* Each shard in turn adds to it, while the reader waits. */
struct inquiry {
	const struct system_rows *rows;
	struct uuid table;
	uint32_t index;
	struct index_status status;
};

static void
ask_shard(void *arg)
{
	struct inquiry *inquiry = arg;
	store_add_index_status(rows_store(inquiry->rows), inquiry->table, inquiry->index,
			       &inquiry->status);
}

static struct index_status
status_of(struct system_rows *rows, const struct table *table, const struct table_index *index)
{
	struct inquiry inquiry = {rows, table->id, index->id};
	for (unsigned shard = 0; shard < core_count(); shard++)
		core_call(shard, ask_shard, &inquiry);
	return inquiry.status;
}

static bool
is_built(struct index_status status)
{
	return status.indexed_sstables == status.sstables;
}

static void
add_if_built(struct system_rows *rows, const struct table *table, const struct table_index *index)
{
	if (!is_built(status_of(rows, table, index)))
		return;
	rows_set_text(rows, "table_name", table->keyspace);
	rows_set_text(rows, "index_name", index->name);
	rows_add(rows);
}

static void
set_state(struct system_rows *rows, const struct table *table, const struct table_index *index,
	  struct index_status status)
{
	set_names(rows, table, index);
	rows_set_text(rows, "column_name", table_column_by_id(table, index->column)->name);
	rows_set_boolean(rows, "is_building", !is_built(status));
	rows_set_boolean(rows, "is_queryable", is_built(status));
}

static void
add_progress(struct system_rows *rows, const struct table *table, const struct table_index *index)
{
	struct index_status status = status_of(rows, table, index);
	set_state(rows, table, index, status);
	rows_set_integer(rows, "percent_built", index_status_percent(&status));
	rows_set_integer(rows, "sstable_count", (int64_t)status.sstables);
	rows_set_integer(rows, "indexed_sstable_count", (int64_t)status.indexed_sstables);
	rows_set_integer(rows, "disk_bytes", (int64_t)status.file_bytes);
	rows_add(rows);
}

static void
add_if_sai(struct system_rows *rows, const struct table *table, const struct table_index *index)
{
	if (index->dialect != DIALECT_SAI)
		return;
	set_state(rows, table, index, status_of(rows, table, index));
	struct term_source source = term_source_of(table, index);
	rows_set_boolean(rows, "is_string", type_is_text(term_source_type(&source)));
	rows_set_text(
		rows, "analyzer",
		option_map_get(index->options, "index_analyzer")
			?: (index->analysis.filters ? "NonTokenizingAnalyzer" : "NoOpAnalyzer"));
	rows_add(rows);
}

static void
fill_definitions(struct system_rows *rows)
{
	for_each_index(rows, add_definition);
}

static void
fill_built(struct system_rows *rows)
{
	for_each_index(rows, add_if_built);
}

static void
fill_progress(struct system_rows *rows)
{
	for_each_index(rows, add_progress);
}

static void
fill_sai(struct system_rows *rows)
{
	for_each_index(rows, add_if_sai);
}

#define STATE_COLUMNS                                                                              \
	"keyspace_name text key, index_name text asc, table_name text, column_name text, "         \
	"is_building boolean, is_queryable boolean, "

const struct system_table index_tables[] = {
	{"system_schema", "indexes", "Secondary indexes",
	 "keyspace_name text key, table_name text asc, index_name text asc, kind text, "
	 "options frozen<map<text, text>>",
	 fill_definitions},
	{"system", "IndexInfo", "The indexes that this node has built; table_name is the keyspace",
	 "table_name text key, index_name text asc, value blob", fill_built},
	{"system_views", "indexes", "How far this node has built each index, and its size",
	 STATE_COLUMNS "percent_built int, sstable_count int, indexed_sstable_count int, "
		       "disk_bytes bigint",
	 fill_progress},
	{"system_views", "sai_column_indexes", "The state of each storage-attached index",
	 STATE_COLUMNS "analyzer text, is_string boolean", fill_sai},
	{0},
};
