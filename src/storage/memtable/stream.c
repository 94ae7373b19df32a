#include "runtime/core.h"
#include "storage/memtable/entry.h"

enum {
	SKIP_STEPS_MAX = 256 /* So that the reader can yield. */
};

struct walk {
	const struct tree *tree;
	struct tree_cursor cursor;
	uint64_t stamp; /* The memtable's when the cursor last moved. */
	const struct version *version;
};

struct memtable_stream {
	struct row_stream stream;
	struct memtable *memtable;
	struct snapshot snapshot;
	struct tree_key *only_partition;
	struct walk partitions;
	struct walk rows;
	struct walk bounds;
	struct walk *shown;
	struct row_scratch scratch;
};

static struct memtable_stream *
reader_of_stream(struct row_stream *stream)
{
	return container_of(stream, struct memtable_stream, stream);
}

static const struct version *
visible_version(const struct memtable_stream *reader, const struct version *version)
{
	while (version != NULL && version->stamp > reader->snapshot.stamp)
		version = version->older;
	return version;
}

static void
walk_seek(struct memtable_stream *reader, struct walk *walk, struct slice key, bool down)
{
	walk->cursor = tree_seek(walk->tree, key, down, false);
	walk->stamp = reader->memtable->stamp;
}

static void
walk_step(struct memtable_stream *reader, struct walk *walk, bool down)
{
	tree_step(walk->tree, &walk->cursor, down, walk->stamp != reader->memtable->stamp);
	walk->stamp = reader->memtable->stamp;
}

static void
skip_unseen_fragments(struct memtable_stream *reader, struct walk *walk)
{
	for (; walk->cursor.key != NULL; walk_step(reader, walk, reader->stream.reversed)) {
		walk->version =
			visible_version(reader, fragment_entry_of(walk->cursor.key)->newest);
		if (walk->version != NULL && walk->version->len > 0)
			return;
	}
}

/* A partition that is newer than the snapshot shows as empty. */
static struct error *
show_partition(struct memtable_stream *reader, struct tree_key *key)
{
	reader->stream.partition = key ? tree_key_bytes(key) : SLICE_NULL;
	if (key != NULL) {
		struct partition_entry *partition = partition_entry_of(key);
		reader->stream.partition_tombstone =
			version_tombstone(visible_version(reader, partition->deletion));
		reader->rows.tree = &partition->rows;
		reader->bounds.tree = &partition->bounds;
	}
	return NULL;
}

static struct error *
memtable_seek_partition(struct row_stream *stream, struct slice key)
{
	struct memtable_stream *reader = reader_of_stream(stream);
	struct tree_key *only = reader->only_partition;
	if (only != NULL)
		return show_partition(reader,
				      slice_compare(key, tree_key_bytes(only)) <= 0 ? only : NULL);
	walk_seek(reader, &reader->partitions, key, false);
	return show_partition(reader, reader->partitions.cursor.key);
}

static struct error *
memtable_next_partition(struct row_stream *stream)
{
	struct memtable_stream *reader = reader_of_stream(stream);
	if (reader->only_partition == NULL)
		walk_step(reader, &reader->partitions, false);
	return show_partition(reader, reader->partitions.cursor.key);
}

static struct error *
show_fragment(struct memtable_stream *reader)
{
	struct row_stream *stream = &reader->stream;
	struct tree_key *row = reader->rows.cursor.key, *bound = reader->bounds.cursor.key;
	stream->range_tombstone = NO_TOMBSTONE;
	reader->shown = &reader->rows;
	if (bound != NULL) {
		struct bound sides = bound_read(version_body(reader->bounds.version));
		stream->range_tombstone = stream->reversed ? sides.above : sides.below;
		if (row == NULL ||
		    stream_compare(stream, tree_key_bytes(bound), tree_key_bytes(row)) < 0)
			reader->shown = &reader->bounds;
	} else if (row == NULL) {
		stream->fragment = (struct fragment){0};
		return NULL;
	}
	stream->fragment =
		(struct fragment){tree_key_bytes(reader->shown->cursor.key),
				  version_merge_layers(reader->shown->version, &reader->scratch)};
	return NULL;
}

static struct error *
memtable_seek(struct row_stream *stream, struct slice position)
{
	struct memtable_stream *reader = reader_of_stream(stream);
	walk_seek(reader, &reader->rows, position, stream->reversed);
	skip_unseen_fragments(reader, &reader->rows);
	walk_seek(reader, &reader->bounds, position, stream->reversed);
	skip_unseen_fragments(reader, &reader->bounds);
	return show_fragment(reader);
}

static struct error *
memtable_next(struct row_stream *stream)
{
	struct memtable_stream *reader = reader_of_stream(stream);
	walk_step(reader, reader->shown, stream->reversed);
	skip_unseen_fragments(reader, reader->shown);
	return show_fragment(reader);
}

static bool
stretch_holds(const struct dead_stretch *dead, const struct tree *rows, const struct tree_key *key)
{
	return dead->rows == rows &&
	       slice_compare(tree_key_bytes(key), tree_key_bytes(dead->lowest)) >= 0 &&
	       slice_compare(tree_key_bytes(key), tree_key_bytes(dead->highest)) <= 0;
}

/* Both in the snapshot and now: a stretch is for later readers too. If so, raises *@latest. */
static bool
is_dead(const struct memtable_stream *reader, struct tree_key *key, struct dead_rule rule,
	int64_t *latest)
{
	const struct version *newest = fragment_entry_of(key)->newest;
	if (newest->stamp > reader->snapshot.stamp || newest->beneath != NULL)
		return false;
	struct row_summary summary = summary_of_row(version_body(newest));
	if (summary.live_until != 0 ||
	    (rule.spares_recent && summary.max_timestamp >= rule.recent_from))
		return false;
	*latest = MAX(*latest, summary.max_timestamp);
	return true;
}

static struct error *
memtable_skip_fragments(struct row_stream *stream, struct dead_rule rule)
{
	struct memtable_stream *reader = reader_of_stream(stream);
	struct dead_stretch *known = dead_stretch_for(reader->memtable, stream->partition);
	struct walk *walk = &reader->rows;
	bool down = stream->reversed;
	if (walk->cursor.key == NULL || (rule.spares_recent && reader->bounds.cursor.key != NULL))
		return NULL;
	struct tree_key *first = walk->cursor.key, *last = NULL, *key = first;
	struct tree_cursor cursor = tree_seek(walk->tree, tree_key_bytes(first), down, false);
	bool may_jump = known->stamp <= reader->snapshot.stamp &&
			!(rule.spares_recent && known->latest >= rule.recent_from);
	int64_t latest = INT64_MIN;
	for (unsigned steps = 0; key != NULL && steps < SKIP_STEPS_MAX; steps++, key = cursor.key) {
		if (may_jump && stretch_holds(known, walk->tree, key)) {
			RARE_PATH("read: dead stretch of a memtable skipped");
			may_jump = false;
			latest = MAX(latest, known->latest);
			if (key == first)
				first = down ? known->highest : known->lowest;
			key = down ? known->lowest : known->highest;
			cursor = tree_seek(walk->tree, tree_key_bytes(key), down, false);
		} else if (!is_dead(reader, key, rule, &latest)) {
			break;
		}
		last = key;
		tree_step(walk->tree, &cursor, down, false);
	}
	if (last == NULL)
		return NULL;
	/* The stretch that a read meets first is kept, so that each read can add to it. */
	if (known->rows != walk->tree ||
	    stream_compare(stream, tree_key_bytes(first),
			   tree_key_bytes(down ? known->highest : known->lowest)) <= 0)
		*known = (struct dead_stretch){walk->tree, down ? last : first, down ? first : last,
					       reader->snapshot.stamp, latest};
	TRY(memtable_seek(stream, tree_key_bytes(last)));
	return slice_equal(stream->fragment.position, tree_key_bytes(last)) ? memtable_next(stream)
									    : NULL;
}

static void
memtable_close(struct row_stream *stream)
{
	struct memtable *memtable = reader_of_stream(stream)->memtable;
	list_remove(&reader_of_stream(stream)->snapshot.link);
	if (list_is_empty(&memtable->snapshots))
		memtable->newest_snapshot = 0;
	memtable_unref(memtable);
}

static const struct row_stream_ops memtable_ops = {
	memtable_seek_partition, memtable_next_partition, memtable_seek,
	memtable_next,		 memtable_close,	  memtable_skip_fragments,
};

struct row_stream *
memtable_stream(struct memtable *memtable, struct arena *arena, struct stream_scope scope)
{
	struct tree_key *only = NULL;
	if (!slice_is_null(scope.only_partition) &&
	    (only = tree_find(&memtable->partitions, scope.only_partition)) == NULL)
		return NULL;
	struct memtable_stream *reader = arena_new(arena, struct memtable_stream);
	reader->stream.ops = &memtable_ops;
	reader->stream.reversed = scope.reversed;
	reader->memtable = memtable;
	reader->snapshot.stamp = memtable->newest_snapshot = memtable->stamp;
	reader->only_partition = only;
	reader->partitions.tree = &memtable->partitions;
	reader->scratch = row_scratch_in(arena);
	memtable->references++;
	list_push_back(&memtable->snapshots, &reader->snapshot.link);
	return &reader->stream;
}
