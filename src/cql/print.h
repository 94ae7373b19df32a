/* print.h: syntax trees as CQL text that parses back to the same thing. */
#pragma once
#include "base/buffer.h"
#include "cql/ast.h"

void cql_print_type(struct buffer *out, const struct ast_type *type);
void cql_print_expr(struct buffer *out, const struct ast_expr *expr);

/* For messages, in @arena. */
const char *cql_type_text(struct arena *arena, const struct ast_type *type);
const char *cql_expr_text(struct arena *arena, const struct ast_expr *expr);
const char *cql_relation_text(struct arena *arena, const struct ast_relation *relation);

/** "=", "CONTAINS KEY" ... */
const char *cql_operator_text(enum ast_operator op);
