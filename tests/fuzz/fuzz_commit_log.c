/*
 * Recovers a store from a log made of the input, then reads and flushes it. The first byte says
 * whether the rest is a segment as it stands, the payload of a sealed group, or changes to valid
 * records (so that the fuzzer gets deep into rows at once).
 */
#include "storage/log/group.h"
#include "storage/store.h"
#include "support/random_rows.h"
#include "support/simulate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	SALT = 1
};

static struct slice
altered_records(struct arena *arena, const struct table *table, struct reader *in)
{
	struct random_rows random = {{reader_u8(in)}, arena, table, 2, 3, 8};
	struct buffer records = buffer_in(arena);
	for (int i = 0; i < 6; i++) {
		struct buffer record = buffer_in(arena);
		buffer_put_sized(&record, random_mutation(&random).bytes);
		buffer_put_sized(&records, buffer_slice(&record));
	}
	while (reader_left(in) >= 3) {
		size_t at = reader_le16(in) % records.len;
		records.data[at] = reader_u8(in);
	}
	return buffer_slice(&records);
}

static struct slice
make_segment(struct arena *arena, const struct table *table, struct slice input)
{
	struct reader in = reader_of(input);
	unsigned mode = reader_u8(&in) % 3;
	struct slice payload = mode == 2 ? altered_records(arena, table, &in)
					 : reader_bytes(&in, reader_left(&in));
	size_t size = group_size(payload.len);
	uint8_t *group = arena_calloc(arena, size, 1);
	slice_store(group + (mode ? GROUP_HEADER_BYTES : 0), payload);
	if (mode != 0)
		group_seal(
			group,
			(struct group_header){LOG_FORMAT_VERSION, (uint32_t)payload.len, 0, 1, 0},
			SALT, 0);
	return slice_of(group, size);
}

static void
read_both_ways(struct store *store, struct arena *arena, const struct table *table)
{
	for (int variant = 0; variant < 4; variant++) {
		struct read_command command = {
			.table = table->id,
			.now = RANDOM_ROWS_NOW,
			.keys = KEY_RANGE_ALL,
			.ranges = &POSITION_RANGE_ALL,
			.range_count = 1,
			.reversed = variant & 1,
			.with_static_row = true,
			.with_tombstones = variant & 2,
			.row_limit = READ_NO_LIMIT,
			.partition_row_limit = READ_NO_LIMIT,
			.byte_limit = READ_NO_LIMIT,
		};
		struct read_result result;
		struct error *error = store_read(store, arena, &command, &result);
		ASSERT(error == NULL && image_is_valid(result.image, command.reversed));
	}
}

static void
recover(void *input)
{
	SCOPED(arena_free) struct arena arena = {0};
	const struct table *table = random_rows_table();
	struct error *error = disk_make_directory(&arena, "/shard/log");
	if (error == NULL)
		error = disk_replace_file(&arena,
					  "/shard/log/0000000000000000-0000000000000001.log",
					  make_segment(&arena, table, *(struct slice *)input));
	ASSERT(error == NULL);

	struct store *store;
	if (store_open(&arena, &(struct store_config){"/shard", 4 * MIB}, &table, 1, &store) ==
	    NULL) {
		read_both_ways(store, &arena, table);
		error = store_flush(store, &arena, table->id);
		ASSERT(error == NULL);
		read_both_ways(store, &arena, table);
		store_close(store);
	}
	table_unref(table);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	simulate(1, 1, recover, &(struct slice){data, size});
	return 0;
}
