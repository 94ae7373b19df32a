#include "row/read.h"

#include "row/reconcile.h"
#include "runtime/fiber.h"

enum {
	FIRST_IMAGE_BYTES = 384,
	LARGE_IMAGE_BYTES = 8 << 10,
	RESERVED_BYTES_MAX = 1 << 20,
	STEPS_PER_YIELD = 64,
	/* A skip costs about as much as this many steps, and at its worst as the second. */
	STREAK_BEFORE_SKIP = 4,
	STEPS_PER_SKIP_MAX = 64,
};

struct read {
	struct arena *arena;
	struct row_stream *stream;
	const struct read_command *command;
	const struct read_cursor *known;
	struct read_result *result;
	struct buffer image;
	struct row_scratch scratch;
	struct row_filter filter;
	unsigned steps;

	/* Of the current partition. */
	uint32_t partition_rows; /* Earlier pages' too. */
	bool partition_done;
	uint64_t dead_streak;  /* Fragments in a row that gave nothing. */
	struct tombstone open; /* The range tombstone in force in the image. */
};

static void
count_step(struct read *read)
{
	if (++read->steps % STEPS_PER_YIELD == 0 && fiber_may_yield())
		fiber_maybe_yield();
}

/* Tombstones can be skipped where none of them would be given. */
static bool
may_skip(const struct read *read)
{
	return !read->command->with_tombstones || read->filter.purge.deleted_before == INT64_MAX;
}

static bool
spares_recent(const struct read *read)
{
	return read->command->with_tombstones && read->filter.purge.written_before != INT64_MAX;
}

static struct tombstone
unless_omitted(const struct read *read, struct tombstone tombstone)
{
	return purge_allows(read->filter.purge, tombstone.timestamp, tombstone.deleted_at)
		       ? NO_TOMBSTONE
		       : tombstone;
}

/* After @streak dead things in a row: count the last, and say whether to try a skip. */
static NOINLINE bool
note_dead(struct read *read, uint64_t streak)
{
	struct read_waste *waste = &read->result->waste;
	if (streak > STREAK_BEFORE_SKIP && __builtin_popcountll(++waste->steps) == 1)
		waste->partition = arena_copy(read->arena, read->stream->partition);
	return may_skip(read) && streak >= STREAK_BEFORE_SKIP &&
	       (__builtin_popcountll(streak) == 1 || streak % STEPS_PER_SKIP_MAX == 0);
}

static NOINLINE struct error *
pass_dead_fragment(struct read *read)
{
	struct row_stream *stream = read->stream;
	bool skips = note_dead(read, ++read->dead_streak) && stream->ops->skip_fragments != NULL;
	TRY(stream->ops->next(stream));
	if (!skips)
		return NULL;
	return stream->ops->skip_fragments(
		stream,
		(struct dead_rule){read->command->now, stream->partition_tombstone.timestamp,
				   spares_recent(read), read->filter.purge.written_before});
}

static NOINLINE struct error *
pass_dead_partition(struct read *read, uint64_t streak)
{
	struct row_stream *stream = read->stream;
	bool skips = note_dead(read, streak) && stream->ops->skip_partitions != NULL &&
		     !spares_recent(read);
	TRY(stream->ops->next_partition(stream));
	return skips ? stream->ops->skip_partitions(stream, read->command->now) : NULL;
}

static bool
is_full(const struct read *read)
{
	return read->result->rows >= read->command->row_limit ||
	       read->image.len > read->command->byte_limit;
}

static void
stop_at(struct read *read, struct slice position)
{
	read->partition_done = true;
	read->result->more = true;
	read->result->last =
		(struct read_cursor){arena_copy(read->arena, read->stream->partition),
				     arena_copy(read->arena, position), read->partition_rows};
}

/* The first bound at or beyond @position. */
static struct slice
bound_beyond(struct read *read, struct slice position)
{
	if (position_kind(position) != POSITION_ROW)
		return position;
	return position_with_kind(read->arena, position,
				  read->command->reversed ? POSITION_BEFORE : POSITION_AFTER);
}

/* Put @tombstone in force in the image from @position on. */
static void
change_open_tombstone(struct read *read, struct slice position, struct tombstone tombstone)
{
	if (tombstone.timestamp <= read->stream->partition_tombstone.timestamp)
		tombstone = NO_TOMBSTONE;
	if (!read->command->with_tombstones)
		return;
	tombstone = unless_omitted(read, tombstone);
	if (tombstone_equal(tombstone, read->open))
		return;
	struct buffer *body = &read->scratch.spare;
	body->len = 0;
	bound_write(body, read->command->reversed ? (struct bound){tombstone, read->open}
						  : (struct bound){read->open, tombstone});
	image_add_fragment(&read->image,
			   (struct fragment){bound_beyond(read, position), buffer_slice(body)});
	read->open = tombstone;
}

/* Add the stream's row to the image, and return whether it is live. */
static bool
add_row(struct read *read)
{
	struct row_stream *stream = read->stream;
	read->filter.cover = tombstone_max(stream->partition_tombstone, stream->range_tombstone);
	bool live;
	struct slice body =
		row_apply_filter(&read->scratch, stream->fragment.body, &read->filter, &live);
	if (body.len > 0)
		image_add_fragment(&read->image,
				   (struct fragment){stream->fragment.position, body});
	return live;
}

static void
count_row(struct read *read)
{
	read->result->rows++;
	read->partition_done = ++read->partition_rows >= read->command->partition_row_limit;
}

/* A large image mostly goes on to its limit, and would be copied again and again by doubling. */
static void
reserve_ahead(struct read *read)
{
	struct buffer *image = &read->image;
	if (image->len < LARGE_IMAGE_BYTES || image->len < image->capacity / 4)
		return;
	size_t limit = MIN(read->command->byte_limit, RESERVED_BYTES_MAX) + LARGE_IMAGE_BYTES;
	if (image->capacity < limit)
		buffer_reserve(image, MIN(16 * image->len, limit) - image->len);
}

/*
 * A copy stops short of each limit, so the row that reaches one is added like any other, and the
 * result is the same with and without copies.
 */
static struct bulk_copy
bulk_copy_of(struct read *read)
{
	const struct read_command *command = read->command;
	reserve_ahead(read);
	return (struct bulk_copy){&read->image, command->now, command->byte_limit,
				  command->row_limit - read->result->rows - 1};
}

static NOINLINE struct error *
copy_rows(struct read *read, struct slice far)
{
	struct row_stream *stream = read->stream;
	if (tombstone_is_set(stream->partition_tombstone) ||
	    tombstone_is_set(stream->range_tombstone) || read->filter.table->void_through != NULL)
		return NULL;
	struct bulk_copy copy = bulk_copy_of(read);
	uint32_t allowed =
		MIN(copy.rows_left, read->command->partition_row_limit - read->partition_rows - 1);
	copy.rows_left = allowed;
	TRY(stream->ops->copy_rows(stream, far, &copy));
	read->result->rows += allowed - copy.rows_left;
	read->partition_rows += allowed - copy.rows_left;
	return NULL;
}

static bool
may_copy_partitions(const struct read *read)
{
	const struct read_command *command = read->command;
	return read->stream->ops->copy_partitions != NULL && read->known == NULL &&
	       !command->reversed && command->range_count == 1 &&
	       slice_equal(command->ranges[0].start, POSITION_FIRST) &&
	       slice_equal(command->ranges[0].end, POSITION_LAST) &&
	       command->partition_row_limit == READ_NO_LIMIT &&
	       read->filter.table->void_through == NULL;
}

static struct error *
copy_partitions(struct read *read)
{
	struct bulk_copy copy = bulk_copy_of(read);
	uint32_t allowed = copy.rows_left;
	TRY(read->stream->ops->copy_partitions(read->stream, read->command->keys.end, &copy));
	read->result->rows += allowed - copy.rows_left;
	return NULL;
}

/* Whether no fragment can lie between the row at @position and @bound. */
static bool
touches(struct slice position, struct slice bound)
{
	return position.len == bound.len && slice_equal(slice_of(position.ptr, position.len - 1),
							slice_of(bound.ptr, bound.len - 1));
}

/* From bound @near to bound @far. If the partition is not done, a tombstone may be left open. */
static struct error *
read_range(struct read *read, struct slice near, struct slice far)
{
	struct row_stream *stream = read->stream;
	TRY(stream->ops->seek(stream, near));
	if (slice_equal(stream->fragment.position, near))
		TRY(stream->ops->next(stream));
	change_open_tombstone(read, near, stream->range_tombstone);

	for (;; count_step(read)) {
		struct slice position = stream->fragment.position;
		if (slice_is_null(position) || stream_compare(stream, position, far) >= 0)
			return NULL;
		bool is_bound = position_is_bound(position);
		size_t image_bytes = read->image.len;
		if (!is_bound && add_row(read))
			count_row(read);
		else if (++read->result->dead_rows == read->command->dead_limit &&
			 read->command->dead_limit > 0)
			read->partition_done = true;
		if (read->partition_done || is_full(read)) {
			change_open_tombstone(read, position, NO_TOMBSTONE);
			if (!read->partition_done && !slice_equal(position, POSITION_OF_ONLY_ROW))
				stop_at(read, position);
			read->partition_done = true;
			return NULL;
		}
		if (is_bound) {
			struct bound bound = bound_read(stream->fragment.body);
			change_open_tombstone(read, position,
					      stream->reversed ? bound.below : bound.above);
		} else if (touches(position, far)) {
			return NULL;
		}
		if (unlikely(read->image.len == image_bytes)) {
			TRY(pass_dead_fragment(read));
		} else {
			read->dead_streak = 0;
			TRY(stream->ops->next(stream));
			if (stream->ops->copy_rows != NULL)
				TRY(copy_rows(read, far));
		}
	}
}

/* The bound where @cursor cuts the current partition; null if it does not. */
static struct slice
cut_by(struct read *read, const struct read_cursor *cursor)
{
	if (cursor == NULL || cursor->position.len == 0 ||
	    !slice_equal(cursor->partition, read->stream->partition))
		return SLICE_NULL;
	return bound_beyond(read, cursor->position);
}

static struct error *
read_ranges(struct read *read, struct slice resume)
{
	const struct read_command *command = read->command;
	struct row_stream *stream = read->stream;
	struct slice limit = cut_by(read, read->known);
	struct slice reached = SLICE_NULL;
	bool cut_short = false;
	for (size_t i = 0; i < command->range_count && !read->partition_done && !cut_short; i++) {
		struct position_range range =
			command->ranges[command->reversed ? command->range_count - 1 - i : i];
		struct slice near = command->reversed ? range.end : range.start;
		struct slice far = command->reversed ? range.start : range.end;
		if (resume.len > 0 && stream_compare(stream, resume, near) > 0)
			near = resume;
		cut_short = limit.len > 0 && stream_compare(stream, limit, far) < 0;
		if (cut_short)
			far = limit;
		if (stream_compare(stream, near, far) >= 0)
			continue;
		if (tombstone_is_set(read->open) && !slice_equal(reached, near))
			change_open_tombstone(read, reached, NO_TOMBSTONE);
		TRY(read_range(read, near, far));
		reached = far;
	}
	if (tombstone_is_set(read->open))
		change_open_tombstone(read, reached, NO_TOMBSTONE);
	if (cut_short && !read->partition_done)
		stop_at(read, read->known->position);
	return NULL;
}

static struct error *
read_partition(struct read *read)
{
	const struct read_command *command = read->command;
	struct row_stream *stream = read->stream;
	struct slice resume = cut_by(read, &command->after);
	read->partition_rows = resume.len > 0 ? command->after.rows : 0;
	read->partition_done = false;
	if (read->partition_rows >= command->partition_row_limit)
		return NULL;

	size_t start = read->image.len;
	uint32_t rows_before = read->result->rows;
	struct tombstone tombstone = command->with_tombstones
					     ? unless_omitted(read, stream->partition_tombstone)
					     : NO_TOMBSTONE;
	image_begin_partition(&read->image, stream->partition, tombstone);
	size_t first_fragment = read->image.len;

	bool static_is_live = false;
	if (command->with_static_row) {
		TRY(stream->ops->seek(stream, POSITION_OF_STATIC_ROW));
		if (slice_equal(stream->fragment.position, POSITION_OF_STATIC_ROW))
			static_is_live = add_row(read);
	}
	TRY(read_ranges(read, resume));
	if (static_is_live && command->static_row_alone && read->partition_rows == 0 &&
	    !read->result->more)
		count_row(read);

	bool has_content = tombstone_is_set(tombstone) || read->image.len > first_fragment;
	if (command->with_tombstones ? has_content : read->result->rows > rows_before)
		image_end_partition(&read->image);
	else
		read->image.len = start;
	return NULL;
}

static bool
cursor_covers(const struct read_cursor *cursor, struct slice partition)
{
	if (slice_is_null(cursor->partition))
		return false;
	int order = key_compare(partition, cursor->partition);
	return order < 0 || (order == 0 && cursor->position.len == 0);
}

static struct error *
read_one_partition(struct read *read)
{
	struct slice partition = read->command->partition;
	if (cursor_covers(&read->command->after, partition))
		return NULL;
	TRY(read->stream->ops->seek_partition(read->stream, partition));
	if (slice_equal(read->stream->partition, partition))
		return read_partition(read);
	if (read->known != NULL && read->known->position.len > 0) {
		read->result->more = true;
		read->result->last = *read->known;
		read->result->last.rows = read->command->after.rows;
	}
	return NULL;
}

static struct error *
read_key_range(struct read *read)
{
	const struct read_command *command = read->command;
	struct row_stream *stream = read->stream;
	struct read_result *result = read->result;
	bool resumes = slice_compare(command->after.partition, command->keys.start) > 0;
	TRY(stream->ops->seek_partition(stream,
					resumes ? command->after.partition : command->keys.start));

	bool copies = may_copy_partitions(read);
	uint64_t dead_partitions = 0;
	for (bool reached_known = false;; count_step(read)) {
		struct slice partition = stream->partition;
		bool ended = slice_is_null(partition) ||
			     (!slice_is_null(command->keys.end) &&
			      key_compare(partition, command->keys.end) >= 0);
		if (read->known != NULL &&
		    (ended || slice_compare(partition, read->known->partition) > 0)) {
			result->more = true;
			result->last = *read->known;
			result->last.rows =
				slice_equal(command->after.partition, result->last.partition)
					? command->after.rows
					: 0;
			if (reached_known)
				result->last.position = SLICE_NULL;
			return NULL;
		}
		if (ended)
			return NULL;
		size_t image_bytes = read->image.len;
		read->dead_streak = 0;
		if (!cursor_covers(&command->after, partition))
			TRY(read_partition(read));
		if (!result->more && is_full(read))
			stop_at(read, SLICE_NULL);
		if (result->more)
			return NULL;
		reached_known =
			read->known != NULL && slice_equal(partition, read->known->partition);
		/* One that only has no rows in range is not dead. */
		bool is_dead =
			read->image.len == image_bytes &&
			(read->dead_streak > 0 || tombstone_is_set(stream->partition_tombstone));
		dead_partitions = is_dead ? dead_partitions + 1 : 0;
		TRY(is_dead ? pass_dead_partition(read, dead_partitions)
			    : stream->ops->next_partition(stream));
		if (copies && dead_partitions == 0)
			TRY(copy_partitions(read));
	}
}

struct error *
read_execute(struct arena *arena, struct row_stream *stream, const struct table *table,
	     const struct read_command *command, const struct read_cursor *known,
	     struct read_result *result)
{
	ASSERT(stream->reversed == command->reversed);
	*result = (struct read_result){0};
	struct read read = {
		.arena = arena,
		.stream = stream,
		.command = command,
		.known = known,
		.result = result,
		.image = buffer_in(arena),
		.scratch = row_scratch_in(arena),
		.filter = {table, command->now, NO_TOMBSTONE,
			   command->omitted ? *command->omitted : PURGE_NOTHING,
			   !command->with_tombstones},
		.open = NO_TOMBSTONE,
	};
	buffer_reserve(&read.image, FIRST_IMAGE_BYTES);
	TRY(slice_is_null(command->partition) ? read_key_range(&read) : read_one_partition(&read));
	result->image = buffer_slice(&read.image);
	return NULL;
}

int
read_cursor_compare(const struct read_cursor *a, const struct read_cursor *b, bool reversed)
{
	int order = slice_compare(a->partition, b->partition);
	if (order != 0)
		return order;
	if (a->position.len == 0 || b->position.len == 0)
		return COMPARE(b->position.len, a->position.len);
	return reversed ? slice_compare(b->position, a->position)
			: slice_compare(a->position, b->position);
}
