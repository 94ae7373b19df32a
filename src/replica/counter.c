#include "replica/counter.h"

#include "replica/message.h"
#include "replica/shard.h"

/** Only this shard advances it, so the next increment need not wait for the last one's sync. */
struct own_share {
	struct cached_key key;
	uint64_t clock;
	int64_t total;
};

struct increment {
	struct slice position;
	struct slice original_key;
	struct cell cell;
	struct cached_key *share;
	struct slice writer;
};

typedef VEC(struct increment) increment_vec;

void
counter_cache_init(struct key_cache *cache)
{
	key_cache_init(cache, sizeof(struct own_share));
}

static void
release_shares(increment_vec *increments)
{
	vec_for_each(increment, increments)
		key_cache_release(&increment->share);
}

static struct error *
list_increments(struct arena *arena, const struct mutation *mutation, increment_vec *increments)
{
	struct image_reader image = image_reader_of(mutation->image);
	image_next_partition(&image);
	for (struct fragment fragment; image_next_fragment(&image, &fragment);) {
		if (position_is_bound(fragment.position))
			return message_malformed(arena);
		struct row_reader row;
		row_reader_open(&row, fragment.body);
		for (struct cell cell; row_reader_next(&row, &cell);) {
			if (cell.kind != CELL_VALUE || cell.value.len != sizeof(int64_t))
				return message_malformed(arena);
			vec_push(arena, increments,
				 (struct increment){fragment.position, row.header.original_key,
						    cell});
		}
	}
	return NULL;
}

/*
 * A node that is given a range may not get back the last total that it wrote there before it lost
 * it, and would overwrite that with a lower one. So each transition that gives it one renames it.
 * So does each generation of a table, since a restore brings back the shares of another.
 */
static struct slice
writer_id(const struct cluster *cluster, struct arena *arena, const struct mutation *mutation)
{
	struct uuid *id = arena_new(arena, struct uuid);
	*id = cluster_member(cluster, cluster->self)->host_id;
	store_le64(id->bytes, load_le64(id->bytes) ^ cluster->state->acquisitions[cluster->self]);
	store_le64(id->bytes + 8, load_le64(id->bytes + 8) ^ load_le64(mutation->table.bytes) ^
					  mutation->generation);
	return uuid_slice(id);
}

static struct slice
share_key(struct arena *arena, const struct mutation *mutation, const struct increment *increment)
{
	struct buffer key = buffer_in(arena);
	buffer_put(&key, uuid_slice(&mutation->table));
	buffer_put(&key, increment->writer);
	buffer_put_varint(&key, mutation->generation);
	buffer_put_varint(&key, increment->cell.column);
	buffer_put_sized(&key, mutation->partition);
	buffer_put(&key, increment->position);
	return buffer_slice(&key);
}

/* The stored row at @position, deleted shares included. */
static struct error *
read_row(struct replica *replica, struct arena *arena, const struct mutation *mutation,
	 struct slice position, struct slice *body)
{
	bool is_static = position_kind(position) == POSITION_STATIC;
	struct position_range range = {position_with_kind(arena, position, POSITION_BEFORE),
				       position_with_kind(arena, position, POSITION_AFTER)};
	struct read_command command = {.table = mutation->table,
				       .generation = mutation->generation,
				       .partition = mutation->partition,
				       .ranges = &range,
				       .range_count = !is_static,
				       .with_static_row = is_static,
				       .static_row_alone = is_static,
				       .with_tombstones = true,
				       .row_limit = READ_NO_LIMIT,
				       .partition_row_limit = READ_NO_LIMIT,
				       .byte_limit = READ_NO_LIMIT};
	struct read_result result;
	TRY(store_read(replica->store, arena, &command, &result));
	*body = SLICE_EMPTY;
	struct image_reader image = image_reader_of(result.image);
	image_next_partition(&image);
	for (struct fragment fragment; image_next_fragment(&image, &fragment);)
		if (slice_equal(fragment.position, position))
			*body = fragment.body;
	return NULL;
}

static struct error *
load_share(struct replica *replica, struct arena *arena, const struct mutation *mutation,
	   const struct increment *increment)
{
	struct own_share *share = container_of(increment->share, struct own_share, key);
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&share->key.lock);
	if (share->key.loaded)
		return NULL;
	struct slice body;
	TRY(read_row(replica, arena, mutation, increment->position, &body));
	struct row_reader row;
	row_reader_open(&row, body);
	for (struct cell cell; row_reader_next(&row, &cell);) {
		if (cell.column == increment->cell.column && cell.kind == CELL_COUNTER &&
		    slice_equal(cell.path, increment->writer)) {
			struct counter_share stored = counter_share_decode(cell.value);
			share->clock = stored.clock;
			share->total = stored.total;
		}
	}
	share->key.loaded = true;
	return NULL;
}

static struct cell
advance_share(struct arena *arena, const struct increment *increment)
{
	struct own_share *share = container_of(increment->share, struct own_share, key);
	/* A clock that follows the time also passes those of writes lost in a crash. */
	share->clock = MAX(share->clock + 1, (uint64_t)clock_wall_us());
	share->total = (int64_t)((uint64_t)share->total + load_be64(increment->cell.value.ptr));
	return (struct cell){
		.column = increment->cell.column,
		.kind = CELL_COUNTER,
		.timestamp = increment->cell.timestamp,
		.path = increment->writer,
		.value = counter_share_encode(arena,
					      (struct counter_share){share->clock, share->total}),
	};
}

struct error *
counter_increment(struct replica *replica, struct arena *arena, const struct mutation *mutation,
		  struct mutation *shares)
{
	SCOPED(release_shares) increment_vec increments = {0};
	TRY(list_increments(arena, mutation, &increments));
	struct slice writer = writer_id(replica->cluster, arena, mutation);
	vec_for_each(increment, &increments) {
		increment->writer = writer;
		increment->share = key_cache_acquire(&replica->counter_shares,
						     share_key(arena, mutation, increment));
		if (!increment->share->loaded)
			TRY(load_share(replica, arena, mutation, increment));
	}

	const struct replica_table *table = replica_find_table(replica, mutation->table);
	if (table == NULL || table->table->generation != mutation->generation) {
		RARE_PATH("counter: table dropped or truncated");
		*shares = (struct mutation){.bytes = SLICE_EMPTY};
		return table == NULL ? replica_table_gone(arena) : NULL;
	}
	struct mutation_builder builder = mutation_begin(arena, table->table, mutation->partition);
	vec_for_each(increment, &increments) {
		struct cell *cell = arena_alloc(arena, sizeof(*cell));
		*cell = advance_share(arena, increment);
		struct row_header header = ROW_HEADER_EMPTY;
		header.original_key = increment->original_key;
		mutation_add_row(&builder, increment->position, &header, cell, 1);
	}
	*shares = mutation_finish(&builder);
	/*
	 * A total that other replicas have and this one forgot would be overwritten by a lower one.
	 * If the write fails the totals keep it: its outcome is unknown, and others may build on
	 * it.
	 */
	struct store_write write = {shares, 1, .always_syncs = true};
	TRY(store_write_begin(replica->store, arena, &write));
	return store_write_wait(replica->store, arena, &write);
}
