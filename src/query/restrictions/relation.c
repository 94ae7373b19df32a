#include "query/restrictions/relation.h"

#include "cluster/cluster.h"
#include "cql/print.h"
#include "query/functions/token.h"
#include "query/restrictions/advice.h"
#include "query/restrictions/operator.h"
#include "types/type_name.h"

struct relation_planner {
	struct planner *planner;
	struct arena *arena;
	const struct table *table;
	const struct ast_relation *relation;
	struct restriction *restriction;
	struct column_spec receiver; /* Of one whole operand. */
};

static struct error *
plan_tuple_operand(struct relation_planner *self, const struct ast_expr *expr,
		   struct operand *operand)
{
	if (expr->kind == AST_EXPR_MARKER)
		return term_compile(self->planner, expr, &self->receiver, &operand->tuple);
	if (expr->operands.count != operand->width)
		return error_invalid(
			self->arena, "Expected %u elements in value tuple, but got %zu: %s",
			operand->width, expr->operands.count, cql_expr_text(self->arena, expr));
	operand->terms = arena_array(self->arena, const struct expr *, operand->width);
	for (size_t i = 0; i < operand->width; i++) {
		struct column_spec receiver =
			receiver_column(self->table, &self->restriction->column[i]);
		TRY(term_compile(self->planner, expr->operands.items[i], &receiver,
				 &operand->terms[i]));
	}
	return NULL;
}

static struct error *
plan_operand(struct relation_planner *self, const struct ast_expr *expr, struct operand *operand)
{
	if (self->restriction->on_tuple) {
		*operand = (struct operand){.width = self->restriction->width};
		return plan_tuple_operand(self, expr, operand);
	}
	*operand = (struct operand){1, arena_new(self->arena, const struct expr *)};
	return term_compile(self->planner, expr, &self->receiver, operand->terms);
}

static struct error *
add_operand(struct relation_planner *self, const struct ast_expr *expr)
{
	struct operand operand;
	TRY(plan_operand(self, expr, &operand));
	vec_push(self->arena, &self->restriction->operands, operand);
	return NULL;
}

static struct error *
plan_in(struct relation_planner *self)
{
	const struct ast_relation *relation = self->relation;
	struct restriction *restriction = self->restriction;
	restriction->kind = relation->in_values.count == 1 ? RESTRICTION_EQ : RESTRICTION_IN;
	vec_for_each(value, &relation->in_values)
		TRY(add_operand(self, *value));
	if (relation->value == NULL)
		return NULL;
	struct column_spec list = receiver_in_list(self->arena, self->receiver);
	if (restriction->on_tuple)
		list.name = arena_printf(self->arena, "in%s", self->receiver.name);
	return term_compile(self->planner, relation->value, &list, &restriction->list);
}

static struct error *
plan_comparison(struct relation_planner *self)
{
	enum ast_operator op = self->relation->op;
	struct restriction *restriction = self->restriction;
	if (op == AST_OP_IN)
		return plan_in(self);
	if (!operator_is_slice(op)) {
		restriction->kind = RESTRICTION_EQ;
		return add_operand(self, self->relation->value);
	}
	restriction->kind = RESTRICTION_SLICE;
	struct slice_bound *bound =
		op == AST_OP_GT || op == AST_OP_GE ? &restriction->lower : &restriction->upper;
	bound->inclusive = op == AST_OP_GE || op == AST_OP_LE;
	return plan_operand(self, self->relation->value, &bound->operand);
}

static struct error *
plan_element_test(struct relation_planner *self, const struct ast_expr *key,
		  const struct ast_expr *value)
{
	struct element_test test = {0};
	if (key != NULL) {
		struct column_spec receiver = receiver_key(self->arena, self->receiver);
		TRY(term_compile(self->planner, key, &receiver, &test.key));
	}
	if (value != NULL) {
		struct column_spec receiver = receiver_value(self->arena, self->receiver);
		TRY(term_compile(self->planner, value, &receiver, &test.value));
	}
	self->restriction->kind = RESTRICTION_CONTAINS;
	vec_push(self->arena, &self->restriction->tests, test);
	return NULL;
}

static struct error *
check_map_entry(struct arena *arena, const struct column *column, enum ast_operator op)
{
	if (column->type->kind == TYPE_LIST)
		return error_invalid(arena,
				     "Indexes on list entries (%s[index] = value) are not "
				     "currently supported.",
				     column->name);
	if (column->type->kind != TYPE_MAP)
		return error_invalid(arena, "Column %s cannot be used as a map", column->name);
	if (column->type->frozen)
		return error_invalid(arena,
				     "Map-entry equality predicates on frozen map column %s are "
				     "not supported",
				     column->name);
	if (op != AST_OP_EQ)
		return error_invalid(arena, "Only EQ relations are supported on map entries");
	return NULL;
}

static struct error *
plan_column(struct relation_planner *self)
{
	const struct ast_relation *relation = self->relation;
	struct arena *arena = self->arena;
	const struct column *column;
	TRY(planner_column(self->planner, self->table, relation->target.column, &column));
	self->restriction->column = column;
	self->restriction->width = 1;
	self->receiver = receiver_column(self->table, column);

	const struct type *type = column->type;
	if (operator_is_slice(relation->op) && type_contains(type, TYPE_DURATION))
		return error_invalid(arena, "Slice restrictions are not supported on %s",
				     type->kind == TYPE_DURATION ? "duration columns"
								 : duration_holders(type));
	TRY(operator_check_contains(arena, relation->op, self->receiver));
	if (relation->target.kind == AST_TARGET_ELEMENT) {
		TRY(check_map_entry(arena, column, relation->op));
		return plan_element_test(self, relation->target.element, relation->value);
	}
	if (relation->op == AST_OP_CONTAINS)
		return plan_element_test(self, NULL, relation->value);
	if (relation->op == AST_OP_CONTAINS_KEY)
		return plan_element_test(self, relation->value, NULL);

	if (type->kind == TYPE_UDT && !type->frozen)
		return error_invalid(arena,
				     "Non-frozen UDT column '%s' (%s) cannot be restricted by any "
				     "relation",
				     column->name, type_name(arena, type));
	if (type_is_multi_cell(type))
		return error_invalid(arena,
				     "Collection column '%s' (%s) cannot be restricted by a '%s' "
				     "relation",
				     column->name, type_name(arena, type),
				     cql_operator_text(relation->op));
	return plan_comparison(self);
}

static struct column_spec
tuple_receiver(struct arena *arena, const struct table *table, const struct column *first,
	       size_t count)
{
	const struct type **types = arena_array(arena, const struct type *, count);
	for (size_t i = 0; i < count; i++)
		types[i] = first[i].type;
	return receiver_named(table,
			      arena_printf(arena, "(%s)", column_names(arena, first, count, ",")),
			      type_tuple(arena, types, count));
}

static struct error *
plan_tuple(struct relation_planner *self)
{
	struct arena *arena = self->arena;
	struct restriction *restriction = self->restriction;
	vec_for_each(name, &self->relation->target.columns) {
		const struct column *column;
		TRY(planner_column(self->planner, self->table, *name, &column));
		if (column->kind != COLUMN_CLUSTERING)
			return error_invalid(arena,
					     "Multi-column relations can only be applied to "
					     "clustering columns but was applied to: %s",
					     column->name);
		if (restriction->column == NULL)
			restriction->column = column;
		uint32_t offset = column->index - restriction->column->index;
		if (offset < restriction->width)
			return error_invalid(
				arena, "Column \"%s\" appeared twice in a relation: %s",
				column->name, cql_relation_text(arena, self->relation));
		if (offset != restriction->width++)
			return error_invalid(arena,
					     "Clustering columns must appear in the PRIMARY KEY "
					     "order in multi-column relations: %s",
					     cql_relation_text(arena, self->relation));
	}
	restriction->on_tuple = true;
	self->receiver =
		tuple_receiver(arena, self->table, restriction->column, restriction->width);
	return plan_comparison(self);
}

static struct error *
check_token_arguments(struct relation_planner *self)
{
	struct arena *arena = self->arena;
	const struct table *table = self->table;
	const ast_names *names = &self->relation->target.columns;
	bool *seen = arena_array(arena, bool, table->column_count);
	bool in_order = true, repeats = false;
	size_t key_columns = 0;
	for (size_t i = 0; i < names->count; i++) {
		const struct column *column;
		TRY(planner_column(self->planner, table, names->items[i], &column));
		in_order &= column->index == i;
		repeats |= seen[column->index];
		key_columns += !seen[column->index] && column->kind == COLUMN_PARTITION_KEY;
		seen[column->index] = true;
	}
	if (key_columns < table->partition_key_count)
		return error_invalid(arena, "The token() function must be applied to all partition "
					    "key components or none of them");
	if (repeats)
		return error_invalid(
			arena, "The token() function contains duplicate partition key components");
	if (key_columns < names->count)
		return error_invalid(
			arena, "The token() function must contains only partition key components");
	if (!in_order)
		return error_invalid(
			arena,
			"The token function arguments must be in the partition key order: %s",
			column_names(arena, table->columns, key_columns, ", "));
	return NULL;
}

static struct error *
plan_token(struct relation_planner *self)
{
	TRY(check_token_arguments(self));
	self->restriction->column = self->table->columns;
	self->restriction->width = self->table->partition_key_count;
	const struct type *type = token_type(self->planner->service->cluster->partitioner);
	self->receiver = receiver_named(self->table, "partition key token", type);
	return plan_comparison(self);
}

struct error *
relation_plan(struct planner *planner, const struct table *table,
	      const struct ast_relation *relation, struct restriction **restriction)
{
	struct arena *arena = planner->arena;
	if (relation->target.kind == AST_TARGET_BRANCHES)
		return error_invalid(arena, "OR is only supported in a SELECT from a table with "
					    "indexes: index the columns USING 'sai', use IN for "
					    "one column, or run a statement for each case");
	if (relation->op == AST_OP_MATCH)
		return error_invalid(arena,
				     "The : operator is only supported in a SELECT, on a text "
				     "column that is indexed USING 'sai'. %s is not valid.",
				     cql_relation_text(arena, relation));
	if (relation->op == AST_OP_IS_NOT_NULL)
		return error_invalid(arena, "Unsupported restriction: %s",
				     cql_relation_text(arena, relation));
	if (relation->op == AST_OP_NE)
		return error_invalid(arena,
				     "Unsupported \"!=\" relation: %s. Only a SELECT from a table "
				     "with indexes takes one",
				     cql_relation_text(arena, relation));

	*restriction = arena_new(arena, struct restriction);
	struct relation_planner self = {planner, arena, table, relation, *restriction};
	switch (relation->target.kind) {
	case AST_TARGET_INDEX:
		if (table_index_named(table, relation->target.index.name) != NULL)
			return error_invalid(arena, "Index %s does not support custom expressions",
					     relation->target.index.name);
		return error_invalid(arena,
				     "Invalid index expression, index %s not found for %s.%s",
				     relation->target.index.name, table->keyspace, table->name);
	case AST_TARGET_TOKEN:
		TRY(plan_token(&self));
		break;
	case AST_TARGET_TUPLE:
		TRY(plan_tuple(&self));
		break;
	default:
		TRY(plan_column(&self));
	}
	if (relation->op == AST_OP_LIKE)
		return error_invalid(arena,
				     "LIKE restriction is only supported on properly indexed "
				     "columns. %s is not valid. It needs a SELECT, and a text "
				     "column that is indexed USING 'sai'",
				     cql_relation_text(arena, relation));
	return NULL;
}

static const char *
shared_columns(struct arena *arena, const struct restriction *a, const struct restriction *b,
	       bool on_token)
{
	const struct column *first = MAX(a->column, b->column);
	const struct column *end = MIN(a->column + a->width, b->column + b->width);
	return column_names(arena, first, (size_t)(end - first), on_token ? ", " : " ,");
}

static struct error *
merge_bound(struct arena *arena, struct slice_bound *bound, struct slice_bound other,
	    const char *side, const char *columns)
{
	if (other.operand.width == 0)
		return NULL;
	if (bound->operand.width > 0)
		return error_invalid(arena,
				     "More than one restriction was found for the %s bound on %s",
				     side, columns);
	*bound = other;
	return NULL;
}

struct error *
restriction_merge(struct arena *arena, struct restriction *earlier, const struct restriction *later,
		  bool on_token)
{
	const char *columns = shared_columns(arena, earlier, later, on_token);
	if (earlier->kind == RESTRICTION_EQ || earlier->kind == RESTRICTION_IN)
		return error_invalid(
			arena,
			"%s cannot be restricted by more than one relation if it includes %s",
			columns, earlier->kind == RESTRICTION_EQ ? "an Equal" : "a IN");
	if (earlier->kind == RESTRICTION_CONTAINS) {
		if (later->kind != RESTRICTION_CONTAINS)
			return error_invalid(arena,
					     "Collection column %s can only be restricted by "
					     "CONTAINS, CONTAINS KEY, or map-entry equality",
					     columns);
		vec_push(arena, &earlier->tests, later->tests.items[0]);
		return NULL;
	}

	if (later->kind != RESTRICTION_SLICE)
		return error_invalid(arena,
				     "%s \"%s\" cannot be restricted by both an equality and an "
				     "inequality relation",
				     on_token ? "Columns" : "Column", columns);
	if (earlier->column != later->column)
		return error_invalid(arena,
				     "Column \"%s\" cannot be restricted by two inequalities not "
				     "starting with the same column",
				     MAX(earlier->column, later->column)->name);
	TRY(merge_bound(arena, &earlier->lower, later->lower, "start", columns));
	TRY(merge_bound(arena, &earlier->upper, later->upper, "end", columns));
	earlier->width = MAX(earlier->width, later->width);
	earlier->on_tuple |= later->on_tuple;
	return NULL;
}
