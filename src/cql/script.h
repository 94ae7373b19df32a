/* script.h: cuts a script into statements, minding strings, comments and batches. */
#pragma once
#include "base/slice.h"

/** Set rest to the text and line to 1 to begin. */
struct cql_script {
	struct slice rest;
	size_t line; /* The one that rest starts on. */
};

struct cql_script_statement {
	struct slice text; /* From its first word to its semicolon, if it has one. Borrowed. */
	size_t line;
	bool terminated; /* False if the text ended first. */
};

/** False once only blanks, comments and semicolons are left. Bad syntax is left to the parser. */
bool cql_script_next(struct cql_script *script, struct cql_script_statement *statement);
