/* modify.c: the commands that update, replace or delete the documents that a filter finds. */
#include "coordinator/state.h"
#include "http/data/collections/change.h"
#include "http/data/collections/commands.h"
#include "http/data/collections/cursor.h"
#include "http/data/collections/identifier.h"
#include "http/data/collections/projection.h"
#include "http/data/statement.h"
#include "query/service.h"
#include "replica/parallel.h"

/* See documents_delete_many(). */
#define SLOW_SEARCH (20 * MILLISECOND)
#define DELETION_TIME_MAX (2 * SECOND)

enum {
	DELETION_TIME_FACTOR = 4
};

enum action {
	ACTION_UPDATE,
	ACTION_REPLACE,
	ACTION_DELETE,
};

struct modification {
	struct data_call *call;
	enum action action;
	struct doc_cursor cursor;
	struct doc_update update;
	struct doc_change change;
	bool upserts;

	size_t matched;
	size_t written;
	const struct json *upserted_id;
};

static struct error *
modification_open(struct data_call *call, enum action action, struct modification *self)
{
	*self = (struct modification){call, action};
	self->change = (struct doc_change){&self->cursor.collection, &self->cursor.filter};
	if (action == ACTION_UPDATE) {
		TRY(doc_update_read(call, &self->update));
		self->change.update = &self->update;
	} else if (action == ACTION_REPLACE) {
		TRY(data_require(call->arena, call->arguments, "replacement", JSON_OBJECT,
				 &self->change.replacement));
	}
	TRY(data_get_boolean(call->arena, call->options, "upsert", &self->upserts));
	TRY(doc_cursor_open(call, 1, &self->cursor));
	return collection_load_settings(&self->cursor.collection);
}

static void
count_outcome(struct modification *self, const struct change_outcome *outcome)
{
	self->matched += outcome->is_matched;
	self->written += outcome->is_matched && outcome->is_written;
}

/* If another client has made the document meanwhile and it matches, it is changed instead. */
static struct error *
upsert(struct modification *self, struct change_outcome *outcome)
{
	struct arena *arena = self->call->arena;
	const struct collection *collection = &self->cursor.collection;
	const struct json *given = self->action == ACTION_UPDATE
					   ? doc_update_new_id(&self->update)
					   : json_member(self->change.replacement, "_id");
	const struct json *id = self->cursor.filter.id
					?: given ?: identifier_new(arena, collection->settings->id_type);
	struct slice partition;
	TRY(document_partition(arena, collection, id, &partition));
	/* A document outside the ids that the filter names must not match. */
	struct doc_filter filter = self->cursor.filter;
	struct doc_change change = self->change;
	change.filter = &filter;
	if (filter.names_ids && filter.id == NULL)
		filter.predicate = predicate_any(arena, NULL, 0);
	TRY(doc_change_run(&change, arena, partition, id, outcome));
	self->upserted_id = outcome->is_matched ? NULL : id;
	return NULL;
}

/* A document that stops matching before its transaction is passed over for the next. */
static struct error *
change_first(struct modification *self, struct change_outcome *outcome)
{
	struct arena *arena = self->call->arena;
	struct doc_cursor *cursor = &self->cursor;
	*outcome = (struct change_outcome){0};
	if (cursor->filter.id != NULL && !doc_sort_is_ranked(&cursor->sort))
		return self->upserts
			       ? upsert(self, outcome)
			       : doc_change_run(&self->change, arena,
						cursor->filter.partitions.items[0], NULL, outcome);
	while (!cursor->has_ended) {
		SCOPED(arena_free) struct arena attempt = {0};
		found_list found;
		TRY(error_copy(arena, doc_cursor_next(cursor, &attempt, 1, &found)));
		if (found.count > 0)
			TRY(error_copy(arena, doc_change_run(&self->change, &attempt,
							     found.items->stored.partition, NULL,
							     outcome)));
		if (outcome->is_matched) {
			arena_adopt(arena, &attempt);
			return NULL;
		}
	}
	return self->upserts ? upsert(self, outcome) : NULL;
}

static void
put_counts(const struct modification *self)
{
	struct buffer *out = &self->call->status;
	if (self->action == ACTION_DELETE) {
		json_add_count(out, "deletedCount", self->written);
		return;
	}
	if (self->upserted_id != NULL) {
		json_begin_value(out, "upsertedId");
		doc_put_json(out, self->upserted_id);
	}
	json_add_count(out, "matchedCount", self->matched);
	json_add_count(out, "modifiedCount", self->written);
}

static struct error *
modify_one(struct data_call *call, enum action action, struct change_outcome *outcome)
{
	struct modification self;
	TRY(modification_open(call, action, &self));
	TRY(change_first(&self, outcome));
	count_outcome(&self, outcome);
	put_counts(&self);
	return NULL;
}

static struct error *
find_and_modify(struct data_call *call, enum action action)
{
	const char *version = "before";
	struct projection projection;
	TRY(data_get_string(call->arena, call->options, "returnDocument", &version));
	bool gives_after = strcmp(version, "after") == 0;
	if (!gives_after && strcmp(version, "before") != 0)
		return data_error(call->arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "\"returnDocument\" must be \"before\" or \"after\"");
	TRY(projection_read(call, &projection));
	struct change_outcome outcome;
	TRY(modify_one(call, action, &outcome));
	const struct stored_document *given = gives_after ? &outcome.after : &outcome.before;
	json_begin_value(&call->data, "document");
	if (document_exists(given))
		return projection_put(&call->data, call->arena, &projection, given);
	buffer_put_string(&call->data, "null");
	return NULL;
}

struct error *
documents_update_one(struct data_call *call)
{
	return modify_one(call, ACTION_UPDATE, &(struct change_outcome){0});
}

struct error *
documents_delete_one(struct data_call *call)
{
	return modify_one(call, ACTION_DELETE, &(struct change_outcome){0});
}

struct error *
documents_find_one_and_update(struct data_call *call)
{
	return find_and_modify(call, ACTION_UPDATE);
}

struct error *
documents_find_one_and_replace(struct data_call *call)
{
	return find_and_modify(call, ACTION_REPLACE);
}

struct error *
documents_find_one_and_delete(struct data_call *call)
{
	return find_and_modify(call, ACTION_DELETE);
}

struct wave {
	struct modification *modification;
	found_list found;
};

/* Its failure is reported beside the counts, and does not stop the others. */
static struct error *
change_found(void *context, __attribute__((unused)) struct arena *arena, size_t index)
{
	const struct wave *wave = context;
	const struct stored_document *found = &wave->found.items[index].stored;
	SCOPED(arena_free) struct arena scratch = {0};
	struct change_outcome outcome;
	struct error *error = doc_change_run(&wave->modification->change, &scratch,
					     found->partition, NULL, &outcome);
	if (error == NULL) {
		count_outcome(wave->modification, &outcome);
		return NULL;
	}
	struct json *document;
	struct buffer ids = buffer_in(&scratch);
	json_open(&ids, NULL, '[');
	if (document_parse(&scratch, found, false, &document) == NULL &&
	    json_member(document, "_id"))
		doc_put_json(&ids, json_member(document, "_id"));
	json_close(&ids, ']');
	data_reply_error(wave->modification->call, error, buffer_slice(&ids));
	return NULL;
}

/** A page of documents that are changed side by side. */
struct changed_page {
	bool has_next;
	struct slice place; /* Of its last. */
	uint64_t found_at;
};

static struct error *
change_page(struct modification *self, struct arena *arena, struct changed_page *page)
{
	struct wave wave = {self};
	while (wave.found.count <= DATA_PAGE_SIZE && !self->cursor.has_ended) {
		found_list batch;
		TRY(doc_cursor_next(&self->cursor, arena, DATA_PAGE_SIZE + 1 - wave.found.count,
				    &batch));
		size_t bytes = 0;
		vec_for_each(document, &batch)
			vec_push(arena, &wave.found, *document);
		vec_for_each(document, &wave.found)
			bytes += document->stored.body.len;
		if (bytes > FETCH_BYTES_MAX && wave.found.count > 1)
			break;
	}
	*page = (struct changed_page){wave.found.count > DATA_PAGE_SIZE || !self->cursor.has_ended,
				      .found_at = clock_monotonic_ns()};
	wave.found.count -= page->has_next;
	if (wave.found.count == 0)
		return NULL;
	page->place = wave.found.items[wave.found.count - 1].place;
	return parallel_run(self->call->service->coordinator->replica, arena, wave.found.count,
			    change_found, &wave);
}

struct error *
documents_update_many(struct data_call *call)
{
	struct modification self;
	struct changed_page page;
	TRY(modification_open(call, ACTION_UPDATE, &self));
	TRY(change_page(&self, call->arena, &page));
	if (self.upserts && self.matched + call->error_count == 0 && !page.has_next &&
	    self.cursor.given == 0) {
		struct change_outcome outcome;
		TRY(upsert(&self, &outcome));
		count_outcome(&self, &outcome);
	}
	put_counts(&self);
	if (page.has_next) {
		json_add_boolean(&call->status, "moreData", true);
		doc_cursor_put_state(&call->status, &self.cursor, page.place,
				     self.cursor.given + self.matched);
	}
	return NULL;
}

static struct error *
delete_all(struct data_call *call)
{
	json_add_integer(&call->status, "deletedCount", -1);
	return data_run(data_statement_new(call, AST_TRUNCATE, call->table->name), NULL);
}

/*
 * Each call begins anew, and passes over the index entries of all that earlier calls deleted. When
 * that has become slow, it deletes for longer, so that all calls together stay linear.
 */
struct error *
documents_delete_many(struct data_call *call)
{
	struct modification self;
	TRY(modification_open(call, ACTION_DELETE, &self));
	if (self.cursor.filter.is_empty)
		return delete_all(call);
	uint64_t start = clock_monotonic_ns(), deadline = 0;
	struct changed_page page;
	do {
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = change_page(&self, &arena, &page);
		if (error != NULL) {
			data_reply_error(call, error, SLICE_NULL);
			put_counts(&self);
			return NULL;
		}
		buffer_set(&self.cursor.after, page.place);
		self.cursor.has_ended = false;
		uint64_t searched = page.found_at - start;
		if (deadline == 0 && searched > SLOW_SEARCH)
			deadline = deadline_after(
				MIN(DELETION_TIME_FACTOR * searched, DELETION_TIME_MAX));
	} while (page.has_next && call->error_count == 0 && clock_monotonic_ns() < deadline);
	put_counts(&self);
	if (page.has_next)
		json_add_boolean(&call->status, "moreData", true);
	return NULL;
}
