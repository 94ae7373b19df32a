#include "row/search/write_limit.h"

#include "row/search/terms.h"

/* No term is made of less than a byte. */
static bool
may_pass_limit(const struct table *table, size_t key_bytes, size_t body_bytes)
{
	return table->index_count * key_bytes * body_bytes > REPEATED_KEY_BYTES_MAX;
}

static uint64_t
count_repeated_bytes(const struct table *table, struct image_reader image)
{
	SCOPED(term_maker_free) struct term_maker maker = {0};
	uint64_t bytes = 0;
	for (struct fragment fragment; image_next_fragment(&image, &fragment);) {
		bool is_static = position_kind(fragment.position) == POSITION_STATIC;
		struct keyed_row row = {image.partition, fragment.body, fragment};
		for (uint32_t i = 0; i < table->index_count; i++) {
			struct term_source source = term_source_of(table, &table->indexes[i]);
			if (position_is_bound(fragment.position) ||
			    is_static != (source.column->kind == COLUMN_STATIC) ||
			    source.index->method != METHOD_TERMS)
				continue;
			terms_of_row(&maker, table, source.index->partitioner, &source, &row);
			bytes += term_count(&maker) * (image.partition.len + fragment.position.len);
		}
	}
	return bytes;
}

struct error *
entries_check_mutation(struct arena *arena, const struct table *table,
		       const struct mutation *mutation)
{
	size_t size = mutation->image.len;
	struct image_reader image = image_reader_of(mutation->image);
	if (likely(!may_pass_limit(table, size, size)) || !image_next_partition(&image))
		return NULL;
	size_t position_bytes = 0;
	struct image_reader rows = image;
	for (struct fragment fragment; image_next_fragment(&rows, &fragment);)
		position_bytes = MAX(position_bytes, fragment.position.len);
	if (!may_pass_limit(table, image.partition.len + position_bytes, size) ||
	    count_repeated_bytes(table, image) <= REPEATED_KEY_BYTES_MAX)
		return NULL;
	return error_invalid(
		arena,
		"The indexes of %s.%s would store a row's key with each word or element "
		"of this write, and the limit for that is %d MiB. Use a shorter primary "
		"key, or write less at once",
		table->keyspace, table->name, (int)(REPEATED_KEY_BYTES_MAX / MIB));
}
