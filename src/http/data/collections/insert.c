/* insert.c: insertOne and insertMany. */
#include "coordinator/state.h"
#include "http/data/collections/change.h"
#include "http/data/collections/commands.h"
#include "query/service.h"
#include "replica/parallel.h"

struct insertion {
	struct json *document;
	const struct json *id; /* NULL unless the document is an object. */
	bool is_tried;
	struct error *error;
};

struct insertions {
	struct collection collection;
	struct insertion *items;
	size_t count;
};

static struct error *
insert(const struct collection *collection, struct arena *arena, const struct insertion *insertion)
{
	if (insertion->id == NULL)
		return data_error(arena, DATA_SHRED_BAD_DOCUMENT_TYPE,
				  "A document must be an object, not %s",
				  json_kind_name(insertion->document->kind));
	struct stored_document stored;
	TRY(document_encode(arena, collection, insertion->document, &stored));
	return doc_insert(collection, arena, &stored, insertion->id);
}

/* Its failure is the document's, and does not stop the others. */
static struct error *
try_insertion(void *context, struct arena *arena, size_t index)
{
	struct insertions *all = context;
	struct insertion *insertion = &all->items[index];
	SCOPED(arena_free) struct arena scratch = {0};
	insertion->error = error_copy(arena, insert(&all->collection, &scratch, insertion));
	insertion->is_tried = true;
	return NULL;
}

/* @first and those after it, up to @count. They are the request's own trees, and gain their ids. */
static struct error *
insertions_open(struct data_call *call, const struct json *first, size_t count,
		struct insertions *all)
{
	TRY(collection_open(call, &all->collection));
	TRY(collection_load_settings(&all->collection));
	all->items = arena_array(call->arena, struct insertion, count);
	all->count = count;
	struct json *document = (struct json *)first;
	for (size_t i = 0; i < count; i++, document = document->next) {
		all->items[i].document = document;
		if (document->kind == JSON_OBJECT)
			all->items[i].id =
				document_give_id(call->arena, &all->collection, document);
	}
	return NULL;
}

static size_t
report_error(struct data_call *call, const struct insertion *insertion)
{
	struct buffer ids = buffer_in(call->arena);
	json_open(&ids, NULL, '[');
	if (insertion->id != NULL)
		doc_put_json(&ids, insertion->id);
	json_close(&ids, ']');
	return data_reply_error(call, insertion->error, buffer_slice(&ids));
}

static void
put_inserted_ids(struct data_call *call, const struct insertions *all)
{
	json_open(&call->status, "insertedIds", '[');
	for (const struct insertion *item = all->items; item < all->items + all->count; item++) {
		if (item->error != NULL) {
			report_error(call, item);
		} else if (item->is_tried) {
			json_begin_value(&call->status, NULL);
			doc_put_json(&call->status, item->id);
		}
	}
	json_close(&call->status, ']');
}

static void
put_responses(struct data_call *call, const struct insertions *all)
{
	struct buffer *out = &call->status;
	json_open(out, "documentResponses", '[');
	for (const struct insertion *item = all->items; item < all->items + all->count; item++) {
		json_open(out, NULL, '{');
		if (item->id != NULL) {
			json_begin_value(out, "_id");
			doc_put_json(out, item->id);
		}
		json_add_string(out, "status",
				item->error != NULL ? "ERROR"
				: item->is_tried    ? "OK"
						    : "SKIPPED");
		if (item->error != NULL)
			json_add_count(out, "errorsIdx", report_error(call, item));
		json_close(out, '}');
	}
	json_close(out, ']');
}

struct error *
documents_insert_one(struct data_call *call)
{
	const struct json *document;
	struct insertions all;
	TRY(data_require(call->arena, call->arguments, "document", JSON_OBJECT, &document));
	TRY(insertions_open(call, document, 1, &all));
	TRY(try_insertion(&all, call->arena, 0));
	put_inserted_ids(call, &all);
	return NULL;
}

static struct error *
insert_in_order(struct insertions *all, struct arena *arena)
{
	for (size_t i = 0; i < all->count; i++) {
		TRY(try_insertion(all, arena, i));
		if (all->items[i].error != NULL)
			break;
	}
	return NULL;
}

struct error *
documents_insert_many(struct data_call *call)
{
	struct arena *arena = call->arena;
	const struct json *documents;
	bool is_ordered = false, shows_responses = false;
	TRY(data_require(arena, call->arguments, "documents", JSON_ARRAY, &documents));
	TRY(data_get_boolean(arena, call->options, "ordered", &is_ordered));
	TRY(data_get_boolean(arena, call->options, "returnDocumentResponses", &shows_responses));
	if (documents->count > DATA_INSERT_MANY_MAX)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "insertMany takes at most %d documents, not %zu",
				  DATA_INSERT_MANY_MAX, documents->count);
	struct insertions all;
	TRY(insertions_open(call, documents->first, documents->count, &all));
	TRY(is_ordered ? insert_in_order(&all, arena)
		       : parallel_run(call->service->coordinator->replica, arena, all.count,
				      try_insertion, &all));
	(shows_responses ? put_responses : put_inserted_ids)(call, &all);
	return NULL;
}
