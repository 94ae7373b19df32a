/* Racing CREATE TABLEs while nodes join, lose power and are cut off, against a plain model. */
#include "support/member_rig.h"

enum {
	MEMBERS = 5,
	TABLES = 200,
	POSITIONS_MAX = 1024,
	STEPS = 14,
};

struct client {
	struct model *model;
	struct rig_member *member;
	bool is_running;
};

struct model {
	struct sim *sim;
	struct rig_member members[MEMBERS];
	struct client clients[MEMBERS];
	bool is_ending;

	size_t next_table;
	struct uuid created[TABLES];	     /* The id that was acknowledged, or zeros. */
	struct uuid refused[TABLES];	     /* The last that was told the table exists. */
	struct uuid versions[POSITIONS_MAX]; /* As the first node to reach a position had it. */
	size_t acknowledged;
};

static bool
is_set(struct uuid uuid)
{
	return !uuid_equal(uuid, (struct uuid){0});
}

static void
check_history(struct model *model, const struct cluster_state *state)
{
	assert_true(state->position < POSITIONS_MAX);
	struct uuid *version = &model->versions[state->position];
	if (!is_set(*version))
		*version = state->schema->version;
	assert_true(uuid_equal(*version, state->schema->version));
}

static void
create_one_table(void *arg)
{
	struct client *client = arg;
	struct model *model = client->model;
	struct cluster *cluster = client->member->shards[core_index()];
	SCOPED(arena_free) struct arena arena = {0};
	size_t number = MIN(model->next_table, TABLES - 1U);
	struct uuid id;
	struct error *error =
		rig_create_table(cluster, &arena, arena_printf(&arena, "t%zu", number), &id);
	check_history(model, cluster->state);
	if (error == NULL) {
		assert_false(is_set(model->created[number]));
		model->created[number] = id;
		model->acknowledged++;
	} else if (error->code == ERROR_ALREADY_EXISTS) {
		model->refused[number] = id;
	} else {
		return;
	}
	model->next_table = MAX(model->next_table, number + 1);
}

/* Clients act on the same beat, so that they collide. */
static void
run_client(void *arg)
{
	struct client *client = arg;
	const uint64_t beat = 400 * MILLISECOND;
	while (!client->model->is_ending) {
		if (client->member->is_ready)
			core_call((unsigned)random_below(core_count()), create_one_table, client);
		fiber_sleep(beat - sim_now(client->model->sim) % beat);
	}
	client->is_running = false;
}

static void
launch(struct model *model, size_t index)
{
	if (!model->members[index].is_ready)
		rig_launch(&model->members[index]);
	model->clients[index] = (struct client){model, &model->members[index], true};
	sim_spawn(model->members[index].host, run_client, &model->clients[index]);
}

static void
restart(struct model *model, size_t index)
{
	rig_power_cut(&model->members[index]);
	launch(model, index);
}

/* Two neighbours against the rest. */
static void
split(struct model *model, size_t first)
{
	for (size_t i = 0; i < MEMBERS; i++)
		for (size_t j = 0; j < MEMBERS; j++)
			if ((i < 2) != (j < 2))
				sim_net_block(model->members[(first + i) % MEMBERS].host,
					      model->members[(first + j) % MEMBERS].host, true);
}

static void
disturb(struct model *model)
{
	struct prng *prng = sim_prng(model->sim);
	size_t index = prng_below(prng, MEMBERS);
	struct sim_host *host = model->members[index].host;
	struct sim_host *other =
		model->members[(index + 1 + prng_below(prng, MEMBERS - 1)) % MEMBERS].host;
	switch (prng_below(prng, 10)) {
	case 0:
		for (size_t i = 0; i < MEMBERS; i++)
			restart(model, i);
		break;
	case 1:
	case 2:
		restart(model, index);
		break;
	case 3:
		sim_net_block(host, other, true);
		break;
	case 4:
		sim_net_delay(host, other, 50 * MILLISECOND);
		break;
	case 5:
		sim_net_reset(host, other);
		break;
	case 6:
		sim_disk_fail_once(host, SIM_DISK_WRITE | SIM_DISK_SYNC, prng_below(prng, 6), EIO);
		break;
	case 7:
		split(model, index);
		break;
	default:
		sim_net_heal(model->sim);
	}
}

static void
create_keyspace(void *arg)
{
	SCOPED(arena_free) struct arena arena = {0};
	assert_ok(rig_put_keyspace(((struct rig_member *)arg)->shards[0], &arena, "3"));
}

static bool
has_settled(struct model *model)
{
	bool is_settled = true;
	for (size_t i = 0; i < MEMBERS; i++) {
		const struct rig_member *member = &model->members[i];
		if (member->has_started && !member->is_ready)
			restart(model, i);
		is_settled = is_settled && member->is_ready && !model->clients[i].is_running &&
			     member->shards[0]->state->position ==
				     model->members[0].shards[0]->state->position;
	}
	return is_settled;
}

static void
check_outcome(struct model *model, const struct cluster_state *state)
{
	SCOPED(arena_free) struct arena arena = {0};
	check_history(model, state);
	assert_int_equal(state->ring->token_count, MEMBERS * 4);
	for (size_t i = 0; i < model->next_table; i++) {
		const struct table *table =
			schema_table(state->schema, "ks", arena_printf(&arena, "t%zu", i));
		assert_non_null(table);
		assert_true(!is_set(model->created[i]) || uuid_equal(table->id, model->created[i]));
		assert_false(uuid_equal(table->id, model->refused[i]));
	}
}

static void
run_seed(struct model *model)
{
	for (size_t i = 0; i < MEMBERS; i++)
		rig_add(&model->members[i], model->sim, 1 + i % 2, i ? &model->members[0] : NULL);
	assert_true(rig_start(&model->members[0]));
	assert_true(sim_call(model->members[0].host, create_keyspace, &model->members[0]));
	for (size_t i = 0; i < MEMBERS; i++)
		launch(model, i);
	/* Faults come just after a beat, while proposals are in flight. */
	for (int step = 0; step < STEPS; step++) {
		uint64_t beat = 400 * MILLISECOND;
		sim_run_for(model->sim, beat - sim_now(model->sim) % beat +
						prng_below(sim_prng(model->sim), 12 * MILLISECOND));
		disturb(model);
	}
	model->is_ending = true;
	sim_net_heal(model->sim);
	for (int seconds = 0; !has_settled(model); seconds++) {
		assert_true(seconds < 90);
		sim_run_for(model->sim, SECOND);
	}
	for (size_t i = 0; i < MEMBERS; i++)
		check_outcome(model, model->members[i].shards[i % 2]->state);
	for (size_t i = 0; i < MEMBERS; i++)
		rig_stop(&model->members[i]);
}

TEST(every_node_has_one_history_with_all_that_was_acknowledged)
{
	const char *paths[] = {"metadata log: lost a race",
			       "metadata log: finished an earlier proposal",
			       "metadata log: snapshot sent", "messaging: receiver catches up"};
	uint64_t visits[ARRAY_SIZE(paths)] = {0}, acknowledged = 0;
	const char *setting = getenv("MANTO_TEST_SEEDS");
	uint64_t seeds = setting ? strtoull(setting, NULL, 10) : 16;
	for (uint64_t seed = 0; seed < seeds; seed++) {
		struct model *model = xcalloc(1, sizeof(*model));
		model->sim = simulation_begin(seed);
		run_seed(model);
		for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
			visits[i] += sim_count(model->sim, paths[i]);
		acknowledged += model->acknowledged;
		simulation_end(model->sim);
		free(model);
	}
	assert_true(acknowledged > 4 * seeds);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (visits[i] == 0)
			fail_msg("never reached: %s", paths[i]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_node_has_one_history_with_all_that_was_acknowledged),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
