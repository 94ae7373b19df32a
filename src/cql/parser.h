/* parser.h: CQL text to a syntax tree, in time and memory linear in the text. */
#pragma once
#include "base/error.h"
#include "cql/ast.h"

enum {
	/** Levels of brackets, calls, types and operators, each operator of a chain being one. */
	CQL_NESTING_MAX = 100,
	/** The native protocol counts values in 16 bits. */
	CQL_MARKERS_MAX = 65535,
	/** For a request's syntax trees and plans. A short value takes 100 times its text. */
	CQL_MEMORY_BYTES_MAX = 256 << 20,
};

/** For a request that passes CQL_MEMORY_BYTES_MAX. */
MAKES_ERROR struct error *cql_too_large(struct arena *arena);

/*
 * The result and any error live in @arena, and @text is not needed afterwards. An error is
 * ERROR_SYNTAX, with the line and column, unless Cassandra gives another code for it.
 */

/** One statement, with or without a final semicolon. */
MUST_USE struct error *cql_parse(struct arena *arena, struct slice text,
				 struct ast_statement **statement);
/** A term alone, such as {'a': [1, 2]}. */
MUST_USE struct error *cql_parse_term(struct arena *arena, struct slice text,
				      struct ast_expr **term);
