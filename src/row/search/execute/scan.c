/* scan.c: a pass reads rows in key order, a chunk at a time. */
#include "row/search/execute/pass.h"
#include "runtime/fiber.h"
#include "runtime/trace.h"

/* Where a read goes on, if the route has come as far as @term. It borrows pass->partition. */
static struct read_cursor
cursor_within(struct pass *pass, struct slice term)
{
	struct entry reached = entry_parse(buffer_slice(&pass->reached));
	if (reached.row.len == 0 || !slice_equal(reached.term, term))
		return (struct read_cursor){0};
	struct slice position = row_key_split(reached.row, &pass->partition);
	bool is_done = row_key_is_wide(position) ||
		       slice_equal(position, search_partition_end(&pass->route));
	/* Any count but 0 says that the static row does not stand alone. */
	return (struct read_cursor){buffer_slice(&pass->partition), is_done ? SLICE_NULL : position,
				    1};
}

static void
keep_cursor(struct buffer *bytes, struct read_cursor *cursor)
{
	struct buffer kept = {0};
	buffer_put(&kept, cursor->partition);
	buffer_put(&kept, cursor->position);
	buffer_free(bytes);
	*bytes = kept;
	cursor->partition.ptr = kept.data;
	cursor->position.ptr = cursor->position.len ? kept.data + cursor->partition.len : NULL;
}

/* Judge all that is left of @partition, or of @keys if that is null. */
static struct error *
read_through(struct pass *pass, struct slice term, struct slice partition, struct key_range keys)
{
	struct read_command command = pass->command;
	command.partition = partition;
	command.keys = keys;
	command.reversed |= pass->route.ordering.descending;
	command.after = cursor_within(pass, term);
	if (!slice_is_null(partition) && !slice_equal(partition, command.after.partition))
		command.after = (struct read_cursor){0};
	SCOPED(buffer_free) struct buffer cursor = {0};
	for (;;) {
		command.row_limit = pass->chunk_rows;
		struct read_result chunk;
		arena_reset(&pass->rows);
		TRY(error_copy(pass->arena, pass->source->ops->read(pass->source, &pass->rows,
								    &command, &chunk)));
		pass->steps += chunk.rows + 1;
		search_note_waste(pass->source, pass->arena, chunk.waste);
		for (struct image_rows rows = {image_reader_of(chunk.image)};
		     !pass->has_stopped && image_rows_next(&rows);)
			pass_judge_row(pass, term, SLICE_NULL, &rows.row);
		if (pass->has_stopped || !chunk.more)
			return NULL;
		pass->chunk_rows = MIN(2 * pass->chunk_rows, CHUNK_ROWS_MAX);
		command.after = chunk.last;
		keep_cursor(&cursor, &command.after);
		struct slice position = command.after.position;
		bool may_stop =
			position.len == 0 || command.after.rows > 0 || !command.static_row_alone;
		if (may_stop && pass_is_spent(pass)) {
			place_set(&pass->reached, term, command.after.partition,
				  position.len ? position : search_partition_end(&pass->route));
			pass->has_stopped = true;
			return NULL;
		}
		fiber_maybe_yield();
	}
}

struct error *
pass_read_partition(struct pass *pass, struct slice term, struct slice partition)
{
	TRY(read_through(pass, term, partition, KEY_RANGE_ALL));
	if (!pass->has_stopped) {
		place_set(&pass->reached, term, partition, search_partition_end(&pass->route));
		pass->has_stopped = pass_is_spent(pass);
	}
	return NULL;
}

struct error *
pass_read_keys(struct pass *pass)
{
	const struct search *search = pass->search;
	TRACE("Searching %s.%s without an index", search->table->keyspace, search->table->name);
	RARE_PATH("search: scan");
	for (size_t i = search_find_keys(search, cursor_within(pass, SLICE_EMPTY).partition);
	     i < search->key_count && !pass->has_stopped; i++)
		TRY(search->names_partitions
			    ? pass_read_partition(pass, SLICE_EMPTY, search->keys[i].start)
			    : read_through(pass, SLICE_EMPTY, SLICE_NULL, search->keys[i]));
	return NULL;
}
