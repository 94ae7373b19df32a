/* draft_codec.c: a table's definition as bytes. */
#include "base/text_codec.h"
#include "schema/draft.h"
#include "types/type_codec.h"

enum {
	STORED_AS_VIEW = 1 << 7 /* Beside the table's flags: a view's definition follows them. */
};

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

bool
table_draft_matches(const struct table_draft *draft, const struct table *table)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct table_draft built = table_draft_of(&arena, table);
	struct buffer ours = buffer_in(&arena), theirs = buffer_in(&arena);
	table_draft_write(&ours, draft);
	table_draft_write(&theirs, &built);
	return slice_equal(buffer_slice(&ours), buffer_slice(&theirs));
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
