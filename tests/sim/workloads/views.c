/*
 * views.c: once writes have stopped, a materialized view is the query over its base (hazard 15).
 * Sessions race on a few rows with timestamps that are out of order and often tie, and repeat each
 * write until a quorum has it. Where tombstones are purged, they take turns and keep the order, as
 * a write must not be older than a tombstone that is past its grace.
 * Where the nodes check their views, these are then given writes that the base never had.
 */
#include "coordinator/state.h"
#include "row/view_row.h"
#include "sim/visit.h"
#include "sim/workload.h"

/* Two rests between checks, at the longest repair interval, and a margin. */
#define MENDING_TIME (25 * SECOND)

enum {
	PARTITIONS = 2, /* At a time. The writes move on, so that later ones hide no wrong row. */
	TICKS_PER_PARTITION = 12,
	PLACES = 4,
	VALUES = 3,
	/* More than a chunk, and than the rows that a fresh change may delete. */
	MANY_ROWS = 1100,
	TIMESTAMP_SPREAD = 6,
	SHORT_TTL_SECONDS = 1,
	SHORT_GRACE_SECONDS = 1,
	LOST_WRITES = 12,
};

struct view_case {
	const char *name;
	const char *columns;
	const char *where;
	const char *key;
	const char *required; /* The column that must not be null. */
	int least_c;
};

static const struct view_case cases[] = {
	{"by_v", "p, c, v, w, m", "v IS NOT NULL AND c IS NOT NULL", "v, c, p", "v", 0},
	{"by_c", "p, c, w", "c >= 2", "c, p", "c", 2},
	{"by_w", "p, c, w", "w IS NOT NULL AND c >= 1", "p, w, c", "w", 1},
};

struct views {
	int64_t timestamp;
	int grace_seconds;
	bool is_writing;
	bool has_many_rows;
	bool is_recreating;
};

static void
create_view(struct session *session, const struct views *views, const struct view_case *view)
{
	session_insist(
		session, CONSISTENCY_ONE,
		"CREATE MATERIALIZED VIEW IF NOT EXISTS ks.%s AS SELECT %s FROM ks.viewed WHERE "
		"p IS NOT NULL AND %s PRIMARY KEY (%s) WITH gc_grace_seconds = %d",
		view->name, view->columns, view->where, view->key, views->grace_seconds);
}

static void
create(struct session *session, void *state)
{
	struct views *views = state;
	views->grace_seconds = chance(session->run, 2) ? SHORT_GRACE_SECONDS : 864000;
	session_run(session, CONSISTENCY_ONE,
		    "CREATE TABLE ks.viewed (p int, c int, v int, w int, x int, m map<int, int>, "
		    "PRIMARY KEY (p, c)) WITH gc_grace_seconds = %d",
		    views->grace_seconds);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		create_view(session, views, &cases[i]);
}

static const char *
assignment(struct session *session)
{
	struct run *run = session->run;
	const char *target = pick_among(run, const char *, "v", "v", "v", "w", "w", "x", "m[0]");
	return chance(run, 5)
		       ? arena_printf(&session->arena, "%s = null", target)
		       : arena_printf(&session->arena, "%s = %d", target, (int)pick(run, VALUES));
}

static const char *
statement(struct session *session, int p, int64_t timestamp, int ttl)
{
	struct run *run = session->run;
	struct arena *arena = &session->arena;
	int c = (int)pick(run, PLACES), v = (int)pick(run, VALUES);
	const char *delete = arena_printf(
		arena, "DELETE FROM ks.viewed USING TIMESTAMP %" PRId64 " WHERE p = %d", timestamp,
		p);
	const char *using =
		arena_printf(arena, "USING TIMESTAMP %" PRId64 " AND TTL %d", timestamp, ttl);
	if (chance(run, 40))
		return delete;
	if (chance(run, 15))
		return arena_printf(arena, "%s AND c >= %d AND c < %d", delete, c, c + 1 + v);
	if (chance(run, 15))
		return arena_printf(arena, "%s AND c = %d", delete, c);
	if (chance(run, 4))
		return arena_printf(
			arena,
			"INSERT INTO ks.viewed (p, c, v, w, m) VALUES (%d, %d, %d, %d, {%d: 1}) %s",
			p, c, v, (int)pick(run, VALUES), v, using);
	return arena_printf(arena, "UPDATE ks.viewed %s SET %s WHERE p = %d AND c = %d", using,
			    assignment(session), p, c);
}

static void
write_many_rows(struct session *session, int64_t timestamp)
{
	struct buffer places = buffer_in(&session->arena);
	for (int c = 0; c < MANY_ROWS; c++)
		buffer_printf(&places, "%s%d", c ? ", " : "", c);
	session_insist(session, CONSISTENCY_QUORUM,
		       "UPDATE ks.viewed USING TIMESTAMP %" PRId64
		       " SET v = 1 WHERE p = %d AND c IN (%s)",
		       timestamp, -1, buffer_string(&places));
	session_insist(session, CONSISTENCY_QUORUM,
		       "DELETE FROM ks.viewed USING TIMESTAMP %" PRId64 " WHERE p = %d AND c > 3",
		       timestamp, -1);
}

static void
write_rows(struct session *session, struct views *views)
{
	struct run *run = session->run;
	bool keeps_order = views->grace_seconds == SHORT_GRACE_SECONDS;
	if (keeps_order && views->is_writing) {
		fiber_sleep(pick(run, BEAT / 8));
		return;
	}
	views->is_writing = true;
	views->timestamp += keeps_order || chance(run, 2);
	int64_t timestamp =
		views->timestamp + (keeps_order ? 0 : (int64_t)pick(run, TIMESTAMP_SPREAD));
	int ttl = run->has_wild_clocks || !chance(run, 8) ? 0
		  : chance(run, 2)			  ? SHORT_TTL_SECONDS
							  : 86400;
	if (!views->has_many_rows && chance(run, 1500)) {
		views->has_many_rows = true;
		write_many_rows(session, timestamp);
	}
	int p = (int)(views->timestamp / TICKS_PER_PARTITION) + (int)pick(run, PARTITIONS);
	session_insist(session, CONSISTENCY_QUORUM, "%s", statement(session, p, timestamp, ttl));
	views->is_writing = false;
}

static int
compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The rows of @table as sorted lines. From the base, only those that @view should have. */
static const char *
listing(struct session *session, const struct view_case *view, const char *table,
	enum consistency consistency)
{
	struct arena *arena = &session->arena;
	struct answer answer =
		session_insist(session, consistency, "SELECT %s FROM ks.%s", view->columns, table);
	VEC(const char *) lines = {0};
	for (size_t row = 0; row < answer.reply.row_count; row++) {
		if (table != view->name &&
		    (slice_is_null(answer_value(&answer, row, view->required)) ||
		     answer_integer(&answer, row, "c") < view->least_c))
			continue;
		struct buffer line = buffer_in(arena);
		for (const char *name = "pcvwm"; *name != '\0'; name++) {
			struct slice value = answer_value(&answer, row, (char[]){*name, '\0'});
			buffer_printf(&line, " %c=", *name);
			for (size_t i = 0; i < value.len; i++)
				buffer_printf(&line, "%x", value.ptr[i]);
		}
		vec_push(arena, &lines, buffer_string(&line));
	}
	if (lines.count > 0)
		qsort((void *)lines.items, lines.count, sizeof(*lines.items), compare_texts);
	struct buffer text = buffer_in(arena);
	vec_for_each(line, &lines)
		buffer_printf(&text, "%s\n", *line);
	return buffer_string(&text);
}

static void
step(struct session *session, void *state)
{
	struct views *views = state;
	if (!views->is_recreating && chance(session->run, 50)) {
		const struct view_case *view = &cases[pick(session->run, ARRAY_SIZE(cases))];
		views->is_recreating = true;
		session_insist(session, CONSISTENCY_ONE, "DROP MATERIALIZED VIEW IF EXISTS ks.%s",
			       view->name);
		create_view(session, views, view);
		views->is_recreating = false;
	}
	for (uint64_t left = 1 + pick(session->run, 6); left > 0; left--)
		write_rows(session, views);
}

static const char *
lines_not_in(struct arena *arena, const char *lines, const char *others)
{
	struct buffer text = buffer_in(arena);
	for (size_t length; *lines != '\0'; lines += length) {
		length = strcspn(lines, "\n") + 1;
		if (memmem(others, strlen(others), lines, length) == NULL)
			buffer_put(&text, slice_of(lines, length));
	}
	return buffer_string(&text);
}

/* All views are read before the base is, since that read would mend the base's replicas. */
static void
compare_views(struct session *session)
{
	const char *shown[ARRAY_SIZE(cases)];
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		shown[i] = listing(session, &cases[i], cases[i].name, CONSISTENCY_QUORUM);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *due = listing(session, &cases[i], "viewed", CONSISTENCY_ALL);
		if (strcmp(shown[i], due) != 0)
			fail(session->run, "views: only %s has\n%sand only its base\n%s",
			     cases[i].name, lines_not_in(&session->arena, shown[i], due),
			     lines_not_in(&session->arena, due, shown[i]));
	}
}

struct lost_write {
	int p, c, value;
	int64_t timestamp;
	bool deletes;
};

static struct slice
int_value(struct arena *arena, int value)
{
	struct buffer bytes = buffer_in(arena);
	buffer_put_be32(&bytes, (uint32_t)value);
	return buffer_slice(&bytes);
}

/* What a base replica would have sent before it was lost. */
static void
forge(struct view_row *row, const struct lost_write *write, mutation_vec *updates)
{
	struct arena *arena = row->arena;
	struct slice keys[] = {int_value(arena, write->p), int_value(arena, write->c)};
	struct cell cell = {table_column(row->base, "w")->id, .timestamp = write->timestamp,
			    .path = SLICE_EMPTY, .value = int_value(arena, write->value)};
	struct slice partition;
	struct view_key key;
	if (partition_encode(arena, row->partitioner, row->base, keys, &partition) != NULL ||
	    !view_row_enter(row, partition,
			    position_encode(arena, row->base, keys + 1, 1, POSITION_ROW),
			    SLICE_NULL) ||
	    view_row_key(row, cell.value, &key) != NULL)
		return;
	bool has_versions = row->view->view->key_column != VIEW_NO_KEY_COLUMN;
	struct tombstone deletion = {write->timestamp, clock_wall_us() / 1000000};
	struct buffer body = buffer_in(arena);
	row_encode(&body, &ROW_HEADER_EMPTY, &cell, !write->deletes);
	if (write->deletes && has_versions)
		view_row_end(row, key, &cell, deletion.timestamp, deletion.deleted_at, updates);
	else
		view_row_put(row, key, has_versions ? &cell : NULL, buffer_slice(&body),
			     write->deletes ? deletion : NO_TOMBSTONE, updates);
}

static struct error *
plant_lost_writes(void *context, struct arena *arena, struct replica *replica,
		  const struct table *view)
{
	const struct lost_write *writes = context;
	struct cluster *cluster = replica->cluster;
	struct view_row row = {arena, cluster->partitioner,
			       schema_table_by_id(replica->schema, view->view->base), view};
	mutation_vec updates = {0};
	for (size_t i = 0; i < LOST_WRITES; i++)
		forge(&row, &writes[i], &updates);
	vec_for_each(update, &updates) {
		const struct replica_set *set = placement_replicas(
			cluster_state_placement(cluster->state, view), update->partition);
		if (set->nodes[0] == cluster->self && replica_owns(replica, update->partition))
			TRY(store_write(replica->store, arena, update, 1));
	}
	return NULL;
}

static struct error *
refuse_restamping(void *context, struct arena *arena,
		  __attribute__((unused)) struct replica *replica,
		  __attribute__((unused)) const struct table *table)
{
	const struct machine *machine = context;
	return machine->node->coordinators[core_index()]->statistics.view_rows_restamped > 0
		       ? error_invalid(arena, "a row was restamped, though no write was lost")
		       : NULL;
}

/* A NULL @context stands for the machine. */
static void
visit_all(struct run *run, const char *table, visit_fn *fn, void *context)
{
	for (struct machine *machine = run->machines; machine < run->machines + run->machine_count;
	     machine++) {
		const char *complaint = visit(machine, table, fn, context ?: machine);
		if (complaint != NULL)
			fail(run, "views: node %u: %s", machine->number, complaint);
	}
}

/* They are later than all of the base, and than the writes that follow them. */
static void
lose_writes(struct session *session, struct views *views)
{
	struct run *run = session->run;
	struct lost_write *writes = arena_array(&run->arena, struct lost_write, LOST_WRITES);
	for (size_t i = 0; i < LOST_WRITES; i++)
		writes[i] = (struct lost_write){
			(int)(views->timestamp / TICKS_PER_PARTITION + pick(run, PARTITIONS)),
			(int)pick(run, PLACES), (int)pick(run, VALUES),
			views->timestamp + 100 + (int64_t)pick(run, TIMESTAMP_SPREAD),
			chance(run, 3)};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		visit_all(run, cases[i].name, plant_lost_writes, writes);
}

static void
finish(struct session *session, void *state)
{
	struct run *run = session->run;
	compare_views(session);
	if (run->machines[0].config.coordinator.skips_view_checks)
		return;
	if (run->node_lost_at == 0)
		visit_all(run, "viewed", refuse_restamping, NULL);
	lose_writes(session, state);
	fiber_sleep(MENDING_TIME);
	compare_views(session);
	for (int i = 0; i < TICKS_PER_PARTITION; i++)
		write_rows(session, state);
	fiber_sleep(MENDING_TIME);
	compare_views(session);
}

const struct workload views_workload = {sizeof(struct views), 4, false, create, step, finish};
