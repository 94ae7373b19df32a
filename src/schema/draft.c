#include "schema/draft.h"

struct table_draft
table_draft_new(struct arena *arena, struct uuid id, const char *keyspace, const char *name)
{
	return (struct table_draft){.arena = arena,
				    .id = id,
				    .keyspace = keyspace,
				    .name = name,
				    .flags = TABLE_COMPOUND,
				    .options = table_options_default};
}

struct table_draft
table_draft_of(struct arena *arena, const struct table *table)
{
	struct table_draft draft = table_draft_new(arena, table->id, table->keyspace, table->name);
	draft.generation = table->generation;
	draft.next_column_id = table->next_column_id;
	draft.flags = table->flags;
	draft.view = table->view;
	draft.options = table->options;
	for (uint32_t i = 0; i < table->column_count; i++)
		vec_push(arena, &draft.columns, table->columns[i]);
	for (uint32_t i = 0; i < table->dropped_count; i++)
		vec_push(arena, &draft.dropped_columns, table->dropped_columns[i]);
	draft.last_index_id = table->last_index_id;
	for (uint32_t i = 0; i < table->index_count; i++)
		vec_push(arena, &draft.indexes, table->indexes[i]);
	return draft;
}

static struct dropped_column *
find_dropped(struct table_draft *draft, const char *name)
{
	vec_for_each(dropped, &draft->dropped_columns)
		if (strcmp(dropped->name, name) == 0)
			return dropped;
	return NULL;
}

struct column *
table_draft_add_column(struct table_draft *draft, const char *name, const struct type *type,
		       enum column_kind kind)
{
	const struct dropped_column *dropped = find_dropped(draft, name);
	uint32_t id = dropped && dropped->keeps_newer_cells ? dropped->id : draft->next_column_id++;
	vec_push(draft->arena, &draft->columns, (struct column){name, type, kind, .id = id});
	return &draft->columns.items[draft->columns.count - 1];
}

struct column *
table_draft_column(struct table_draft *draft, const char *name)
{
	vec_for_each(column, &draft->columns)
		if (strcmp(column->name, name) == 0)
			return column;
	return NULL;
}

static void
drop_column(struct table_draft *draft, const char *name, int64_t dropped_at, bool keeps_newer_cells)
{
	struct column *column = table_draft_column(draft, name);
	ASSERT(column != NULL);
	struct dropped_column dropped = {column->name, column->type,	  column->kind,
					 dropped_at,   keeps_newer_cells, column->id};
	size_t index = (size_t)(column - draft->columns.items);
	vec_remove(&draft->columns, index);
	struct dropped_column *earlier = find_dropped(draft, dropped.name);
	if (earlier == NULL) {
		vec_push(draft->arena, &draft->dropped_columns, dropped);
		return;
	}
	/* Compaction may or may not have removed what is void, so it must stay void. */
	if (keeps_newer_cells && earlier->id == dropped.id)
		dropped.dropped_at = MAX(dropped_at, earlier->dropped_at);
	*earlier = dropped;
}

void
table_draft_drop_column(struct table_draft *draft, const char *name, int64_t dropped_at)
{
	drop_column(draft, name, dropped_at, false);
}

void
table_draft_drop_column_through(struct table_draft *draft, const char *name, int64_t timestamp)
{
	drop_column(draft, name, timestamp, true);
}
