#include "sim/stories/stories.h"

#include "sim/machine.h"
#include "sim/stories/story.h"

#define SUPERVISION_INTERVAL (50 * MILLISECOND)
#define STORY_TIME_MAX (400 * SECOND)

static const struct story *const stories[] = {
	&hint_story,
	&silence_story,
	&absent_member_story,
	&removed_member_story,
	&batch_story,
	&newcomer_story,
	&proposal_story,
	&late_write_story,
	&late_repair_story,
	&absent_replica_story,
	&view_update_story,
	&former_owner_story,
	&late_view_story,
	&replayed_log_story,
	&lagging_source_story,
	&absent_source_story,
	&read_repair_story,
	&damaged_tombstones_story,
	&write_amid_healing_story,
	&unanswered_healing_story,
	&short_read_story,
	&unseen_proposal_story,
	&unlearned_entry_story,
	&stale_schema_story,
	&silent_source_story,
	&only_source_story,
	&rebuilt_view_story,
};

struct telling {
	const struct story *story;
	struct stage stage;
	bool is_over;
};

static struct machine *
add_machine(struct run *run, const struct story *story, const char *datacenter)
{
	struct machine *machine =
		machine_add(run, pick_among(run, unsigned, 1, 1, 2, 3), datacenter, "rack1");
	struct coordinator_config *config = &machine->config.coordinator;
	config->hinted_handoff_enabled = story->keeps_hints;
	config->auto_repair = !story->never_repairs;
	config->repair_interval_ms = 300 + pick(run, 200);
	config->skips_view_checks = true;
	config->stream_bytes_per_second = 0;
	machine->config.store.log_segment_bytes = STAGE_LOG_BYTES / 4;
	machine->config.store.log_total_bytes = STAGE_LOG_BYTES * machine->shards;
	return machine;
}

static void
cast(struct stage *stage, const struct story *story)
{
	struct run *run = stage->run;
	stage->node_count = story->nodes ?: 2 + (unsigned)pick(run, 2);
	for (unsigned i = 0; i < stage->node_count; i++) {
		uint64_t place = pick(run, i + 1);
		stage->nodes[i] = stage->nodes[place];
		stage->nodes[place] = add_machine(run, story, "dc1");
	}
	if (story->has_outsider)
		stage->outsider = add_machine(run, story, "dc2");
	if (story->has_spare) {
		stage->spare = add_machine(run, story, "dc1");
		stage->spare->state = MACHINE_SPARE;
		stage->spare->config.cluster.seeds = run->addresses;
		stage->spare->config.cluster.seed_count = run->machine_count;
	}
}

static void
tell(void *arg)
{
	struct telling *telling = arg;
	stage_await_rest(&telling->stage);
	telling->story->tell(&telling->stage);
	session_close(&telling->stage.session);
	telling->is_over = true;
}

uint64_t
stories_count(void)
{
	return ARRAY_SIZE(stories);
}

void
stories_play(struct run *run)
{
	const struct story *story = stories[(run->seed - 1) % ARRAY_SIZE(stories)];
	run->sim = sim_new(run->seed);
	if (run->logs)
		sim_show_log(run->sim, LOG_LEVEL_DEBUG);
	trace(run, "the story is: %s", story->name);
	struct telling telling = {story, {run, story->name, {run}}};
	cast(&telling.stage, story);
	run->client_host = sim_add_host(run->sim, 1);
	censor_install(&telling.stage.censor, run);
	run->is_calm = true;

	sim_spawn(run->client_host, tell, &telling);
	while (!sim_run_until(run->sim, &telling.is_over, SUPERVISION_INTERVAL)) {
		if (now(run) > STORY_TIME_MAX)
			fail(run, "%s: the story does not end", story->name);
		machines_supervise(run);
	}
}
