#include "cli/transfer/remote/counters.h"

#include "base/hash_map.h"
#include "types/value.h"

enum {
	ROUNDS_MAX = 8
};

typedef VEC(struct lookup) lookup_vec;

struct error *
counters_prepare(struct session *session, struct arena *arena, const struct shape *shape,
		 struct counter_writer *writer)
{
	writer->increments = arena_array(arena, struct client_statement, shape->count);
	for (size_t i = shape->key_count; i < shape->count; i++) {
		const char *name = shape->columns[i].quoted;
		const char *text =
			arena_printf(arena, "UPDATE %s SET %s = %s + ? WHERE %s", shape->name, name,
				     name, shape_condition(shape, arena, shape_part_of(shape, i)));
		TRY(session_prepare(session, arena, text, &writer->increments[i]));
	}
	return lookups_prepare(session, arena, shape, shape_names(shape, arena, shape->count),
			       &writer->lookups);
}

/* One lookup for each key, whose row has the last value that was given for each counter. */
static void
add_lookups(const struct shape *shape, struct arena *arena, struct rows rows, enum part part,
	    lookup_vec *wanted)
{
	SCOPED(hash_map_free) struct hash_map merged_by_key = {0};
	for (size_t i = 0; i < rows.count; i++) {
		const struct slice *row = rows.values + i * shape->count;
		if (part == PART_STATIC ? !shape->has_statics : shape_is_static_only(shape, row))
			continue;
		struct buffer key = buffer_in(arena);
		for (size_t column = 0; column < shape_key_count(shape, part); column++)
			buffer_put_sized(&key, row[column]);
		struct slice *merged = hash_map_get(&merged_by_key, buffer_slice(&key));
		if (merged == NULL) {
			merged = arena_array(arena, struct slice, shape->count);
			hash_map_put(&merged_by_key, buffer_slice(&key), merged);
			vec_push(arena, wanted, (struct lookup){merged, part});
		}
		for (size_t column = 0; column < shape->count; column++)
			if (column < shape->key_count ||
			    (shape_part_of(shape, column) == part && row[column].len > 0))
				merged[column] = row[column];
	}
}

static void
add_increments(const struct counter_writer *writer, struct arena *arena,
	       const struct lookup *lookup, call_vec *calls)
{
	const struct shape *shape = writer->lookups.shape;
	size_t key_count = shape_key_count(shape, lookup->part);
	for (size_t column = shape->key_count; column < shape->count; column++) {
		struct slice goal = lookup->row[column];
		struct slice now = lookup->found != NULL ? lookup->found[column] : SLICE_NULL;
		if (slice_is_null(goal) || slice_equal(goal, now))
			continue;
		struct slice *values = arena_array(arena, struct slice, 1 + key_count);
		values[0] = value_of_bigint(arena, (int64_t)((uint64_t)value_as_integer(goal) -
							     (uint64_t)value_as_integer(now)));
		memcpy(values + 1, lookup->row, key_count * sizeof(*values));
		vec_push(arena, calls,
			 (struct call){{.statement = &writer->increments[column],
					.values = values,
					.value_count = 1 + key_count},
				       shape_replicas(shape, arena, lookup->row)});
	}
}

struct error *
counters_set(const struct counter_writer *writer, struct session *session, struct arena *arena,
	     struct rows rows)
{
	const struct shape *shape = writer->lookups.shape;
	lookup_vec wanted = {0};
	for (enum part part = 0; part < PARTS; part++)
		add_lookups(shape, arena, rows, part, &wanted);
	/* It ends with a read that agrees, so an increment that lands late is taken back. */
	struct patience patience = {0};
	for (unsigned rounds = 0; rounds < ROUNDS_MAX;) {
		TRY(lookups_run(&writer->lookups, session, arena, wanted.items, wanted.count));
		call_vec calls = {0};
		vec_for_each(lookup, &wanted)
			add_increments(writer, arena, lookup, &calls);
		if (calls.count == 0)
			return NULL;
		struct error *failure = session_try(session, arena, calls.items, calls.count);
		TRY(calls_refusal(calls.items, calls.count));
		if (failure != NULL)
			TRY(session_back_off(session, arena, &patience, failure));
		rounds += failure == NULL;
	}
	return error_invalid(arena,
			     "the counters of %s do not keep the values that they are given; is "
			     "something else changing them?",
			     shape->name);
}
