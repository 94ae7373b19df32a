#include "coordinator/views/check.h"

#include <xxhash.h>

#include "coordinator/views/mend.h"
#include "coordinator/views/refresh.h"
#include "replica/parallel.h"

enum {
	STEP_ROWS = 128,
	STEP_BYTES = 1 << 20,
	STEP_VISITS = 4096,
};

struct chosen_row {
	struct slice partition;
	struct fragment row;
};

struct step {
	struct refresh *refresh;
	struct view_check *check;
	const struct table *tables[2]; /* By stage. */
	VEC(struct chosen_row) rows;
	size_t bytes;
	size_t visits;
	uint64_t mended;
	uint64_t restamped;
};

static void
enter_stage(struct view_check *check, enum check_stage stage)
{
	check->stage = stage;
	check->partition.len = 0;
	buffer_set(&check->position, POSITION_FIRST);
}

void
check_begin(struct coordinator *coordinator, struct view_check *check, const struct table *view,
	    bool is_full)
{
	const struct table *tables[] = {
		schema_table_by_id(coordinator->replica->schema, view->view->base), view};
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		int64_t from = store_arrivals(coordinator->store, tables[i]).least_timestamp;
		check->unchecked[i].from = MIN(check->unchecked[i].from, from);
		check->arrived_from[i] = INT64_MAX;
	}
	check->is_full = is_full || (check->is_full && check->stage != CHECK_DONE);
	check->sequence = store_sequence(coordinator->store);
	enter_stage(check, check->is_full ? CHECK_LEDGER : CHECK_BASE);
}

static void
end_stage(struct view_check *check)
{
	static const enum check_stage next[] = {
		[CHECK_LEDGER] = CHECK_BASE, [CHECK_BASE] = CHECK_VIEW, [CHECK_VIEW] = CHECK_DONE};
	enum check_stage stage = check->stage;
	if (stage != CHECK_LEDGER)
		check->unchecked[stage] =
			(struct since){check->sequence, check->arrived_from[stage]};
	enter_stage(check, next[stage]);
}

static void
move_to(struct view_check *check, struct read_cursor cursor)
{
	if (slice_is_null(cursor.partition)) {
		end_stage(check);
		return;
	}
	buffer_set(&check->partition, cursor.partition);
	buffer_set(&check->position, cursor.position);
}

static struct read_cursor
cursor_of(struct arena *arena, const struct view_check *check)
{
	return (struct read_cursor){arena_copy(arena, buffer_slice(&check->partition)),
				    arena_copy(arena, buffer_slice(&check->position))};
}

/* As a build does, but the rows themselves are not sent. */
static struct error *
restore_ledger(struct step *step, struct arena *arena, struct read_cursor *cursor)
{
	TRY(refresh_stretch(step->refresh, step->tables[CHECK_VIEW], cursor));
	*cursor = (struct read_cursor){arena_copy(arena, cursor->partition),
				       arena_copy(arena, cursor->position)};
	step->refresh->updates.rows.count = 0;
	TRY(refresh_send(step->refresh));
	return refresh_commit(step->refresh);
}

static bool
is_mine(const struct cluster *cluster, const struct table *table, struct slice partition)
{
	const struct placement *placement = cluster_state_placement(cluster->state, table);
	const struct replica_set *set = placement ? placement_replicas(placement, partition) : NULL;
	return set != NULL && set->count > 0 &&
	       set->nodes[XXH3_64bits(partition.ptr, partition.len) % set->count] == cluster->self;
}

static bool
is_full(const struct step *step)
{
	return step->rows.count >= STEP_ROWS || step->bytes >= STEP_BYTES ||
	       step->visits >= STEP_VISITS;
}

/* Until the step is full, or the stream is at the end of its partition. */
static struct error *
choose_in_partition(struct step *step, struct arena *arena, struct row_stream *stream, int64_t from)
{
	for (; !slice_is_null(stream->fragment.position) && !is_full(step); step->visits++) {
		struct fragment row = stream->fragment;
		struct row_summary summary = ROW_SUMMARY_EMPTY;
		bool is_row = position_kind(row.position) == POSITION_ROW;
		if (is_row)
			row_summary_add(&summary, row.body);
		if (is_row && summary.max_timestamp >= from) {
			step->bytes += row.body.len;
			vec_push(arena, &step->rows,
				 (struct chosen_row){arena_copy(arena, stream->partition),
						     {arena_copy(arena, row.position),
						      arena_copy(arena, row.body)}});
		}
		TRY(stream->ops->next(stream));
	}
	return NULL;
}

static struct error *
choose_rows(struct step *step, struct arena *arena, struct read_cursor *cursor)
{
	struct coordinator *coordinator = step->refresh->coordinator;
	const struct view_check *check = step->check;
	const struct table *table = step->tables[check->stage];
	struct since since = check->is_full ? SINCE_EVER : check->unchecked[check->stage];
	SCOPED(stream_close)
	struct row_stream *stream = store_stream_since(coordinator->store, arena, table, since);
	if (stream == NULL)
		return replica_table_gone(arena);
	TRY(stream->ops->seek_partition(stream, cursor->partition));
	for (; !slice_is_null(stream->partition); step->visits++) {
		struct slice position = slice_equal(stream->partition, cursor->partition)
						? cursor->position
						: POSITION_FIRST;
		if (!is_full(step) && is_mine(coordinator->cluster, table, stream->partition)) {
			TRY(stream->ops->seek(stream, position));
			TRY(choose_in_partition(step, arena, stream, since.from));
			position = stream->fragment.position;
		}
		if (is_full(step) && !slice_is_null(position)) {
			*cursor = (struct read_cursor){arena_copy(arena, stream->partition),
						       arena_copy(arena, position)};
			return NULL;
		}
		fiber_maybe_yield();
		TRY(stream->ops->next_partition(stream));
	}
	*cursor = (struct read_cursor){SLICE_NULL};
	return NULL;
}

static struct error *
compare_row(void *context, struct arena *arena, size_t index)
{
	struct step *step = context;
	struct refresh *refresh = step->refresh;
	const struct chosen_row *chosen = &step->rows.items[index];
	SCOPED(arena_free) struct arena scratch = {0};
	struct mend mend = {refresh->coordinator, step->tables[CHECK_BASE],
			    step->tables[CHECK_VIEW]};
	struct error *error = (step->check->stage == CHECK_BASE ? mend_base_row : mend_view_row)(
		&mend, &scratch, chosen->partition, chosen->row);
	/* No later attempt would do better, and the rows after it would never have their turn. */
	if (error != NULL && error->os_error == EMSGSIZE) {
		log_warn("A row is too large to check in view %s.%s: %s", mend.view->keyspace,
			 mend.view->name, error->message);
		return NULL;
	}
	TRY(error_copy(arena, error));
	vec_for_each(update, &mend.updates) {
		mutation_open(update, arena_copy(&refresh->arena, update->bytes));
		vec_push(&refresh->arena, &refresh->updates.rows, *update);
	}
	step->mended += mend.updates.count > 0;
	step->restamped += mend.is_restamped;
	return NULL;
}

static struct error *
compare_rows(struct step *step, struct arena *arena, struct read_cursor *cursor)
{
	struct coordinator *coordinator = step->refresh->coordinator;
	SCOPED(work_end) struct work work;
	work_begin(coordinator->replica, &work);
	TRY(choose_rows(step, arena, cursor));
	TRY(parallel_run(coordinator->replica, arena, step->rows.count, compare_row, step));
	if (step->mended > 0)
		TRY(refresh_send(step->refresh));

	const struct table *view = step->tables[CHECK_VIEW];
	if (step->restamped > 0)
		log_warn("Mended %zu rows of view %s.%s that had writes which its base has lost",
			 (size_t)step->restamped, view->keyspace, view->name);
	coordinator->statistics.view_rows_checked += step->rows.count;
	coordinator->statistics.view_rows_mended += step->mended;
	coordinator->statistics.view_rows_restamped += step->restamped;
	return NULL;
}

struct error *
check_step(struct coordinator *coordinator, struct arena *arena, struct view_check *check,
	   uint64_t *mended)
{
	SCOPED(refresh_end) struct refresh refresh = refresh_begin(coordinator);
	const struct table *view = schema_table_by_id(refresh.schema, check->view);
	if (view == NULL || view->generation != check->generation)
		return replica_table_gone(arena);
	struct step step = {
		&refresh, check, {schema_table_by_id(refresh.schema, view->view->base), view}};
	struct read_cursor cursor = cursor_of(arena, check);
	/* Writers wait for whoever has a chunk open. */
	bool opens_chunk = check->stage == CHECK_LEDGER;
	fiber_set_class(opens_chunk ? FIBER_FOREGROUND : FIBER_BACKGROUND);
	TRY(error_copy(arena,
		       (opens_chunk ? restore_ledger : compare_rows)(&step, arena, &cursor)));
	move_to(check, cursor);
	*mended += step.mended;
	return NULL;
}
