#include "replica/read_parts.h"

#include "row/reconcile.h"

struct error *
read_parts_merge(struct arena *arena, const struct table *table, const struct read_command *command,
		 const struct read_result *parts, size_t count, struct read_result *result)
{
	const struct read_cursor *known = NULL;
	struct row_stream **sources = arena_array(arena, struct row_stream *, count);
	for (size_t i = 0; i < count; i++) {
		sources[i] = image_stream(arena, parts[i].image, command->reversed);
		if (parts[i].more &&
		    (!known || read_cursor_compare(&parts[i].last, known, command->reversed) < 0))
			known = &parts[i].last;
	}
	SCOPED(stream_close)
	struct row_stream *merged =
		count == 1 ? sources[0] : stream_merge(arena, sources, count, command->reversed);
	return read_execute(arena, merged, table, command, known, result);
}

struct row_counter {
	const struct read_command *command;
	struct row_filter filter;
	struct row_scratch scratch;
};

/* The row of @image's partition that reaches the partition's row limit; null if none does. */
static struct slice
last_allowed_row(struct row_counter *counter, struct image_reader *image)
{
	const struct read_cursor *after = &counter->command->after;
	uint32_t rows = slice_equal(after->partition, image->partition) ? after->rows : 0;
	for (struct fragment fragment; image_next_fragment(image, &fragment);) {
		bool live = false;
		if (position_kind(fragment.position) == POSITION_ROW)
			row_apply_filter(&counter->scratch, fragment.body, &counter->filter, &live);
		if (live && ++rows >= counter->command->partition_row_limit)
			return fragment.position;
	}
	return SLICE_NULL;
}

static bool
mark_cut(struct row_counter *counter, struct slice merged_image, struct read_result *part)
{
	struct image_reader own = image_reader_of(part->image);
	for (struct image_reader merged = image_reader_of(merged_image);
	     image_next_partition(&merged);) {
		while (slice_compare(own.partition, merged.partition) < 0)
			if (!image_next_partition(&own))
				return false;
		if (!slice_equal(own.partition, merged.partition))
			continue;
		struct read_cursor cut = {own.partition, last_allowed_row(counter, &own)};
		if (slice_is_null(cut.position))
			continue;
		struct read_cursor needed = {own.partition, last_allowed_row(counter, &merged)};
		if (read_cursor_compare(&needed, &cut, counter->command->reversed) > 0) {
			part->more = true;
			part->last = cut;
			return true;
		}
	}
	return false;
}

bool
read_parts_mark_cuts(struct arena *arena, const struct table *table,
		     const struct read_command *command, struct slice merged,
		     struct read_result *parts, size_t count)
{
	if (command->partition_row_limit == READ_NO_LIMIT)
		return false;
	struct row_counter counter = {command,
				      {table, command->now, NO_TOMBSTONE, PURGE_NOTHING, true},
				      row_scratch_in(arena)};
	bool changed = false;
	for (size_t i = 0; i < count; i++)
		changed |= mark_cut(&counter, merged, &parts[i]);
	return changed;
}

struct read_chain
read_chain_begin(struct arena *arena, const struct read_command *command)
{
	struct read_chain chain = {*command, {.image = SLICE_EMPTY}, buffer_in(arena)};
	if (slice_compare(command->after.partition, command->keys.start) > 0)
		chain.rest.keys.start = command->after.partition;
	return chain;
}

struct read_command
read_chain_step(const struct read_chain *chain, struct slice end)
{
	struct read_command step = chain->rest;
	step.keys.end = key_end_min(end, step.keys.end);
	return step;
}

static void
append_image(struct read_chain *chain, struct slice image)
{
	if (image.len == 0)
		return;
	if (chain->result.image.len == 0) {
		chain->result.image = image;
		return;
	}
	if (chain->image.len == 0)
		buffer_put(&chain->image, chain->result.image);
	buffer_put(&chain->image, image);
	chain->result.image = buffer_slice(&chain->image);
}

static struct read_cursor
after_last_partition(struct slice bytes)
{
	struct image_reader image = image_reader_of(bytes);
	while (image_next_partition(&image))
		continue;
	return (struct read_cursor){.partition = image.partition};
}

bool
read_chain_add(struct read_chain *chain, const struct read_result *part, struct slice end)
{
	struct read_command *rest = &chain->rest;
	append_image(chain, part->image);
	chain->result.rows += part->rows;
	if (part->more) {
		chain->result.more = true;
		chain->result.last = part->last;
		return true;
	}
	if (slice_is_null(end) ||
	    (!slice_is_null(rest->keys.end) && slice_compare(end, rest->keys.end) >= 0))
		return true;
	if (part->image.len > 0 &&
	    (part->rows >= rest->row_limit || part->image.len >= rest->byte_limit)) {
		chain->result.more = true;
		chain->result.last = after_last_partition(part->image);
		return true;
	}
	rest->row_limit -= part->rows;
	rest->byte_limit -= (uint32_t)part->image.len;
	rest->keys.start = end;
	rest->after = (struct read_cursor){0};
	return false;
}

double
read_chain_growth(const struct read_chain *chain, double most)
{
	/* Aim a little high: falling short costs another round. */
	const double margin = 1.125;
	const struct read_result *result = &chain->result;
	if (result->rows > 0)
		most = MIN(most, margin * chain->rest.row_limit / result->rows);
	if (result->image.len > 0)
		most = MIN(most, margin * chain->rest.byte_limit / (double)result->image.len);
	return most;
}
