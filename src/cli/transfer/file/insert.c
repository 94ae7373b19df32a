#include "cli/transfer/file/insert.h"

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
		TRY(session_prepare(session, arena, shape_insert(shape, arena, part),
				    &writer->inserts[part]));
	return NULL;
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
		calls[i].request.timestamp += !calls[i].is_answered;
	}
}

static struct error *
insert_rows(const struct inserter *writer, struct session *session, struct arena *arena,
	    struct rows rows, int64_t timestamp, const char **causes)
{
	const struct shape *shape = writer->shape;
	struct call *calls = arena_array(arena, struct call, rows.count);
	for (size_t i = 0; i < rows.count; i++) {
		const struct slice *row = rows.values + i * shape->count;
		struct client_request *request = &calls[i].request;
		*request = (struct client_request){.statement = &writer->inserts[PART_REGULAR],
						   .values = row,
						   .value_count = shape->count,
						   .timestamp = timestamp + (int64_t)i};
		if (shape_is_static_only(shape, row)) {
			struct slice *values = arena_array(arena, struct slice, shape->count);
			request->statement = &writer->inserts[PART_STATIC];
			request->values = values;
			request->value_count = shape_insert_values(shape, PART_STATIC, row, values);
		}
		calls[i].replicas = shape_replicas(shape, arena, row);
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
	       struct rows rows, int64_t timestamp, const char **causes)
{
	if (writer->shape->is_counter)
		return counters_set(&writer->counters, session, arena, rows);
	return insert_rows(writer, session, arena, rows, timestamp, causes);
}
