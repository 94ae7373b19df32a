/* settings.h: the options of createCollection. */
#pragma once
#include "http/data/collections/path.h"

#define COLLECTION_OPTIONS "defaultId vector indexing lexical rerank"

enum id_type {
	ID_STRING,
	ID_OBJECT_ID,
	ID_UUID,
	ID_UUID_V6,
	ID_UUID_V7,
};

struct collection_settings {
	const struct json *shown; /* With the defaults filled in. */
	enum id_type id_type;
	size_t dimension; /* 0 without vectors. */
	const char *metric;
	const char *analyzer; /* A name or JSON; NULL without a lexical index. */
	struct path_tree listed;
	bool allows_listed; /* Only those are indexed; else all but those. */
};

MUST_USE struct error *collection_settings_read(struct arena *arena, const struct json *options,
						struct collection_settings *settings);
/** Whatever the order of their keys. */
bool collection_settings_equal(const struct collection_settings *a,
			       const struct collection_settings *b);

/**
 * Where the indexing rule stands at member @name, given where it stood at the parent; at the top,
 * that is &settings->listed. NULL is off every listed path. Indexes of arrays are passed over.
 */
const struct path_tree *indexing_step(const struct path_tree *rule, struct slice name);

static inline bool
indexing_covers(const struct collection_settings *settings, const struct path_tree *rule)
{
	return (rule != NULL && rule->is_end) == settings->allows_listed;
}

bool indexing_covers_path(const struct collection_settings *settings, const struct doc_path *path);
