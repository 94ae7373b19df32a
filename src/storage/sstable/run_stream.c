#include "storage/sstable/run_stream.h"

#include "base/prefetch.h"
#include "storage/sstable/block_copy.h"
#include "storage/sstable/block_cursor.h"

#define NOT_KNOWN UINT32_MAX

struct run_stream {
	struct row_stream base;
	struct block_cursor cursor;
	/* Pinned, to hold base.partition if the cursor has left that block. Else NULL. */
	struct block *key_block;
	/* Within the cursor's block. */
	uint32_t piece;
	uint32_t fragment;
	/* For one partition: where it would begin. */
	uint32_t home_page;
	uint32_t home_block;
};

static struct run_stream *
from_base(struct row_stream *base)
{
	return container_of(base, struct run_stream, base);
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
		stream->key_block = stream->cursor.block;
		stream->key_block->cached.pins++;
	}
}

static inline void
show_partition(struct run_stream *stream)
{
	stream->base.partition = block_partition(stream->cursor.block, stream->piece);
	stream->base.partition_tombstone = block_partition_tombstone(stream->base.partition);
}

/* The piece may be the one past the block's last. */
static struct error *
show_next_piece(struct run_stream *stream)
{
	if (stream->piece == stream->cursor.block->piece_count) {
		if (cursor_is_at_last_block(&stream->cursor))
			return NULL;
		TRY(cursor_step_forwards(&stream->cursor));
		stream->piece = 0;
	}
	show_partition(stream);
	return NULL;
}

static struct error *
seek_any_partition(struct row_stream *base, struct slice key)
{
	struct run_stream *stream = from_base(base);
	leave_partition(stream);
	if (run_hides(stream->cursor.run, key))
		key = stream->cursor.run->floor;
	uint64_t prefix = key_prefix(key);
	size_t file_at = run_find(stream->cursor.run, prefix, key);
	if (file_at == stream->cursor.run->count)
		return NULL;
	cursor_enter_file(&stream->cursor, file_at);
	TRY(cursor_jump(&stream->cursor, &(struct index_key){key, POSITION_OF_STATIC_ROW}));
	bool exact;
	stream->piece = block_find_piece(stream->cursor.block, prefix, key, &exact);
	return show_next_piece(stream);
}

static struct error *
seek_only_partition(struct row_stream *base, struct slice key)
{
	struct run_stream *stream = from_base(base);
	leave_partition(stream);
	TRY(cursor_enter_page(&stream->cursor, stream->home_page));
	if (unlikely(stream->home_block == NOT_KNOWN)) {
		struct lookup lookup = lookup_of(key);
		if (!filter_may_hold(&stream->cursor.page->filter, lookup.hash))
			return NULL;
		stream->home_block = index_find(stream->cursor.page, lookup.prefix, &lookup.start);
	}
	TRY(cursor_enter_block(&stream->cursor, stream->home_block, false));
	bool exact;
	stream->piece = block_find_piece(stream->cursor.block, key_prefix(key), key, &exact);
	if (exact)
		show_partition(stream);
	return NULL;
}

static inline bool
piece_is_continued(const struct run_stream *stream)
{
	return stream->cursor.block->continued && stream->piece == 0;
}

static inline bool
piece_continues(const struct run_stream *stream)
{
	return stream->cursor.block->continues &&
	       stream->piece + 1 == stream->cursor.block->piece_count;
}

static inline struct tombstone
range_tombstone_below(const struct run_stream *stream, uint32_t fragment)
{
	if (likely(!stream->cursor.block->has_bounds))
		return NO_TOMBSTONE;
	return block_range_tombstone(stream->cursor.block, stream->piece, fragment);
}

/* To the partition's first piece that ends at or after @position, or its last. */
static NOINLINE struct error *
find_piece(struct run_stream *stream, struct slice position)
{
	const struct block *block = stream->cursor.block;
	uint32_t last = block->pieces[block->piece_count].first_fragment - 1U;
	bool before =
		piece_is_continued(stream) && slice_compare(position, block_position(block, 0)) < 0;
	bool beyond =
		piece_continues(stream) && slice_compare(position, block_position(block, last)) > 0;
	if (!before && !beyond)
		return NULL;
	keep_partition_key(stream);
	TRY(cursor_jump(&stream->cursor, &(struct index_key){stream->base.partition, position}));
	stream->piece = 0;
	if (!stream->cursor.block->continued ||
	    !slice_equal(block_partition(stream->cursor.block, 0), stream->base.partition))
		stream->piece = stream->cursor.block->piece_count - 1;
	if (!slice_equal(block_partition(stream->cursor.block, stream->piece),
			 stream->base.partition))
		return cursor_damaged(&stream->cursor, "a partition cut short");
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
		TRY(cursor_step_backwards(&stream->cursor));
		stream->piece = stream->cursor.block->piece_count - 1U;
		stream->fragment =
			stream->cursor.block->pieces[stream->piece + 1].first_fragment - 1U;
	} else {
		TRY(cursor_step_forwards(&stream->cursor));
		stream->piece = 0;
		stream->fragment = 0;
	}
	uint32_t gap = stream->fragment + stream->base.reversed;
	if (!tombstone_equal(stream->base.range_tombstone, range_tombstone_below(stream, gap)))
		return cursor_damaged(&stream->cursor, "a range tombstone cut short");
	stream->base.fragment = block_fragment(stream->cursor.block, stream->fragment);
	return NULL;
}

/* Show the first fragment beyond the gap just below fragment @gap. */
static inline struct error *
show_beyond(struct run_stream *stream, uint32_t gap)
{
	bool reversed = stream->base.reversed;
	if (gap != stream->cursor.block->pieces[stream->piece + !reversed].first_fragment) {
		stream->fragment = gap - reversed;
		stream->base.fragment = block_fragment(stream->cursor.block, stream->fragment);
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
	const struct block *block = stream->cursor.block;
	uint32_t gap = block_find_fragment(block, stream->piece, position, !base->reversed);
	base->range_tombstone = range_tombstone_below(stream, gap);
	return show_beyond(stream, gap);
}

static struct error *
next(struct row_stream *base)
{
	struct run_stream *stream = from_base(base);
	if (unlikely(stream->cursor.block->has_bounds))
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
		stream->cursor.page_at,
		(int64_t)stream->cursor.block_at + (reversed ? -1 : 1)};
	TRY(cursor_find_live(&stream->cursor, stream->cursor.file_at, &search));
	*found = search.page != NOTHING_LIVE;
	if (!*found)
		return NULL;
	keep_partition_key(stream);
	TRY(cursor_enter_found(&stream->cursor, stream->cursor.file_at, &search));
	const struct block *block = stream->cursor.block;
	stream->piece = reversed ? block->piece_count - 1U : 0;
	if (!(reversed ? block->continues : block->continued) ||
	    !slice_equal(block_partition(block, stream->piece), stream->base.partition))
		return cursor_damaged(&stream->cursor, "a partition cut short");
	stream->fragment = reversed ? block->pieces[block->piece_count].first_fragment - 1U : 0;
	return NULL;
}

static struct error *
skip_fragments(struct row_stream *base, struct dead_rule rule)
{
	struct run_stream *stream = from_base(base);
	for (bool goes_on = !slice_is_null(base->fragment.position); goes_on;) {
		uint32_t live =
			index_entry_is_dead(stream->cursor.page, stream->cursor.block_at, rule)
				? NOTHING_LIVE
			: index_entry_is_spared(stream->cursor.page, stream->cursor.block_at, rule)
				? stream->fragment
				: block_find_live(stream->cursor.block, stream->piece,
						  stream->fragment, base->reversed, rule.now);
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
	struct block_cursor *cursor = &from_base(base)->cursor;
	struct block_search search = {{now, NO_TIMESTAMP}};
	if (slice_is_null(base->partition) ||
	    !index_entry_is_dead(cursor->page, cursor->block_at, search.rule))
		return NULL;
	search.page = cursor->page_at;
	search.block = cursor->block_at + 1;
	leave_partition(from_base(base));
	for (size_t at = cursor->file_at; at < cursor->run->count; at++) {
		search.stop = (struct index_key){cursor->run->files[at].sstable->last_partition,
						 SLICE_EMPTY};
		TRY(cursor_find_live(cursor, at, &search));
		if (search.page != NOTHING_LIVE) {
			TRY(cursor_enter_found(cursor, at, &search));
			return seek_any_partition(
				base, arena_copy(cursor->arena, block_partition(cursor->block, 0)));
		}
		search.page = 0;
		search.block = 0;
	}
	return NULL;
}

static struct error *
copy_rows(struct row_stream *base, struct slice end, struct bulk_copy *copy)
{
	struct run_stream *stream = from_base(base);
	if (slice_is_null(base->fragment.position))
		return NULL;
	stream->fragment = block_copy_rows(stream->cursor.block, stream->piece, stream->fragment,
					   base->reversed, end, copy);
	base->fragment = block_fragment(stream->cursor.block, stream->fragment);
	return NULL;
}

static struct error *
copy_partitions(struct row_stream *base, struct slice end, struct bulk_copy *copy)
{
	struct run_stream *stream = from_base(base);
	if (slice_is_null(base->partition))
		return NULL;
	stream->piece = block_copy_partitions(stream->cursor.block, stream->piece, end, copy);
	show_partition(stream);
	return NULL;
}

static void
close_stream(struct row_stream *base)
{
	struct run_stream *stream = from_base(base);
	if (unlikely(stream->key_block != NULL))
		cache_unpin(&stream->key_block->cached);
	cursor_close(&stream->cursor);
}

static const struct row_stream_ops only_partition_ops = {
	.seek_partition = seek_only_partition,
	.next_partition = next_only_partition,
	.seek = seek,
	.next = next,
	.close = close_stream,
	.skip_fragments = skip_fragments,
	.copy_rows = copy_rows,
};

static const struct row_stream_ops any_partition_ops = {
	.seek_partition = seek_any_partition,
	.next_partition = next_any_partition,
	.seek = seek,
	.next = next,
	.close = close_stream,
	.skip_fragments = skip_fragments,
	.skip_partitions = skip_partitions,
	.copy_rows = copy_rows,
	.copy_partitions = copy_partitions,
};

static inline struct run_stream *
open_stream(struct run *run, struct arena *arena, enum cursor_purpose purpose, bool reversed)
{
	struct run_stream *stream = arena_alloc(arena, sizeof(*stream));
	stream->base.ops = purpose == FOR_PARTITION ? &only_partition_ops : &any_partition_ops;
	stream->base.reversed = reversed;
	stream->base.partition = SLICE_NULL;
	stream->key_block = NULL;
	cursor_open(&stream->cursor, run, arena, purpose);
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
		/* The slot arrives as the filter is read, and the block as the caller works. */
		prefetch(&page->cached.slots[index_guess(page, lookup->prefix)]);
		cache_touch(&page->cached);
		if (!filter_may_hold(&page->filter, lookup->hash))
			return NULL;
		block_at = index_find(page, lookup->prefix, &lookup->start);
		const struct cache_entry *block = page->cached.slots[block_at].entry;
		if (likely(block != NULL))
			block_prefetch((const struct block *)block);
	}
	struct run_stream *stream = open_stream(run, arena, FOR_PARTITION, reversed);
	stream->cursor.file_at = (uint32_t)file_at;
	stream->cursor.sstable = sstable;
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
	if (page != NULL)
		index_prefetch(page, lookup->prefix, lookup->hash);
}

void
run_stream_prefetch(struct row_stream *base, uint64_t prefix)
{
	const struct run_stream *stream = from_base(base);
	const struct cache_entry *page =
		cache_peek(&stream->cursor.sstable->root->cached.slots[stream->home_page]);
	if (page == NULL || stream->home_block == NOT_KNOWN)
		return;
	const struct cache_entry *block = cache_peek(&page->slots[stream->home_block]);
	if (block != NULL)
		block_guess_piece((const struct block *)block, prefix);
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
	return &open_stream(run, arena, FOR_COMPACTION, false)->base;
}

uint64_t
run_stream_bytes_passed(struct row_stream *base)
{
	return cursor_bytes_passed(&from_base(base)->cursor);
}
