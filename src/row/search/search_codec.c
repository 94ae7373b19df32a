/* search_codec.c: searches and their results in messages. */
#include "row/search/nearest.h"

static void
write_range(struct buffer *out, struct slice start, struct slice end)
{
	buffer_put_sized(out, start);
	buffer_put_u8(out, !slice_is_null(end));
	buffer_put_sized(out, end);
}

static void
read_range(struct reader *in, struct slice *start, struct slice *end)
{
	*start = reader_sized(in);
	bool has_end = reader_u8(in);
	*end = reader_sized(in);
	if (!has_end)
		*end = SLICE_NULL;
}

static void
write_source(struct buffer *out, const struct term_source *source)
{
	buffer_put_varint(out, source->column->id);
	buffer_put_u8(out, (uint8_t)source->part);
	buffer_put_varint(out, source->index ? source->index->id : 0);
}

static void
write_predicate(struct buffer *out, const struct predicate *predicate)
{
	buffer_put_u8(out, (uint8_t)predicate->kind);
	if (predicate->kind != PREDICATE_TEST) {
		buffer_put_varint(out, predicate->child_count);
		for (size_t i = 0; i < predicate->child_count; i++)
			write_predicate(out, predicate->children[i]);
		return;
	}
	write_source(out, &predicate->source);
	buffer_put_varint(out, predicate->range_count);
	for (size_t i = 0; i < predicate->range_count; i++)
		write_range(out, predicate->ranges[i].start, predicate->ranges[i].end);
	buffer_put_u8(out, predicate->is_one_term);
	buffer_put_u8(out, (uint8_t)predicate->pattern);
	buffer_put_sized(out, predicate->needle);
}

void
search_write(struct buffer *out, const struct search *search)
{
	read_command_write(out, &search->read);
	buffer_put_varint(out, search->key_count);
	for (size_t i = 0; i < search->key_count; i++)
		write_range(out, search->keys[i].start, search->keys[i].end);
	buffer_put_u8(out, search->names_partitions);
	buffer_put_u8(out, search->may_scan);
	buffer_put_sized(out, search->after);
	write_predicate(out, search->predicate);
	buffer_put_u8(out, (uint8_t)search->ordering.kind);
	if (search->ordering.kind == ORDER_BY_KEY)
		return;
	write_source(out, &search->ordering.source);
	buffer_put_u8(out, search->ordering.descending);
	buffer_put_sized(out, search->ordering.argument);
	buffer_put_varint(out, search->ordering.depth);
}

struct decoder {
	struct reader *in;
	struct arena *arena;
	const struct table *table;
	bool is_outdated;
};

static struct term_source
read_source(struct decoder *decoder, enum index_method method)
{
	struct reader *in = decoder->in;
	struct term_source source = {
		table_column_by_id(decoder->table, (uint32_t)reader_varint(in))};
	source.part = reader_u8_up_to(in, PART_ENTRIES);
	uint32_t id = (uint32_t)reader_varint(in);
	source.index = table_index_by_id(decoder->table, id);
	if (source.column == NULL || (id != 0 && source.index == NULL)) {
		decoder->is_outdated = true;
		return source;
	}
	const struct type *type = source.column->type;
	if ((source.part != PART_WHOLE && !type_is_collection(type)) ||
	    (source.part > PART_VALUES && type->kind != TYPE_MAP) ||
	    (id != 0 && (source.index->column != source.column->id ||
			 source.index->part != source.part || source.index->method != method)))
		reader_fail(in);
	return source;
}

static void
read_test(struct decoder *decoder, struct predicate *test)
{
	struct reader *in = decoder->in;
	test->source = read_source(decoder, METHOD_TERMS);
	test->range_count = reader_count(in);
	struct term_range *ranges =
		arena_array(decoder->arena, struct term_range, test->range_count);
	for (size_t i = 0; i < test->range_count; i++)
		read_range(in, &ranges[i].start, &ranges[i].end);
	test->ranges = ranges;
	test->is_one_term = reader_u8_up_to(in, test->range_count == 1);
	test->pattern = reader_u8_up_to(in, PATTERN_WITHOUT);
	test->needle = reader_sized(in);
}

static const struct predicate *
read_predicate(struct decoder *decoder, unsigned depth)
{
	struct reader *in = decoder->in;
	if (depth > PREDICATE_DEPTH_MAX)
		reader_fail(in);
	struct predicate *predicate = arena_new(decoder->arena, struct predicate);
	predicate->kind = reader_u8_up_to(in, PREDICATE_NOT);
	if (predicate->kind == PREDICATE_TEST) {
		read_test(decoder, predicate);
		return predicate;
	}
	predicate_list children = {0};
	for (size_t left = reader_count(in); left > 0 && !in->failed; left--)
		vec_push(decoder->arena, &children, read_predicate(decoder, depth + 1));
	predicate->children = children.items;
	predicate->child_count = children.count;
	if (predicate->kind == PREDICATE_NOT && children.count != 1)
		reader_fail(in);
	return predicate;
}

static struct ordering
read_ordering(struct decoder *decoder)
{
	struct reader *in = decoder->in;
	struct ordering ordering = {reader_u8_up_to(in, ORDERING_KIND_COUNT - 1)};
	if (ordering.kind == ORDER_BY_KEY)
		return ordering;
	bool is_nearest = ordering.kind == ORDER_BY_ANN;
	ordering.source = read_source(decoder, is_nearest ? METHOD_VECTORS : METHOD_TERMS);
	ordering.descending = reader_u8_up_to(in, ordering.kind == ORDER_BY_TERM);
	ordering.argument = reader_sized(in);
	ordering.depth = (uint32_t)reader_varint(in);
	decoder->is_outdated |= ordering.source.index == NULL;
	if (is_nearest && !decoder->is_outdated && !in->failed &&
	    !nearest_admits(&ordering.source, ordering.argument))
		reader_fail(in);
	return ordering;
}

static struct slice
read_place(struct reader *in)
{
	struct slice place = reader_sized(in);
	if (place.len > 0 && !entry_is_valid(place))
		reader_fail(in);
	return place.len > 0 ? place : SLICE_NULL;
}

struct error *
search_read(struct reader *in, struct arena *arena, struct search *search)
{
	struct decoder decoder = {in, arena, search->table};
	read_command_read(in, arena, &search->read);
	search->key_count = reader_count(in);
	struct key_range *keys = arena_array(arena, struct key_range, search->key_count);
	for (size_t i = 0; i < search->key_count; i++)
		read_range(in, &keys[i].start, &keys[i].end);
	search->keys = keys;
	search->names_partitions = reader_u8(in);
	search->may_scan = reader_u8(in);
	search->after = read_place(in);
	search->predicate = read_predicate(&decoder, 0);
	search->ordering = read_ordering(&decoder);
	return decoder.is_outdated && !in->failed ? search_outdated(arena) : NULL;
}

void
search_result_write(struct buffer *out, const struct search_result *result)
{
	buffer_put_sized(out, result->hits);
	buffer_put_sized(out, result->last);
}

void
search_result_read(struct reader *in, struct search_result *result)
{
	*result = (struct search_result){.hits = reader_sized(in)};
	result->last = read_place(in);
	struct reader hits = reader_of(result->hits);
	for (struct hit hit; hit_read(&hits, &hit); result->count++)
		if (!entry_is_valid(hit.place))
			reader_fail(&hits);
	if (hits.failed)
		reader_fail(in);
}
