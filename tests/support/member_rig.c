#include "support/member_rig.h"

#include <stdio.h>

#include "schema/change.h"

static struct rig_member *
member_of(struct cluster_listener *listener)
{
	return container_of(listener, struct rig_member, listener);
}

static void
count_schema_event(struct cluster_listener *listener,
		   __attribute__((unused)) const struct schema_difference *difference)
{
	member_of(listener)->schema_events++;
}

static void
count_member_event(struct cluster_listener *listener, enum member_event event,
		   __attribute__((unused)) node_id node)
{
	member_of(listener)->member_events[event]++;
}

static uint64_t
claim_bytes(struct cluster_listener *listener, __attribute__((unused)) const struct table *table)
{
	return member_of(listener)->stored_bytes;
}

static void
claim_progress(struct cluster_listener *listener, struct copy_progress *sum)
{
	sum->is_unfinished |= member_of(listener)->is_copying;
}

void
rig_add(struct rig_member *member, struct sim *sim, unsigned shards, const struct rig_member *seed)
{
	*member = (struct rig_member){sim_add_host(sim, shards)};
	member->config = (struct cluster_config){
		.directory = "/metadata",
		.listen = address_with_port(sim_host_address(member->host), 7000),
		.native_port = 9042,
		.seeds = &member->seed,
		.seed_count = seed != NULL,
		.num_tokens = 4,
		.log_entries_kept = 4,
	};
	if (seed != NULL)
		member->seed = seed->config.listen;
}

static struct error *
open_and_join(struct rig_member *member, struct arena *arena)
{
	TRY(cluster_open(arena, &member->config, member->shards));
	member->is_open = true;
	TRY(cluster_join(member->shards[0], arena));
	member->listener = (struct cluster_listener){.on_schema = count_schema_event,
						     .on_member = count_member_event,
						     .stored_bytes = claim_bytes,
						     .copy_progress = claim_progress};
	cluster_listen(member->shards[0], &member->listener);
	cluster_announce(member->shards[0]);
	return cluster_enter_ring(member->shards[0], arena);
}

static void
run_member(void *arg)
{
	struct rig_member *member = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = open_and_join(member, &arena);
	snprintf(member->failure, sizeof(member->failure), "%s", error ? error->message : "");
	member->is_ready = error == NULL;
	member->has_started = true;
}

void
rig_launch(struct rig_member *member)
{
	member->is_open = member->has_started = member->is_ready = false;
	sim_spawn(member->host, run_member, member);
}

bool
rig_start(struct rig_member *member)
{
	rig_launch(member);
	assert_true(sim_run_until(sim_of(member->host), &member->has_started, 120 * SECOND));
	if (!member->is_ready)
		rig_stop(member);
	return member->is_ready;
}

static void
close_member(void *arg)
{
	struct rig_member *member = arg;
	cluster_stop(member->shards[0]);
	while (!member->has_started)
		fiber_sleep(MILLISECOND);
	cluster_close(member->shards[0]);
}

void
rig_stop(struct rig_member *member)
{
	if (member->is_open)
		assert_true(sim_call(member->host, close_member, member));
	member->is_open = member->is_ready = false;
}

void
rig_power_cut(struct rig_member *member)
{
	sim_power_cut(member->host);
	member->is_open = member->is_ready = false;
}

static struct error *
decide_keyspace(void *factor, __attribute__((unused)) struct arena *arena,
		__attribute__((unused)) const struct schema *schema, struct buffer *change)
{
	const struct option_entry items[] = {{"class", SIMPLE_STRATEGY},
					     {"replication_factor", factor}};
	schema_put_keyspace(change, "ks", (struct option_map){items, ARRAY_SIZE(items)}, true);
	return NULL;
}

struct error *
rig_put_keyspace(struct cluster *cluster, struct arena *arena, const char *replication_factor)
{
	return cluster_change_schema(cluster, arena, decide_keyspace, (void *)replication_factor);
}

static struct error *
decide_table(void *context, struct arena *arena, const struct schema *schema, struct buffer *change)
{
	const struct table_draft *draft = context;
	if (schema_table(schema, "ks", draft->name) != NULL)
		return error_new(arena, ERROR_ALREADY_EXISTS, "it exists");
	schema_put_table(change, draft);
	return NULL;
}

struct error *
rig_create_table(struct cluster *cluster, struct arena *arena, const char *name, struct uuid *id)
{
	struct table_draft draft = table_draft_describe(arena, "ks", name, "k int key");
	draft.id = *id = random_uuid();
	return cluster_change_schema(cluster, arena, decide_table, &draft);
}
