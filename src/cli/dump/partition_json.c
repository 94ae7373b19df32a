#include "cli/dump/partition_json.h"

#include "http/json_writer.h"
#include "types/ordered.h"
#include "types/value.h"
#include "types/value_json.h"

static void
add_time(struct buffer *out, const char *key, int64_t seconds)
{
	json_add_time(out, key, (int64_t)((uint64_t)seconds * 1000));
}

static void
add_tombstone(struct buffer *out, const char *key, struct tombstone tombstone)
{
	if (!tombstone_is_set(tombstone))
		return;
	json_open(out, key, '{');
	json_add_integer(out, "timestamp", tombstone.timestamp);
	add_time(out, "deleted_at", tombstone.deleted_at);
	json_close(out, '}');
}

/* As a blob if its @type is not known, or does not fit. */
static void
add_value(const struct json_context *context, const char *key, const struct type *type,
	  struct slice value)
{
	if (type == NULL ||
	    (!slice_is_null(value) && value_validate(context->arena, type, value) != NULL))
		type = type_native(TYPE_BLOB);
	json_begin_value(context->out, key);
	value_put_json(context->out, type, value);
}

void
json_add_partition(const struct json_context *context, struct slice partition,
		   struct tombstone tombstone)
{
	const struct table *table = context->table;
	struct slice *values =
		arena_array(context->arena, struct slice, table->partition_key_count);
	if (partition_decode(context->partitioner, table, partition, values)) {
		json_open(context->out, "key", '{');
		for (uint32_t index = 0; index < table->partition_key_count; index++)
			add_value(context, table->columns[index].name, table->columns[index].type,
				  values[index]);
		json_close(context->out, '}');
		json_add_string(context->out, "token",
				token_format(context->partitioner, context->arena,
					     partition_token(context->partitioner, partition)));
	} else {
		add_value(context, "key", NULL, partition);
	}
	add_tombstone(context->out, "deletion", tombstone);
}

/* A bound may have only the leading columns. */
static void
add_clustering(const struct json_context *context, struct slice position, struct slice original)
{
	const struct table *table = context->table;
	struct slice *values = arena_array(context->arena, struct slice, table->clustering_count);
	const struct column *columns = table->columns + table->partition_key_count;
	uint32_t count = table->clustering_count;
	if (position_is_bound(position) ||
	    !position_decode(context->arena, table, position, original, values)) {
		struct reader in = reader_of(slice_of(position.ptr, position.len - 1));
		for (count = 0; count < table->clustering_count && reader_left(&in) > 0; count++)
			values[count] = ordered_decode(context->arena, columns[count].type, &in,
						       columns[count].descending);
	}
	json_open(context->out, "clustering", '{');
	for (uint32_t index = 0; index < count; index++)
		add_value(context, columns[index].name, columns[index].type, values[index]);
	json_close(context->out, '}');
}

static void
add_counter_share(struct buffer *out, const struct cell *cell)
{
	struct counter_share share = counter_share_decode(cell->value);
	json_add_string(out, "writer", uuid_format(uuid_of_slice(cell->path)).text);
	json_add_count(out, "clock", share.clock);
	json_add_integer(out, "total", share.total);
	json_add_integer(out, "deleted_total", share.baseline_total);
}

/* Adds the element's path, and returns the type of @value, which loses any original key. */
static const struct type *
add_path(const struct json_context *context, const struct type *type, const struct cell *cell,
	 struct slice *value)
{
	if (type == NULL || !type_is_multi_cell(type)) {
		add_value(context, "path", NULL, cell->path);
		return NULL;
	}
	if (type->kind == TYPE_UDT) {
		size_t field = cell->path.len == 2 ? load_be16(cell->path.ptr) : SIZE_MAX;
		json_add_string(context->out, "path",
				field < type->parameter_count ? type->field_names[field] : NULL);
		return field < type->parameter_count ? type->parameters[field] : NULL;
	}
	const struct type *key_type =
		type->kind == TYPE_LIST ? type_native(TYPE_TIMEUUID) : type->parameters[0];
	struct reader path = reader_of(cell->path), rest = reader_of(*value);
	struct slice key = ordered_decode(context->arena, key_type, &path, false);
	if (cell->kind == CELL_VALUE && type_ordered_is_lossy(key_type)) {
		key = reader_sized(&rest);
		*value = reader_bytes(&rest, reader_left(&rest));
	}
	add_value(context, "path", key_type, key);
	if (type->kind == TYPE_SET)
		*value = SLICE_NULL;
	return type->parameters[type->parameter_count - 1];
}

/* Returns its type, or NULL if the schema no longer tells. */
static const struct type *
add_column(const struct json_context *context, const struct cell *cell)
{
	const struct table *table = context->table;
	const struct column *column = table_column_by_id(table, cell->column);
	const char *name = column != NULL ? column->name : NULL;
	const struct type *type = column != NULL ? column->type : NULL;
	for (uint32_t index = 0; index < table->dropped_count && column == NULL; index++) {
		if (table->dropped_columns[index].id == cell->column) {
			name = table->dropped_columns[index].name;
			type = table->dropped_columns[index].type;
		}
	}
	json_add_string(context->out, "name", name);
	if (column == NULL || table_cell_is_void(table, cell->column, cell->timestamp))
		json_add_boolean(context->out, "dropped", true);
	return type;
}

static void
add_cell(const struct json_context *context, const struct cell *cell)
{
	struct buffer *out = context->out;
	json_open(out, NULL, '{');
	const struct type *type = add_column(context, cell);
	struct slice value = cell->value;
	if (cell->kind == CELL_COUNTER)
		add_counter_share(out, cell);
	else if (cell->path.len > 0)
		type = add_path(context, type, cell, &value);
	if (cell->kind == CELL_VALUE && !slice_is_null(value))
		add_value(context, "value", type, value);
	json_add_integer(out, "timestamp", cell->timestamp);
	if (cell->ttl != 0)
		json_add_count(out, "ttl", cell->ttl);
	if (cell->kind == CELL_TOMBSTONE || cell->kind == CELL_COLUMN_TOMBSTONE)
		add_time(out, "deleted_at", cell->time);
	else if (cell->ttl != 0)
		add_time(out, "expires_at", cell->time);
	json_close(out, '}');
}

static void
add_row(const struct json_context *context, struct fragment fragment)
{
	struct buffer *out = context->out;
	struct row_reader row;
	row_reader_open(&row, fragment.body);
	bool is_static = position_kind(fragment.position) == POSITION_STATIC;
	json_add_string(out, "type", is_static ? "static" : "row");
	if (!is_static)
		add_clustering(context, fragment.position, row.header.original_key);
	struct liveness liveness = row.header.liveness;
	if (liveness.timestamp != NO_TIMESTAMP) {
		json_open(out, "liveness", '{');
		json_add_integer(out, "timestamp", liveness.timestamp);
		if (liveness.ttl != 0) {
			json_add_count(out, "ttl", liveness.ttl);
			add_time(out, "expires_at", liveness.expires_at);
		}
		json_close(out, '}');
	}
	add_tombstone(out, "deletion", row.header.deletion);
	add_tombstone(out, "view_deletion", row.header.view_deletion);
	json_open(out, "cells", '[');
	for (struct cell cell; row_reader_next(&row, &cell);)
		add_cell(context, &cell);
	json_close(out, ']');
}

void
json_add_fragment(const struct json_context *context, struct fragment fragment)
{
	struct buffer *out = context->out;
	json_open(out, NULL, '{');
	if (position_is_bound(fragment.position)) {
		struct bound bound = bound_read(fragment.body);
		json_add_string(out, "type", "range_bound");
		json_add_string(out, "side",
				position_kind(fragment.position) == POSITION_BEFORE ? "before"
										    : "after");
		add_clustering(context, fragment.position, SLICE_NULL);
		add_tombstone(out, "ends", bound.below);
		add_tombstone(out, "begins", bound.above);
	} else {
		add_row(context, fragment);
	}
	json_close(out, '}');
}
