#include "http/data/collections/fetch.h"

#include "coordinator/coordinator.h"
#include "coordinator/search.h"
#include "query/service.h"

enum {
	/* A larger one waits for room when it comes from another shard. */
	USUAL_DOCUMENT_BYTES = 16 << 10
};

struct error *
fetch_by_partition(const struct collection *collection, struct arena *arena, struct slice partition,
		   struct stored_document *document)
{
	const struct data_call *call = collection->call;
	struct read_command command = document_read_command(collection, partition);
	command.byte_limit = USUAL_DOCUMENT_BYTES;
	struct read_result read;
	do {
		TRY(coordinator_read(call->service->coordinator, arena, collection->table, &command,
				     call->request.consistency, &read));
		command.after = read.last;
	} while (read.more && read.rows == 0);
	*document = document_of_image(collection, partition, read.image);
	return NULL;
}

struct search
fetch_search_of(const struct collection *collection, struct arena *arena,
		const struct doc_filter *filter, const struct predicate *predicate,
		struct ordering ordering)
{
	struct key_range *all = arena_new(arena, struct key_range);
	*all = KEY_RANGE_ALL;
	struct search search = {
		collection->table,
		collection->partitioner,
		document_read_command(collection, SLICE_NULL),
		.keys = all,
		.key_count = 1,
		.predicate = predicate,
		.ordering = ordering,
	};
	search.read.row_limit = 1;
	if (filter != NULL && filter->names_ids)
		search_name_partitions(arena, &search, filter->partitions.items,
				       filter->partitions.count);
	return search;
}

static void
add_hits(const struct collection *collection, struct arena *arena, struct slice hits,
	 found_list *found)
{
	struct reader in = reader_of(hits);
	for (struct hit hit; hit_read(&in, &hit);) {
		struct buffer partition = buffer_in(arena);
		row_key_split(entry_parse(hit.place).row, &partition);
		struct stored_document stored =
			document_of_row(collection, buffer_slice(&partition), hit.body);
		if (document_exists(&stored))
			vec_push(arena, found, {stored, hit.place});
	}
}

/* The hits lie in @arena. */
static struct error *
run_round(struct data_call *call, struct arena *arena, struct search *search, struct slice *hits)
{
	for (;;) {
		if (call->fetched_bytes > DATA_LITTLE_BYTES)
			TRY(data_call_hold_much(call, arena));
		search->read.byte_limit = call->may_hold_much ? FETCH_BYTES_MAX : DATA_LITTLE_BYTES;
		SCOPED(arena_free) struct arena round = {0};
		struct search_result result;
		TRY(error_copy(arena, coordinator_search(call->service->coordinator, &round, search,
							 call->request.consistency, &result)));
		call->fetched_bytes += result.hits.len;
		/* What is too large to keep without a place is fetched again with one. */
		if (result.hits.len <= 2 * DATA_LITTLE_BYTES || data_call_try_hold_much(call)) {
			search->after = arena_copy(arena, result.last);
			*hits = arena_copy(arena, result.hits);
			return NULL;
		}
	}
}

struct error *
fetch_next(const struct collection *collection, struct arena *arena, struct search *search,
	   size_t limit, found_list *found)
{
	struct data_call *call = collection->call;
	*found = (found_list){0};
	search->read.row_limit = (uint32_t)limit;
	if (search->key_count == 0) {
		search->after = SLICE_NULL;
		return NULL;
	}
	for (;;) {
		struct slice hits;
		TRY(run_round(call, arena, search, &hits));
		add_hits(collection, arena, hits, found);
		if (found->count > 0 || slice_is_null(search->after))
			return NULL;
		TRY(data_call_check_client(call, arena));
	}
}
