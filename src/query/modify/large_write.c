/* large_write.c: the limits that only a large mutation can pass. */
#include "query/modify/change.h"

static struct error *
check_cell(struct arena *arena, const struct table *table, const struct cell *cell)
{
	for (uint32_t i = 0; i < table->index_count; i++) {
		const struct table_index *index = &table->indexes[i];
		if (index->column == cell->column && index->dialect == DIALECT_PLAIN &&
		    index->part != PART_KEYS)
			return error_invalid(
				arena,
				"Cannot index value of size %zu for index %s on %s.%s(%s) "
				"(maximum allowed size=%d). An index made USING 'sai' has no "
				"such limit",
				cell->value.len, index->name, table->keyspace, table->name,
				table_index_target(arena, table, index),
				PLAIN_INDEX_VALUE_MAX_BYTES);
	}
	return NULL;
}

struct error *
write_check_large(const struct write *write, const struct table *table,
		  const struct mutation *mutation)
{
	if (mutation->bytes.len > MUTATION_MAX_BYTES)
		return write_too_large(write);
	struct image_reader image = image_reader_of(mutation->image);
	if (table->index_count == 0 || !image_next_partition(&image))
		return NULL;
	for (struct fragment fragment; image_next_fragment(&image, &fragment);) {
		struct row_reader row;
		row_reader_open(&row,
				position_is_bound(fragment.position) ? SLICE_EMPTY : fragment.body);
		for (struct cell cell; row_reader_next(&row, &cell);)
			if (cell.value.len > PLAIN_INDEX_VALUE_MAX_BYTES)
				TRY(check_cell(write->request->arena, table, &cell));
	}
	return NULL;
}
