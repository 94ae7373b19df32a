/* The table, and the changes to its schema. */
#include "sim/workloads/rows/rows.h"

#include "sim/machine.h"
#include "sim/workload.h"

struct row_range
range_of_row(struct session *session, int row)
{
	return (struct row_range){row, row + 1,
				  arena_printf(&session->arena, " AND g = %d AND p = %d",
					       group_of(row), place_of(row))};
}

struct row_range
range_at_random(struct session *session)
{
	struct run *run = session->run;
	struct arena *arena = &session->arena;
	int row = (int)pick(run, ROWS), group = group_of(row);
	int first = group * ROWS_PER_GROUP, end = first + ROWS_PER_GROUP;
	int last_group = group + (int)pick(run, GROUPS - group);
	const char *in_group = arena_printf(arena, " AND g = %d", group);
	switch (pick(run, 7)) {
	case 0:
		return range_of_row(session, row);
	case 1:
		return (struct row_range){first, end, in_group};
	case 2:
		return (struct row_range){
			first, row + 1,
			arena_printf(arena, "%s AND p >= %d", in_group, place_of(row))};
	case 3:
		return (struct row_range){
			row + 1, end,
			arena_printf(arena, "%s AND p < %d", in_group, place_of(row))};
	case 4:
		return (struct row_range){end, ROWS, arena_printf(arena, " AND g > %d", group)};
	case 5:
		return (struct row_range){0, end, arena_printf(arena, " AND g <= %d", group)};
	default:
		return (struct row_range){
			first, (last_group + 1) * ROWS_PER_GROUP,
			arena_printf(arena, " AND g >= %d AND g < %d", group, last_group + 1)};
	}
}

/* Some are long, so that partitions span blocks and memtables fill. */
struct slice
text_of_write(struct arena *arena, int32_t id)
{
	struct prng prng = {(uint64_t)id};
	struct buffer text = buffer_in(arena);
	buffer_printf(&text, "%d ", id);
	size_t length = prng_below(&prng, prng_one_in(&prng, 3) ? 8000 : 100);
	memset(buffer_extend(&text, length), 'a' + id % 26, length);
	return buffer_slice(&text);
}

static const char *
any_strategy(struct session *session)
{
	struct run *run = session->run;
	struct arena *arena = &session->arena;
	int threshold = 2 + (int)pick(run, 3);
	switch (pick(run, 4)) {
	case 0:
		return arena_printf(arena,
				    "'SizeTieredCompactionStrategy', 'min_threshold': %d, "
				    "'min_sstable_size': 8192",
				    threshold);
	case 1:
		return arena_printf(arena,
				    "'LeveledCompactionStrategy', 'min_threshold': %d, "
				    "'fanout_size': %d",
				    threshold, 2 + (int)pick(run, 3));
	case 2:
		return arena_printf(arena,
				    "'UnifiedCompactionStrategy', 'scaling_parameters': '%s', "
				    "'min_sstable_size': '0B'",
				    pick_among(run, const char *, "T4", "N", "T3, L4"));
	default:
		/* Taken for milliseconds, timestamps pass through a window every 60 ms. */
		return arena_printf(
			arena,
			"'TimeWindowCompactionStrategy', 'min_threshold': %d, "
			"'compaction_window_unit': 'MINUTES', 'compaction_window_size': %s",
			threshold,
			pick_among(run, const char *, "1",
				   "1, 'timestamp_resolution': 'MILLISECONDS'",
				   "30, 'timestamp_resolution': 'MILLISECONDS'"));
	}
}

static const char *
any_options(struct session *session)
{
	struct run *run = session->run;
	const char *codec = pick_among(run, const char *, "'LZ4Compressor'", "'SnappyCompressor'",
				       "'LZ4Compressor', 'lz4_compressor_type': 'high'",
				       "'ZstdCompressor', 'compression_level': 1",
				       "'DeflateCompressor'", "'NoopCompressor'");
	int chunk = pick_among(run, int, 1, 1, 16, 64);
	int interval = pick_among(run, int, 0, 2, 86400);
	return arena_printf(
		&session->arena,
		"compression = {'class': %s, 'chunk_length_in_kb': %d} AND compaction = "
		"{'class': %s, 'tombstone_compaction_interval': %d}",
		codec, chunk, any_strategy(session), interval);
}

static void
create(struct session *session, void *state)
{
	struct run *run = session->run;
	struct rows *rows = state;
	rows->model.run = run;
	rows->model.repairs_on_read = !chance(run, 3);
	if (!rows->model.repairs_on_read)
		machines_copy_partitions_whole(run);
	rows->partition_count = 2 + (int)pick(run, PARTITIONS_MAX - 1);
	rows->has_erasures = chance(run, 2);
	/* The grace outlasts the back-dating of timestamps, so a purge changes no answer. */
	session_run(session, CONSISTENCY_ONE,
		    "CREATE TABLE ks.rows (k int, g int, p int, si int static, "
		    "sm map<int, int> static, altered int, i int, l list<int>, m map<int, int>, "
		    "s set<int>, t text, PRIMARY KEY (k, g, p)) "
		    "WITH CLUSTERING ORDER BY (g ASC, p DESC) AND gc_grace_seconds = 3 "
		    "AND read_repair = '%s' AND %s",
		    rows->model.repairs_on_read ? "BLOCKING" : "NONE", any_options(session));
}

/* As a driver waits for schema agreement: until then, a node may write to the old column. */
static void
await_agreement(struct session *session, bool has_column)
{
	struct run *run = session->run;
	struct statement probe = {"SELECT column_name FROM system_schema.columns WHERE "
				  "keyspace_name = 'ks' AND table_name = 'rows' AND "
				  "column_name = 'altered'",
				  CONSISTENCY_ONE, .is_pinned = true};
	for (unsigned i = 0; i < run->machine_count;) {
		session->machine = &run->machines[i];
		struct answer answer = session_send(session, &probe);
		if (!machine_is_in_use(session->machine) ||
		    (answer.outcome == OUTCOME_DONE && answer.reply.row_count == has_column))
			i++;
		else
			fiber_sleep(BEAT);
	}
}

static void
erase(struct session *session, struct rows *rows, bool only_altered)
{
	struct run *run = session->run;
	struct erasure *erasure = arena_new(&run->arena, struct erasure);
	*erasure = (struct erasure){only_altered, 0, NEVER, NEVER};
	vec_push(&run->arena, &rows->model.erasures, erasure);
	erasure->last_sent_at =
		session_insist(session, CONSISTENCY_ONE, "%s",
			       only_altered ? "ALTER TABLE ks.rows DROP IF EXISTS altered"
					    : "TRUNCATE ks.rows")
			.sent_at;
	if (only_altered)
		await_agreement(session, false);
	erasure->done_at = now(run);
	sim_tally(run->sim, only_altered ? "checked: DROP of a column" : "checked: TRUNCATE");
	if (!only_altered)
		return;
	fiber_sleep(pick(run, BEAT));
	session_insist(session, CONSISTENCY_ONE,
		       "ALTER TABLE ks.rows ADD IF NOT EXISTS altered int");
	await_agreement(session, true);
	erasure->added_again_at = now(run);
}

static void
change_schema(struct session *session, struct rows *rows)
{
	rows->is_changing_schema = true;
	if (rows->has_erasures && !chance(session->run, 3))
		erase(session, rows, chance(session->run, 2));
	else
		session_run(session, CONSISTENCY_ONE, "ALTER TABLE ks.rows WITH %s",
			    any_options(session));
	rows->is_changing_schema = false;
}

static void
step(struct session *session, void *state)
{
	struct rows *rows = state;
	if (!rows->is_changing_schema && chance(session->run, 80))
		change_schema(session, rows);
	else if (chance(session->run, 3))
		rows_read(session, rows);
	else
		rows_write(session, rows);
}

static void
finish(struct session *session, void *state)
{
	rows_read_all(session, state);
}

const struct workload rows_workload = {sizeof(struct rows), 24, false, create, step, finish};
