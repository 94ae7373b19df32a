#include "replica/handler.h"

#include "replica/counter.h"
#include "replica/epoch.h"
#include "replica/paxos.h"
#include "replica/scan.h"
#include "replica/search.h"
#include "replica/shard.h"
#include "runtime/trace.h"
#include "storage/arrivals.h"

static struct error *
handle_write(struct replica *replica, struct arena *arena, struct reader *in)
{
	size_t count, kept = 0;
	struct mutation *mutations = mutations_read(in, arena, &count);
	if (!reader_finished(in))
		return message_malformed(arena);
	for (size_t i = 0; i < count; i++) {
		if (!replica_owns(replica, mutations[i].partition))
			return message_malformed(arena);
		/* This shard knows all that the sender does, so an unknown table was dropped. */
		if (replica_find_table(replica, mutations[i].table) != NULL)
			mutations[kept++] = mutations[i];
		else
			RARE_PATH("replica: write to a dropped table");
	}
	if (kept > 0)
		TRY(store_write(replica->store, arena, mutations, kept));
	/* A sender that is behind may have meant a new table of the same name. */
	return kept < count ? replica_table_gone(arena) : NULL;
}

struct repair_survey {
	struct replica *const *shards;
	struct uuid table;
	int64_t *repaired_below; /* By shard. */
};

static void
survey_shard(void *arg)
{
	struct repair_survey *survey = arg;
	survey->repaired_below[core_index()] =
		store_repaired_below(survey->shards[core_index()]->store, survey->table);
}

static int64_t
node_repaired_below(struct replica *replica, struct arena *arena, struct uuid table)
{
	struct repair_survey survey = {replica->shards, table,
				       arena_array(arena, int64_t, core_count())};
	core_call_all(survey_shard, &survey);
	int64_t least = INT64_MAX;
	for (unsigned i = 0; i < core_count(); i++)
		least = MIN(least, survey.repaired_below[i]);
	return least;
}

static struct error *
handle_read(struct replica *replica, struct arena *arena, struct reader *in, bool as_digest,
	    struct buffer *reply)
{
	struct read_command command;
	read_command_read(in, arena, &command);
	uint64_t room = reader_varint(in);
	bool is_scan = slice_is_null(command.partition);
	if (!reader_finished(in) || (!is_scan && !replica_owns(replica, command.partition)))
		return message_malformed(arena);

	struct read_result result;
	if (is_scan) {
		const struct replica_table *found = replica_find_table(replica, command.table);
		if (found == NULL)
			return replica_table_gone(arena);
		SCOPED(table_release) const struct table *table = table_ref(found->table);
		TRY(replica_scan(replica, arena, table, &command, &result));
	} else {
		TRY(store_read(replica->store, arena, &command, &result));
	}
	if (unlikely(result.image.len > room) && !as_digest)
		result = result_withheld(result.image.len);
	struct buffer bytes = buffer_in(arena);
	read_result_write(as_digest ? &bytes : reply, &result);
	if (as_digest)
		message_digest(buffer_slice(&bytes), buffer_extend(reply, DIGEST_BYTES));
	if (command.omission != OMIT_NONE)
		buffer_put_le64(
			reply,
			(uint64_t)(is_scan ? node_repaired_below(replica, arena, command.table)
					   : store_repaired_below(replica->store, command.table)));
	return NULL;
}

static struct error *
handle_increment(struct replica *replica, struct arena *arena, struct reader *in,
		 struct buffer *reply)
{
	struct mutation increments, shares;
	if (!mutation_parse(&increments, reader_sized(in)) || !reader_finished(in) ||
	    !replica_owns(replica, increments.partition))
		return message_malformed(arena);
	TRY(counter_increment(replica, arena, &increments, &shares));
	buffer_put(reply, shares.bytes);
	return NULL;
}

static struct error *
handle_batch(struct replica *replica, struct arena *arena, enum replica_verb verb,
	     struct reader *in)
{
	struct slice key = reader_sized(in);
	if (key.len == 0)
		return message_malformed(arena);
	if (verb == REPLICA_BATCH_REMOVE)
		return batch_log_remove(&replica->batches, arena, key);
	return batch_log_store(&replica->batches, arena, key, reader_bytes(in, reader_left(in)),
			       replica_timestamp(replica), replica->cluster->epoch);
}

static struct error *
dispatch(struct replica *replica, struct arena *arena, struct slice message, struct buffer *reply)
{
	struct reader in = reader_of(message);
	unsigned verb = reader_u8(&in);
	TRACE("Handling a %s", replica_verb_name(verb));
	switch (verb) {
	case REPLICA_WRITE:
		return handle_write(replica, arena, &in);
	case REPLICA_READ:
	case REPLICA_DIGEST:
		return handle_read(replica, arena, &in, verb == REPLICA_DIGEST, reply);
	case REPLICA_INCREMENT:
		return handle_increment(replica, arena, &in, reply);
	case REPLICA_SEARCH:
		return search_handle(replica, arena, &in, reply);
	case REPLICA_BATCH_STORE:
	case REPLICA_BATCH_REMOVE:
		return handle_batch(replica, arena, verb, &in);
	default:
		return verb < REPLICA_VERB_COUNT ? paxos_handle(replica, arena, verb, &in, reply)
						 : message_malformed(arena);
	}
}

static bool
carries_rows(struct slice message)
{
	const unsigned verbs = 1 << REPLICA_WRITE | 1 << REPLICA_BATCH_STORE |
			       1 << REPLICA_PAXOS_ACCEPT | 1 << REPLICA_PAXOS_DECIDE |
			       1 << REPLICA_PAXOS_COMMIT;
	return message.len > 0 && message.ptr[0] < REPLICA_VERB_COUNT &&
	       (verbs >> message.ptr[0] & 1);
}

struct error *
replica_handle(struct replica *replica, struct arena *arena, node_id sender, uint64_t epoch,
	       struct slice message, struct buffer *reply)
{
	if (!carries_rows(message))
		return dispatch(replica, arena, message, reply);
	TRY(replica_check_epoch(replica, arena, sender, epoch));
	SCOPED(work_end) struct work work;
	work_begin(replica, &work);
	return dispatch(replica, arena, message, reply);
}
