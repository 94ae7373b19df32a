#include "http/data/collections/change.h"

#include "coordinator/coordinator.h"
#include "http/data/collections/tree.h"
#include "query/service.h"

struct transaction {
	const struct collection *collection;
	struct arena *arena;
	struct slice partition;
	const struct doc_change *change;	/* NULL for an insert. */
	const struct stored_document *inserted; /* NULL otherwise. */
	const struct json *new_id;
	bool lacks_room; /* The document is large, so nothing was decided. */
	struct change_outcome outcome;
};

static const char *
id_text(struct arena *arena, const struct json *id)
{
	if (id->kind == JSON_STRING)
		return data_quote(arena, id->text);
	struct buffer text = buffer_in(arena);
	doc_put_json(&text, id);
	return buffer_string(&text);
}

/* The replacement may repeat the _id, and may spell it otherwise. */
static struct json *
replace(struct arena *arena, const struct json *replacement, struct json *document)
{
	struct json *replaced = json_copy(arena, replacement);
	struct json *id = *json_find_member(document, ID_KEY);
	if (*json_find_member(replaced, ID_KEY) == NULL)
		json_insert(replaced, &replaced->first, ID_KEY, id);
	return replaced;
}

static struct error *
rewrite(struct transaction *transaction)
{
	struct arena *arena = transaction->arena;
	const struct doc_change *change = transaction->change;
	struct change_outcome *outcome = &transaction->outcome;
	struct json *document;
	if (outcome->is_matched) {
		TRY(document_parse(arena, &outcome->before, change->update != NULL, &document));
	} else {
		document = json_wrap(arena, "_id", json_copy(arena, transaction->new_id));
		if (change->update != NULL)
			TRY(doc_update_seed(arena, change->filter, document));
	}
	const struct json *id = *json_find_member(document, ID_KEY);
	if (id == NULL)
		return error_new(arena, ERROR_SERVER,
				 "A stored document has no _id: it was written through CQL");
	if (change->update != NULL)
		TRY(doc_update_apply(arena, change->update, !outcome->is_matched, document));
	else
		document = replace(arena, change->replacement, document);
	TRY(document_encode(arena, transaction->collection, document, &outcome->after));
	if (!slice_equal(outcome->after.partition, transaction->partition))
		return data_error(arena, DATA_DOCUMENT_REPLACE_DIFFERENT_DOCID,
				  "The _id %s cannot be changed to %s", id_text(arena, id),
				  id_text(arena, *json_find_member(document, ID_KEY)));
	return NULL;
}

static bool
has_same_cells(const struct stored_document *a, const struct stored_document *b)
{
	for (size_t i = 0; i < COLLECTION_COLUMN_COUNT; i++)
		if (!slice_equal(a->cells[i], b->cells[i]) ||
		    slice_is_null(a->cells[i]) != slice_is_null(b->cells[i]))
			return false;
	return true;
}

static struct error *
decide(void *context, const struct read_result *current, int64_t timestamp, bool *applies,
       struct mutation *mutation)
{
	struct transaction *transaction = context;
	const struct collection *collection = transaction->collection;
	const struct doc_change *change = transaction->change;
	struct change_outcome *outcome = &transaction->outcome;
	struct stored_document stored =
		document_of_image(collection, transaction->partition, current->image);
	*outcome = (struct change_outcome){change != NULL &&
					   doc_filter_holds(collection, change->filter, &stored)};
	*applies = false;
	transaction->lacks_room = outcome->is_matched && stored.body.len > DATA_LITTLE_BYTES &&
				  !data_call_try_hold_much(collection->call);
	if (transaction->lacks_room)
		return NULL;
	if (outcome->is_matched)
		outcome->before = stored;
	else if (transaction->new_id == NULL)
		return NULL;
	else if (document_exists(&stored))
		return data_error(transaction->arena, DATA_DOCUMENT_ALREADY_EXISTS,
				  "A document with the _id %s exists",
				  id_text(transaction->arena, transaction->new_id));

	if (change == NULL)
		outcome->after = *transaction->inserted;
	else if (change->update != NULL || change->replacement != NULL)
		TRY(rewrite(transaction));
	*applies = outcome->is_written = !has_same_cells(&stored, &outcome->after);
	if (*applies)
		*mutation = document_mutation(transaction->arena, collection, &stored,
					      &outcome->after, timestamp);
	return NULL;
}

static struct error *
run(struct transaction *transaction)
{
	const struct collection *collection = transaction->collection;
	const struct data_call *call = collection->call;
	struct read_command read = document_read_command(collection, transaction->partition);
	return coordinator_cas(
		call->service->coordinator, transaction->arena,
		&(struct cas_request){collection->table, &read, call->request.serial_consistency,
				      call->request.consistency, decide, transaction});
}

struct error *
doc_change_run(const struct doc_change *change, struct arena *arena, struct slice partition,
	       const struct json *upsert_id, struct change_outcome *outcome)
{
	for (;;) {
		SCOPED(arena_free) struct arena attempt = {0};
		struct transaction transaction = {change->collection, &attempt, partition, change,
						  .new_id = upsert_id};
		TRY(error_copy(arena, run(&transaction)));
		if (!transaction.lacks_room) {
			*outcome = transaction.outcome;
			arena_adopt(arena, &attempt);
			return NULL;
		}
		arena_free(&attempt);
		TRY(data_call_hold_much(change->collection->call, arena));
	}
}

struct error *
doc_insert(const struct collection *collection, struct arena *arena,
	   const struct stored_document *document, const struct json *id)
{
	return run(
		&(struct transaction){collection, arena, document->partition, NULL, document, id});
}
