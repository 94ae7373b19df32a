/* filter.h: a command's "filter" as a predicate on documents' rows. */
#pragma once
#include "http/data/collections/document.h"

/** A field that the filter gives one value, which an upsert begins with. */
struct pinned_field {
	struct doc_path path;
	const struct json *value;
};

struct doc_filter {
	const struct predicate *predicate; /* Apart from the ids below. */
	bool is_empty;
	bool names_ids; /* Only these documents can match. */
	VEC(struct slice) partitions;
	const struct json *id; /* If it names just one. */
	VEC(struct pinned_field) pinned;
};

/** Of the collection's call, in its arena. */
MUST_USE struct error *doc_filter_read(struct collection *collection, struct doc_filter *filter);
/** Whether @document, which was read and has one of the ids if any are named, exists and fits. */
bool doc_filter_holds(const struct collection *collection, const struct doc_filter *filter,
		      const struct stored_document *document);
