/* estimate_tables.c: how much this node holds, by which Spark and the like split their work. */
#include <math.h>

#include "cluster/cluster.h"
#include "query/system/rows.h"
#include "runtime/mailbox.h"
#include "storage/store.h"

struct measurement {
	const struct system_rows *rows;
	struct uuid table;
	struct table_statistics *by_shard;
};

static void
measure_shard(void *arg)
{
	const struct measurement *measurement = arg;
	store_add_statistics(rows_store(measurement->rows), measurement->table,
			     &measurement->by_shard[core_index()]);
}

/* Yields. */
static struct table_statistics
measure(struct system_rows *rows, const struct table *table)
{
	struct measurement measurement = {
		rows, table->id, arena_array(rows->arena, struct table_statistics, core_count())};
	core_call_all(measure_shard, &measurement);
	struct table_statistics sum = {0};
	for (unsigned shard = 0; shard < core_count(); shard++) {
		sum.memtable_bytes += measurement.by_shard[shard].memtable_bytes;
		sum.file_bytes += measurement.by_shard[shard].file_bytes;
		sum.partitions += measurement.by_shard[shard].partitions;
	}
	return sum;
}

/* The part of the ring after token @from and up to token @to. */
static double
ring_fraction(const struct ring *ring, size_t from, size_t to)
{
	unsigned unused_bits = ring->partitioner == PARTITIONER_RANDOM;
	uint64_t width = (ring->tokens[to].prefix - ring->tokens[from].prefix) << unused_bits;
	return from == to ? 1 : (double)width * 0x1p-64;
}

static size_t
token_before(const struct ring *ring, size_t index)
{
	return (index + ring->token_count - 1) % ring->token_count;
}

/* This node's rank among the replicas of the range that token @index ends; -1 if it is none. */
static int
own_rank(struct system_rows *rows, const struct table *table, size_t index, bool in_datacenter)
{
	const struct ring *ring = rows->state->ring;
	node_id self = rows->service->cluster->self;
	const struct replica_set *replicas = placement_replicas(
		cluster_state_placement(rows->state, table), ring->tokens[index].token);
	int rank = 0;
	for (size_t i = 0; i < replicas->count; i++) {
		if (replicas->nodes[i] == self)
			return rank;
		rank += !in_datacenter || ring->members[replicas->nodes[i]].datacenter_index ==
						  ring->members[self].datacenter_index;
	}
	return -1;
}

/* Partitions are taken to be spread evenly over the ranges that this node holds. */
static void
add_estimates(struct system_rows *rows, const struct table *table, struct table_statistics stored,
	      const char *range_type)
{
	const struct ring *ring = rows->state->ring;
	double held = 0;
	for (size_t i = 0; i < ring->token_count; i++)
		if (own_rank(rows, table, i, false) >= 0)
			held += ring_fraction(ring, token_before(ring, i), i);
	bool in_datacenter = range_type != NULL && strcmp(range_type, "local_primary") == 0;
	uint64_t bytes = stored.file_bytes + stored.memtable_bytes;
	for (size_t i = 0; i < ring->token_count; i++) {
		if (own_rank(rows, table, i, in_datacenter) != 0)
			continue;
		size_t before = token_before(ring, i);
		rows_set_text(rows, "keyspace_name", table->keyspace);
		rows_set_text(rows, "table_name", table->name);
		if (range_type != NULL)
			rows_set_text(rows, "range_type", range_type);
		rows_set_text(
			rows, "range_start",
			token_format(ring->partitioner, rows->arena, ring->tokens[before].token));
		rows_set_text(rows, "range_end",
			      token_format(ring->partitioner, rows->arena, ring->tokens[i].token));
		rows_set_integer(rows, "mean_partition_size",
				 stored.partitions ? (int64_t)(bytes / stored.partitions) : 0);
		rows_set_integer(
			rows, "partitions_count",
			llround((double)stored.partitions * ring_fraction(ring, before, i) / held));
		rows_add(rows);
	}
}

static void
fill_estimates(struct system_rows *rows)
{
	const struct schema *schema = rows->state->schema;
	bool has_range_type = table_column(rows->table, "range_type") != NULL;
	for (size_t i = 0; i < schema->table_count; i++) {
		const struct table *table = schema->tables[i];
		if (!rows_want(rows, table->keyspace) || !rows_want_named(rows, table->name))
			continue;
		struct table_statistics stored = measure(rows, table);
		add_estimates(rows, table, stored, has_range_type ? "primary" : NULL);
		if (has_range_type)
			add_estimates(rows, table, stored, "local_primary");
	}
}

static void
fill_disk_usage(struct system_rows *rows)
{
	const struct schema *schema = rows->state->schema;
	for (size_t i = 0; i < schema->table_count; i++) {
		const struct table *table = schema->tables[i];
		rows_set_integer(rows, "mebibytes",
				 (int64_t)(align_up(measure(rows, table).file_bytes, MIB) / MIB));
		rows_set_text(rows, "keyspace_name", table->keyspace);
		rows_set_text(rows, "table_name", table->name);
		rows_add(rows);
	}
}

const struct system_table estimate_tables[] = {
	{"system", "size_estimates", "Partitions in this node's primary ranges",
	 "keyspace_name text key, table_name text asc, range_start text asc, range_end text asc, "
	 "mean_partition_size bigint, partitions_count bigint",
	 fill_estimates},
	{"system", "table_estimates", "The same, within the cluster and within the data centre",
	 "keyspace_name text key, table_name text asc, range_type text asc, range_start text asc, "
	 "range_end text asc, mean_partition_size bigint, partitions_count bigint",
	 fill_estimates},
	{"system_views", "disk_usage", "The size of each table's files on this node",
	 "keyspace_name text key, table_name text key, mebibytes bigint", fill_disk_usage},
	{0},
};
