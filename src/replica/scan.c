/*
 * The ring passes through every shard thousands of times. A full table fills a page within one of
 * those stretches, and a nearly empty one must not be asked for each. So a scan reads a window of
 * the ring from all the shards in it, starting with one stretch and widening by what it has found.
 */
#include "replica/scan.h"

#include "replica/parallel.h"
#include "replica/read_parts.h"
#include "replica/shard.h"

#define WINDOW_GROWTH_MAX 16.0

struct window {
	struct replica *replica;
	struct read_command command;
	unsigned first_shard; /* The others follow it, round and round. */
	struct read_result *parts;
};

static struct slice
stretch_end(const struct replica *replica, struct arena *arena, struct slice key)
{
	return partition_shard_end(replica->cluster->partitioner, arena, key, core_count());
}

static size_t
shards_in(const struct replica *replica, struct arena *arena, struct key_range keys)
{
	size_t count = 1;
	for (struct slice key = keys.start; count < core_count(); count++) {
		key = stretch_end(replica, arena, key);
		if (slice_is_null(key) ||
		    (!slice_is_null(keys.end) && slice_compare(key, keys.end) >= 0))
			break;
	}
	return count;
}

static struct error *
read_shard(void *context, struct arena *arena, size_t index)
{
	struct window *window = context;
	return replica_read_on(window->replica, (window->first_shard + index) % core_count(), arena,
			       &window->command, &window->parts[index]);
}

static struct error *
read_window(struct replica *replica, struct arena *arena, const struct table *table,
	    struct read_command command, struct read_result *result)
{
	size_t count = shards_in(replica, arena, command.keys);
	struct window window = {replica, command, replica_shard_of(replica, command.keys.start),
				arena_array(arena, struct read_result, count)};
	TRY(parallel_run(replica, arena, count, read_shard, &window));

	size_t kept = 0;
	for (size_t i = 0; i < count; i++)
		if (window.parts[i].image.len > 0 || window.parts[i].more)
			window.parts[kept++] = window.parts[i];
	if (kept > 1)
		return read_parts_merge(arena, table, &command, window.parts, kept, result);
	*result = window.parts[0];
	return NULL;
}

/* The end of a window from @start that is @width key prefixes wide, or one stretch if more. */
static struct slice
window_end(const struct replica *replica, struct arena *arena, struct slice start, double width)
{
	struct slice least = stretch_end(replica, arena, start);
	uint64_t end;
	if (slice_is_null(least) || width >= 0x1p64 ||
	    __builtin_add_overflow(key_prefix(start), (uint64_t)width, &end))
		return SLICE_NULL;
	if (end <= key_prefix(least))
		return least;
	size_t size = MAX(partitioner_prefix_size(replica->cluster->partitioner), sizeof(end));
	uint8_t *key = arena_calloc(arena, size, 1);
	store_be64(key, end);
	return slice_of(key, size);
}

struct error *
replica_scan(struct replica *replica, struct arena *arena, const struct table *table,
	     const struct read_command *command, struct read_result *result)
{
	if (core_count() == 1)
		return store_read(replica->store, arena, command, result);

	struct read_chain chain = read_chain_begin(arena, command);
	uint64_t origin = key_prefix(chain.rest.keys.start);
	uint64_t placement_position = replica->cluster->state->placement_position;
	for (double width = 0;;) {
		struct slice end = window_end(replica, arena, chain.rest.keys.start, width);
		struct read_result part;
		TRY(read_window(replica, arena, table, read_chain_step(&chain, end), &part));
		/* The range may have been deleted here since. */
		if (unlikely(replica->cluster->state->placement_position != placement_position))
			return error_stale_placement(arena);
		if (read_chain_add(&chain, &part, end))
			break;
		width = (double)(key_prefix(end) - origin) *
			read_chain_growth(&chain, WINDOW_GROWTH_MAX);
	}
	*result = chain.result;
	return NULL;
}
