#include "storage/index/vectors/format.h"

#include <float.h>

#include "storage/index/vectors/page_reader.h"

static void
put_page(struct buffer *out, const struct layer *layer, uint32_t at)
{
	uint32_t first = at << layer->layout.page_shift, nodes = layer_page_nodes(layer, at);
	buffer_set(out, slice_of(pooled_code(layer, first), (size_t)nodes * layer->layout.stride));
	for (uint32_t i = 0; layer->has_keys && i < nodes; i++)
		buffer_put_sized(out, pooled_key(layer, first + i));
}

struct error *
section_write(const struct vector_section *section, struct index_output *output,
	      struct arena *arena, struct buffer *sections)
{
	buffer_put_varint(sections, section->layers->count);
	buffer_put_varint(sections, section->layers->layout.degree);
	buffer_put_u8(sections, section->height > 1);
	buffer_put_varint(sections, output->output.size);
	SCOPED(buffer_free) struct buffer page = {0};
	for (unsigned level = 0; level < section->height; level++) {
		for (uint32_t at = 0; at < layer_page_count(&section->layers[level]); at++) {
			put_page(&page, &section->layers[level], at);
			struct chunk_address address;
			TRY(index_output_add(output, arena, &page, &address));
			buffer_put_varint(sections, address.bytes);
			fiber_maybe_yield();
		}
	}
	return NULL;
}

void
vector_root_write(struct buffer *root, size_t dimension, bool is_rough, const float *centre,
		  struct slice sections)
{
	buffer_put_varint(root, dimension);
	buffer_put_u8(root, is_rough);
	buffer_put(root, slice_of(centre, dimension * sizeof(float)));
	buffer_put(root, sections);
}

struct file_segment {
	struct vector_segment vectors;
	struct arena arena;
};

static void
read_layer(struct file_segment *segment, struct reader *in, struct layer *layer, uint64_t *offset)
{
	uint32_t pages = layer_page_count(layer);
	if (pages > reader_left(in)) {
		reader_fail(in);
		layer->count = pages = 0;
	}
	layer->slots = arena_array(&segment->arena, struct cache_slot, pages + 1);
	for (uint32_t at = 0; at < pages; at++) {
		layer->slots[at].prefix = *offset;
		uint64_t bytes = reader_varint(in);
		if (bytes > CHUNK_MAX_BYTES || *offset > layer->file->bytes ||
		    bytes > layer->file->bytes - *offset)
			reader_fail(in);
		*offset += bytes + CHECKSUM_BYTES;
	}
	layer->slots[pages].prefix = *offset;
}

static void
read_section(struct file_segment *segment, struct reader *in, struct index_file *file,
	     const float *centre)
{
	uint64_t count = reader_varint(in), degree = reader_varint(in);
	bool has_graph = reader_u8(in);
	uint64_t offset = reader_varint(in);
	if (count == 0 || count > NODES_MAX || degree > 2 * VECTOR_CONNECTIONS_MAX) {
		reader_fail(in);
		return;
	}
	struct vector_section *section = arena_new(&segment->arena, struct vector_section);
	section->centre = centre;
	segment->vectors.base.rows += count;
	struct node_layout layout = node_layout_of(segment->vectors.dimension, (uint32_t)degree);
	while (count > 0) {
		struct layer *layer = &section->layers[section->height];
		*layer = (struct layer){layout, (uint32_t)count, section->height++ == 0,
					.file = file};
		read_layer(segment, in, layer, &offset);
		count = has_graph ? layer_count_above(layer) : 0;
	}
	vec_push(&segment->arena, &segment->vectors.sections, section);
}

static const float *
read_centre(struct arena *arena, struct reader *in, size_t dimension)
{
	float *centre = arena_array(arena, float, code_bytes_of(dimension));
	slice_store((uint8_t *)centre, reader_bytes(in, dimension * sizeof(float)));
	for (size_t i = 0; i < dimension; i++)
		if (!(fabsf(centre[i]) <= FLT_MAX / 2))
			reader_fail(in);
	return centre;
}

struct index_segment *
vector_file_open(struct index_file *file, struct slice root)
{
	struct reader in = reader_of(root);
	uint64_t dimension = reader_varint(&in);
	if (dimension == 0 || dimension > VECTOR_DIMENSION_MAX)
		return NULL;
	struct file_segment *segment = xcalloc(1, sizeof(*segment));
	segment->vectors.dimension = dimension;
	segment->vectors.base.is_rough = reader_u8(&in);
	const float *centre = read_centre(&segment->arena, &in, dimension);
	while (reader_left(&in) > 0)
		read_section(segment, &in, file, centre);
	budget_add(MEMORY_INDEXES, (ptrdiff_t)segment->arena.bytes_held);
	if (reader_finished(&in))
		return &segment->vectors.base;
	vector_file_close(&segment->vectors.base);
	return NULL;
}

void
vector_file_close(struct index_segment *base)
{
	struct file_segment *segment = container_of(base, struct file_segment, vectors.base);
	vec_for_each(section, &segment->vectors.sections) {
		for (unsigned level = 0; level < (*section)->height; level++) {
			struct layer *layer = &(*section)->layers[level];
			for (uint32_t at = 0; at < layer_page_count(layer); at++)
				cache_clear(&layer->slots[at]);
		}
	}
	budget_add(MEMORY_INDEXES, -(ptrdiff_t)segment->arena.bytes_held);
	arena_free(&segment->arena);
	free(segment);
}

struct error *
vector_file_check(struct index_segment *segment, struct arena *arena)
{
	SCOPED(page_reader_close) struct page_reader reader = page_reader_of(arena);
	reader.admission = CACHE_NEVER;
	vec_for_each(section, &vector_segment_of(segment)->sections) {
		for (unsigned level = 0; level < (*section)->height; level++) {
			const struct layer *layer = &(*section)->layers[level];
			for (uint32_t id = 0; id < layer->count;
			     id += 1U << layer->layout.page_shift) {
				struct page *page;
				TRY(layer_page(&reader, layer, id, &page));
			}
		}
	}
	return NULL;
}
