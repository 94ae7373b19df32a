/*
 * collection.h: the table behind a collection. Each document is one row, always written whole.
 *
 *   id        blob               the form of _id, or its digest if that is long
 *   document  text               JSON, without $vector and $lexical
 *   extras    text               JSON: those two, unless the columns below give them back as sent
 *   fields    frozen<set<blob>>  the terms of fields.h, in one cell and under one index
 *   lexical   text               with an index of its words
 *   vector    vector<float, N>   with a vector index
 */
#pragma once
#include "http/data/call.h"
#include "http/data/collections/settings.h"
#include "row/search/search.h"
#include "schema/draft.h"

enum collection_column {
	COLUMN_OF_DOCUMENT,
	COLUMN_OF_EXTRAS,
	COLUMN_OF_FIELDS,
	COLUMN_OF_LEXICAL,
	COLUMN_OF_VECTOR,
	COLLECTION_COLUMN_COUNT,
};

/** The one that a call's path names. */
struct collection {
	struct data_call *call;
	const struct table *table;
	enum partitioner partitioner;
	struct position_range all_rows;			       /* For reads to point at. */
	const struct column *columns[COLLECTION_COLUMN_COUNT]; /* The last two may be NULL. */
	/* Each has no column if the collection has not. */
	struct term_source fields;
	struct term_source lexical;
	struct term_source vector;
	const struct collection_settings *settings; /* NULL until they are loaded. */
};

/** Refuses a table that CQL has altered past use. */
MUST_USE struct error *collection_open(struct data_call *call, struct collection *collection);
/** May be repeated. A read by _id does without them. */
MUST_USE struct error *collection_load_settings(struct collection *collection);
MUST_USE struct error *collection_settings_of(struct arena *arena, const struct table *table,
					      struct collection_settings *settings);
/** These refuse a collection that has no such index. */
MUST_USE struct error *collection_require_lexical(const struct collection *collection,
						  struct arena *arena);
MUST_USE struct error *collection_require_vectors(const struct collection *collection,
						  struct arena *arena);

/** Give @draft, which is new, its columns, indexes and settings. */
MUST_USE struct error *collection_draft(struct table_draft *draft, const struct keyspace *keyspace,
					enum partitioner partitioner,
					const struct collection_settings *settings);
