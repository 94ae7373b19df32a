#include "sim/disks/disks.h"

#include "sim/disks/call_faults.h"
#include "sim/disks/damage.h"
#include "sim/disks/script.h"

/* Each case is a child process, which inherits these. */
static struct run first_run;
static struct rig first_rig;
static uint64_t call_count;
static uint64_t sync_count;
static struct disk_image image;

static void
expect_success(struct rig *rig, void *context, const char *failure, bool is_start)
{
	(void)context;
	(void)is_start;
	if (failure != NULL)
		fail(rig->run, "a step fails on a sound disk: %s", failure);
}

static uint64_t
case_count(void)
{
	return call_count * CALL_FAULT_COUNT + sync_count * RETRY_CUT_COUNT +
	       image.sectors.count * DAMAGE_KIND_COUNT;
}

uint64_t
disks_prepare(void)
{
	rig_init(&first_rig, &first_run);
	script_play(&first_rig, expect_success, NULL);
	call_count = sim_disk_operation_count(first_rig.host);
	sync_count = sim_disk_sync_count(first_rig.host);
	rig_check(&first_rig, NULL);
	expect_success(&first_rig, NULL, rig_stop(&first_rig), false);
	image = disk_image_take(&first_rig);
	return case_count();
}

static bool
have_common_factor(uint64_t a, uint64_t b)
{
	return b == 0 ? a > 1 : have_common_factor(b, a % b);
}

/* Steps of the golden section spread evenly, and with no common factor they reach each case once.
 */
static uint64_t
case_of_seed(uint64_t seed)
{
	uint64_t count = case_count(), stride = count * 618034 / 1000000;
	while (have_common_factor(count * CALL_FAULT_COUNT * RETRY_CUT_COUNT, stride))
		stride++;
	return seed % count * stride % count;
}

void
disks_play(struct run *run)
{
	uint64_t index = case_of_seed(run->seed);
	if (index < call_count * CALL_FAULT_COUNT) {
		call_fault_play(run, index % CALL_FAULT_COUNT, index / CALL_FAULT_COUNT);
		return;
	}
	index -= call_count * CALL_FAULT_COUNT;
	if (index < sync_count * RETRY_CUT_COUNT) {
		sync_fault_play(run, index % RETRY_CUT_COUNT, index / RETRY_CUT_COUNT);
		return;
	}
	index -= sync_count * RETRY_CUT_COUNT;
	run->sim = first_run.sim;
	first_rig.run = run;
	if (run->logs)
		sim_show_log(run->sim, LOG_LEVEL_DEBUG);
	damage_play(&first_rig, &image, index % DAMAGE_KIND_COUNT, index / DAMAGE_KIND_COUNT);
}
