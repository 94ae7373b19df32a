#include "cql/script.h"

#include "cql/lexer.h"

/** Move the script on to @position, counting lines. */
static void
advance_to(struct cql_script *script, const uint8_t *position)
{
	size_t length = (size_t)(position - script->rest.ptr);
	for (size_t i = 0; i < length; i++)
		script->line += script->rest.ptr[i] == '\n';
	script->rest = slice_skip(script->rest, length);
}

bool
cql_script_next(struct cql_script *script, struct cql_script_statement *statement)
{
	struct slice rest = script->rest;
	struct lexeme token;
	do
		lexer_next(&rest, &token);
	while (lexeme_is(&token, ";"));
	if (token.kind == LEXEME_END)
		return false;

	advance_to(script, token.text.ptr);
	*statement = (struct cql_script_statement){.text = token.text, .line = script->line};
	/* BEGIN and APPLY are reserved, so neither can be a name. */
	bool in_batch = lexeme_is(&token, "BEGIN");
	for (bool first = true; !statement->terminated; first = false) {
		lexer_next(&rest, &token);
		if (token.kind == LEXEME_END)
			break;
		if (lexeme_is(&token, "APPLY") ||
		    (first && !word_is_among(token.spelling, "BATCH UNLOGGED COUNTER")))
			in_batch = false;
		statement->text.len = (size_t)(rest.ptr - statement->text.ptr);
		statement->terminated = !in_batch && lexeme_is(&token, ";");
	}
	advance_to(script, rest.ptr);
	return true;
}
