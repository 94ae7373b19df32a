/* tree.h: a B+ tree of byte strings in a pool. A tree of one key takes 24 bytes. */
#pragma once
#include "storage/memtable/pool.h"

/** The last member of whatever the tree holds; the key's bytes follow it. */
struct tree_key {
	uint32_t len;
};

static inline struct slice
tree_key_bytes(const struct tree_key *key)
{
	return slice_of(key + 1, key->len);
}

/** Zeroed, it is empty. */
struct tree {
	struct tree_node *root;
};

/** Points at a key, or past the end. Stepping needs the tree unchanged; seeking does not. */
struct tree_cursor {
	struct tree_key *key; /* NULL past the end. */
	const struct tree_node *leaf;
	unsigned index;
};

/** NULL if absent. */
struct tree_key *tree_find(const struct tree *tree, struct slice key);
/** Where @key is kept. If it was absent, that is NULL, and must be set before the next call. */
struct tree_key **tree_claim(struct tree *tree, struct pool *pool, struct slice key);
/** @key is present. Its memory must last, as the tree may still steer by it. */
void tree_remove(struct tree *tree, struct slice key);

/** The first key beyond @key, going up or down; or @key itself unless @exclusive. */
struct tree_cursor tree_seek(const struct tree *tree, struct slice key, bool down, bool exclusive);
/** To the next key. Say so if the tree may have @changed since the cursor last moved. */
void tree_step(const struct tree *tree, struct tree_cursor *cursor, bool down, bool changed);

/** A search that pauses wherever it would wait for memory. It begins at the root. */
struct tree_descent {
	const struct tree_node *node; /* NULL once it has ended. */
	uint64_t prefix;	      /* The key_prefix() of what is sought. */
	/* The key if it is there; or else NULL, or another with its prefix. */
	struct tree_key *match;
};

/** Go on to the next pause. If a key was added since it began, it may miss @key. */
void tree_descend(struct tree_descent *descent, struct slice key);

/** Roughly what part of the keys, from 0 to 1, lies below @key. */
double tree_share_below(const struct tree *tree, struct slice key);

/*
 * These start fetching what finding keys with these @prefixes (see key_prefix()) will touch. Doing
 * it for many at once lets their cache misses overlap.
 */

/** @matches gets for each a key that has its prefix, or NULL. It may miss some. */
void tree_prefetch(const struct tree *tree, const uint64_t *prefixes, size_t count,
		   struct tree_key **matches);
/** For keys that are to be added, each to its own tree. */
void tree_prefetch_each(const struct tree *const *trees, const uint64_t *prefixes, size_t count);
/** Start fetching this many @bytes of whatever holds @key. */
void tree_prefetch_owner(const struct tree_key *key, size_t bytes);
enum {
	TREE_PREFETCH_MAX = 16
};
