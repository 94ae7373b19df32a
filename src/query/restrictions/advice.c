#include "query/restrictions/advice.h"

#include "schema/compact.h"
#include "types/type_name.h"

const char *
column_names(struct arena *arena, const struct column *first, size_t count, const char *separator)
{
	struct buffer names = buffer_in(arena);
	for (size_t i = 0; i < count; i++)
		buffer_printf(&names, "%s%s", i ? separator : "", first[i].name);
	return buffer_string(&names);
}

const char *
unrestricted_names(struct arena *arena, const struct restrictions *restrictions,
		   enum column_kind kind)
{
	const struct table *table = restrictions->table;
	struct buffer names = buffer_in(arena);
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].kind == kind && restrictions->by_column[i] == NULL)
			buffer_put_listed(&names, table->columns[i].name);
	return buffer_string(&names);
}

static void
put_key(struct buffer *out, const column_list *key, size_t partition_count)
{
	buffer_put_string(out, partition_count > 1 ? "PRIMARY KEY ((" : "PRIMARY KEY (");
	for (size_t i = 0; i < key->count; i++) {
		buffer_put_string(out, i ? ", " : "");
		identifier_put(out, key->items[i]->name);
		if (partition_count > 1 && i + 1 == partition_count)
			buffer_put_u8(out, ')');
	}
	buffer_put_u8(out, ')');
}

struct error *
advise_key(struct arena *arena, const struct table *table, struct error *error)
{
	column_list key = {0};
	for (size_t i = 0; i < table_key_count(table); i++)
		if (!table_hides_column(table, &table->columns[i]))
			vec_push(arena, &key, &table->columns[i]);
	struct buffer text = buffer_in(arena);
	buffer_printf(&text, "%s. Table %s has ", error->message, table->name);
	put_key(&text, &key, table->partition_key_count);
	error->message = buffer_string(&text);
	return error;
}

static bool
is_equality(const struct restriction *restriction)
{
	return restriction->kind == RESTRICTION_EQ || restriction->kind == RESTRICTION_IN;
}

struct key_draft {
	struct arena *arena;
	column_list columns;
	bool *has; /* By column index. */
};

static void
add_to_key(struct key_draft *key, const struct column *column)
{
	if (!key->has[column->index])
		vec_push(key->arena, &key->columns, column);
	key->has[column->index] = true;
}

/* Add the columns with equalities and find the range, or say why no key serves them. */
static const char *
draft_partition_key(struct key_draft *key, const struct restrictions *restrictions,
		    const struct restriction **slice)
{
	const struct table *table = restrictions->table;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct restriction *restriction = restrictions->by_column[i];
		if (restriction == NULL)
			continue;
		if (is_equality(restriction))
			add_to_key(key, &table->columns[i]);
		else if (restriction->kind == RESTRICTION_CONTAINS)
			return arena_printf(key->arena,
					    "A table keyed by the elements of %s would serve it.",
					    restriction->column->name);
		else if (*slice != NULL && *slice != restriction)
			return "No key serves ranges on two columns.";
		else
			*slice = restriction;
	}
	return NULL;
}

static const char *
refuse_key_types(const struct key_draft *key)
{
	vec_for_each(column, &key->columns) {
		const struct type *type = (*column)->type;
		if (type->kind == TYPE_COUNTER || type_is_multi_cell(type) ||
		    type_contains(type, TYPE_DURATION))
			return arena_printf(key->arena, "No key can hold %s, whose type is %s.",
					    (*column)->name, type_name(key->arena, type));
	}
	return NULL;
}

/*
 * Equalities name the partition, the arrangement and one range order it, and the rest of the old
 * key keeps rows apart.
 */
static const char *
serving_key(struct arena *arena, const struct restrictions *restrictions,
	    const struct arrangement *arrangement)
{
	const struct table *table = restrictions->table;
	struct key_draft key = {arena, .has = arena_array(arena, bool, table->column_count)};
	const struct restriction *slice = NULL;
	const char *obstacle = draft_partition_key(&key, restrictions, &slice);
	if (obstacle != NULL)
		return obstacle;
	size_t partition_count = key.columns.count;
	for (size_t i = 0; slice != NULL && i < slice->width; i++)
		add_to_key(&key, &slice->column[i]);
	size_t next = partition_count;
	vec_for_each(column, &arrangement->columns) {
		const struct restriction *restriction = restrictions->by_column[(*column)->index];
		if (restriction != NULL && is_equality(restriction))
			continue;
		add_to_key(&key, *column);
		if (next < key.columns.count && key.columns.items[next++] != *column)
			return arena_printf(arena, "No key serves a range on %s with %s by %s.",
					    key.columns.items[next - 1]->name,
					    arrangement->groups ? "groups" : "an order",
					    (*column)->name);
	}
	obstacle = refuse_key_types(&key);
	if (obstacle != NULL)
		return obstacle;
	if (partition_count == 0 && arrangement->groups && slice == NULL)
		partition_count = key.columns.count;
	if (partition_count == 0)
		return arena_printf(arena,
				    "%s needs an index on its column, without an analyzer, or a "
				    "partition to lie in: a table keyed by a bucket, and then by "
				    "that column, would serve it.",
				    slice != NULL ? "A range" : "An order");

	for (size_t i = 0; i < table_key_count(table); i++)
		if (!table_hides_column(table, &table->columns[i]))
			add_to_key(&key, &table->columns[i]);
	struct buffer out = buffer_in(arena);
	buffer_put_string(&out, "A table with ");
	put_key(&out, &key.columns, partition_count);
	buffer_put_string(&out, " would serve it.");
	return buffer_string(&out);
}

struct error *
advise_arrangement(struct arena *arena, const struct restrictions *restrictions,
		   const struct arrangement *arrangement, struct error *error)
{
	const struct table *table = restrictions->table;
	struct buffer text = buffer_in(arena);
	buffer_put_string(&text, advise_key(arena, table, error)->message);
	size_t lacking = 0, outside = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		const struct restriction *restriction = restrictions->by_column[i];
		if (column->kind == COLUMN_PARTITION_KEY && !arrangement->groups &&
		    (restriction == NULL || !is_equality(restriction)))
			buffer_printf(&text, "%s%s",
				      lacking++ ? ", " : "; the query lacks = or IN on ",
				      column->name);
		if (!column_is_key(column) && restriction != NULL)
			buffer_printf(&text, "%s%s",
				      outside++ ? ", " : "; the key does not include ",
				      column->name);
	}
	buffer_printf(&text, ". %s", serving_key(arena, restrictions, arrangement));
	error->message = buffer_string(&text);
	return error;
}

struct error *
advise_query(struct arena *arena, const struct restrictions *restrictions, struct error *error)
{
	return advise_arrangement(arena, restrictions, &(struct arrangement){0}, error);
}
