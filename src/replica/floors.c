#include "replica/floors.h"

#include <errno.h>

#include "base/text_codec.h"
#include "replica/sealed_file.h"

#define AWAIT_TIMEOUT SECOND
#define CATCH_UP_TIMEOUT (10 * SECOND)

void
floors_write(struct buffer *out, const struct floors *floors)
{
	buffer_put_varint(out, floors->epochs.count);
	vec_for_each(epoch, &floors->epochs)
		buffer_put_varint(out, *epoch);
	buffer_put_varint(out, floors->tables.count);
	vec_for_each(floor, &floors->tables) {
		buffer_put_uuid(out, floor->table);
		buffer_put_varint(out, (uint64_t)floor->closed);
		buffer_put_varint(out, (uint64_t)floor->settled);
	}
}

struct floors
floors_read(struct reader *in, struct arena *arena)
{
	struct floors floors = {0};
	for (size_t left = reader_count(in); left > 0; left--)
		vec_push(arena, &floors.epochs, reader_varint(in));
	for (size_t left = reader_count(in); left > 0; left--) {
		struct table_floor floor = {reader_uuid(in)};
		floor.closed = (int64_t)(reader_varint(in) & INT64_MAX / 2);
		floor.settled = (int64_t)(reader_varint(in) & INT64_MAX / 2);
		vec_push(arena, &floors.tables, floor);
	}
	return floors;
}

static bool
merge_table(struct arena *arena, struct floors *into, const struct table_floor *other)
{
	vec_for_each(floor, &into->tables) {
		if (!uuid_equal(floor->table, other->table))
			continue;
		bool rises = other->closed > floor->closed || other->settled > floor->settled;
		floor->closed = MAX(floor->closed, other->closed);
		floor->settled = MAX(floor->settled, other->settled);
		return rises;
	}
	vec_push(arena, &into->tables, *other);
	return true;
}

bool
floors_merge(struct arena *arena, struct floors *into, const struct floors *other)
{
	bool rises = false;
	while (into->epochs.count < other->epochs.count)
		vec_push(arena, &into->epochs, 0);
	for (size_t i = 0; i < other->epochs.count; i++) {
		rises |= other->epochs.items[i] > into->epochs.items[i];
		into->epochs.items[i] = MAX(into->epochs.items[i], other->epochs.items[i]);
	}
	vec_for_each(floor, &other->tables)
		rises |= merge_table(arena, into, floor);
	return rises;
}

struct floors
floors_collect(const struct replica *replica, struct arena *arena)
{
	struct floors floors = {0};
	vec_for_each(epoch, &replica->epoch_floors)
		vec_push(arena, &floors.epochs, *epoch);
	for (size_t i = 0; i < replica->schema->table_count; i++) {
		const struct replica_table *table = &replica->tables[i];
		if (table->ballots.closed > 0)
			vec_push(arena, &floors.tables,
				 (struct table_floor){table->table->id, table->ballots.closed,
						      table->ballots.settled});
	}
	return floors;
}

/* @floors are at least this shard's. */
static void
take_up(struct replica *replica, const struct floors *floors)
{
	replica->epoch_floors.count = 0;
	vec_for_each(epoch, &floors->epochs)
		vec_push(NULL, &replica->epoch_floors, *epoch);
	bool settles = false;
	vec_for_each(floor, &floors->tables) {
		struct ballots *ballots = replica_ballots(replica, floor->table);
		if (ballots == NULL)
			continue;
		settles |= floor->settled > ballots->settled;
		ballots->closed = MAX(ballots->closed, floor->closed);
		ballots->settled = MAX(ballots->settled, floor->settled);
	}
	if (settles)
		replica_renew_tables(replica);
	event_set(&replica->floors_known);
}

static const char *
path_of(const struct replica *replica, struct arena *arena)
{
	return arena_printf(arena, "%s/floors", replica->cluster->config->directory);
}

struct error *
floors_load(struct replica *replica, struct arena *arena)
{
	struct slice body;
	struct error *error = sealed_file_read(arena, path_of(replica, arena), &body);
	if (error != NULL && error->os_error == EBADMSG) {
		if (core_index() == 0)
			log_warn("%s; asking the other nodes for what it held", error->message);
		return NULL;
	}
	TRY(error);
	/* No floor rises without every member, and the founder has always been one. */
	if (slice_is_null(body) && replica->cluster->self != 0)
		return NULL;
	struct reader in = reader_of(body);
	struct floors floors = floors_read(&in, arena);
	take_up(replica, &floors);
	return NULL;
}

struct raising {
	struct replica *const *shards;
	uint64_t position;
	struct floors floors;
};

static struct error *
raise_on_shard(void *arg, struct arena *arena)
{
	const struct raising *raising = arg;
	struct replica *replica = raising->shards[core_index()];
	TRY(cluster_wait_for(replica->cluster, arena, raising->position,
			     deadline_after(CATCH_UP_TIMEOUT)));
	take_up(replica, &raising->floors);
	return NULL;
}

struct error *
floors_raise(struct replica *replica, struct arena *arena, const struct floors *floors)
{
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&replica->raising_floors);
	struct raising raising = {replica->shards, replica->cluster->state->position,
				  floors_collect(replica, arena)};
	if (floors_merge(arena, &raising.floors, floors) || !replica->floors_known.is_set) {
		struct buffer body = buffer_in(arena);
		floors_write(&body, &raising.floors);
		TRY(sealed_file_write(arena, path_of(replica, arena), buffer_slice(&body)));
	}
	return core_try_all(arena, raise_on_shard, &raising);
}

struct error *
floors_await(struct replica *replica, struct arena *arena)
{
	if (likely(replica->floors_known.is_set) ||
	    event_wait_until(&replica->floors_known, deadline_after(AWAIT_TIMEOUT)))
		return NULL;
	return error_os(arena, ECONNREFUSED, "this node has yet to learn the cluster's floors");
}
