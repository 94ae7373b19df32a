/* change.h: one document's change, decided and written in one transaction. */
#pragma once
#include "http/data/collections/update.h"

/** With neither an update nor a replacement, a document that matches is deleted. */
struct doc_change {
	const struct collection *collection; /* Its settings are loaded. */
	const struct doc_filter *filter;
	const struct doc_update *update;
	const struct json *replacement;
};

struct change_outcome {
	bool is_matched;
	bool is_written;
	struct stored_document before; /* Exists only if it matched. */
	struct stored_document after;
};

/**
 * Change the document in @partition if it matches. If there is none and @upsert_id is not NULL,
 * make one with that _id. Yields.
 */
MUST_USE struct error *doc_change_run(const struct doc_change *change, struct arena *arena,
				      struct slice partition, const struct json *upsert_id,
				      struct change_outcome *outcome);
/** Refuses an _id that is taken. Yields. */
MUST_USE struct error *doc_insert(const struct collection *collection, struct arena *arena,
				  const struct stored_document *document, const struct json *id);
