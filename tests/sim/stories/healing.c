/* healing.c: a replica loses a file of tombstones, and has the others refill its range. */
#include "replica/repair/answers.h"
#include "replica/shard.h"
#include "sim/stories/rows.h"
#include "sim/stories/story.h"
#include "sim/visit.h"

/* For a write timeout, and the refilling after it. */
#define HEALING_TIME (5 * SECOND)
/* Likewise, after a step of it has timed out. */
#define SECOND_HEALING_TIME (30 * SECOND)
/* Within a write timeout, but long enough for a healing that does not wait. */
#define WRITE_DELAY (1500 * MILLISECOND)

enum {
	FIRST_BLOCK_BYTE = 20
};

struct files {
	struct run *run;
	VEC(const char *) paths;
};

static struct error *
flush_and_list(void *context, struct arena *arena, struct replica *replica,
	       const struct table *table)
{
	struct files *files = context;
	TRY(visit_flush(NULL, arena, replica, table));
	disk_listing entries;
	TRY(disk_list(arena, replica->directory, &entries));
	vec_for_each(entry, &entries) {
		if (strstr(entry->name, uuid_format(table->id).text) != NULL &&
		    strstr(entry->name, ".sst") != NULL)
			vec_push(&files->run->arena, &files->paths,
				 arena_printf(&files->run->arena, "%s/%s", replica->directory,
					      entry->name));
	}
	return NULL;
}

static struct files
flush(struct stage *stage, struct machine *machine)
{
	struct files files = {stage->run};
	const char *complaint = visit(machine, "t", flush_and_list, &files);
	if (complaint != NULL)
		fail(stage->run, "%s: node %u does not flush: %s", stage->name, machine->number,
		     complaint);
	return files;
}

static bool
has_path(const struct files *files, const char *path)
{
	vec_for_each(known, &files->paths) {
		if (strcmp(*known, path) == 0)
			return true;
	}
	return false;
}

/* Delete the doomed rows, and spoil only the files that have the tombstones. */
static void
delete_and_damage(struct stage *stage, struct machine *victim, bool others_purge)
{
	struct files before = flush(stage, victim);
	rows_delete(stage, victim, CONSISTENCY_ALL);
	struct files after = flush(stage, victim);
	if (others_purge)
		stage_purge(stage, victim);
	/* Its cache may have the blocks. */
	stage_stop(stage, victim);
	vec_for_each(path, &after.paths) {
		if (!has_path(&before, *path) &&
		    sim_disk_damage(victim->host, *path, FIRST_BLOCK_BYTE, SIM_DAMAGE_FLIP_BIT))
			sim_tally(stage->run->sim, "fault: damaged file");
	}
	stage_require(stage, "fault: damaged file");
	stage_start(stage, victim);
}

static void
tell_damaged_tombstones(struct stage *stage)
{
	rows_create_filled(stage);
	delete_and_damage(stage, stage->nodes[0], true);
	rows_expect_kept(stage, "with a damaged file");
	fiber_sleep(HEALING_TIME);
	stage_require(stage, "repair: damaged range rebuilt");
	rows_expect_kept(stage, "with a healing");
}

const struct story damaged_tombstones_story = {"damaged tombstones", tell_damaged_tombstones};

static void
release_soon(void *censor)
{
	fiber_sleep(WRITE_DELAY);
	censor_release(censor);
}

/* The victim drops its copy, which a lost tombstone might shadow, while the second is on its way.
 */
static void
tell_write_amid_healing(struct stage *stage)
{
	struct machine *victim = stage->nodes[0], *second = stage->nodes[1];
	rows_create(stage, 3, 0, 0);
	delete_and_damage(stage, victim, false);
	censor_add(&stage->censor, victim, second, KIND_WRITES, SIM_MESSAGE_LATE);
	censor_add(&stage->censor, victim, NULL, KIND_WRITES, SIM_MESSAGE_LOST);
	rows_expect(stage, victim, CONSISTENCY_ONE, 0, "with a damaged file");
	sim_spawn(stage->run->client_host, release_soon, &stage->censor);
	rows_insert_old(stage, victim, CONSISTENCY_QUORUM, stage->kept);
	fiber_sleep(HEALING_TIME);
	stage_require(stage, "repair: damaged range rebuilt");
	stage_stop(stage, second);
	rows_expect(stage, victim, CONSISTENCY_QUORUM, stage->kept, "by a healing");
}

const struct story write_amid_healing_story = {"write amid healing", tell_write_amid_healing,
					       .nodes = 3, .never_repairs = true};

static void
tell_unanswered_healing(struct stage *stage)
{
	struct machine *victim = stage->nodes[0];
	rows_create_filled(stage);
	delete_and_damage(stage, victim, false);
	censor_add(&stage->censor, victim, stage->nodes[1], VERB_REPAIR_ON_REQUEST,
		   SIM_MESSAGE_LOST);
	rows_expect_kept(stage, "with a damaged file");
	fiber_sleep(HEALING_TIME);
	stage_require(stage, "fault: lost message");
	censor_lift(&stage->censor);
	fiber_sleep(SECOND_HEALING_TIME);
	if (rows_try(stage, victim, CONSISTENCY_ALL, "SELECT k FROM ks.t") != OUTCOME_DONE)
		fail(stage->run, "%s: node %u does not heal", stage->name, victim->number);
	rows_expect_kept(stage, "with a healing");
}

const struct story unanswered_healing_story = {"unanswered healing", tell_unanswered_healing,
					       .never_repairs = true};
