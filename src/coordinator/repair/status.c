/* status.c: how old each table's last repair is, and who holds back its purging. */
#include "coordinator/repair/records.h"

struct shard_status {
	bool is_current;
	int64_t repaired_at_us;
	struct hold_up hold_up;
};

struct survey {
	struct coordinator *const *shards;
	VEC(struct uuid) tables;
	struct shard_status *found; /* Of the shard that is being asked, for each table. */
};

static struct shard_status
status_of(const struct repair *repair, const struct table *table)
{
	struct shard_status status = {true, clock_wall_us(), {NO_NODE}};
	if (table == NULL)
		return status;
	const struct record *record = record_find(repair, table);
	status.is_current = record != NULL
				    ? record_is_current(repair, record)
				    : store_arrivals(repair->replica->store, table).latest == 0;
	if (!status.is_current)
		status.repaired_at_us = record != NULL ? record->repaired_at_us : 0;
	if (record != NULL && record->failed != NO_NODE && !status.is_current)
		status.hold_up = (struct hold_up){record->failed, "it fails to answer repair"};
	else if (record != NULL)
		status.hold_up = record->hold_up;
	return status;
}

static void
survey_shard(void *arg)
{
	struct survey *survey = arg;
	const struct repair *repair = survey->shards[core_index()]->repair;
	for (size_t i = 0; i < survey->tables.count; i++)
		survey->found[i] = status_of(repair, schema_table_by_id(repair->replica->schema,
									survey->tables.items[i]));
}

/* What holds back every table. */
static struct hold_up
common_hold_up(const struct repair *repair)
{
	const struct ring *ring = repair->cluster->state->ring;
	for (size_t i = 0; i < ring->member_count; i++)
		if (ring->members[i].state != MEMBER_REMOVED && !repair->cluster->peers[i].alive)
			return (struct hold_up){(int)i, "it is down"};
	return repair->hold_up;
}

static void
note_holder(struct repair_status *status, struct arena *arena, const struct hold_up *hold_up)
{
	if (status->holder == NO_NODE && hold_up->node != NO_NODE) {
		status->holder = hold_up->node;
		status->reason = arena_strdup(arena, hold_up->reason);
	}
}

repair_status_vec
repair_status(struct coordinator *coordinator, struct arena *arena)
{
	const struct schema *schema = coordinator->replica->schema;
	struct hold_up common = common_hold_up(coordinator->repair);
	struct survey survey = {coordinator->shards};
	repair_status_vec all = {0};
	for (size_t i = 0; i < schema->table_count; i++) {
		const struct table *table = schema->tables[i];
		if (keyspace_is_system(table->keyspace))
			continue;
		vec_push(arena, &survey.tables, table->id);
		vec_push(arena, &all,
			 (struct repair_status){arena_strdup(arena, table->keyspace),
						arena_strdup(arena, table->name), true, INT64_MAX,
						NO_NODE});
		note_holder(&all.items[all.count - 1], arena, &common);
	}

	survey.found = arena_array(arena, struct shard_status, all.count);
	for (unsigned shard = 0; shard < core_count(); shard++) {
		core_call(shard, survey_shard, &survey);
		for (size_t i = 0; i < all.count; i++) {
			struct repair_status *status = &all.items[i];
			status->is_current &= survey.found[i].is_current;
			status->repaired_at_us =
				MIN(status->repaired_at_us, survey.found[i].repaired_at_us);
			note_holder(status, arena, &survey.found[i].hold_up);
		}
	}
	return all;
}
