/* masked_use.h: the ways in which a statement could tell what is behind a mask. */
#pragma once
#include "cql/ast.h"
#include "schema/table.h"

/**
 * The masked columns of @table on whose clear values the outcome of @syntax depends, with commas
 * between them; NULL if there is none. It is a SELECT, a write or a CREATE MATERIALIZED VIEW.
 */
const char *masked_columns_probed(struct arena *arena, const struct table *table,
				  const struct ast_statement *syntax);
/** Whether it changes or drops a mask, or drops a masked column in a way that can be undone. */
bool alteration_lifts_mask(const struct table *table, const struct ast_alter *alter);
