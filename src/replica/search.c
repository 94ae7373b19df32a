#include "replica/search.h"

#include "base/text_codec.h"
#include "replica/message.h"
#include "replica/parallel.h"
#include "replica/shard.h"

enum {
	MESSAGE_BYTES_USUAL = 256,
	SHARD_BYTES_MIN = 16 << 10,
};

struct fan {
	struct replica *replica;
	enum search_task task;
	struct search search;
	unsigned *shards;
	struct search_result *parts;
};

struct shard_search {
	const struct fan *fan;
	struct search_result *result;
};

static struct error *
search_here(struct replica *replica, struct arena *arena, void *context)
{
	const struct shard_search *call = context;
	return store_search(replica->store, arena, call->fan->task, &call->fan->search,
			    call->result);
}

static struct error *
search_shard(void *context, struct arena *arena, size_t index)
{
	const struct fan *fan = context;
	return replica_run_on(fan->replica, fan->shards[index], arena, search_here,
			      &(struct shard_search){fan, &fan->parts[index]});
}

static size_t
choose_shards(const struct fan *fan)
{
	const struct search *search = &fan->search;
	bool owns[CORES_MAX] = {0};
	for (size_t i = 0; search->names_partitions && i < search->key_count; i++)
		owns[replica_shard_of(fan->replica, search->keys[i].start)] = true;
	/* This shard is last, so that the others are under way while it works. */
	size_t count = 0;
	for (unsigned step = 1; step <= core_count(); step++) {
		unsigned shard = (core_index() + step) % core_count();
		if (owns[shard] || !search->names_partitions || fan->task == SEARCH_FOR_TOTALS)
			fan->shards[count++] = shard;
	}
	return count;
}

static struct search_result
add_totals(struct arena *arena, const struct search_result *parts, size_t count)
{
	struct reader *readers = arena_array(arena, struct reader, count + 1);
	for (size_t i = 0; i < count; i++)
		readers[i] = reader_of(parts[i].hits);
	struct buffer totals = buffer_in(arena);
	while (reader_left(&readers[0]) > 0) {
		uint64_t sum = 0;
		for (size_t i = 0; i < count; i++)
			sum += reader_varint(&readers[i]);
		buffer_put_varint(&totals, sum);
	}
	return (struct search_result){buffer_slice(&totals)};
}

struct search_result
search_answers_combine(struct arena *arena, enum search_task task, const struct search *search,
		       const struct search_result *parts, size_t count)
{
	return task == SEARCH_FOR_TOTALS ? add_totals(arena, parts, count)
					 : search_results_merge(arena, search, parts, count);
}

struct error *
replica_search(struct replica *replica, struct arena *arena, enum search_task task,
	       const struct search *search, struct search_result *result)
{
	if (core_count() == 1)
		return store_search(replica->store, arena, task, search, result);
	struct fan fan = {replica, task, *search, arena_array(arena, unsigned, core_count()),
			  arena_array(arena, struct search_result, core_count())};
	size_t count = choose_shards(&fan);
	struct read_command *limits = &fan.search.read;
	limits->row_limit = search_share_of_limit(search, count);
	limits->byte_limit = (uint32_t)MIN(limits->byte_limit,
					   limits->byte_limit / MAX(count, 1U) + SHARD_BYTES_MIN);
	TRY(parallel_run(replica, arena, count, search_shard, &fan));
	*result = search_answers_combine(arena, task, search, fan.parts, count);
	return NULL;
}

struct slice
search_message(struct arena *arena, enum search_task task, const struct search *search)
{
	struct buffer out = message_begin(arena, REPLICA_SEARCH, MESSAGE_BYTES_USUAL);
	buffer_put_u8(&out, (uint8_t)task);
	buffer_put_uuid(&out, search->table->id);
	search_write(&out, search);
	return buffer_slice(&out);
}

struct error *
search_handle(struct replica *replica, struct arena *arena, struct reader *in, struct buffer *reply)
{
	unsigned task = reader_u8(in);
	const struct replica_table *found = replica_find_table(replica, reader_uuid(in));
	if (found == NULL)
		return replica_table_gone(arena);
	SCOPED(table_release) const struct table *table = table_ref(found->table);
	struct search search = {table, replica->cluster->partitioner};
	TRY(search_read(in, arena, &search));
	if (!reader_finished(in) || task > SEARCH_FOR_TOTALS || search.read.row_limit == 0 ||
	    (task == SEARCH_FOR_TOTALS && search.ordering.kind != ORDER_BY_BM25))
		return message_malformed(arena);
	struct search_result result;
	TRY(replica_search(replica, arena, task, &search, &result));
	search_result_write(reply, &result);
	return NULL;
}

bool
search_reply_parse(enum search_task task, struct slice reply, struct search_result *result)
{
	struct reader in = reader_of(reply);
	if (task == SEARCH_FOR_TOTALS) {
		*result = (struct search_result){reader_sized(&in)};
		return !in.failed;
	}
	search_result_read(&in, result);
	return reader_finished(&in);
}
