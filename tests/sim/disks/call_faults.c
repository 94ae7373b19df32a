#include "sim/disks/call_faults.h"

#include "sim/disks/script.h"

/* For flushes and compactions to be tried again. */
#define RECOVERY_TIME (3 * SECOND)

struct trial {
	enum call_fault fault;
	uint64_t call;
	bool is_over;		 /* From then on nothing may fail. */
	unsigned running_shards; /* At the last start that succeeded. */
};

static void
start_or_fail(struct rig *rig, unsigned shards, const char *when)
{
	const char *failure = rig_start(rig, shards);
	if (failure != NULL)
		fail(rig->run, "the node does not start %s: %s", when, failure);
}

/* A first start and a change of shards need room; nothing else does. */
static void
check_while_full(struct rig *rig, const struct trial *trial)
{
	if (rig->node != NULL)
		rig_check(rig, NULL);
	if (rig->shards != trial->running_shards)
		return;
	rig_cut_power(rig);
	start_or_fail(rig, rig->shards, "on a full disk");
	rig_check(rig, NULL);
	sim_tally(rig->run->sim, "checked: a restart and reads on a full disk");
}

static void
retry_until_power_is_cut(struct rig *rig)
{
	struct sim *sim = rig->run->sim;
	if (sim_count(sim, "fault: power cut") > 0)
		return;
	if (rig->node == NULL)
		rig_start(rig, rig->shards);
	else if (rig_flush(rig) == NULL)
		sim_run_for(sim, RECOVERY_TIME);
	rig_cut_power(rig);
}

static bool
has_struck(const struct rig *rig, const struct trial *trial)
{
	return trial->call < (trial->fault == SYNC_FAILS_THEN_RETRY_LOSES_POWER
				      ? sim_disk_sync_count(rig->host)
				      : sim_disk_operation_count(rig->host));
}

static void
end_trial(struct rig *rig, struct trial *trial)
{
	struct run *run = rig->run;
	trial->is_over = true;
	if (trial->fault == SYNC_FAILS_THEN_RETRY_LOSES_POWER)
		retry_until_power_is_cut(rig);
	sim_disk_fail_once(rig->host, 0, 0, 0);
	sim_disk_cut_power_after(rig->host, UINT64_MAX);
	if (trial->fault == CALL_FINDS_DISK_FULL)
		check_while_full(rig, trial);
	sim_disk_set_capacity(rig->host, 1024 * GIB);
	if (trial->fault == CALL_FAILS_THEN_POWER_IS_CUT)
		rig_cut_power(rig);
	/* An interrupted change of shards may be followed by any other. */
	if (rig->node == NULL)
		start_or_fail(rig,
			      rig->shards == trial->running_shards ? rig->shards
								   : 1 + trial->call % 3,
			      "after the fault");
	sim_run_for(run->sim, RECOVERY_TIME);
	rig_check(rig, NULL);
}

static void
observe(struct rig *rig, void *context, const char *failure, bool is_start)
{
	struct trial *trial = context;
	if (failure != NULL && (trial->is_over || !has_struck(rig, trial)))
		fail(rig->run, "a step fails on a sound disk: %s", failure);
	if (failure != NULL && strcmp(failure, RIG_DIED) != 0) {
		if (strstr(failure, " /") == NULL)
			fail(rig->run, "an error names no file: %s", failure);
		sim_tally(rig->run->sim, "checked: an error names its file");
	}
	if (is_start && failure == NULL)
		trial->running_shards = rig->shards;
	if (!trial->is_over && (failure != NULL || (has_struck(rig, trial) &&
						    trial->fault == CALL_FAILS_THEN_POWER_IS_CUT)))
		end_trial(rig, trial);
}

static void
play_trial(struct rig *rig, struct trial trial)
{
	script_play(rig, observe, &trial);
	if (!has_struck(rig, &trial))
		fail(rig->run, "the script ended before the fault");
	if (!trial.is_over)
		end_trial(rig, &trial);
	rig_cut_power(rig);
	start_or_fail(rig, rig->shards, "after a power cut");
	rig_check(rig, NULL);
}

void
call_fault_play(struct run *run, enum call_fault fault, uint64_t call)
{
	static const char *const names[] = {
		"case: a call fails",
		"case: a call fails, and then the power",
		"case: the disk is full from a call on",
		"case: a power cut in a call",
		"case: kill -9 in a call",
	};
	struct rig rig;
	rig_init(&rig, run);
	trace(run, "%s: number %" PRIu64, names[fault], call);
	if (fault == CALL_FINDS_DISK_FULL)
		sim_disk_fill_after(rig.host, call);
	else if (fault == CALL_LOSES_POWER)
		sim_disk_cut_power_after(rig.host, call);
	else if (fault == CALL_IS_KILLED)
		sim_disk_crash_after(rig.host, call);
	else
		sim_disk_fail_once(rig.host, SIM_DISK_ANY, call, EIO);

	play_trial(&rig, (struct trial){fault, call});
	sim_tally(run->sim, names[fault]);
}

void
sync_fault_play(struct run *run, unsigned cut, uint64_t sync)
{
	struct rig rig;
	rig_init(&rig, run);
	uint64_t skip = (1 << 2 * cut) + prng_below(&(struct prng){sync}, 3 << 2 * cut);
	trace(run, "sync %" PRIu64 " fails, and the power %" PRIu64 " calls later", sync, skip);
	sim_disk_fail_once(rig.host, SIM_DISK_SYNC, sync, EIO);
	sim_disk_cut_power_after_failure(rig.host, skip);
	play_trial(&rig, (struct trial){SYNC_FAILS_THEN_RETRY_LOSES_POWER, sync});
	sim_tally(run->sim, "case: a sync fails, and the power during the retry");
}
