#include "query/elements.h"

#include "types/composite.h"
#include "types/ordered.h"
#include "types/timeuuid.h"
#include "types/value.h"

/* Prepended elements count backwards from 2010-01-01, as in Cassandra. */
#define PREPEND_ORIGIN_MICROS 1262304000000000

static struct slice
ordered_form(struct buffer *scratch, const struct type *type, struct slice value)
{
	scratch->len = 0;
	ordered_encode(scratch, type, value, false);
	return arena_copy(scratch->arena, buffer_slice(scratch));
}

struct slice
element_path(struct buffer *scratch, const struct type *collection, struct slice key)
{
	return ordered_form(scratch, collection->parameters[0], key);
}

struct slice
element_cell_value(struct arena *arena, const struct type *collection, struct slice key,
		   struct slice value)
{
	if (!type_ordered_is_lossy(collection->parameters[0]))
		return value;
	struct buffer both = buffer_in(arena);
	buffer_put_sized(&both, key);
	buffer_put(&both, value);
	return buffer_slice(&both);
}

struct slice
field_path(struct arena *arena, size_t field)
{
	return value_of_integer(arena, (int64_t)field, 2);
}

struct slice *
list_paths(struct arena *arena, struct list_clock *clock, size_t count, bool at_front)
{
	int64_t micros = at_front ? 2 * PREPEND_ORIGIN_MICROS - clock->micros : clock->micros;
	uint64_t ticks = (uint64_t)(micros * 10 + TIMEUUID_UNIX_EPOCH_TICKS);
	uint64_t first = at_front ? UINT32_MAX - clock->taken - count : clock->taken;
	clock->taken += count;

	struct slice *paths = arena_array(arena, struct slice, count);
	struct buffer scratch = buffer_in(arena);
	for (size_t i = 0; i < count; i++) {
		uint64_t tail = (uint64_t)clock->writer << 32 | (first + i);
		struct uuid id = timeuuid_from_ticks(ticks, tail ^ TIMEUUID_TAIL_SIGNS);
		paths[i] = ordered_form(&scratch, type_native(TYPE_TIMEUUID), uuid_slice(&id));
	}
	return paths;
}

static struct slice
counter_total(struct arena *arena, const struct cell *cells, size_t count)
{
	uint64_t total = 0;
	for (size_t i = 0; i < count; i++) {
		if (cells[i].kind != CELL_COUNTER)
			continue;
		struct counter_share share = counter_share_decode(cells[i].value);
		total += (uint64_t)share.total - (uint64_t)share.baseline_total;
	}
	return value_of_bigint(arena, (int64_t)total);
}

/* Fields that were added after @type was read are left out. */
static void
add_fields(struct composite_builder *builder, const struct cell *cells, size_t count)
{
	size_t at = 0;
	for (size_t field = 0; field < builder->type->parameter_count; field++) {
		bool present = at < count && (uint16_t)value_as_integer(cells[at].path) == field;
		composite_add(builder, present ? cells[at++].value : SLICE_NULL);
	}
}

static void
add_keyed_elements(struct arena *arena, struct composite_builder *builder, const struct cell *cells,
		   size_t count)
{
	const struct type *key_type = builder->type->parameters[0];
	bool keeps_original = type_ordered_is_lossy(key_type);
	struct buffer key = buffer_in(arena);
	for (size_t i = 0; i < count; i++) {
		struct reader value = reader_of(cells[i].value);
		if (keeps_original) {
			composite_add(builder, reader_sized(&value));
		} else {
			struct reader path = reader_of(cells[i].path);
			key.len = 0;
			ordered_decode_into(&key, key_type, &path, false);
			composite_add(builder, buffer_slice(&key));
		}
		if (builder->type->kind == TYPE_MAP)
			composite_add(builder, reader_bytes(&value, reader_left(&value)));
	}
}

struct slice
value_of_cells(struct arena *arena, const struct type *type, const struct cell *cells, size_t count)
{
	if (count == 0)
		return SLICE_NULL;
	if (type->kind == TYPE_COUNTER)
		return counter_total(arena, cells, count);

	struct buffer out = buffer_in(arena);
	struct composite_builder builder = composite_begin(&out, type);
	if (type->kind == TYPE_UDT)
		add_fields(&builder, cells, count);
	else if (type->kind != TYPE_LIST)
		add_keyed_elements(arena, &builder, cells, count);
	else
		for (size_t i = 0; i < count; i++)
			composite_add(&builder, cells[i].value);
	return composite_end(&builder);
}
