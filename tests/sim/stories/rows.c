#include "sim/stories/rows.h"

enum {
	ROWS_MAX = 24
};

static bool
has_row(row_set rows, int key)
{
	return rows >> key & 1;
}

PRINTF(4, 0)
static struct answer
send_via(struct stage *stage, struct machine *via, enum consistency level, const char *format,
	 va_list args)
{
	struct session *session = &stage->session;
	session->machine = via;
	return session_send(session,
			    &(struct statement){arena_vprintf(&session->arena, format, args), level,
						.is_pinned = true});
}

struct answer
rows_run(struct stage *stage, struct machine *via, enum consistency level, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct answer answer = send_via(stage, via, level, format, args);
	va_end(args);
	ASSERT(answer.outcome == OUTCOME_DONE);
	return answer;
}

enum outcome
rows_try(struct stage *stage, struct machine *via, enum consistency level, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	stage->run->is_calm = false;
	enum outcome outcome = send_via(stage, via, level, format, args).outcome;
	stage->run->is_calm = true;
	va_end(args);
	return outcome;
}

void
rows_create(struct stage *stage, unsigned in_first, unsigned in_second, unsigned grace)
{
	struct run *run = stage->run;
	rows_run(stage, stage->nodes[0], CONSISTENCY_ONE,
		 "CREATE KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', "
		 "'dc1': %u%s}",
		 in_first,
		 in_second > 0 ? arena_printf(&run->arena, ", 'dc2': %u", in_second) : "");
	rows_run(stage, stage->nodes[0], CONSISTENCY_ONE,
		 "CREATE TABLE ks.t (k int, c int, v int, PRIMARY KEY (k, c)) WITH "
		 "gc_grace_seconds = %u AND compaction = {'class': "
		 "'SizeTieredCompactionStrategy', 'enabled': 'false'}",
		 grace);
	/* One of each pair, so that both sets lie all over the ring. */
	for (int key = 0, end = ROWS_MAX - 2 * (int)pick(run, ROWS_MAX / 4); key < end; key += 2) {
		bool is_first = chance(run, 2);
		stage->doomed |= 1U << (key + !is_first);
		stage->kept |= 1U << (key + is_first);
	}
}

void
rows_create_filled(struct stage *stage)
{
	rows_create(stage, stage->node_count, 0, (unsigned)pick(stage->run, 2));
	rows_insert(stage, stage->nodes[0], CONSISTENCY_ALL, stage->doomed | stage->kept);
}

const char *
rows_inserts(struct stage *stage, row_set rows)
{
	struct buffer text = buffer_in(&stage->session.arena);
	for (int key = 0; key < ROWS_MAX; key++)
		if (has_row(rows, key))
			buffer_printf(&text, "INSERT INTO ks.t (k, c, v) VALUES (%d, 0, %d); ", key,
				      -key);
	return buffer_string(&text);
}

void
rows_insert(struct stage *stage, struct machine *via, enum consistency level, row_set rows)
{
	rows_run(stage, via, level, "BEGIN UNLOGGED BATCH %sAPPLY BATCH",
		 rows_inserts(stage, rows));
}

void
rows_insert_old(struct stage *stage, struct machine *via, enum consistency level, row_set rows)
{
	rows_run(stage, via, level, "BEGIN UNLOGGED BATCH USING TIMESTAMP 1 %sAPPLY BATCH",
		 rows_inserts(stage, rows));
}

void
rows_delete_only(struct stage *stage, struct machine *via, enum consistency level, row_set rows)
{
	struct buffer text = buffer_in(&stage->session.arena);
	for (int key = 0; key < ROWS_MAX; key++)
		if (has_row(rows, key))
			buffer_printf(&text, "DELETE FROM ks.t WHERE k = %d%s; ", key,
				      pick_among(stage->run, const char *, "", " AND c = 0",
						 " AND c >= 0 AND c < 9"));
	rows_run(stage, via, level, "BEGIN UNLOGGED BATCH %sAPPLY BATCH", buffer_string(&text));
}

void
rows_delete(struct stage *stage, struct machine *via, enum consistency level)
{
	rows_delete_only(stage, via, level, stage->doomed);
}

void
rows_judge(struct stage *stage, const struct answer *answer, row_set rows, const char *when)
{
	row_set shown = 0;
	for (size_t row = 0; row < answer->reply.row_count; row++)
		shown |= 1U << answer_integer(answer, row, "k");
	if (shown == rows)
		return;
	int key = __builtin_ctz(shown ^ rows);
	fail(stage->run, "%s: row %d is %s %s, says node %u", stage->name, key,
	     has_row(shown, key) ? "back" : "lost", when, stage->session.machine->number);
}

void
rows_expect(struct stage *stage, struct machine *via, enum consistency level, row_set rows,
	    const char *when)
{
	struct buffer keys = buffer_in(&stage->session.arena);
	for (int key = 0; key < ROWS_MAX; key++)
		if (has_row(stage->doomed | stage->kept, key))
			buffer_printf(&keys, "%s%d", keys.len > 0 ? ", " : "", key);
	struct answer answer = rows_run(stage, via, level, "SELECT k FROM ks.t WHERE k IN (%s)",
					buffer_string(&keys));
	rows_judge(stage, &answer, rows, when);
}

void
rows_expect_kept(struct stage *stage, const char *when)
{
	struct run *run = stage->run;
	for (unsigned i = 0; i < run->machine_count; i++)
		if (run->machines[i].state == MACHINE_SERVING)
			rows_expect(stage, &run->machines[i], CONSISTENCY_ONE, stage->kept, when);
}
