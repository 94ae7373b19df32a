#include "storage/statistics/activity.h"

#include "storage/files/state.h"
#include "storage/store_state.h"

enum {
	ALL_MEASURED = 1000,
	GAP_MAX = 126,
};

struct measurements {
	struct distribution read_nanoseconds;
	struct distribution write_nanoseconds;
	struct distribution files_per_read;
	struct distribution dead_rows; /* Of the reads that met any. */
	struct list watches;
};

static struct measurements *
measurements_of(struct table_store *table)
{
	struct sampling *sampling = &table->sampling;
	if (sampling->measurements == NULL) {
		sampling->measurements = xcalloc(1, sizeof(struct measurements));
		list_init(&sampling->measurements->watches);
	}
	return sampling->measurements;
}

void
sampling_free(struct sampling *sampling)
{
	if (sampling->measurements == NULL)
		return;
	list_for_each_safe(link, &sampling->measurements->watches)
		list_remove(link);
	free(sampling->measurements);
}

static uint64_t
sampler_count(const struct sampler *sampler)
{
	return sampler->passed + sampler->gap - sampler->left;
}

/* Gaps are random, so that no pattern in the requests can hide from them. */
static struct sample
take_sample(struct sampler *sampler, const struct measurements *measurements)
{
	uint32_t weight = sampler->gap + 1;
	sampler->passed += weight;
	bool takes_all = sampler->passed < ALL_MEASURED || !list_is_empty(&measurements->watches);
	sampler->left = sampler->gap = takes_all ? 0 : (uint32_t)random_below(GAP_MAX + 1);
	return (struct sample){weight, clock_refresh()};
}

static void
note_heat(struct measurements *measurements, enum heat heat, struct slice partition,
	  uint64_t weight)
{
	list_for_each(link, &measurements->watches)
		top_keys_add(&container_of(link, struct partition_watch, link)->top[heat],
			     partition, weight);
}

struct sample
sampling_begin_read(struct table_store *table, struct slice partition)
{
	struct measurements *measurements = measurements_of(table);
	note_heat(measurements, HEAT_READS, partition, 1);
	return take_sample(&table->sampling.reads, measurements);
}

void
sampling_begin_write(struct table_store *table, const struct mutation *mutation,
		     struct store_write *write)
{
	struct measurements *measurements = measurements_of(table);
	note_heat(measurements, HEAT_WRITES, mutation->partition, 1);
	note_heat(measurements, HEAT_WRITE_BYTES, mutation->partition, mutation->image.len);
	write->sample = take_sample(&table->sampling.writes, measurements);
	write->sampled_table = table->id;
}

void
sampling_end_read(struct store *store, struct uuid id, struct sample sample, size_t runs,
		  uint32_t dead_rows)
{
	struct table_store *table = store_find_table(store, id);
	if (table == NULL)
		return;
	struct measurements *measurements = measurements_of(table);
	if (dead_rows > 0)
		distribution_add(&measurements->dead_rows, dead_rows, 1);
	if (sample.weight == 0)
		return;
	distribution_add(&measurements->read_nanoseconds, clock_refresh() - sample.started_at,
			 sample.weight);
	distribution_add(&measurements->files_per_read, runs, sample.weight);
}

void
sampling_end_write(struct store *store, const struct store_write *write)
{
	struct table_store *table = store_find_table(store, write->sampled_table);
	if (table != NULL)
		distribution_add(&measurements_of(table)->write_nanoseconds,
				 clock_refresh() - write->sample.started_at, write->sample.weight);
}

static void
add_partition_sizes(const struct table_files *files, struct table_activity *sum)
{
	runs_for_each_sstable(sstable, &files->runs) {
		struct reader in = reader_of(sstable->facts.partition_sizes);
		struct distribution bytes, rows;
		distribution_read(&in, &bytes);
		distribution_read(&in, &rows);
		distribution_merge(&sum->partition_bytes, &bytes);
		distribution_merge(&sum->partition_rows, &rows);
	}
}

void
store_add_activity(struct store *store, struct uuid id, struct table_activity *sum)
{
	struct table_store *table = store_find_table(store, id);
	if (table == NULL)
		return;
	add_partition_sizes(table->files, sum);
	const struct measurements *measurements = table->sampling.measurements;
	if (measurements == NULL)
		return;
	uint64_t reads = sampler_count(&table->sampling.reads);
	sum->reads += reads;
	sum->writes += sampler_count(&table->sampling.writes);
	distribution_merge(&sum->read_nanoseconds, &measurements->read_nanoseconds);
	distribution_merge(&sum->write_nanoseconds, &measurements->write_nanoseconds);
	distribution_merge(&sum->files_per_read, &measurements->files_per_read);
	distribution_merge(&sum->dead_rows_per_read, &measurements->dead_rows);
	if (reads > measurements->dead_rows.count)
		distribution_add(&sum->dead_rows_per_read, 0,
				 reads - measurements->dead_rows.count);
}

static void
make_due(struct sampler *sampler)
{
	sampler->gap -= sampler->left;
	sampler->left = 0;
}

void
store_watch_partitions(struct store *store, struct uuid id, struct partition_watch *watch)
{
	list_init(&watch->link);
	struct table_store *table = store_find_table(store, id);
	if (table == NULL)
		return;
	list_push_back(&measurements_of(table)->watches, &watch->link);
	make_due(&table->sampling.reads);
	make_due(&table->sampling.writes);
}

void
partition_watch_end(struct partition_watch *watch)
{
	list_remove(&watch->link);
	for (size_t heat = 0; heat < HEAT_COUNT; heat++)
		top_keys_free(&watch->top[heat]);
}
