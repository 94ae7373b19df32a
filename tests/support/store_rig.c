#include "support/store_rig.h"

#include "schema/draft.h"

#define COLUMNS "k blob key, c blob asc, v blob"

enum {
	VALUE_COLUMN = 2,
	SPREAD_ROW_BYTES = 900,
};

static void
set_options(struct store_rig *rig, struct option_map *map, const char *options)
{
	*map = (struct option_map){0};
	char *rest = arena_strdup(&rig->arena, options);
	for (char *value; (value = strsep(&rest, " ")) != NULL;) {
		const char *key = strsep(&value, "=");
		option_map_set(&rig->arena, map, key, value);
	}
	rig->table->storage = storage_options_parse(&rig->table->options);
}

void
rig_init(struct store_rig *rig, const char *options)
{
	*rig = (struct store_rig){
		.table = table_describe("test", "rows", COLUMNS),
		.other = table_describe("test", "other", COLUMNS),
		.config = {"/shard", 32 * MIB, .log_segment_bytes = 256 * KIB},
	};
	rig->other->id.bytes[0] = (uint8_t)~rig->table->id.bytes[0];
	rig->table->options.gc_grace_seconds = 0;
	rig->table->options.compression = (struct option_map){0};
	set_options(rig, &rig->table->options.compaction, options);
	assert_ok(disk_remove_tree(&rig->arena, rig->config.directory));
}

void
rig_set_compression(struct store_rig *rig, const char *options)
{
	set_options(rig, &rig->table->options.compression, options);
}

void
rig_open(struct store_rig *rig)
{
	const struct table *tables[] = {rig->table, rig->other};
	assert_ok(store_open(&rig->arena, &rig->config, tables, 2, &rig->store));
	store_set_purge_horizon(rig->store, rig->table->id, UINT64_MAX);
}

void
rig_restart(struct store_rig *rig)
{
	store_close(rig->store);
	rig_open(rig);
}

void
rig_free(struct store_rig *rig)
{
	store_close(rig->store);
	table_unref(rig->table);
	table_unref(rig->other);
	arena_free(&rig->arena);
}

static struct tombstone
tombstone_at(int64_t timestamp)
{
	return (struct tombstone){timestamp ?: clock_wall_us(), clock_wall_us() / 1000000};
}

static struct mutation_builder
begin(struct store_rig *rig, struct arena *arena, uint32_t partition)
{
	return mutation_begin(arena, rig->table, numbered_partition(arena, partition));
}

static void
finish(struct store_rig *rig, struct mutation_builder *builder)
{
	struct mutation mutation = mutation_finish(builder);
	assert_ok(store_write(rig->store, builder->arena, &mutation, 1));
}

static void
write_rows(struct store_rig *rig, struct rig_rows rows, struct row_header header, struct cell *cell)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct mutation_builder builder = begin(rig, &arena, rows.partition);
	for (uint32_t i = 0; i < rows.count; i++)
		mutation_add_row(&builder, numbered_position(&arena, rows.first + i, POSITION_ROW),
				 &header, cell, cell != NULL);
	finish(rig, &builder);
}

void
rig_put(struct store_rig *rig, struct rig_rows rows, int64_t timestamp, uint32_t ttl,
	size_t value_bytes)
{
	SCOPED(buffer_free) struct buffer value = {0};
	for (struct prng prng = {rows.partition}; value.len < value_bytes;)
		buffer_printf(&value, "word %u ", (unsigned)prng_below(&prng, 50));
	struct tombstone when = tombstone_at(timestamp);
	struct cell cell = {
		VALUE_COLUMN, CELL_VALUE,  when.timestamp,	ttl ? when.deleted_at + ttl : 0,
		ttl,	      SLICE_EMPTY, buffer_slice(&value)};
	write_rows(rig, rows, ROW_HEADER_EMPTY, &cell);
}

void
rig_delete_each(struct store_rig *rig, struct rig_rows rows, int64_t timestamp)
{
	struct row_header header = ROW_HEADER_EMPTY;
	header.deletion = tombstone_at(timestamp);
	write_rows(rig, rows, header, NULL);
}

void
rig_delete_range(struct store_rig *rig, struct rig_rows rows, int64_t timestamp)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct mutation_builder builder = begin(rig, &arena, rows.partition);
	struct position_range range = {
		numbered_position(&arena, rows.first, POSITION_BEFORE),
		numbered_position(&arena, rows.first + rows.count - 1, POSITION_AFTER)};
	mutation_delete_range(&builder, range, tombstone_at(timestamp));
	finish(rig, &builder);
}

void
rig_delete_partition(struct store_rig *rig, uint32_t partition, int64_t timestamp)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct mutation_builder builder = begin(rig, &arena, partition);
	mutation_delete_partition(&builder, tombstone_at(timestamp));
	finish(rig, &builder);
}

struct read_result
rig_read(struct store_rig *rig, struct arena *arena, uint32_t partition, bool reversed)
{
	struct read_command command = {
		.table = rig->table->id,
		.now = clock_wall_us() / 1000000,
		.partition = partition == ALL_PARTITIONS ? SLICE_NULL
							 : numbered_partition(arena, partition),
		.keys = KEY_RANGE_ALL,
		.ranges = &POSITION_RANGE_ALL,
		.range_count = 1,
		.reversed = reversed,
		.row_limit = READ_NO_LIMIT,
		.partition_row_limit = READ_NO_LIMIT,
		.byte_limit = READ_NO_LIMIT,
	};
	struct read_result result;
	assert_ok(store_read(rig->store, arena, &command, &result));
	return result;
}

uint32_t
rig_count(struct store_rig *rig, uint32_t partition)
{
	SCOPED(arena_free) struct arena arena = {0};
	return rig_read(rig, &arena, partition, false).rows;
}

void
rig_flush(struct store_rig *rig)
{
	assert_ok(store_flush(rig->store, &rig->arena, rig->table->id));
}

struct table_shape
rig_shape(struct store_rig *rig)
{
	struct table_shape shape = {0};
	store_add_shape(rig->store, rig->table->id, &shape);
	return shape;
}

struct table_statistics
rig_statistics(struct store_rig *rig)
{
	struct table_statistics statistics = {0};
	store_add_statistics(rig->store, rig->table->id, &statistics);
	return statistics;
}

disk_listing
rig_paths(struct store_rig *rig, const char *directory, const char *part_of_name)
{
	disk_listing all = {0}, found = {0};
	struct error *error = disk_list(&rig->arena, directory, &all);
	assert_true(error == NULL || error->os_error == ENOENT);
	vec_for_each(entry, &all) {
		if (strstr(entry->name, part_of_name) != NULL)
			vec_push(&rig->arena, &found,
				 (struct disk_entry){arena_printf(&rig->arena, "%s/%s", directory,
								  entry->name)});
	}
	return found;
}

struct error *
rig_spread(struct store_rig *rig, struct key_range keys, uint32_t step, int64_t timestamp)
{
	struct arena *arena = &rig->arena;
	struct cell cell = {
		VALUE_COLUMN, CELL_VALUE, timestamp,
		.value = slice_of(arena_calloc(arena, SPREAD_ROW_BYTES, 1), SPREAD_ROW_BYTES)};
	VEC(struct mutation) mutations = {0};
	for (uint32_t number = 0; number < RIG_SPREAD_PARTITIONS; number += step) {
		struct slice partition = numbered_partition(arena, number);
		if (slice_compare(partition, keys.start) < 0 ||
		    (!slice_is_null(keys.end) && slice_compare(partition, keys.end) >= 0))
			continue;
		struct mutation_builder builder = mutation_begin(arena, rig->table, partition);
		mutation_add_row(&builder, numbered_position(arena, 0, POSITION_ROW),
				 &ROW_HEADER_EMPTY, &cell, 1);
		vec_push(arena, &mutations, mutation_finish(&builder));
	}
	return store_write(rig->store, arena, mutations.items, mutations.count);
}

struct inspection
rig_verify(struct store_rig *rig)
{
	struct inspection inspection = {&rig->arena};
	assert_ok(store_inspect(rig->store, &rig->arena, rig->table->id, &inspection));
	return inspection;
}
