#include "query/modify/operation.h"

#include "base/sort.h"
#include "types/composite.h"

enum {
	CELLS_REVISITED_MAX = 1 << 22
};

static inline void
add_cell(struct row_writer *writer, struct cell cell)
{
	writer->bytes += cell.path.len + cell.value.len;
	vec_push(writer->context->arena, &writer->cells, cell);
}

static void
put_tombstone(struct row_writer *writer, const struct column *column, struct slice path)
{
	add_cell(writer, (struct cell){column->id, CELL_TOMBSTONE, writer->timestamp, writer->now,
				       0, path, SLICE_EMPTY});
}

/* Null deletes, and unset does nothing. */
static inline void
put(struct row_writer *writer, const struct column *column, struct slice path, struct slice value)
{
	if (slice_is_null(value))
		put_tombstone(writer, column, path);
	else if (!value_is_unset(value))
		add_cell(writer, (struct cell){column->id, CELL_VALUE, writer->timestamp,
					       writer->ttl ? writer->now + writer->ttl : 0,
					       writer->ttl, path, value});
}

static void
delete_elements(struct row_writer *writer, const struct column *column, int64_t timestamp)
{
	if (timestamp != NO_TIMESTAMP)
		add_cell(writer, (struct cell){column->id, CELL_COLUMN_TOMBSTONE, timestamp,
					       writer->now, 0, SLICE_EMPTY, SLICE_EMPTY});
}

static void
put_entry(struct row_writer *writer, struct buffer *scratch, const struct column *column,
	  struct slice key, struct slice value)
{
	if (!slice_is_null(value) && !value_is_unset(value))
		value = element_cell_value(scratch->arena, column->type, key, value);
	put(writer, column, element_path(scratch, column->type, key), value);
}

static void
add_elements(struct row_writer *writer, const struct column *column, struct slice value,
	     bool at_front)
{
	struct arena *arena = writer->context->arena;
	struct composite_iterator items = composite_iterate(column->type, value);
	enum type_kind kind = column->type->kind;
	struct slice *paths = kind == TYPE_LIST
				      ? list_paths(arena, writer->list_clock, items.count, at_front)
				      : NULL;
	struct buffer scratch = buffer_in(arena);
	for (struct slice item; composite_next(&items, &item);) {
		struct slice mapped = SLICE_EMPTY;
		if (kind == TYPE_LIST)
			put(writer, column, paths[items.index - 1], item);
		else if (kind == TYPE_UDT && !slice_is_null(item))
			put(writer, column, field_path(arena, items.index - 1), item);
		else if (kind == TYPE_SET || (kind == TYPE_MAP && composite_next(&items, &mapped)))
			put_entry(writer, &scratch, column, item, mapped);
	}
}

static void
remove_keys(struct row_writer *writer, const struct operation *operation, struct slice keys)
{
	struct buffer scratch = buffer_in(writer->context->arena);
	struct composite_iterator items = composite_iterate(operation->value->type, keys);
	for (struct slice key; composite_next(&items, &key);)
		put_entry(writer, &scratch, operation->column, key, SLICE_NULL);
}

static struct error *
set_entry(struct row_writer *writer, const struct operation *operation, struct slice value)
{
	struct arena *arena = writer->context->arena;
	struct slice key;
	TRY(expr_evaluate(operation->key, writer->context, &key));
	if (value_is_unset(key) && operation->column->type->kind == TYPE_SET)
		return NULL;
	if (slice_is_null(key) || value_is_unset(key))
		return error_invalid(arena, "Invalid %s %s", slice_is_null(key) ? "null" : "unset",
				     operation->column->type->kind == TYPE_MAP ? "map key"
									       : "set element");
	struct buffer scratch = buffer_in(arena);
	put_entry(writer, &scratch, operation->column, key, value);
	return NULL;
}

static struct error *
change_counter(struct row_writer *writer, const struct operation *operation, struct slice value)
{
	struct arena *arena = writer->context->arena;
	if (value_is_unset(value))
		return NULL;
	if (slice_is_null(value))
		return error_invalid(arena, "Invalid null value for counter increment");
	int64_t change = value_as_integer(value);
	if (operation->kind == OPERATION_DECREMENT && __builtin_sub_overflow(0, change, &change))
		return error_invalid(arena,
				     "The negation of -9223372036854775808 overflows supported "
				     "counter precision (signed 8 bytes integer)");
	put(writer, operation->column, SLICE_EMPTY, value_of_bigint(arena, change));
	return NULL;
}

/* By path, and within one the cell that wins comes last: a tombstone, else the pending one. */
static int
compare_versions(const void *a, const void *b)
{
	const struct cell *left = a, *right = b;
	int order = slice_compare(left->path, right->path);
	if (order == 0)
		order = COMPARE(left->kind, right->kind);
	return order ? order : COMPARE(left->timestamp, right->timestamp);
}

/* The column's stored cells, with this statement's earlier changes to them. */
static cell_list
current_cells(struct arena *arena, struct row_writer *writer, const struct column *column)
{
	int64_t cleared_at = NO_TIMESTAMP;
	vec_for_each(cell, &writer->cells)
		if (cell->column == column->id && cell->kind == CELL_COLUMN_TOMBSTONE)
			cleared_at = MAX(cleared_at, cell->timestamp);
	cell_list cells = {0};
	struct row_reader stored;
	row_reader_open(&stored, writer->stored);
	for (struct cell cell; row_reader_next(&stored, &cell);) {
		++*writer->cells_visited;
		bool is_kept = cell.column == column->id && cell.timestamp > cleared_at;
		cell.timestamp = NO_TIMESTAMP;
		if (is_kept)
			vec_push(arena, &cells, cell);
	}
	size_t stored_count = cells.count;
	*writer->cells_visited += writer->cells.count;
	vec_for_each(cell, &writer->cells)
		if (cell->column == column->id)
			vec_push(arena, &cells, *cell);
	if (cells.count == stored_count)
		return cells;

	qsort(cells.items, cells.count, sizeof(*cells.items), compare_versions);
	size_t kept = 0;
	for (size_t i = 0; i < cells.count; i++)
		if (cells.items[i].kind == CELL_VALUE &&
		    (i + 1 == cells.count ||
		     !slice_equal(cells.items[i].path, cells.items[i + 1].path)))
			cells.items[kept++] = cells.items[i];
	cells.count = kept;
	return cells;
}

/* Elements match by their bytes, as in Cassandra: 1.0 does not remove 1.00. */
static void
remove_from_list(struct row_writer *writer, const struct column *column, const cell_list *cells,
		 struct slice list)
{
	size_t count;
	struct slice *unwanted =
		composite_items(writer->context->arena, column->type, list, &count);
	if (count == 0)
		return;
	qsort(unwanted, count, sizeof(*unwanted), compare_slices);
	vec_for_each(cell, cells)
		if (bsearch(&cell->value, unwanted, count, sizeof(*unwanted), compare_slices))
			put_tombstone(writer, column, cell->path);
}

static struct error *
change_at_index(struct row_writer *writer, const struct operation *operation,
		const cell_list *cells, struct slice value)
{
	struct arena *arena = writer->context->arena;
	bool deletes = operation->kind == OPERATION_DELETE_INDEX;
	struct slice index;
	TRY(expr_evaluate(operation->key, writer->context, &index));
	if (value_is_unset(index) && deletes)
		return NULL;
	if (index.len == 0)
		return error_invalid(arena, "Invalid %s value for list index",
				     value_is_unset(index) ? "unset" : "null");
	if (cells->count == 0)
		return error_invalid(arena, "Attempted to %s a list which is null",
				     deletes ? "delete an element from" : "set an element on");
	int32_t at = (int32_t)value_as_integer(index);
	if (at < 0 || (size_t)at >= cells->count)
		return error_invalid(arena, "List index %d out of bound, list has size %zu", at,
				     cells->count);
	put(writer, operation->column, cells->items[at].path, value);
	return NULL;
}

static struct error *
add_to_value(struct row_writer *writer, const struct operation *operation, const cell_list *cells,
	     struct slice addend)
{
	struct arena *arena = writer->context->arena;
	const struct column *column = operation->column;
	if (cells->count == 0 || value_is_unset(addend))
		return NULL;
	if (slice_is_null(addend))
		return error_invalid(arena, "Invalid null value to add to column %s", column->name);
	struct slice *columns = arena_array(arena, struct slice, column->index + 1);
	columns[column->index] = cells->items->value;
	struct slice sum;
	TRY(expr_evaluate(operation->sum, &(struct expr_context){arena, &addend, columns}, &sum));
	put(writer, column, SLICE_EMPTY, sum);
	return NULL;
}

static struct error *
apply_to_stored(struct row_writer *writer, const struct operation *operation, struct slice value)
{
	/* Each operation sees those before it, so each goes through the row again. */
	if (*writer->cells_visited > CELLS_REVISITED_MAX)
		return error_invalid(
			writer->context->arena,
			"Too many list operations for rows of this size: together they may "
			"pass over %d cells. Assign the whole list, or split the request",
			CELLS_REVISITED_MAX);
	SCOPED(arena_free) struct arena scratch = {0};
	cell_list cells = current_cells(&scratch, writer, operation->column);
	if (operation->kind == OPERATION_ADD_TO_VALUE)
		return add_to_value(writer, operation, &cells, value);
	if (operation->kind != OPERATION_REMOVE_FROM_LIST)
		return change_at_index(writer, operation, &cells, value);
	if (value.len > 0)
		remove_from_list(writer, operation->column, &cells, value);
	return NULL;
}

static NOINLINE struct error *
apply_operation(struct row_writer *writer, const struct operation *operation, struct slice value)
{
	const struct column *column = operation->column;
	switch (operation->kind) {
	case OPERATION_DELETE_ELEMENTS:
		delete_elements(writer, column, writer->timestamp);
		return NULL;
	case OPERATION_SET_ELEMENTS:
		/* One earlier, so that the new elements outlive it. */
		if (!value_is_unset(value))
			delete_elements(writer, column, writer->timestamp - 1);
		__attribute__((fallthrough));
	case OPERATION_ADD_ELEMENTS:
	case OPERATION_PREPEND:
		if (value.len > 0)
			add_elements(writer, column, value, operation->kind == OPERATION_PREPEND);
		return NULL;
	case OPERATION_REMOVE_KEYS:
		if (value.len > 0)
			remove_keys(writer, operation, value);
		return NULL;
	case OPERATION_SET_ENTRY:
		return set_entry(writer, operation, value);
	case OPERATION_SET_FIELD:
		put(writer, column, field_path(writer->context->arena, operation->field), value);
		return NULL;
	case OPERATION_INCREMENT:
	case OPERATION_DECREMENT:
		return change_counter(writer, operation, value);
	default:
		return apply_to_stored(writer, operation, value);
	}
}

struct error *
operations_apply(const operation_list *operations, struct row_writer *writer)
{
	writer->cells.count = 0;
	if (writer->cells.capacity < operations->count) {
		writer->cells.capacity = operations->count;
		writer->cells.items = arena_alloc(writer->context->arena,
						  operations->count * sizeof(struct cell));
	}
	for (size_t i = 0; i < operations->count; i++) {
		const struct operation *operation = &operations->items[i];
		struct slice value;
		TRY(expr_evaluate(operation->value, writer->context, &value));
		if (operation->kind == OPERATION_SET_CELL)
			put(writer, operation->column, SLICE_EMPTY, value);
		else
			TRY(apply_operation(writer, operation, value));
	}
	return NULL;
}
