#include "storage/index/in_memory.h"

#include "storage/index/feed.h"
#include "storage/index/kind.h"

struct memory_part {
	uint32_t id;
	struct index_segment *segment;
	struct event filled;
};

struct memtable_indexes {
	VEC(struct memory_part *) parts; /* In the memtable's pool. */
	struct term_maker maker;
};

void
memtable_indexes_free(struct memtable_indexes *indexes)
{
	vec_free(&indexes->parts);
	term_maker_free(&indexes->maker);
	free(indexes);
}

static struct memory_part *
find_part(const struct memtable *memtable, uint32_t id)
{
	for (size_t i = 0; memtable->indexes != NULL && i < memtable->indexes->parts.count; i++)
		if (memtable->indexes->parts.items[i]->id == id)
			return memtable->indexes->parts.items[i];
	return NULL;
}

static struct memory_part *
add_part(struct memtable *memtable, const struct table_index *index)
{
	if (memtable->indexes == NULL)
		memtable->indexes = xcalloc(1, sizeof(*memtable->indexes));
	struct memory_part *part = pool_alloc(&memtable->pool, sizeof(*part));
	*part = (struct memory_part){index->id,
				     index_kind_of(index)->memory_new(&memtable->pool, index)};
	vec_push(NULL, &memtable->indexes->parts, part);
	return part;
}

struct filling {
	struct memtable *memtable;
	const struct table *table;
	const struct table_index *index;
	struct memory_part *part;
};

static inline void
add_row(const struct filling *filling, struct slice partition, struct fragment fragment,
	bool is_first)
{
	struct memtable *memtable = filling->memtable;
	struct keyed_row row;
	if (index_wants_row(filling->table, filling->index, partition, fragment, is_first, &row))
		index_kind_of(filling->index)
			->memory_add(filling->part->segment, &memtable->pool,
				     &memtable->indexes->maker, filling->table, filling->index,
				     &row);
}

void
memtable_index(struct memtable *memtable, const struct table *table,
	       const struct mutation *mutation)
{
	for (uint32_t i = 0; i < table->index_count; i++) {
		const struct table_index *index = &table->indexes[i];
		struct filling filling = {memtable, table, index, find_part(memtable, index->id)};
		if (filling.part == NULL && memtable->stamp == 0) {
			filling.part = add_part(memtable, index);
			event_set(&filling.part->filled);
		}
		struct image_reader image = image_reader_of(mutation->image);
		if (filling.part == NULL || !image_next_partition(&image))
			continue;
		struct fragment fragment;
		for (bool is_first = true; image_next_fragment(&image, &fragment);) {
			if (position_is_bound(fragment.position))
				continue;
			add_row(&filling, image.partition, fragment, is_first);
			is_first = false;
		}
	}
}

static struct error *
add_earlier_row(void *filling, struct slice partition, struct fragment fragment, bool is_first)
{
	add_row(filling, partition, fragment, is_first);
	return NULL;
}

static void
fill_part(struct filling *filling)
{
	RARE_PATH("index: memtable indexed late");
	struct memtable *memtable = filling->memtable;
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(stream_close)
	struct row_stream *rows = memtable_stream(memtable, &arena, (struct stream_scope){0});
	struct error *error = index_feed(rows, add_earlier_row, filling);
	ASSERT(error == NULL);
	memtable_count_bytes(memtable);
	event_set(&filling->part->filled);
}

struct index_segment *
memtable_index_segment(struct memtable *memtable, const struct table *table,
		       const struct table_index *index)
{
	struct memory_part *part = find_part(memtable, index->id);
	if (part == NULL) {
		part = add_part(memtable, index);
		fill_part(&(struct filling){memtable, table, index, part});
	}
	event_wait(&part->filled);
	return part->segment;
}
