#include "query/modify/growth.h"

#include <xxhash.h>

#include "base/hash_map.h"
#include "coordinator/coordinator.h"
#include "query/service.h"
#include "runtime/budget.h"
#include "runtime/random.h"
#include "runtime/runtime.h"

#define LIMIT_BYTES_MIN (8 * MIB)
#define LIMIT_BYTES_MAX (64 * MIB)
#define VERDICT_LIFETIME_MIN SECOND

enum {
	MEMORY_DIVISOR = 32,
	ELEMENT_OVERHEAD_BYTES = 32, /* Merging takes memory for each, however small. */
	SAMPLES_PER_LIMIT = 32,
	SAMPLE_SLOTS = 1024,
	/* A verdict lasts this many times as long as its read took. */
	READING_TIME_DIVISOR = 20,
};

struct full_row {
	uint64_t hash;
	uint64_t verdict_ends_at;
};

struct row_growth {
	size_t bytes_to_next_sample;
	uint64_t sampled[SAMPLE_SLOTS]; /* Hashes of rows; a later one may take the slot. */
	struct hash_map full_rows;
	struct mutex reading;
};

struct row_address {
	const struct table *table;
	struct slice partition;
	struct slice position;
};

static size_t
limit_bytes(void)
{
	size_t share = budget_limit() / MEMORY_DIVISOR * core_count();
	return MIN(MAX(share - share % MIB, LIMIT_BYTES_MIN), LIMIT_BYTES_MAX);
}

static uint64_t
hash_of(struct row_address row)
{
	struct slice parts[] = {uuid_slice(&row.table->id), row.partition, row.position};
	uint64_t hash = row.table->generation;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		hash = XXH3_64bits_withSeed(parts[i].ptr, parts[i].len, hash);
	return hash;
}

static struct slice
hash_key(const uint64_t *hash)
{
	return slice_of(hash, sizeof(*hash));
}

struct row_growth *
row_growth_new(void)
{
	struct row_growth *growth = xcalloc(1, sizeof(*growth));
	growth->bytes_to_next_sample = LIMIT_BYTES_MIN / SAMPLES_PER_LIMIT;
	return growth;
}

void
row_growth_free(struct row_growth *growth)
{
	hash_map_for_each(entry, &growth->full_rows)
		free(entry->value);
	hash_map_free(&growth->full_rows);
	free(growth);
}

void
row_growth_count(struct row_growth *growth, const struct mutation_builder *builder,
		 struct slice position, const struct row_writer *writer)
{
	size_t bytes = writer->bytes + writer->cells.count * ELEMENT_OVERHEAD_BYTES;
	if (bytes < growth->bytes_to_next_sample) {
		growth->bytes_to_next_sample -= bytes;
		return;
	}
	/* At even steps, a row that takes turns with others could be missed for ever. */
	growth->bytes_to_next_sample = random_below(2 * limit_bytes() / SAMPLES_PER_LIMIT);
	uint64_t hash = hash_of((struct row_address){builder->table, builder->partition, position});
	growth->sampled[hash % SAMPLE_SLOTS] = hash;
}

/* False if the row cannot be read. */
static bool
weigh(const struct write *write, struct row_address row, size_t *bytes)
{
	SCOPED(arena_free) struct arena arena = {0};
	bool is_static = position_kind(row.position) == POSITION_STATIC;
	struct row_keys keys = {&(struct row_key){row.position}, !is_static};
	struct read_command command = stored_rows_command(
		row.table, row.partition, ranges_of_rows(&arena, keys), write->request->now);
	command.with_static_row = command.static_row_alone = is_static;
	struct read_result result;
	if (coordinator_read(write->service->coordinator, &arena, row.table, &command,
			     CONSISTENCY_ONE, &result) != NULL)
		return false;
	struct stored_rows stored = {0};
	stored_rows_add(&arena, &stored, result.image);
	struct row_reader cells;
	row_reader_open(&cells, stored_rows_find(&stored, row.position));
	*bytes = 0;
	for (struct cell cell; row_reader_next(&cells, &cell);) {
		if (cell.path.len > 0)
			*bytes += cell.path.len + cell.value.len + ELEMENT_OVERHEAD_BYTES;
	}
	return true;
}

static bool
needs_verdict(const struct row_growth *growth, uint64_t hash)
{
	const struct full_row *full = hash_map_get(&growth->full_rows, hash_key(&hash));
	return full != NULL ? clock_monotonic_ns() >= full->verdict_ends_at
			    : growth->sampled[hash % SAMPLE_SLOTS] == hash;
}

/* A row that cannot be read stays as it was judged. */
static void
judge(const struct write *write, struct row_address row, uint64_t hash)
{
	struct row_growth *growth = write->service->growth;
	SCOPED(mutex_release) struct mutex *turn = mutex_lock(&growth->reading);
	if (!needs_verdict(growth, hash))
		return;
	uint64_t began_at = clock_refresh();
	struct full_row *full = hash_map_get(&growth->full_rows, hash_key(&hash));
	size_t bytes;
	bool is_full = weigh(write, row, &bytes) ? bytes > limit_bytes() : full != NULL;
	if (growth->sampled[hash % SAMPLE_SLOTS] == hash)
		growth->sampled[hash % SAMPLE_SLOTS] = 0;
	if (!is_full) {
		free(hash_map_remove(&growth->full_rows, hash_key(&hash)));
		return;
	}
	if (full == NULL) {
		full = xmalloc(sizeof(*full));
		full->hash = hash;
		hash_map_put(&growth->full_rows, hash_key(&full->hash), full);
	}
	uint64_t lifetime = (clock_refresh() - began_at) * READING_TIME_DIVISOR;
	full->verdict_ends_at = deadline_after(MAX(lifetime, VERDICT_LIFETIME_MIN));
}

static struct error *
admit_row(const struct write *write, struct row_address row)
{
	const struct row_growth *growth = write->service->growth;
	uint64_t hash = hash_of(row);
	if (unlikely(needs_verdict(growth, hash)))
		judge(write, row, hash);
	if (likely(hash_map_get(&growth->full_rows, hash_key(&hash)) == NULL))
		return NULL;
	return error_invalid(write->request->arena,
			     "Cannot add to this row of %s.%s: its collections hold over %zu MiB. "
			     "Remove some elements and try again in a few seconds, or keep them as "
			     "rows, with a clustering column",
			     row.table->keyspace, row.table->name, limit_bytes() / MIB);
}

struct error *
row_growth_admit(const struct write *write, const struct change *change)
{
	const struct modify *modify = change->modify;
	for (size_t i = 0; i < change->partitions.count; i++) {
		struct row_address row = {modify->table, change->partitions.items[i],
					  POSITION_OF_STATIC_ROW};
		if (modify->grows_static_row)
			TRY(admit_row(write, row));
		for (size_t j = 0; modify->grows_rows && j < change->rows.count; j++) {
			row.position = change->rows.items[j].position;
			TRY(admit_row(write, row));
		}
	}
	return NULL;
}
