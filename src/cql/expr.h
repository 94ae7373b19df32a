/* expr.h: the syntax of type names, terms and selectors. Nothing here knows a schema. */
#pragma once
#include "base/vec.h"

/*
 * Throughout the syntax tree a name is NUL-terminated UTF-8: lower-cased if it was bare, and
 * without its quotes if it had them. An optional part that was left out is NULL or zero.
 */

struct ast_name {
	const char *keyspace; /* Optional. */
	const char *name;
};

typedef VEC(const char *) ast_names;

enum ast_type_kind {
	AST_TYPE_NATIVE, /* name.name is "int", "varchar" ... */
	AST_TYPE_USER,	 /* name */
	AST_TYPE_CUSTOM, /* name.name is the string: 'org.apache.cassandra.db.marshal.Int32Type' */
	AST_TYPE_LIST,	 /* One parameter. */
	AST_TYPE_SET,	 /* One parameter. */
	AST_TYPE_MAP,	 /* Two parameters. */
	AST_TYPE_TUPLE,	 /* One parameter or more. */
	AST_TYPE_VECTOR, /* One parameter, and dimension. */
	AST_TYPE_FROZEN, /* One parameter, of any kind. */
};

struct ast_type {
	enum ast_type_kind kind;
	struct ast_name name;
	VEC(struct ast_type *) parameters;
	int32_t dimension; /* As written: it may be zero or negative. */
};

enum ast_constant_kind {
	AST_CONSTANT_STRING,   /* Without quotes or escapes. It may hold NULs. */
	AST_CONSTANT_INTEGER,  /* -12 */
	AST_CONSTANT_FLOAT,    /* -1.5e3, or exactly NaN, Infinity or -Infinity. */
	AST_CONSTANT_BOOLEAN,  /* Exactly true or false. */
	AST_CONSTANT_UUID,     /* 8-4-4-4-12 digits, in either case. */
	AST_CONSTANT_HEX,      /* 0xcafe, with its prefix. The digits may be odd in number. */
	AST_CONSTANT_DURATION, /* -1h30m, P1Y2M, P2W or P0001-02-03T04:05:06 */
};

enum ast_expr_kind {
	AST_EXPR_CONSTANT, /* constant and text */
	AST_EXPR_NULL,
	AST_EXPR_MARKER, /* marker_index, and name.name if it is :name */
	AST_EXPR_LIST,	 /* [operands], a list or a vector. */
	AST_EXPR_SET,	 /* {operands}. With none it is also the empty map. */
	AST_EXPR_MAP,	 /* {key: value}; operands alternate, key first. */
	/* {field: value}; operands alternate, and every key is an AST_EXPR_COLUMN that holds the
	 * field's name. In a selector whose type is a map, those keys are columns after all. */
	AST_EXPR_USER_TYPE,
	/* (operands). With one operand it is mere parentheses unless a tuple is expected. */
	AST_EXPR_TUPLE,
	AST_EXPR_CALL,	     /* name(operands), token(...) and count(column) included. */
	AST_EXPR_CAST,	     /* CAST(operand AS type) */
	AST_EXPR_TYPE_HINT,  /* (type) operand */
	AST_EXPR_NEGATE,     /* -operand */
	AST_EXPR_ARITHMETIC, /* operands[0] symbol operands[1] */

	/* The rest occur in selectors only. */
	AST_EXPR_COLUMN,       /* name.name */
	AST_EXPR_COUNT_ROWS,   /* count(*) */
	AST_EXPR_WRITETIME,    /* One operand: a column, or a field, element or slice of one. */
	AST_EXPR_MAXWRITETIME, /* Likewise. */
	AST_EXPR_TTL,	       /* Likewise. */
	AST_EXPR_FIELD,	       /* operand.name */
	AST_EXPR_ELEMENT,      /* operands[0][operands[1]] */
	AST_EXPR_SLICE,	       /* operands[0][operands[1]..operands[2]]; an open end is NULL. */
};

typedef VEC(struct ast_expr *) ast_exprs;

/** No tree is deeper than CQL_NESTING_MAX, so code may recurse over one. */
struct ast_expr {
	enum ast_expr_kind kind;
	enum ast_constant_kind constant;
	struct slice text; /* A NUL follows it. */
	struct ast_name name;
	ast_exprs operands;
	struct ast_type *type;
	uint32_t marker_index; /* From 0, in the order of the statement's text. */
	uint16_t height;       /* 0 for a leaf. */
	char symbol;	       /* + - * / % */
};
