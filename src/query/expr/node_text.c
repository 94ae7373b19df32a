/* node_text.c: the names of result columns. They look like CQL, but nothing in them is escaped. */
#include "base/utf8.h"
#include "cql/print.h"
#include "query/expr/node.h"
#include "types/type_name.h"

/* The protocol gives a name's length 16 bits. */
enum {
	TEXT_MAX_BYTES = UINT16_MAX
};

struct printer {
	struct buffer out;
	const char *keyspace;
};

static void put_node(struct printer *printer, const struct node *node);

static void
put_operands(struct printer *printer, const struct node *node, const char *open, const char *close)
{
	struct buffer *out = &printer->out;
	bool in_pairs =
		node->syntax->kind == AST_EXPR_MAP || node->syntax->kind == AST_EXPR_USER_TYPE;
	buffer_put_string(out, open);
	for (size_t i = 0; i < node->count && out->len <= TEXT_MAX_BYTES; i++) {
		if (i > 0)
			buffer_put_string(out, in_pairs && i % 2 == 1 ? ": " : ", ");
		put_node(printer, &node->operands[i]);
	}
	buffer_put_string(out, close);
}

/* A copy in which each user type names its keyspace. */
static struct ast_type *
qualified(struct arena *arena, const struct ast_type *type, const char *keyspace)
{
	struct ast_type *copy = arena_new(arena, struct ast_type);
	*copy = (struct ast_type){
		.kind = type->kind, .name = type->name, .dimension = type->dimension};
	if (type->kind == AST_TYPE_USER)
		copy->name.keyspace = keyspace;
	for (size_t i = 0; i < type->parameters.count; i++)
		vec_push(arena, &copy->parameters,
			 qualified(arena, type->parameters.items[i], keyspace));
	return copy;
}

static void
put_constant(struct buffer *out, const struct ast_expr *constant)
{
	const char *quote = constant->constant == AST_CONSTANT_STRING ? "'" : "";
	buffer_put_string(out, quote);
	buffer_put(out, slice_of(constant->text.ptr, MIN(constant->text.len, TEXT_MAX_BYTES + 1)));
	buffer_put_string(out, quote);
}

/* One that changes nothing is left out. To Cassandra, dropping a column's order is a change. */
static void
put_cast(struct printer *printer, const struct node *node)
{
	struct buffer *out = &printer->out;
	const struct node *operand = &node->operands[0];
	bool descends = operand->column != NULL && operand->column->descending;
	if (operand->type == node->written_type && !descends) {
		put_node(printer, operand);
		return;
	}
	put_operands(printer, node, "cast(", " as ");
	type_put_name(out, node->written_type);
	buffer_put_u8(out, ')');
}

static void
put_call(struct printer *printer, const struct node *node)
{
	struct buffer *out = &printer->out;
	struct ast_name name = node->syntax->name;
	const struct function *function = node->function;
	if (function != NULL && (function->flags & FUNCTION_AGGREGATE) && node->count == 0) {
		buffer_put_string(out, "count");
		return;
	}
	if (function != NULL || name.keyspace != NULL)
		buffer_printf(out, "%s.", name.keyspace ? name.keyspace : "system");
	buffer_put_string(out, name.name);
	put_operands(printer, node, "(", ")");
}

static void
put_selection(struct printer *printer, const struct node *node)
{
	struct buffer *out = &printer->out;
	put_node(printer, &node->operands[0]);
	for (size_t i = 1; i < node->count; i++) {
		buffer_put_string(out, i == 1 ? "[" : "..");
		if (node->operands[i].syntax != NULL)
			put_node(printer, &node->operands[i]);
	}
	buffer_put_u8(out, ']');
}

static void
put_node(struct printer *printer, const struct node *node)
{
	struct buffer *out = &printer->out;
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
		put_constant(out, syntax);
		break;
	case AST_EXPR_CALL:
		put_call(printer, node);
		break;
	case AST_EXPR_CAST:
		put_cast(printer, node);
		break;
	case AST_EXPR_TYPE_HINT:
		buffer_put_u8(out, '(');
		cql_print_type(out, qualified(out->arena, syntax->type, printer->keyspace));
		put_operands(printer, node, ")", "");
		break;
	case AST_EXPR_ARITHMETIC:
		put_node(printer, &node->operands[0]);
		buffer_printf(out, " %c ", syntax->symbol);
		put_node(printer, &node->operands[1]);
		break;
	case AST_EXPR_COLUMN:
		buffer_put_string(out, syntax->name.name);
		break;
	case AST_EXPR_FIELD:
		put_operands(printer, node, "", ".");
		buffer_put_string(out, syntax->name.name);
		break;
	case AST_EXPR_ELEMENT:
	case AST_EXPR_SLICE:
		put_selection(printer, node);
		break;
	default:
		put_operands(printer, node, brackets[syntax->kind][0], brackets[syntax->kind][1]);
	}
}

struct slice
node_name(struct compiler *compiler, const struct node *node)
{
	struct printer printer = {buffer_in(compiler->arena), compiler->keyspace};
	put_node(&printer, node);
	struct buffer *out = &printer.out;
	if (out->len > TEXT_MAX_BYTES)
		out->len = utf8_prefix(buffer_slice(out), TEXT_MAX_BYTES).len;
	return slice_of(buffer_string(out), out->len);
}

const char *
node_text(struct compiler *compiler, const struct node *node)
{
	return (const char *)node_name(compiler, node).ptr;
}
