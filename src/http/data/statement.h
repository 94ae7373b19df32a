/* statement.h: running a syntax tree, with the checks that the same statement gets in CQL. */
#pragma once
#include "cql/ast.h"
#include "http/data/call.h"

struct data_statement {
	struct data_call *call;
	struct ast_statement syntax;
	VEC(struct slice) values; /* One for each marker. */
};

/** About @name in the call's keyspace; at /v1, about the keyspace @name. */
struct data_statement *data_statement_new(struct data_call *call, enum ast_statement_kind kind,
					  const char *name);
/** A new marker for @value, which is in wire form, null or VALUE_UNSET. */
struct ast_expr *data_bind(struct data_statement *statement, struct slice value);

/** Plan it. The plan lasts as long as the call, and query_execute() may run it many times. */
MUST_USE struct error *data_plan(struct data_statement *statement, const struct prepared **plan);
/** Plan it, and run it with its values and the call's request. @result may be NULL. Yields. */
MUST_USE struct error *data_run(struct data_statement *statement, struct result *result);
