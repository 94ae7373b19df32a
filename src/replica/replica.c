#include "replica/replica.h"

#include "base/prefetch.h"
#include "replica/counter.h"
#include "replica/floors.h"
#include "replica/handler.h"
#include "replica/internal_table.h"
#include "replica/parallel.h"
#include "replica/paxos_table.h"
#include "replica/relay.h"
#include "replica/repair/answers.h"
#include "replica/shard.h"
#include "replica/streaming/inventory.h"
#include "replica/streaming/remote.h"

enum {
	EPOCHS_PER_START_BITS = 36,
};

typedef VEC(const struct table *) table_vec;

static void
forget_tables(struct replica *replica)
{
	for (size_t i = 0; replica->schema != NULL && i < replica->schema->table_count; i++) {
		table_unref(replica->tables[i].paxos);
		table_unref(replica->tables[i].ledger);
	}
	free(replica->tables);
	hash_map_free(&replica->tables_by_id);
	schema_unref(replica->schema);
}

static struct replica_table
entry_for(const struct replica *replica, const struct table *table)
{
	const struct replica_table *known = replica_find_table(replica, table->id);
	struct replica_table entry = {table,
				      .ballots = known ? known->ballots : (struct ballots){0}};
	if (table->view != NULL) {
		entry.ledger = view_ledger_new(table);
		entry.built_generation = known ? known->built_generation : 0;
	}
	if (table->is_counter)
		return entry;
	bool fits = known != NULL && known->paxos != NULL &&
		    known->paxos->generation == table->generation &&
		    paxos_table_settled(known->paxos) == entry.ballots.settled;
	entry.paxos =
		fits ? table_ref(known->paxos) : paxos_table_new(table, entry.ballots.settled);
	return entry;
}

/* Take up @schema, and return every table that the store should have. */
static table_vec
adopt_schema(struct replica *replica, struct arena *arena, const struct schema *schema)
{
	struct replica_table *tables = xcalloc(schema->table_count + 1, sizeof(*tables));
	struct hash_map by_id = {0};
	table_vec stored = {0};
	vec_push(arena, &stored, replica->hint_table);
	vec_push(arena, &stored, replica->batches.table);
	vec_push(arena, &stored, replica->outbox.table);
	for (size_t i = 0; i < schema->table_count; i++) {
		const struct table *table = schema->tables[i];
		tables[i] = entry_for(replica, table);
		hash_map_put(&by_id, uuid_slice(&table->id), &tables[i]);
		vec_push(arena, &stored, table);
		if (tables[i].paxos != NULL)
			vec_push(arena, &stored, tables[i].paxos);
		if (tables[i].ledger != NULL)
			vec_push(arena, &stored, tables[i].ledger);
	}
	for (size_t i = 0; i < schema->view_count; i++) {
		struct replica_table *base =
			hash_map_get(&by_id, uuid_slice(&schema->views[i]->view->base));
		base->has_views = true;
	}
	schema_ref(schema);
	forget_tables(replica);
	replica->schema = schema;
	replica->tables = tables;
	replica->tables_by_id = by_id;
	return stored;
}

/* Only this shard writes them, so nothing older can arrive. */
static void
let_internal_tables_purge(struct replica *replica)
{
	store_set_purge_horizon(replica->store, replica->hint_table->id, UINT64_MAX);
	store_set_purge_horizon(replica->store, replica->batches.table->id, UINT64_MAX);
	store_set_purge_horizon(replica->store, replica->outbox.table->id, UINT64_MAX);
}

void
replica_renew_tables(struct replica *replica)
{
	SCOPED(arena_free) struct arena arena = {0};
	snapshots_keep_departing(replica, replica->schema, replica->cluster->state->schema);
	table_vec stored = adopt_schema(replica, &arena, replica->cluster->state->schema);
	store_set_tables(replica->store, stored.items, stored.count);
	outbox_follow_schema(replica);
}

static void
follow_schema(struct replica *replica)
{
	if (replica->cluster->state->schema != replica->schema)
		replica_renew_tables(replica);
}

static void
on_state(struct cluster_listener *listener,
	 __attribute__((unused)) const struct cluster_state *before,
	 __attribute__((unused)) const struct cluster_state *after)
{
	follow_schema(container_of(listener, struct replica, listener));
}

static uint64_t
stored_bytes(struct cluster_listener *listener, const struct table *table)
{
	struct replica *replica = container_of(listener, struct replica, listener);
	const struct replica_table *known = replica_find_table(replica, table->id);
	if (known == NULL)
		return 0;
	struct table_statistics sum = {0};
	store_add_statistics(replica->store, table->id, &sum);
	if (known->paxos != NULL)
		store_add_statistics(replica->store, known->paxos->id, &sum);
	/* A write that is not synced yet is in neither. */
	return MAX(sum.memtable_bytes + sum.file_bytes, sum.writes > 0 ? 1U : 0U);
}

/* With those that departed while the node was down, or just before, for their snapshots. */
static struct error *
recover_tables(struct replica *replica, struct arena *arena, struct store_config config)
{
	table_vec stored = adopt_schema(replica, arena, replica->cluster->state->schema);
	schema_history history = {0};
	vec_for_each(schema, &replica->snapshots.config.history)
		vec_push(arena, &history, *schema);
	vec_push(arena, &history, replica->schema);
	replica->snapshots.whole_after = history.items[0]->position;
	table_vec departed = {0};
	for (size_t i = 1; i < history.count; i++) {
		const struct schema *before = history.items[i - 1];
		for (size_t j = 0; j < before->table_count; j++)
			if (snapshot_is_due(before->tables[j], history.items[i]))
				vec_push(arena, &departed, before->tables[j]);
	}
	config.generation_max = replica->cluster->state->position;
	config.departed = departed.items;
	config.departed_count = departed.count;
	TRY(store_open(arena, &config, stored.items, stored.count, &replica->store));
	if (departed.count > 0)
		RARE_PATH("replica: a table was dropped while the node was down");
	for (size_t i = 1; i < history.count; i++)
		snapshots_keep_departing(replica, history.items[i - 1], history.items[i]);
	return NULL;
}

static struct error *
open_store(struct replica *replica, struct arena *arena, const struct store_config *config)
{
	TRY(recover_tables(replica, arena, *config));
	let_internal_tables_purge(replica);
	outbox_follow_schema(replica);
	TRY(batch_log_recover(&replica->batches, arena, replica->store));
	follow_schema(replica);
	TRY(floors_load(replica, arena));
	follow_schema(replica);
	cluster_listen(replica->cluster, &replica->listener);
	return NULL;
}

static void
free_replica(struct replica *replica)
{
	snapshots_destroy(replica);
	if (replica->store != NULL)
		store_close(replica->store);
	forget_tables(replica);
	table_unref(replica->hint_table);
	batch_log_destroy(&replica->batches);
	outbox_destroy(&replica->outbox);
	key_cache_destroy(&replica->acceptors);
	key_cache_destroy(&replica->counter_shares);
	if (core_index() == 0)
		free((void *)replica->last_timestamp);
	free((void *)replica->shards);
	vec_free(&replica->epoch_floors);
	free(replica->directory);
	free(replica);
}

const struct table *
replica_hint_table_new(void)
{
	return internal_table_new("hints", uuid_from_name(SLICE_LITERAL("hints")), 1);
}

struct error *
replica_open(struct arena *arena, struct cluster *cluster, const struct store_config *config,
	     const struct snapshot_config *snapshots, struct replica **opened)
{
	struct replica *replica = xcalloc(1, sizeof(*replica));
	replica->cluster = cluster;
	replica->memory_bytes = config->memory_bytes;
	replica->directory = xstrdup(config->directory);
	list_init(&replica->open_work);
	cluster->epoch = cluster_generation(cluster) << EPOCHS_PER_START_BITS;
	replica->listener =
		(struct cluster_listener){.on_state = on_state, .stored_bytes = stored_bytes};
	replica->hint_table = replica_hint_table_new();
	replica->spare_workers = PARALLEL_WORKERS_PER_NODE / core_count();
	batch_log_init(&replica->batches);
	outbox_init(&replica->outbox);
	snapshots_init(&replica->snapshots, snapshots);
	paxos_cache_init(&replica->acceptors);
	counter_cache_init(&replica->counter_shares);
	if (core_index() == 0) {
		replica->last_timestamp = xaligned_alloc(CACHE_LINE_BYTES, CACHE_LINE_BYTES);
		atomic_init(replica->last_timestamp, 0);
	}

	struct error *error = open_store(replica, arena, config);
	if (error != NULL)
		free_replica(replica);
	else
		*opened = replica;
	return error;
}

static struct error *
on_message(void *context, struct arena *arena, const struct message *message, struct buffer *reply)
{
	return replica_handle(context, arena, message->sender, message->epoch, message->payload,
			      reply);
}

void
replica_link(struct replica *replica, struct replica *const *shards)
{
	replica->shards = (struct replica **)xcalloc(core_count(), sizeof(struct replica *));
	for (unsigned i = 0; i < core_count(); i++)
		replica->shards[i] = shards[i];
	if (core_index() != 0)
		replica->last_timestamp = shards[0]->last_timestamp;
	messaging_register(replica->cluster, VERB_REPLICA, HANDLER_NEEDS_PLACEMENT, on_message,
			   replica);
	pieces_serve(replica);
	inventory_serve(replica);
	messaging_register(replica->cluster, VERB_RELAY, HANDLER_NEEDS_PLACEMENT, relay_handle,
			   replica);
	replica_serve_repair(replica);
}

void
replica_close(struct replica *replica)
{
	cluster_unlisten(&replica->listener);
	free_replica(replica);
}

struct store *
replica_store(struct replica *replica)
{
	return replica->store;
}

/*
 * A node that has never had a peer holds no hints and leaves no Paxos proposal open. What can
 * still bring old data back is a logged batch, so the horizon stays behind the oldest of those.
 * It also stays behind the changes that views have yet to follow, which need their tombstones.
 */
void
replica_advance_purge_horizon(struct replica *replica)
{
	if (replica->cluster->state->ring->member_count != 1)
		return;
	uint64_t sequence = store_sequence(replica->store);
	if (sequence == replica->purge_horizon)
		return;
	uint64_t oldest_at = outbox_oldest(replica);
	for (unsigned i = 0; i < core_count(); i++) {
		uint64_t at = atomic_load(&replica->shards[i]->batches.oldest_at);
		oldest_at = MIN(oldest_at, at);
	}
	if (oldest_at <= replica->sampled_at)
		return;

	replica->purge_horizon = oldest_at == UINT64_MAX ? sequence : replica->sampled_sequence;
	replica->sampled_sequence = sequence;
	replica->sampled_at = clock_refresh();
	for (size_t i = 0; i < replica->schema->table_count; i++)
		store_set_purge_horizon(replica->store, replica->schema->tables[i]->id,
					replica->purge_horizon);
}
