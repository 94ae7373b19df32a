#include "query/expr/type_syntax.h"

#include "cql/foreign_types.h"
#include "cql/print.h"
#include "types/type_name.h"

struct scope {
	struct arena *arena;
	const struct schema *schema;
	const char *keyspace;
	uint64_t nodes; /* Copied from UDTs so far. */
};

static struct error *resolve(struct scope *scope, const struct ast_type *syntax, bool frozen,
			     const struct type **type);

static struct error *
too_large(struct arena *arena)
{
	return error_invalid(arena,
			     "A type may nest at most %d deep and hold at most %d other types",
			     TYPE_DEPTH_MAX, TYPE_NODES_MAX);
}

static struct error *
resolve_udt(struct scope *scope, struct ast_name name, const struct type **type)
{
	if (name.keyspace != NULL && strcmp(name.keyspace, scope->keyspace) != 0)
		return error_invalid(
			scope->arena,
			"Statement on keyspace %s cannot refer to a user type in keyspace %s; user "
			"types can only be used in the keyspace they are defined in",
			scope->keyspace, name.keyspace);
	const struct type *udt = schema_type(scope->schema, scope->keyspace, name.name);
	if (udt == NULL) {
		const char *hint = cql_foreign_type_hint(name.name);
		return error_invalid(scope->arena, "Unknown type %s.%s%s%s", scope->keyspace,
				     name.name, hint ? ". " : "", hint ? hint : "");
	}
	scope->nodes += udt->nodes;
	if (scope->nodes > TYPE_NODES_MAX)
		return too_large(scope->arena);
	*type = type_copy(scope->arena, udt);
	return NULL;
}

/* What is wrong with @parameter, the one at @index of the collection @syntax; else NULL. */
static const char *
collection_fault(const struct ast_type *syntax, size_t index, const struct type *parameter)
{
	if (type_is_multi_cell(parameter))
		return parameter->kind == TYPE_UDT
			       ? "Non-frozen UDTs are not allowed inside collections"
			       : "Non-frozen collections are not allowed inside collections";
	if (parameter->kind == TYPE_COUNTER)
		return "Counters are not allowed inside collections";
	if (parameter->kind == TYPE_DURATION && syntax->kind == AST_TYPE_SET)
		return "Durations are not allowed inside sets";
	if (parameter->kind == TYPE_DURATION && syntax->kind == AST_TYPE_MAP && index == 0)
		return "Durations are not allowed as map keys";
	return NULL;
}

static struct error *
check_parameter(struct arena *arena, const struct ast_type *syntax, bool frozen, size_t index,
		const struct type *parameter)
{
	if (syntax->kind == AST_TYPE_TUPLE || syntax->kind == AST_TYPE_VECTOR) {
		if (parameter->kind != TYPE_COUNTER)
			return NULL;
		return error_invalid(arena, "Counters are not allowed inside %s",
				     syntax->kind == AST_TYPE_TUPLE ? "tuples" : "vectors");
	}
	const char *fault = collection_fault(syntax, index, parameter);
	return fault ? error_invalid(arena, frozen ? "%s: frozen<%s>" : "%s: %s", fault,
				     cql_type_text(arena, syntax))
		     : NULL;
}

static struct error *
resolve_composite(struct scope *scope, const struct ast_type *syntax, bool frozen,
		  const struct type **type)
{
	struct arena *arena = scope->arena;
	size_t count = syntax->parameters.count;
	frozen = syntax->kind == AST_TYPE_TUPLE || (frozen && syntax->kind != AST_TYPE_VECTOR);
	const struct type **parameters = arena_array(arena, const struct type *, count);
	for (size_t i = 0; i < count; i++) {
		TRY(resolve(scope, syntax->parameters.items[i], frozen, &parameters[i]));
		TRY(check_parameter(arena, syntax, frozen, i, parameters[i]));
	}
	if (syntax->kind == AST_TYPE_LIST)
		*type = type_list(arena, parameters[0], frozen);
	else if (syntax->kind == AST_TYPE_SET)
		*type = type_set(arena, parameters[0], frozen);
	else if (syntax->kind == AST_TYPE_MAP)
		*type = type_map(arena, parameters[0], parameters[1], frozen);
	else if (syntax->kind == AST_TYPE_TUPLE)
		*type = type_tuple(arena, parameters, count);
	else if (syntax->dimension > 0)
		*type = type_vector(arena, parameters[0], (size_t)syntax->dimension);
	else
		return error_invalid(arena, "vectors may only have positive dimensions; given %d",
				     syntax->dimension);
	return NULL;
}

static struct error *
resolve(struct scope *scope, const struct ast_type *syntax, bool frozen, const struct type **type)
{
	switch (syntax->kind) {
	case AST_TYPE_NATIVE:
		*type = type_native_named(syntax->name.name);
		ASSERT(*type != NULL);
		return NULL;
	case AST_TYPE_FROZEN:
		return resolve(scope, syntax->parameters.items[0], true, type);
	case AST_TYPE_USER:
		TRY(resolve_udt(scope, syntax->name, type));
		break;
	case AST_TYPE_CUSTOM:
		TRY(type_parse_class_name(scope->arena, slice_of_string(syntax->name.name), type));
		if (type_contains(*type, TYPE_UDT))
			return error_invalid(
				scope->arena,
				"A custom type cannot define a user type; use CREATE TYPE");
		break;
	default:
		return resolve_composite(scope, syntax, frozen, type);
	}
	if (frozen)
		*type = type_freeze(scope->arena, *type);
	return NULL;
}

struct error *
type_from_syntax(struct arena *arena, const struct schema *schema, const char *keyspace,
		 const struct ast_type *syntax, const struct type **type)
{
	TRY(resolve(&(struct scope){arena, schema, keyspace, 0}, syntax, false, type));
	return type_is_within_limits(*type) ? NULL : too_large(arena);
}
