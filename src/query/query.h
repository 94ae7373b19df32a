/* query.h: what a front door calls to prepare and run CQL. One service for each shard. */
#pragma once
#include "base/error.h"
#include "base/uuid.h"
#include "base/vec.h"
#include "coordinator/consistency.h"
#include "query/access/caller.h"

struct ast_statement;
struct query_service;
struct statement;
struct type;

struct column_spec {
	const char *keyspace;
	const char *table;
	const char *name;
	const struct type *type;
	size_t name_len; /* 0, except for a selector: a string in it may hold NUL. */
};

static inline struct slice
column_spec_name(const struct column_spec *spec)
{
	return spec->name_len ? slice_of(spec->name, spec->name_len) : slice_of_string(spec->name);
}

struct column_specs {
	const struct column_spec *items;
	size_t count;
};

/** A statement with its plan. Immutable, and counted: see prepared_release(). */
struct prepared {
	uint8_t id[16]; /* Depends only on the text and the keyspace. */
	struct column_specs variables;
	const uint16_t *partition_key_indexes; /* Among the variables; none unless all are bound. */
	size_t partition_key_count;
	struct column_specs result_columns; /* None if there are no rows, or their shape varies. */
	uint8_t result_id[16];
	/* ALTER can change the columns under one id: a client without result_id needs them. */
	bool result_may_change;
	const struct statement *statement;
};

/** One client request. Everything is borrowed, and results and errors live in arena. */
struct request {
	struct arena *arena;
	const char *keyspace; /* The connection's or the request's; NULL if none. */
	uint8_t protocol_version;
	struct caller caller;
	struct slice client_address; /* 4 or 16 bytes. */
	const bool *client_has_left; /* May be NULL. */

	enum consistency consistency;
	enum consistency serial_consistency;
	const struct slice *values; /* Null and VALUE_UNSET are allowed. Not yet validated. */
	const struct slice *names;  /* NULL unless the values are named. */
	size_t value_count;
	int32_t page_size;	   /* 0 or less: no paging. */
	struct slice paging_state; /* Null at first. */
	int64_t timestamp;	   /* The client's default; INT64_MIN if it gave none. */
	int64_t now;		   /* Unix seconds: the client's, or the clock's. */
	bool tracing;
	bool is_masked; /* Set for the statement that runs: its caller may not see behind masks. */

	/* Filled in for the reply, also after an error. */
	VEC(const char *) warnings;
	bool traced;
	struct uuid trace_id;
};

enum result_kind {
	RESULT_VOID,
	RESULT_ROWS,
	RESULT_SET_KEYSPACE,
	RESULT_SCHEMA_CHANGE,
};

/** Zeroed, it is void. Valid while the statement that gave it is held. */
struct result {
	enum result_kind kind;

	struct column_specs columns;
	uint32_t row_count;
	struct slice rows;	   /* As on the wire: a 32-bit length, or -1, before each value. */
	struct slice paging_state; /* Null on the last page. */

	const char *change;   /* "CREATED", "UPDATED" or "DROPPED". */
	const char *target;   /* "KEYSPACE", "TABLE" or "TYPE". */
	const char *keyspace; /* Also for RESULT_SET_KEYSPACE. */
	const char *name;
};

/** Parse and plan @text, for this request alone. The caller releases it. */
MUST_USE struct error *query_plan(struct query_service *service, struct request *request,
				  struct slice text, struct prepared **prepared);
/** The same for a tree that the caller has built, and keeps as long as the plan. */
MUST_USE struct error *query_plan_syntax(struct query_service *service, struct request *request,
					 struct ast_statement *syntax, struct prepared **prepared);
/** As query_plan(), and make it known by its id on every shard of this node. Yields. */
MUST_USE struct error *query_prepare(struct query_service *service, struct request *request,
				     struct slice text, struct prepared **prepared);
/** Unprepared if @id is unknown or its tables have changed. The caller releases it. */
MUST_USE struct error *query_find(struct query_service *service, struct request *request,
				  struct slice id, struct prepared **prepared);
/** The memory that it holds. */
size_t prepared_bytes(const struct prepared *prepared);
/** For SCOPED(); it may be NULL. */
void prepared_release(struct prepared **prepared);

/** Run it, if the request's caller may. @result starts zeroed. Yields. */
MUST_USE struct error *query_execute(struct query_service *service, struct request *request,
				     const struct prepared *prepared, struct result *result);

/** Numbered as on the wire. */
enum query_batch_kind {
	QUERY_BATCH_LOGGED,
	QUERY_BATCH_UNLOGGED,
	QUERY_BATCH_COUNTER,
};

struct batch_entry {
	const struct prepared *prepared;
	const struct slice *values;
	size_t value_count;
};

/** The protocol's BATCH message. Yields. */
MUST_USE struct error *query_execute_batch(struct query_service *service, struct request *request,
					   enum query_batch_kind kind,
					   const struct batch_entry *entries, size_t count,
					   struct result *result);
