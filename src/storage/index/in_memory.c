#include "storage/index/in_memory.h"

#include "storage/index/kind.h"

struct memtable_indexes {
	VEC(struct memtable_part {
		uint32_t id;
		struct index_segment *segment; /* In the memtable's pool. */
	}) parts;
	struct term_maker maker;
};

void
memtable_indexes_free(struct memtable_indexes *indexes)
{
	vec_free(&indexes->parts);
	term_maker_free(&indexes->maker);
	free(indexes);
}

struct index_segment *
memtable_index_segment(const struct memtable *memtable, uint32_t id)
{
	for (size_t i = 0; memtable->indexes != NULL && i < memtable->indexes->parts.count; i++)
		if (memtable->indexes->parts.items[i].id == id)
			return memtable->indexes->parts.items[i].segment;
	return NULL;
}

static struct index_segment *
add_part(struct memtable *memtable, const struct table_index *index)
{
	if (memtable->indexes == NULL)
		memtable->indexes = xcalloc(1, sizeof(*memtable->indexes));
	struct index_segment *segment = index_kind_of(index)->memory_new(&memtable->pool);
	vec_push(NULL, &memtable->indexes->parts, (struct memtable_part){index->id, segment});
	return segment;
}

static void
add_rows(struct memtable *memtable, struct index_segment *segment, const struct table *table,
	 const struct table_index *index, const struct mutation *mutation)
{
	struct image_reader image = image_reader_of(mutation->image);
	if (!image_next_partition(&image))
		return;
	struct fragment fragment;
	for (bool is_first = true; image_next_fragment(&image, &fragment);) {
		if (position_is_bound(fragment.position))
			continue;
		struct keyed_row row;
		if (index_wants_row(table, index, image.partition, fragment, is_first, &row))
			index_kind_of(index)->memory_add(segment, &memtable->pool,
							 &memtable->indexes->maker, table, index,
							 &row);
		is_first = false;
	}
}

void
memtable_index(struct memtable *memtable, const struct table *table,
	       const struct mutation *mutations, size_t count)
{
	for (uint32_t i = 0; i < table->index_count; i++) {
		const struct table_index *index = &table->indexes[i];
		struct index_segment *segment = memtable_index_segment(memtable, index->id);
		if (segment == NULL && memtable->stamp > 0)
			continue;
		segment = segment ?: add_part(memtable, index);
		for (size_t at = 0; at < count; at++)
			add_rows(memtable, segment, table, index, &mutations[at]);
		if (index_kind_of(index)->memory_settle != NULL)
			index_kind_of(index)->memory_settle(segment, &memtable->pool);
	}
}
