/* update.h: a command's "update": operators that change a document's tree. */
#pragma once
#include "http/data/collections/filter.h"

struct doc_update {
	VEC(struct update_action) actions;
	int64_t now; /* Milliseconds, for $currentDate. */
};

/** Of @call, in its arena. */
MUST_USE struct error *doc_update_read(struct data_call *call, struct doc_update *update);
/** @is_new if an upsert is making the document. After an error, @document is spoiled. */
MUST_USE struct error *doc_update_apply(struct arena *arena, const struct doc_update *update,
					bool is_new, struct json *document);
/** The _id that $setOnInsert gives, or NULL. */
const struct json *doc_update_new_id(const struct doc_update *update);
/** Give @document the fields that @filter pins. */
MUST_USE struct error *doc_update_seed(struct arena *arena, const struct doc_filter *filter,
				       struct json *document);
