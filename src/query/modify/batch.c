/* batch.c: BEGIN BATCH, and the protocol's BATCH message. */
#include "query/access/guard.h"
#include "query/modify/commit.h"
#include "query/monitor/monitor.h"

struct batch {
	struct statement statement;
	enum query_batch_kind kind;
	const struct expr *timestamp; /* May be NULL. */
	VEC(const struct modify *) members;
	bool is_conditional;
};

static void
add_member(struct arena *arena, struct batch *batch, const struct modify *modify)
{
	batch->is_conditional |= modify->precondition != PRECONDITION_NONE;
	vec_push(arena, &batch->members, modify);
}

static bool
spans_tables(const struct batch *batch)
{
	vec_for_each(member, &batch->members)
		if (!uuid_equal((*member)->table->id, batch->members.items[0]->table->id))
			return true;
	return false;
}

static const char *
batch_fault(const struct batch *batch)
{
	size_t counters = 0, timestamps = 0;
	vec_for_each(member, &batch->members) {
		counters += (*member)->table->is_counter;
		timestamps += (*member)->timestamp != NULL;
	}
	bool has_others = counters < batch->members.count;
	if (batch->timestamp != NULL && batch->is_conditional)
		return "Cannot provide custom timestamp for conditional BATCH";
	if (batch->timestamp != NULL && batch->kind == QUERY_BATCH_COUNTER)
		return "Cannot provide custom timestamp for counter BATCH";
	if (batch->timestamp != NULL && timestamps > 0)
		return "Timestamp must be set either on BATCH or individual statements";
	if (batch->timestamp != NULL && counters > 0)
		return "Cannot provide custom timestamp for a BATCH containing counters";
	if (batch->kind == QUERY_BATCH_COUNTER && has_others)
		return "Cannot include non-counter statement in a counter batch";
	if (counters > 0 && has_others)
		return "Counter and non-counter mutations cannot exist in the same batch";
	if (batch->kind == QUERY_BATCH_LOGGED && counters > 0)
		return "Cannot include a counter statement in a logged batch";
	if (batch->is_conditional && spans_tables(batch))
		return "Batch with conditions cannot span multiple tables";
	return NULL;
}

static struct error *
check_batch(struct arena *arena, const struct batch *batch)
{
	const char *fault = batch_fault(batch);
	return fault ? error_invalid(arena, "%s", fault) : NULL;
}

/* The members take their values from @entries, or if that is NULL, all from the request. */
static struct error *
run_batch(const struct batch *batch, struct query_service *service, struct request *request,
	  const struct batch_entry *entries, struct result *result)
{
	struct write write = {service, request, .is_batch = true,
			      .is_conditional = batch->is_conditional, .timestamp = NO_TIMESTAMP};
	size_t count = batch->members.count;
	if (batch->timestamp != NULL && count > 0)
		TRY(write_bind_timestamp(&write, batch->timestamp, request->values,
					 &write.timestamp));
	struct change *changes = arena_alloc(request->arena, count * sizeof(*changes));
	for (size_t i = 0; i < count; i++)
		TRY(change_bind(&write, batch->members.items[i],
				entries ? entries[i].values : request->values, &changes[i]));
	if (batch->is_conditional)
		return commit_conditional(&write, changes, count, result);
	result->kind = RESULT_VOID;
	return commit_plain(&write, changes, count, batch->kind == QUERY_BATCH_LOGGED);
}

static struct error *
batch_execute(const struct statement *statement, struct query_service *service,
	      struct request *request, struct result *result)
{
	return run_batch(container_of(statement, struct batch, statement), service, request, NULL,
			 result);
}

struct error *
batch_plan(struct planner *planner, const struct ast_statement *ast, struct statement **statement)
{
	struct arena *arena = planner->arena;
	struct batch *batch = arena_new(arena, struct batch);
	batch->statement.execute = batch_execute;
	batch->kind = (enum query_batch_kind)ast->batch.kind;
	vec_for_each(member, &ast->batch.statements) {
		struct statement *planned;
		TRY(modify_plan(planner, *member, &planned));
		add_member(arena, batch, modify_of(planned));
	}
	if (spans_tables(batch))
		planner->partition_key_indexes.count = 0;

	const struct ast_using *using = &ast->batch.using;
	struct column_spec timestamp = {"[batch]", "[batch]", "[timestamp]",
					type_native(TYPE_BIGINT)};
	if (using->timestamp != NULL)
		TRY(term_compile(planner, using->timestamp, &timestamp, &batch->timestamp));
	if (using->ttl != NULL)
		return error_invalid(arena, "Global TTL on the BATCH statement is not supported.");
	*statement = &batch->statement;
	return check_batch(arena, batch);
}

struct error *
query_execute_batch(struct query_service *service, struct request *request,
		    enum query_batch_kind kind, const struct batch_entry *entries, size_t count,
		    struct result *result)
{
	struct arena *arena = request->arena;
	struct batch batch = {.kind = kind};
	for (size_t i = 0; i < count; i++) {
		const struct prepared *prepared = entries[i].prepared;
		if (entries[i].value_count != prepared->variables.count)
			return error_invalid(
				arena, "There were %zu markers(?) in CQL but %zu bound variables",
				prepared->variables.count, entries[i].value_count);
		const struct modify *modify = modify_of(prepared->statement);
		if (modify == NULL)
			return error_invalid(arena,
					     "Invalid statement in batch: only UPDATE, INSERT "
					     "and DELETE statements are allowed.");
		if (unlikely(!guard_has_cleared(service, plan_of(prepared), request->caller)))
			TRY(guard_admit(service, request, plan_of(prepared)));
		add_member(arena, &batch, modify);
	}
	TRY(check_batch(arena, &batch));
	struct stopwatch watch = monitor_begin(service->monitor);
	struct error *error = run_batch(&batch, service, request, entries, result);
	monitor_record_batch(service->monitor, watch, entries, count, request, error);
	return error;
}
