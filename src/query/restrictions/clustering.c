#include "query/restrictions/clustering.h"

#include "types/ordered.h"

typedef VEC(struct position_range) range_list;

static const uint8_t bare_positions[] = {POSITION_BEFORE, POSITION_ROW, POSITION_AFTER};
static const struct position_range whole_partition = {{&bare_positions[0], 1},
						      {&bare_positions[2], 1}};
static const struct row_key only_row = {{&bare_positions[1], 1}};

static const struct column *
clustering_columns(const struct table *table)
{
	return &table->columns[table->partition_key_count];
}

struct position_ranges
position_ranges_all(void)
{
	return (struct position_ranges){&whole_partition, 1};
}

/* The rows that start with @count @values. */
static struct position_range
range_of_prefix(struct arena *arena, const struct table *table, const struct slice *values,
		size_t count)
{
	struct slice start = position_encode(arena, table, values, count, POSITION_BEFORE);
	return (struct position_range){start, position_with_kind(arena, start, POSITION_AFTER)};
}

static int
compare_starts(const void *a, const void *b)
{
	return slice_compare(((const struct position_range *)a)->start,
			     ((const struct position_range *)b)->start);
}

static void
sort_ranges(range_list *ranges)
{
	if (ranges->count > 1)
		qsort(ranges->items, ranges->count, sizeof(*ranges->items), compare_starts);
}

struct position_ranges
ranges_of_rows(struct arena *arena, struct row_keys rows)
{
	range_list ranges = {0};
	for (size_t i = 0; i < rows.count; i++) {
		struct slice position = rows.items[i].position;
		vec_push(arena, &ranges,
			 (struct position_range){
				 position_with_kind(arena, position, POSITION_BEFORE),
				 position_with_kind(arena, position, POSITION_AFTER)});
	}
	sort_ranges(&ranges);
	size_t kept = 0;
	vec_for_each(range, &ranges)
		if (kept == 0 || compare_starts(&ranges.items[kept - 1], range) != 0)
			ranges.items[kept++] = *range;
	return (struct position_ranges){ranges.items, kept};
}

/* @range begins at or after the end of the last of @ranges. */
static void
append_range(struct arena *arena, range_list *ranges, struct position_range range)
{
	if (slice_compare(range.start, range.end) >= 0)
		return;
	if (ranges->count > 0 && slice_equal(ranges->items[ranges->count - 1].end, range.start))
		ranges->items[ranges->count - 1].end = range.end;
	else
		vec_push(arena, ranges, range);
}

/* The bound of @kind after @prefix, which is a position's bytes without their last, and @value. */
static struct slice
extend_position(struct arena *arena, struct slice prefix, const struct column *column,
		struct slice value, enum position_kind kind)
{
	struct buffer out = buffer_in(arena);
	buffer_put(&out, prefix);
	if (!slice_is_null(value))
		ordered_encode(&out, column->type, value, column->descending);
	/* Null sorts before every row, whatever the column's order. */
	buffer_put_u8(&out, slice_is_null(value) ? POSITION_BEFORE : kind);
	return buffer_slice(&out);
}

static struct slice
without_kind(struct slice position)
{
	return slice_of(position.ptr, position.len - 1);
}

/* As in Cassandra a read may compare a column with null. A DELETE might lose a partition by it. */
static struct error *
bind_bound(const struct restriction *slice, const struct operand *operand, bool is_for_write,
	   const struct expr_context *context, struct slice **values)
{
	struct arena *arena = context->arena;
	*values = arena_array(arena, struct slice, operand->width);
	TRY(operand_bind(operand, slice->column, context, *values));
	for (size_t i = 0; i < operand->width; i++) {
		struct slice value = (*values)[i];
		if (value_is_unset(value) && slice->on_tuple)
			return error_invalid(arena,
					     "Invalid unset value for tuple field number %zu", i);
		if (value_is_unset(value) ||
		    (slice_is_null(value) && (slice->on_tuple || is_for_write)))
			return missing_key_value(arena, &slice->column[i], value);
	}
	return NULL;
}

/*
 * The ranges on the right side of one bound, as if the slice's column were the first. A tuple is
 * beyond the bound if it equals it up to some column and is beyond it there. Each such column
 * gives one range, which lies before or after the bound according to that column's order.
 */
static struct error *
half_of_slice(const struct restriction *slice, const struct slice_bound *bound, bool is_for_write,
	      const struct expr_context *context, range_list *half)
{
	struct arena *arena = context->arena;
	struct slice *values;
	TRY(bind_bound(slice, &bound->operand, is_for_write, context, &values));
	struct position_range equal = whole_partition;
	for (size_t i = 0; i < bound->operand.width; i++) {
		const struct column *column = &slice->column[i];
		struct slice prefix = without_kind(equal.start);
		struct position_range next = {
			extend_position(arena, prefix, column, values[i], POSITION_BEFORE),
			extend_position(arena, prefix, column, values[i], POSITION_AFTER)};
		bool lies_after = (bound == &slice->lower) != column->descending;
		vec_push(arena, half,
			 lies_after ? (struct position_range){next.end, equal.end}
				    : (struct position_range){equal.start, next.start});
		equal = next;
	}
	if (bound->inclusive || bound->operand.width == 0)
		vec_push(arena, half, equal);
	sort_ranges(half);
	return NULL;
}

static struct error *
bind_slice(const struct restriction *slice, bool is_for_write, const struct expr_context *context,
	   range_list *ranges)
{
	range_list above = {0}, below = {0};
	TRY(half_of_slice(slice, &slice->lower, is_for_write, context, &above));
	TRY(half_of_slice(slice, &slice->upper, is_for_write, context, &below));
	for (size_t i = 0, j = 0; i < above.count && j < below.count;) {
		struct position_range a = above.items[i], b = below.items[j];
		bool a_ends_first = slice_compare(a.end, b.end) < 0;
		append_range(context->arena, ranges,
			     (struct position_range){compare_starts(&a, &b) > 0 ? a.start : b.start,
						     a_ends_first ? a.end : b.end});
		if (a_ends_first)
			i++;
		else
			j++;
	}
	return NULL;
}

static struct slice
join(struct arena *arena, struct slice prefix, struct slice rest)
{
	uint8_t *bytes = arena_alloc(arena, prefix.len + rest.len);
	slice_store(slice_store(bytes, prefix), rest);
	return slice_of(bytes, prefix.len + rest.len);
}

static NOINLINE struct error *
bind_general_ranges(const struct restrictions *restrictions, const struct expr_context *context,
		    struct position_ranges *result)
{
	struct arena *arena = context->arena;
	const restriction_list *prefix = &restrictions->clustering_prefix;
	const struct restriction *last = prefix->items[prefix->count - 1];
	bool has_slice = last->kind == RESTRICTION_SLICE;
	struct value_rows keys;
	TRY(restrictions_combine(prefix->items, prefix->count - has_slice, context, &keys));
	range_list within = {0};
	if (has_slice && keys.count > 0)
		TRY(bind_slice(last, restrictions->is_for_write, context, &within));
	else
		vec_push(arena, &within, whole_partition);

	range_list ranges = {0};
	size_t bytes = 0;
	for (size_t i = 0; i < keys.count; i++) {
		struct slice key = without_kind(position_encode(arena, restrictions->table,
								&keys.values[i * keys.width],
								keys.width, POSITION_BEFORE));
		vec_for_each(range, &within) {
			bytes += key.len + range->start.len + range->end.len;
			if (bytes > IN_PRODUCT_BYTES_MAX || ranges.count == IN_PRODUCT_MAX)
				return too_many_combinations(arena);
			vec_push(arena, &ranges,
				 (struct position_range){join(arena, key, range->start),
							 join(arena, key, range->end)});
		}
	}
	sort_ranges(&ranges);
	*result = (struct position_ranges){ranges.items, ranges.count};
	return NULL;
}

struct error *
restrictions_bind_ranges(const struct restrictions *restrictions,
			 const struct expr_context *context, struct position_ranges *ranges)
{
	const struct table *table = restrictions->table;
	if (restrictions->clustering_prefix.count == 0) {
		*ranges = position_ranges_all();
		return NULL;
	}
	if (restrictions->clustering_terms == NULL)
		return bind_general_ranges(restrictions, context, ranges);

	struct slice *values;
	TRY(key_terms_bind(restrictions->clustering_terms, clustering_columns(table),
			   table->clustering_count, context, &values));
	struct position_range *only = arena_alloc(context->arena, sizeof(*only));
	*only = range_of_prefix(context->arena, table, values, table->clustering_count);
	*ranges = (struct position_ranges){only, 1};
	return NULL;
}

static struct error *
encode_row_key(struct arena *arena, const struct table *table, const struct slice *values,
	       struct row_key *key)
{
	size_t bytes = 0;
	for (size_t i = 0; i < table->clustering_count; i++)
		bytes += values[i].len;
	if (unlikely(bytes > KEY_MAX_BYTES))
		return error_invalid(arena, "Key length of %zu is longer than maximum of %d", bytes,
				     KEY_MAX_BYTES);
	if (unlikely(table->is_compact && table->clustering_count == 1 && bytes == 0))
		return error_invalid(arena, "Invalid empty or null value for column %s",
				     clustering_columns(table)->name);
	key->position =
		position_encode(arena, table, values, table->clustering_count, POSITION_ROW);
	key->original = position_original(arena, table, values);
	return NULL;
}

static NOINLINE struct error *
bind_general_rows(const struct restrictions *restrictions, const struct expr_context *context,
		  struct row_keys *rows)
{
	struct arena *arena = context->arena;
	const struct table *table = restrictions->table;
	const restriction_list *prefix = &restrictions->clustering_prefix;
	struct value_rows keys;
	TRY(restrictions_combine(prefix->items, prefix->count, context, &keys));
	struct row_key *items = arena_array(arena, struct row_key, keys.count);
	struct slice *values = arena_array(arena, struct slice, table->clustering_count);
	for (size_t i = 0; i < keys.count; i++) {
		memcpy(values, &keys.values[i * keys.width], keys.width * sizeof(*values));
		TRY(encode_row_key(arena, table, values, &items[i]));
	}
	*rows = (struct row_keys){items, keys.count};
	return NULL;
}

struct error *
restrictions_bind_rows(const struct restrictions *restrictions, const struct expr_context *context,
		       struct row_keys *rows)
{
	const struct table *table = restrictions->table;
	if (table->clustering_count == 0) {
		*rows = (struct row_keys){&only_row, 1};
		return NULL;
	}
	if (restrictions->clustering_terms == NULL)
		return bind_general_rows(restrictions, context, rows);

	struct slice *values;
	TRY(key_terms_bind(restrictions->clustering_terms, clustering_columns(table),
			   table->clustering_count, context, &values));
	struct row_key *only = arena_alloc(context->arena, sizeof(*only));
	*rows = (struct row_keys){only, 1};
	return encode_row_key(context->arena, table, values, only);
}
