#include "query/row_decoder.h"

#include "query/elements.h"

struct column_demand
column_demand_of(struct arena *arena, const struct table *table, const uint8_t *uses)
{
	struct column_demand demand = {.table = table, .uses = uses};
	for (uint32_t i = 0; i < table->column_count; i++) {
		if (uses[i] == 0)
			continue;
		enum column_kind kind = table->columns[i].kind;
		demand.partition_key |= kind == COLUMN_PARTITION_KEY;
		demand.clustering |= kind == COLUMN_CLUSTERING;
		demand.cells |= (uses[i] & USES_CELLS) != 0;
		if (kind == COLUMN_STATIC)
			vec_push(arena, &demand.statics, i);
		else if (kind == COLUMN_REGULAR)
			vec_push(arena, &demand.regulars, i);
	}
	return demand;
}

/* Take @cell and the rest of its column's cells. True if @cell is then another column's first. */
static NOINLINE bool
gather_column(struct arena *arena, const struct column *column, struct row_reader *reader,
	      struct cell *cell, struct decoded_row *row)
{
	VEC(struct cell) cells = {0};
	bool more;
	do
		vec_push(arena, &cells, *cell);
	while ((more = row_reader_next(reader, cell)) && cell->column == column->id);

	bool is_whole = !type_is_multi_cell(column->type) && column->type->kind != TYPE_COUNTER;
	row->values[column->index] =
		is_whole ? cells.items[0].value
			 : value_of_cells(arena, column->type, cells.items, cells.count);
	if (row->cells != NULL)
		row->cells[column->index] = (struct cell_span){cells.items, cells.count};
	return more;
}

static inline void
decode_cells(struct arena *arena, const struct column_demand *demand, const column_indexes *wanted,
	     struct row_reader *reader, struct decoded_row *row)
{
	for (size_t i = 0; i < wanted->count; i++) {
		row->values[wanted->items[i]] = SLICE_NULL;
		if (row->cells != NULL)
			row->cells[wanted->items[i]].count = 0;
	}
	struct cell cell;
	size_t missing = wanted->count;
	for (bool more = row_reader_next(reader, &cell); more && missing > 0;) {
		const struct column *column = table_column_by_id(demand->table, cell.column);
		unsigned use = column ? demand->uses[column->index] : 0;
		missing -= use != 0;
		if (use == USES_VALUE && cell.path.len == 0)
			row->values[column->index] = cell.value;
		else if (use != 0) {
			more = gather_column(arena, column, reader, &cell, row);
			continue;
		}
		more = missing > 0 && row_reader_next(reader, &cell);
	}
}

static NOINLINE struct error *
malformed_key(struct arena *arena, const struct table *table)
{
	return error_corrupt(arena, "a stored key does not fit table %s.%s", table->keyspace,
			     table->name);
}

struct error *
decode_partition(struct arena *arena, const struct column_demand *demand,
		 enum partitioner partitioner, struct slice partition, struct slice static_body,
		 struct decoded_row *row)
{
	if (demand->partition_key &&
	    !partition_decode(partitioner, demand->table, partition, row->values))
		return malformed_key(arena, demand->table);
	if (demand->statics.count > 0) {
		struct row_reader reader;
		row_reader_open(&reader, static_body);
		decode_cells(arena, demand, &demand->statics, &reader, row);
	}
	return NULL;
}

struct error *
decode_row(struct arena *arena, const struct column_demand *demand, struct fragment fragment,
	   struct decoded_row *row)
{
	if (!demand->clustering && demand->regulars.count == 0)
		return NULL;
	struct row_reader reader;
	row_reader_open(&reader, fragment.body);
	if (demand->clustering) {
		const struct table *table = demand->table;
		struct slice *values = &row->values[table->partition_key_count];
		if (slice_is_null(fragment.position))
			memset(values, 0, table->clustering_count * sizeof(*values));
		else if (!position_decode(arena, table, fragment.position,
					  reader.header.original_key, values))
			return malformed_key(arena, table);
	}
	decode_cells(arena, demand, &demand->regulars, &reader, row);
	return NULL;
}
