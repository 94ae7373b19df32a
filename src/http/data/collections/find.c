/* find.c: find and findOne. */
#include <float.h>

#include "http/data/collections/commands.h"
#include "http/data/collections/cursor.h"
#include "http/data/collections/projection.h"
#include "row/search/bm25.h"
#include "row/search/nearest.h"
#include "types/number.h"
#include "types/value.h"

/** A page stops at the document that takes it past this. */
#define PAGE_BYTES_MAX (4 * MIB)

enum {
	SKIP_BATCH = 1000
};

struct finding {
	struct data_call *call;
	struct doc_cursor cursor;
	struct projection projection;
	bool shows_similarity;
};

static void
put_sort_vector(struct buffer *out, const struct ordering *ranking)
{
	if (ranking->kind != ORDER_BY_ANN) {
		json_add_string(out, "sortVector", NULL);
		return;
	}
	json_open(out, "sortVector", '[');
	for (size_t at = 0; at < ranking->argument.len; at += sizeof(float)) {
		json_begin_value(out, NULL);
		real_put_text(out,
			      value_as_double(slice_of(ranking->argument.ptr + at, sizeof(float))),
			      true);
	}
	json_close(out, ']');
}

static struct error *
finding_open(struct data_call *call, uint32_t depth, struct finding *finding)
{
	bool shows_sort_vector = false;
	finding->call = call;
	finding->shows_similarity = false;
	TRY(data_get_boolean(call->arena, call->options, "includeSimilarity",
			     &finding->shows_similarity));
	TRY(data_get_boolean(call->arena, call->options, "includeSortVector", &shows_sort_vector));
	TRY(projection_read(call, &finding->projection));
	TRY(doc_cursor_open(call, depth, &finding->cursor));
	finding->shows_similarity &= doc_sort_is_ranked(&finding->cursor.sort);
	if (shows_sort_vector)
		put_sort_vector(&call->status, &finding->cursor.sort.ranking);
	return NULL;
}

static struct error *
put_document(struct finding *finding, struct arena *arena, const struct found_document *document)
{
	struct buffer *out = &finding->call->data;
	TRY(projection_put(out, arena, &finding->projection, &document->stored));
	if (!finding->shows_similarity)
		return NULL;
	const struct ordering *ranking = &finding->cursor.sort.ranking;
	float score = ranking->kind == ORDER_BY_ANN
			      ? nearest_similarity(ranking, document->place)
			      : (float)bm25_relevance(entry_parse(document->place).term);
	out->len--;
	json_begin_value(out, "$similarity");
	real_put_text(out, MAX(MIN(score, FLT_MAX), -FLT_MAX), true);
	json_close(out, '}');
	return NULL;
}

struct error *
documents_find_one(struct data_call *call)
{
	struct finding finding;
	found_list found;
	TRY(finding_open(call, 1, &finding));
	TRY(doc_cursor_next(&finding.cursor, call->arena, 1, &found));
	json_begin_value(&call->data, "document");
	if (found.count > 0)
		return put_document(&finding, call->arena, found.items);
	buffer_put_string(&call->data, "null");
	return NULL;
}

static struct error *
skip_documents(struct finding *finding, size_t count)
{
	while (count > 0 && !finding->cursor.has_ended) {
		SCOPED(arena_free) struct arena batch = {0};
		found_list found;
		TRY(error_copy(
			finding->call->arena,
			doc_cursor_next(&finding->cursor, &batch, MIN(count, SKIP_BATCH), &found)));
		data_call_hold_little(finding->call);
		count -= found.count;
	}
	return NULL;
}

struct page {
	size_t size;
	bool is_last; /* For the limit. */
	size_t count;
	struct buffer place; /* Of its last document. */
	bool has_next;
};

/* One document more than fits is fetched, so that the last page is known to be the last. */
static struct error *
add_batch(struct finding *finding, struct arena *arena, struct page *page)
{
	struct buffer *out = &finding->call->data;
	found_list found;
	TRY(doc_cursor_next(&finding->cursor, arena, page->size - page->count + !page->is_last,
			    &found));
	vec_for_each(document, &found) {
		page->has_next = page->count == page->size || out->len > PAGE_BYTES_MAX;
		if (page->has_next)
			break;
		SCOPED(arena_free) struct arena scratch = {0};
		json_begin_value(out, NULL);
		TRY(error_copy(arena, put_document(finding, &scratch, document)));
		buffer_set(&page->place, document->place);
		page->count++;
	}
	return NULL;
}

static struct error *
put_page(struct finding *finding, uint64_t limit)
{
	struct data_call *call = finding->call;
	struct doc_cursor *cursor = &finding->cursor;
	uint64_t left = limit - MIN(cursor->given, limit);
	size_t size = doc_sort_is_ranked(&cursor->sort) ? DATA_RANKED_LIMIT_MAX : DATA_PAGE_SIZE;
	struct page page = {MIN(size, left), left <= size, .place = buffer_in(call->arena)};
	json_open(&call->data, "documents", '[');
	while (!cursor->has_ended && !page.has_next && !(page.is_last && page.count == page.size)) {
		SCOPED(arena_free) struct arena batch = {0};
		TRY(error_copy(call->arena, add_batch(finding, &batch, &page)));
	}
	json_close(&call->data, ']');
	if (page.has_next)
		doc_cursor_put_state(&call->data, cursor, buffer_slice(&page.place),
				     cursor->given + page.count);
	else
		json_add_string(&call->data, "nextPageState", NULL);
	return NULL;
}

struct error *
documents_find(struct data_call *call)
{
	struct arena *arena = call->arena;
	int64_t limit = 0, skip = 0;
	TRY(data_get_integer(arena, call->options, "limit", 0, INT64_MAX, &limit));
	TRY(data_get_integer(arena, call->options, "skip", 0, INT64_MAX, &skip));
	uint32_t depth =
		limit > 0 ? (uint32_t)MIN(limit, DATA_RANKED_LIMIT_MAX) : DATA_RANKED_LIMIT_MAX;
	struct finding finding;
	TRY(finding_open(call, depth, &finding));
	const struct doc_sort *sort = &finding.cursor.sort;
	if (skip > 0 && sort->field_count == 0 && sort->ranking.kind != ORDER_BY_BM25)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "\"skip\" needs a sort, and not one by $vector");
	if (sort->ranking.kind == ORDER_BY_ANN && limit > DATA_RANKED_LIMIT_MAX)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "With a sort by $vector, \"limit\" can be at most %d",
				  DATA_RANKED_LIMIT_MAX);
	if (!finding.cursor.is_resumed)
		TRY(skip_documents(&finding, (size_t)skip));
	return put_page(&finding, sort->ranking.kind == ORDER_BY_ANN ? depth
				  : limit > 0			     ? (uint64_t)limit
								     : UINT64_MAX);
}

struct error *
documents_find_and_rerank(struct data_call *call)
{
	return data_error(
		call->arena, DATA_UNSUPPORTED_RERANKING_COMMAND,
		"findAndRerank needs a reranking service, and this server calls none. Use "
		"find with a sort by $vector or by $lexical");
}
