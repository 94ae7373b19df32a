#include "query/modify/change.h"

#include <inttypes.h>

#include "coordinator/coordinator.h"
#include "query/modify/growth.h"
#include "query/modify/insert_json.h"
#include "query/service.h"
#include "runtime/clock.h"
#include "runtime/random.h"

#define DAY_MICROS ((int64_t)24 * 60 * 60 * 1000000)

enum {
	/* What a key and a cell are taken to cost beside their bytes. */
	KEY_OVERHEAD = 16,
	CELL_OVERHEAD = 4,
};

static NOINLINE void
warn_of_future(struct write *write, int64_t timestamp)
{
	struct request *request = write->request;
	if (write->has_warned_of_future)
		return;
	write->has_warned_of_future = true;
	vec_push(request->arena, &request->warnings,
		 arena_printf(request->arena,
			      "Timestamp %" PRId64 " is %" PRId64
			      " days in the future. Until then, "
			      "ordinary writes and deletes will lose to this one. Timestamps are "
			      "microseconds since 1970",
			      timestamp, (timestamp - clock_wall_us()) / DAY_MICROS));
}

static inline void
check_not_future(struct write *write, int64_t timestamp)
{
	if (unlikely(timestamp > clock_wall_us() + 2 * DAY_MICROS))
		warn_of_future(write, timestamp);
}

struct error *
write_bind_timestamp(struct write *write, const struct expr *term, const struct slice *values,
		     int64_t *timestamp)
{
	struct arena *arena = write->request->arena;
	struct slice value;
	TRY(expr_evaluate(term, &(struct expr_context){arena, values}, &value));
	if (value_is_unset(value))
		return NULL;
	if (value.len == 0)
		return error_invalid(arena, "Invalid null value of timestamp");
	*timestamp = value_as_integer(value);
	if (*timestamp == NO_TIMESTAMP)
		return error_invalid(
			arena, "Out of bound timestamp, must be in [%" PRId64 ", %" PRId64 "]",
			INT64_MIN + 1, INT64_MAX);
	check_not_future(write, *timestamp);
	return NULL;
}

void
write_choose_timestamp(struct write *write)
{
	if (write->timestamp != NO_TIMESTAMP)
		return;
	write->timestamp = write->request->timestamp;
	if (write->timestamp == NO_TIMESTAMP)
		write->timestamp = coordinator_timestamp(write->service->coordinator);
	else
		check_not_future(write, write->timestamp);
}

struct error *
write_too_large(const struct write *write)
{
	return error_invalid(
		write->request->arena,
		"%s too large: one request may write at most %d MiB. Split it into several",
		write->is_batch ? "Batch" : "Mutation", MUTATION_MAX_BYTES >> 20);
}

static inline struct error *
charge(struct write *write, size_t bytes)
{
	write->bytes += bytes;
	return unlikely(write->bytes > MUTATION_MAX_BYTES) ? write_too_large(write) : NULL;
}

static NOINLINE struct error *
bind_ttl(const struct expr *term, const struct expr_context *context, uint32_t *ttl)
{
	struct slice value;
	TRY(expr_evaluate(term, context, &value));
	if (value_is_unset(value))
		return NULL;
	int32_t seconds = (int32_t)value_as_integer(value);
	if (seconds < 0)
		return error_invalid(context->arena,
				     "A TTL must be greater or equal to 0, but was %d", seconds);
	if (seconds > TTL_SECONDS_MAX)
		return error_invalid(context->arena,
				     "ttl is too large. requested (%d) maximum (%d)", seconds,
				     TTL_SECONDS_MAX);
	*ttl = (uint32_t)seconds;
	return NULL;
}

static NOINLINE struct error *
bind_json(const struct modify *modify, struct expr_context *context)
{
	struct slice text, *values;
	TRY(expr_evaluate(modify->json, context, &text));
	TRY(row_from_json(context->arena, modify->table, text, modify->json_default_unset,
			  &values));
	context->values = values;
	return NULL;
}

/* IN lists multiply, so their keys are charged before the next statement may bind its own. */
static struct error *
charge_keys(struct write *write, struct change *change)
{
	size_t within = 0, bytes = 0;
	for (size_t i = 0; i < change->rows.count; i++)
		within += KEY_OVERHEAD + change->rows.items[i].position.len;
	for (size_t i = 0; i < change->ranges.count; i++)
		within += KEY_OVERHEAD + change->ranges.items[i].start.len +
			  change->ranges.items[i].end.len;
	for (size_t i = 0; i < change->partitions.count; i++)
		bytes += KEY_OVERHEAD + change->partitions.items[i].len + within;
	return charge(write, MAX(bytes, within));
}

static inline bool
grows_a_row(const struct modify *modify)
{
	return modify->grows_rows || modify->grows_static_row;
}

struct error *
change_bind(struct write *write, const struct modify *modify, const struct slice *values,
	    struct change *change)
{
	const struct restrictions *restrictions = &modify->restrictions;
	struct expr_context *context = &change->context;
	*context = (struct expr_context){write->request->arena, values};
	change->modify = modify;
	change->rows.count = change->ranges.count = 0;
	change->timestamp = NO_TIMESTAMP;
	change->ttl = modify->table->is_counter ? 0 : modify->table->storage.default_time_to_live;
	change->bad_using = modify->ttl ? bind_ttl(modify->ttl, context, &change->ttl) : NULL;
	if (modify->timestamp != NULL) {
		struct error *error =
			write_bind_timestamp(write, modify->timestamp, values, &change->timestamp);
		if (error != NULL && !write->is_batch)
			return error;
		if (error != NULL && !write->is_conditional)
			change->bad_using = error;
	}
	if (modify->json != NULL)
		TRY(bind_json(modify, context));

	TRY(restrictions_bind_partitions(restrictions, context, &change->partitions));
	if (modify->target == TARGET_RANGES)
		TRY(restrictions_bind_ranges(restrictions, context, &change->ranges));
	else if (modify->target == TARGET_ROWS || modify->target == TARGET_WHOLE_ROWS)
		TRY(restrictions_bind_rows(restrictions, context, &change->rows));
	TRY(charge_keys(write, change));
	if (modify->target != TARGET_NO_ROW && modify->target != TARGET_PARTITION &&
	    change->rows.count + change->ranges.count == 0) {
		change->partitions.count = 0;
		change->bad_using = NULL;
	}
	return unlikely(grows_a_row(modify)) ? row_growth_admit(write, change) : NULL;
}

static struct error *
write_row(struct write *write, const struct change *change, const operation_list *operations,
	  const struct stored_rows *stored, struct slice position, const struct row_header *header,
	  struct mutation_builder *builder)
{
	struct row_writer writer = {
		.context = &change->context,
		.timestamp = change_timestamp(change, write),
		.now = write->request->now,
		.ttl = change->ttl,
		.stored = stored ? stored_rows_find(stored, position) : SLICE_EMPTY,
		.list_clock = &write->list_clock,
		.cells_visited = &write->cells_visited,
		.cells = write->cells,
	};
	TRY(operations_apply(operations, &writer));
	write->cells = writer.cells;
	TRY(charge(write, writer.bytes + writer.cells.count * CELL_OVERHEAD));
	if (unlikely(grows_a_row(change->modify)))
		row_growth_count(write->service->growth, builder, position, &writer);
	mutation_add_row(builder, position, header, writer.cells.items, writer.cells.count);
	return NULL;
}

/* As in Cassandra, once for each row that is named. Only counters and lists show that. */
static struct error *
write_static_row(struct write *write, const struct change *change, const struct stored_rows *stored,
		 struct mutation_builder *builder)
{
	const struct modify *modify = change->modify;
	bool accumulates = modify->table->is_counter;
	vec_for_each(operation, &modify->static_operations)
		accumulates |= operation->column->type->kind == TYPE_LIST &&
			       type_is_multi_cell(operation->column->type);
	struct row_header header = ROW_HEADER_EMPTY;
	size_t times = accumulates ? MAX(change->rows.count, 1) : 1;
	for (size_t i = 0; i < times; i++)
		TRY(write_row(write, change, &modify->static_operations, stored,
			      POSITION_OF_STATIC_ROW, &header, builder));
	return NULL;
}

struct error *
change_apply(struct write *write, const struct change *change, const struct stored_rows *stored,
	     struct mutation_builder *builder)
{
	const struct modify *modify = change->modify;
	TRY(change->bad_using);
	if (unlikely(modify->late_fault != NULL))
		return error_invalid(write->request->arena, "%s", modify->late_fault);
	int64_t now = write->request->now;
	struct tombstone tombstone = {change_timestamp(change, write), now};
	if (modify->adds_to_list && write->list_clock.micros == 0)
		write->list_clock = (struct list_clock){
			coordinator_timestamp(write->service->coordinator), (uint32_t)random_u64()};

	struct row_header header = ROW_HEADER_EMPTY;
	if (modify->static_operations.count > 0)
		TRY(write_static_row(write, change, stored, builder));
	if (modify->marks_row_live)
		header.liveness = (struct liveness){
			tombstone.timestamp, change->ttl ? now + change->ttl : 0, change->ttl};
	if (modify->target == TARGET_WHOLE_ROWS)
		header.deletion = tombstone;
	for (size_t i = 0; i < change->rows.count; i++) {
		header.original_key = change->rows.items[i].original;
		TRY(write_row(write, change, &modify->row_operations, stored,
			      change->rows.items[i].position, &header, builder));
	}
	/* As in Cassandra, a transaction can clear a range or a partition and fill it anew. */
	tombstone.timestamp -= write->is_conditional;
	for (size_t i = 0; i < change->ranges.count; i++)
		mutation_delete_range(builder, change->ranges.items[i], tombstone);
	if (modify->target == TARGET_PARTITION)
		mutation_delete_partition(builder, tombstone);
	return NULL;
}
