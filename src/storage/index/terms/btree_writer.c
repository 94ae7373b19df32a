/* btree_writer.c: building a tree from its leaves up, with one open node on each level. */
#include "storage/index/terms/btree.h"

enum {
	NODE_KEY_BYTES = 4096,
	NODE_KEYS_MAX = 256,
	CHILDREN_MIN = 4,
	BOUND_BYTES = 64,
};

void
btree_writer_free(struct btree_writer *writer)
{
	for (unsigned i = 0; i < BTREE_HEIGHT_MAX; i++) {
		buffer_free(&writer->levels[i].node);
		buffer_free(&writer->levels[i].last_key);
		buffer_free(&writer->levels[i].separator);
	}
	buffer_free(&writer->first);
}

static inline size_t
shared_bytes(struct slice a, struct slice b)
{
	size_t most = MIN(a.len, b.len), shared = 0;
	for (; shared + 8 <= most; shared += 8) {
		uint64_t difference = load_le64(a.ptr + shared) ^ load_le64(b.ptr + shared);
		if (difference != 0)
			return shared + (size_t)__builtin_ctzll(difference) / 8;
	}
	while (shared < most && a.ptr[shared] == b.ptr[shared])
		shared++;
	return shared;
}

static inline void
put_key(struct btree_level *level, struct slice key, size_t shared, uint64_t entries)
{
	if (level->child.key_count++ == 0)
		shared = 0;
	buffer_put_varint(&level->node, shared);
	buffer_put_sized(&level->node, slice_skip(key, shared));
	buffer_set(&level->last_key, key);
	level->child.key_bytes += (uint32_t)key.len;
	level->child.entries += entries;
}

static void
put_child(struct buffer *out, const struct btree_child *child)
{
	buffer_put_varint(out, child->address.offset);
	buffer_put_varint(out, child->address.bytes);
	buffer_put_varint(out, child->key_count);
	buffer_put_varint(out, child->key_bytes);
	buffer_put_varint(out, child->entries);
}

static bool
is_full(const struct btree_level *level)
{
	return level->child.key_bytes >= NODE_KEY_BYTES || level->child.key_count >= NODE_KEYS_MAX;
}

static struct error *
end_node(struct btree_writer *writer, struct arena *arena, unsigned height)
{
	ASSERT(height + 1 < BTREE_HEIGHT_MAX);
	struct btree_level *level = &writer->levels[height], *parent = level + 1;
	if (is_full(parent) && parent->child.key_count >= CHILDREN_MIN)
		TRY(end_node(writer, arena, height + 1));
	TRY(index_output_add(writer->output, arena, &level->node, &level->child.address));
	struct slice key = buffer_slice(&level->separator);
	if (parent->child.key_count == 0)
		buffer_set(&parent->separator, key);
	put_key(parent, key, shared_bytes(buffer_slice(&parent->last_key), key),
		level->child.entries);
	put_child(&parent->node, &level->child);
	writer->height = MAX(writer->height, height + 2);
	level->child = (struct btree_child){0};
	level->node.len = 0;
	fiber_maybe_yield();
	return NULL;
}

struct error *
btree_add(struct btree_writer *writer, struct arena *arena, struct slice entry)
{
	struct btree_level *leaf = writer->levels;
	size_t shared = shared_bytes(buffer_slice(&leaf->last_key), entry);
	if (shared == entry.len)
		return NULL;
	ASSERT(shared == leaf->last_key.len || leaf->last_key.data[shared] < entry.ptr[shared]);
	if (unlikely(writer->height == 0)) {
		writer->height = 1;
		buffer_set(&writer->first, slice_of(entry.ptr, MIN(entry.len, BOUND_BYTES)));
	} else if (unlikely(is_full(leaf))) {
		TRY(end_node(writer, arena, 0));
		buffer_set(&leaf->separator, slice_of(entry.ptr, shared + 1));
	}
	put_key(leaf, entry, shared, 1);
	return NULL;
}

/* Entries begin with a byte below 0xff. */
static void
put_upper_bound(struct buffer *out, struct buffer *last)
{
	last->len = MIN(last->len, BOUND_BYTES);
	while (last->len > 0 && last->data[last->len - 1] == 0xff)
		last->len--;
	if (last->len > 0)
		last->data[last->len - 1]++;
	buffer_put_sized(out, buffer_slice(last));
}

struct error *
btree_finish(struct btree_writer *writer, struct arena *arena, struct buffer *root)
{
	unsigned top = 0;
	for (; top + 1 < writer->height; top++)
		TRY(end_node(writer, arena, top));
	struct btree_level *level = &writer->levels[top];
	if (writer->height > 0)
		TRY(index_output_add(writer->output, arena, &level->node, &level->child.address));
	buffer_put_varint(root, writer->height);
	put_child(root, &level->child);
	buffer_put_sized(root, buffer_slice(&writer->first));
	put_upper_bound(root, &writer->levels[0].last_key);
	return NULL;
}
