/* elements.h: which parts of the schema a DESCRIBE is about, in the order that it gives them. */
#pragma once
#include "base/error.h"
#include "cql/ast.h"
#include "schema/schema.h"

/** A keyspace, or one of its types, tables, indexes or views. Borrowed from the schema. */
struct schema_element {
	const struct keyspace *keyspace;
	const struct type *type;
	const struct table *table;
	const struct table_index *index; /* Of the table. */
	const struct table *view;	 /* Likewise. */
	const char *name;
};

struct element_search {
	struct arena *arena;
	const struct schema *schema;
	const struct schema *system_schema;
	const char *current_keyspace; /* NULL if none. */
	VEC(struct schema_element) found;
};

/** For every subject but the cluster. Whatever an element depends on comes before it. */
MUST_USE struct error *element_search_run(struct element_search *search,
					  const struct ast_statement *syntax);
