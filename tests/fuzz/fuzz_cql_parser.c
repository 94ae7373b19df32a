/* Any text parses or gives a readable error, and a printed term parses back to itself. */
#include <utf8proc.h>

#include "cql/parser.h"
#include "cql/print.h"
#include "cql/script.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void
check_error(const struct error *error)
{
	ASSERT(strncmp(error->message, "line ", strlen("line ")) == 0);
	/* Drivers drop the connection over a message that is not UTF-8. */
	ASSERT(utf8proc_decompose((const uint8_t *)error->message, 0, NULL, 0, UTF8PROC_NULLTERM) >
	       0);
}

static void
check_same_tree(const struct ast_expr *a, const struct ast_expr *b)
{
	ASSERT(a->kind == b->kind && a->constant == b->constant && a->symbol == b->symbol);
	ASSERT(slice_equal(a->text, b->text) &&
	       strcmp(a->name.name ?: "", b->name.name ?: "") == 0);
	ASSERT(a->operands.count == b->operands.count && a->height <= CQL_NESTING_MAX);
	for (size_t i = 0; i < a->operands.count; i++)
		check_same_tree(a->operands.items[i], b->operands.items[i]);
}

static void
check_term(struct arena *arena, struct slice text)
{
	struct ast_expr *term, *again;
	struct error *error = cql_parse_term(arena, text, &term);
	if (error) {
		check_error(error);
		return;
	}
	struct buffer printed = buffer_in(arena);
	cql_print_expr(&printed, term);
	error = cql_parse_term(arena, buffer_slice(&printed), &again);
	ASSERT(error == NULL);
	check_same_tree(term, again);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = {0};
	struct cql_script script = {.rest = slice_of(data, size), .line = 1};
	struct cql_script_statement piece;
	while (cql_script_next(&script, &piece)) {
		struct ast_statement *statement;
		struct error *error = cql_parse(&arena, piece.text, &statement);
		if (error)
			check_error(error);
	}
	check_term(&arena, slice_of(data, size));
	arena_free(&arena);
	return 0;
}
