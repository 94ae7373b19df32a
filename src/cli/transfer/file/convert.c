#include "cli/transfer/file/convert.h"

#include "base/prefetch.h"
#include <sys/mman.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/fiber.h"
#include "types/value.h"

#define HUGE_PAGE_BYTES (2 * MIB)

enum {
	RECENT_KEY_BITS = 20,
	RECENT_KEYS = 1 << RECENT_KEY_BITS,
};

/** A key's place among the recent ones, and what it leaves there. */
struct key_note {
	_Atomic uint64_t *slot; /* NULL if it is not checked. */
	uint64_t entry;
};

struct conversion {
	struct converter *converter;
	struct reading reading;
	struct slice *row;
	uint64_t dropped_from_key; /* A hash, or 0 for nothing. */
};

void
converter_open(struct converter *converter)
{
	const struct shape *shape = converter->layout->shape;
	bool has_timestamps = false;
	for (size_t i = 0; i < shape->key_count; i++)
		has_timestamps |= type_contains(shape->columns[i].type, TYPE_TIMESTAMP);
	if (!has_timestamps)
		return;
	size_t size = RECENT_KEYS * sizeof(*converter->recent_keys);
	void *table = xaligned_alloc(HUGE_PAGE_BYTES, size);
	/* Each row touches it at random. */
	madvise(table, size, MADV_HUGEPAGE);
	converter->recent_keys = memset(table, 0, size);
}

void
converter_close(struct converter *converter)
{
	free((void *)converter->recent_keys);
}

bool
record_is_empty(const struct record *record)
{
	for (size_t i = 0; i < record->count; i++)
		if (!slice_is_null(record->fields[i]))
			return false;
	return true;
}

static void
raise_flag(_Atomic bool *flag)
{
	if (!atomic_load_explicit(flag, memory_order_relaxed))
		*flag = true;
}

/* From @json, or if that is NULL from @text. */
static struct error *
read_column(struct conversion *row, size_t index, struct slice text, const struct json *json)
{
	const struct shape *shape = row->converter->layout->shape;
	const struct shape_column *column = &shape->columns[index];
	struct reading *reading = &row->reading;
	reading->dropped_ns = 0;
	struct error *error = json ? value_read_json(reading, column->type, json, &row->row[index])
				   : value_read(reading, column->type, text, &row->row[index]);
	if (error != NULL)
		return error_prefix(reading->arena, error, "column %s", column->quoted);
	if (reading->dropped_ns == 0)
		return NULL;
	raise_flag(&row->converter->has_dropped_digits);
	if (index < shape->key_count) {
		raise_flag(&row->converter->has_dropped_key_digits);
		row->dropped_from_key += reading->dropped_ns * (2 * index + 1);
	}
	return NULL;
}

static bool
repeats_header(const struct file_layout *layout, const struct record *record)
{
	bool repeats = layout->has_header && layout->count > 1 && record->count == layout->count;
	for (size_t i = 0; repeats && i < record->count; i++)
		repeats = slice_equal(record->fields[i], layout->names[i]);
	return repeats;
}

static struct error *
read_fields(struct conversion *row, const struct record *record)
{
	const struct file_layout *layout = row->converter->layout;
	struct arena *arena = row->reading.arena;
	if (repeats_header(layout, record))
		return error_invalid(arena, "it repeats the header");
	if (record->has_doubtful_guard)
		return error_invalid(arena,
				     "an apostrophe before =, +, - or @ may be text, or one that "
				     "manto export added; give --apostrophes keep or drop");
	size_t named = layout->count, filled = record->count;
	while (named > 0 && layout->columns[named - 1] == FIELD_UNKNOWN)
		named--;
	while (filled > named && record->fields[filled - 1].len == 0)
		filled--;
	if (filled != named)
		return error_invalid(arena, "it has %zu field%s, not %zu", filled,
				     filled == 1 ? "" : "s", named);
	for (size_t i = 0; i < named; i++) {
		if (layout->columns[i] >= 0)
			TRY(read_column(row, (size_t)layout->columns[i], record->fields[i], NULL));
		else if (layout->columns[i] == FIELD_UNKNOWN && record->fields[i].len > 0)
			return misspelled(arena, record->fields[i], "is in a field without a name");
	}
	return NULL;
}

static struct error *
read_object(struct conversion *row, struct slice text)
{
	const struct file_layout *layout = row->converter->layout;
	struct arena *arena = row->reading.arena;
	const struct json *object;
	struct error *error = json_parse(arena, text, &object);
	if (error != NULL && value_validate(arena, type_native(TYPE_TEXT), text) != NULL)
		return error_invalid(arena, "it is not UTF-8; give --encoding, such as UTF-16");
	if (error != NULL)
		return error_prefix(arena, error, "it is not JSON");
	if (json_find_lone_surrogate(text) < text.len)
		return error_invalid(arena,
				     "it has half of a surrogate pair, which is no character");
	if (object->kind != JSON_OBJECT)
		return error_invalid(arena, "it is not a JSON object");
	json_for_each(member, object) {
		int column = file_layout_column(layout, member->key);
		if (column == FIELD_UNKNOWN)
			return file_layout_unknown(layout, arena, member->key);
		if (column >= 0 && !value_is_unset(row->row[column]))
			return misspelled(arena, member->key, "is named twice");
		if (column >= 0)
			TRY(read_column(row, (size_t)column, SLICE_NULL, member));
	}
	return NULL;
}

static bool
is_given(struct slice value)
{
	return !slice_is_null(value) && !value_is_unset(value);
}

static bool
has_only_statics(const struct shape *shape, const struct slice *row)
{
	bool has_statics = false;
	for (size_t i = shape->partition_count; i < shape->count; i++) {
		if (is_given(row[i]) && !shape->columns[i].is_static)
			return false;
		has_statics |= is_given(row[i]);
	}
	return has_statics;
}

static struct key_note
note_key(const struct conversion *row)
{
	uint64_t hash = 0, mask = RECENT_KEYS - 1;
	for (size_t i = 0; i < row->converter->layout->shape->key_count; i++)
		hash = XXH3_64bits_withSeed(row->row[i].ptr, row->row[i].len, hash);
	_Atomic uint64_t *slot = &row->converter->recent_keys[hash & mask];
	/* It is used once the other rows are converted, and by then is no cache miss. */
	prefetch((const void *)slot);
	return (struct key_note){slot, (hash & ~mask) | (row->dropped_from_key & mask)};
}

/* Two rows whose keys differ only below the millisecond would become one. */
static bool
collides(struct key_note note)
{
	uint64_t before = atomic_load_explicit(note.slot, memory_order_relaxed);
	atomic_store_explicit(note.slot, note.entry, memory_order_relaxed);
	return before != note.entry && before >> RECENT_KEY_BITS == note.entry >> RECENT_KEY_BITS;
}

static struct error *
convert_record(struct converter *converter, struct arena *arena, const struct record *record,
	       struct slice *row, struct key_note *note)
{
	const struct shape *shape = converter->layout->shape;
	if (record->fault != NULL)
		return error_invalid(arena, "%s", record->fault);
	for (size_t i = 0; i < shape->count; i++)
		row[i] = VALUE_UNSET;
	struct conversion reading = {converter, {arena, converter->spelling}, row};
	TRY(converter->layout->dialect.format == FORMAT_JSONL
		    ? read_object(&reading, record->fields[0])
		    : read_fields(&reading, record));

	bool is_static_only = shape->has_statics && has_only_statics(shape, row);
	for (size_t i = 0; i < shape_key_count(shape, is_static_only ? PART_STATIC : PART_REGULAR);
	     i++)
		if (!is_given(row[i]))
			return error_invalid(arena,
					     "column %s is part of the key, and has no value",
					     shape->columns[i].quoted);
	for (size_t i = shape->key_count; converter->skips_nulls && i < shape->count; i++)
		row[i] = is_given(row[i]) ? row[i] : VALUE_UNSET;
	/* An insert is refused on its own, but counters are read and written together. */
	struct slice partition;
	if (shape->is_counter)
		TRY(shape_partition(shape, arena, row, &partition));
	if (is_static_only)
		row[shape->partition_count] = SLICE_NULL;
	else if (converter->recent_keys != NULL)
		*note = note_key(&reading);
	return NULL;
}

struct rows
convert_records(struct converter *converter, struct arena *arena, const struct record *records,
		size_t count, const char **causes)
{
	size_t width = converter->layout->shape->count, kept = 0;
	struct slice *values = arena_alloc(arena, count * width * sizeof(*values));
	struct key_note *notes = arena_array(arena, struct key_note, count);
	for (size_t i = 0; i < count; i++) {
		struct error *error = convert_record(converter, arena, &records[i],
						     values + i * width, &notes[i]);
		causes[i] = error != NULL ? error->message : NULL;
		fiber_maybe_yield();
	}
	for (size_t i = 0; i < count; i++) {
		if (notes[i].slot != NULL && collides(notes[i]))
			causes[i] =
				"its key differs from another row's by less than a millisecond, "
				"which a timestamp cannot hold; add a column to the key";
		if (causes[i] == NULL && kept++ != i)
			memcpy(values + (kept - 1) * width, values + i * width,
			       width * sizeof(*values));
	}
	return (struct rows){values, kept};
}
