#include "cli/transfer/remote/shape.h"

#include "row/key.h"
#include "types/composite.h"
#include "types/literal.h"
#include "types/scanner.h"
#include "types/type_name.h"

enum {
	AT_NAME,
	AT_KIND,
	AT_TYPE,
	COLUMN_WIDTH
};

struct error *
replication_load(struct session *session, struct arena *arena, const char *keyspace,
		 struct option_map *replication)
{
	*replication = (struct option_map){0};
	struct rows rows;
	TRY(session_query(session, arena,
			  "SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?",
			  (const char *[]){keyspace, NULL}, 1, &rows));
	const struct type *text = type_native(TYPE_TEXT);
	struct composite_iterator entries = composite_iterate(
		type_map(arena, text, text, true), rows.count > 0 ? rows.values[0] : SLICE_NULL);
	for (struct slice key, value;
	     composite_next(&entries, &key) && composite_next(&entries, &value);)
		option_map_set(arena, replication, arena_string(arena, key),
			       arena_string(arena, value));
	return NULL;
}

static void
add_column(struct shape *shape, struct arena *arena, const struct reply_column *selected,
	   const struct slice *declared)
{
	shape->partition_count += text_is_word(declared[AT_KIND], "partition_key");
	shape->key_count += text_is_word(declared[AT_KIND], "partition_key") ||
			    text_is_word(declared[AT_KIND], "clustering");
	const struct type *type = selected->type;
	struct shape_column column = {
		.name = selected->name,
		.quoted = identifier_quote(arena, selected->name),
		.type = type,
		/* Those of a compact table without clustering columns only claim to be. */
		.is_static = text_is_word(declared[AT_KIND], "static") &&
			     shape->key_count > shape->partition_count,
		.is_multi_cell = (type_is_collection(type) || type->kind == TYPE_UDT) &&
				 !slice_starts_with(declared[AT_TYPE], SLICE_LITERAL("frozen<")),
	};
	shape->has_statics |= column.is_static;
	shape->is_counter |= type->kind == TYPE_COUNTER;
	shape->columns[shape->count++] = column;
}

struct error *
shape_load(struct session *session, struct arena *arena, const char *keyspace, const char *table,
	   struct shape *shape)
{
	*shape = (struct shape){.name = arena_printf(arena, "%s.%s",
						     identifier_quote(arena, keyspace),
						     identifier_quote(arena, table))};
	struct rows declared;
	TRY(session_query(session, arena,
			  "SELECT column_name, kind, type FROM system_schema.columns "
			  "WHERE keyspace_name = ? AND table_name = ?",
			  (const char *[]){keyspace, table, NULL}, COLUMN_WIDTH, &declared));
	if (declared.count == 0)
		return error_invalid(arena, "there is no table %s at %s", shape->name,
				     address_format(session->remote->endpoint.address).text);
	struct client_statement all;
	TRY(session_prepare(session, arena, arena_printf(arena, "SELECT * FROM %s", shape->name),
			    &all));
	shape->columns = arena_array(arena, struct shape_column, all.column_count);
	for (size_t i = 0; all.columns != NULL && i < all.column_count; i++) {
		struct slice name = slice_of_string(all.columns[i].name);
		for (size_t j = 0; j < declared.count && shape->count == i; j++)
			if (slice_equal(declared.values[j * COLUMN_WIDTH + AT_NAME], name))
				add_column(shape, arena, &all.columns[i],
					   &declared.values[j * COLUMN_WIDTH]);
	}
	if (shape->count != all.column_count || shape->partition_count == 0)
		return error_invalid(arena, "%s changed while its columns were read", shape->name);

	struct option_map replication;
	TRY(replication_load(session, arena, keyspace, &replication));
	const struct ring *ring = session->remote->ring;
	shape->placement = placement_new(ring, replication, ring, replication);
	return NULL;
}

void
shape_free(struct shape *shape)
{
	if (shape->placement != NULL)
		placement_unref(shape->placement);
	shape->placement = NULL;
}

struct error *
shape_partition(const struct shape *shape, struct arena *arena, const struct slice *row,
		struct slice *partition)
{
	struct table table;
	table.partition_key_count = shape->partition_count;
	return partition_encode(arena, shape->placement->ring->partitioner, &table, row, partition);
}

const struct replica_set *
shape_replicas(const struct shape *shape, struct arena *arena, const struct slice *row)
{
	if (shape->placement->everywhere != NULL)
		return shape->placement->everywhere;
	struct slice partition;
	if (shape_partition(shape, arena, row, &partition) != NULL)
		return NULL;
	return placement_replicas(shape->placement, partition);
}

const char *
shape_names(const struct shape *shape, struct arena *arena, size_t count)
{
	struct buffer text = buffer_in(arena);
	for (size_t i = 0; i < count; i++)
		buffer_printf(&text, "%s%s", i > 0 ? ", " : "", shape->columns[i].quoted);
	return buffer_string(&text);
}

const char *
shape_condition(const struct shape *shape, struct arena *arena, enum part part)
{
	struct buffer text = buffer_in(arena);
	for (size_t i = 0; i < shape_key_count(shape, part); i++)
		buffer_printf(&text, "%s%s = ?", i > 0 ? " AND " : "", shape->columns[i].quoted);
	return buffer_string(&text);
}

static bool
is_inserted(const struct shape *shape, enum part part, size_t column)
{
	return part == PART_REGULAR || column < shape->partition_count ||
	       shape->columns[column].is_static;
}

const char *
shape_insert(const struct shape *shape, struct arena *arena, enum part part)
{
	struct buffer names = buffer_in(arena), markers = buffer_in(arena);
	for (size_t i = 0; i < shape->count; i++) {
		if (!is_inserted(shape, part, i))
			continue;
		buffer_printf(&names, "%s%s", i > 0 ? ", " : "", shape->columns[i].quoted);
		buffer_put_string(&markers, i > 0 ? ", ?" : "?");
	}
	return arena_printf(arena, "INSERT INTO %s (%s) VALUES (%s)", shape->name,
			    buffer_string(&names), buffer_string(&markers));
}

size_t
shape_insert_values(const struct shape *shape, enum part part, const struct slice *row,
		    struct slice *values)
{
	size_t count = 0;
	for (size_t i = 0; i < shape->count; i++)
		if (is_inserted(shape, part, i))
			values[count++] = row[i];
	return count;
}

const char *
shape_key_text(const struct shape *shape, struct arena *arena, const struct slice *row)
{
	struct buffer text = buffer_in(arena);
	for (size_t i = 0; i < shape->key_count && !slice_is_null(row[i]); i++) {
		buffer_printf(&text, "%s%s = ", i > 0 ? ", " : "", shape->columns[i].quoted);
		value_put_literal(&text, shape->columns[i].type, row[i]);
	}
	return buffer_string(&text);
}
