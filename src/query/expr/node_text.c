/* node_text.c: the names of result columns. They look like CQL, but nothing in them is escaped. */
#include "cql/print.h"
#include "query/expr/node.h"
#include "types/type_name.h"

static void put_node(struct buffer *out, const struct node *node);

static void
put_operands(struct buffer *out, const struct node *node, const char *open, const char *close)
{
	bool in_pairs =
		node->syntax->kind == AST_EXPR_MAP || node->syntax->kind == AST_EXPR_USER_TYPE;
	buffer_put_string(out, open);
	for (size_t i = 0; i < node->count; i++) {
		if (i > 0)
			buffer_put_string(out, in_pairs && i % 2 == 1 ? ": " : ", ");
		put_node(out, &node->operands[i]);
	}
	buffer_put_string(out, close);
}

static void
put_cast(struct buffer *out, const struct node *node)
{
	if (node->operands[0].type == node->written_type) {
		put_node(out, &node->operands[0]);
		return;
	}
	put_operands(out, node, "cast(", " as ");
	type_put_name(out, node->written_type);
	buffer_put_u8(out, ')');
}

static void
put_call(struct buffer *out, const struct node *node)
{
	struct ast_name name = node->syntax->name;
	const struct function *function = node->function;
	if (function != NULL && (function->flags & FUNCTION_AGGREGATE) && node->count == 0) {
		buffer_put_string(out, "count");
		return;
	}
	if (function != NULL || name.keyspace != NULL)
		buffer_printf(out, "%s.", name.keyspace ? name.keyspace : "system");
	buffer_put_string(out, name.name);
	put_operands(out, node, "(", ")");
}

static void
put_selection(struct buffer *out, const struct node *node)
{
	put_node(out, &node->operands[0]);
	for (size_t i = 1; i < node->count; i++) {
		buffer_put_string(out, i == 1 ? "[" : "..");
		if (node->operands[i].syntax != NULL)
			put_node(out, &node->operands[i]);
	}
	buffer_put_u8(out, ']');
}

static void
put_node(struct buffer *out, const struct node *node)
{
	static const char *const brackets[][2] = {
		[AST_EXPR_NULL] = {"NULL", ""},
		[AST_EXPR_MARKER] = {"?", ""},
		[AST_EXPR_LIST] = {"[", "]"},
		[AST_EXPR_SET] = {"{", "}"},
		[AST_EXPR_MAP] = {"{", "}"},
		[AST_EXPR_USER_TYPE] = {"{", "}"},
		[AST_EXPR_TUPLE] = {"(", ")"},
		[AST_EXPR_NEGATE] = {"-", ""},
		[AST_EXPR_COUNT_ROWS] = {"count", ""},
		[AST_EXPR_WRITETIME] = {"writetime(", ")"},
		[AST_EXPR_MAXWRITETIME] = {"maxwritetime(", ")"},
		[AST_EXPR_TTL] = {"ttl(", ")"},
	};
	const struct ast_expr *syntax = node->syntax;
	switch (syntax->kind) {
	case AST_EXPR_CONSTANT:
		buffer_printf(out, syntax->constant == AST_CONSTANT_STRING ? "'%.*s'" : "%.*s",
			      SLICE_PRINT(syntax->text));
		break;
	case AST_EXPR_CALL:
		put_call(out, node);
		break;
	case AST_EXPR_CAST:
		put_cast(out, node);
		break;
	case AST_EXPR_TYPE_HINT:
		buffer_put_u8(out, '(');
		cql_print_type(out, syntax->type);
		put_operands(out, node, ")", "");
		break;
	case AST_EXPR_ARITHMETIC:
		put_node(out, &node->operands[0]);
		buffer_printf(out, " %c ", syntax->symbol);
		put_node(out, &node->operands[1]);
		break;
	case AST_EXPR_COLUMN:
		buffer_put_string(out, syntax->name.name);
		break;
	case AST_EXPR_FIELD:
		put_operands(out, node, "", ".");
		buffer_put_string(out, syntax->name.name);
		break;
	case AST_EXPR_ELEMENT:
	case AST_EXPR_SLICE:
		put_selection(out, node);
		break;
	default:
		put_operands(out, node, brackets[syntax->kind][0], brackets[syntax->kind][1]);
	}
}

const char *
node_text(struct compiler *compiler, const struct node *node)
{
	struct buffer out = buffer_in(compiler->arena);
	put_node(&out, node);
	return buffer_string(&out);
}
