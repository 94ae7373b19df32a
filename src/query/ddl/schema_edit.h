/* schema_edit.h: what one statement does to one version of the schema. Nothing here yields. */
#pragma once
#include "cluster/ring.h"
#include "cql/ast.h"
#include "schema/change.h"

struct query_service;

enum {
	KEYSPACE_NAME_MAX = 48,
	TABLE_NAME_MAX = 222,
	/* Of a column, a field or a type: the native protocol has 16 bits for the length. */
	MEMBER_NAME_MAX = 65535,
	/* Columns of a table, or fields of a type. */
	COLUMNS_MAX = 4096,
};

struct schema_edit {
	struct arena *arena;
	const struct ast_statement *syntax;
	const char *keyspace;
	const char *name; /* Of the table, type or index. An edit of an index leaves its table's. */
	const struct schema *schema;
	struct query_service *service;
	const struct ring *ring;
	enum partitioner partitioner;

	struct buffer *change; /* Left empty if there is nothing to do. */
	VEC(const char *) warnings;
};

typedef MUST_USE struct error *schema_edit_fn(struct schema_edit *edit);

schema_edit_fn edit_create_keyspace, edit_alter_keyspace, edit_drop_keyspace;
schema_edit_fn edit_create_table, edit_alter_table, edit_drop_table;
schema_edit_fn edit_create_type, edit_alter_type, edit_drop_type;
schema_edit_fn edit_create_index, edit_drop_index;

#define error_config(arena, ...) error_new(arena, ERROR_CONFIG, __VA_ARGS__)

/** For a CREATE whose keyspace or table is there; NULL under IF NOT EXISTS. @table may be "". */
MUST_USE struct error *edit_refuse_existing(struct schema_edit *edit, const char *table);
MUST_USE struct error *edit_require_keyspace(struct schema_edit *edit);
/** Check the name and the id of a new table or view, and add it. */
MUST_USE struct error *edit_add_table(struct schema_edit *edit, const struct table_draft *draft);
/** Refuse more than COLUMNS_MAX. */
MUST_USE struct error *edit_check_column_count(struct schema_edit *edit, size_t count);
MUST_USE struct error *edit_check_name_length(struct schema_edit *edit, const char *name);
/** The type of a new column of a table, which is checked by itself. */
MUST_USE struct error *edit_column_type(struct schema_edit *edit, const struct ast_column *column,
					const struct type **type);
/** Give @column the @mask, or with NULL none. */
MUST_USE struct error *edit_column_mask(struct schema_edit *edit, const struct ast_expr *mask,
					struct column *column);
/** If an index is on @column: "@refusal column c because ...". */
MUST_USE struct error *edit_refuse_indexed(struct schema_edit *edit, const struct table *table,
					   const struct column *column, const char *refusal);
/** Whether @name can be a keyspace's or a table's, its length apart. */
bool is_plain_name(const char *name);
