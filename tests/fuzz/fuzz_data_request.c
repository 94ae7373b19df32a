/*
 * Any body decodes or gives a readable error, and what decodes is written back as the same tree.
 * Its filter, sort, projection and update are then read and applied to its "document".
 */
#include "base/utf8.h"
#include "http/data/collections/projection.h"
#include "http/data/collections/sort.h"
#include "http/data/collections/tree.h"
#include "http/data/collections/update.h"
#include "http/data/decode.h"
#include "schema/schema.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool
succeeds(const struct error *error)
{
	struct slice message = slice_of_string(error != NULL ? error->message : "");
	ASSERT(utf8_prefix(message, SIZE_MAX).len == message.len);
	ASSERT(error == NULL || error->code == ERROR_INVALID);
	return error == NULL;
}

static void
check_same_tree(const struct json *a, const struct json *b)
{
	ASSERT(a->kind == b->kind && a->count == b->count && slice_equal(a->text, b->text));
	for (a = a->first, b = b->first; a != NULL; a = a->next, b = b->next) {
		ASSERT(slice_equal(a->key, b->key));
		check_same_tree(a, b);
	}
}

static const struct json *
reparse(struct arena *arena, const struct buffer *text)
{
	const struct json *tree;
	struct error *error = json_parse(arena, buffer_slice(text), &tree);
	ASSERT(error == NULL);
	return tree;
}

static struct collection
new_collection(struct data_call *call, const struct table **table)
{
	struct arena *arena = call->arena;
	const struct json *options;
	struct collection_settings *settings = arena_new(arena, struct collection_settings);
	struct table_draft draft = table_draft_new(arena, (struct uuid){0}, "k", "c");
	struct error *error =
		json_parse(arena,
			   SLICE_LITERAL("{\"vector\":{\"dimension\":2},"
					 "\"indexing\":{\"deny\":[\"a.hidden\"]}}"),
			   &options)
			?: collection_settings_read(arena, options, settings)
			?: collection_draft(&draft, &(struct keyspace){0}, PARTITIONER_MURMUR3,
					    settings);
	ASSERT(error == NULL);
	call->table = *table = table_build(&draft);
	struct collection collection;
	error = collection_open(call, &collection) ?: collection_load_settings(&collection);
	ASSERT(error == NULL);
	return collection;
}

/* As a read would give it. */
static struct stored_document
read_back(struct collection *collection, const struct stored_document *encoded)
{
	struct stored_document absent = {encoded->partition};
	struct mutation mutation =
		document_mutation(collection->call->arena, collection, &absent, encoded, 1);
	return document_of_image(collection, mutation.partition, mutation.image);
}

static void
try_clauses(struct collection *collection, struct json *document)
{
	struct data_call *call = collection->call;
	struct arena *arena = call->arena;
	struct stored_document stored;
	if (!succeeds(document_encode(arena, collection, document, &stored)))
		return;
	stored = read_back(collection, &stored);
	struct doc_filter filter;
	struct doc_sort sort;
	struct projection projection;
	struct doc_update update;
	struct buffer out = buffer_in(arena);
	succeeds(doc_sort_read(collection, 1, &sort));
	if (succeeds(projection_read(call, &projection)) &&
	    succeeds(projection_put(&out, arena, &projection, &stored)))
		reparse(arena, &out);
	if (succeeds(doc_filter_read(collection, &filter)) &&
	    !doc_filter_holds(collection, &filter, &stored))
		succeeds(doc_update_seed(arena, &filter, json_copy(arena, document)));
	if (succeeds(doc_update_read(call, &update)) &&
	    succeeds(doc_update_apply(arena, &update, true, document)))
		succeeds(document_encode(arena, collection, document, &stored));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct data_call call = {&arena};
	size_t values;
	if (!succeeds(data_count_values(&arena, slice_of(data, size), &values)) ||
	    !succeeds(data_decode(&arena, slice_of(data, size), &call.arguments)))
		return 0;
	struct buffer text = buffer_in(&arena);
	doc_put_json(&text, call.arguments);
	check_same_tree(call.arguments, reparse(&arena, &text));

	struct collection_settings settings;
	succeeds(collection_settings_read(&arena, call.arguments, &settings));
	const struct json *given = json_member(call.arguments, "document");
	if (given == NULL || given->kind != JSON_OBJECT || json_member(given, "_id") == NULL)
		return 0;
	SCOPED(table_release) const struct table *table = NULL;
	struct collection collection = new_collection(&call, &table);
	try_clauses(&collection, json_copy(&arena, given));
	return 0;
}
