/* operation_plan.c: which operations a column's type allows. */
#include "cql/print.h"
#include "query/expr/selector.h"
#include "query/modify/operation.h"
#include "types/type_name.h"

struct operation_planner {
	struct planner *planner;
	struct arena *arena;
	const struct table *table;
	const struct ast_assignment *assignment;
	struct column_spec receiver;
	struct operation *operation;
};

static struct error *
refuse(const struct operation_planner *self, const char *kind_of_column)
{
	const struct ast_assignment *assignment = self->assignment;
	const char *name = self->receiver.name;
	const char *value = cql_expr_text(self->arena, assignment->value);
	const char *text;
	if (assignment->target.kind == AST_TARGET_ELEMENT)
		text = arena_printf(self->arena, "%s[%s] = %s", name,
				    cql_expr_text(self->arena, assignment->target.element), value);
	else if (assignment->target.kind == AST_TARGET_FIELD)
		text = arena_printf(self->arena, "%s.%s = %s", name, assignment->target.field,
				    value);
	else if (assignment->kind == AST_ASSIGN_PREPEND)
		text = arena_printf(self->arena, "%s = %s + %s", name, value, name);
	else
		text = arena_printf(self->arena, "%s = %s %c %s", name, name,
				    assignment->kind == AST_ASSIGN_ADD ? '+' : '-', value);
	return error_invalid(self->arena, "Invalid operation (%s) for %s %s", text, kind_of_column,
			     name);
}

static struct error *
plan_value(struct operation_planner *self, enum operation_kind kind, struct column_spec receiver)
{
	self->operation->kind = kind;
	return term_compile(self->planner, self->assignment->value, &receiver,
			    &self->operation->value);
}

static struct error *
plan_key(struct operation_planner *self, const struct ast_expr *key)
{
	enum type_kind kind = self->receiver.type->kind;
	struct column_spec receiver =
		kind == TYPE_LIST  ? receiver_index(self->arena, self->receiver)
		: kind == TYPE_MAP ? receiver_key(self->arena, self->receiver)
				   : receiver_value(self->arena, self->receiver);
	return term_compile(self->planner, key, &receiver, &self->operation->key);
}

static struct error *
find_field(struct operation_planner *self, const char *name)
{
	int field = type_field_index(self->receiver.type, name);
	if (field < 0)
		return error_invalid(self->arena, "UDT column %s does not have a field named %s",
				     self->receiver.name, name);
	self->operation->field = (uint32_t)field;
	return NULL;
}

static struct error *
plan_set(struct operation_planner *self)
{
	const struct type *type = self->receiver.type;
	TRY(plan_value(self, type_is_multi_cell(type) ? OPERATION_SET_ELEMENTS : OPERATION_SET_CELL,
		       self->receiver));
	if (type->kind == TYPE_COUNTER)
		return error_invalid(self->arena,
				     "Cannot set the value of counter column %s (counters can only "
				     "be incremented/decremented, not set)",
				     self->receiver.name);
	return NULL;
}

static struct error *
plan_set_element(struct operation_planner *self)
{
	const struct type *type = self->receiver.type;
	if (!type_is_collection(type))
		return refuse(self, "non collection column");
	if (type->frozen)
		return refuse(self, "frozen collection column");
	if (type->kind == TYPE_SET)
		return refuse(self, "set column");
	TRY(plan_key(self, self->assignment->target.element));
	return plan_value(self, type->kind == TYPE_LIST ? OPERATION_SET_INDEX : OPERATION_SET_ENTRY,
			  receiver_value(self->arena, self->receiver));
}

static struct error *
plan_set_field(struct operation_planner *self)
{
	const struct type *type = self->receiver.type;
	if (type->kind != TYPE_UDT)
		return refuse(self, "non-UDT column");
	if (type->frozen)
		return refuse(self, "frozen UDT column");
	TRY(find_field(self, self->assignment->target.field));
	return plan_value(self, OPERATION_SET_FIELD,
			  receiver_field(self->arena, self->receiver, self->operation->field));
}

static struct error *
plan_add_to_value(struct operation_planner *self)
{
	const struct type *type = self->receiver.type;
	if (!type_is_number(type) && !type_is_text(type))
		return refuse(self, "non-numeric and non-text type");
	TRY(plan_value(self, OPERATION_ADD_TO_VALUE, self->receiver));

	struct ast_expr column = {.kind = AST_EXPR_COLUMN, .name.name = self->receiver.name};
	struct ast_expr marker = {.kind = AST_EXPR_MARKER};
	struct ast_type hint = {AST_TYPE_NATIVE, {.name = type_name(self->arena, type)}};
	struct ast_expr addend = {.kind = AST_EXPR_TYPE_HINT, .type = &hint, .height = 1};
	vec_push(self->arena, &addend.operands, &marker);
	struct ast_expr sum = {.kind = AST_EXPR_ARITHMETIC, .symbol = '+', .height = 2};
	vec_push(self->arena, &sum.operands, &column);
	vec_push(self->arena, &sum.operands, &addend);
	struct planner apart = *self->planner;
	apart.variables = arena_new(self->arena, struct column_spec);
	apart.variable_count = 1;
	struct selectors selectors = selectors_of(&apart, self->table);
	return selector_compile(&apart, &selectors, &sum, type, &self->operation->sum);
}

static struct error *
plan_map_change(struct operation_planner *self, bool adds)
{
	struct column_spec receiver = self->receiver;
	if (!adds)
		receiver.type = type_set(self->arena, receiver.type->parameters[0], true);
	struct error *error =
		plan_value(self, adds ? OPERATION_ADD_ELEMENTS : OPERATION_REMOVE_KEYS, receiver);
	if (error == NULL)
		return NULL;
	return error_invalid(self->arena, "Value for a map %s, but was: '%s' (%s)",
			     adds ? "addition has to be a map" : "substraction has to be a set",
			     cql_expr_text(self->arena, self->assignment->value), error->message);
}

static struct error *
plan_add_or_subtract(struct operation_planner *self, bool is_conditional)
{
	const struct type *type = self->receiver.type;
	bool adds = self->assignment->kind == AST_ASSIGN_ADD;
	if (type->kind == TYPE_COUNTER)
		return plan_value(self, adds ? OPERATION_INCREMENT : OPERATION_DECREMENT,
				  self->receiver);
	if (adds && (type->kind == TYPE_TUPLE || type->kind == TYPE_UDT))
		return refuse(self, "tuple column");
	if (!type_is_collection(type))
		return adds && is_conditional ? plan_add_to_value(self)
					      : refuse(self, "non counter column");
	if (type->frozen)
		return refuse(self, "frozen collection column");
	if (type->kind == TYPE_MAP)
		return plan_map_change(self, adds);
	enum operation_kind removal =
		type->kind == TYPE_LIST ? OPERATION_REMOVE_FROM_LIST : OPERATION_REMOVE_KEYS;
	return plan_value(self, adds ? OPERATION_ADD_ELEMENTS : removal, self->receiver);
}

static struct error *
plan_prepend(struct operation_planner *self)
{
	TRY(plan_value(self, OPERATION_PREPEND, self->receiver));
	if (self->receiver.type->kind != TYPE_LIST)
		return refuse(self, "non list column");
	return self->receiver.type->frozen ? refuse(self, "frozen list column") : NULL;
}

struct error *
operation_plan_assignment(struct planner *planner, const struct table *table,
			  const struct column *column, const struct ast_assignment *assignment,
			  bool is_conditional, struct operation *operation)
{
	*operation = (struct operation){.column = column};
	struct operation_planner self = {
		planner,  planner->arena, table, assignment, receiver_column(table, column),
		operation};
	if (assignment->target.kind == AST_TARGET_ELEMENT)
		return plan_set_element(&self);
	if (assignment->target.kind == AST_TARGET_FIELD)
		return plan_set_field(&self);
	if (assignment->kind == AST_ASSIGN_SET)
		return plan_set(&self);
	if (assignment->kind == AST_ASSIGN_PREPEND)
		return plan_prepend(&self);
	return plan_add_or_subtract(&self, is_conditional);
}

struct error *
operation_plan_deletion(struct planner *planner, const struct table *table,
			const struct column *column, const struct ast_target *target,
			struct operation *operation)
{
	struct arena *arena = planner->arena;
	const struct type *type = column->type;
	*operation = (struct operation){
		.kind = type_is_multi_cell(type) ? OPERATION_DELETE_ELEMENTS : OPERATION_SET_CELL,
		.column = column,
		.value = expr_constant(arena, type, SLICE_NULL),
	};
	struct operation_planner self = {
		planner, arena, table, NULL, receiver_column(table, column), operation};
	if (target->kind == AST_TARGET_ELEMENT) {
		if (!type_is_collection(type) || type->frozen)
			return error_invalid(
				arena, "Invalid deletion operation for %s collection column %s",
				type_is_collection(type) ? "frozen" : "non", column->name);
		operation->kind =
			type->kind == TYPE_LIST ? OPERATION_DELETE_INDEX : OPERATION_SET_ENTRY;
		return plan_key(&self, target->element);
	}
	if (target->kind != AST_TARGET_FIELD)
		return NULL;
	if (type->kind != TYPE_UDT)
		return error_invalid(arena,
				     "Invalid field deletion operation for non-UDT column %s",
				     column->name);
	if (type->frozen)
		return error_invalid(arena, "Frozen UDT column %s does not support field deletions",
				     column->name);
	operation->kind = OPERATION_SET_FIELD;
	return find_field(&self, target->field);
}
