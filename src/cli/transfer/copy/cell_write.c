#include "cli/transfer/copy/cell_write.h"

#include "runtime/fiber.h"
#include "types/composite.h"
#include "types/type_name.h"
#include "types/value.h"

#define USING_STAMP " USING TIMESTAMP ? AND TTL ?"

/* CQL cannot tell when a row without cells was written, so it loses to all else. */
static const struct stamp stamp_of_bare_row = {1, TTL_OF_TABLE, true};

struct page_plan {
	const struct cell_writer *writer;
	struct arena *arena;
	call_vec calls;
	VEC(struct source_cell) lists;
	/* For one row at a time, by column. */
	struct stamps *stamps;
	struct slice *inserted;
};

static struct error *
prepare_update(struct session *session, struct arena *arena, const struct shape *shape,
	       size_t column, const char *assignment, struct client_statement *statement)
{
	const char *text =
		arena_printf(arena, "UPDATE %s" USING_STAMP " SET %s%s WHERE %s", shape->name,
			     shape->columns[column].quoted, assignment,
			     shape_condition(shape, arena, shape_part_of(shape, column)));
	return session_prepare(session, arena, text, statement);
}

static struct error *
prepare_column(struct session *session, struct arena *arena, const struct shape *shape,
	       size_t index, struct column_statements *statements)
{
	const struct shape_column *column = &shape->columns[index];
	TRY(prepare_update(session, arena, shape, index, " = ?", &statements->assign));
	if (!column->is_multi_cell)
		return NULL;
	const struct type *type = column->type;
	statements->pieces = arena_array(arena, struct client_statement, type->parameter_count);
	if (type->kind == TYPE_LIST)
		TRY(prepare_update(session, arena, shape, index,
				   arena_printf(arena, " = ? + %s", column->quoted),
				   &statements->prepend));
	if (type->kind != TYPE_UDT)
		return prepare_update(session, arena, shape, index,
				      arena_printf(arena, " = %s + ?", column->quoted),
				      statements->pieces);
	for (size_t i = 0; i < type->parameter_count; i++)
		TRY(prepare_update(session, arena, shape, index,
				   arena_printf(arena, ".%s = ?",
						identifier_quote(arena, type->field_names[i])),
				   &statements->pieces[i]));
	return NULL;
}

struct error *
cell_writer_prepare(struct session *session, struct arena *arena, const struct selection *selection,
		    const struct shape *shape, struct cell_writer *writer)
{
	*writer = (struct cell_writer){selection, shape, clock_wall_us()};
	if (shape->is_counter)
		return counters_prepare(session, arena, shape, &writer->counters);
	for (enum part part = shape->has_statics ? PART_STATIC : PART_REGULAR; part < PARTS; part++)
		TRY(session_prepare(
			session, arena,
			arena_printf(arena, "%s" USING_STAMP, shape_insert(shape, arena, part)),
			&writer->inserts[part]));
	writer->columns = arena_array(arena, struct column_statements, shape->count);
	for (size_t i = shape->key_count; i < shape->count; i++)
		TRY(prepare_column(session, arena, shape, i, &writer->columns[i]));
	return lookups_prepare(session, arena, shape, selection->text, &writer->lookups);
}

static void
store_stamp(struct arena *arena, struct stamp stamp, struct slice *values)
{
	values[0] = value_of_bigint(arena, stamp.timestamp);
	values[1] = stamp.ttl == TTL_OF_TABLE ? VALUE_UNSET : value_of_int(arena, stamp.ttl);
}

struct call
cell_update(const struct cell_writer *writer, struct arena *arena, const struct source_cell *cell,
	    const struct client_statement *statement, struct stamp stamp, struct slice value)
{
	const struct shape *shape = writer->shape;
	size_t key_count = shape_key_count(shape, shape_part_of(shape, cell->column));
	struct slice *values = arena_array(arena, struct slice, 3 + key_count);
	store_stamp(arena, stamp, values);
	values[2] = value;
	memcpy(values + 3, cell->row, key_count * sizeof(*values));
	return (struct call){
		{.statement = statement, .values = values, .value_count = 3 + key_count},
		shape_replicas(shape, arena, cell->row),
		.may_batch = true};
}

struct stamp
cell_stamp_at(const struct source_cell *cell, size_t index)
{
	return index < cell->stamps.count ? cell->stamps.items[index] : cell->otherwise;
}

void
cell_add_elements(const struct cell_writer *writer, struct arena *arena,
		  const struct source_cell *cell, size_t first, size_t limit, call_vec *calls)
{
	const struct type *type = writer->shape->columns[cell->column].type;
	size_t count, width = type->parameter_count;
	struct slice *items = composite_items(arena, type, cell->row[cell->column], &count);
	limit = MIN(limit, count / width);
	for (size_t end = first; first < limit; first = end) {
		struct stamp stamp = cell_stamp_at(cell, first);
		while (end < limit && stamp_equal(cell_stamp_at(cell, end), stamp))
			end++;
		struct slice run =
			composite_build(arena, type, items + first * width, (end - first) * width);
		vec_push(arena, calls,
			 cell_update(writer, arena, cell, writer->columns[cell->column].pieces,
				     stamp, run));
	}
}

static void
add_fields(struct page_plan *plan, const struct source_cell *cell)
{
	const struct cell_writer *writer = plan->writer;
	struct composite_iterator fields = composite_iterate(
		writer->shape->columns[cell->column].type, cell->row[cell->column]);
	for (struct slice field; composite_next(&fields, &field);) {
		size_t index = fields.index - 1;
		if (!slice_is_null(field))
			vec_push(plan->arena, &plan->calls,
				 cell_update(writer, plan->arena, cell,
					     &writer->columns[cell->column].pieces[index],
					     cell_stamp_at(cell, index), field));
	}
}

/* False if its elements were written at several times. */
static bool
find_only_stamp(const struct source_cell *cell, struct stamp *only)
{
	*only = (struct stamp){0};
	for (size_t i = 0; i < cell->stamps.count; i++) {
		struct stamp stamp = cell->stamps.items[i];
		if (stamp.is_set && only->is_set && !stamp_equal(stamp, *only))
			return false;
		*only = stamp.is_set ? stamp : *only;
	}
	*only = only->is_set ? *only : cell->otherwise;
	return true;
}

/* What has the stamp of the row's INSERT goes into that, and all else into updates. */
static void
plan_cell(struct page_plan *plan, const struct source_cell *cell, struct stamp of_insert)
{
	const struct cell_writer *writer = plan->writer;
	const struct shape_column *column = &writer->shape->columns[cell->column];
	struct slice value = cell->row[cell->column];
	struct stamp stamp;
	bool has_one_stamp = find_only_stamp(cell, &stamp);
	if (column->is_multi_cell && column->type->kind == TYPE_LIST)
		vec_push(plan->arena, &plan->lists, *cell);
	else if (has_one_stamp && stamp_equal(stamp, of_insert))
		plan->inserted[cell->column] = value;
	else if (has_one_stamp)
		vec_push(plan->arena, &plan->calls,
			 cell_update(writer, plan->arena, cell,
				     &writer->columns[cell->column].assign, stamp, value));
	else if (column->type->kind == TYPE_UDT)
		add_fields(plan, cell);
	else
		cell_add_elements(writer, plan->arena, cell, 0, SIZE_MAX, &plan->calls);
}

static void
widen(struct stamps stamps, struct stamp *oldest, struct stamp *newest)
{
	for (const struct stamp *stamp = stamps.items; stamps.count-- > 0; stamp++) {
		if (stamp->is_set && (!oldest->is_set || stamp->timestamp < oldest->timestamp))
			*oldest = *stamp;
		if (stamp->is_set && (!newest->is_set || stamp->timestamp > newest->timestamp))
			*newest = *stamp;
	}
}

/* The row's own stamp cannot be read. That of its oldest cell is the likeliest. */
static void
plan_part(struct page_plan *plan, const struct slice *row, enum part part)
{
	const struct cell_writer *writer = plan->writer;
	const struct shape *shape = writer->shape;
	struct stamp oldest = {0}, newest = {0};
	bool has_cells = false;
	for (size_t i = 0; i < shape->count; i++) {
		plan->inserted[i] = i < shape->key_count ? row[i] : VALUE_UNSET;
		if (i < shape->key_count || shape_part_of(shape, i) != part)
			continue;
		has_cells |= !slice_is_null(row[i]);
		plan->stamps[i] = selection_stamps(writer->selection, plan->arena, row, i);
		widen(plan->stamps[i], &oldest, &newest);
	}
	if (!has_cells && part == PART_STATIC)
		return;
	if (!oldest.is_set)
		oldest = newest = has_cells ? (struct stamp){writer->started_at, TTL_OF_TABLE, true}
					    : stamp_of_bare_row;
	for (size_t i = shape->key_count; i < shape->count; i++)
		if (shape_part_of(shape, i) == part && !slice_is_null(row[i]))
			plan_cell(plan, &(struct source_cell){row, i, plan->stamps[i], newest},
				  oldest);

	struct slice *values = arena_alloc(plan->arena, (shape->count + 2) * sizeof(*values));
	size_t count = shape_insert_values(shape, part, plan->inserted, values);
	store_stamp(plan->arena, oldest, values + count);
	vec_push(plan->arena, &plan->calls,
		 (struct call){{.statement = &writer->inserts[part],
				.values = values,
				.value_count = count + 2},
			       shape_replicas(shape, plan->arena, row),
			       .may_batch = true});
}

static bool
share_partition(const struct shape *shape, const struct slice *a, const struct slice *b)
{
	for (size_t i = 0; i < shape->partition_count; i++)
		if (!slice_equal(a[i], b[i]))
			return false;
	return true;
}

struct error *
cell_writer_write(const struct cell_writer *writer, struct session *session, struct arena *arena,
		  struct rows rows)
{
	const struct shape *shape = writer->shape;
	if (shape->is_counter)
		return counters_set(&writer->counters, session, arena, rows);
	struct page_plan plan = {
		writer,
		arena,
		{arena_alloc(arena, rows.count * sizeof(struct call)), 0, rows.count},
		.stamps = arena_array(arena, struct stamps, shape->count),
		.inserted = arena_array(arena, struct slice, shape->count)};
	size_t width = writer->selection->width;
	for (size_t i = 0; i < rows.count; i++) {
		const struct slice *row = rows.values + i * width;
		if (shape->has_statics && (i == 0 || !share_partition(shape, row - width, row)))
			plan_part(&plan, row, PART_STATIC);
		if (!shape_is_static_only(shape, row))
			plan_part(&plan, row, PART_REGULAR);
		fiber_maybe_yield();
	}
	TRY(session_run(session, arena, plan.calls.items, plan.calls.count));
	return lists_write(writer, session, arena, plan.lists.items, plan.lists.count);
}
