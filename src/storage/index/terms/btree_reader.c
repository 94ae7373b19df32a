/* btree_reader.c: nodes in the cache, and cursors over them. */
#include "base/prefetch.h"
#include "storage/index/terms/btree.h"

enum {
	AHEAD_STEP_BYTES = 8 << 10,
	AHEAD_MAX_BYTES = 64 << 10,
	/* A cursor that has passed this many leaves caches only what evicts nothing. */
	SCAN_LEAVES = 64,
	NODE_KEYS_MAX = 1 << 16,
	/* So few searches at a time leave room to fetch all of a node's directory at once. */
	FEW_PROBES = 4,
};

/* Its arrays follow it, with the keys written out in full. */
struct btree_node {
	struct cache_entry cached;
	uint32_t count;
	uint32_t hint; /* The last key below what was last sought. A query comes several times. */
	uint64_t *prefixes;
	struct btree_child *children; /* NULL in a leaf. */
	uint64_t *ranks;	      /* Entries under the children before each. */
	uint32_t *starts;	      /* Of each key, and the end of the last. */
	uint8_t *keys;
};

static struct btree_child
read_child(struct reader *in)
{
	struct btree_child child = {.address.offset = reader_varint(in)};
	child.address.bytes = (uint32_t)reader_varint(in);
	child.key_count = (uint32_t)reader_varint(in);
	child.key_bytes = (uint32_t)reader_varint(in);
	child.entries = reader_varint(in);
	if (child.key_count > NODE_KEYS_MAX || child.key_bytes > CHUNK_MAX_BYTES)
		reader_fail(in);
	return child;
}

void
btree_open(struct btree *tree, struct index_file *file, struct reader *root)
{
	uint64_t height = reader_varint(root);
	if (height > BTREE_HEIGHT_MAX)
		reader_fail(root);
	*tree = (struct btree){file, (unsigned)height, read_child(root)};
	struct slice lower = reader_sized(root), upper = reader_sized(root);
	tree->bounds = xmalloc(lower.len + upper.len + 1);
	slice_store(slice_store(tree->bounds, lower), upper);
	tree->lower = prefixed_key_of(slice_of(tree->bounds, lower.len));
	tree->upper = prefixed_key_of(slice_of(tree->bounds + lower.len, upper.len));
}

void
btree_close(struct btree *tree)
{
	if (tree->slot.entry != NULL)
		cache_clear(&tree->slot);
	free(tree->bounds);
}

static size_t
node_size(const struct btree_child *child, bool is_leaf)
{
	size_t for_child =
		sizeof(struct btree_child) + sizeof(uint64_t) + sizeof(struct cache_slot);
	size_t for_key = sizeof(uint64_t) + sizeof(uint32_t) + (is_leaf ? 0 : for_child);
	return sizeof(struct btree_node) + child->key_count * for_key + sizeof(uint32_t) +
	       child->key_bytes;
}

static void
lay_out(struct btree_node *node, uint32_t count, bool is_leaf)
{
	uint32_t children = is_leaf ? 0 : count;
	node->count = count;
	node->hint = 0;
	node->prefixes = (uint64_t *)(node + 1);
	node->ranks = node->prefixes + count;
	node->children = (struct btree_child *)(node->ranks + children);
	node->cached.slots = (struct cache_slot *)(node->children + children);
	node->cached.slot_count = children;
	memset(node->cached.slots, 0, children * sizeof(struct cache_slot));
	node->starts = (uint32_t *)(node->cached.slots + children);
	node->keys = (uint8_t *)(node->starts + count + 1);
	if (is_leaf)
		node->children = NULL;
}

static inline struct slice
key_at(const struct btree_node *node, uint32_t at)
{
	return slice_of(node->keys + node->starts[at], node->starts[at + 1] - node->starts[at]);
}

static bool
parse_node(struct btree_node *node, const struct btree_child *child, struct slice bytes)
{
	struct reader in = reader_of(bytes);
	struct slice key = SLICE_EMPTY;
	uint64_t entries = 0;
	node->starts[0] = 0;
	for (uint32_t i = 0; i < node->count; i++) {
		uint64_t shared = reader_varint(&in);
		struct slice rest = reader_sized(&in);
		if (shared > key.len || shared + rest.len > child->key_bytes - node->starts[i])
			return false;
		slice_store(slice_store(node->keys + node->starts[i], slice_of(key.ptr, shared)),
			    rest);
		node->starts[i + 1] = node->starts[i] + (uint32_t)(shared + rest.len);
		key = key_at(node, i);
		node->prefixes[i] = key_prefix(key);
		if (node->children == NULL)
			continue;
		node->children[i] = read_child(&in);
		node->ranks[i] = entries;
		entries += node->children[i].entries;
	}
	return node->count > 0 && reader_finished(&in);
}

static NOINLINE struct error *
load_node(struct btree_cursor *cursor, unsigned height, struct cache_slot *slot,
	  const struct btree_child *child, struct btree_node **loaded)
{
	struct index_file *file = cursor->tree->file;
	struct cache_entry *cached = cache_get(slot);
	if (cached != NULL) {
		*loaded = (struct btree_node *)cached;
		return NULL;
	}
	/* A node is kept only as long as its parent. */
	bool has_passing_parent =
		height + 1 < cursor->tree->height && cursor->path[height + 1].node->cached.on_heap;
	enum cache_admission admission = cursor->leaves_cache || has_passing_parent ? CACHE_NEVER
					 : cursor->leaves_passed > SCAN_LEAVES	    ? CACHE_IF_ROOM
										    : CACHE_ALWAYS;
	cached =
		cache_insert(&file->context->cache, slot, node_size(child, height == 0), admission);
	struct btree_node *node = (struct btree_node *)cached;
	lay_out(node, child->key_count, height == 0);
	cursor->window.ahead_bytes =
		height > 0 ? 0
			   : MIN((size_t)cursor->leaves_passed * AHEAD_STEP_BYTES, AHEAD_MAX_BYTES);
	struct slice bytes;
	struct error *error =
		index_file_read(file, cursor->arena, &cursor->window, child->address, &bytes);
	if (error == NULL && !parse_node(node, child, bytes))
		error = index_file_damaged(file, cursor->arena, "a malformed node",
					   child->address.offset);
	if (error != NULL) {
		cache_abandon(cached);
		return error;
	}
	cache_publish(cached);
	*loaded = node;
	return NULL;
}

/* Unpin the nodes below @height, children first. */
static inline void
leave_below(struct btree_cursor *cursor, unsigned height)
{
	for (unsigned i = 0; i < height; i++) {
		if (cursor->path[i].node != NULL)
			cache_unpin(&cursor->path[i].node->cached);
		cursor->path[i].node = NULL;
	}
}

/* Pin the node at @height that the path above it leads to. */
static inline struct error *
enter(struct btree_cursor *cursor, unsigned height)
{
	struct btree *tree = cursor->tree;
	struct btree_step *step = &cursor->path[height];
	bool is_top = height + 1 == tree->height;
	struct cache_slot *slot = is_top ? &tree->slot : &step[1].node->cached.slots[step[1].at];
	struct cache_entry *cached = cache_peek(slot);
	if (cached != NULL && cached == (struct cache_entry *)step->node)
		return NULL;
	leave_below(cursor, height + 1);
	if (unlikely(cached == NULL))
		return load_node(cursor, height, slot,
				 is_top ? &tree->top : &step[1].node->children[step[1].at],
				 &step->node);
	cached->pins++;
	cache_touch(cached);
	step->node = (struct btree_node *)cached;
	return NULL;
}

/* Whether the keys below @prefix end with the hinted one, and no key has that prefix. */
static inline bool
hint_fits(const struct btree_node *node, uint64_t prefix)
{
	return node->prefixes[node->hint] < prefix &&
	       (node->hint + 1 == node->count || node->prefixes[node->hint + 1] > prefix);
}

/* How many of the node's keys are below @key; all if that is null. */
static inline uint32_t
count_below(const struct btree_node *node, struct prefixed_key key)
{
	uint64_t prefix = key.prefix;
	if (slice_is_null(key.bytes))
		return node->count;
	if (hint_fits(node, prefix))
		return node->hint + 1;
	const uint64_t *prefixes = node->prefixes;
	uint32_t low = 0, high = node->count;
	for (uint32_t left = high; left > 1; left -= left / 2)
		low += (prefixes[low + left / 2 - 1] < prefix) * (left / 2);
	low += prefixes[low] < prefix;
	if (low == high || prefixes[low] != prefix)
		return low;
	while (low < high) {
		uint32_t middle = (low + high) / 2;
		if (prefixes[middle] == prefix &&
		    slice_compare(key_at(node, middle), key.bytes) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Leaves the leaf's position at the gap where @key belongs. */
static struct error *
descend(struct btree_cursor *cursor, struct prefixed_key key)
{
	for (unsigned height = cursor->tree->height; height-- > 0;) {
		TRY(enter(cursor, height));
		uint32_t below = count_below(cursor->path[height].node, key);
		cursor->path[height].at = below - (height > 0 && below > 0);
	}
	return NULL;
}

static inline struct prefixed_key
entry_at(const struct btree_step *leaf)
{
	return (struct prefixed_key){key_at(leaf->node, leaf->at), leaf->node->prefixes[leaf->at]};
}

static NOINLINE struct error *
enter_next_leaf(struct btree_cursor *cursor)
{
	struct btree_step *path = cursor->path;
	bool down = cursor->descending;
	unsigned height = 1;
	while (height < cursor->tree->height &&
	       path[height].at == (down ? 0 : path[height].node->count - 1))
		height++;
	if (height == cursor->tree->height) {
		cursor->entry = (struct prefixed_key){0};
		return NULL;
	}
	path[height].at += down ? UINT32_MAX : 1;
	while (height-- > 0) {
		TRY(enter(cursor, height));
		path[height].at = down ? path[height].node->count - 1 : 0;
	}
	cursor->leaves_passed++;
	cursor->entry = entry_at(path);
	return NULL;
}

static inline struct error *
show(struct btree_cursor *cursor)
{
	struct btree_step *leaf = cursor->path;
	if (unlikely(leaf->at >= leaf->node->count))
		return enter_next_leaf(cursor);
	cursor->entry = entry_at(leaf);
	return NULL;
}

struct btree_cursor
btree_cursor_of(struct btree *tree, struct arena *arena, bool descending)
{
	return (struct btree_cursor){.tree = tree,
				     .arena = arena,
				     .descending = descending,
				     .path = arena_array(arena, struct btree_step, tree->height),
				     .window.backwards = descending};
}

void
btree_cursor_close(struct btree_cursor *cursor)
{
	leave_below(cursor, cursor->tree->height);
	if (cursor->window.held.bytes != NULL)
		index_window_free(&cursor->window);
}

struct error *
btree_seek(struct btree_cursor *cursor, struct prefixed_key key)
{
	cursor->entry = (struct prefixed_key){0};
	if (cursor->tree->height == 0)
		return NULL;
	cursor->leaves_passed = 0;
	TRY(descend(cursor, key));
	/* It holds nothing ahead, and a search may have a cursor in each of thousands of files. */
	if (unlikely(cursor->window.held.bytes != NULL))
		index_window_free(&cursor->window);
	cursor->path->at -= cursor->descending;
	return show(cursor);
}

struct error *
btree_next(struct btree_cursor *cursor)
{
	cursor->path->at += cursor->descending ? UINT32_MAX : 1;
	return show(cursor);
}

/* How many entries are below @key; all if that is null. */
static struct error *
find_rank(struct btree_cursor *cursor, struct prefixed_key key, uint64_t *rank)
{
	const struct btree *tree = cursor->tree;
	struct btree_step *path = cursor->path;
	bool is_beyond = slice_is_null(key.bytes) || prefixed_key_compare(key, tree->upper) >= 0;
	*rank = is_beyond ? tree->top.entries : 0;
	if (is_beyond || prefixed_key_compare(key, tree->lower) <= 0)
		return NULL;
	/* The end of a narrow range lies in the leaf of its start. */
	if (path->node == NULL || (path->at = count_below(path->node, key)) == path->node->count)
		TRY(descend(cursor, key));
	for (unsigned i = 0; i < tree->height; i++)
		*rank += i > 0 ? path[i].node->ranks[path[i].at] : path[i].at;
	return NULL;
}

struct error *
btree_count(struct btree *tree, struct arena *arena, struct prefixed_key start,
	    struct prefixed_key end, uint64_t *count)
{
	struct btree_step path[BTREE_HEIGHT_MAX];
	memset(path, 0, tree->height * sizeof(*path));
	SCOPED(btree_cursor_close)
	struct btree_cursor cursor = {.tree = tree, .arena = arena, .path = path};
	uint64_t below, through;
	TRY(find_rank(&cursor, start, &below));
	TRY(find_rank(&cursor, end, &through));
	*count = through - MIN(below, through);
	return NULL;
}

/** A search of one node by prefixes alone: the last key below lies among @left from @at on. */
struct probe {
	struct btree_node *node;
	uint32_t at;
	uint32_t left;
};

static void
prefetch_directory(const struct btree_node *node)
{
	prefetch_bytes(node->prefixes, node->count * sizeof(*node->prefixes));
	prefetch_bytes(node->starts, node->count * sizeof(*node->starts));
}

/* Each step is taken in all nodes before the next, so that its loads do not wait for each other. */
static void
search_in_step(struct probe *probes, size_t count, uint64_t prefix)
{
	uint32_t most = 0;
	for (struct probe *probe = probes; probe < probes + count; probe++) {
		if (count <= FEW_PROBES && probe->node->children == NULL)
			prefetch_directory(probe->node);
		probe->left = probe->node->count;
		most = MAX(most, probe->left);
	}
	for (; most > 1; most -= most / 2) {
		for (struct probe *probe = probes; probe < probes + count; probe++) {
			uint32_t half = probe->left / 2;
			probe->at += (probe->node->prefixes[probe->at + half] < prefix) * half;
			probe->left -= half;
		}
	}
}

void
btree_prefetch(struct btree *const *trees, size_t count, uint64_t prefix)
{
	struct probe probes[BTREE_PREFETCH_MAX];
	size_t active = 0;
	for (size_t i = 0; i < count; i++) {
		struct btree *tree = trees[i];
		probes[active] = (struct probe){(struct btree_node *)cache_peek(&tree->slot)};
		active += probes[active].node != NULL && tree->prefetched != prefix &&
			  tree->lower.prefix <= prefix && prefix <= tree->upper.prefix;
		tree->prefetched = prefix;
	}
	while (active > 0) {
		search_in_step(probes, active, prefix);
		count = active;
		active = 0;
		for (size_t i = 0; i < count; i++) {
			struct btree_node *node = probes[i].node;
			node->hint = probes[i].at;
			if (node->children == NULL) {
				prefetch(node->keys + node->starts[node->hint + 1]);
				continue;
			}
			struct cache_entry *child = cache_peek(&node->cached.slots[node->hint]);
			if (child != NULL)
				probes[active++] = (struct probe){(struct btree_node *)child};
		}
	}
}
