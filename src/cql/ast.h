/* ast.h: the syntax tree of a statement. It lives in one arena and borrows nothing. */
#pragma once
#include "cql/expr.h"
#include "schema/permission.h"

enum ast_operator {
	AST_OP_EQ,
	AST_OP_NE,
	AST_OP_LT,
	AST_OP_LE,
	AST_OP_GT,
	AST_OP_GE,
	AST_OP_IN,
	AST_OP_CONTAINS,
	AST_OP_CONTAINS_KEY,
	AST_OP_LIKE,
	AST_OP_MATCH, /* : */
	AST_OP_IS_NOT_NULL,
};

enum ast_target_kind {
	AST_TARGET_COLUMN,   /* column */
	AST_TARGET_ELEMENT,  /* column[element] */
	AST_TARGET_FIELD,    /* column.field; not in WHERE. */
	AST_TARGET_TUPLE,    /* (columns); in WHERE only. */
	AST_TARGET_TOKEN,    /* token(columns); in WHERE only. */
	AST_TARGET_INDEX,    /* expr(index, value), with AST_OP_EQ; in WHERE only. */
	AST_TARGET_BRANCHES, /* None: the relation is an OR of its branches. In WHERE only. */
};

/** What is compared, assigned or deleted. */
struct ast_target {
	enum ast_target_kind kind;
	const char *column;
	struct ast_expr *element;
	const char *field;
	ast_names columns;
	struct ast_name index;
};

typedef VEC(struct ast_relation) ast_relations;

/** One restriction of WHERE or one condition of IF. */
struct ast_relation {
	struct ast_target target;
	enum ast_operator op;
	/* A marker for IN ?, and NULL for IN (...) and IS NOT NULL. Against AST_TARGET_TUPLE it,
	 * like each of in_values, is an AST_EXPR_TUPLE or a marker. */
	struct ast_expr *value;
	ast_exprs in_values;	     /* IN (...), perhaps empty. */
	VEC(ast_relations) branches; /* Each is an AND. */
};

struct ast_selector {
	struct ast_expr *expr;
	const char *alias;
};

struct ast_ordering {
	const char *column;
	bool descending;
	struct ast_expr *nearest_to;  /* ANN OF */
	struct ast_expr *relevant_to; /* BM25 OF */
	struct ast_expr *element;     /* column[element] */
};

typedef VEC(struct ast_ordering) ast_orderings;

struct ast_select {
	bool json;
	bool distinct;
	VEC(struct ast_selector) selectors; /* None for a star. */
	ast_relations where;
	ast_exprs group_by; /* Selectors. */
	ast_orderings order_by;
	struct ast_expr *per_partition_limit; /* An integer or a marker. */
	struct ast_expr *limit;		      /* Likewise. */
	bool allow_filtering;
};

/** USING. Each is an integer or a marker. */
struct ast_using {
	struct ast_expr *ttl;
	struct ast_expr *timestamp;
};

enum ast_assignment_kind {
	AST_ASSIGN_SET,	     /* target = value; the only kind for an element or a field. */
	AST_ASSIGN_ADD,	     /* c = c + value, c += value, and c = c -1 with the value -1. */
	AST_ASSIGN_SUBTRACT, /* c = c - value, c -= value */
	AST_ASSIGN_PREPEND,  /* c = value + c */
};

struct ast_assignment {
	struct ast_target target;
	enum ast_assignment_kind kind;
	struct ast_expr *value;
};

/** INSERT, UPDATE or DELETE. The statement holds IF EXISTS and IF NOT EXISTS. */
struct ast_modify {
	ast_names columns;     /* INSERT; their count may differ from that of the values. */
	ast_exprs values;      /* INSERT */
	struct ast_expr *json; /* INSERT JSON: a string or a marker. */
	bool default_unset;    /* INSERT JSON */
	VEC(struct ast_assignment) assignments; /* UPDATE */
	VEC(struct ast_target) deletions;	/* DELETE; none for whole rows. */
	struct ast_using using;
	ast_relations where;
	ast_relations conditions;
};

/** The values are the native protocol's. */
enum ast_batch_kind {
	AST_BATCH_LOGGED,
	AST_BATCH_UNLOGGED,
	AST_BATCH_COUNTER,
};

struct ast_batch {
	enum ast_batch_kind kind;
	struct ast_using using;
	VEC(struct ast_statement *) statements; /* Their markers count in the batch's. */
};

struct ast_option_entry {
	const char *key;
	const char *value;
};

/** name = value or name = {key: value}. Constants are kept as text. No name comes twice. */
struct ast_option {
	const char *name;
	const char *value; /* NULL for a map. */
	VEC(struct ast_option_entry) entries;
};

typedef VEC(struct ast_option) ast_options;

/** A table's column or a type's field. */
struct ast_column {
	const char *name;
	struct ast_type *type;
	bool is_static;
	struct ast_expr *mask; /* A call, without the column that is its first argument. */
};

typedef VEC(struct ast_column) ast_columns;

struct ast_primary_key {
	ast_names partition;
	ast_names clustering;
};

/** CREATE of a keyspace, table, type or view, and ALTER of a keyspace or view. */
struct ast_definition {
	ast_columns columns;
	struct ast_primary_key key; /* The first one declared. */
	size_t key_count;	    /* How many were declared. */
	ast_orderings clustering_order;
	bool compact_storage;
	ast_options options;
	struct ast_statement *view_query; /* A SELECT. */
};

enum ast_alter_action {
	AST_ALTER_ADD,		/* columns */
	AST_ALTER_DROP,		/* columns, without types, and timestamp */
	AST_ALTER_RENAME,	/* renames */
	AST_ALTER_COLUMN_TYPE,	/* One column. */
	AST_ALTER_COLUMN_MASK,	/* One column, without a type, or a mask for DROP MASKED. */
	AST_ALTER_OPTIONS,	/* options */
	AST_ALTER_DROP_COMPACT, /* DROP COMPACT STORAGE */
};

struct ast_rename {
	const char *from;
	const char *to;
};

/** ALTER TABLE and ALTER TYPE. */
struct ast_alter {
	enum ast_alter_action action;
	bool lenient; /* The action's own IF EXISTS or IF NOT EXISTS. */
	ast_columns columns;
	VEC(struct ast_rename) renames;
	struct ast_expr *timestamp; /* An integer. */
	ast_options options;
	bool drops_any_type; /* Also a user type that is not frozen, which CQL text cannot. */
};

enum ast_index_part {
	AST_INDEX_COLUMN,
	AST_INDEX_VALUES,
	AST_INDEX_KEYS,
	AST_INDEX_ENTRIES,
	AST_INDEX_FULL,
};

struct ast_index_target {
	const char *column;
	enum ast_index_part part;
};

/** The statement's name is that of the table. */
struct ast_create_index {
	struct ast_name index; /* Optional. */
	bool custom;
	VEC(struct ast_index_target) targets;
	const char *class_name; /* USING */
	ast_options options;
};

enum ast_describe_subject {
	AST_DESCRIBE_CLUSTER,
	AST_DESCRIBE_SCHEMA,
	AST_DESCRIBE_KEYSPACES,
	AST_DESCRIBE_KEYSPACE, /* The name is optional. */
	AST_DESCRIBE_TABLES,
	AST_DESCRIBE_TABLE,
	AST_DESCRIBE_INDEX,
	AST_DESCRIBE_VIEW,
	AST_DESCRIBE_TYPES,
	AST_DESCRIBE_TYPE,
	AST_DESCRIBE_FUNCTIONS,
	AST_DESCRIBE_FUNCTION,
	AST_DESCRIBE_AGGREGATES,
	AST_DESCRIBE_AGGREGATE,
	AST_DESCRIBE_NAME, /* Whatever has the name. */
};

struct ast_describe {
	enum ast_describe_subject subject;
	bool full; /* FULL SCHEMA */
	bool only; /* ONLY KEYSPACE */
	bool with_internals;
};

enum ast_switch {
	AST_SWITCH_ABSENT,
	AST_SWITCH_OFF,
	AST_SWITCH_ON,
};

/** CREATE and ALTER of a role or a user. */
struct ast_role {
	const char *password;
	bool is_hashed;
	size_t password_at; /* Where its literal begins in the statement's text. */
	enum ast_switch superuser;
	enum ast_switch login;
	bool has_custom_options;
	bool has_datacenters;
	bool has_cidrs;	       /* Only ALL CIDRS is supported. */
	ast_names datacenters; /* None for ALL. */
};

/** GRANT, REVOKE and LIST. The statement's name is the role after TO, FROM or OF. */
struct ast_grant {
	const char *role; /* That is granted or revoked. */
	unsigned permissions;
	bool has_resource;
	struct resource resource;     /* A table's keyspace is optional. */
	const char *unknown_resource; /* The label of a function or an MBean; Manto has neither. */
	bool is_recursive;
};

enum ast_statement_kind {
	AST_SELECT, /* select */
	AST_INSERT, /* modify */
	AST_UPDATE, /* modify */
	AST_DELETE, /* modify */
	AST_BATCH,  /* batch */
	AST_USE,    /* Only a name, like every kind without a comment. */
	AST_TRUNCATE,
	AST_DESCRIBE,	     /* describe */
	AST_CREATE_KEYSPACE, /* definition */
	AST_ALTER_KEYSPACE,  /* definition */
	AST_DROP_KEYSPACE,
	AST_CREATE_TABLE, /* definition */
	AST_ALTER_TABLE,  /* alter */
	AST_DROP_TABLE,
	AST_CREATE_TYPE, /* definition */
	AST_ALTER_TYPE,	 /* alter */
	AST_DROP_TYPE,
	AST_CREATE_INDEX, /* create_index */
	AST_DROP_INDEX,
	AST_CREATE_VIEW, /* definition */
	AST_ALTER_VIEW,	 /* definition */
	AST_DROP_VIEW,
	AST_CREATE_ROLE, /* role */
	AST_ALTER_ROLE,	 /* role */
	AST_DROP_ROLE,
	AST_GRANT_ROLE, /* grant, as for the next six */
	AST_REVOKE_ROLE,
	AST_GRANT,
	AST_REVOKE,
	AST_LIST_ROLES,
	AST_LIST_USERS,
	AST_LIST_PERMISSIONS,
	AST_UNSUPPORTED, /* unsupported; only the statement's first words were read. */
};

struct ast_statement {
	enum ast_statement_kind kind;
	struct ast_name name; /* Of the table, type ... A keyspace's own name is name.name. */
	bool if_exists;
	bool if_not_exists;
	ast_exprs markers; /* By marker_index. Empty inside a batch or a view. */
	union {
		struct ast_select select;
		struct ast_modify modify;
		struct ast_batch batch;
		struct ast_describe describe;
		struct ast_definition definition;
		struct ast_alter alter;
		struct ast_create_index create_index;
		struct ast_role role;
		struct ast_grant grant;
		const char *unsupported; /* The feature, in the plural: "Triggers". */
	};
};
