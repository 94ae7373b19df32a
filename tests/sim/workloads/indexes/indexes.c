/*
 * indexes.c: an indexed query gives what the same filter and sort make of a full scan (hazard 18).
 * One session at a time has a table, and repeats each write until a quorum has it. So the table
 * holds still while it is asked, though its replicas differ.
 */
#include "sim/workload.h"
#include "sim/workloads/indexes/question.h"

enum {
	TABLES = 2,
	SHORT_TTL_SECONDS = 1,
};

static const struct {
	const char *column;
	const char *options;
} targets[] = {
	{"p", ""},
	{"c", ""},
	{"s", ""},
	{"a", ""},
	{"b", ""},
	{"ENTRIES(m)", ""},
	{"t", "'index_analyzer': 'standard'"},
	{"v", "'similarity_function': 'euclidean'"},
	{"w", "'similarity_function': 'dot_product'"},
};

struct indexed_table {
	const char *name;
	bool is_taken;
	bool has_lost_index;
	int64_t timestamp;
	uint64_t settles_at; /* When all that expires has. */
};

struct indexes {
	struct indexed_table tables[TABLES];
};

static void
create_index(struct session *session, const struct indexed_table *table, size_t at)
{
	session_insist(
		session, CONSISTENCY_ONE,
		"CREATE INDEX IF NOT EXISTS %s_%zu ON %s (%s) USING 'sai' WITH OPTIONS = {%s}",
		strchr(table->name, '.') + 1, at, table->name, targets[at].column,
		targets[at].options);
}

static void
create(struct session *session, void *state)
{
	struct indexes *indexes = state;
	for (size_t i = 0; i < TABLES; i++) {
		struct indexed_table *table = &indexes->tables[i];
		table->name = i == 0 ? "ks.indexed" : "ks.indexed_unmended";
		session_run(
			session, CONSISTENCY_ONE,
			"CREATE TABLE %s (g int, p int, c int, s int static, a int, b int, "
			"m map<int, int>, t text, v vector<float, 3>, w vector<float, 3> static, "
			"padding text, PRIMARY KEY ((g, p), c)) WITH "
			"CLUSTERING ORDER BY (c DESC) AND gc_grace_seconds = 3 AND read_repair = "
			"'%s' AND compaction = {'class': '%sCompactionStrategy', 'min_threshold': "
			"2}",
			table->name, i == 0 ? "BLOCKING" : "NONE",
			pick_among(session->run, const char *, "SizeTiered", "Leveled",
				   "TimeWindow"));
		for (size_t at = 0; at < ARRAY_SIZE(targets); at++)
			create_index(session, table, at);
	}
}

static void
put_assignment(struct session *session, struct buffer *out)
{
	struct run *run = session->run;
	if (chance(run, 2))
		buffer_printf(out, "v = %s, ",
			      chance(run, 8) ? "null"
					     : question_vector(session, (int[DIMENSION]){0}));
	int value = (int)pick(run, VALUES), other = (int)pick(run, VALUES);
	const char *word = question_words[pick(run, WORDS)];
	switch (pick(run, 8)) {
	case 0:
	case 1:
		buffer_printf(out, "%s = %d",
			      pick_among(run, const char *, "a", "b", "m[0]", "m[1]"), value);
		break;
	case 2:
		buffer_printf(out, "%s = null",
			      pick_among(run, const char *, "a", "b", "m[0]", "m", "t"));
		break;
	case 3:
		buffer_printf(out, "m = {0: %d, 1: %d}", value, other);
		break;
	case 4:
		buffer_printf(out, "t = '%s, %s%s'", word, question_words[other % WORDS],
			      value % 2 ? " and so on" : "");
		break;
	default:
		buffer_printf(out, "a = %d, b = %d, t = '%s', padding = '%0*d'", value, other, word,
			      (int)pick(run, 300), 0);
	}
}

static void
put_change(struct session *session, struct buffer *out, const char *table, const char *partition,
	   int ttl)
{
	struct run *run = session->run;
	int c = (int)pick(run, PLACES);
	if (chance(run, 60)) {
		buffer_printf(out, "DELETE FROM %s WHERE %s", table, partition);
	} else if (chance(run, 20)) {
		buffer_printf(out, "DELETE FROM %s WHERE %s AND c >= %d AND c < %d", table,
			      partition, c, c + (int)pick(run, 10));
	} else if (chance(run, 10)) {
		buffer_printf(out, "DELETE FROM %s WHERE %s AND c = %d", table, partition, c);
	} else if (chance(run, 8)) {
		buffer_printf(out, "UPDATE %s USING TTL %d SET s = %d, w = %s WHERE %s", table, ttl,
			      (int)pick(run, VALUES), question_vector(session, (int[DIMENSION]){0}),
			      partition);
	} else {
		buffer_printf(out, "UPDATE %s USING TTL %d SET ", table, ttl);
		put_assignment(session, out);
		buffer_printf(out, " WHERE %s AND c = %d", partition, c);
	}
	buffer_put_string(out, "; ");
}

static void
write_rows(struct session *session, struct indexed_table *table)
{
	struct run *run = session->run;
	int ttl = run->has_wild_clocks || !chance(run, 10) ? 0
		  : chance(run, 2)			   ? SHORT_TTL_SECONDS
							   : 86400;
	const char *partition = arena_printf(&session->arena, "g = %d AND p = %d",
					     (int)pick(run, GROUPS), (int)pick(run, GROUPS));
	struct buffer changes = buffer_in(&session->arena);
	for (uint64_t left = 1 + pick_scaled(run, 48, 4); left > 0; left--)
		put_change(session, &changes, table->name, partition, ttl);
	session_insist(session, CONSISTENCY_QUORUM,
		       "BEGIN UNLOGGED BATCH USING TIMESTAMP %" PRId64 " %s APPLY BATCH",
		       table->timestamp += 2, buffer_string(&changes));
	if (ttl == SHORT_TTL_SECONDS)
		table->settles_at =
			now(run) + SHORT_TTL_SECONDS * SECOND + 2 * CLOCK_DIFFERENCE_MAX;
}

static void
rebuild_index(struct session *session, struct indexed_table *table)
{
	size_t at = pick(session->run, ARRAY_SIZE(targets));
	table->has_lost_index = true;
	session_insist(session, CONSISTENCY_ONE, "DROP INDEX IF EXISTS %s_%zu", table->name, at);
	write_rows(session, table);
	create_index(session, table, at);
}

static void
step(struct session *session, void *state)
{
	struct run *run = session->run;
	struct indexed_table *table = &((struct indexes *)state)->tables[pick(run, TABLES)];
	if (table->is_taken) {
		fiber_sleep(pick(run, BEAT / 8));
		return;
	}
	table->is_taken = true;
	for (uint64_t left = pick(run, 5); left > 0; left--)
		write_rows(session, table);
	if (chance(run, 25))
		rebuild_index(session, table);
	if (now(run) > table->settles_at)
		question_check(session, table->name, CONSISTENCY_QUORUM, table->has_lost_index);
	table->is_taken = false;
}

/* The first check's scan at ALL mends every replica of the first table, so then one will do. */
static void
finish(struct session *session, void *state)
{
	const struct indexed_table *tables = ((struct indexes *)state)->tables;
	for (int i = 0; i < 8; i++) {
		question_check(session, tables[0].name, i == 0 ? CONSISTENCY_ALL : CONSISTENCY_ONE,
			       false);
		question_check(session, tables[1].name, CONSISTENCY_QUORUM, false);
		arena_reset(&session->arena);
	}
}

const struct workload indexes_workload = {sizeof(struct indexes), 4, false, create, step, finish};
