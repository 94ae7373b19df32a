/* index_options.h: the USING and WITH OPTIONS of a CREATE INDEX. */
#pragma once
#include "query/ddl/schema_edit.h"

/** Set the dialect, the options and the analysis of @index, whose terms are of @type. */
MUST_USE struct error *index_options_apply(struct arena *arena,
					   const struct ast_create_index *syntax,
					   const struct type *type, struct table_index *index);
