/* vector_kind.c: the index that finds the vectors near a given one, and its part in a memtable. */
#include "storage/index/vectors/builder.h"
#include "storage/index/vectors/format.h"
#include "storage/index/vectors/rank.h"
#include "storage/index/vectors/row_point.h"

enum {
	SECTION_NODES_MIN = 8,
	SECTION_NODES_MAX = 1 << 15,
};

/** Its sections grow in size, and each has its first vector for a centre. */
struct memory_segment {
	struct vector_segment vectors;
	uint32_t capacity; /* Of the last. */
};

static struct index_segment *
memory_new(struct pool *pool)
{
	struct memory_segment *segment = pool_alloc(pool, sizeof(*segment));
	*segment = (struct memory_segment){0};
	return &segment->vectors.base;
}

static struct vector_section *
add_section(struct memory_segment *segment, struct pool *pool, const float *point)
{
	struct node_layout layout = node_layout_of(segment->vectors.dimension, 0);
	size_t bytes = layout.code_bytes * sizeof(float);
	segment->capacity = MIN(MAX(4 * segment->capacity, SECTION_NODES_MIN), SECTION_NODES_MAX);
	struct vector_section *section = pool_alloc(pool, sizeof(*section));
	*section = (struct vector_section){memcpy(pool_alloc(pool, bytes), point, bytes),
					   1,
					   {layer_in_pool(pool, layout, segment->capacity, true)}};
	vec_push(&pool->small, &segment->vectors.sections, section);
	return section;
}

static void
memory_add(struct index_segment *base, struct pool *pool, struct term_maker *maker,
	   const struct table *table, const struct table_index *index,
	   const struct keyed_row *keyed)
{
	struct memory_segment *segment = container_of(base, struct memory_segment, vectors.base);
	struct vector_segment *vectors = &segment->vectors;
	struct row_point row = row_point_of(maker, table, index, keyed);
	if (row.point == NULL)
		return;
	vectors->dimension = table_column_by_id(table, index->column)->type->dimension;
	struct vector_section *section =
		base->rows++ > 0 ? vectors->sections.items[vectors->sections.count - 1] : NULL;
	if (section == NULL || section->layers->count == segment->capacity)
		section = add_section(segment, pool, row.point);
	section_append(section, pool, segment->capacity, row);
}

const struct index_kind vector_index_kind = {
	.memory_new = memory_new,
	.memory_add = memory_add,
	.builder_new = vector_builder_new,
	.builder_add = vector_builder_add,
	.builder_finish = vector_builder_finish,
	.builder_free = vector_builder_free,
	.open = vector_file_open,
	.close = vector_file_close,
	.rank = vector_view_rank,
	.check = vector_file_check,
	.builds_slowly = true,
};
