/* advice.h: guesses what the author of a syntax error meant, mostly from habits of SQL. */
#pragma once
#include "cql/grammar/cursor.h"

#define ADVICE_JOIN                                                                                \
	"CQL has no JOIN: a query reads one table, so store together what is read together"

/** For an unexpected current token; NULL if there is nothing to say. */
const char *advice_for_token(const struct cursor *cursor);
/** For an unexpected current token that follows @type; NULL if there is nothing to say. */
const char *advice_after_type(const struct cursor *cursor, const struct ast_type *type);
