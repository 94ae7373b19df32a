/* prepare.c: giving a plan an id on every shard, and finding it by that. */
#include "base/md5.h"
#include "cluster/cluster.h"
#include "query/prepared_cache.h"
#include "query/statement.h"
#include "runtime/mailbox.h"
#include "types/type_codec.h"

static void
describe_result(struct prepared *prepared, struct arena *scratch)
{
	struct buffer shape = buffer_in(scratch);
	prepared->result_may_change = prepared->statement->result_follows_table;
	for (size_t i = 0; i < prepared->result_columns.count; i++) {
		const struct column_spec *column = &prepared->result_columns.items[i];
		buffer_put_sized(&shape, column_spec_name(column));
		type_encode(&shape, column->type);
		prepared->result_may_change |= type_contains(column->type, TYPE_UDT);
	}
	md5(buffer_slice(&shape), prepared->result_id);
}

/* The length keeps keyspace "a" with text "bc" apart from "ab" with "c". */
static void
derive_id(struct arena *scratch, const char *keyspace, struct slice text, uint8_t id[MD5_BYTES])
{
	struct buffer identity = buffer_in(scratch);
	buffer_put_sized(&identity, slice_of_string(keyspace ? keyspace : ""));
	buffer_put(&identity, text);
	md5(buffer_slice(&identity), id);
}

static struct error *
prepare_here(struct query_service *service, struct request *request, struct slice text,
	     struct prepared **result)
{
	SCOPED(prepared_release) struct prepared *prepared = NULL;
	TRY(query_plan(service, request, text, &prepared));
	struct plan *plan = plan_of(prepared);
	plan->text = arena_copy(&plan->arena, text);
	plan->borrowed_text = SLICE_NULL;
	derive_id(request->arena, plan->keyspace, text, prepared->id);
	describe_result(prepared, request->arena);
	TRY(prepared_cache_put(service->prepared, request->arena, service->cluster->state->schema,
			       plan));
	*result = prepared;
	prepared = NULL;
	return NULL;
}

struct announcement {
	struct query_service *const *shards;
	const struct plan *plan;
};

/* A shard whose schema differs may fail here. Its clients get Unprepared, and prepare again. */
static void
prepare_on_this_shard(void *arg)
{
	const struct announcement *announcement = arg;
	const struct plan *plan = announcement->plan;
	struct query_service *service = announcement->shards[core_index()];
	struct slice id = slice_of(plan->prepared.id, sizeof(plan->prepared.id));
	if (prepared_cache_get(service->prepared, service->cluster->state->schema, id) != NULL)
		return;

	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(prepared_release) struct prepared *prepared = NULL;
	struct request request = {.arena = &arena, .keyspace = plan->keyspace};
	if (prepare_here(service, &request, plan->text, &prepared) != NULL)
		RARE_PATH("prepare_failed_on_another_shard");
}

struct error *
query_prepare(struct query_service *service, struct request *request, struct slice text,
	      struct prepared **prepared)
{
	TRY(prepare_here(service, request, text, prepared));
	if (core_count() > 1)
		core_call_all(prepare_on_this_shard,
			      &(struct announcement){service->shards, plan_of(*prepared)});
	return NULL;
}

static NOINLINE struct error *
unprepared(struct arena *arena, struct slice id)
{
	struct buffer hex = buffer_in(arena);
	buffer_put_hex(&hex, id);
	struct error *error = error_new(
		arena, ERROR_UNPREPARED,
		"Prepared query with ID %.64s not found (it was not prepared on this node, "
		"was evicted, or its table has changed)",
		buffer_string(&hex));
	error->statement_id = arena_copy(arena, id);
	return error;
}

struct error *
query_find(struct query_service *service, struct request *request, struct slice id,
	   struct prepared **prepared)
{
	struct plan *plan =
		prepared_cache_get(service->prepared, service->cluster->state->schema, id);
	if (unlikely(plan == NULL))
		return unprepared(request->arena, id);
	plan->references++;
	*prepared = &plan->prepared;
	return NULL;
}
