/* document.h: a document as a tree and as its row. */
#pragma once
#include "http/data/collections/collection.h"
#include "row/mutation.h"

#define ID_KEY SLICE_LITERAL("_id")
#define VECTOR_KEY SLICE_LITERAL("$vector")
#define LEXICAL_KEY SLICE_LITERAL("$lexical")

struct stored_document {
	struct slice partition;
	struct slice body;			     /* Null unless it was read. */
	struct slice cells[COLLECTION_COLUMN_COUNT]; /* Null where there is none. */
	bool is_foreign; /* Its text was written without its terms, so through CQL. */
};

static inline bool
document_exists(const struct stored_document *document)
{
	return !slice_is_null(document->cells[COLUMN_OF_DOCUMENT]);
}

/** Borrows both. */
struct stored_document document_of_row(const struct collection *collection, struct slice partition,
				       struct slice body);
/** The same from the @image of a read of one partition, which may have no row. */
struct stored_document document_of_image(const struct collection *collection,
					 struct slice partition, struct slice image);
/** With $vector and $lexical only if @is_whole. */
MUST_USE struct error *document_parse(struct arena *arena, const struct stored_document *stored,
				      bool is_whole, struct json **document);

/** Refuses what cannot be an _id. */
MUST_USE struct error *document_partition(struct arena *arena, const struct collection *collection,
					  const struct json *id, struct slice *partition);
/** Unless @document has an _id, put a new one first. The settings are loaded. Returns the _id. */
const struct json *document_give_id(struct arena *arena, const struct collection *collection,
				    struct json *document);
/** An array of numbers or a $binary, in wire form. */
MUST_USE struct error *document_read_vector(struct arena *arena,
					    const struct collection *collection,
					    const struct json *value, struct slice *vector);
/** Refuses $vectorize and $hybrid, which need an embedding service. */
MUST_USE struct error *document_refuse_embedding(struct arena *arena, struct slice key);

/** Check @document, which has an _id, and make its cells. The settings are loaded. */
MUST_USE struct error *document_encode(struct arena *arena, const struct collection *collection,
				       const struct json *document, struct stored_document *stored);
/** What makes @after of @before. Either may not exist. */
struct mutation document_mutation(struct arena *arena, const struct collection *collection,
				  const struct stored_document *before,
				  const struct stored_document *after, int64_t timestamp);
/** The read of one document. */
struct read_command document_read_command(const struct collection *collection,
					  struct slice partition);
