/* infer.c: the parameter types of a generic function, from its arguments. */
#include "query/expr/node.h"
#include "types/type_name.h"

static const struct {
	const char *name;	 /* In the function's signature. */
	const char *requirement; /* In the complaint about an argument. */
} rule_texts[] = {
	[PARAMETER_ANY] = {"any"},
	[PARAMETER_ANY_OR_RECEIVER] = {"any"},
	[PARAMETER_LIKE_FIRST] = {"any"},
	[PARAMETER_INT] = {"int", "an argument of type int"},
	[PARAMETER_TEXT] = {"text", "an argument of type text"},
	[PARAMETER_COLLECTION] = {"collection", "a collection argument"},
	[PARAMETER_SET_OR_LIST] = {"numeric_set_or_list", "a set or list argument"},
	[PARAMETER_NUMBERS] = {"numeric_set_or_list", "a numeric set/list argument"},
	[PARAMETER_MAP] = {"map", "a map argument"},
	[PARAMETER_FLOAT_VECTOR] = {"vector<float, n>", "a float vector argument"},
};

static const char *
generic_signature(struct arena *arena, const struct function *function)
{
	struct buffer out = buffer_in(arena);
	buffer_printf(&out, "system.%s(", function->name);
	for (size_t i = 0; i < function->parameter_count; i++) {
		bool optional = (function->flags & FUNCTION_LAST_OPTIONAL) &&
				i + 1 == function->parameter_count;
		buffer_printf(&out, optional ? "%s[%s]" : "%s%s", i > 0 ? ", " : "",
			      rule_texts[function->rules[i]].name);
	}
	buffer_put_u8(&out, ')');
	return buffer_string(&out);
}

static bool
rule_allows(enum parameter_rule rule, const struct type *type)
{
	bool is_sequence = type->kind == TYPE_LIST || type->kind == TYPE_SET;
	switch (rule) {
	case PARAMETER_INT:
		return type->kind == TYPE_INT;
	case PARAMETER_TEXT:
		return type_is_text(type);
	case PARAMETER_COLLECTION:
		return type_is_collection(type);
	case PARAMETER_SET_OR_LIST:
		return is_sequence;
	case PARAMETER_NUMBERS:
		return is_sequence && type_is_number(type->parameters[0]);
	case PARAMETER_MAP:
		return type->kind == TYPE_MAP;
	case PARAMETER_FLOAT_VECTOR:
		return type_is_float_vector(type);
	default:
		return true;
	}
}

/* What one argument says by itself, or NULL. */
static const struct type *
suggested_type(struct compiler *compiler, struct node *argument, enum parameter_rule rule,
	       const struct type *receiver)
{
	if (rule == PARAMETER_FLOAT_VECTOR && argument->syntax->kind == AST_EXPR_LIST &&
	    argument->count > 0)
		return type_vector(compiler->arena, type_native(TYPE_FLOAT), argument->count);
	const struct type *type = node_natural_type(compiler, argument);
	if (type != NULL)
		return type;
	if (rule == PARAMETER_INT || rule == PARAMETER_TEXT)
		return type_native(rule == PARAMETER_INT ? TYPE_INT : TYPE_TEXT);
	return rule == PARAMETER_ANY_OR_RECEIVER ? receiver : NULL;
}

struct error *
infer_parameters(struct compiler *compiler, struct node *node, const struct type *receiver,
		 struct function *function)
{
	struct arena *arena = compiler->arena;
	size_t count = node->count;
	bool last_optional = function->flags & FUNCTION_LAST_OPTIONAL;
	if (count > function->parameter_count || count + last_optional < function->parameter_count)
		return error_invalid(arena, "Invalid number of arguments for function %s",
				     generic_signature(arena, function));

	const struct type **types = arena_array(&compiler->scratch, const struct type *, count);
	for (size_t i = 0; i < count; i++)
		types[i] =
			suggested_type(compiler, &node->operands[i], function->rules[i], receiver);
	for (size_t i = 0; i < count; i++) {
		enum parameter_rule rule = function->rules[i];
		if (rule == PARAMETER_LIKE_FIRST)
			types[i] = types[0];
		if (rule == PARAMETER_FLOAT_VECTOR && types[i] == NULL)
			types[i] = types[count - 1 - i];
		if (types[i] == NULL)
			return error_invalid(arena,
					     "Cannot infer type of argument %s in call to function "
					     "%s: use type casts to disambiguate",
					     node_text(compiler, &node->operands[i]),
					     generic_signature(arena, function));
		if (!rule_allows(rule, types[i]))
			return error_invalid(
				arena,
				"Function system.%s requires %s, but found argument %s of type %s",
				function->name, rule_texts[rule].requirement,
				node_text(compiler, &node->operands[i]),
				type_name(arena, types[i]));
	}
	function->parameters = types;
	function->parameter_count = count;
	return NULL;
}
