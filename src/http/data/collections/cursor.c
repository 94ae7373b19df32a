/* A page state is base64 of le64(checksum) varint(given) sized(the words' weights) place. */
#include "http/data/collections/cursor.h"

#include <xxhash.h>

#include "coordinator/search.h"
#include "http/base64.h"
#include "http/data/collections/sorted.h"
#include "query/service.h"

/* A place means nothing in another order. */
static uint64_t
checksum(const struct doc_cursor *cursor, struct slice state)
{
	const struct doc_sort *sort = &cursor->sort;
	uint64_t sum = XXH3_64bits_withSeed(state.ptr, state.len, sort->ranking.kind);
	for (size_t i = 0; i < sort->field_count; i++)
		sum = XXH3_64bits_withSeed(sort->fields[i].key.ptr, sort->fields[i].key.len,
					   sum + sort->fields[i].descending);
	return sum;
}

void
doc_cursor_put_state(struct buffer *out, const struct doc_cursor *cursor, struct slice place,
		     uint64_t given)
{
	const struct ordering *ranking = &cursor->sort.ranking;
	struct buffer state = buffer_in(cursor->collection.call->arena);
	buffer_put_le64(&state, 0);
	buffer_put_varint(&state, given);
	buffer_put_sized(&state, ranking->kind == ORDER_BY_BM25 ? ranking->argument : SLICE_EMPTY);
	buffer_put(&state, place);
	store_le64(state.data,
		   checksum(cursor, slice_skip(buffer_slice(&state), sizeof(uint64_t))));
	json_begin_value(out, "nextPageState");
	buffer_put_u8(out, '"');
	base64_put(out, buffer_slice(&state));
	buffer_put_u8(out, '"');
}

static bool
resume(struct doc_cursor *cursor, struct slice text)
{
	struct slice state;
	if (!base64_parse(cursor->collection.call->arena, text, &state))
		return false;
	struct reader in = reader_of(state);
	uint64_t sum = reader_le64(&in);
	if (sum != checksum(cursor, slice_of(in.at, reader_left(&in))))
		return false;
	cursor->given = reader_varint(&in);
	struct slice weights = reader_sized(&in), place = reader_bytes(&in, reader_left(&in));
	if (cursor->sort.ranking.kind == ORDER_BY_BM25)
		cursor->sort.ranking.argument = weights;
	buffer_put(&cursor->after, place);
	return !in.failed &&
	       (cursor->sort.field_count > 0 ? sorted_place_is_valid(&cursor->sort, place)
					     : entry_is_valid(place));
}

static struct search
search_of(const struct doc_cursor *cursor, struct arena *arena)
{
	return fetch_search_of(&cursor->collection, arena, &cursor->filter,
			       cursor->filter.predicate, cursor->sort.ranking);
}

struct error *
doc_cursor_open(struct data_call *call, uint32_t depth, struct doc_cursor *cursor)
{
	struct arena *arena = call->arena;
	const struct json *state = NULL;
	*cursor = (struct doc_cursor){.after = buffer_in(arena)};
	TRY(collection_open(call, &cursor->collection));
	TRY(doc_filter_read(&cursor->collection, &cursor->filter));
	TRY(doc_sort_read(&cursor->collection, depth, &cursor->sort));
	TRY(data_get(arena, call->options, "pageState", JSON_STRING, &state));
	cursor->is_resumed = state != NULL && state->text.len > 0;
	if (state != NULL && cursor->is_resumed && !resume(cursor, state->text))
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "\"pageState\" is not one that was given for this sort");
	if (cursor->is_resumed || cursor->sort.ranking.kind != ORDER_BY_BM25)
		return NULL;
	struct search search = fetch_search_of(&cursor->collection, arena, NULL,
					       cursor->filter.predicate, cursor->sort.ranking);
	TRY(coordinator_weigh_search(call->service->coordinator, arena, &search));
	cursor->sort.ranking = search.ordering;
	return NULL;
}

static struct error *
next_by_id(struct doc_cursor *cursor, struct arena *arena, found_list *found)
{
	struct stored_document document;
	TRY(fetch_by_partition(&cursor->collection, arena, cursor->filter.partitions.items[0],
			       &document));
	cursor->has_ended = true;
	if (!doc_filter_holds(&cursor->collection, &cursor->filter, &document))
		return NULL;
	*found = (found_list){arena_alloc(arena, sizeof(*found->items)), 1, 1};
	found->items[0] = (struct found_document){document, SLICE_EMPTY};
	return NULL;
}

struct error *
doc_cursor_next(struct doc_cursor *cursor, struct arena *arena, size_t limit, found_list *found)
{
	*found = (found_list){0};
	if (cursor->has_ended)
		return NULL;
	struct slice after = cursor->after.len > 0 ? buffer_slice(&cursor->after) : SLICE_NULL;
	if (cursor->filter.id != NULL && !doc_sort_is_ranked(&cursor->sort) && slice_is_null(after))
		return next_by_id(cursor, arena, found);
	if (cursor->sort.field_count > 0) {
		TRY(sorted_fetch(&cursor->collection, arena, &cursor->filter, &cursor->sort, after,
				 limit, found, &cursor->has_ended));
		after = cursor->has_ended ? SLICE_NULL : found->items[found->count - 1].place;
	} else {
		struct search search = search_of(cursor, arena);
		search.after = after;
		TRY(fetch_next(&cursor->collection, arena, &search, limit, found));
		after = search.after;
		cursor->has_ended = slice_is_null(after);
	}
	buffer_set(&cursor->after, after);
	return NULL;
}
