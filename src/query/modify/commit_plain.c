/* commit_plain.c: writes without conditions. */
#include "coordinator/coordinator.h"
#include "query/modify/commit.h"
#include "query/modify/pieces.h"
#include "query/modify/spread.h"
#include "runtime/fiber.h"

struct assembly {
	struct write *write;
	size_t bytes_read;
	bool has_warned_of_tie;
	/* With room for one of each for every piece. */
	const struct table **tables;
	struct mutation *mutations;
	size_t count;
};

/* One read serves all the statements for a partition. */
static struct error *
read_stored_rows(struct assembly *assembly, const struct piece *pieces, size_t count,
		 struct stored_rows *stored)
{
	struct request *request = assembly->write->request;
	const struct table *table = pieces->change->modify->table;
	VEC(struct row_key) rows = {0};
	bool is_needed = false;
	for (size_t i = 0; i < count; i++) {
		const struct change *change = pieces[i].change;
		is_needed |= change->modify->needs_stored_rows;
		for (size_t j = 0; change->modify->needs_stored_rows && j < change->rows.count; j++)
			vec_push(request->arena, &rows, change->rows.items[j]);
	}
	if (!is_needed)
		return NULL;
	if (request->consistency == CONSISTENCY_ANY)
		return error_invalid(request->arena,
				     "Write operation require a read but consistency "
				     "ANY is not supported on reads");
	struct read_command command = stored_rows_command(
		table, pieces->partition,
		ranges_of_rows(request->arena, (struct row_keys){rows.items, rows.count}),
		request->now);
	struct read_result result;
	do {
		TRY(coordinator_read(assembly->write->service->coordinator, request->arena, table,
				     &command, request->consistency, &result));
		assembly->bytes_read += result.image.len;
		if (assembly->bytes_read > STORED_ROWS_BYTES_MAX)
			return stored_rows_too_large(request->arena);
		stored_rows_add(request->arena, stored, result.image);
		command.after = result.last;
	} while (result.more);
	return NULL;
}

/* Only the first rows are compared: this is advice, and must stay cheap. */
static bool
deletion_shadows(const struct write *write, const struct change *deletion,
		 const struct change *later)
{
	if (later->modify->kind == AST_DELETE ||
	    change_timestamp(deletion, write) != change_timestamp(later, write))
		return false;
	if (deletion->modify->target == TARGET_PARTITION)
		return true;
	if (later->rows.count == 0)
		return false;
	struct slice position = later->rows.items->position;
	if (deletion->rows.count > 0)
		return slice_equal(deletion->rows.items->position, position);
	return slice_compare(deletion->ranges.items->start, position) < 0 &&
	       slice_compare(position, deletion->ranges.items->end) < 0;
}

static void
warn_of_tie(struct assembly *assembly, const struct piece *pieces, size_t count)
{
	struct request *request = assembly->write->request;
	const struct change *deletion = NULL;
	for (size_t i = 0; i < count && !assembly->has_warned_of_tie; i++) {
		const struct change *change = pieces[i].change;
		if (change->modify->target >= TARGET_WHOLE_ROWS) {
			deletion = change;
		} else if (deletion != NULL &&
			   deletion_shadows(assembly->write, deletion, change)) {
			assembly->has_warned_of_tie = true;
			vec_push(request->arena, &request->warnings,
				 "This batch deletes a row and then writes it with the same "
				 "timestamp, so the deletion wins. Give the write a later USING "
				 "TIMESTAMP to keep it");
		}
	}
}

static bool
builder_is_empty(const struct mutation_builder *builder)
{
	return builder->rows.count == 0 && builder->ranges.count == 0 &&
	       !tombstone_is_set(builder->partition_tombstone);
}

static struct error *
add_mutation(struct assembly *assembly, const struct piece *pieces, size_t count)
{
	struct arena *arena = assembly->write->request->arena;
	const struct table *table = pieces->change->modify->table;
	struct mutation_builder builder = mutation_begin(arena, table, pieces->partition);
	struct stored_rows stored = {0};
	TRY(read_stored_rows(assembly, pieces, count, &stored));
	for (size_t i = 0; i < count; i++) {
		TRY(change_apply(assembly->write, pieces[i].change, &stored, &builder));
		fiber_maybe_yield();
	}
	if (builder_is_empty(&builder))
		return NULL;
	warn_of_tie(assembly, pieces, count);
	struct mutation mutation = mutation_finish(&builder);
	TRY(write_check_mutation(assembly->write, table, &mutation));
	assembly->tables[assembly->count] = table;
	assembly->mutations[assembly->count++] = mutation;
	return NULL;
}

static NOINLINE struct error *
commit_several(struct write *write, const struct change *changes, size_t count, bool is_logged)
{
	struct request *request = write->request;
	for (size_t i = 0; i < count; i++)
		TRY(changes[i].bad_using);
	struct pieces pieces = pieces_of(request->arena, changes, count);
	struct assembly assembly = {
		.write = write,
		.tables = arena_array(request->arena, const struct table *, pieces.count),
		.mutations = arena_alloc(request->arena, pieces.count * sizeof(struct mutation)),
	};
	while (pieces.count > 0) {
		struct pieces taken = pieces_take_partition(&pieces);
		TRY(add_mutation(&assembly, taken.items, taken.count));
	}
	size_t mutations = assembly.count;
	if (mutations == 0)
		return NULL;
	enum write_kind batch_kind = is_logged ? WRITE_LOGGED_BATCH : WRITE_UNLOGGED_BATCH;
	struct write_request whole = {assembly.tables, assembly.mutations, mutations,
				      mutations == 1 ? WRITE_SIMPLE : batch_kind,
				      request->consistency};
	if (write->is_batch)
		TRY(spread_check(request, &whole));
	return coordinator_write(write->service->coordinator, request->arena, &whole);
}

struct error *
commit_plain(struct write *write, const struct change *changes, size_t count, bool is_logged)
{
	write_choose_timestamp(write);
	if (count != 1 || changes->partitions.count != 1 || changes->modify->needs_stored_rows)
		return commit_several(write, changes, count, is_logged);

	struct request *request = write->request;
	const struct table *table = changes->modify->table;
	struct mutation_builder builder =
		mutation_begin(request->arena, table, changes->partitions.items[0]);
	TRY(change_apply(write, changes, NULL, &builder));
	if (unlikely(builder_is_empty(&builder)))
		return NULL;
	struct mutation mutation = mutation_finish(&builder);
	TRY(write_check_mutation(write, table, &mutation));
	return coordinator_write(
		write->service->coordinator, request->arena,
		&(struct write_request){&table, &mutation, 1, WRITE_SIMPLE, request->consistency});
}
