#include "storage/index/vectors/builder.h"

#include "storage/index/vectors/format.h"
#include "storage/index/vectors/graph.h"
#include "storage/index/vectors/row_point.h"

enum {
	SAMPLE_ROWS = 31
};

struct vector_builder {
	struct index_builder base;
	struct term_maker maker;
	struct arena arena;
	VEC(struct row_point) sample; /* The first rows wait here for the centre. */
	const float *centre;

	struct pool pool;
	size_t declared_bytes;
	struct vector_section section;
	uint32_t capacity;

	struct buffer sections;
	uint64_t unlinked; /* Nodes that haste has left without a graph. */
};

static struct vector_builder *
builder_of(struct index_builder *base)
{
	return container_of(base, struct vector_builder, base);
}

static size_t
dimension_of(const struct vector_builder *builder)
{
	return table_column_by_id(builder->base.table, builder->base.index->column)
		->type->dimension;
}

static void
declare_memory(struct vector_builder *builder)
{
	budget_add(MEMORY_INDEXES, (ptrdiff_t)(builder->pool.bytes_used - builder->declared_bytes));
	builder->declared_bytes = builder->pool.bytes_used;
}

static void
drop_section(struct vector_builder *builder)
{
	pool_free(&builder->pool);
	builder->pool = (struct pool){0};
	builder->section = (struct vector_section){0};
	declare_memory(builder);
}

static void
begin_section(struct vector_builder *builder)
{
	const struct index_builder *base = &builder->base;
	uint32_t degree = index_builder_is_hurried(base) ? 0 : 2 * base->index->vectors.connections;
	struct node_layout layout = node_layout_of(dimension_of(builder), degree);
	builder->capacity = (uint32_t)MIN(base->memory_bytes / layout.stride + 1, NODES_MAX);
	builder->section = (struct vector_section){
		builder->centre,
		1,
		{layer_in_pool(&builder->pool, layout, builder->capacity, true)}};
}

static struct error *
end_section(struct vector_builder *builder, struct arena *arena)
{
	struct vector_section *section = &builder->section;
	const struct layer *layer = section->layers;
	if (layer->count == 0)
		return NULL;
	if (layer->count > FLAT_NODES_MAX && layer->layout.degree > 0)
		graph_build(&builder->base, section, &builder->pool);
	if (section->height == 1 && index_builder_is_hurried(&builder->base))
		builder->unlinked += layer->count;
	TRY(section_write(section, builder->base.output, arena, &builder->sections));
	drop_section(builder);
	return NULL;
}

static struct error *
add_point(struct vector_builder *builder, struct arena *arena, struct row_point row)
{
	struct vector_section *section = &builder->section;
	if (section->height == 0)
		begin_section(builder);
	section_append(section, &builder->pool, builder->capacity, row);
	declare_memory(builder);
	/* An eighth is for the upper layers, and for linking. */
	size_t bytes = builder->pool.bytes_used + builder->pool.bytes_used / 8;
	bool is_full = section->layers->count == builder->capacity ||
		       (place_in_page(section->layers, section->layers->count) == 0 &&
			bytes > builder->base.memory_bytes);
	return is_full ? end_section(builder, arena) : NULL;
}

static int
compare_floats(const void *a, const void *b)
{
	return COMPARE(*(const float *)a, *(const float *)b);
}

/* Medians, so that a stray vector does not move it. */
static struct error *
settle_centre(struct vector_builder *builder, struct arena *arena)
{
	size_t dimension = dimension_of(builder), count = builder->sample.count;
	float *centre = arena_array(&builder->arena, float, code_bytes_of(dimension));
	for (size_t at = 0; at < dimension && count > 0; at++) {
		float elements[SAMPLE_ROWS];
		for (size_t i = 0; i < count; i++)
			elements[i] = builder->sample.items[i].point[at];
		qsort(elements, count, sizeof(float), compare_floats);
		centre[at] = elements[count / 2];
		fiber_maybe_yield();
	}
	builder->centre = centre;
	vec_for_each(row, &builder->sample)
		TRY(add_point(builder, arena, *row));
	return NULL;
}

struct index_builder *
vector_builder_new(struct index_builder base)
{
	struct vector_builder *builder = xmalloc(sizeof(*builder));
	*builder = (struct vector_builder){base};
	return &builder->base;
}

struct error *
vector_builder_add(struct index_builder *base, struct arena *arena, const struct keyed_row *keyed)
{
	struct vector_builder *builder = builder_of(base);
	struct row_point row = row_point_of(&builder->maker, base->table, base->index, keyed);
	if (row.point == NULL)
		return NULL;
	if (builder->centre != NULL)
		return add_point(builder, arena, row);
	size_t bytes = code_bytes_of(dimension_of(builder)) * sizeof(float);
	row.point = memcpy(arena_alloc(&builder->arena, bytes), row.point, bytes);
	row.key = arena_copy(&builder->arena, row.key);
	vec_push(&builder->arena, &builder->sample, row);
	return builder->sample.count == SAMPLE_ROWS ? settle_centre(builder, arena) : NULL;
}

struct error *
vector_builder_finish(struct index_builder *base, struct arena *arena, struct buffer *root)
{
	struct vector_builder *builder = builder_of(base);
	if (builder->centre == NULL)
		TRY(settle_centre(builder, arena));
	TRY(end_section(builder, arena));
	vector_root_write(root, dimension_of(builder), builder->unlinked > FLAT_NODES_MAX,
			  builder->centre, buffer_slice(&builder->sections));
	return NULL;
}

void
vector_builder_free(struct index_builder *base)
{
	struct vector_builder *builder = builder_of(base);
	drop_section(builder);
	term_maker_free(&builder->maker);
	buffer_free(&builder->sections);
	arena_free(&builder->arena);
	free(builder);
}
