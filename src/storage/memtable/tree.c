#include "storage/memtable/tree.h"

#include "base/prefetch.h"
#include "row/partitioner.h"

enum {
	FANOUT = 32,
	COLD_LEVELS = 2, /* The lowest; those above are few enough to stay in the CPU's cache. */
	/* What a step fetches around a key ahead: its owner, and a small row made with it. */
	OWNER_BYTES_BEFORE = 24,
	OWNER_BYTES = 6 * CACHE_LINE_BYTES,
};

/*
 * Arrays of capacity items follow: prefixes, keys and, above the leaves, children. There key i is
 * the lower bound of child i, and key 0 is unused. No node is empty. Only a root leaf is small.
 */
struct tree_node {
	uint16_t count;
	uint16_t capacity;
	uint8_t height; /* 0 for a leaf. */
	uint64_t prefixes[];
};

static bool
is_leaf(const struct tree_node *node)
{
	return node->height == 0;
}

static struct tree_key **
keys_of(const struct tree_node *node)
{
	return (struct tree_key **)(node->prefixes + node->capacity);
}

static struct tree_node **
children_of(const struct tree_node *node)
{
	return (struct tree_node **)(keys_of(node) + node->capacity);
}

static size_t
node_size(unsigned capacity, unsigned height)
{
	return sizeof(struct tree_node) + (size_t)capacity * (height == 0 ? 2 : 3) * sizeof(void *);
}

static struct tree_node *
node_new(struct pool *pool, unsigned capacity, unsigned height)
{
	struct tree_node *node = pool_alloc(pool, node_size(capacity, height));
	*node = (struct tree_node){.capacity = capacity, .height = height};
	return node;
}

/* The first index from @low on whose prefix is at least @prefix. A branch on a token would miss. */
static inline size_t
search_prefix(const struct tree_node *node, size_t low, uint64_t prefix)
{
	size_t left = node->count - low;
	for (; left > 1; left -= left / 2)
		low += left / 2 & -(size_t)(node->prefixes[low + left / 2 - 1] < prefix);
	return left == 0 ? low : low + (node->prefixes[low] < prefix);
}

/* The first index whose key is at least @key, and whether it is equal. */
static unsigned
search(const struct tree_node *node, struct slice key, uint64_t prefix, bool *found)
{
	unsigned low = (unsigned)search_prefix(node, !is_leaf(node), prefix), high = low;
	while (high < node->count && node->prefixes[high] == prefix)
		high++;
	*found = false;
	while (low < high) {
		unsigned middle = (low + high) / 2;
		int order = slice_compare(tree_key_bytes(keys_of(node)[middle]), key);
		if (order == 0) {
			*found = true;
			return middle;
		}
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static unsigned
child_for(const struct tree_node *node, struct slice key, uint64_t prefix)
{
	bool found;
	unsigned index = search(node, key, prefix, &found);
	return found ? index : index - 1;
}

static void
prefetch_prefixes(const struct tree_node *node)
{
	prefetch_bytes(node, sizeof(*node) + FANOUT * sizeof(*node->prefixes));
}

void
tree_prefetch_owner(const struct tree_key *key, size_t bytes)
{
	prefetch_bytes((const char *)key - OWNER_BYTES_BEFORE, bytes);
}

static struct tree_node *const *
child_for_prefix(const struct tree_node *node, uint64_t prefix)
{
	return &children_of(node)[search_prefix(node, 1, prefix + 1) - 1];
}

void
tree_prefetch(const struct tree *tree, const uint64_t *prefixes, size_t count,
	      struct tree_key **matches)
{
	const struct tree_node *nodes[TREE_PREFETCH_MAX];
	for (size_t i = 0; i < count; i++) {
		nodes[i] = tree->root;
		matches[i] = NULL;
	}
	if (tree->root == NULL || count == 0)
		return;
	while (!is_leaf(nodes[0])) {
		struct tree_node *const *children[TREE_PREFETCH_MAX];
		for (size_t i = 0; i < count; i++)
			prefetch(children[i] = child_for_prefix(nodes[i], prefixes[i]));
		for (size_t i = 0; i < count; i++)
			prefetch_prefixes(nodes[i] = *children[i]);
	}
	struct tree_key *const *slots[TREE_PREFETCH_MAX];
	for (size_t i = 0; i < count; i++) {
		size_t index = search_prefix(nodes[i], 0, prefixes[i]);
		bool is_there = index < nodes[i]->count && nodes[i]->prefixes[index] == prefixes[i];
		struct tree_key *const *slot = &keys_of(nodes[i])[index];
		/* A new key moves those after it. */
		prefetch_bytes(slot, is_there ? 1
					      : (nodes[i]->count - index) * sizeof(void *) +
							CACHE_LINE_BYTES);
		slots[i] = is_there ? slot : NULL;
	}
	for (size_t i = 0; i < count; i++)
		matches[i] = slots[i] != NULL ? *slots[i] : NULL;
}

static inline const struct tree_node *
descend_one(const struct tree_node *node, struct slice key, uint64_t prefix)
{
	size_t index = search_prefix(node, 1, prefix);
	if (unlikely(index < node->count && node->prefixes[index] == prefix))
		return children_of(node)[child_for(node, key, prefix)];
	return children_of(node)[index - 1];
}

void
tree_descend(struct tree_descent *descent, struct slice key)
{
	const struct tree_node *node = descent->node;
	uint64_t prefix = descent->prefix;
	while (node->height > COLD_LEVELS)
		node = descend_one(node, key, prefix);
	if (!is_leaf(node)) {
		descent->node = descend_one(node, key, prefix);
		prefetch_bytes(descent->node,
			       node_size(FANOUT, node->height - 1U) + CACHE_LINE_BYTES);
		return;
	}
	descent->node = NULL;
	size_t index = search_prefix(node, 0, prefix);
	if (index < node->count && node->prefixes[index] == prefix)
		descent->match = keys_of(node)[index];
}

/* Its header is in the cache. Most keys are added at the end. */
static void
prefetch_for_adding(const struct tree_node *node)
{
	prefetch_bytes(node->prefixes, node->count * sizeof(uint64_t));
	prefetch(node->prefixes + node->count);
	if (is_leaf(node))
		prefetch(keys_of(node) + node->count);
	else
		prefetch(children_of(node) + node->count - 1);
}

void
tree_prefetch_each(const struct tree *const *trees, const uint64_t *prefixes, size_t count)
{
	const struct tree_node *nodes[TREE_PREFETCH_MAX];
	for (size_t i = 0; i < count; i++) {
		nodes[i] = trees[i]->root;
		prefetch(nodes[i]);
	}
	for (bool is_deeper = true; is_deeper;) {
		is_deeper = false;
		for (size_t i = 0; i < count; i++) {
			if (nodes[i] == NULL)
				continue;
			prefetch_for_adding(nodes[i]);
			nodes[i] = is_leaf(nodes[i]) ? NULL : nodes[i];
			is_deeper |= nodes[i] != NULL;
		}
		for (size_t i = 0; is_deeper && i < count; i++) {
			if (nodes[i] == NULL)
				continue;
			nodes[i] = *child_for_prefix(nodes[i], prefixes[i]);
			prefetch(nodes[i]);
		}
	}
}

static struct tree_key **
find_slot(const struct tree_node *node, struct slice key, uint64_t prefix)
{
	if (node == NULL)
		return NULL;
	while (!is_leaf(node))
		node = children_of(node)[child_for(node, key, prefix)];
	bool found;
	unsigned index = search(node, key, prefix, &found);
	return found ? &keys_of(node)[index] : NULL;
}

struct tree_key *
tree_find(const struct tree *tree, struct slice key)
{
	struct tree_key **slot = find_slot(tree->root, key, key_prefix(key));
	return slot ? *slot : NULL;
}

static void
move_entries(struct tree_node *to, unsigned to_index, const struct tree_node *from,
	     unsigned from_index, unsigned count)
{
	if (count == 0)
		return;
	memmove(to->prefixes + to_index, from->prefixes + from_index, count * sizeof(uint64_t));
	memmove(keys_of(to) + to_index, keys_of(from) + from_index, count * sizeof(void *));
	if (!is_leaf(from))
		memmove(children_of(to) + to_index, children_of(from) + from_index,
			count * sizeof(void *));
}

static void
insert_entry(struct tree_node *node, unsigned index, uint64_t prefix, struct tree_key *key)
{
	move_entries(node, index + 1, node, index, node->count - index);
	node->count++;
	node->prefixes[index] = prefix;
	keys_of(node)[index] = key;
}

/* Keys that arrive in order, as in a time series, leave full nodes behind them. */
static unsigned
split_point(const struct tree_node *node, struct slice key, uint64_t prefix)
{
	bool found;
	unsigned index = search(node, key, prefix, &found);
	return index == FANOUT ? FANOUT - 2 : index <= !is_leaf(node) ? 2 : FANOUT / 2;
}

static void
split_child(struct pool *pool, struct tree_node *parent, unsigned index, unsigned at)
{
	struct tree_node *left = children_of(parent)[index];
	struct tree_node *right = node_new(pool, FANOUT, left->height);
	right->count = left->count - at;
	left->count = at;
	move_entries(right, 0, left, at, right->count);
	insert_entry(parent, index + 1, right->prefixes[0], keys_of(right)[0]);
	children_of(parent)[index + 1] = right;
}

static void
grow_root(struct tree *tree, struct pool *pool)
{
	struct tree_node *old = tree->root;
	if (old == NULL) {
		tree->root = node_new(pool, 1, 0);
	} else if (old->capacity < FANOUT) {
		tree->root = node_new(pool, MIN(old->capacity * 4, FANOUT), 0);
		tree->root->count = old->count;
		move_entries(tree->root, 0, old, 0, old->count);
	} else {
		tree->root = node_new(pool, FANOUT, old->height + 1U);
		insert_entry(tree->root, 0, 0, NULL);
		children_of(tree->root)[0] = old;
	}
}

struct tree_key **
tree_claim(struct tree *tree, struct pool *pool, struct slice key)
{
	uint64_t prefix = key_prefix(key);
	if (tree->root == NULL || tree->root->count == tree->root->capacity) {
		struct tree_key **slot = find_slot(tree->root, key, prefix);
		if (slot != NULL)
			return slot;
		grow_root(tree, pool);
	}
	struct tree_node *node = tree->root;
	while (!is_leaf(node)) {
		unsigned index = child_for(node, key, prefix);
		struct tree_node *child = children_of(node)[index];
		if (child->count == FANOUT) {
			split_child(pool, node, index, split_point(child, key, prefix));
			child = children_of(node)[child_for(node, key, prefix)];
		}
		node = child;
	}
	bool found;
	unsigned index = search(node, key, prefix, &found);
	if (!found)
		insert_entry(node, index, prefix, NULL);
	return &keys_of(node)[index];
}

/* Returns whether @node is left empty. Nodes are not rebalanced: they all go at the flush. */
static bool
remove_from(struct tree_node *node, struct slice key, uint64_t prefix)
{
	bool found = true;
	unsigned index =
		is_leaf(node) ? search(node, key, prefix, &found) : child_for(node, key, prefix);
	ASSERT(found);
	if (!is_leaf(node) && !remove_from(children_of(node)[index], key, prefix))
		return false;
	node->count--;
	move_entries(node, index, node, index + 1, node->count - index);
	return node->count == 0;
}

void
tree_remove(struct tree *tree, struct slice key)
{
	if (remove_from(tree->root, key, key_prefix(key)))
		tree->root = NULL;
}

static struct tree_cursor
cursor_at(const struct tree_node *leaf, unsigned index)
{
	return (struct tree_cursor){keys_of(leaf)[index], leaf, index};
}

struct tree_cursor
tree_seek(const struct tree *tree, struct slice key, bool down, bool exclusive)
{
	const struct tree_node *node = tree->root, *neighbour = NULL;
	if (node == NULL)
		return (struct tree_cursor){0};
	uint64_t prefix = key_prefix(key);
	while (!is_leaf(node)) {
		unsigned index = child_for(node, key, prefix),
			 beside = down ? index - 1 : index + 1;
		if (beside < node->count)
			neighbour = children_of(node)[beside];
		node = children_of(node)[index];
	}
	bool found;
	unsigned index = search(node, key, prefix, &found);
	if (down)
		index -= !found || exclusive;
	else
		index += found && exclusive;
	if (index < node->count)
		return cursor_at(node, index);
	if (neighbour == NULL)
		return (struct tree_cursor){0};
	while (!is_leaf(neighbour))
		neighbour = children_of(neighbour)[down ? neighbour->count - 1 : 0];
	return cursor_at(neighbour, down ? neighbour->count - 1U : 0);
}

double
tree_share_below(const struct tree *tree, struct slice key)
{
	uint64_t prefix = key_prefix(key);
	double share = 0, width = 1;
	for (const struct tree_node *node = tree->root; node != NULL;) {
		bool found;
		unsigned index = is_leaf(node) ? search(node, key, prefix, &found)
					       : child_for(node, key, prefix);
		width /= node->count;
		share += index * width;
		node = is_leaf(node) ? NULL : children_of(node)[index];
	}
	return share;
}

void
tree_step(const struct tree *tree, struct tree_cursor *cursor, bool down, bool changed)
{
	const struct tree_node *leaf = cursor->leaf;
	unsigned index = down ? cursor->index - 1 : cursor->index + 1;
	if (!changed && index < leaf->count) {
		*cursor = cursor_at(leaf, index);
		unsigned ahead = down ? index - 2 : index + 2;
		if (ahead < leaf->count)
			tree_prefetch_owner(keys_of(leaf)[ahead], OWNER_BYTES);
	} else if (!changed && leaf == tree->root) {
		cursor->key = NULL;
	} else {
		*cursor = tree_seek(tree, tree_key_bytes(cursor->key), down, true);
	}
}
