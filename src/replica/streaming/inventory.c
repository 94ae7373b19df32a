#include "replica/streaming/inventory.h"

#include "base/text_codec.h"
#include "replica/shard.h"
#include "replica/streaming/remote.h"

#define TIMEOUT (2 * SECOND)

struct stocktaking {
	uint64_t deadline;
	VEC(struct uuid) ids;
};

static void
note_if_stored(struct replica *replica, struct arena *arena, const struct table *table,
	       struct stocktaking *stock)
{
	struct table_statistics sum = {0};
	if (table != NULL)
		store_add_statistics(replica->store, table->id, &sum);
	if (sum.memtable_bytes + sum.file_count > 0)
		vec_push(arena, &stock->ids, table->id);
}

static struct error *
take_stock(struct replica *replica, struct arena *arena, void *context)
{
	struct stocktaking *stock = context;
	TRY(cluster_drain(replica->cluster, arena, stock->deadline));
	for (size_t i = 0; i < replica->schema->table_count; i++) {
		note_if_stored(replica, arena, replica->tables[i].table, stock);
		note_if_stored(replica, arena, replica->tables[i].paxos, stock);
	}
	return NULL;
}

static int
compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct uuid));
}

static struct error *
handle_inventory(void *context, struct arena *arena, const struct message *message,
		 struct buffer *reply)
{
	struct replica *replica = context;
	struct stocktaking stock = {message->deadline};
	for (unsigned shard = 0; shard < core_count(); shard++) {
		/* Draining would wait for this very request. */
		if (message->position < replica->cluster->state->placement_position)
			return error_stale_placement(arena);
		TRY(replica_run_on(replica, shard, arena, take_stock, &stock));
	}
	if (stock.ids.count > 0)
		qsort(stock.ids.items, stock.ids.count, sizeof(struct uuid), compare_ids);
	for (size_t i = 0; i < stock.ids.count; i++)
		if (i == 0 || !uuid_equal(stock.ids.items[i - 1], stock.ids.items[i]))
			buffer_put_uuid(reply, stock.ids.items[i]);
	return NULL;
}

struct error *
inventory_fetch(struct replica *replica, struct arena *arena, node_id node,
		struct inventory *inventory)
{
	struct slice reply;
	TRY(messaging_call(replica->cluster, arena, (struct destination){node}, VERB_INVENTORY,
			   SLICE_EMPTY, deadline_after(TIMEOUT), &reply));
	inventory->ids = reply.len > 0 ? reply : SLICE_EMPTY;
	return NULL;
}

bool
inventory_lacks(const struct inventory *inventory, struct uuid stored)
{
	return !slice_is_null(inventory->ids) &&
	       bsearch(&stored, inventory->ids.ptr, inventory->ids.len / sizeof(stored),
		       sizeof(stored), compare_ids) == NULL;
}

void
inventory_serve(struct replica *replica)
{
	messaging_register(replica->cluster, VERB_INVENTORY, HANDLER_NEEDS_PLACEMENT,
			   handle_inventory, replica);
}
