#include "cli/transfer/copy/selection.h"

#include "cli/transfer/job/meter.h"
#include "types/composite.h"
#include "types/type_name.h"
#include "types/value.h"

/* Before 5.0, Cassandra refuses writetime() of a collection, and so does ScyllaDB. */
static struct error *
ask_for_stamps(struct session *session, struct arena *arena, const struct shape *shape,
	       const struct shape_column *column, bool *has_stamps)
{
	*has_stamps = true;
	if (type_is_native(column->type))
		return NULL;
	struct client_statement trial;
	struct error *error = session_prepare(
		session, arena,
		arena_printf(arena, "SELECT writetime(%s) FROM %s", column->quoted, shape->name),
		&trial);
	if (error != NULL && error->code != ERROR_INVALID)
		return error;
	*has_stamps = error == NULL && trial.columns != NULL &&
		      (trial.columns->type->kind == TYPE_LIST) == column->is_multi_cell;
	if (!*has_stamps)
		say("%s: the source does not tell the write times and TTLs of %s, so it gets those "
		    "of its row's newest cell",
		    shape->name, column->quoted);
	return NULL;
}

static struct error *
would_copy_masks(struct arena *arena, const struct shape *shape)
{
	return error_new(arena, ERROR_UNAUTHORIZED,
			 "%s would be copied with its masks in place of its values; grant UNMASK",
			 shape->name);
}

/* A server refuses a condition on a masked column, unless the login has UNMASK or SELECT_MASKED. */
static struct error *
try_condition(struct session *session, struct arena *arena, const struct shape *shape,
	      const char *column)
{
	struct client_statement probe = {
		.text = slice_of_string(arena_printf(
			arena, "SELECT %s FROM %s WHERE %s = ? LIMIT 1 ALLOW FILTERING", column,
			shape->name, column))};
	/* With a null, it is invalid if it is allowed. */
	struct call call = {
		{.statement = &probe, .values = (struct slice[]){SLICE_NULL}, .value_count = 1}};
	struct error *error = session_run(session, arena, &call, 1);
	if (error != NULL && error->code == ERROR_UNAUTHORIZED)
		return would_copy_masks(arena, shape);
	return error != NULL && error->code != ERROR_INVALID ? error : NULL;
}

/* Inherited grants count, and those on keyspaces. Only a server that checks none refuses. */
static struct error *
ask_for_grant(struct session *session, struct arena *arena, const struct shape *shape,
	      const char *permission, bool *is_granted)
{
	const char *user = session->remote->endpoint.client.login.user;
	*is_granted = false;
	if (user == NULL)
		return NULL;
	struct client_statement list = {
		.text = slice_of_string(arena_printf(arena, "LIST %s ON TABLE %s OF %s", permission,
						     shape->name, identifier_quote(arena, user)))};
	struct call call = {{.statement = &list}};
	struct error *error = session_run(session, arena, &call, 1);
	if (error != NULL)
		return error->code == ERROR_INVALID || error->code == ERROR_UNAUTHORIZED ? NULL
											 : error;
	*is_granted = call.reply.row_count > 0;
	return NULL;
}

/* A server masks without a word. */
struct error *
selection_check_masks(struct session *session, struct arena *arena, const struct shape *shape,
		      const char *keyspace, const char *table)
{
	struct rows masked;
	struct error *error = session_query(session, arena,
					    "SELECT column_name FROM system_schema.column_masks "
					    "WHERE keyspace_name = ? AND table_name = ?",
					    (const char *[]){keyspace, table, NULL}, 1, &masked);
	if (error != NULL)
		return error->code == ERROR_INVALID ? NULL : error;
	if (masked.count == 0)
		return NULL;
	for (size_t i = 0; i < masked.count; i++)
		TRY(try_condition(session, arena, shape,
				  identifier_quote(arena, arena_string(arena, masked.values[i]))));
	/* With neither grant, it passed as a superuser or because the server checks nothing. */
	bool may_select_masked, may_unmask;
	TRY(ask_for_grant(session, arena, shape, "SELECT_MASKED", &may_select_masked));
	TRY(ask_for_grant(session, arena, shape, "UNMASK", &may_unmask));
	return may_select_masked && !may_unmask ? would_copy_masks(arena, shape) : NULL;
}

struct error *
selection_plan(struct session *session, struct arena *arena, const struct shape *shape,
	       struct selection *selection)
{
	*selection = (struct selection){shape, NULL, shape->count,
					arena_array(arena, size_t, shape->count)};
	struct buffer text = buffer_in(arena);
	buffer_put_string(&text, shape_names(shape, arena, shape->count));
	for (size_t i = shape->key_count; i < shape->count && !shape->is_counter; i++) {
		const struct shape_column *column = &shape->columns[i];
		bool has_stamps;
		TRY(ask_for_stamps(session, arena, shape, column, &has_stamps));
		if (!has_stamps)
			continue;
		buffer_printf(&text, ", writetime(%s), ttl(%s)", column->quoted, column->quoted);
		selection->stamps_at[i] = selection->width;
		selection->width += 2;
	}
	selection->text = buffer_string(&text);
	return NULL;
}

static struct stamp
stamp_of(struct slice timestamp, struct slice ttl)
{
	return (struct stamp){value_as_integer(timestamp), (int32_t)value_as_integer(ttl),
			      timestamp.len > 0};
}

struct stamps
selection_stamps(const struct selection *selection, struct arena *arena, const struct slice *row,
		 size_t column)
{
	const struct slice *pair = row + selection->stamps_at[column];
	if (pair == row || slice_is_null(row[column]))
		return (struct stamps){0};
	if (!selection->shape->columns[column].is_multi_cell) {
		struct stamp *stamp = arena_alloc(arena, sizeof(*stamp));
		*stamp = stamp_of(pair[0], pair[1]);
		return (struct stamps){stamp, stamp->is_set};
	}
	static const struct type *const number[] = {type_native(TYPE_BIGINT)};
	static const struct type numbers = {TYPE_LIST, .parameter_count = 1, .parameters = number};
	struct composite_iterator timestamps = composite_iterate(&numbers, pair[0]);
	struct composite_iterator ttls = composite_iterate(&numbers, pair[1]);
	struct stamp *items = arena_array(arena, struct stamp, timestamps.count);
	for (struct slice timestamp, ttl; composite_next(&timestamps, &timestamp);)
		items[timestamps.index - 1] =
			stamp_of(timestamp, composite_next(&ttls, &ttl) ? ttl : SLICE_NULL);
	return (struct stamps){items, timestamps.count};
}
