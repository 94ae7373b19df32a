/* statement.h: a checked plan. Each kind of statement embeds one, and has a planner. */
#pragma once
#include "base/buffer.h"
#include "query/query.h"
#include "query/service.h"

struct column;
struct schema;
struct table;

struct statement {
	/* The request's values are as many as the variables, and in their order. Yields. */
	MUST_USE struct error *(*execute)(const struct statement *statement,
					  struct query_service *service, struct request *request,
					  struct result *result);
	struct column_specs result_columns;
	bool result_follows_table;	/* SELECT *: adding a column changes result_columns. */
	const struct statement *masked; /* If not NULL, what runs for a caller without UNMASK. */
};

#define NO_MARKER UINT16_MAX

/** What a planner works with. The syntax tree and the plan both live in arena. */
struct planner {
	struct arena *arena;
	struct query_service *service;
	const struct schema *schema; /* The current one. Only tables in uses outlive planning. */
	const char *keyspace;	     /* The default; NULL if none. */

	/* Filled in by the planner. */
	VEC(const struct table *) uses; /* Held by the plan, which is void once one changes. */
	struct column_spec *variables;	/* One for each bind marker, zeroed at first. */
	size_t variable_count;
	VEC(uint16_t) partition_key_indexes; /* For each column, a marker's or NO_MARKER. */
	VEC(const char *) warnings;
	bool uses_default_keyspace;
};

/** @keyspace (NULL for the default) as a name, or the error for having none. */
MUST_USE struct error *planner_keyspace(struct planner *planner, const char *keyspace,
					const char **name);
/** Find a user's or a system table, and add it to uses. */
MUST_USE struct error *planner_table(struct planner *planner, const char *keyspace,
				     const char *name, const struct table **table);

/** The column @name of @table, or the error for there being none. */
MUST_USE struct error *planner_column(struct planner *planner, const struct table *table,
				      const char *name, const struct column **column);

/** Add a value to @rows, in the form of struct result. */
static inline void
result_put_value(struct buffer *rows, struct slice value)
{
	uint8_t *at = buffer_extend(rows, 4 + value.len);
	store_be32(at, slice_is_null(value) ? UINT32_MAX : (uint32_t)value.len);
	slice_store(at + 4, value);
}
