#include "query/row_decoder.h"

#include "query/elements.h"

static bool
is_one_cell(const struct column *column)
{
	return !type_is_multi_cell(column->type) && column->type->kind != TYPE_COUNTER;
}

static struct value_picks
picks_of(struct arena *arena, const struct table *table, const uint8_t *uses)
{
	uint32_t *by_id = arena_array(arena, uint32_t, table->next_column_id);
	for (uint32_t id = 0; id < table->next_column_id; id++) {
		const struct column *column = table_column_by_id(table, id);
		by_id[id] = column != NULL && uses[column->index] != 0 ? column->index : NOT_PICKED;
	}
	return (struct value_picks){by_id, table->next_column_id};
}

struct column_demand
column_demand_of(struct arena *arena, const struct table *table, const uint8_t *uses)
{
	struct column_demand demand = {table, uses, .picks = picks_of(arena, table, uses)};
	for (uint32_t i = 0; i < table->column_count; i++) {
		if (uses[i] == 0)
			continue;
		enum column_kind kind = table->columns[i].kind;
		demand.partition_key |= kind == COLUMN_PARTITION_KEY;
		demand.clustering |= kind == COLUMN_CLUSTERING;
		demand.cells |= (uses[i] & USES_CELLS) != 0;
		demand.gathers |= demand.cells || !is_one_cell(&table->columns[i]);
		if (kind == COLUMN_STATIC)
			vec_push(arena, &demand.statics, i);
		else if (kind == COLUMN_REGULAR)
			vec_push(arena, &demand.regulars, i);
	}
	return demand;
}

/* Take @cell and the rest of its column's cells. True if @cell is then another column's first. */
static bool
gather_column(struct arena *arena, const struct column *column, struct row_reader *reader,
	      struct cell *cell, struct decoded_row *row)
{
	VEC(struct cell) cells = {0};
	bool more;
	do
		vec_push(arena, &cells, *cell);
	while ((more = row_reader_next(reader, cell)) && cell->column == column->id);

	row->values[column->index] =
		is_one_cell(column) ? cells.items[0].value
				    : value_of_cells(arena, column->type, cells.items, cells.count);
	if (row->cells != NULL)
		row->cells[column->index] = (struct cell_span){cells.items, cells.count};
	return more;
}

/* This and the next return the row's original key. */
static NOINLINE struct slice
gather_values(struct arena *arena, const struct column_demand *demand, size_t missing,
	      struct slice body, struct decoded_row *row)
{
	struct row_reader reader;
	row_reader_open(&reader, body);
	struct cell cell;
	for (bool more = row_reader_next(&reader, &cell); more && missing > 0;) {
		const struct column *column = table_column_by_id(demand->table, cell.column);
		unsigned use = column ? demand->uses[column->index] : 0;
		missing -= use != 0;
		if (use == USES_VALUE && cell.path.len == 0)
			row->values[column->index] = cell.value;
		else if (use != 0) {
			more = gather_column(arena, column, &reader, &cell, row);
			continue;
		}
		more = missing > 0 && row_reader_next(&reader, &cell);
	}
	return reader.header.original_key;
}

static inline struct slice
decode_cells(struct arena *arena, const struct column_demand *demand, const column_indexes *wanted,
	     struct slice body, struct decoded_row *row)
{
	size_t count = wanted->count;
	for (size_t i = 0; i < count; i++)
		row->values[wanted->items[i]] = SLICE_NULL;
	if (likely(!demand->gathers))
		return row_pick_values(body, &demand->picks, count, row->values);
	for (size_t i = 0; row->cells != NULL && i < count; i++)
		row->cells[wanted->items[i]].count = 0;
	return gather_values(arena, demand, count, body, row);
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
	if (demand->statics.count > 0)
		decode_cells(arena, demand, &demand->statics, static_body, row);
	return NULL;
}

struct slice
decode_regulars(struct arena *arena, const struct column_demand *demand, struct slice body,
		struct decoded_row *row)
{
	return decode_cells(arena, demand, &demand->regulars, body, row);
}

struct error *
decode_clustering(struct arena *arena, const struct table *table, struct slice position,
		  struct slice original_key, struct decoded_row *row)
{
	struct slice *values = &row->values[table->partition_key_count];
	if (slice_is_null(position))
		memset(values, 0, table->clustering_count * sizeof(*values));
	else if (!position_decode(arena, table, position, original_key, values))
		return malformed_key(arena, table);
	return NULL;
}
