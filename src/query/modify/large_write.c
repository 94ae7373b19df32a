/* large_write.c: the limits that only a large mutation can pass. */
#include "cluster/cluster.h"
#include "query/modify/change.h"
#include "row/view_row.h"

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

static struct error *
check_view_keys(struct view_row *row, const struct mutation *mutation)
{
	struct image_reader image = image_reader_of(mutation->image);
	image_next_partition(&image);
	for (struct fragment fragment; image_next_fragment(&image, &fragment);) {
		struct cell cell = {0};
		struct view_key key;
		if (position_kind(fragment.position) != POSITION_ROW ||
		    !view_key_cell(row->view, fragment.body, &cell) || cell.value.len == 0 ||
		    !view_row_enter(row, image.partition, fragment.position, SLICE_NULL))
			continue;
		struct error *error = view_row_key(row, cell.value, &key);
		if (error != NULL)
			return error_prefix(row->arena, error, "In materialized view %s",
					    row->view->name);
	}
	return NULL;
}

struct error *
write_check_large(const struct write *write, const struct table *table,
		  const struct mutation *mutation)
{
	if (mutation->bytes.len > MUTATION_MAX_BYTES)
		return write_too_large(write);
	const struct cluster *cluster = write->service->cluster;
	const struct schema *schema = cluster->state->schema;
	for (size_t i = 0; i < schema->view_count; i++) {
		if (!table_is_view_of(schema->views[i], table))
			continue;
		struct view_row row = {write->request->arena, cluster->partitioner,
				       schema_table_by_id(schema, table->id), schema->views[i]};
		TRY(check_view_keys(&row, mutation));
	}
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
