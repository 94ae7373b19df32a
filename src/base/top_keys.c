#include "base/top_keys.h"

/* Returns the weight that it had. */
static uint64_t
remove_lightest(struct top_keys *top)
{
	struct top_key **lightest = top->keys.items;
	vec_for_each(item, &top->keys) {
		if ((*item)->weight < (*lightest)->weight)
			lightest = item;
	}
	uint64_t weight = (*lightest)->weight;
	hash_map_remove(&top->by_key, (*lightest)->key);
	free(*lightest);
	*lightest = top->keys.items[--top->keys.count];
	return weight;
}

void
top_keys_add(struct top_keys *top, struct slice key, uint64_t weight)
{
	struct top_key *entry = hash_map_get(&top->by_key, key);
	if (entry == NULL) {
		uint64_t inherited = top->keys.count == top->capacity ? remove_lightest(top) : 0;
		entry = xmalloc(sizeof(*entry) + key.len);
		slice_store((uint8_t *)(entry + 1), key);
		*entry = (struct top_key){slice_of(entry + 1, key.len), inherited, inherited};
		vec_push(NULL, &top->keys, entry);
		hash_map_put(&top->by_key, entry->key, entry);
	}
	entry->weight += weight;
}

void
top_keys_free(struct top_keys *top)
{
	vec_for_each(item, &top->keys)
		free(*item);
	vec_free(&top->keys);
	hash_map_free(&top->by_key);
}
