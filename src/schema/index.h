/* index.h: the definition of an index on one column. Immutable once its table is built. */
#pragma once
#include "schema/options.h"

struct table;

enum {
	/* Of a value in an index of the plain dialect, as in Cassandra. */
	PLAIN_INDEX_VALUE_MAX_BYTES = 65535
};

/** What of a column is indexed or tested. The numbers are stored. */
enum index_part {
	PART_WHOLE, /* The value; also that of a frozen collection. */
	PART_VALUES,
	PART_KEYS,
	PART_ENTRIES,
};

/** How it was declared, which decides what CQL accepts without ALLOW FILTERING. Stored. */
enum index_dialect {
	DIALECT_PLAIN,
	DIALECT_SAI,
	DIALECT_SASI,
};

/** Which of storage/index/kind.h serves it. Stored. */
enum index_method {
	METHOD_TERMS,
	METHOD_VECTORS,
	METHOD_COUNT,
};

/** Stored. */
enum tokenizer {
	TOKENIZER_NONE,
	TOKENIZER_WORDS,
	TOKENIZER_LETTERS,
	TOKENIZER_WHITESPACE,
	TOKENIZER_DELIMITER,
};

/** Stored. They apply in this order. */
enum text_filter {
	FILTER_COMPOSE = 1 << 0,
	FILTER_LOWER_CASE = 1 << 1,
	FILTER_ASCII = 1 << 2,
	FILTER_STOP_WORDS = 1 << 3,
};

/** What becomes of text before it is compared. */
struct analysis_rules {
	enum tokenizer tokenizer;
	unsigned filters;
	uint32_t delimiter;  /* A code point. */
	const char *stemmer; /* A Snowball algorithm, or NULL. */
};

/** Stored. */
enum similarity {
	SIMILARITY_COSINE,
	SIMILARITY_DOT_PRODUCT,
	SIMILARITY_EUCLIDEAN,
};

enum {
	VECTOR_DIMENSION_MAX = 16384,
	VECTOR_CONNECTIONS_MAX = 512,
	VECTOR_BUILD_BEAM_MAX = 3200,
};

/** How vectors are compared, and how their graph is built and searched. */
struct vector_rules {
	enum similarity similarity;
	uint32_t connections; /* That a new node makes. It may come to have twice as many. */
	uint32_t build_beam;
	bool favours_recall;
};

struct table_index {
	const char *name; /* Unique in its keyspace. */
	uint32_t id;	  /* From 1. No other index of the table ever gets it. */
	uint32_t column;  /* Its id. */
	enum index_part part;
	enum index_dialect dialect;
	enum index_method method;
	unsigned partitioner; /* The cluster's, by which partition keys are taken apart. */
	struct analysis_rules analysis;
	struct vector_rules vectors; /* For METHOD_VECTORS. */
	struct option_map options;   /* As declared, with "class_name" and without "target". */
};

static inline bool
index_is_tokenized(const struct table_index *index)
{
	return index->analysis.tokenizer != TOKENIZER_NONE;
}

/** NULL if there is none. */
const struct table_index *table_index_by_id(const struct table *table, uint32_t id);
const struct table_index *table_index_named(const struct table *table, const char *name);
/** As CREATE INDEX and system_schema.indexes spell it: v, keys(m), full(l) ... */
const char *table_index_target(struct arena *arena, const struct table *table,
			       const struct table_index *index);

void table_index_write(struct buffer *out, const struct table_index *index);
struct table_index table_index_read(struct reader *in, struct arena *arena);
