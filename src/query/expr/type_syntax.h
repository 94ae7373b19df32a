/* type_syntax.h: from a type as written to the type. */
#pragma once
#include "base/error.h"
#include "cql/expr.h"
#include "schema/schema.h"

/**
 * Check @syntax by the rules for any type (nesting, freezing, counters, durations, limits) and
 * look up its UDTs in @keyspace. The result borrows nothing from @schema.
 */
MUST_USE struct error *type_from_syntax(struct arena *arena, const struct schema *schema,
					const char *keyspace, const struct ast_type *syntax,
					const struct type **type);
