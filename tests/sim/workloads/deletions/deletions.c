/*
 * deletions.c: a deleted row never returns, though its tombstone is purged within seconds (hazards
 * 1, 2 and 4), and replicas come to agree by themselves, also where one has damaged files (hazard
 * 23). Each row is written once, by a plain statement, a logged batch or a transaction, and most
 * are deleted soon after.
 */
#include "replica/shard.h"
#include "sim/workload.h"
#include "sim/workloads/deletions/lingering.h"
#include "storage/integrity/rebuild.h"

#define START_OF_2030_US 1893456000000000
/* After this a delete's timestamp is above any that a transaction can have given the row. */
#define TRANSACTION_MARGIN (3 * CLOCK_DIFFERENCE_MAX)
/* For the rounds that damage has held up. */
#define REPAIR_TIME (15 * SECOND)
#define PURGE_TIME_MAX (120 * SECOND)

enum {
	PARTITIONS = 12,
	READ_PARTITIONS = 4, /* No read repairs the others. */
	RANGE_ROWS = 8,
};

struct life {
	int partition;
	enum outcome insert;
	uint64_t deletable_at;
	bool may_be_deleted;
	bool is_deleted;
	uint64_t hidden_at; /* From then on a quorum read must not show it. */
};

struct deletions {
	VEC(struct life) rows; /* By clustering value. */
	size_t first_kept;     /* Those before have been deleted, or are to stay. */
	int graced;	       /* Keys that have been deleted from the table with a long grace. */
	bool is_deleting_graced;
	struct lingering lingering;
	struct machine *fragile; /* The one whose files are damaged, or NULL. */
};

static int64_t
timestamp_now(const struct run *run)
{
	return START_OF_2030_US + (int64_t)(now(run) / MICROSECOND);
}

static void
create(struct session *session, void *state)
{
	struct deletions *deletions = state;
	if (replica_count(session->run) > 1 && !session->run->may_lose_nodes &&
	    chance(session->run, 3))
		deletions->fragile = session->machine;
	bool hoards = deletions->fragile != NULL && chance(session->run, 2);
	lingering_begin(&deletions->lingering, session->run, hoards ? deletions->fragile : NULL);
	session_run(session, CONSISTENCY_ONE,
		    "CREATE TABLE ks.deletions (k int, c int, v text, PRIMARY KEY (k, c)) WITH "
		    "gc_grace_seconds = %d AND compaction = {'class': "
		    "'SizeTieredCompactionStrategy', 'enabled': '%s'}",
		    (int)pick(session->run, 2), hoards ? "false" : "true");
	session_run(
		session, CONSISTENCY_ONE,
		"CREATE TABLE ks.graced (k int PRIMARY KEY, v int) WITH gc_grace_seconds = 86400");
}

/* Damage, or the loss of a node, may take a write that only one replica has. */
static enum consistency
any_level(struct run *run, const struct deletions *deletions)
{
	if (deletions->fragile != NULL || run->may_lose_nodes)
		return CONSISTENCY_QUORUM;
	return pick_among(run, enum consistency, CONSISTENCY_ANY, CONSISTENCY_ONE,
			  CONSISTENCY_QUORUM, CONSISTENCY_QUORUM);
}

static const char *
new_row(struct session *session, struct deletions *deletions)
{
	struct run *run = session->run;
	struct life life = {(int)pick(run, PARTITIONS), OUTCOME_UNKNOWN, NEVER, .hidden_at = NEVER};
	vec_push(&run->arena, &deletions->rows, life);
	return arena_printf(&session->arena,
			    "INSERT INTO ks.deletions (k, c, v) VALUES (%d, %zu, '%*s')",
			    life.partition, deletions->rows.count - 1, (int)pick(run, 400), "");
}

static void
insert(struct session *session, struct deletions *deletions)
{
	struct run *run = session->run;
	struct machine *usual = session->machine;
	/* So that another node's hints carry the deletion. */
	if (deletions->lingering.holds_hints && chance(run, 2))
		session->machine = deletions->lingering.sluggard;
	session_await_machine(session);
	size_t first = deletions->rows.count;
	const char *text = new_row(session, deletions);
	bool is_transaction = !run->has_wild_clocks && chance(run, 4);
	if (is_transaction)
		text = arena_printf(&session->arena, "%s IF NOT EXISTS", text);
	else if (chance(run, 3))
		text = arena_printf(&session->arena,
				    "BEGIN BATCH USING TIMESTAMP %" PRId64 " %s; %s; APPLY BATCH",
				    timestamp_now(run), text, new_row(session, deletions));
	else
		text = arena_printf(&session->arena, "%s USING TIMESTAMP %" PRId64, text,
				    timestamp_now(run));
	size_t end = deletions->rows.count;
	enum outcome outcome = session_run(session, any_level(run, deletions), "%s", text).outcome;
	session->machine = usual;
	for (size_t i = first; i < end; i++) {
		deletions->rows.items[i].insert = outcome;
		deletions->rows.items[i].deletable_at =
			now(run) + (is_transaction ? TRANSACTION_MARGIN : MICROSECOND);
	}
}

/* One row, or a range of rows in its partition that may all be deleted by now. */
static void
delete_rows(struct session *session, struct deletions *deletions)
{
	struct run *run = session->run;
	session_await_machine(session);
	size_t first = deletions->first_kept, end = first;
	while (end < deletions->rows.count && end < first + RANGE_ROWS &&
	       deletions->rows.items[end].deletable_at <= now(run))
		end++;
	if (end == first)
		return;
	deletions->first_kept++;
	if (chance(run, 6))
		return;
	end = chance(run, 4) ? end : first + 1;

	int partition = deletions->rows.items[first].partition;
	for (size_t i = first; i < end; i++)
		deletions->rows.items[i].may_be_deleted |=
			deletions->rows.items[i].partition == partition;
	enum consistency level = any_level(run, deletions);
	const char *rows = end == first + 1 ? arena_printf(&session->arena, "c = %zu", first)
					    : arena_printf(&session->arena, "c >= %zu AND c < %zu",
							   first, end);
	if (session_run(session, level,
			"DELETE FROM ks.deletions USING TIMESTAMP %" PRId64 " WHERE k = %d AND %s",
			timestamp_now(run), partition, rows)
		    .outcome != OUTCOME_DONE)
		return;
	for (size_t i = first; i < end; i++) {
		struct life *life = &deletions->rows.items[i];
		life->is_deleted |= life->partition == partition;
		if (life->partition == partition && level == CONSISTENCY_QUORUM)
			life->hidden_at = MIN(life->hidden_at, now(run));
	}
}

/* By clustering value, for the rows that there were when it was sent. NULL if it failed. */
static const bool *
read_partition(struct session *session, const struct deletions *deletions, int partition,
	       enum consistency level)
{
	struct run *run = session->run;
	struct answer answer = session_send(
		session, &(struct statement){arena_printf(&session->arena,
							  "SELECT c FROM ks.deletions WHERE k = %d",
							  partition),
					     level, .is_pinned = level == CONSISTENCY_ONE});
	bool *shown = arena_array(&session->arena, bool, deletions->rows.count);
	for (size_t row = 0; row < answer.reply.row_count; row++) {
		size_t id = (size_t)answer_integer(&answer, row, "c");
		if (id >= deletions->rows.count ||
		    deletions->rows.items[id].insert == OUTCOME_REFUSED)
			fail(run, "deletions: row %zu was never written", id);
		const struct life *life = &deletions->rows.items[id];
		if (run->is_calm ? life->is_deleted : life->hidden_at <= answer.sent_at)
			fail(run, "deletions: row %zu of partition %d is back, says node %u", id,
			     partition, session->machine->number);
		shown[id] = true;
	}
	return answer.outcome == OUTCOME_DONE ? shown : NULL;
}

static void
delete_graced(struct session *session, struct deletions *deletions)
{
	if (deletions->is_deleting_graced)
		return;
	deletions->is_deleting_graced = true;
	deletions->graced += session_run(session, CONSISTENCY_QUORUM,
					 "DELETE FROM ks.graced USING TIMESTAMP 2 WHERE k = %d",
					 deletions->graced)
				     .outcome == OUTCOME_DONE;
	deletions->is_deleting_graced = false;
}

/* Spoil a byte or a sector of one of the table's files. */
static struct error *
damage_file(void *context, struct arena *arena, struct replica *replica, const struct table *table)
{
	struct run *run = context;
	disk_listing entries;
	TRY(disk_list(arena, replica->directory, &entries));
	vec_for_each(entry, &entries) {
		if (strstr(entry->name, uuid_format(table->id).text) == NULL ||
		    strstr(entry->name, ".sst") == NULL || !chance(run, 3))
			continue;
		const char *path = arena_printf(arena, "%s/%s", replica->directory, entry->name);
		SCOPED(file_release) struct file *file = NULL;
		uint64_t size;
		TRY(file_open(arena, path, FILE_READ, &file));
		TRY(file_size(file, arena, &size));
		if (sim_disk_damage(sim_running_host(), path, pick_scaled(run, size + 64, 4),
				    chance(run, 2) ? SIM_DAMAGE_FLIP_BIT : SIM_DAMAGE_ZERO_SECTOR))
			sim_tally(run->sim, "fault: damaged file");
		break;
	}
	return NULL;
}

static void
step(struct session *session, void *state)
{
	struct deletions *deletions = state;
	struct run *run = session->run;
	if (chance(run, 30))
		delete_graced(session, deletions);
	else if (deletions->fragile != NULL && chance(run, 25))
		visit_begin(deletions->fragile, "deletions", damage_file, run);
	else if (chance(run, 12))
		lingering_add(&deletions->lingering, session->machine);
	else if (chance(run, 8))
		visit_begin(session->machine, "deletions",
			    session->machine == deletions->lingering.hoarder ? visit_flush
			    : chance(run, 2)				     ? visit_compact
									     : visit_merge_files,
			    NULL);
	else if (chance(run, 8))
		read_partition(session, deletions, (int)pick(run, READ_PARTITIONS),
			       chance(run, 3) ? CONSISTENCY_SERIAL : CONSISTENCY_QUORUM);
	else if (chance(run, 2))
		delete_rows(session, deletions);
	else
		insert(session, deletions);
}

/* A node that is a replica answers a read at ONE from its own copy. */
static void
check_replicas(struct session *session, const struct deletions *deletions, int partition)
{
	struct run *run = session->run;
	const bool *first = NULL;
	for (unsigned i = 0; i < run->machine_count; i++) {
		session->machine = &run->machines[i];
		if (session->machine->state != MACHINE_SERVING)
			continue;
		const bool *shown = read_partition(session, deletions, partition, CONSISTENCY_ONE);
		first = first ?: shown;
		for (size_t id = 0; id < deletions->rows.count; id++) {
			const struct life *life = &deletions->rows.items[id];
			bool must_show = life->partition == partition && !life->may_be_deleted &&
					 life->insert == OUTCOME_DONE;
			if (shown[id] != first[id] || (must_show && !shown[id]))
				fail(run, "deletions: node %u alone %s row %zu of partition %d",
				     i + 1, shown[id] ? "shows" : "lacks", id, partition);
		}
	}
	sim_tally(run->sim, "checked: replicas agree without reads");
}

static void
await_visit(struct run *run, struct machine *machine, visit_fn *fn, const char *otherwise)
{
	uint64_t deadline = now(run) + PURGE_TIME_MAX;
	for (const char *complaint; (complaint = visit(machine, "deletions", fn, NULL)) != NULL;
	     fiber_sleep(2 * SECOND))
		if (now(run) > deadline)
			fail(run, "deletions: node %u %s: %s", machine->number, otherwise,
			     complaint);
}

static struct error *
find_known_damage(__attribute__((unused)) void *context, struct arena *arena,
		  struct replica *replica, const struct table *table)
{
	return store_has_damage(replica->store, table->id)
		       ? error_new(arena, ERROR_SERVER, "shard %u has damage", core_index())
		       : NULL;
}

static void
check_grace(struct session *session, const struct deletions *deletions)
{
	struct run *run = session->run;
	for (unsigned i = 0; i < run->machine_count; i++)
		visit(&run->machines[i], "graced", visit_compact, NULL);
	for (int key = 0; key < deletions->graced; key++) {
		session_run(session, CONSISTENCY_ALL,
			    "UPDATE ks.graced USING TIMESTAMP 1 SET v = 1 WHERE k = %d", key);
		if (session_run(session, CONSISTENCY_ONE, "SELECT v FROM ks.graced WHERE k = %d",
				key)
			    .reply.row_count > 0)
			fail(run, "deletions: a tombstone went before its grace was over");
		sim_tally(run->sim, "checked: a late write within the grace");
	}
}

/* The others have nothing left to say that the rows under its tombstones were deleted. */
static void
damage_after_purges(struct run *run, struct machine *hoarder)
{
	for (unsigned i = 0; i < run->machine_count; i++)
		if (&run->machines[i] != hoarder)
			await_visit(run, &run->machines[i], visit_purge, "does not purge");
	for (int i = 0; i < 3; i++)
		visit(hoarder, "deletions", damage_file, run);
}

static void
finish(struct session *session, void *state)
{
	struct deletions *deletions = state;
	struct run *run = session->run;
	if (deletions->fragile != NULL &&
	    visit(deletions->fragile, "deletions", find_known_damage, NULL) != NULL) {
		await_visit(run, deletions->fragile, find_known_damage, "does not heal");
		fiber_sleep(REPAIR_TIME);
	}
	for (int partition = 0; partition < PARTITIONS; partition++)
		check_replicas(session, deletions, partition);
	if (deletions->lingering.hoarder != NULL && !run->has_wild_clocks)
		damage_after_purges(run, deletions->fragile);
	if (deletions->fragile != NULL) {
		await_visit(run, deletions->fragile, visit_compact, "does not heal");
		for (int partition = 0; partition < PARTITIONS; partition++)
			check_replicas(session, deletions, partition);
	}
	/* Under wild clocks the grace may take hours to pass. */
	for (unsigned i = 0; i < run->machine_count && !run->has_wild_clocks; i++) {
		await_visit(run, &run->machines[i], visit_purge, "does not purge");
		sim_tally(run->sim, "checked: every tombstone is purged");
	}
	lingering_finish(&deletions->lingering);
	session_choose_machine(session);
	for (int partition = 0; partition < PARTITIONS; partition++) {
		read_partition(session, deletions, partition, CONSISTENCY_SERIAL);
		read_partition(session, deletions, partition, CONSISTENCY_ALL);
	}
	check_grace(session, deletions);
}

const struct workload deletions_workload = {
	sizeof(struct deletions), 16, false, create, step, finish};
