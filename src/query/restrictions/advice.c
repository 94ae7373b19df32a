#include "query/restrictions/advice.h"

#include "schema/compact.h"
#include "types/type_name.h"

typedef VEC(const struct column *) column_list;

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
			buffer_printf(&names, "%s%s", names.len ? ", " : "",
				      table->columns[i].name);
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
	for (size_t i = 0; i < table->partition_key_count + table->clustering_count; i++)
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

/* Equalities name the partition, one slice orders it, and the rest of the old key keeps rows apart.
 */
static void
put_serving_key(struct buffer *out, struct arena *arena, const struct restrictions *restrictions)
{
	const struct table *table = restrictions->table;
	const struct restriction *slice = NULL;
	column_list key = {0};
	for (size_t i = 0; i < table->column_count; i++) {
		const struct restriction *restriction = restrictions->by_column[i];
		if (restriction == NULL)
			continue;
		if (is_equality(restriction)) {
			vec_push(arena, &key, &table->columns[i]);
		} else if (restriction->kind == RESTRICTION_CONTAINS) {
			buffer_printf(out, " A table keyed by the elements of %s would serve it.",
				      restriction->column->name);
			return;
		} else if (slice != NULL && slice != restriction) {
			buffer_put_string(out, " No key serves ranges on two columns.");
			return;
		} else {
			slice = restriction;
		}
	}
	size_t partition_count = key.count;
	if (partition_count == 0) {
		buffer_put_string(out, " A range needs a partition to lie in: a table keyed by a "
				       "bucket, and then by that column, would serve it.");
		return;
	}
	for (size_t i = 0; slice != NULL && i < slice->width; i++)
		vec_push(arena, &key, &slice->column[i]);
	for (size_t i = 0; i < table->partition_key_count + table->clustering_count; i++)
		if (restrictions->by_column[i] == NULL &&
		    !table_hides_column(table, &table->columns[i]))
			vec_push(arena, &key, &table->columns[i]);
	buffer_put_string(out, " A table with ");
	put_key(out, &key, partition_count);
	buffer_put_string(out, " would serve it.");
}

struct error *
advise_query(struct arena *arena, const struct restrictions *restrictions, struct error *error)
{
	const struct table *table = restrictions->table;
	struct buffer text = buffer_in(arena);
	buffer_put_string(&text, advise_key(arena, table, error)->message);
	size_t lacking = 0, outside = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		const struct restriction *restriction = restrictions->by_column[i];
		if (column->kind == COLUMN_PARTITION_KEY &&
		    (restriction == NULL || !is_equality(restriction)))
			buffer_printf(&text, "%s%s",
				      lacking++ ? ", " : "; the query lacks = or IN on ",
				      column->name);
		if (column->kind > COLUMN_CLUSTERING && restriction != NULL)
			buffer_printf(&text, "%s%s",
				      outside++ ? ", " : "; the key does not include ",
				      column->name);
	}
	buffer_put_u8(&text, '.');
	put_serving_key(&text, arena, restrictions);
	error->message = buffer_string(&text);
	return error;
}
