#include "cli/transfer/file/insert.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "types/ordered.h"
#include "types/value.h"

enum {
	SPARE_TIMESTAMPS = 64, /* For sending lists again. */
	SLOTS_PER_ROW = 4,
};

struct error *
inserter_prepare(struct session *session, struct arena *arena, const struct shape *shape,
		 struct inserter *writer)
{
	*writer = (struct inserter){shape};
	if (shape->is_counter)
		return counters_prepare(session, arena, shape, &writer->counters);
	for (size_t i = 0; i < shape->count; i++)
		writer->has_lists |= shape->columns[i].is_multi_cell &&
				     shape->columns[i].type->kind == TYPE_LIST;
	for (enum part part = shape->has_statics ? PART_STATIC : PART_REGULAR; part < PARTS; part++)
		TRY(session_prepare(session, arena,
				    arena_printf(arena, "%s USING TIMESTAMP ?",
						 shape_insert(shape, arena, part)),
				    &writer->inserts[part]));
	return NULL;
}

/* Equal for rows that write to the same cells. Keys such as 1.0 and 1.00 are equal too. */
static uint64_t
hash_target(const struct shape *shape, const struct slice *row)
{
	uint64_t hash = 0;
	for (size_t i = 0;
	     i < shape_key_count(shape, shape->has_statics ? PART_STATIC : PART_REGULAR); i++)
		if (i < shape->partition_count || !type_ordered_is_lossy(shape->columns[i].type))
			hash = XXH3_64bits_withSeed(row[i].ptr, row[i].len, hash);
	return hash;
}

/* A microsecond for every row would hold an import to a million rows a second. */
struct timed_rows
inserter_time(const struct inserter *writer, struct arena *arena, struct rows rows)
{
	size_t slots = rows.count * SLOTS_PER_ROW;
	uint32_t *rows_in_slot = arena_array(arena, uint32_t, slots);
	uint32_t *delays = arena_alloc(arena, rows.count * sizeof(*delays)), longest = 0;
	for (size_t i = 0; i < rows.count; i++) {
		uint32_t hash = (uint32_t)hash_target(writer->shape,
						      rows.values + i * writer->shape->count);
		delays[i] = rows_in_slot[hash * (uint64_t)slots >> 32]++;
		longest = MAX(longest, delays[i]);
	}
	return (struct timed_rows){rows, delays, (int64_t)longest + 1 + SPARE_TIMESTAMPS};
}

static bool
share_partition(const struct shape *shape, const struct call *a, const struct call *b)
{
	for (size_t i = 0; i < shape->partition_count; i++)
		if (!slice_equal(a->request.values[i], b->request.values[i]))
			return false;
	return true;
}

/*
 * A list that is written twice at one timestamp holds its elements twice, so a row in doubt is
 * sent again a microsecond later. The rows after it in its partition must then stay after it.
 */
static void
postpone_failures(const struct shape *shape, struct call *calls, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t earlier = 0; earlier < i && calls[i].is_answered; earlier++)
			calls[i].is_answered = calls[earlier].is_answered ||
					       !share_partition(shape, &calls[earlier], &calls[i]);
		struct slice stamp = calls[i].request.values[calls[i].request.value_count - 1];
		store_be64((uint8_t *)stamp.ptr, load_be64(stamp.ptr) + !calls[i].is_answered);
	}
}

static struct error *
insert_rows(const struct inserter *writer, struct session *session, struct arena *arena,
	    struct timed_rows timed, int64_t timestamp, const char **causes)
{
	const struct shape *shape = writer->shape;
	struct rows rows = timed.rows;
	struct call *calls = arena_alloc(arena, rows.count * sizeof(*calls));
	for (size_t i = 0; i < rows.count; i++) {
		const struct slice *row = rows.values + i * shape->count;
		enum part part = shape_is_static_only(shape, row) ? PART_STATIC : PART_REGULAR;
		struct slice *values = arena_alloc(arena, (shape->count + 1) * sizeof(*values));
		size_t count = shape_insert_values(shape, part, row, values);
		values[count] = value_of_bigint(arena, timestamp + timed.delays[i]);
		calls[i] = (struct call){{.statement = &writer->inserts[part],
					  .values = values,
					  .value_count = count + 1},
					 shape_replicas(shape, arena, row),
					 .may_batch = true};
	}
	struct patience patience = {0};
	for (struct error *failure; (failure = session_try(session, arena, calls, rows.count));) {
		TRY(session_back_off(session, arena, &patience, failure));
		if (writer->has_lists)
			postpone_failures(shape, calls, rows.count);
	}
	for (size_t i = 0; i < rows.count; i++) {
		struct error *refusal = calls[i].reply.error;
		if (refusal != NULL && refusal->code != ERROR_INVALID)
			return refusal;
		causes[i] = refusal != NULL ? refusal->message : NULL;
	}
	return NULL;
}

struct error *
inserter_write(const struct inserter *writer, struct session *session, struct arena *arena,
	       struct timed_rows rows, int64_t timestamp, const char **causes)
{
	if (writer->shape->is_counter)
		return counters_set(&writer->counters, session, arena, rows.rows);
	return insert_rows(writer, session, arena, rows, timestamp, causes);
}
