#include "query/select/scan_chunk.h"

#include "coordinator/coordinator.h"
#include "query/select/read_ahead.h"
#include "query/select/search_scan.h"
#include "query/system/system_tables.h"
#include "runtime/clock.h"
#include "runtime/fiber.h"

enum {
	CHUNK_BYTES = 512 << 10,
	SMALL_READ_BYTES = 32 << 10,
	ROWS_AHEAD_MAX = 1 << 20,
};

#define PLACE_TIMEOUT (10 * SECOND)

void
scan_give_up_place(struct scan *scan)
{
	if (scan->has_place)
		semaphore_release(&scan->service->large_reads, 1);
	scan->has_place = false;
}

static struct error *
read_up_to(struct scan *scan, uint32_t bytes)
{
	scan->command.byte_limit = bytes;
	if (unlikely(scan->search != NULL))
		return search_scan_read(scan);
	return coordinator_read(scan->service->coordinator, scan->chunk_arena, scan->select->table,
				&scan->command, scan->request->consistency, &scan->chunk);
}

/* Most reads are small, so one that finds no place free is tried without. */
static struct error *
read_or_wait_for_place(struct scan *scan)
{
	if (*scan->kept_bytes <= SMALL_READ_BYTES) {
		TRY(read_up_to(scan, SMALL_READ_BYTES));
		if (!scan->chunk.more || scan->chunk.rows >= scan->command.row_limit)
			return NULL;
		if (scan->chunk_arena != scan->request->arena)
			arena_reset(scan->chunk_arena);
	}
	scan->has_place = semaphore_acquire_until(&scan->service->large_reads, 1,
						  deadline_after(PLACE_TIMEOUT));
	if (!scan->has_place)
		return error_new(
			scan->request->arena, ERROR_OVERLOADED,
			"Too many large reads at once; retry it later, or ask for smaller pages");
	return read_up_to(scan, CHUNK_BYTES);
}

/* A filter or an aggregate can run for long while it keeps little, so it takes turns. */
static void
try_for_place(struct scan *scan)
{
	if (*scan->kept_bytes <= SMALL_READ_BYTES)
		scan_give_up_place(scan);
	scan->has_place = scan->has_place || semaphore_try_acquire(&scan->service->large_reads, 1);
}

static struct error *
read_within_memory(struct scan *scan)
{
	return likely(scan->has_place) ? read_up_to(scan, CHUNK_BYTES)
				       : read_or_wait_for_place(scan);
}

static void
read_wave(struct scan *scan)
{
	if (!scan->has_place && *scan->kept_bytes > SMALL_READ_BYTES)
		return;
	struct multi_read request = {
		.table = scan->select->table,
		.command = &scan->command,
		.consistency = scan->request->consistency,
		.partitions = scan->partitions.items,
		.count = scan->partitions.count,
		.bytes_max = scan->has_place ? CHUNK_BYTES : SMALL_READ_BYTES,
	};
	read_ahead_fill(scan->ahead, scan->service->coordinator, request);
}

/* A place is kept for as long as a wave's results are. */
static NOINLINE struct error *
read_one_of_several(struct scan *scan)
{
	bool begins_partition = slice_is_null(scan->command.after.partition);
	if (read_ahead_is_empty(scan->ahead)) {
		try_for_place(scan);
		if (begins_partition)
			read_wave(scan);
	}
	const struct partition_read *early =
		begins_partition ? read_ahead_take(scan->ahead, scan->chunk_arena) : NULL;
	TRY(early != NULL ? early->error : read_within_memory(scan));
	if (early != NULL)
		scan->chunk = early->result;
	read_ahead_note(scan->ahead, &scan->chunk, begins_partition);
	return NULL;
}

NOINLINE struct error *
scan_read_chunk(struct scan *scan, uint32_t wanted)
{
	struct request *request = scan->request;
	struct read_command *command = &scan->command;
	if (scan->chunk_arena == NULL && scan->partitions.count > 0 && !scan->drops_rows) {
		scan->chunk_arena = request->arena;
	} else {
		fiber_maybe_yield();
		scan->chunk_arena = &scan_memory(scan)->chunk;
		arena_reset(scan->chunk_arena);
	}

	command->after = scan->progress.cursor;
	if (scan->partitions.count > 0) {
		command->partition = scan->partitions.items[0];
		if (cursor_ends_partition(&command->after))
			command->after = (struct read_cursor){0};
	}
	command->row_limit = wanted;
	command->byte_limit = CHUNK_BYTES;
	if (scan->drops_rows) {
		command->row_limit = MAX(wanted, scan->rows_ahead);
		scan->rows_ahead = MIN(2 * scan->rows_ahead, ROWS_AHEAD_MAX);
	}

	const struct table *table = scan->select->table;
	if (unlikely(table->is_system)) {
		TRY(system_tables_read(scan->service, scan->chunk_arena, table, command,
				       &scan->chunk));
	} else if (scan->ahead != NULL) {
		TRY(read_one_of_several(scan));
	} else {
		try_for_place(scan);
		TRY(read_within_memory(scan));
	}
	scan->image = image_reader_of(scan->chunk.image);
	scan->has_chunk = true;
	return NULL;
}
