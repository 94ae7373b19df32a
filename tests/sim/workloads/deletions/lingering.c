#include "sim/workloads/deletions/lingering.h"

#include "coordinator/state.h"
#include "replica/epoch.h"
#include "replica/handler.h"
#include "replica/message.h"
#include "replica/shard.h"
#include "row/image.h"
#include "sim/machine.h"

/* Less than a node that has just started waits before it hands off hints. */
#define HOLD_INTERVAL (150 * MILLISECOND)
#define HINT_DELAY (2 * SECOND)
/* For a few rounds of repair and a confirmation. */
#define QUIET_TIME (12 * SECOND)

static void
hold_hints(struct coordinator *coordinator)
{
	for (node_id node = 0; node < coordinator->cluster->state->ring->member_count; node++)
		coordinator_peer(coordinator, node)->next_handoff = deadline_after(HINT_DELAY);
}

static void
hold_batches(struct coordinator *coordinator)
{
	list_for_each(link, &coordinator->replica->batches.open)
		container_of(link, struct logged_batch, link)->tried_at = clock_monotonic_ns();
}

/* As when it has a long backlog. It does not yield, so the node cannot stop under it. */
static void
hold_back(void *arg)
{
	const struct lingering *lingering = arg;
	const struct machine *machine = lingering->sluggard;
	if (machine->state > MACHINE_SERVING || machine_cluster(machine) == NULL)
		return;
	for (unsigned shard = 0; shard < machine->shards; shard++) {
		struct coordinator *coordinator = machine->node->coordinators[shard];
		if (coordinator != NULL)
			(lingering->holds_hints ? hold_hints : hold_batches)(coordinator);
	}
}

/* Until the others have had time to purge all that they think they may. */
static void
keep_backlog(void *arg)
{
	const struct lingering *lingering = arg;
	struct run *run = lingering->run;
	fiber_sleep(pick_scaled(run, 20 * SECOND, 4));
	for (uint64_t end = NEVER; now(run) < end; fiber_sleep(HOLD_INTERVAL)) {
		if (end == NEVER && run->has_settled)
			end = now(run) + QUIET_TIME;
		if (lingering->sluggard->state == MACHINE_STARTING ||
		    lingering->sluggard->state == MACHINE_SERVING)
			sim_spawn(lingering->sluggard->host, hold_back, arg);
	}
	sim_tally(run->sim, "fault: backlog of hints and batches");
	for (unsigned i = 0; i < run->machine_count; i++)
		if (&run->machines[i] != lingering->hoarder)
			visit_begin(&run->machines[i], "deletions", visit_compact, NULL);
}

void
lingering_begin(struct lingering *lingering, struct run *run, struct machine *hoarder)
{
	*lingering = (struct lingering){run, hoarder};
	if (run->machine_count == 1 || chance(run, 3))
		return;
	do
		lingering->sluggard = &run->machines[pick(run, run->machine_count)];
	while (!machine_is_in_use(lingering->sluggard));
	lingering->holds_hints =
		lingering->sluggard->config.coordinator.hinted_handoff_enabled && !chance(run, 3);
	sim_spawn(run->client_host, keep_backlog, lingering);
}

static struct error *
leave_echo(void *context, struct arena *arena, struct replica *replica, const struct table *table)
{
	struct lingering *lingering = context;
	struct run *run = lingering->run;
	SCOPED(work_end) struct work work;
	work_begin(replica, &work);
	uint8_t start[sizeof(uint64_t)];
	store_be64(start, pick(run, UINT64_MAX));
	struct read_command command = {table->id,
				       table->generation,
				       .keys = {slice_of(start, sizeof(start))},
				       .ranges = &POSITION_RANGE_ALL,
				       .range_count = 1,
				       .row_limit = 1,
				       .partition_row_limit = 1,
				       .byte_limit = READ_NO_LIMIT};
	struct read_result found;
	TRY(store_read(replica->store, arena, &command, &found));
	struct image_reader image = image_reader_of(found.image);
	if (!image_next_partition(&image))
		return NULL;
	command.partition = image.partition;
	command.row_limit = command.partition_row_limit = READ_NO_LIMIT;
	TRY(store_read(replica->store, arena, &command, &found));
	if (found.image.len == 0)
		return NULL;

	struct mutation rows = mutation_of_image(&run->arena, table, found.image);
	struct slice message = message_of_mutations(&run->arena, &rows, 1);
	/* An echo goes to the store as it is, which a former owner would refuse. */
	if (run->changes_ring || chance(run, 2))
		return batch_log_store(&replica->batches, arena,
				       arena_copy(arena, slice_of(start, sizeof(start))),
				       slice_skip(message, 1), replica_timestamp(replica),
				       replica->cluster->epoch);
	vec_push(&run->arena, &lingering->echoes,
		 (struct echo){replica->cluster->self, rows.partition, message,
			       replica->cluster->epoch});
	return NULL;
}

static struct error *
hear_echoes(void *context, struct arena *arena, struct replica *replica,
	    __attribute__((unused)) const struct table *table)
{
	const struct lingering *lingering = context;
	vec_for_each(echo, &lingering->echoes) {
		struct buffer reply = buffer_in(arena);
		if (echo->node == replica->cluster->self &&
		    replica_owns(replica, echo->partition) &&
		    replica_handle(replica, arena, echo->node, echo->epoch, echo->message,
				   &reply) != NULL)
			sim_tally(lingering->run->sim,
				  "checked: a write that comes after the purge");
	}
	return NULL;
}

void
lingering_add(struct lingering *lingering, struct machine *machine)
{
	bool to_sluggard = lingering->sluggard != NULL && chance(lingering->run, 2);
	visit_begin(to_sluggard ? lingering->sluggard : machine, "deletions", leave_echo,
		    lingering);
}

void
lingering_finish(struct lingering *lingering)
{
	struct run *run = lingering->run;
	for (unsigned i = 0; i < run->machine_count; i++)
		visit(&run->machines[i], "deletions", hear_echoes, lingering);
}
