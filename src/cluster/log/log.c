#include "cluster/log/log.h"

#include "base/text_codec.h"
#include "cluster/entry.h"

#define RECENT_MAX_BYTES (16 * MIB)

/* The numbers are stored. */
enum record_kind {
	RECORD_IDENTITY = 1, /* host id, generation */
	RECORD_SNAPSHOT,
	RECORD_ENTRY, /* For the position after the one before. */
	RECORD_VOTE,  /* Likewise. */
};

static struct journal_record
identity_record(struct arena *arena, const struct local_node *node)
{
	struct buffer body = buffer_in(arena);
	buffer_put_uuid(&body, node->host_id);
	buffer_put_varint(&body, node->generation);
	return (struct journal_record){RECORD_IDENTITY, buffer_slice(&body)};
}

static struct journal_record
vote_record(struct arena *arena, const struct paxos_acceptor *vote)
{
	struct buffer body = buffer_in(arena);
	paxos_acceptor_write(&body, vote);
	return (struct journal_record){RECORD_VOTE, buffer_slice(&body)};
}

static void
forget_recent(struct metadata_log *log)
{
	arena_reset(&log->recent_arena);
	log->recent.count = 0;
}

/* Write all that is in memory, and then @last, as a new journal. */
static struct error *
rewrite(struct metadata_log *log, struct arena *arena, struct journal_record last)
{
	journal_records records = {0};
	vec_push(arena, &records, identity_record(arena, log->node));
	if (log->state->position > 0 && last.kind != RECORD_SNAPSHOT) {
		struct buffer snapshot = buffer_in(arena);
		cluster_state_write(&snapshot, log->state);
		vec_push(arena, &records,
			 (struct journal_record){RECORD_SNAPSHOT, buffer_slice(&snapshot)});
		vec_push(arena, &records, vote_record(arena, &log->vote));
	}
	vec_push(arena, &records, last);
	TRY(journal_replace(&log->journal, arena, &records));
	forget_recent(log);
	return NULL;
}

static struct error *
persist(struct metadata_log *log, struct arena *arena, struct journal_record record)
{
	bool is_long = log->recent.count >= log->node->config.log_entries_kept ||
		       log->recent_arena.bytes_held > RECENT_MAX_BYTES;
	if (is_long || log->journal.file == NULL) {
		struct error *error = rewrite(log, arena, record);
		if (error == NULL || log->journal.file == NULL)
			return error;
		log_warn("cannot compact the metadata log: %s", error->message);
	}
	return journal_append(&log->journal, arena, record);
}

static void
set_vote(struct metadata_log *log, struct paxos_acceptor vote)
{
	if (vote.value.ptr != log->vote.value.ptr)
		buffer_set(&log->vote_value, vote.value);
	log->vote = vote;
	log->vote.value = buffer_slice(&log->vote_value);
}

/* Takes over the reference to @state. @entry is null if it came from a snapshot. */
static void
advance(struct metadata_log *log, const struct cluster_state *state, struct slice entry)
{
	cluster_state_unref(log->state);
	log->state = state;
	set_vote(log, (struct paxos_acceptor){0});
	if (slice_is_null(entry))
		forget_recent(log);
	else
		vec_push(NULL, &log->recent, arena_copy(&log->recent_arena, entry));
}

static struct error *
apply_record(struct arena *arena, const struct cluster_state *state, struct journal_record record,
	     const struct cluster_state **next)
{
	return record.kind == RECORD_ENTRY ? entry_apply(arena, state, record.body, next)
					   : cluster_state_read(arena, record.body, state, next);
}

struct publication {
	struct local_node *node;
	struct journal_record record;
	const struct cluster_state *for_core_0;
};

static void
install_on_shard(void *arg)
{
	const struct publication *publication = arg;
	struct cluster *cluster = publication->node->shards[core_index()];
	if (core_index() == 0) {
		shard_install(cluster, publication->for_core_0);
		return;
	}
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(cluster_state_release) const struct cluster_state *next = NULL;
	struct error *error = apply_record(&arena, cluster->state, publication->record, &next);
	ASSERT(error == NULL);
	shard_install(cluster, next);
}

static void
announce_on_shard(void *arg)
{
	const struct publication *publication = arg;
	shard_announce(publication->node->shards[core_index()]);
}

static void
publish(struct metadata_log *log, struct journal_record record, const struct cluster_state *state)
{
	struct publication publication = {log->node, record, state};
	core_call_all(install_on_shard, &publication);
	core_call_all(announce_on_shard, &publication);
}

static struct error *
append_entry(struct metadata_log *log, struct arena *arena, struct slice entry)
{
	struct journal_record record = {RECORD_ENTRY, entry};
	SCOPED(cluster_state_release) const struct cluster_state *next = NULL;
	TRY(entry_apply(arena, log->state, entry, &next));
	TRY(persist(log, arena, record));
	publish(log, record, next);
	advance(log, cluster_state_ref(next), entry);
	return NULL;
}

struct error *
metadata_log_learn(struct metadata_log *log, struct arena *arena, uint64_t position,
		   struct slice entry)
{
	SCOPED(mutex_release) struct mutex *held = mutex_lock(&log->changing);
	return position == log->state->position + 1 ? append_entry(log, arena, entry) : NULL;
}

struct error *
metadata_log_decide_alone(struct metadata_log *log, struct arena *arena, uint64_t position,
			  struct slice entry, bool *chosen)
{
	SCOPED(mutex_release) struct mutex *held = mutex_lock(&log->changing);
	*chosen = position == log->state->position + 1 && log->vote.accepted.round == 0;
	return *chosen ? append_entry(log, arena, entry) : NULL;
}

struct error *
metadata_log_restore(struct metadata_log *log, struct arena *arena, struct slice snapshot)
{
	SCOPED(mutex_release) struct mutex *held = mutex_lock(&log->changing);
	SCOPED(cluster_state_release) const struct cluster_state *next = NULL;
	TRY(cluster_state_read(arena, snapshot, log->state, &next));
	if (next->position <= log->state->position || next->incarnation < log->state->incarnation)
		return NULL;
	if (next->ring->member_count < log->state->ring->member_count)
		return error_corrupt(arena, "a snapshot of the metadata log lacks members");
	struct journal_record record = {RECORD_SNAPSHOT, snapshot};
	TRY(rewrite(log, arena, record));
	publish(log, record, next);
	advance(log, cluster_state_ref(next), SLICE_NULL);
	return NULL;
}

void
metadata_log_settle(struct metadata_log *log)
{
	if (log->state != log->node->cluster->state)
		mutex_unlock(mutex_lock(&log->changing));
}

struct error *
metadata_log_vote(struct metadata_log *log, struct arena *arena, uint64_t position,
		  struct paxos_ballot ballot, struct slice value, struct buffer *reply)
{
	SCOPED(mutex_release) struct mutex *held = mutex_lock(&log->changing);
	if (position <= log->state->position) {
		buffer_put_u8(reply, VERDICT_DECIDED);
		return NULL;
	}
	if (position > log->state->position + 1)
		return error_invalid(arena, "a vote was asked for ahead of the log");
	struct paxos_acceptor vote = log->vote;
	bool granted = ballot.round == 0;
	if (ballot.round > 0 &&
	    (slice_is_null(value) ? paxos_acceptor_prepare(&vote, ballot)
				  : paxos_acceptor_accept(&vote, ballot, value))) {
		TRY(persist(log, arena, vote_record(arena, &vote)));
		set_vote(log, vote);
		granted = true;
	}
	buffer_put_u8(reply, granted ? VERDICT_GRANTED : VERDICT_DENIED);
	vote = log->vote;
	if (!granted || !slice_is_null(value))
		vote.value = SLICE_EMPTY;
	paxos_acceptor_write(reply, &vote);
	return NULL;
}

static struct error *
replay(struct metadata_log *log, struct arena *arena, struct journal_record record)
{
	struct reader in = reader_of(record.body);
	if (record.kind == RECORD_IDENTITY) {
		log->node->host_id = reader_uuid(&in);
		log->node->generation = reader_varint(&in);
	} else if (record.kind == RECORD_VOTE) {
		set_vote(log, paxos_acceptor_read(&in));
	} else {
		const struct cluster_state *next;
		TRY(apply_record(arena, log->state, record, &next));
		advance(log, next, record.kind == RECORD_ENTRY ? record.body : SLICE_NULL);
	}
	return in.failed ? error_corrupt(arena, "the metadata log has a malformed record") : NULL;
}

struct error *
metadata_log_open(struct local_node *node, struct arena *arena)
{
	struct metadata_log *log = node->log = xcalloc(1, sizeof(*log));
	log->node = node;
	log->state = cluster_state_ref(node->cluster->state);
	node->host_id = random_uuid();
	journal_records records = {0};
	TRY(journal_open(&log->journal, arena, node->config.directory, &records));
	vec_for_each(record, &records)
		TRY(replay(log, arena, *record));
	node->generation++;
	/* A founder's identity is first written with its first entry, which saves two syncs. */
	if (records.count > 0 || node->config.seed_count > 0)
		TRY(persist(log, arena, identity_record(arena, node)));
	if (log->state->position > 0) {
		struct buffer snapshot = buffer_in(arena);
		cluster_state_write(&snapshot, log->state);
		publish(log, (struct journal_record){RECORD_SNAPSHOT, buffer_slice(&snapshot)},
			log->state);
	}
	return NULL;
}

struct error *
metadata_log_retrace(struct arena *arena, const char *directory, state_visitor *visit,
		     void *context)
{
	journal_records records = {0};
	TRY(journal_read(arena, directory, &records));
	SCOPED(cluster_state_release)
	const struct cluster_state *state = cluster_state_new(PARTITIONER_MURMUR3);
	vec_for_each(record, &records) {
		if (record->kind != RECORD_ENTRY && record->kind != RECORD_SNAPSHOT)
			continue;
		const struct cluster_state *next;
		TRY(apply_record(arena, state, *record, &next));
		cluster_state_unref(state);
		state = next;
		visit(context, state);
	}
	return NULL;
}

static void
keep_state(void *context, const struct cluster_state *state)
{
	const struct cluster_state **kept = context;
	cluster_state_release(kept);
	*kept = cluster_state_ref(state);
}

struct error *
metadata_log_read(struct arena *arena, const char *directory, const struct cluster_state **result)
{
	SCOPED(cluster_state_release) const struct cluster_state *last = NULL;
	TRY(metadata_log_retrace(arena, directory, keep_state, (void *)&last));
	*result = last != NULL ? cluster_state_ref(last) : NULL;
	return NULL;
}

void
metadata_log_close(struct metadata_log *log)
{
	journal_close(&log->journal);
	cluster_state_unref(log->state);
	buffer_free(&log->vote_value);
	arena_free(&log->recent_arena);
	vec_free(&log->recent);
	free(log);
}
