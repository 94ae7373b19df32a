/* plan.c: checking an INSERT, UPDATE or DELETE, in Cassandra's order. */
#include "query/modify/insert_json.h"
#include "query/modify/modify.h"
#include "query/system/system_tables.h"
#include "schema/compact.h"

static struct error *
plan_using(struct planner *planner, struct modify *modify, const struct ast_using *using)
{
	struct column_spec timestamp =
		receiver_named(modify->table, "[timestamp]", type_native(TYPE_BIGINT));
	struct column_spec ttl = receiver_named(modify->table, "[ttl]", type_native(TYPE_INT));
	if (using->timestamp != NULL)
		TRY(term_compile(planner, using->timestamp, &timestamp, &modify->timestamp));
	return using->ttl ? term_compile(planner, using->ttl, &ttl, &modify->ttl) : NULL;
}

static struct error *
plan_precondition(struct planner *planner, struct modify *modify, const struct ast_statement *ast)
{
	modify->precondition = ast->if_exists		      ? PRECONDITION_EXISTS
			       : ast->if_not_exists	      ? PRECONDITION_NOT_EXISTS
			       : ast->modify.conditions.count ? PRECONDITION_COLUMNS
							      : PRECONDITION_NONE;
	if (modify->precondition != PRECONDITION_NONE && modify->timestamp != NULL)
		return error_invalid(planner->arena,
				     "Cannot provide custom timestamp for conditional updates");
	vec_for_each(relation, &ast->modify.conditions) {
		struct condition condition;
		TRY(condition_plan(planner, modify->table, relation, &condition));
		vec_push(planner->arena, &modify->conditions, condition);
	}
	return NULL;
}

static void
add_operation(struct arena *arena, struct modify *modify, struct operation operation)
{
	modify->needs_stored_rows |= operation_needs_stored_row(&operation);
	modify->adds_to_list |= operation.column->type->kind == TYPE_LIST;
	bool grows = operation.kind == OPERATION_ADD_ELEMENTS ||
		     operation.kind == OPERATION_PREPEND ||
		     (operation.kind == OPERATION_SET_ENTRY && modify->kind != AST_DELETE);
	modify->grows_rows |= grows && operation.column->kind != COLUMN_STATIC;
	modify->grows_static_row |= grows && operation.column->kind == COLUMN_STATIC;
	vec_push(arena,
		 operation.column->kind == COLUMN_STATIC ? &modify->static_operations
							 : &modify->row_operations,
		 operation);
}

static struct error *
add_assignment(struct planner *planner, struct modify *modify, const struct column *column,
	       const struct ast_assignment *assignment)
{
	struct operation operation;
	TRY(operation_plan_assignment(planner, modify->table, column, assignment,
				      modify->precondition != PRECONDITION_NONE, &operation));
	add_operation(planner->arena, modify, operation);
	return NULL;
}

static bool
changes_regular_columns(const struct modify *modify)
{
	return modify->row_operations.count > 0 ||
	       (modify->kind == AST_DELETE && modify->static_operations.count == 0);
}

static bool
has_condition_on(const struct modify *modify, enum column_kind kind)
{
	vec_for_each(condition, &modify->conditions)
		if (condition->column->kind == kind)
			return true;
	return false;
}

static struct error *
plan_where(struct planner *planner, struct modify *modify, const ast_relations *where,
	   bool inserts_row)
{
	struct restriction_rules rules = {
		.statement = modify->kind,
		.only_static_columns = !inserts_row && modify->static_operations.count > 0 &&
				       !changes_regular_columns(modify) &&
				       !has_condition_on(modify, COLUMN_REGULAR),
	};
	modify->target = rules.only_static_columns ? TARGET_NO_ROW : TARGET_ROWS;
	return restrictions_plan(planner, modify->table, where, rules, &modify->restrictions);
}

/* A row of a compact table lives only by its one cell, which is hidden if it can hold nothing. */
static void
plan_liveness(struct arena *arena, struct modify *modify)
{
	const struct table *table = modify->table;
	modify->marks_row_live = !table->is_compact;
	if (!table->is_compact || modify->target == TARGET_NO_ROW ||
	    modify->row_operations.count > 0)
		return;
	const struct column *value = &table->columns[table->column_count - 1];
	if (!table_hides_column(table, value))
		modify->late_fault =
			arena_printf(arena, "Column %s is mandatory for this COMPACT STORAGE table",
				     value->name);
	else
		add_operation(arena, modify,
			      (struct operation){
				      OPERATION_SET_CELL, value,
				      .value = expr_constant(arena, value->type, SLICE_EMPTY)});
}

static struct error *
plan_values(struct planner *planner, struct modify *modify, const struct ast_modify *ast)
{
	struct arena *arena = planner->arena;
	if (ast->columns.count != ast->values.count)
		return error_invalid(arena,
				     "Unmatched column names/values: %zu names and %zu values",
				     ast->columns.count, ast->values.count);
	bool *seen = arena_array(arena, bool, modify->table->column_count);
	bool has_clustering = false;
	ast_relations where = {0};
	for (size_t i = 0; i < ast->columns.count; i++) {
		const struct column *column;
		TRY(planner_column(planner, modify->table, ast->columns.items[i], &column));
		if (seen[column->index])
			return error_invalid(arena, "The column names contains duplicates: %s",
					     column->name);
		seen[column->index] = true;
		has_clustering |= column->kind == COLUMN_CLUSTERING;

		struct ast_target target = {AST_TARGET_COLUMN, column->name};
		struct ast_expr *value = ast->values.items[i];
		if (column->kind <= COLUMN_CLUSTERING)
			vec_push(arena, &where, (struct ast_relation){target, AST_OP_EQ, value});
		else
			TRY(add_assignment(
				planner, modify, column,
				&(struct ast_assignment){target, AST_ASSIGN_SET, value}));
	}
	TRY(plan_where(planner, modify, &where, has_clustering));
	plan_liveness(arena, modify);
	return NULL;
}

/* As an INSERT of every column from markers of its own, which the document fills. */
static struct error *
plan_json(struct planner *planner, struct modify *modify, const struct ast_modify *ast)
{
	struct arena *arena = planner->arena;
	const struct table *table = modify->table;
	struct column_spec receiver = receiver_named(table, "[json]", type_native(TYPE_TEXT));
	TRY(term_compile(planner, ast->json, &receiver, &modify->json));
	modify->json_default_unset = ast->default_unset;
	struct slice *checked;
	if (modify->json->kind == EXPR_CONSTANT)
		TRY(row_from_json(arena, table, modify->json->value, false, &checked));

	struct ast_modify all = {0};
	for (uint32_t i = 0; i < table->column_count; i++) {
		if (table_hides_column(table, &table->columns[i]))
			continue;
		struct ast_expr *marker = arena_new(arena, struct ast_expr);
		*marker = (struct ast_expr){.kind = AST_EXPR_MARKER, .marker_index = i};
		vec_push(arena, &all.columns, table->columns[i].name);
		vec_push(arena, &all.values, marker);
	}
	struct planner apart = {
		.arena = arena,
		.service = planner->service,
		.schema = planner->schema,
		.variables = arena_array(arena, struct column_spec, table->column_count),
		.variable_count = table->column_count,
	};
	vec_push(arena, &apart.uses, table);
	return plan_values(&apart, modify, &all);
}

static struct error *
plan_insert(struct planner *planner, struct modify *modify, const struct ast_modify *ast)
{
	if (modify->table->is_counter)
		return error_invalid(planner->arena, "INSERT statements are not allowed on counter "
						     "tables, use UPDATE instead");
	return ast->json ? plan_json(planner, modify, ast) : plan_values(planner, modify, ast);
}

static struct error *
plan_update(struct planner *planner, struct modify *modify, const struct ast_modify *ast)
{
	vec_for_each(assignment, &ast->assignments) {
		const struct column *column;
		TRY(planner_column(planner, modify->table, assignment->target.column, &column));
		if (column->kind <= COLUMN_CLUSTERING)
			return error_invalid(planner->arena,
					     "PRIMARY KEY part %s found in SET part", column->name);
		TRY(add_assignment(planner, modify, column, assignment));
	}
	return plan_where(planner, modify, &ast->where, false);
}

static struct error *
check_partial_key_deletion(struct arena *arena, const struct modify *modify)
{
	bool changes_rows = changes_regular_columns(modify);
	if (modify->precondition != PRECONDITION_NONE &&
	    (changes_rows || has_condition_on(modify, COLUMN_REGULAR)))
		return error_invalid(arena,
				     "DELETE statements must restrict all PRIMARY KEY columns with "
				     "equality relations in order to %s non static columns",
				     changes_rows ? "delete" : "use IF condition on");
	return NULL;
}

static struct error *
plan_delete(struct planner *planner, struct modify *modify, const struct ast_modify *ast)
{
	vec_for_each(target, &ast->deletions) {
		const struct column *column;
		TRY(planner_column(planner, modify->table, target->column, &column));
		if (column->kind <= COLUMN_CLUSTERING)
			return error_invalid(planner->arena,
					     "Invalid identifier %s for deletion (should not be a "
					     "PRIMARY KEY part)",
					     column->name);
		struct operation operation;
		TRY(operation_plan_deletion(planner, modify->table, column, target, &operation));
		add_operation(planner->arena, modify, operation);
	}
	TRY(plan_where(planner, modify, &ast->where, false));

	const struct restrictions *restrictions = &modify->restrictions;
	bool names_rows = restrictions_name_rows(restrictions);
	if (!names_rows)
		TRY(check_partial_key_deletion(planner->arena, modify));
	if (!names_rows && modify->row_operations.count > 0) {
		modify->target = TARGET_RANGES;
		modify->late_fault = "Range deletions are not supported for specific columns";
	}
	if (ast->deletions.count > 0)
		return NULL;
	if (restrictions->restricted_clustering_count == 0)
		modify->target = TARGET_PARTITION;
	else
		modify->target = names_rows ? TARGET_WHOLE_ROWS : TARGET_RANGES;
	return NULL;
}

static struct error *
check_counter_use(struct arena *arena, const struct modify *modify)
{
	if (modify->precondition != PRECONDITION_NONE)
		return error_invalid(arena,
				     "Conditional updates are not supported on counter tables");
	if (modify->timestamp != NULL || modify->ttl != NULL)
		return error_invalid(arena, "Cannot provide custom %s for counter updates",
				     modify->timestamp ? "timestamp" : "TTL");
	return NULL;
}

static int
compare_operations(const void *a, const void *b)
{
	const struct operation *left = a, *right = b;
	return left->column != right->column ? COMPARE(left->column->id, right->column->id)
					     : COMPARE(left->place, right->place);
}

/* So that cells are made in the order in which a row stores them. */
static void
sort_operations(operation_list *operations)
{
	for (size_t i = 0; i < operations->count; i++)
		operations->items[i].place = (uint32_t)i;
	if (operations->count > 1)
		qsort(operations->items, operations->count, sizeof(*operations->items),
		      compare_operations);
}

struct error *
modify_plan(struct planner *planner, const struct ast_statement *ast, struct statement **statement)
{
	struct modify *modify = arena_new(planner->arena, struct modify);
	modify->statement.execute = modify_execute;
	modify->kind = ast->kind;
	TRY(planner_table(planner, ast->name.keyspace, ast->name.name, &modify->table));
	if (modify->table->is_system && keyspace_is_virtual(modify->table->keyspace))
		return error_invalid(planner->arena, "Modification is not supported by table %s.%s",
				     modify->table->keyspace, modify->table->name);
	if (modify->table->is_system)
		return error_new(planner->arena, ERROR_UNAUTHORIZED,
				 "%s keyspace is not user-modifiable.", modify->table->keyspace);
	if (modify->table->view != NULL)
		return error_invalid(planner->arena, "Cannot directly modify a materialized view");
	TRY(plan_using(planner, modify, &ast->modify.using));
	TRY(plan_precondition(planner, modify, ast));
	TRY(ast->kind == AST_INSERT   ? plan_insert(planner, modify, &ast->modify)
	    : ast->kind == AST_UPDATE ? plan_update(planner, modify, &ast->modify)
				      : plan_delete(planner, modify, &ast->modify));
	if (modify->table->is_counter)
		TRY(check_counter_use(planner->arena, modify));
	sort_operations(&modify->row_operations);
	sort_operations(&modify->static_operations);
	*statement = &modify->statement;
	return NULL;
}
