#include "row/search/terms.h"

#include "types/composite.h"
#include "types/ordered.h"

void
term_maker_free(struct term_maker *maker)
{
	buffer_free(&maker->bytes);
	buffer_free(&maker->value);
	vec_free(&maker->ends);
	analyzer_free(&maker->analyzer);
	arena_free(&maker->scratch);
}

const struct type *
term_source_type(const struct term_source *source)
{
	const struct type *type = source->column->type;
	if (source->part == PART_WHOLE)
		return type;
	return type->parameters[type->kind == TYPE_MAP && source->part != PART_KEYS];
}

static void
end_term(struct term_maker *maker)
{
	vec_push(NULL, &maker->ends, maker->bytes.len);
}

static void
add_term(struct term_maker *maker, struct slice prefix, const struct type *type, struct slice value)
{
	buffer_put(&maker->bytes, prefix);
	ordered_encode(&maker->bytes, type, value, false);
	end_term(maker);
}

static void
add_value(struct term_maker *maker, const struct term_source *source, struct slice prefix,
	  struct slice value)
{
	const struct type *type = term_source_type(source);
	if (likely(!term_source_is_analyzed(source))) {
		add_term(maker, prefix, type, value);
		return;
	}
	analyzer_begin(&maker->analyzer, &source->index->analysis, value);
	for (struct slice token; analyzer_next(&maker->analyzer, &token);)
		add_term(maker, prefix, type, token);
}

static void
add_frozen_elements(struct term_maker *maker, const struct term_source *source, struct slice value)
{
	const struct type *type = source->column->type;
	struct composite_iterator items = composite_iterate(type, value);
	for (struct slice item; composite_next(&items, &item);) {
		struct slice key = item;
		if (type->kind == TYPE_MAP && !composite_next(&items, &item))
			return;
		maker->value.len = 0;
		if (source->part == PART_ENTRIES)
			ordered_encode(&maker->value, type->parameters[0], key, false);
		add_value(maker, source, buffer_slice(&maker->value),
			  source->part == PART_KEYS ? key : item);
	}
}

static void
add_whole(struct term_maker *maker, const struct term_source *source, struct slice value)
{
	if (slice_is_null(value))
		return;
	if (source->part == PART_WHOLE)
		add_value(maker, source, SLICE_EMPTY, value);
	else
		add_frozen_elements(maker, source, value);
}

/* The path is a term as it stands, unless text is analyzed. */
static void
add_path(struct term_maker *maker, const struct term_source *source, struct slice path)
{
	if (!term_source_is_analyzed(source)) {
		buffer_put(&maker->bytes, path);
		end_term(maker);
		return;
	}
	struct reader in = reader_of(path);
	maker->value.len = 0;
	ordered_decode_into(&maker->value, term_source_type(source), &in, false);
	add_value(maker, source, SLICE_EMPTY, buffer_slice(&maker->value));
}

static void
add_element(struct term_maker *maker, const struct term_source *source, const struct cell *cell)
{
	const struct type *type = source->column->type;
	if (type->kind == TYPE_SET || source->part == PART_KEYS) {
		add_path(maker, source, cell->path);
		return;
	}
	struct reader value = reader_of(cell->value);
	if (type->kind == TYPE_MAP && type_ordered_is_lossy(type->parameters[0]))
		reader_sized(&value);
	add_value(maker, source, source->part == PART_ENTRIES ? cell->path : SLICE_EMPTY,
		  reader_bytes(&value, reader_left(&value)));
}

static void
add_counter(struct term_maker *maker, const struct term_source *source, struct slice body)
{
	uint64_t sum = 0;
	bool has_value = false;
	struct row_reader row;
	row_reader_open(&row, body);
	for (struct cell cell; row_reader_next(&row, &cell);) {
		if (cell.column != source->column->id || cell.kind != CELL_COUNTER)
			continue;
		struct counter_share share = counter_share_decode(cell.value);
		sum += (uint64_t)share.total - (uint64_t)share.baseline_total;
		has_value = true;
	}
	uint8_t value[sizeof(sum)];
	store_be64(value, sum);
	if (has_value)
		add_whole(maker, source, slice_of(value, sizeof(value)));
}

static void
add_cells(struct term_maker *maker, const struct term_source *source, struct slice body)
{
	const struct column *column = source->column;
	if (unlikely(column->type->kind == TYPE_COUNTER)) {
		add_counter(maker, source, body);
		return;
	}
	struct row_reader row;
	row_reader_open(&row, body);
	for (struct cell cell; row_reader_next(&row, &cell) && cell.column <= column->id;) {
		if (cell.column != column->id || cell.kind != CELL_VALUE)
			continue;
		if (cell.path.len == 0) {
			add_whole(maker, source, cell.value);
			return;
		}
		if (source->part != PART_WHOLE)
			add_element(maker, source, &cell);
	}
}

static struct slice
key_value(struct arena *arena, const struct table *table, enum partitioner partitioner,
	  const struct column *column, const struct keyed_row *row)
{
	arena_reset(arena);
	struct slice *values = arena_array(arena, struct slice,
					   table->partition_key_count + table->clustering_count);
	bool decoded = column->kind == COLUMN_PARTITION_KEY
			       ? partition_decode(partitioner, table, row->partition, values)
			       : position_kind(row->fragment.position) == POSITION_ROW &&
					 position_decode(arena, table, row->fragment.position,
							 SLICE_NULL, values);
	return decoded ? values[column->position] : SLICE_NULL;
}

struct slice
keyed_row_value(struct arena *scratch, const struct table *table, enum partitioner partitioner,
		const struct column *column, const struct keyed_row *row)
{
	if (column->kind != COLUMN_REGULAR && column->kind != COLUMN_STATIC)
		return key_value(scratch, table, partitioner, column, row);
	struct row_reader cells;
	row_reader_open(&cells,
			column->kind == COLUMN_STATIC ? row->static_body : row->fragment.body);
	for (struct cell cell; row_reader_next(&cells, &cell) && cell.column <= column->id;)
		if (cell.column == column->id && cell.kind == CELL_VALUE)
			return cell.value;
	return SLICE_NULL;
}

void
terms_of_row(struct term_maker *maker, const struct table *table, enum partitioner partitioner,
	     const struct term_source *source, const struct keyed_row *row)
{
	maker->bytes.len = maker->ends.count = 0;
	if (source->column->kind == COLUMN_REGULAR)
		add_cells(maker, source, row->fragment.body);
	else if (source->column->kind == COLUMN_STATIC)
		add_cells(maker, source, row->static_body);
	else
		add_whole(maker, source,
			  key_value(&maker->scratch, table, partitioner, source->column, row));
}

void
terms_of_value(struct term_maker *maker, const struct term_source *source, struct slice prefix,
	       struct slice value)
{
	maker->bytes.len = maker->ends.count = 0;
	add_value(maker, source, prefix, value);
}
