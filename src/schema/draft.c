#include "schema/draft.h"

#include "base/text_codec.h"
#include "types/type_codec.h"

enum {
	STORED_AS_VIEW = 1 << 7 /* Beside the table's flags: a view's definition follows them. */
};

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

static void
write_mask(struct buffer *out, const struct column_mask *mask)
{
	buffer_put_u8(out, mask->function != NULL);
	if (mask->function == NULL)
		return;
	buffer_put_text(out, mask->function);
	buffer_put_varint(out, mask->argument_count);
	for (size_t i = 0; i < mask->argument_count; i++) {
		type_encode(out, mask->argument_types[i]);
		buffer_put_u8(out, !slice_is_null(mask->arguments[i]));
		if (!slice_is_null(mask->arguments[i]))
			buffer_put_sized(out, mask->arguments[i]);
	}
}

static struct column_mask
read_mask(struct reader *in, struct arena *arena)
{
	if (!reader_u8(in))
		return (struct column_mask){0};
	const char *function = reader_text(in, arena);
	size_t count = reader_count(in);
	const struct type **types = arena_array(arena, const struct type *, count);
	struct slice *arguments = arena_array(arena, struct slice, count);
	for (size_t i = 0; i < count; i++) {
		types[i] = type_decode(arena, in);
		if (reader_u8(in))
			arguments[i] = arena_copy(arena, reader_sized(in));
	}
	return (struct column_mask){function, count, types, arguments};
}

void
table_draft_write(struct buffer *out, const struct table_draft *draft)
{
	buffer_put_uuid(out, draft->id);
	buffer_put_varint(out, draft->generation);
	buffer_put_text(out, draft->keyspace);
	buffer_put_text(out, draft->name);
	buffer_put_varint(out, draft->next_column_id);
	buffer_put_u8(out, (uint8_t)(draft->flags | (draft->view ? STORED_AS_VIEW : 0)));
	if (draft->view != NULL)
		view_definition_write(out, draft->view);
	table_options_write(out, &draft->options);
	buffer_put_varint(out, draft->columns.count);
	vec_for_each(column, &draft->columns) {
		buffer_put_text(out, column->name);
		type_encode(out, column->type);
		buffer_put_u8(out, (uint8_t)column->kind);
		buffer_put_varint(out, column->id);
		buffer_put_u8(out, column->descending);
		write_mask(out, &column->mask);
	}
	buffer_put_varint(out, draft->dropped_columns.count);
	vec_for_each(dropped, &draft->dropped_columns) {
		buffer_put_text(out, dropped->name);
		type_encode(out, dropped->type);
		buffer_put_u8(out, (uint8_t)dropped->kind);
		buffer_put_le64(out, (uint64_t)dropped->dropped_at);
		buffer_put_u8(out, dropped->keeps_newer_cells);
		buffer_put_varint(out, dropped->id);
	}
	buffer_put_varint(out, draft->last_index_id);
	buffer_put_varint(out, draft->indexes.count);
	vec_for_each(index, &draft->indexes)
		table_index_write(out, index);
}

static enum column_kind
read_kind(struct reader *in)
{
	uint8_t kind = reader_u8(in);
	if (kind <= COLUMN_REGULAR)
		return kind;
	reader_fail(in);
	return COLUMN_REGULAR;
}

static bool
can_be_built(const struct table_draft *draft)
{
	if (draft->next_column_id > COLUMN_IDS_MAX)
		return false;
	bool *taken = xcalloc(draft->next_column_id + 1, sizeof(bool));
	bool has_key = false, ids_differ = true;
	vec_for_each(column, &draft->columns) {
		uint32_t id = MIN(column->id, draft->next_column_id);
		has_key |= column->kind == COLUMN_PARTITION_KEY;
		ids_differ &= id < draft->next_column_id && !taken[id];
		taken[id] = true;
	}
	vec_for_each(index, &draft->indexes)
		ids_differ &= index->column < draft->next_column_id && taken[index->column];
	free(taken);
	return has_key && ids_differ;
}

struct table_draft
table_draft_read(struct reader *in, struct arena *arena)
{
	struct table_draft draft = {.arena = arena, .id = reader_uuid(in)};
	draft.generation = reader_varint(in);
	draft.keyspace = reader_text(in, arena);
	draft.name = reader_text(in, arena);
	draft.next_column_id = (uint32_t)reader_varint(in);
	draft.flags = reader_u8(in);
	if (draft.flags & STORED_AS_VIEW)
		draft.view = view_definition_read(in, arena);
	draft.flags &= ~(unsigned)STORED_AS_VIEW;
	table_options_read(in, arena, &draft.options);
	for (size_t left = reader_count(in); left > 0 && !in->failed; left--) {
		struct column column = {.name = reader_text(in, arena)};
		column.type = type_decode(arena, in);
		column.kind = read_kind(in);
		column.id = (uint32_t)reader_varint(in);
		column.descending = reader_u8(in);
		column.mask = read_mask(in, arena);
		vec_push(arena, &draft.columns, column);
	}
	for (size_t left = reader_count(in); left > 0 && !in->failed; left--) {
		struct dropped_column dropped = {.name = reader_text(in, arena)};
		dropped.type = type_decode(arena, in);
		dropped.kind = read_kind(in);
		dropped.dropped_at = (int64_t)reader_le64(in);
		dropped.keeps_newer_cells = reader_u8(in);
		dropped.id = (uint32_t)reader_varint(in);
		if (dropped.id >= draft.next_column_id)
			reader_fail(in);
		vec_push(arena, &draft.dropped_columns, dropped);
	}
	draft.last_index_id = (uint32_t)reader_varint(in);
	for (size_t left = reader_count(in); left > 0 && !in->failed; left--)
		vec_push(arena, &draft.indexes, table_index_read(in, arena));
	if (!can_be_built(&draft))
		reader_fail(in);
	return draft;
}

/* Key columns keep the draft's order, which index holds meanwhile. The others go by name. */
static int
compare_columns(const void *left, const void *right)
{
	const struct column *a = left, *b = right;
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return a->kind <= COLUMN_CLUSTERING ? COMPARE(a->index, b->index)
					    : strcmp(a->name, b->name);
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
