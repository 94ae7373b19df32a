#include "coordinator/repair/learn_floors.h"

#include "replica/floors.h"

#define FLOORS_RETRY (50 * MILLISECOND)
#define FLOORS_TIMEOUT SECOND

/* The reply is empty if this node does not know them either. */
struct error *
floors_handle_request(void *context, struct arena *arena,
		      __attribute__((unused)) const struct message *message, struct buffer *reply)
{
	const struct replica *replica = context;
	if (replica->floors_known.is_set) {
		struct floors floors = floors_collect(replica, arena);
		floors_write(reply, &floors);
	}
	return NULL;
}

/* Any member that knows them will do, as a floor counts only once every member has it. */
static struct error *
fetch_floors(struct repair *repair, struct arena *arena)
{
	struct cluster *cluster = repair->cluster;
	struct floors floors = {0};
	struct error *silence = NULL;
	for (size_t i = 0; i < cluster->state->ring->member_count; i++) {
		if (i == cluster->self ||
		    cluster_member(cluster, (node_id)i)->state == MEMBER_REMOVED)
			continue;
		struct slice reply;
		struct error *error = repair_call_until(
			repair, arena, (struct destination){(node_id)i}, VERB_FLOORS, SLICE_EMPTY,
			deadline_after(FLOORS_TIMEOUT), &reply);
		silence = silence ?: error;
		if (error != NULL || reply.len == 0)
			continue;
		struct reader in = reader_of(reply);
		floors = floors_read(&in, arena);
		silence = reader_finished(&in) ? NULL : message_malformed(arena);
		break;
	}
	return silence ?: floors_raise(repair->replica, arena, &floors);
}

void
learn_floors(void *arg)
{
	struct repair *repair = arg;
	do {
		SCOPED(arena_free) struct arena arena = {0};
		if (fetch_floors(repair, &arena) == NULL)
			return;
	} while (repair_rest(repair, FLOORS_RETRY));
}
