#include "query/tracing.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "cluster/cluster.h"
#include "cql/secret.h"
#include "query/access/access.h"
#include "query/plan.h"
#include "query/service.h"
#include "runtime/clock.h"
#include "runtime/random.h"
#include "types/composite.h"
#include "types/literal.h"
#include "types/timeuuid.h"
#include "types/value.h"

#define ONE_DAY " USING TTL 86400"
#define INSERT_SESSION                                                                             \
	"INSERT INTO system_traces.sessions (session_id, client, command, coordinator, "           \
	"coordinator_port, duration, request, started_at, parameters) "                            \
	"VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)" ONE_DAY
#define INSERT_EVENT                                                                               \
	"INSERT INTO system_traces.events (session_id, event_id, activity, source, source_port, "  \
	"source_elapsed, thread) VALUES (?, ?, ?, ?, ?, ?, ?)" ONE_DAY

enum {
	QUERY_BYTES_SHOWN = 16 << 10,
	VALUE_BYTES_SHOWN = 1000,
	VALUES_SHOWN = 100,
	NANOS_PER_TICK = 100,
};

struct record {
	struct arena *arena;
	const struct cluster *cluster;
	struct uuid session;
	uint64_t first_tick;
	VEC(struct slice) parameters; /* Keys and values in turn. */
	VEC(struct batch_entry) rows;
};

static void
add_parameter(struct record *record, const char *name, struct slice value)
{
	vec_push(record->arena, &record->parameters,
		 utf8_prefix(slice_of_string(name), VALUE_BYTES_SHOWN));
	vec_push(record->arena, &record->parameters, utf8_prefix(value, QUERY_BYTES_SHOWN));
}

static const char *
describe_value(struct arena *arena, const struct type *type, struct slice value)
{
	if (value_is_unset(value))
		return "unset";
	if (slice_is_null(value))
		return "null";
	if (value.len > VALUE_BYTES_SHOWN || value_validate(arena, type, value) != NULL)
		return arena_printf(arena, "(%zu bytes)", value.len);
	return value_literal(arena, type, value);
}

static void
describe_command(struct record *record, const struct request *request,
		 const struct traced_command *command)
{
	struct arena *arena = record->arena;
	const struct prepared *prepared = command->prepared;
	struct slice text = command->text;
	if (slice_is_null(text) && prepared != NULL)
		text = plan_of(prepared)->text;
	if (!slice_is_null(text))
		add_parameter(record, "query", cql_without_secret(arena, text));
	if (command->has_consistency) {
		add_parameter(record, "consistency_level",
			      slice_of_string(consistency_name(request->consistency)));
		add_parameter(record, "serial_consistency_level",
			      slice_of_string(consistency_name(request->serial_consistency)));
	}
	if (request->page_size > 0)
		add_parameter(record, "page_size",
			      slice_of_string(arena_printf(arena, "%d", request->page_size)));
	if (prepared == NULL || prepared->variables.count != request->value_count ||
	    request->names != NULL)
		return;
	for (size_t i = 0; i < MIN(request->value_count, (size_t)VALUES_SHOWN); i++) {
		const struct column_spec *variable = &prepared->variables.items[i];
		add_parameter(
			record, arena_printf(arena, "bound_var_%zu_%s", i, variable->name),
			slice_of_string(describe_value(arena, variable->type, request->values[i])));
	}
}

static void
add_row(struct record *record, const struct prepared *insert, const struct slice *values)
{
	size_t count = insert->variables.count;
	struct slice *kept = arena_array(record->arena, struct slice, count);
	for (size_t i = 0; i < count; i++)
		kept[i] = arena_copy(record->arena, values[i]);
	vec_push(record->arena, &record->rows, (struct batch_entry){insert, kept, count});
}

static struct slice
microseconds(struct arena *arena, uint64_t nanoseconds)
{
	return value_of_int(arena, (int32_t)MIN(nanoseconds / MICROSECOND, (uint64_t)INT32_MAX));
}

static struct address
address_of_node(const struct cluster *cluster, uint16_t node)
{
	bool is_member = node < cluster->state->ring->member_count;
	return cluster_member(cluster, is_member ? node : cluster->self)->address;
}

static void
add_event(struct record *record, const struct prepared *insert, const struct trace_step *step)
{
	struct arena *arena = record->arena;
	/* The tail keeps steps of the same tick apart, and in order. */
	size_t index = record->rows.count;
	uint64_t tail = UINT64_C(1) << 63 | (index / 128) << 8 | index % 128;
	struct uuid id =
		timeuuid_from_ticks(record->first_tick + step->elapsed_ns / NANOS_PER_TICK, tail);
	struct address source = address_of_node(record->cluster, step->node);
	add_row(record, insert,
		(struct slice[]){uuid_slice(&record->session), uuid_slice(&id),
				 utf8_prefix(step->activity, TRACE_ACTIVITY_BYTES_MAX),
				 address_bytes(&source), value_of_int(arena, source.port),
				 microseconds(arena, step->elapsed_ns),
				 slice_of_string(arena_printf(arena, "shard %u", step->shard))});
}

static void
add_session(struct record *record, const struct prepared *insert, const struct request *request,
	    const struct trace *trace, const struct traced_command *command)
{
	struct arena *arena = record->arena;
	describe_command(record, request, command);
	const struct type *map = insert->variables.items[insert->variables.count - 1].type;
	struct address self = address_of_node(record->cluster, TRACE_THIS_NODE);
	add_row(record, insert,
		(struct slice[]){uuid_slice(&record->session), request->client_address,
				 slice_of_string("QUERY"), address_bytes(&self),
				 value_of_int(arena, self.port),
				 microseconds(arena, trace->duration_ns),
				 slice_of_string(command->description),
				 value_of_bigint(arena, timeuuid_millis(record->session)),
				 composite_build(arena, map, record->parameters.items,
						 record->parameters.count)});
}

/* A driver reads the session and the events from any replica, so each must have both. */
static struct error *
write_rows(struct query_service *service, struct request *writer, const struct record *record)
{
	struct result result = {0};
	writer->consistency = CONSISTENCY_ALL;
	struct error *error = query_execute_batch(service, writer, QUERY_BATCH_UNLOGGED,
						  record->rows.items, record->rows.count, &result);
	if (error == NULL)
		return NULL;
	writer->consistency = CONSISTENCY_ANY;
	return query_execute_batch(service, writer, QUERY_BATCH_UNLOGGED, record->rows.items,
				   record->rows.count, &result);
}

/* Steps count rows and bytes, which tells the lengths of masked values and what a write matched. */
static bool
must_hide_steps(const struct cluster *cluster, const struct request *request,
		const struct traced_command *command)
{
	const struct schema *schema = cluster->state->schema;
	const struct plan *plan = command->prepared ? plan_of(command->prepared) : NULL;
	return access_meets_mask(cluster, request->arena, request->caller,
				 plan ? plan->tables : schema->tables,
				 plan ? plan->table_count : schema->table_count);
}

static void
add_note(struct record *record, const struct prepared *insert, const struct trace *trace,
	 const char *note)
{
	add_event(record, insert,
		  &(struct trace_step){trace->duration_ns, TRACE_THIS_NODE, (uint16_t)core_index(),
				       slice_of_string(note)});
}

static struct error *
store_trace(struct query_service *service, struct request *request, const struct trace *trace,
	    const struct traced_command *command)
{
	struct arena *arena = request->arena;
	struct request writer = {arena, .protocol_version = request->protocol_version,
				 .caller = CALLER_SERVER, .timestamp = INT64_MIN,
				 .now = clock_wall_us() / 1000000};
	SCOPED(prepared_release) struct prepared *insert_session = NULL;
	SCOPED(prepared_release) struct prepared *insert_event = NULL;
	TRY(query_plan(service, &writer, SLICE_LITERAL(INSERT_SESSION), &insert_session));
	TRY(query_plan(service, &writer, SLICE_LITERAL(INSERT_EVENT), &insert_event));

	int64_t began = clock_wall_us() - (int64_t)(trace->duration_ns / MICROSECOND);
	/* Whoever knows the id may read the trace. */
	uint64_t secret;
	random_bytes(&secret, sizeof(secret));
	request->trace_id = timeuuid_from_micros(began, secret);
	struct record record = {arena, service->cluster, request->trace_id,
				timeuuid_ticks(request->trace_id)};
	add_session(&record, insert_session, request, trace, command);
	if (must_hide_steps(service->cluster, request, command)) {
		add_note(&record, insert_event, trace,
			 "The steps are left out: they take the UNMASK permission");
	} else {
		vec_for_each(step, &trace->steps)
			add_event(&record, insert_event, step);
		if (trace->steps_left_out > 0)
			add_note(&record, insert_event, trace,
				 arena_printf(arena, "%" PRIu64 " more steps were left out",
					      trace->steps_left_out));
	}
	return error_copy(arena, write_rows(service, &writer, &record));
}

void
tracing_finish(struct query_service *service, struct request *request, struct trace *trace,
	       const struct traced_command *command)
{
	trace_end(trace, request->arena);
	struct error *error = store_trace(service, request, trace, command);
	request->traced = error == NULL;
	if (error != NULL)
		vec_push(request->arena, &request->warnings,
			 arena_printf(request->arena, "The trace could not be stored: %s",
				      error->message));
}
