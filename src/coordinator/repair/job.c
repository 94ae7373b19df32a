/*
 *   request = table, u8(flags) varint(goal) sized(cursor) end, varint(count) node*
 *   reply   = u8(done) u8(differs) varint(goal) sized(cursor) totals
 *   totals  = varint(compared) varint(differing) varint(sent)
 */
#include "coordinator/repair/job.h"

#include "coordinator/repair/glance.h"
#include "coordinator/repair/rounds.h"

static struct error *
check_none_is_down(const struct repair *repair, struct arena *arena, int down)
{
	return down == NO_NODE
		       ? NULL
		       : error_new(arena, ERROR_SERVER, "%s is down",
				   cluster_member_name(repair->cluster, (node_id)down).text);
}

static struct error *
advance_rounds(struct repair *repair, struct arena *arena, struct record *record,
	       struct job_progress *progress)
{
	round_review(repair, record);
	if (progress->goal == 0)
		progress->goal = store_arrivals(repair->replica->store, record->table).latest;
	if (record->pending.sequence < progress->goal) {
		/* Whoever asked is to hear of a peer that fails. */
		record->round.failures = 0;
		TRY(round_advance(repair, arena, record, &progress->totals));
	}
	progress->is_done = record->unrepaired.sequence >= progress->goal;
	return check_none_is_down(repair, arena, record->down);
}

static struct error *
take_step(struct repair *repair, struct arena *arena, const struct table *table, struct reader *in,
	  struct job_progress *progress)
{
	uint8_t flags = reader_u8(in);
	progress->goal = reader_varint(in);
	buffer_set(&progress->cursor, reader_sized(in));
	struct slice end = place_read(in, arena, PLACE_FIRST).partition;
	node_vec peers = {0};
	for (size_t left = reader_count(in); left > 0; left--) {
		vec_push(arena, &peers, reader_le16(in));
		if (peers.items[peers.count - 1] >= repair->cluster->state->ring->member_count)
			reader_fail(in);
	}
	if (!reader_finished(in))
		return message_malformed(arena);

	struct step step = {table,  SINCE_EVER,		 &progress->cursor,   end,
			    &peers, flags & JOB_PREVIEW, flags & JOB_SEND_ALL};
	if (flags & JOB_GLANCE) {
		TRY(glance_run(repair, arena, &step, &progress->differs));
	} else {
		SCOPED(mutex_release) struct mutex *lock = mutex_lock(&repair->stepping);
		records_follow_schema(repair);
		struct record *record = record_find(repair, table);
		if (record == NULL)
			return replica_table_gone(arena);
		if (flags & JOB_ROUNDS)
			return advance_rounds(repair, arena, record, progress);
		if (!(flags & JOB_FULL))
			step.since = record->unrepaired;
		TRY(step_run(repair, arena, &step));
	}
	progress->is_done = step.is_last;
	progress->totals = step.totals;
	return check_none_is_down(repair, arena, step.down);
}

struct error *
job_handle_step(void *context, struct arena *arena, const struct message *message,
		struct buffer *reply)
{
	SCOPED(repair_leave) struct repair *repair = NULL;
	TRY(repair_enter(context, arena, &repair));
	fiber_set_class(FIBER_BACKGROUND);
	struct reader in = reader_of(message->payload);
	SCOPED(table_release) const struct table *table = NULL;
	TRY(repair_message_table(repair->replica, arena, &in, &table));
	struct job_progress progress = {.cursor = buffer_in(arena)};
	TRY(take_step(repair, arena, table, &in, &progress));

	buffer_put_u8(reply, progress.is_done);
	buffer_put_u8(reply, progress.differs);
	buffer_put_varint(reply, progress.goal);
	buffer_put_sized(reply, buffer_slice(&progress.cursor));
	buffer_put_varint(reply, progress.totals.compared_bytes);
	buffer_put_varint(reply, progress.totals.differing_rows);
	buffer_put_varint(reply, progress.totals.sent_bytes);
	return NULL;
}

struct error *
job_advance(struct repair *repair, struct arena *arena, const struct repair_job *job,
	    struct job_progress *progress)
{
	struct buffer request = repair_message_begin(arena, job->table);
	buffer_put_u8(&request, job->flags);
	buffer_put_varint(&request, progress->goal);
	buffer_put_sized(&request, buffer_slice(&progress->cursor));
	place_write(&request, place_of_key(job->keys.end), PLACE_FIRST);
	buffer_put_varint(&request, job->peers.count);
	vec_for_each(node, &job->peers)
		buffer_put_le16(&request, *node);

	/* Healing holds up the table's repair and copying, so it waits for two steps at most. */
	uint64_t step_ms = repair->coordinator->config.range_request_timeout_ms;
	uint64_t deadline = job->flags & JOB_SEND_ALL ? deadline_after_ms(2 * step_ms)
						      : deadline_after(OPERATOR_TIMEOUT);
	struct slice reply;
	struct error *error = repair_call_until(repair, arena, job->shard, VERB_REPAIR_ON_REQUEST,
						buffer_slice(&request), deadline, &reply);
	if (error != NULL)
		return error_prefix(arena, error, "on %s",
				    cluster_member_name(repair->cluster, job->shard.node).text);
	struct reader in = reader_of(reply);
	progress->is_done = reader_u8(&in);
	progress->differs = reader_u8(&in);
	progress->goal = reader_varint(&in);
	buffer_set(&progress->cursor, reader_sized(&in));
	progress->totals.compared_bytes = reader_varint(&in);
	progress->totals.differing_rows = reader_varint(&in);
	progress->totals.sent_bytes = reader_varint(&in);
	return reader_finished(&in) ? NULL : message_malformed(arena);
}
