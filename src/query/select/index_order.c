#include "query/select/index_order.h"

#include "query/restrictions/filter.h"
#include "row/search/bm25.h"
#include "row/search/nearest.h"

bool
select_needs_index_order(const struct ast_select *ast)
{
	vec_for_each(written, &ast->order_by)
		if (written->element != NULL || written->relevant_to != NULL ||
		    written->nearest_to != NULL)
			return true;
	return false;
}

static struct term_source
source_of(const struct table *table, const struct column *column,
	  const struct ast_ordering *written)
{
	return term_source_choose(table, column, written->element ? PART_ENTRIES : PART_WHOLE,
				  written->relevant_to != NULL);
}

bool
select_has_index_order(const struct select *select, const struct ast_select *ast)
{
	const struct ast_ordering *written = ast->order_by.items;
	const struct column *column = table_column(select->table, written->column);
	return source_of(select->table, column, written).index != NULL;
}

static struct error *
check_clauses(struct arena *arena, const struct ast_select *ast)
{
	if (ast->order_by.count > 1)
		return error_invalid(arena, "ORDER BY through an index takes one column; rows that "
					    "tie come in the order of their keys");
	if (ast->distinct || ast->group_by.count > 0 || ast->per_partition_limit != NULL)
		return error_invalid(arena,
				     "ORDER BY through an index mixes the rows of partitions, so "
				     "it cannot go with DISTINCT, GROUP BY or PER PARTITION LIMIT");
	return NULL;
}

static struct error *
check_ranking(struct arena *arena, const struct ast_ordering *written, struct term_source source)
{
	if (written->element != NULL || source.index == NULL || !index_is_tokenized(source.index))
		return error_invalid(arena,
				     "BM25 ordering on column %s requires an index with an "
				     "index_analyzer that splits it into words",
				     source.column->name);
	if (source.column->kind != COLUMN_REGULAR)
		return error_invalid(arena, "BM25 ordering is only supported on regular columns");
	return written->descending
		       ? error_invalid(arena,
				       "BM25 ordering gives the best rows first, and takes no DESC")
		       : NULL;
}

static struct error *
check_nearest(struct arena *arena, const struct ast_ordering *written, struct term_source source)
{
	const struct type *type = source.column->type;
	if (written->element != NULL || type->kind != TYPE_VECTOR ||
	    type->parameters[0]->kind != TYPE_FLOAT)
		return error_invalid(arena,
				     "ANN ordering is only supported on float vector indexes");
	if (source.index == NULL)
		return error_invalid(arena,
				     "ANN ordering by vector requires the column to be indexed");
	return written->descending
		       ? error_invalid(arena, "Descending ANN ordering is not supported")
		       : NULL;
}

struct error *
select_plan_index_order(struct planner *planner, struct select *select,
			const struct ast_select *ast)
{
	struct arena *arena = planner->arena;
	const struct ast_ordering *written = ast->order_by.items;
	const struct column *column;
	TRY(check_clauses(arena, ast));
	TRY(planner_column(planner, select->table, written->column, &column));
	struct term_source source = source_of(select->table, column, written);
	struct column_spec receiver = receiver_column(select->table, column);
	select->searches = true;
	select->ordering = (struct ordering){ORDER_BY_TERM, source, written->descending};
	if (written->nearest_to != NULL) {
		source.index = nearest_index_of(select->table, column);
		TRY(check_nearest(arena, written, source));
		select->ordering = (struct ordering){ORDER_BY_ANN, source};
		return term_compile(planner, written->nearest_to, &receiver,
				    &select->ordering_term);
	}
	if (written->relevant_to != NULL) {
		TRY(check_ranking(arena, written, source));
		select->ordering.kind = ORDER_BY_BM25;
		return term_compile(planner, written->relevant_to, &receiver,
				    &select->ordering_term);
	}
	if (written->element == NULL)
		return NULL;
	if (source.index == NULL)
		return error_invalid(arena,
				     "ORDER BY %s[key] requires a map with an index on ENTRIES(%s)",
				     column->name, column->name);
	receiver = receiver_key(arena, receiver);
	return term_compile(planner, written->element, &receiver, &select->ordering_term);
}

/* The limit has been checked. That of an aggregate does not count rows. */
static struct error *
bind_nearest(const struct select *select, const struct expr_context *context, struct slice vector,
	     struct ordering *ordering)
{
	struct slice limit = SLICE_NULL;
	if (select->limit != NULL && select->grouping.kind == GROUPING_NONE)
		TRY(expr_evaluate(select->limit, context, &limit));
	uint32_t depth = limit.len == sizeof(depth) ? load_be32(limit.ptr) : READ_NO_LIMIT;
	return nearest_ordering(context->arena, select->table, ordering->source.index, vector,
				depth, ordering);
}

struct error *
select_bind_index_order(const struct select *select, const struct expr_context *context,
			struct ordering *ordering)
{
	*ordering = select->ordering;
	ordering->argument = SLICE_EMPTY;
	if (select->ordering_term == NULL)
		return NULL;
	struct slice value;
	TRY(expr_evaluate(select->ordering_term, context, &value));
	TRY(filter_check_is_given(context->arena, ordering->source.column, "ORDER BY value",
				  value));
	if (ordering->kind == ORDER_BY_ANN)
		return bind_nearest(select, context, value, ordering);
	if (ordering->kind == ORDER_BY_BM25)
		return bm25_argument(context->arena, &ordering->source, value, &ordering->argument);
	ordering->argument = term_source_scope(context->arena, &ordering->source, value);
	return NULL;
}
