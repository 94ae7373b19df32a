/* prepared_cache.h: one shard's prepared statements by id, within a memory limit. */
#pragma once
#include "query/plan.h"

struct prepared_cache *prepared_cache_new(size_t memory_bytes);
void prepared_cache_free(struct prepared_cache *cache);

/** NULL if there is none that is valid under @schema, the current one. Takes no reference. */
struct plan *prepared_cache_get(struct prepared_cache *cache, const struct schema *schema,
				struct slice id);
/** Hold @plan, made under @schema, evicting others if need be. Invalid if it cannot fit. */
MUST_USE struct error *prepared_cache_put(struct prepared_cache *cache, struct arena *arena,
					  const struct schema *schema, struct plan *plan);

/** @visit must not yield. Its keyspace is NULL if the text names one. */
void prepared_cache_for_each(const struct prepared_cache *cache,
			     void (*visit)(void *context, struct slice id, const char *keyspace,
					   struct slice text),
			     void *context);
