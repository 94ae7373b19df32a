/* create_text.h: the statements that recreate a part of the schema, on Manto or on Cassandra. */
#pragma once
#include "schema/schema.h"

void create_text_keyspace(struct buffer *out, const struct keyspace *keyspace);
void create_text_type(struct buffer *out, const struct type *udt);
void create_text_index(struct buffer *out, const struct table *table,
		       const struct table_index *index);
/** With @internals it also gives the view's id. */
void create_text_view(struct buffer *out, const struct table *view, const struct table *base,
		      bool internals);
/** With @internals it also gives the table's id and the history of its dropped columns. */
void create_text_table(struct buffer *out, const struct table *table, bool internals);
