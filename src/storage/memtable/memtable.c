#include "storage/index/in_memory.h"
#include "storage/memtable/entry.h"

/* Below this size a row is merged at each write; above it, that would take quadratic time. */
enum {
	LAYERED_ROW_BYTES = 2048
};

struct memtable *
memtable_new(uint64_t first_sequence, size_t *bytes_total)
{
	struct memtable *memtable = xmalloc(sizeof(*memtable));
	*memtable = (struct memtable){
		.references = 1,
		.min_timestamp = INT64_MAX,
		.min_recent_timestamp = INT64_MAX,
		.first_sequence = first_sequence,
	};
	memtable->bytes_total = bytes_total;
	list_init(&memtable->snapshots);
	return memtable;
}

void
memtable_unref(struct memtable *memtable)
{
	if (memtable == NULL || --memtable->references > 0)
		return;
	*memtable->bytes_total -= memtable->bytes_counted;
	if (memtable->indexes != NULL)
		memtable_indexes_free(memtable->indexes);
	pool_free(&memtable->pool);
	free(memtable);
}

/* Find @key, or add it in a zeroed entry that has its tree_key at @key_offset. */
static struct tree_key *
claim_entry(struct memtable *memtable, struct tree *tree, struct slice key, size_t key_offset)
{
	struct tree_key **slot = tree_claim(tree, &memtable->pool, key);
	if (*slot == NULL) {
		uint8_t *entry = pool_alloc(&memtable->pool, key_offset + sizeof(**slot) + key.len);
		memset(entry, 0, key_offset);
		*slot = (struct tree_key *)(entry + key_offset);
		(*slot)->len = (uint32_t)key.len;
		slice_store((uint8_t *)(*slot + 1), key);
		memtable->partition_count += tree == &memtable->partitions;
	}
	return *slot;
}

static struct fragment_entry *
claim_fragment(struct memtable *memtable, struct tree *tree, struct slice position)
{
	return fragment_entry_of(
		claim_entry(memtable, tree, position, offsetof(struct fragment_entry, key)));
}

static void
set_version(struct memtable *memtable, struct version **newest, struct slice body,
	    struct version *beneath)
{
	struct version *old = *newest, *version = old;
	bool is_unseen = old != NULL && old->stamp > memtable->newest_snapshot;
	if (!is_unseen || old == beneath || old->capacity < body.len) {
		bool grows = is_unseen && old != beneath;
		size_t capacity = align_up(body.len + (grows ? body.len / 4 : 0), 8);
		version = pool_alloc(&memtable->pool, sizeof(*version) + capacity);
		version->capacity = (uint32_t)capacity;
		version->older = is_unseen ? old->older : old;
		*newest = version;
	}
	version->beneath = beneath;
	version->stamp = memtable->stamp;
	version->len = (uint32_t)body.len;
	if (body.ptr != version->bytes)
		slice_store(version->bytes, body);
}

/* A row that enters the stretch with a value ends it there. */
static NOINLINE void
guard_dead_stretch(struct dead_stretch *dead, struct fragment row)
{
	if (slice_compare(row.position, tree_key_bytes(dead->lowest)) < 0 ||
	    slice_compare(row.position, tree_key_bytes(dead->highest)) > 0)
		return;
	struct row_summary summary = summary_of_row(row.body);
	dead->latest = MAX(dead->latest, summary.max_timestamp);
	if (summary.live_until == 0)
		return;
	if (slice_equal(row.position, tree_key_bytes(dead->lowest)))
		dead->rows = NULL;
	else
		dead->highest = tree_seek(dead->rows, row.position, true, true).key;
}

static void
apply_row(struct memtable *memtable, struct row_scratch *scratch, struct partition_entry *partition,
	  struct fragment row)
{
	int64_t least = row_min_timestamp(row.body);
	memtable->min_timestamp = MIN(memtable->min_timestamp, least);
	memtable->min_recent_timestamp = MIN(memtable->min_recent_timestamp, least);
	struct dead_stretch *dead = dead_stretch_for(memtable, tree_key_bytes(&partition->key));
	if (unlikely(dead->rows == &partition->rows))
		guard_dead_stretch(dead, row);
	struct fragment_entry *entry = claim_fragment(memtable, &partition->rows, row.position);
	struct version *layer = entry->newest;
	for (; layer != NULL && layer->len <= MAX(LAYERED_ROW_BYTES, 2 * row.body.len);
	     layer = layer->beneath)
		row.body = row_merge(scratch, version_body(layer), row.body);
	set_version(memtable, &entry->newest, row.body, layer);
}

static void
set_bound(struct memtable *memtable, struct row_scratch *scratch, struct tree *bounds,
	  struct slice position, struct bound bound)
{
	bool is_needed = !tombstone_equal(bound.below, bound.above);
	if (!is_needed && tree_find(bounds, position) == NULL)
		return;
	if (!is_needed && list_is_empty(&memtable->snapshots)) {
		tree_remove(bounds, position);
		return;
	}
	struct buffer *body = &scratch->spare;
	body->len = 0;
	if (is_needed)
		bound_write(body, bound);
	set_version(memtable, &claim_fragment(memtable, bounds, position)->newest,
		    buffer_slice(body), NULL);
}

/* The first bound that still is one from @position up, with a null position if there is none. */
static struct fragment
bound_from(struct memtable *memtable, struct tree *bounds, struct slice position, bool exclusive)
{
	for (;; exclusive = true) {
		struct tree_key *key = tree_seek(bounds, position, false, exclusive).key;
		if (key == NULL)
			return (struct fragment){0};
		position = tree_key_bytes(key);
		const struct version *newest = fragment_entry_of(key)->newest;
		if (newest->len > 0)
			return (struct fragment){position, version_body(newest)};
		/*
		 * Left in place, it would be walked over by every later deletion of this stretch.
		 */
		const struct snapshot *oldest =
			list_first(&memtable->snapshots, struct snapshot, link);
		if (oldest == NULL || oldest->stamp >= newest->stamp)
			tree_remove(bounds, position);
	}
}

/* Rewrite the range's ends and each bound between them. */
static void
apply_range(struct memtable *memtable, struct row_scratch *scratch, struct tree *bounds,
	    struct range_deletion deletion)
{
	memtable->min_recent_timestamp =
		MIN(memtable->min_recent_timestamp, deletion.tombstone.timestamp);
	struct slice at = deletion.range.start, end = deletion.range.end;
	struct fragment ahead = bound_from(memtable, bounds, at, false);
	struct tombstone former = bound_read(ahead.body).below;
	struct tombstone below = former;
	for (;;) {
		if (slice_equal(ahead.position, at)) {
			former = bound_read(ahead.body).above;
			ahead = bound_from(memtable, bounds, at, true);
		}
		bool is_end = slice_equal(at, end);
		struct tombstone above =
			is_end ? former : tombstone_max(former, deletion.tombstone);
		set_bound(memtable, scratch, bounds, at, (struct bound){below, above});
		if (is_end)
			return;
		below = above;
		at = ahead.position.len > 0 && slice_compare(ahead.position, end) < 0
			     ? ahead.position
			     : end;
	}
}

static uint64_t
prefix_of_first_row(const struct mutation *mutation)
{
	struct image_reader image = image_reader_of(mutation->image);
	struct fragment first = {0};
	if (image_next_partition(&image))
		image_next_fragment(&image, &first);
	return key_prefix(first.position);
}

void
memtable_prefetch(const struct memtable *memtable, const struct mutation *mutations, size_t count,
		  bool has_clustering, struct tree_key **hints)
{
	uint64_t prefixes[TREE_PREFETCH_MAX] = {0};
	for (size_t i = 0; i < count; i++)
		prefixes[i] = key_prefix(mutations[i].partition);
	tree_prefetch(&memtable->partitions, prefixes, count, hints);
	const struct tree *rows[TREE_PREFETCH_MAX];
	size_t known = 0;
	for (size_t i = 0; i < count; i++) {
		if (hints[i] == NULL)
			continue;
		tree_prefetch_owner(hints[i],
				    has_clustering ? PARTITION_BYTES : PARTITION_AND_ROW_BYTES);
		if (has_clustering) {
			rows[known] = &partition_entry_of(hints[i])->rows;
			prefixes[known++] = prefix_of_first_row(&mutations[i]);
		}
	}
	if (known > 0)
		tree_prefetch_each(rows, prefixes, known);
}

void
memtable_apply(struct memtable *memtable, struct row_scratch *scratch,
	       const struct mutation *mutation, struct tree_key *hint)
{
	struct image_reader image = image_reader_of(mutation->image);
	if (!image_next_partition(&image))
		return;
	memtable->stamp++;
	if (hint == NULL || !slice_equal(tree_key_bytes(hint), image.partition))
		hint = claim_entry(memtable, &memtable->partitions, image.partition,
				   offsetof(struct partition_entry, key));
	struct partition_entry *partition = partition_entry_of(hint);
	if (tombstone_is_set(image.partition_tombstone)) {
		memtable->min_recent_timestamp =
			MIN(memtable->min_recent_timestamp, image.partition_tombstone.timestamp);
		struct tombstone later = tombstone_max(version_tombstone(partition->deletion),
						       image.partition_tombstone);
		set_version(memtable, &partition->deletion, slice_of(&later, sizeof(later)), NULL);
	}

	struct range_deletion open = {.tombstone = NO_TOMBSTONE};
	for (struct fragment fragment; image_next_fragment(&image, &fragment);) {
		if (!position_is_bound(fragment.position)) {
			apply_row(memtable, scratch, partition, fragment);
			continue;
		}
		open.range.end = fragment.position;
		if (tombstone_is_set(open.tombstone))
			apply_range(memtable, scratch, &partition->bounds, open);
		open = (struct range_deletion){{fragment.position},
					       bound_read(fragment.body).above};
	}
	memtable_count_bytes(memtable);
}
