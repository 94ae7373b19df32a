#include "coordinator/write.h"

#include "coordinator/batch.h"
#include "coordinator/counter.h"
#include "coordinator/delivery.h"
#include "replica/epoch.h"
#include "replica/parallel.h"

int64_t
coordinator_timestamp(struct coordinator *coordinator)
{
	return replica_timestamp(coordinator->replica);
}

static const char *
write_type_of(const struct write_request *request)
{
	static const char *const names[] = {"SIMPLE", "UNLOGGED_BATCH", "BATCH"};
	return names[request->kind];
}

static bool
stays_here(const struct coordinator *coordinator, const struct write_request *request)
{
	for (size_t i = 0; i < request->count; i++)
		if (!write_stays_here(coordinator->cluster, request->tables[i],
				      request->mutations[i].partition, request->consistency))
			return false;
	return true;
}

static bool
share_replicas(const struct write_request *request, size_t a, size_t b)
{
	return request->tables[a]->keyspace_slot == request->tables[b]->keyspace_slot &&
	       slice_equal(request->mutations[a].partition, request->mutations[b].partition);
}

/* Whether write_apply() applies @request whole or not at all. */
static bool
is_atomic(const struct coordinator *coordinator, const struct write_request *request)
{
	bool is_local = stays_here(coordinator, request);
	const struct replica *replica = coordinator->replica;
	unsigned shard = replica_shard_of(replica, request->mutations[0].partition);
	for (size_t i = 1; i < request->count; i++)
		if (is_local ? replica_shard_of(replica, request->mutations[i].partition) != shard
			     : !share_replicas(request, 0, i))
			return false;
	return true;
}

struct error *
write_parse(const struct cluster_state *state, struct arena *arena, struct slice bytes,
	    struct write_request *request)
{
	struct reader in = reader_of(bytes);
	size_t count, kept = 0;
	struct mutation *mutations = mutations_read(&in, arena, &count);
	if (!reader_finished(&in))
		return error_corrupt(arena, "A stored write is malformed");
	const struct table **tables = arena_array(arena, const struct table *, count);
	for (size_t i = 0; i < count; i++) {
		tables[kept] = schema_table_by_id(state->schema, mutations[i].table);
		if (tables[kept] != NULL)
			mutations[kept++] = mutations[i];
	}
	request->tables = tables;
	request->mutations = mutations;
	request->count = kept;
	return NULL;
}

struct error *
write_check(struct coordinator *coordinator, struct arena *arena,
	    const struct write_request *request)
{
	for (size_t i = 0; i < request->count; i++) {
		struct replica_plan plan;
		TRY(plan_partition(coordinator, arena, PLAN_WRITE, request->tables[i],
				   request->mutations[i].partition, request->consistency, &plan));
		TRY(plan_check(&plan, arena));
	}
	return NULL;
}

static struct error *write_in_parts(struct coordinator *coordinator, struct arena *arena,
				    const struct write_request *request, bool is_local);

static inline struct error *
write_here(struct coordinator *coordinator, struct arena *arena,
	   const struct write_request *request)
{
	unsigned shard = replica_shard_of(coordinator->replica, request->mutations[0].partition);
	uint64_t hold = cluster_hold(coordinator->cluster);
	struct error *error =
		shard == core_index()
			? store_write(coordinator->store, arena, request->mutations, request->count)
			: replica_write_on(coordinator->replica, shard, arena, request->mutations,
					   request->count);
	cluster_let_go(coordinator->cluster, hold);
	if (likely(error == NULL))
		return NULL;
	if (error->os_error == ESTALE)
		return write_in_parts(coordinator, arena, request, false);
	return faults_of_one(coordinator->cluster, arena, coordinator->cluster->self, error,
			     request->consistency, write_type_of(request));
}

static struct error *
write_to_replicas(struct coordinator *coordinator, struct arena *arena,
		  const struct write_request *request, bool even_if_unavailable)
{
	struct write_order order = {
		.table = request->tables[0],
		.partition = request->mutations[0].partition,
		.message = message_of_mutations(arena, request->mutations, request->count),
		.consistency = request->consistency,
		.write_type = write_type_of(request),
		.even_if_unavailable = even_if_unavailable,
	};
	return delivery_send(coordinator, arena, &order);
}

/* Mutations with the same group and key go together. */
struct sort_entry {
	uint32_t group;
	struct slice key;
	size_t index;
};

static int
compare_groups(const struct sort_entry *a, const struct sort_entry *b)
{
	return a->group != b->group ? COMPARE(a->group, b->group) : slice_compare(a->key, b->key);
}

static int
compare_entries(const void *left, const void *right)
{
	const struct sort_entry *a = left, *b = right;
	int order = compare_groups(a, b);
	return order ? order : COMPARE(a->index, b->index);
}

struct split_write {
	struct coordinator *coordinator;
	bool is_local; /* Then there is a part for each shard, not each partition. */
	VEC(struct write_request) parts;
};

static void
order_by_shard(const struct replica *replica, struct arena *arena,
	       const struct write_request *request, struct sort_entry *entries)
{
	uint32_t *shards = arena_alloc(arena, request->count * sizeof(*shards));
	size_t *places = arena_array(arena, size_t, core_count() + 1);
	for (size_t i = 0; i < request->count; i++) {
		shards[i] = replica_shard_of(replica, request->mutations[i].partition);
		places[shards[i] + 1]++;
	}
	for (unsigned shard = 1; shard < core_count(); shard++)
		places[shard] += places[shard - 1];
	for (size_t i = 0; i < request->count; i++)
		entries[places[shards[i]]++] = (struct sort_entry){shards[i], SLICE_EMPTY, i};
}

static void
order_by_partition(const struct write_request *request, struct sort_entry *entries)
{
	for (size_t i = 0; i < request->count; i++)
		entries[i] = (struct sort_entry){request->tables[i]->keyspace_slot,
						 request->mutations[i].partition, i};
	qsort(entries, request->count, sizeof(*entries), compare_entries);
}

static void
split(struct split_write *write, struct arena *arena, const struct write_request *request)
{
	struct sort_entry *entries = arena_alloc(arena, request->count * sizeof(*entries));
	if (write->is_local)
		order_by_shard(write->coordinator->replica, arena, request, entries);
	else
		order_by_partition(request, entries);

	const struct table **tables = arena_array(arena, const struct table *, request->count);
	struct mutation *mutations = arena_alloc(arena, request->count * sizeof(*mutations));
	for (size_t i = 0; i < request->count; i++) {
		tables[i] = request->tables[entries[i].index];
		mutations[i] = request->mutations[entries[i].index];
		if (i == 0 || compare_groups(&entries[i - 1], &entries[i]) != 0)
			vec_push(arena, &write->parts,
				 (struct write_request){&tables[i], &mutations[i], 0, request->kind,
							request->consistency});
		write->parts.items[write->parts.count - 1].count++;
	}
}

static struct error *
write_part(void *context, struct arena *arena, size_t index)
{
	const struct split_write *write = context;
	const struct write_request *part = &write->parts.items[index];
	if (!write->is_local)
		return write_to_replicas(write->coordinator, arena, part, true);
	/* Placement may have changed while this part waited for its fiber. */
	return stays_here(write->coordinator, part)
		       ? write_here(write->coordinator, arena, part)
		       : write_in_parts(write->coordinator, arena, part, false);
}

static struct error *
write_in_parts(struct coordinator *coordinator, struct arena *arena,
	       const struct write_request *request, bool is_local)
{
	SCOPED(work_end) struct work work;
	work_begin(coordinator->replica, &work);
	struct split_write write = {coordinator, is_local};
	split(&write, arena, request);
	return parallel_run(coordinator->replica, arena, write.parts.count, write_part, &write);
}

struct error *
write_apply(struct coordinator *coordinator, struct arena *arena,
	    const struct write_request *request)
{
	return write_in_parts(coordinator, arena, request, stays_here(coordinator, request));
}

static NOINLINE struct error *
write_otherwise(struct coordinator *coordinator, struct arena *arena,
		const struct write_request *request)
{
	if (request->count > 0 && request->tables[0]->is_counter)
		return counter_write(coordinator, arena, request);
	if (consistency_is_serial(request->consistency))
		return error_invalid(arena,
				     "You must use conditional updates for serializable writes");
	if (request->count <= 1)
		return request->count ? write_to_replicas(coordinator, arena, request, false)
				      : NULL;
	bool is_local = stays_here(coordinator, request);
	if (!is_local)
		TRY(write_check(coordinator, arena, request));
	if (request->kind == WRITE_LOGGED_BATCH && !is_atomic(coordinator, request))
		return batch_write(coordinator, arena, request);
	return write_in_parts(coordinator, arena, request, is_local);
}

struct error *
coordinator_write(struct coordinator *coordinator, struct arena *arena,
		  const struct write_request *request)
{
	if (likely(request->count == 1 && !request->tables[0]->is_counter) &&
	    write_stays_here(coordinator->cluster, request->tables[0],
			     request->mutations[0].partition, request->consistency))
		return write_here(coordinator, arena, request);
	return write_otherwise(coordinator, arena, request);
}
