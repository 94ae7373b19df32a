/* commit_conditional.c: writes with conditions, as one lightweight transaction. */
#include "coordinator/coordinator.h"
#include "query/modify/checks.h"
#include "query/modify/commit.h"
#include "runtime/random.h"

struct transaction {
	const struct write *write;
	const struct change *changes;
	size_t count;
	struct checks checks;
	struct result *result;
};

static struct error *
refuse_in(struct arena *arena, const struct modify *modify, const char *key)
{
	return error_invalid(arena, "IN on the %s is not supported with conditional %s", key,
			     modify->kind == AST_UPDATE ? "updates" : "deletions");
}

static struct error *
find_partition(const struct write *write, const struct change *changes, size_t count,
	       struct slice *partition)
{
	struct arena *arena = write->request->arena;
	*partition = SLICE_NULL;
	for (const struct change *change = changes; change < changes + count; change++) {
		const struct modify *modify = change->modify;
		bool has_in = modify->restrictions.partition_has_in;
		if (has_in && !write->is_batch)
			return refuse_in(arena, modify, "partition key");
		if (has_in || (change->partitions.count > 0 && !slice_is_null(*partition) &&
			       !slice_equal(*partition, change->partitions.items[0])))
			return error_invalid(
				arena, "Batch with conditions cannot span multiple partitions%s",
				has_in ? " (you cannot use IN on the partition key)" : "");
		if (modify->restrictions.clustering_has_in)
			return refuse_in(arena, modify, "clustering key columns");
		if (change->partitions.count > 0)
			*partition = change->partitions.items[0];
		else if (modify->precondition != PRECONDITION_NONE)
			return error_invalid(arena,
					     "The token restriction of a conditional statement "
					     "excludes its partition");
	}
	return NULL;
}

static struct position_ranges
rows_to_read(const struct transaction *transaction)
{
	struct arena *arena = transaction->checks.arena;
	VEC(struct row_key) rows = {0};
	vec_for_each(check, &transaction->checks.rows)
		if (position_kind(check->position) == POSITION_ROW)
			vec_push(arena, &rows, (struct row_key){check->position});
	for (size_t i = 0; i < transaction->count; i++) {
		const struct change *change = &transaction->changes[i];
		if (change->modify->needs_stored_rows && change->rows.count > 0)
			vec_push(arena, &rows, change->rows.items[0]);
	}
	return ranges_of_rows(arena, (struct row_keys){rows.items, rows.count});
}

static struct error *
decide(void *context, const struct read_result *current, int64_t timestamp, bool *applies,
       struct mutation *mutation)
{
	const struct transaction *transaction = context;
	const struct checks *checks = &transaction->checks;
	if (current->more)
		return stored_rows_too_large(checks->arena);
	struct stored_rows stored = {0};
	stored_rows_add(checks->arena, &stored, current->image);
	TRY(checks_run(checks, &stored, applies, transaction->result));
	if (!*applies)
		return NULL;

	struct write write = *transaction->write;
	write.is_conditional = true;
	write.timestamp = timestamp;
	write.list_clock = (struct list_clock){timestamp, (uint32_t)random_u64()};
	struct mutation_builder builder =
		mutation_begin(checks->arena, checks->table, checks->partition);
	for (size_t i = 0; i < transaction->count; i++) {
		struct change change = transaction->changes[i];
		change.timestamp = NO_TIMESTAMP;
		if (change.partitions.count > 0)
			TRY(change_apply(&write, &change, &stored, &builder));
	}
	*mutation = mutation_finish(&builder);
	return write_check_mutation(&write, checks->table, mutation);
}

/* Transactions are ordered by their timestamps, so as in Cassandra a statement's own is void. */
static void
warn_of_timestamps(struct request *request, const struct change *changes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (changes[i].timestamp != NO_TIMESTAMP) {
			vec_push(request->arena, &request->warnings,
				 "USING TIMESTAMP has no effect in a batch with conditions");
			return;
		}
	}
}

struct error *
commit_conditional(struct write *write, const struct change *changes, size_t count,
		   struct result *result)
{
	struct request *request = write->request;
	const struct table *table = changes->modify->table;
	struct slice partition;
	TRY(find_partition(write, changes, count, &partition));
	warn_of_timestamps(request, changes, count);
	struct transaction transaction = {write, changes, count, .result = result};
	TRY(checks_bind(write, changes, count, partition, &transaction.checks));
	struct read_command read =
		stored_rows_command(table, partition, rows_to_read(&transaction), request->now);
	return coordinator_cas(write->service->coordinator, request->arena,
			       &(struct cas_request){table, &read, request->serial_consistency,
						     request->consistency, decide, &transaction});
}
