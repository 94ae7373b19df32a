/* annotate.c: what an expression names, and the type that it has or suggests by itself. */
#include "query/expr/node.h"
#include "query/expr/type_syntax.h"
#include "schema/compact.h"
#include "types/number.h"
#include "types/scanner.h"
#include "types/type_name.h"

struct error *
undefined_column(struct compiler *compiler, const char *name)
{
	struct arena *arena = compiler->arena;
	bool is_table = strcmp(name, compiler->table_name) == 0;
	return error_invalid(arena, "Undefined column name %s in table %s.%s%s",
			     identifier_quote(arena, name),
			     identifier_quote(arena, compiler->keyspace),
			     identifier_quote(arena, compiler->table_name),
			     is_table ? ". Name a column without its table" : "");
}

struct error *
untyped_selector(struct compiler *compiler, const struct node *node)
{
	return error_invalid(compiler->arena,
			     "Cannot infer type for term %s in selection clause (try using a cast "
			     "to force a type)",
			     node_text(compiler, node));
}

typedef const struct type *typing(struct compiler *compiler, struct node *node);

static const struct type *
own_type(struct compiler *compiler, struct node *node)
{
	(void)compiler;
	return node->type;
}

/* The type that takes every @step-th operand from @first on that has one; else NULL. */
static const struct type *
common_type(struct compiler *compiler, struct node *node, typing *type_of, size_t first,
	    size_t step)
{
	const struct type *widest = NULL;
	for (size_t i = first; i < node->count; i += step) {
		const struct type *type = type_of(compiler, &node->operands[i]);
		if (type != NULL && (widest == NULL || type_fit(type, widest) == FIT_NONE))
			widest = type;
	}
	for (size_t i = first; i < node->count; i += step) {
		const struct type *type = type_of(compiler, &node->operands[i]);
		if (type != NULL && type_fit(type, widest) == FIT_NONE)
			return NULL;
	}
	return widest;
}

static const struct type *
tuple_type(struct compiler *compiler, struct node *node, typing *type_of)
{
	const struct type **fields =
		arena_array(&compiler->scratch, const struct type *, node->count);
	for (size_t i = 0; i < node->count; i++) {
		fields[i] = type_of(compiler, &node->operands[i]);
		if (fields[i] == NULL)
			return NULL;
	}
	return type_tuple(compiler->arena, fields, node->count);
}

/* As in Cassandra, a selector's map and parentheses have none. */
static const struct type *
literal_type(struct compiler *compiler, struct node *node, typing *type_of)
{
	enum ast_expr_kind kind = node->syntax->kind;
	if (kind == AST_EXPR_TUPLE)
		return node->count == 1 ? NULL : tuple_type(compiler, node, type_of);
	if (kind == AST_EXPR_MAP && !node->in_selector) {
		const struct type *key = common_type(compiler, node, type_of, 0, 2);
		const struct type *value = common_type(compiler, node, type_of, 1, 2);
		return key && value ? type_map(compiler->arena, key, value, false) : NULL;
	}
	if (kind != AST_EXPR_LIST && kind != AST_EXPR_SET)
		return NULL;
	const struct type *element = common_type(compiler, node, type_of, 0, 1);
	if (element == NULL)
		return NULL;
	return (kind == AST_EXPR_LIST ? type_list : type_set)(compiler->arena, element, false);
}

static bool
double_keeps(struct arena *arena, const struct ast_expr *constant)
{
	SCOPED(decimal_clear) struct decimal written = decimal_of_integer(0);
	SCOPED(decimal_clear) struct decimal kept = decimal_of_integer(0);
	if (!decimal_parse(constant->text, &written))
		return true;
	struct buffer text = buffer_in(arena);
	real_put_text(&text, strtod((const char *)constant->text.ptr, NULL), false);
	return decimal_parse(buffer_slice(&text), &kept) && decimal_compare(&written, &kept) == 0;
}

static enum type_kind
constant_kind(struct arena *arena, const struct ast_expr *constant)
{
	int64_t integer;
	switch (constant->constant) {
	case AST_CONSTANT_STRING:
		return value_validate(arena, type_native(TYPE_ASCII), constant->text) ? TYPE_TEXT
										      : TYPE_ASCII;
	case AST_CONSTANT_INTEGER:
		if (!text_to_integer(constant->text, &integer))
			return TYPE_VARINT;
		return integer == (int32_t)integer ? TYPE_INT : TYPE_BIGINT;
	case AST_CONSTANT_FLOAT:
		return double_keeps(arena, constant) ? TYPE_DOUBLE : TYPE_DECIMAL;
	case AST_CONSTANT_BOOLEAN:
		return TYPE_BOOLEAN;
	case AST_CONSTANT_UUID:
		return constant->text.ptr[strlen("xxxxxxxx-xxxx-")] == '1' ? TYPE_TIMEUUID
									   : TYPE_UUID;
	case AST_CONSTANT_HEX:
		return TYPE_BLOB;
	default:
		return TYPE_DURATION;
	}
}

const struct type *
node_natural_type(struct compiler *compiler, struct node *node)
{
	if (node->type != NULL || node->has_natural_type)
		return node->type ? node->type : node->natural_type;
	node->has_natural_type = true;
	if (node->syntax->kind == AST_EXPR_CONSTANT) {
		node->natural_type = type_native(constant_kind(&compiler->scratch, node->syntax));
	} else if (node_is_call(node)) {
		const struct function *function = node_try_resolve(compiler, node, NULL);
		node->natural_type = function ? function->result : NULL;
	} else {
		node->natural_type = literal_type(compiler, node, node_natural_type);
	}
	return node->natural_type;
}

static struct error *
type_field(struct compiler *compiler, struct node *node)
{
	struct node *owner = &node->operands[0];
	if (owner->syntax->kind == AST_EXPR_TUPLE && owner->count == 1)
		owner->type = owner->operands[0].type;
	const struct type *type = owner->type;
	struct arena *arena = compiler->arena;
	if (type == NULL || type->kind != TYPE_UDT)
		return error_invalid(
			arena, "Invalid field selection: %s of type %s is not a user type",
			node_text(compiler, owner), type ? type_name(arena, type) : "unknown");
	int index = type_field_index(type, node->syntax->name.name);
	if (index < 0)
		return error_invalid(arena, "%s of type %s has no field %s",
				     node_text(compiler, owner), type_name(arena, type),
				     node->syntax->name.name);
	node->type = type->parameters[index];
	return NULL;
}

static struct error *
type_elements(struct compiler *compiler, struct node *node)
{
	bool is_slice = node->syntax->kind == AST_EXPR_SLICE;
	const struct node *owner = &node->operands[0];
	const struct type *type = owner->type;
	if (type == NULL || !type_is_collection(type))
		return error_invalid(compiler->arena,
				     "Invalid %s selection: %s %s type %s is not a collection",
				     is_slice ? "slice" : "element", node_text(compiler, owner),
				     is_slice ? "of" : "is of",
				     type ? type_name(compiler->arena, type) : "unknown");
	if (type->kind == TYPE_LIST)
		return error_invalid(
			compiler->arena,
			"%s selection is only allowed on sets and maps, but %s is a list",
			is_slice ? "Slice" : "Element", node_text(compiler, owner));
	node->type = is_slice ? type : type->parameters[type->parameter_count - 1];
	return NULL;
}

static struct error *
type_cell_time(struct compiler *compiler, struct node *node)
{
	const struct node *part = &node->operands[0];
	while (part->column == NULL)
		part = &part->operands[0];
	node->column = part->column;
	enum ast_expr_kind kind = node->syntax->kind;
	if (column_is_key(node->column))
		return error_invalid(compiler->arena,
				     "Cannot use selection function %s on PRIMARY KEY part %s",
				     kind == AST_EXPR_TTL	  ? "ttl"
				     : kind == AST_EXPR_WRITETIME ? "writetime"
								  : "maxwritetime",
				     node->column->name);
	node->type = type_native(kind == AST_EXPR_TTL ? TYPE_INT : TYPE_BIGINT);
	if (kind != AST_EXPR_MAXWRITETIME && type_is_multi_cell(node->operands[0].type))
		node->type = type_list(compiler->arena, node->type, false);
	return NULL;
}

/* A selector's function does not depend on what is expected. A cast to the same type has none. */
static struct error *
type_call(struct compiler *compiler, struct node *node)
{
	bool is_cast = node->syntax->kind == AST_EXPR_CAST;
	if (is_cast && node->operands[0].type == NULL)
		return untyped_selector(compiler, &node->operands[0]);
	if (is_cast && node->operands[0].type == node->written_type) {
		node->type = node->written_type;
		return NULL;
	}
	TRY(node_resolve(compiler, node, NULL, &node->function));
	node->type = node->function->result;
	return NULL;
}

static struct error *
type_selector(struct compiler *compiler, struct node *node)
{
	switch (node->syntax->kind) {
	case AST_EXPR_COLUMN:
		node->column = table_visible_column(compiler->table, node->syntax->name.name);
		if (node->column == NULL)
			return undefined_column(compiler, node->syntax->name.name);
		node->type = node->column->type;
		return NULL;
	case AST_EXPR_TYPE_HINT:
		node->type = type_freeze(compiler->arena, node->written_type);
		return NULL;
	case AST_EXPR_FIELD:
		return type_field(compiler, node);
	case AST_EXPR_ELEMENT:
	case AST_EXPR_SLICE:
		return type_elements(compiler, node);
	case AST_EXPR_WRITETIME:
	case AST_EXPR_MAXWRITETIME:
	case AST_EXPR_TTL:
		return type_cell_time(compiler, node);
	default:
		if (node_is_call(node))
			return type_call(compiler, node);
		node->type = literal_type(compiler, node, own_type);
		return NULL;
	}
}

/* Only the expected type tells whether a key is a field's name or a column. */
static void
annotate_key(struct compiler *compiler, const struct ast_expr *syntax, bool in_selector,
	     struct node *node)
{
	*node = (struct node){.syntax = syntax, .in_selector = in_selector};
	node->column =
		in_selector ? table_visible_column(compiler->table, syntax->name.name) : NULL;
	node->type = node->column ? node->column->type : NULL;
}

struct error *
node_annotate(struct compiler *compiler, const struct ast_expr *syntax, bool in_selector,
	      struct node *node)
{
	*node = (struct node){
		.syntax = syntax, .count = syntax->operands.count, .in_selector = in_selector};
	if (node->count > 0) {
		TRY(compiler_check_memory(compiler, node->count * sizeof(struct node)));
		node->operands = arena_array(&compiler->scratch, struct node, node->count);
	}
	bool has_keys = syntax->kind == AST_EXPR_ELEMENT || syntax->kind == AST_EXPR_SLICE;
	for (size_t i = 0; i < node->count; i++) {
		const struct ast_expr *operand = syntax->operands.items[i];
		if (syntax->kind == AST_EXPR_USER_TYPE && i % 2 == 0)
			annotate_key(compiler, operand, in_selector, &node->operands[i]);
		else if (operand != NULL)
			TRY(node_annotate(compiler, operand, in_selector && !(has_keys && i > 0),
					  &node->operands[i]));
	}
	if (syntax->type != NULL)
		TRY(type_from_syntax(compiler->arena, compiler->planner->schema, compiler->keyspace,
				     syntax->type, &node->written_type));
	if (in_selector)
		return type_selector(compiler, node);
	if (syntax->kind == AST_EXPR_TYPE_HINT)
		node->type = node->written_type;
	return NULL;
}
