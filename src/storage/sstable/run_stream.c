#include "storage/sstable/run_stream.h"

#include "storage/sstable/live.h"

enum {
	AHEAD_MIN_BYTES = 16 << 10,
	AHEAD_MAX_BYTES = 256 << 10,
	/* A read of one partition counts as a scan once it has gone through this many blocks. */
	SCAN_STEPS = 32,
};

#define NOT_KNOWN UINT32_MAX

enum purpose {
	FOR_PARTITION,
	FOR_SCAN,
	FOR_ONE_PASS,
	FOR_COMPACTION,
};

struct run_stream {
	struct row_stream base;
	struct arena *arena;
	struct run *run;
	struct sstable *sstable;
	/* These are pinned, or NULL. */
	struct index *page;
	struct block *block;
	struct block *key_block; /* Holds base.partition, if the stream has left that block. */

	enum purpose purpose;
	uint32_t file_at;
	uint32_t page_at;
	uint32_t block_at;
	uint32_t piece;
	uint32_t fragment;
	uint32_t steps; /* From block to neighbouring block, since the last jump. */
	/* For one partition: where it would begin. */
	uint32_t home_page;
	uint32_t home_block;
	struct read_window window;
};

static struct run_stream *
from_base(struct row_stream *base)
{
	return container_of(base, struct run_stream, base);
}

static struct load
load_for(struct run_stream *stream)
{
	struct load load = {stream->arena, &stream->window};
	if (stream->purpose == FOR_COMPACTION) {
		load.admission = CACHE_NEVER;
		load.ahead_bytes = AHEAD_MAX_BYTES;
		return load;
	}
	bool scanning = stream->purpose == FOR_SCAN || stream->steps >= SCAN_STEPS;
	load.admission = scanning ? CACHE_IF_ROOM : CACHE_ALWAYS;
	if (stream->purpose == FOR_ONE_PASS)
		load.admission = CACHE_NEVER;
	if (stream->steps > 0)
		load.ahead_bytes = MIN((size_t)stream->steps * AHEAD_MIN_BYTES, AHEAD_MAX_BYTES);
	return load;
}

static NOINLINE struct error *
load_page(struct run_stream *stream)
{
	/* A window of its own, so that what was read ahead is kept. */
	SCOPED(read_window_free) struct read_window window = {0};
	struct load load = {stream->arena, &window, load_for(stream).admission};
	return sstable_page(stream->sstable, stream->page_at, &load, &stream->page);
}

static NOINLINE struct error *
load_block(struct run_stream *stream, bool backwards)
{
	struct load load = load_for(stream);
	load.backwards = backwards;
	return sstable_block(stream->sstable, stream->page_at, stream->page, stream->block_at,
			     &load, &stream->block);
}

static inline void
leave_block(struct run_stream *stream)
{
	if (stream->block != NULL)
		cache_unpin(&stream->block->cached);
	stream->block = NULL;
}

static inline void
leave_page(struct run_stream *stream)
{
	leave_block(stream);
	if (stream->page != NULL)
		cache_unpin(&stream->page->cached);
	stream->page = NULL;
}

static inline void
leave_partition(struct run_stream *stream)
{
	if (unlikely(stream->key_block != NULL)) {
		cache_unpin(&stream->key_block->cached);
		stream->key_block = NULL;
	}
	stream->base.partition = SLICE_NULL;
	stream->base.partition_tombstone = NO_TOMBSTONE;
	stream->base.fragment.position = SLICE_NULL;
	stream->base.range_tombstone = NO_TOMBSTONE;
}

/* Call before moving to another block of the same partition. */
static void
keep_partition_key(struct run_stream *stream)
{
	if (stream->key_block == NULL) {
		stream->key_block = stream->block;
		stream->key_block->cached.pins++;
	}
}

static void
enter_file(struct run_stream *stream, size_t at)
{
	if (stream->file_at != at)
		leave_page(stream);
	stream->file_at = (uint32_t)at;
	stream->sstable = stream->run->files[at].sstable;
}

static inline struct error *
enter_page(struct run_stream *stream, uint32_t at)
{
	if (stream->page != NULL && stream->page_at == at)
		return NULL;
	leave_page(stream);
	stream->page_at = at;
	struct cache_entry *cached = cache_peek(&stream->sstable->root->cached.slots[at]);
	if (likely(cached != NULL)) {
		cached->pins++;
		stream->page = (struct index *)cached;
	} else {
		TRY(load_page(stream));
	}
	if (stream->purpose == FOR_PARTITION)
		cache_touch(&stream->page->cached);
	return NULL;
}

static inline struct error *
enter_block(struct run_stream *stream, uint32_t at, bool backwards)
{
	if (stream->block != NULL && stream->block_at == at)
		return NULL;
	leave_block(stream);
	stream->block_at = at;
	struct cache_entry *cached = cache_peek(&stream->page->cached.slots[at]);
	if (unlikely(cached == NULL))
		return load_block(stream, backwards);
	cached->pins++;
	stream->sstable->context->block_hits++;
	if (stream->purpose == FOR_PARTITION)
		cache_touch(cached);
	stream->block = (struct block *)cached;
	return NULL;
}

/* To the block for @key, which is not beyond the file's last partition. */
static struct error *
jump(struct run_stream *stream, const struct index_key *key)
{
	uint64_t prefix = key_prefix(key->partition);
	stream->steps = 0;
	TRY(enter_page(stream, index_find(stream->sstable->root, prefix, key)));
	return enter_block(stream, index_find(stream->page, prefix, key), false);
}

static bool
is_at_last_block(const struct run_stream *stream)
{
	return stream->block_at + 1 == index_count(stream->page) &&
	       stream->page_at + 1 == index_count(stream->sstable->root) &&
	       stream->file_at + 1 == stream->run->count;
}

static struct error *
step_forwards(struct run_stream *stream)
{
	stream->steps++;
	stream->piece = 0;
	fiber_maybe_yield();
	if (stream->block_at + 1 < index_count(stream->page))
		return enter_block(stream, stream->block_at + 1, false);
	uint32_t page_at = stream->page_at + 1;
	if (page_at == index_count(stream->sstable->root)) {
		enter_file(stream, stream->file_at + 1);
		page_at = 0;
	}
	TRY(enter_page(stream, page_at));
	return enter_block(stream, 0, false);
}

/* Within a partition, and so within a file. */
static struct error *
step_backwards(struct run_stream *stream)
{
	stream->steps++;
	fiber_maybe_yield();
	uint32_t after = stream->block_at;
	if (after == 0) {
		TRY(enter_page(stream, stream->page_at - 1));
		after = index_count(stream->page);
	}
	TRY(enter_block(stream, after - 1, true));
	stream->piece = stream->block->piece_count - 1;
	return NULL;
}

static inline void
show_partition(struct run_stream *stream)
{
	stream->base.partition = block_partition(stream->block, stream->piece);
	stream->base.partition_tombstone = block_partition_tombstone(stream->base.partition);
}

/* The piece may be the one past the block's last. */
static struct error *
show_next_piece(struct run_stream *stream)
{
	if (stream->piece == stream->block->piece_count) {
		if (is_at_last_block(stream))
			return NULL;
		TRY(step_forwards(stream));
	}
	show_partition(stream);
	return NULL;
}

static struct error *
seek_any_partition(struct row_stream *base, struct slice key)
{
	struct run_stream *stream = from_base(base);
	leave_partition(stream);
	if (run_hides(stream->run, key))
		key = stream->run->floor;
	uint64_t prefix = key_prefix(key);
	size_t file_at = run_find(stream->run, prefix, key);
	if (file_at == stream->run->count)
		return NULL;
	enter_file(stream, file_at);
	TRY(jump(stream, &(struct index_key){key, POSITION_OF_STATIC_ROW}));
	bool exact;
	stream->piece = block_find_piece(stream->block, prefix, key, &exact);
	return show_next_piece(stream);
}

static struct error *
seek_only_partition(struct row_stream *base, struct slice key)
{
	struct run_stream *stream = from_base(base);
	leave_partition(stream);
	TRY(enter_page(stream, stream->home_page));
	if (unlikely(stream->home_block == NOT_KNOWN)) {
		struct lookup lookup = lookup_of(key);
		if (!filter_may_hold(&stream->page->filter, lookup.hash))
			return NULL;
		stream->home_block = index_find(stream->page, lookup.prefix, &lookup.start);
	}
	TRY(enter_block(stream, stream->home_block, false));
	bool exact;
	stream->piece = block_find_piece(stream->block, key_prefix(key), key, &exact);
	if (exact)
		show_partition(stream);
	return NULL;
}

static inline bool
piece_is_continued(const struct run_stream *stream)
{
	return stream->block->continued && stream->piece == 0;
}

static inline bool
piece_continues(const struct run_stream *stream)
{
	return stream->block->continues && stream->piece + 1 == stream->block->piece_count;
}

static inline struct tombstone
range_tombstone_below(const struct run_stream *stream, uint32_t fragment)
{
	if (likely(!stream->block->has_bounds))
		return NO_TOMBSTONE;
	return block_range_tombstone(stream->block, stream->piece, fragment);
}

static struct error *
damaged_here(const struct run_stream *stream, const char *what)
{
	struct index_entry entry;
	index_entry_at(stream->page, stream->block_at, &entry);
	return sstable_damaged(stream->sstable, stream->arena, what, entry.offset);
}

/* To the partition's first piece that ends at or after @position, or its last. */
static NOINLINE struct error *
find_piece(struct run_stream *stream, struct slice position)
{
	const struct block *block = stream->block;
	uint32_t last = block->pieces[block->piece_count].first_fragment - 1U;
	bool before =
		piece_is_continued(stream) && slice_compare(position, block_position(block, 0)) < 0;
	bool beyond =
		piece_continues(stream) && slice_compare(position, block_position(block, last)) > 0;
	if (!before && !beyond)
		return NULL;
	keep_partition_key(stream);
	TRY(jump(stream, &(struct index_key){stream->base.partition, position}));
	stream->piece = 0;
	if (!stream->block->continued ||
	    !slice_equal(block_partition(stream->block, 0), stream->base.partition))
		stream->piece = stream->block->piece_count - 1;
	if (!slice_equal(block_partition(stream->block, stream->piece), stream->base.partition))
		return damaged_here(stream, "a partition cut short");
	return NULL;
}

static struct error *
next_any_partition(struct row_stream *base)
{
	struct run_stream *stream = from_base(base);
	if (slice_is_null(base->partition))
		return NULL;
	if (unlikely(piece_continues(stream)))
		TRY(find_piece(stream, POSITION_LAST));
	leave_partition(stream);
	stream->piece++;
	return show_next_piece(stream);
}

static struct error *
next_only_partition(struct row_stream *base)
{
	leave_partition(from_base(base));
	return NULL;
}

static NOINLINE struct error *
show_in_next_block(struct run_stream *stream)
{
	keep_partition_key(stream);
	if (stream->base.reversed) {
		TRY(step_backwards(stream));
		stream->fragment = stream->block->pieces[stream->piece + 1].first_fragment - 1U;
	} else {
		TRY(step_forwards(stream));
		stream->fragment = 0;
	}
	uint32_t gap = stream->fragment + stream->base.reversed;
	if (!tombstone_equal(stream->base.range_tombstone, range_tombstone_below(stream, gap)))
		return damaged_here(stream, "a range tombstone cut short");
	stream->base.fragment = block_fragment(stream->block, stream->fragment);
	return NULL;
}

/* Show the first fragment beyond the gap just below fragment @gap. */
static inline struct error *
show_beyond(struct run_stream *stream, uint32_t gap)
{
	bool reversed = stream->base.reversed;
	if (gap != stream->block->pieces[stream->piece + !reversed].first_fragment) {
		stream->fragment = gap - reversed;
		stream->base.fragment = block_fragment(stream->block, stream->fragment);
		return NULL;
	}
	if (unlikely(reversed ? piece_is_continued(stream) : piece_continues(stream)))
		return show_in_next_block(stream);
	stream->base.fragment.position = SLICE_NULL;
	return NULL;
}

static struct error *
seek(struct row_stream *base, struct slice position)
{
	struct run_stream *stream = from_base(base);
	if (unlikely(piece_is_continued(stream) || piece_continues(stream)))
		TRY(find_piece(stream, position));
	const struct block *block = stream->block;
	uint32_t gap = block_find_fragment(block, stream->piece, position, !base->reversed);
	base->range_tombstone = range_tombstone_below(stream, gap);
	return show_beyond(stream, gap);
}

static struct error *
next(struct row_stream *base)
{
	struct run_stream *stream = from_base(base);
	if (unlikely(stream->block->has_bounds))
		stream_pass_fragment(base);
	return show_beyond(stream, stream->fragment + !base->reversed);
}

/* To the partition's next block that may be live. If there is none, it stays where it is. */
static struct error *
enter_live_block(struct run_stream *stream, struct dead_rule rule, bool *found)
{
	bool reversed = stream->base.reversed;
	struct block_search search = {
		rule,
		reversed,
		{stream->base.partition, reversed ? POSITION_OF_STATIC_ROW : POSITION_LAST},
		stream->page_at,
		(int64_t)stream->block_at + (reversed ? -1 : 1)};
	TRY(sstable_find_live_block(stream->sstable, stream->arena, load_for(stream).admission,
				    &search));
	*found = search.page != NOTHING_LIVE;
	if (!*found)
		return NULL;
	keep_partition_key(stream);
	stream->steps = 0;
	TRY(enter_page(stream, search.page));
	TRY(enter_block(stream, (uint32_t)search.block, reversed));
	const struct block *block = stream->block;
	stream->piece = reversed ? block->piece_count - 1U : 0;
	if (!(reversed ? block->continues : block->continued) ||
	    !slice_equal(block_partition(block, stream->piece), stream->base.partition))
		return damaged_here(stream, "a partition cut short");
	stream->fragment = reversed ? block->pieces[block->piece_count].first_fragment - 1U : 0;
	return NULL;
}

static struct error *
skip_fragments(struct row_stream *base, struct dead_rule rule)
{
	struct run_stream *stream = from_base(base);
	for (bool goes_on = !slice_is_null(base->fragment.position); goes_on;) {
		uint32_t live =
			index_entry_is_dead(stream->page, stream->block_at, rule) ? NOTHING_LIVE
			: index_entry_is_spared(stream->page, stream->block_at, rule)
				? stream->fragment
				: block_find_live(stream->block, stream->piece, stream->fragment,
						  base->reversed, rule.now);
		if (live != NOTHING_LIVE) {
			base->range_tombstone =
				range_tombstone_below(stream, live + base->reversed);
			return show_beyond(stream, live + base->reversed);
		}
		goes_on = base->reversed ? piece_is_continued(stream) : piece_continues(stream);
		if (goes_on) {
			RARE_PATH("read: dead blocks skipped");
			TRY(enter_live_block(stream, rule, &goes_on));
		}
	}
	base->fragment.position = SLICE_NULL;
	base->range_tombstone = NO_TOMBSTONE;
	return NULL;
}

static struct error *
skip_partitions(struct row_stream *base, int64_t now)
{
	struct run_stream *stream = from_base(base);
	struct block_search search = {{now, NO_TIMESTAMP}};
	if (slice_is_null(base->partition) ||
	    !index_entry_is_dead(stream->page, stream->block_at, search.rule))
		return NULL;
	search.page = stream->page_at;
	search.block = stream->block_at + 1;
	leave_partition(stream);
	for (size_t at = stream->file_at; at < stream->run->count; at++) {
		struct sstable *sstable = stream->run->files[at].sstable;
		search.stop = (struct index_key){sstable->last_partition, SLICE_EMPTY};
		TRY(sstable_find_live_block(sstable, stream->arena, load_for(stream).admission,
					    &search));
		if (search.page != NOTHING_LIVE) {
			enter_file(stream, at);
			stream->steps = 0;
			TRY(enter_page(stream, search.page));
			TRY(enter_block(stream, (uint32_t)search.block, false));
			return seek_any_partition(
				base, arena_copy(stream->arena, block_partition(stream->block, 0)));
		}
		search.page = 0;
		search.block = 0;
	}
	return NULL;
}

static void
close_stream(struct row_stream *base)
{
	struct run_stream *stream = from_base(base);
	if (unlikely(stream->key_block != NULL))
		cache_unpin(&stream->key_block->cached);
	leave_page(stream);
	if (unlikely(stream->window.bytes != NULL))
		read_window_free(&stream->window);
	run_unref(stream->run);
}

static const struct row_stream_ops only_partition_ops = {
	seek_only_partition, next_only_partition, seek, next, close_stream, skip_fragments};
static const struct row_stream_ops any_partition_ops = {
	seek_any_partition, next_any_partition, seek,		next,
	close_stream,	    skip_fragments,	skip_partitions};

/* Sets only what is read before it is written: this is on the path of every read. */
static inline struct run_stream *
open_stream(struct run *run, struct arena *arena, enum purpose purpose, bool reversed)
{
	struct run_stream *stream = arena_alloc(arena, sizeof(*stream));
	stream->base.ops = purpose == FOR_PARTITION ? &only_partition_ops : &any_partition_ops;
	stream->base.reversed = reversed;
	stream->base.partition = SLICE_NULL;
	stream->arena = arena;
	stream->run = run_ref(run);
	stream->page = NULL;
	stream->block = NULL;
	stream->key_block = NULL;
	stream->purpose = purpose;
	stream->file_at = 0;
	stream->steps = 0;
	stream->window = (struct read_window){0};
	return stream;
}

struct row_stream *
run_stream_of_partition(struct run *run, struct arena *arena, const struct lookup *lookup,
			bool reversed)
{
	struct slice partition = lookup->start.partition;
	size_t file_at = run_find(run, lookup->prefix, partition);
	if (file_at == run->count || run_hides(run, partition))
		return NULL;
	struct sstable *sstable = run->files[file_at].sstable;
	if (lookup->prefix < sstable->first_prefix)
		return NULL;

	uint32_t page_at = index_find(sstable->root, lookup->prefix, &lookup->start);
	uint32_t block_at = NOT_KNOWN;
	struct index *page = (struct index *)cache_peek(&sstable->root->cached.slots[page_at]);
	if (likely(page != NULL)) {
		/* The slot comes in while the filter is read, and the block while the caller works.
		 */
		__builtin_prefetch(&page->cached.slots[index_guess(page, lookup->prefix)]);
		cache_touch(&page->cached);
		if (!filter_may_hold(&page->filter, lookup->hash))
			return NULL;
		block_at = index_find(page, lookup->prefix, &lookup->start);
		const struct cache_entry *block = page->cached.slots[block_at].entry;
		if (likely(block != NULL))
			block_prefetch((const struct block *)block);
	}
	struct run_stream *stream = open_stream(run, arena, FOR_PARTITION, reversed);
	stream->file_at = (uint32_t)file_at;
	stream->sstable = sstable;
	stream->home_page = page_at;
	stream->home_block = block_at;
	return &stream->base;
}

void
run_prefetch(const struct run *run, const struct lookup *lookup)
{
	size_t file_at = run_find(run, lookup->prefix, lookup->start.partition);
	if (file_at == run->count)
		return;
	const struct index *root = run->files[file_at].sstable->root;
	const struct index *page = (struct index *)cache_peek(
		&root->cached.slots[index_find(root, lookup->prefix, &lookup->start)]);
	if (page == NULL)
		return;
	__builtin_prefetch(&page->cached.slots[index_guess(page, lookup->prefix)]);
	__builtin_prefetch(page->filter.lines + filter_line_offset(&page->filter, lookup->hash));
}

void
run_stream_prefetch(struct row_stream *base, uint64_t prefix)
{
	const struct run_stream *stream = from_base(base);
	const struct cache_entry *page =
		cache_peek(&stream->sstable->root->cached.slots[stream->home_page]);
	if (page == NULL || stream->home_block == NOT_KNOWN)
		return;
	const struct cache_entry *block = cache_peek(&page->slots[stream->home_block]);
	if (block != NULL)
		block_prefetch_piece((const struct block *)block, prefix);
}

struct row_stream *
run_stream_for_scan(struct run *run, struct arena *arena, bool reversed)
{
	return &open_stream(run, arena, FOR_SCAN, reversed)->base;
}

struct row_stream *
run_stream_for_one_pass(struct run *run, struct arena *arena)
{
	return &open_stream(run, arena, FOR_ONE_PASS, false)->base;
}

struct row_stream *
run_stream_for_compaction(struct run *run, struct arena *arena)
{
	struct run_stream *stream = open_stream(run, arena, FOR_COMPACTION, false);
	stream->page_at = 0;
	return &stream->base;
}

uint64_t
run_stream_bytes_passed(struct row_stream *base)
{
	const struct run_stream *stream = from_base(base);
	const struct run_file *files = stream->run->files;
	struct index_entry entry = {0};
	if (stream->page != NULL)
		index_entry_at(stream->page, stream->block_at, &entry);
	else if (stream->page_at > 0)
		index_entry_at(files[stream->file_at].sstable->root, stream->page_at - 1, &entry);
	uint64_t bytes = entry.offset;
	for (size_t i = 0; i < stream->file_at; i++)
		bytes += files[i].sstable->id.bytes;
	return bytes;
}
