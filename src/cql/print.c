#include "cql/print.h"

#include "cql/keywords.h"
#include "cql/lexer.h"
#include "types/type_name.h"

/** @special lists the words that need quotes in this place though CQL does not reserve them. */
static void
print_qualified(struct buffer *out, struct ast_name name, const char *special)
{
	if (name.keyspace) {
		identifier_put(out, name.keyspace);
		buffer_put_u8(out, '.');
	}
	if (word_is_among(name.name, special))
		buffer_printf(out, "\"%s\"", name.name);
	else
		identifier_put(out, name.name);
}

void
cql_print_type(struct buffer *out, const struct ast_type *type)
{
	static const char *const openers[] = {
		[AST_TYPE_LIST] = "list<",     [AST_TYPE_SET] = "set<",
		[AST_TYPE_MAP] = "map<",       [AST_TYPE_TUPLE] = "tuple<",
		[AST_TYPE_VECTOR] = "vector<", [AST_TYPE_FROZEN] = "frozen<",
	};
	if (type->kind == AST_TYPE_NATIVE) {
		buffer_put_string(out, type->name.name);
	} else if (type->kind == AST_TYPE_USER) {
		print_qualified(out, type->name, KEYWORDS_NO_TYPE " " KEYWORDS_FUTURE_TYPES);
	} else if (type->kind == AST_TYPE_CUSTOM) {
		string_literal_put(out, slice_of_string(type->name.name));
	} else {
		for (size_t i = 0; i < type->parameters.count; i++) {
			buffer_put_string(out, i ? ", " : openers[type->kind]);
			cql_print_type(out, type->parameters.items[i]);
		}
		if (type->kind == AST_TYPE_VECTOR)
			buffer_printf(out, ", %d", type->dimension);
		buffer_put_u8(out, '>');
	}
}

static void
print_list(struct buffer *out, const char *opener, const ast_exprs *items, const char *closer)
{
	buffer_put_string(out, opener);
	for (size_t i = 0; i < items->count; i++) {
		buffer_put_string(out, i ? ", " : "");
		cql_print_expr(out, items->items[i]);
	}
	buffer_put_string(out, closer);
}

static void
print_pairs(struct buffer *out, const ast_exprs *items)
{
	for (size_t i = 0; i < items->count; i++) {
		buffer_put_string(out, i == 0 ? "{" : i % 2 ? ": " : ", ");
		cql_print_expr(out, items->items[i]);
	}
	buffer_put_u8(out, '}');
}

static void
print_call(struct buffer *out, const struct ast_expr *call)
{
	if (call->name.keyspace == NULL && strcmp(call->name.name, "token") == 0)
		buffer_put_string(out, "token");
	else
		print_qualified(out, call->name, KEYWORDS_NO_FUNCTION);
	print_list(out, "(", &call->operands, ")");
}

static void
print_subscript(struct buffer *out, const ast_exprs *operands)
{
	for (size_t i = 0; i < operands->count; i++) {
		buffer_put_string(out, i == 0 ? "" : i == 1 ? "[" : "..");
		if (operands->items[i])
			cql_print_expr(out, operands->items[i]);
	}
	buffer_put_u8(out, ']');
}

static void
print_negation(struct buffer *out, const struct ast_expr *operand)
{
	/* Without a space the sign would join a number or begin a comment. */
	bool spaced = operand->kind == AST_EXPR_CONSTANT || operand->kind == AST_EXPR_NEGATE;
	buffer_put_string(out, spaced ? "- " : "-");
	cql_print_expr(out, operand);
}

void
cql_print_expr(struct buffer *out, const struct ast_expr *expr)
{
	static const char *const brackets[][2] = {
		[AST_EXPR_NULL] = {"NULL", ""},
		[AST_EXPR_LIST] = {"[", "]"},
		[AST_EXPR_SET] = {"{", "}"},
		[AST_EXPR_TUPLE] = {"(", ")"},
		[AST_EXPR_COUNT_ROWS] = {"count(*)", ""},
		[AST_EXPR_WRITETIME] = {"writetime(", ")"},
		[AST_EXPR_MAXWRITETIME] = {"maxwritetime(", ")"},
		[AST_EXPR_TTL] = {"ttl(", ")"},
	};
	const ast_exprs *operands = &expr->operands;
	switch (expr->kind) {
	case AST_EXPR_CONSTANT:
		if (expr->constant == AST_CONSTANT_STRING)
			string_literal_put(out, expr->text);
		else
			buffer_put(out, expr->text);
		break;
	case AST_EXPR_MARKER:
		buffer_put_u8(out, expr->name.name ? ':' : '?');
		if (expr->name.name)
			identifier_put(out, expr->name.name);
		break;
	case AST_EXPR_MAP:
	case AST_EXPR_USER_TYPE:
		print_pairs(out, operands);
		break;
	case AST_EXPR_CALL:
		print_call(out, expr);
		break;
	case AST_EXPR_CAST:
		print_list(out, "CAST(", operands, " AS ");
		cql_print_type(out, expr->type);
		buffer_put_u8(out, ')');
		break;
	case AST_EXPR_TYPE_HINT:
		buffer_put_u8(out, '(');
		cql_print_type(out, expr->type);
		print_list(out, ")", operands, "");
		break;
	case AST_EXPR_NEGATE:
		print_negation(out, operands->items[0]);
		break;
	case AST_EXPR_ARITHMETIC:
		cql_print_expr(out, operands->items[0]);
		buffer_printf(out, " %c ", expr->symbol);
		cql_print_expr(out, operands->items[1]);
		break;
	case AST_EXPR_COLUMN:
		identifier_put(out, expr->name.name);
		break;
	case AST_EXPR_FIELD:
		print_list(out, "", operands, ".");
		identifier_put(out, expr->name.name);
		break;
	case AST_EXPR_ELEMENT:
	case AST_EXPR_SLICE:
		print_subscript(out, operands);
		break;
	default:
		print_list(out, brackets[expr->kind][0], operands, brackets[expr->kind][1]);
	}
}

const char *
cql_type_text(struct arena *arena, const struct ast_type *type)
{
	struct buffer out = buffer_in(arena);
	cql_print_type(&out, type);
	return buffer_string(&out);
}

const char *
cql_expr_text(struct arena *arena, const struct ast_expr *expr)
{
	struct buffer out = buffer_in(arena);
	cql_print_expr(&out, expr);
	return buffer_string(&out);
}

const char *
cql_operator_text(enum ast_operator op)
{
	static const char *const texts[] = {
		[AST_OP_EQ] = "=",
		[AST_OP_NE] = "!=",
		[AST_OP_LT] = "<",
		[AST_OP_LE] = "<=",
		[AST_OP_GT] = ">",
		[AST_OP_GE] = ">=",
		[AST_OP_IN] = "IN",
		[AST_OP_CONTAINS] = "CONTAINS",
		[AST_OP_CONTAINS_KEY] = "CONTAINS KEY",
		[AST_OP_LIKE] = "LIKE",
		[AST_OP_MATCH] = ":",
		[AST_OP_IS_NOT_NULL] = "IS NOT NULL",
	};
	return texts[op];
}

static void
print_target(struct buffer *out, const struct ast_target *target)
{
	if (target->column == NULL) {
		buffer_put_string(out, target->kind == AST_TARGET_TOKEN ? "token" : "");
		for (size_t i = 0; i < target->columns.count; i++) {
			buffer_put_string(out, i ? ", " : "(");
			identifier_put(out, target->columns.items[i]);
		}
		buffer_put_u8(out, ')');
		return;
	}
	identifier_put(out, target->column);
	if (target->kind == AST_TARGET_FIELD) {
		buffer_put_u8(out, '.');
		identifier_put(out, target->field);
	} else if (target->kind == AST_TARGET_ELEMENT) {
		buffer_put_u8(out, '[');
		cql_print_expr(out, target->element);
		buffer_put_u8(out, ']');
	}
}

const char *
cql_relation_text(struct arena *arena, const struct ast_relation *relation)
{
	struct buffer out = buffer_in(arena);
	if (relation->target.kind == AST_TARGET_INDEX) {
		buffer_put_string(&out, "expr(");
		print_qualified(&out, relation->target.index, "");
		buffer_printf(&out, ", %s)", cql_expr_text(arena, relation->value));
		return buffer_string(&out);
	}
	print_target(&out, &relation->target);
	buffer_printf(&out, " %s", cql_operator_text(relation->op));
	if (relation->value)
		buffer_printf(&out, " %s", cql_expr_text(arena, relation->value));
	else if (relation->op == AST_OP_IN)
		print_list(&out, " (", &relation->in_values, ")");
	return buffer_string(&out);
}
