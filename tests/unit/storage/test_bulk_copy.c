/* Reads that copy rows straight from blocks give what reads that look at each row give. */
#include "support/store_rig.h"

enum {
	PARTITIONS = 120,
	WIDE_PARTITIONS = 3, /* The first. */
	WIDE_ROWS = 300,
};

/* A stream with its shortcuts replaced: by none, or by ones that count what they copy. */
static const struct row_stream_ops *real_ops;
static uint64_t copied_rows[2]; /* By direction. */
static uint64_t copied_in_partitions;

static struct error *
counted_copy_rows(struct row_stream *stream, struct slice end, struct bulk_copy *copy)
{
	copied_rows[stream->reversed] += copy->rows_left;
	assert_ok(real_ops->copy_rows(stream, end, copy));
	copied_rows[stream->reversed] -= copy->rows_left;
	return NULL;
}

static struct error *
counted_copy_partitions(struct row_stream *stream, struct slice end, struct bulk_copy *copy)
{
	copied_in_partitions += copy->rows_left;
	assert_ok(real_ops->copy_partitions(stream, end, copy));
	copied_in_partitions -= copy->rows_left;
	return NULL;
}

static struct read_result
read_with(struct store_rig *rig, struct arena *arena, const struct read_command *command,
	  bool copies)
{
	struct row_stream *stream;
	assert_ok(store_stream(rig->store, arena, rig->table->id,
			       (struct stream_scope){command->partition, command->reversed},
			       &stream));
	real_ops = stream->ops;
	struct row_stream_ops ops = *real_ops;
	ops.copy_rows = copies && ops.copy_rows ? counted_copy_rows : NULL;
	ops.copy_partitions = copies && ops.copy_partitions ? counted_copy_partitions : NULL;
	stream->ops = &ops;
	struct read_result result;
	assert_ok(read_execute(arena, stream, rig->table, command, NULL, &result));
	stream_close(&stream);
	return result;
}

static uint32_t
random_limit(uint32_t most)
{
	return random_below(3) ? 1 + (uint32_t)random_below(most) : READ_NO_LIMIT;
}

static struct read_command
random_command(struct arena *arena)
{
	struct position_range *range = arena_new(arena, struct position_range);
	*range = POSITION_RANGE_ALL;
	uint32_t first = (uint32_t)random_below(WIDE_ROWS / 2);
	if (random_below(5) == 0)
		range->start = numbered_position(arena, first, POSITION_BEFORE);
	if (random_below(5) == 0)
		range->end = numbered_position(arena, first + WIDE_ROWS / 3, POSITION_AFTER);
	struct read_command command = {
		.now = clock_wall_us() / 1000000 + (int64_t)random_below(12),
		.keys = KEY_RANGE_ALL,
		.ranges = range,
		.range_count = 1,
		.reversed = random_below(3) == 0,
		.with_static_row = random_below(2),
		.static_row_alone = true,
		.with_tombstones = random_below(2),
		.row_limit = random_limit(200),
		.partition_row_limit = random_below(4) ? READ_NO_LIMIT : random_limit(40),
		.byte_limit = random_limit(8000),
	};
	if (random_below(3) == 0)
		command.partition = numbered_partition(arena, random_below(WIDE_PARTITIONS));
	else if (random_below(2) == 0)
		command.keys.end = numbered_partition(arena, random_below(PARTITIONS));
	return command;
}

static void
compare_pages(struct store_rig *rig)
{
	SCOPED(arena_free) struct arena arena = {0};
	for (struct read_command command = random_command(&arena);;) {
		struct read_result copied = read_with(rig, &arena, &command, true);
		struct read_result walked = read_with(rig, &arena, &command, false);
		struct buffer got = buffer_in(&arena), expected = buffer_in(&arena);
		read_result_write(&got, &copied);
		read_result_write(&expected, &walked);
		assert_slice_equal(buffer_slice(&got), buffer_slice(&expected));
		if (!walked.more)
			return;
		command.after = walked.last;
	}
}

static void
put_static_row(struct store_rig *rig, uint32_t partition)
{
	struct mutation_builder builder =
		mutation_begin(&rig->arena, rig->table, numbered_partition(&rig->arena, partition));
	struct cell cell = {2, CELL_VALUE, clock_wall_us(), .path = SLICE_EMPTY, SLICE_EMPTY};
	mutation_add_row(&builder, POSITION_OF_STATIC_ROW, &ROW_HEADER_EMPTY, &cell, 1);
	struct mutation mutation = mutation_finish(&builder);
	assert_ok(store_write(rig->store, &rig->arena, &mutation, 1));
}

/* An INSERT with a TTL, whose value expires with the row. */
static void
insert_expiring_row(struct store_rig *rig, struct rig_rows rows)
{
	struct mutation_builder builder = mutation_begin(
		&rig->arena, rig->table, numbered_partition(&rig->arena, rows.partition));
	struct row_header header = ROW_HEADER_EMPTY;
	header.liveness = (struct liveness){clock_wall_us(), clock_wall_us() / 1000000 + 6, 6};
	mutation_add_row(&builder, numbered_position(&rig->arena, rows.first, POSITION_ROW),
			 &header, NULL, 0);
	struct mutation mutation = mutation_finish(&builder);
	assert_ok(store_write(rig->store, &rig->arena, &mutation, 1));
}

static void
change_at_random(struct store_rig *rig)
{
	bool is_wide = random_below(3) == 0;
	struct rig_rows rows = {(uint32_t)random_below(is_wide ? WIDE_PARTITIONS : PARTITIONS),
				(uint32_t)random_below(is_wide ? WIDE_ROWS : 3),
				1 + (uint32_t)random_below(is_wide ? 80 : 2)};
	uint64_t choice = random_below(120);
	if (choice == 0)
		rig_delete_partition(rig, rows.partition, 0);
	else if (choice == 1)
		rig_delete_range(rig, rows, 0);
	else if (choice == 2)
		rig_delete_each(rig, rows, 0);
	else if (choice == 3)
		put_static_row(rig, rows.partition);
	else if (choice < 8)
		insert_expiring_row(rig, rows);
	else
		rig_put(rig, rows, 0, choice == 8 ? 6 : 0, 1 + random_below(20));
}

static void
compare_as_runs_pile_up(void *context)
{
	(void)context;
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig_set_compression(&rig, "chunk_length_in_kb=1");
	rig.table->storage.gc_grace_seconds = 864000;
	rig_open(&rig);
	for (int round = 0; round < 4; round++) {
		for (int i = 0; i < (round == 0 ? 150 : 25); i++)
			change_at_random(&rig);
		if (round < 3)
			rig_flush(&rig);
		for (int i = 0; i < 12; i++)
			compare_pages(&rig);
	}
}

TEST(copies_change_no_byte_of_any_page)
{
	for (uint64_t seed = 0; seed < 12; seed++)
		simulate(seed, 1, compare_as_runs_pile_up, NULL);
	assert_true(copied_rows[false] > 1000 && copied_rows[true] > 1000);
	assert_true(copied_in_partitions > 1000);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(copies_change_no_byte_of_any_page),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
