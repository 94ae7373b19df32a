#include "cli/transfer/remote/lookup.h"

struct error *
lookups_prepare(struct session *session, struct arena *arena, const struct shape *shape,
		const char *selectors, struct lookups *lookups)
{
	lookups->shape = shape;
	for (enum part part = 0; part < PARTS; part++)
		TRY(session_prepare(session, arena,
				    arena_printf(arena, "SELECT %s FROM %s WHERE %s LIMIT 1",
						 selectors, shape->name,
						 shape_condition(shape, arena, part)),
				    &lookups->statements[part]));
	return NULL;
}

struct error *
lookups_run(const struct lookups *lookups, struct session *session, struct arena *arena,
	    struct lookup *wanted, size_t count)
{
	const struct shape *shape = lookups->shape;
	struct call *calls = arena_array(arena, struct call, count);
	for (size_t i = 0; i < count; i++) {
		calls[i].request = (struct client_request){
			.statement = &lookups->statements[wanted[i].part],
			.values = wanted[i].row,
			.value_count = shape_key_count(shape, wanted[i].part),
			.skip_metadata = true,
		};
		calls[i].replicas = shape_replicas(shape, arena, wanted[i].row);
	}
	TRY(session_run(session, arena, calls, count));
	for (size_t i = 0; i < count; i++) {
		wanted[i].found = NULL;
		if (calls[i].reply.row_count > 0)
			TRY(reply_values(arena, &calls[i].reply,
					 calls[i].request.statement->column_count,
					 &wanted[i].found));
	}
	return NULL;
}
