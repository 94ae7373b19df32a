/* report.c: the totals of a batch, and what it should have reached. */
#include <stdio.h>

#include "sim/batch/batch.h"

/** After how many seeds of each scenario a zero fails. 0 if the scenario cannot reach it. */
struct goal {
	const char *name;
	uint64_t seeds[SCENARIO_COUNT];
};

static const struct goal goals[] = {
	{"fault: backlog of hints and batches", {0, 100}},
	{"fault: clean stop", {100, 100}},
	{"fault: clock skew", {0, 100}},
	{"fault: connection reset", {0, 100}},
	{"fault: crash", {10, 20}},
	{"fault: damaged file", {0, 100}},
	{"fault: death during recovery", {100, 100}},
	{"fault: disk error", {10, 20}},
	{"fault: disk error during recovery", {100, 100}},
	{"fault: disk full", {100, 100}},
	{"fault: late message", {0, 100}},
	{"fault: lost directory change", {100, 100}},
	{"fault: lost message", {0, 100}},
	{"fault: lost write", {100, 100}},
	{"fault: one-way partition", {0, 100}},
	{"fault: partition", {0, 100}},
	{"fault: pause", {0, 100}},
	{"fault: power cut", {10, 5}},
	{"fault: power cut on every node", {100, 100}},
	{"fault: repeated message", {0, 100}},
	{"fault: slow link", {0, 100}},
	{"fault: torn write", {100, 100}},

	{"checked: a restart and reads on a full disk", {0, 0, 200}},
	{"checked: an error names its file", {0, 0, 40}},
	{"checked: scrub loses only what it says", {0, 0, 80}},
	{"checked: scrub waits for consent", {0, 0, 500}},
	{"checked: scrub warned of a deleted row that returned", {0, 0, 2000}},
	{"checked: DROP of a column", {100, 100}},
	{"checked: TRUNCATE", {100, 100}},
	{"checked: a coordinator's timestamp", {100, 100}},
	{"checked: a counter", {100, 100}},
	{"checked: a full repair restores lost rows", {0, 20}},
	{"checked: a late write within the grace", {100, 100}},
	{"checked: a lease", {100, 100}},
	{"checked: a linearizable history", {100, 100}},
	{"checked: a logged batch in doubt", {100, 100}},
	{"checked: a partition in one instant", {1, 100}},
	{"checked: a partition is on its owner", {1, 1}},
	{"checked: a quorum's rows outlast a change", {0, 100}},
	{"checked: an indexed query", {100, 100}},
	{"checked: an order by an index", {100, 100}},
	{"checked: an order by nearness", {100, 100}},
	{"index: built in the background", {100, 100}},
	{"index: entries spilled", {100, 100}},
	{"views: a row is restamped", {200, 200}},
	{"search: judged by the coordinator", {0, 100}},
	{"search: row has moved in the order", {100, 100}},
	{"checked: a tie", {100, 100}},
	{"checked: a write that comes after the purge", {0, 100}},
	{"checked: a write in doubt was shown, and must stay", {10, 20}},
	{"checked: every tombstone is purged", {100, 100}},
	{"checked: joined pages", {1, 1}},
	{"checked: plain and conditional writes in turn", {100, 100}},
	{"checked: prepared read after ALTER", {100, 100}},
	{"checked: racing CREATEs", {100, 100}},
	{"checked: replicas agree without reads", {100, 100}},
	{"checked: tables dropped under their writers", {100, 100}},

	{"interrupted: join, admitting", {0, 1000}},
	{"interrupted: join, beginning", {0, 1000}},
	{"interrupted: join, copying", {0, 1000}},
	{"interrupted: join, cancelling", {0, 2000}},
	{"interrupted: join, ending", {0, 1000}},
	{"interrupted: join, handing over", {0, 1000}},
	{"interrupted: replace, admitting", {0, 1000}},
	{"interrupted: replace, beginning", {0, 1000}},
	{"interrupted: replace, copying", {0, 1000}},
	{"interrupted: replace, cancelling", {0, 2000}},
	{"interrupted: replace, ending", {0, 1000}},
	{"interrupted: replace, handing over", {0, 1000}},
	{"interrupted: decommission, beginning", {0, 1000}},
	{"interrupted: decommission, copying", {0, 1000}},
	{"interrupted: decommission, cancelling", {0, 2000}},
	{"interrupted: decommission, ending", {0, 1000}},
	{"interrupted: decommission, handing over", {0, 1000}},
	{"interrupted: decommission, departing", {0, 1000}},
	{"interrupted: removenode, beginning", {0, 2000}},
	{"interrupted: removenode, copying", {0, 2000}},
	{"interrupted: removenode, cancelling", {0, 2000}},
	{"interrupted: removenode, ending", {0, 2000}},
	{"interrupted: removenode, handing over", {0, 2000}},
	{"interrupted: move, beginning", {0, 1000}},
	{"interrupted: move, copying", {0, 1000}},
	{"interrupted: move, cancelling", {0, 2000}},
	{"interrupted: move, ending", {0, 1000}},
	{"interrupted: move, handing over", {0, 1000}},
	{"interrupted: replication, beginning", {0, 1000}},
	{"interrupted: replication, copying", {0, 1000}},
	{"interrupted: replication, cancelling", {0, 2000}},
	{"interrupted: replication, ending", {0, 1000}},
	{"interrupted: replication, handing over", {0, 1000}},
	{"change: a data centre added", {0, 500}},
	{"change: a join waits for its turn", {0, 500}},
	{"change: cancelled by the operator", {0, 500}},
	{"change: cancelled for a replacement", {0, 1000}},
	{"change: copying given up", {0, 500}},
	{"change: decommissioned", {0, 500}},
	{"change: end not recorded at once", {0, 2000}},
	{"change: joined", {0, 100}},
	{"change: moved", {0, 100}},
	{"change: removed", {0, 500}},
	{"change: replaced", {0, 500}},
	{"change: replication altered", {0, 100}},
	{"change: two dead nodes replaced", {0, 2000}},
	{"change: waited for earlier writes", {0, 500}},
	{"full repair: failed amid faults", {0, 100}},
	{"full repair: finished amid faults", {0, 100}},
	{"hand-over: deleting interrupted", {0, 2000}},
	{"hand-over: finished a table", {0, 100}},
	{"hand-over: given up", {0, 500}},
	{"intake: committed", {0, 100}},
	{"intake: failed", {0, 1000}},
	{"membership: a removed node was turned away", {0, 500}},
	{"streaming: a partition was cut", {0, 500}},
	{"streaming: a party failed", {0, 100}},
	{"streaming: resumed", {0, 100}},
	{"streaming: the givers differed", {0, 100}},

	{"batch: not logged on both nodes", {0, 100}},
	{"batch: replayed", {100, 100}},
	{"compaction: another file limits the purge", {100, 100}},
	{"compaction: expired file unlinked", {100, 0}},
	{"compaction: file moved up a level", {100, 0}},
	{"compaction: finished", {10, 5}},
	{"compaction: input released in part", {100, 100}},
	{"compaction: past window due", {200, 0}},
	{"compaction: purge blocked", {100, 0}},
	{"compaction: reads ask for a flush", {100, 0}},
	{"compaction: reads ask for sifting", {100, 0}},
	{"compaction: tombstone purged", {100, 100}},
	{"coordinator: plan was stale", {0, 500}},
	{"coordinator: replica failure", {100, 100}},
	{"coordinator: timeout", {0, 100}},
	{"coordinator: unavailable", {0, 100}},
	{"counter: another leader", {0, 2000}},
	{"counter: deleted", {100, 100}},
	{"hint: handed off", {0, 100}},
	{"hint: handoff interrupted", {0, 100}},
	{"hint: stored", {0, 100}},
	{"log: intact group after a torn one", {500, 500}},
	{"log: write failed", {100, 100}},
	{"messaging: receiver catches up", {0, 100}},
	{"metadata log: an entry was left open", {0, 100}},
	{"metadata log: finished an earlier proposal", {0, 100}},
	{"metadata log: lost a race", {0, 100}},
	{"metadata log: snapshot sent", {0, 500}},
	{"metadata log: torn tail", {0, 3000}},
	{"paxos: change rests on a failed write", {500, 500}},
	{"paxos: commit spread to a lagging acceptor", {0, 100}},
	{"paxos: contention", {0, 100}},
	{"paxos: contention timeout", {0, 2000}},
	{"paxos: late commit", {0, 100}},
	{"paxos: no turn", {0, 100}},
	{"paxos: open proposal finished", {0, 100}},
	{"paxos: outcome unknown", {0, 2000}},
	{"paxos: own proposal finished by another", {0, 2000}},
	{"paxos: read continued", {0, 100}},
	{"paxos: round shared", {100, 100}},
	{"paxos: settled by a round on every replica", {0, 100}},
	{"paxos: settled state dropped", {100, 100}},
	{"paxos: timestamp behind what was read", {0, 100}},
	{"paxos: turn lapsed", {0, 100}},
	{"paxos: table dropped or truncated", {0, 500}},
	{"purge: a member holds back", {0, 100}},
	{"purge: confirmed by every member", {100, 100}},
	{"read: another replica after a failure", {0, 100}},
	{"read: dead blocks skipped", {100, 0}},
	{"read: digest mismatch", {0, 100}},
	{"read: repair", {0, 100}},
	{"read: repaired tombstones are needed", {0, 200}},
	{"read: short after merging", {0, 100}},
	{"read: short at a partition's limit", {0, 100}},
	{"read: speculative retry", {0, 100}},
	{"repair: a replica is back", {0, 100}},
	{"repair: damaged range rebuilt", {0, 200}},
	{"repair: round among the live replicas", {0, 100}},
	{"repair: rows sent", {0, 100}},
	{"repair: span split", {0, 100}},
	{"replica: late write refused", {0, 100}},
	{"replica: write to a dropped table", {0, 500}},
	{"reshard: finished", {100, 100, 40}},
	{"reshard: resumed", {100, 100, 40}},
	{"reshard: run moved in part", {100, 100, 40}},
	{"store: flush during replay", {100, 100}},
	{"store: flush failed", {100, 100}},
	{"store: memtable flushed", {1, 1}},
	{"store: writer waits for a flush", {100, 100}},
	{"truncate: not confirmed by every node", {0, 500}},
	{"write: passed on within a data centre", {0, 100}},
	{"write: relay bypassed", {0, 100}},
};

/* The consistency scenario has the cluster's goals, but for those that begin like this. */
static const char *const beyond_consistency[] = {
	"change:",
	"full repair:",
	"hand-over:",
	"intake:",
	"interrupted:",
	"membership:",
	"streaming:",
	"index:",
	"search:",
	"views:",
	"checked: a full repair",
	"checked: an index",
	"checked: an order",
	"checked: a quorum's rows",
	"checked: a late write",
	"checked: a write that comes after",
	"checked: every tombstone",
	"checked: replicas agree",
	"fault: damaged file",
	"fault: backlog",
	"repair: damaged",
};

static uint64_t
seeds_until_due(const struct goal *goal, enum scenario scenario)
{
	if (scenario != SCENARIO_CONSISTENCY)
		return goal->seeds[scenario];
	for (size_t i = 0; i < ARRAY_SIZE(beyond_consistency); i++)
		if (strncmp(goal->name, beyond_consistency[i], strlen(beyond_consistency[i])) == 0)
			return 0;
	return goal->seeds[SCENARIO_CLUSTER];
}

static int
compare_names(const void *a, const void *b)
{
	return strcmp(((const struct sim_tally *)a)->name, ((const struct sim_tally *)b)->name);
}

bool
batch_report(const struct batch_options *options, struct batch_totals *totals)
{
	for (size_t i = 0; i < ARRAY_SIZE(goals); i++)
		if (seeds_until_due(&goals[i], options->scenario) > 0)
			batch_tally(totals, goals[i].name);
	qsort(totals->tallies.items, totals->tallies.count, sizeof(struct sim_tally),
	      compare_names);
	vec_for_each(tally, &totals->tallies)
		printf("%12" PRIu64 "  %s\n", tally->count, tally->name);

	bool is_covered = true;
	for (size_t i = 0; i < ARRAY_SIZE(goals); i++) {
		uint64_t due = seeds_until_due(&goals[i], options->scenario);
		if (due > 0 && totals->seeds - totals->failures >= due &&
		    *batch_tally(totals, goals[i].name) == 0) {
			printf("FAILED: no seed reached \"%s\"\n", goals[i].name);
			is_covered = false;
		}
	}
	printf("%s: %" PRIu64 " seeds from %" PRIu64 ", %" PRIu64 " failed; %" PRIu64
	       " operations in %.1f simulated hours; %.1f s, %.1f s of CPU\n",
	       options->scenario_name, totals->seeds, options->first_seed, totals->failures,
	       totals->operations, seconds(totals->simulated_ns) / 3600, totals->wall_seconds,
	       totals->cpu_seconds);
	return is_covered;
}
