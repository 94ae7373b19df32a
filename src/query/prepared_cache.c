#include "query/prepared_cache.h"

struct prepared_cache {
	struct hash_map by_id;
	struct list by_age;
	size_t bytes;
	size_t bytes_max;
	uint64_t schema_position; /* Every plan is valid under this schema. */
};

static struct slice
plan_id(const struct plan *plan)
{
	return slice_of(plan->prepared.id, sizeof(plan->prepared.id));
}

static bool
plan_is_valid(const struct plan *plan, const struct schema *schema)
{
	for (size_t i = 0; i < plan->table_count; i++) {
		const struct table *table = plan->tables[i];
		if (!table->is_system && schema_table_by_id(schema, table->id) != table)
			return false;
	}
	return true;
}

struct prepared_cache *
prepared_cache_new(size_t memory_bytes)
{
	struct prepared_cache *cache = xcalloc(1, sizeof(*cache));
	list_init(&cache->by_age);
	cache->bytes_max = memory_bytes;
	return cache;
}

static void
evict(struct prepared_cache *cache, struct plan *plan)
{
	hash_map_remove(&cache->by_id, plan_id(plan));
	list_remove(&plan->link);
	cache->bytes -= plan->arena.bytes_held;
	plan_unref(plan);
}

void
prepared_cache_free(struct prepared_cache *cache)
{
	list_for_each_safe(link, &cache->by_age)
		evict(cache, container_of(link, struct plan, link));
	hash_map_free(&cache->by_id);
	free(cache);
}

static NOINLINE void
evict_outdated(struct prepared_cache *cache, const struct schema *schema)
{
	list_for_each_safe(link, &cache->by_age) {
		struct plan *plan = container_of(link, struct plan, link);
		if (!plan_is_valid(plan, schema))
			evict(cache, plan);
	}
	cache->schema_position = schema->position;
}

struct plan *
prepared_cache_get(struct prepared_cache *cache, const struct schema *schema, struct slice id)
{
	if (unlikely(cache->schema_position != schema->position))
		evict_outdated(cache, schema);
	struct plan *plan = hash_map_get(&cache->by_id, id);
	if (likely(plan != NULL))
		plan->recently_used = true;
	return plan;
}

/* Oldest first, but a plan that was used since its last turn goes to the back instead. */
static void
make_room(struct prepared_cache *cache, size_t bytes)
{
	while (cache->bytes + bytes > cache->bytes_max) {
		struct plan *oldest = container_of(cache->by_age.next, struct plan, link);
		if (!oldest->recently_used) {
			evict(cache, oldest);
			continue;
		}
		oldest->recently_used = false;
		list_remove(&oldest->link);
		list_push_back(&cache->by_age, &oldest->link);
	}
}

struct error *
prepared_cache_put(struct prepared_cache *cache, struct arena *arena, const struct schema *schema,
		   struct plan *plan)
{
	size_t bytes = plan->arena.bytes_held;
	if (bytes > cache->bytes_max)
		return error_invalid(arena,
				     "Prepared statement of size %zu bytes is larger than allowed "
				     "maximum of %zu bytes. Pass long values as bind markers",
				     bytes, cache->bytes_max);
	if (prepared_cache_get(cache, schema, plan_id(plan)) != NULL)
		return NULL;
	make_room(cache, bytes);
	plan->references++;
	hash_map_put(&cache->by_id, plan_id(plan), plan);
	list_push_back(&cache->by_age, &plan->link);
	cache->bytes += bytes;
	return NULL;
}

void
prepared_cache_for_each(const struct prepared_cache *cache,
			void (*visit)(void *context, struct slice id, const char *keyspace,
				      struct slice text),
			void *context)
{
	list_for_each(link, &cache->by_age) {
		const struct plan *plan = container_of(link, struct plan, link);
		visit(context, plan_id(plan), plan->keyspace, plan->text);
	}
}
