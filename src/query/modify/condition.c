#include "query/modify/condition.h"

#include "cql/print.h"
#include "query/restrictions/operator.h"
#include "types/composite.h"

static struct error *
plan_element(struct planner *planner, const struct ast_expr *element, struct column_spec *target,
	     struct condition *condition)
{
	struct arena *arena = planner->arena;
	enum type_kind kind = target->type->kind;
	if (kind != TYPE_LIST && kind != TYPE_MAP)
		return error_invalid(arena, "Invalid element access syntax for %s column %s",
				     kind == TYPE_SET ? "set" : "non-collection", target->name);
	struct column_spec key =
		kind == TYPE_LIST ? receiver_index(arena, *target) : receiver_key(arena, *target);
	*target = receiver_value(arena, *target);
	return term_compile(planner, element, &key, &condition->element);
}

static struct error *
plan_field(struct arena *arena, const char *field, struct column_spec *target,
	   struct condition *condition)
{
	if (target->type->kind == TYPE_UDT)
		condition->field = type_field_index(target->type, field);
	if (condition->field < 0)
		return error_invalid(arena, "Unknown field %s for column %s", field, target->name);
	*target = receiver_field(arena, *target, (size_t)condition->field);
	return NULL;
}

static struct error *
add_operand(struct planner *planner, const struct ast_expr *syntax, struct column_spec receiver,
	    struct condition *condition)
{
	const struct expr *operand;
	TRY(term_compile(planner, syntax, &receiver, &operand));
	vec_push(planner->arena, &condition->operands, operand);
	return NULL;
}

static struct error *
plan_operands(struct planner *planner, const struct ast_relation *relation,
	      struct column_spec target, struct condition *condition)
{
	struct arena *arena = planner->arena;
	enum ast_operator op = relation->op;
	if (operator_is_slice(op) && target.type->kind == TYPE_DURATION)
		return error_invalid(arena,
				     "Slice conditions ( %s ) are not supported on durations",
				     cql_operator_text(op));
	if (operator_is_slice(op) && type_contains(target.type, TYPE_DURATION))
		return error_invalid(arena, "Slice conditions are not supported on %s",
				     duration_holders(target.type));
	TRY(operator_check_contains(arena, op, target));

	if (op == AST_OP_CONTAINS)
		target = receiver_value(arena, target);
	if (op == AST_OP_CONTAINS_KEY)
		target = receiver_key(arena, target);
	if (op != AST_OP_IN)
		return add_operand(planner, relation->value, target, condition);
	vec_for_each(value, &relation->in_values)
		TRY(add_operand(planner, *value, target, condition));
	if (relation->value == NULL)
		return NULL;
	struct column_spec list = receiver_in_list(arena, target);
	return term_compile(planner, relation->value, &list, &condition->list);
}

struct error *
condition_plan(struct planner *planner, const struct table *table,
	       const struct ast_relation *relation, struct condition *condition)
{
	struct arena *arena = planner->arena;
	const struct column *column;
	TRY(planner_column(planner, table, relation->target.column, &column));
	if (column->type->kind == TYPE_COUNTER)
		return error_invalid(arena, "Conditions on counters are not supported");

	*condition = (struct condition){.column = column, .op = relation->op, .field = -1};
	struct column_spec target = receiver_column(table, column);
	if (relation->target.kind == AST_TARGET_ELEMENT)
		TRY(plan_element(planner, relation->target.element, &target, condition));
	if (relation->target.kind == AST_TARGET_FIELD)
		TRY(plan_field(arena, relation->target.field, &target, condition));
	condition->type = target.type;
	TRY(plan_operands(planner, relation, target, condition));
	if (column->kind <= COLUMN_CLUSTERING)
		return error_invalid(arena, "PRIMARY KEY column '%s' cannot have IF conditions",
				     column->name);
	return NULL;
}

static struct error *
unset_in_condition(struct arena *arena)
{
	return error_invalid(arena, "Invalid 'unset' value in condition");
}

static struct error *
bind_element(const struct condition *condition, const struct expr_context *context,
	     struct slice *element)
{
	bool is_list = condition->column->type->kind == TYPE_LIST;
	TRY(expr_evaluate(condition->element, context, element));
	if (value_is_unset(*element))
		return unset_in_condition(context->arena);
	if (slice_is_null(*element) || (is_list && element->len == 0))
		return error_invalid(context->arena, "Invalid null value for %s element access",
				     is_list ? "list" : "map");
	if (is_list && value_as_integer(*element) < 0)
		return error_invalid(context->arena, "Invalid negative list index %d",
				     (int)value_as_integer(*element));
	return NULL;
}

/* A multi-cell collection with no elements is stored as null, so it is compared as null. */
static struct error *
add_bound_operand(struct arena *arena, struct bound_condition *bound, struct slice operand)
{
	const struct condition *condition = bound->condition;
	const struct type *type = condition->type;
	enum ast_operator op = condition->op;
	if (value_is_unset(operand))
		return op == AST_OP_IN ? NULL : unset_in_condition(arena);
	bool takes_null = op == AST_OP_EQ || op == AST_OP_NE || op == AST_OP_IN;
	if (slice_is_null(operand) && !takes_null)
		return error_invalid(arena, "Invalid comparison with null for operator \"%s\"",
				     cql_operator_text(op));

	if (type_is_collection(type) && !type->frozen && op <= AST_OP_IN &&
	    composite_iterate(type, operand).count == 0) {
		if (!takes_null)
			return error_invalid(
				arena, "Invalid comparison with an empty %s for operator \"%s\"",
				type->kind == TYPE_LIST	 ? "list"
				: type->kind == TYPE_SET ? "set"
							 : "map",
				cql_operator_text(op));
		operand = SLICE_NULL;
	}
	vec_push(arena, &bound->operands, operand);
	return NULL;
}

struct error *
condition_bind(const struct condition *condition, const struct expr_context *context,
	       struct bound_condition *bound)
{
	*bound = (struct bound_condition){.condition = condition};
	if (condition->element != NULL)
		TRY(bind_element(condition, context, &bound->element));
	struct slice value;
	vec_for_each(operand, &condition->operands) {
		TRY(expr_evaluate(*operand, context, &value));
		TRY(add_bound_operand(context->arena, bound, value));
	}
	if (condition->list == NULL)
		return NULL;

	TRY(expr_evaluate(condition->list, context, &value));
	if (value_is_unset(value))
		return unset_in_condition(context->arena);
	if (slice_is_null(value))
		return error_invalid(context->arena, "Invalid null list in IN condition");
	struct composite_iterator items = composite_iterate(condition->list->type, value);
	/* As in Cassandra, an empty number or the like in this list is null. */
	bool keeps_empty = type_is_text(condition->type) || condition->type->kind == TYPE_BLOB;
	while (composite_next(&items, &value))
		TRY(add_bound_operand(context->arena, bound,
				      value.len > 0 || keeps_empty ? value : SLICE_NULL));
	return NULL;
}

static struct slice
compared_part(const struct bound_condition *bound, struct collection_search *column)
{
	if (slice_is_null(column->value))
		return SLICE_NULL;
	if (bound->condition->field >= 0)
		return composite_item(column->type, column->value, (size_t)bound->condition->field);
	return column->type->kind == TYPE_MAP
		       ? collection_search_key(column, bound->element)
		       : collection_search_index(column, (size_t)value_as_integer(bound->element));
}

bool
condition_holds(const struct bound_condition *bound, struct collection_search *column)
{
	const struct condition *condition = bound->condition;
	struct collection_search part = {column->arena, condition->type}, *compared = column;
	if (condition->field >= 0 || condition->element != NULL) {
		part.value = compared_part(bound, column);
		compared = &part;
	}
	vec_for_each(operand, &bound->operands) {
		bool holds;
		if (slice_is_null(compared->value) && slice_is_null(*operand))
			holds = condition->op != AST_OP_NE;
		else if (slice_is_null(compared->value) || slice_is_null(*operand))
			holds = condition->op == AST_OP_NE;
		else
			holds = operator_holds(condition->op, compared, *operand);
		if (holds)
			return true;
	}
	return false;
}
