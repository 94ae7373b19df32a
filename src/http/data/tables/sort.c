#include "http/data/tables/sort.h"

#include "http/data/tables/columns.h"
#include "http/data/tables/values.h"
#include "row/search/predicate.h"

static struct error *
read_ranking(struct data_call *call, const struct column *column, const struct json *member,
	     struct table_sort *sort)
{
	struct arena *arena = call->arena;
	bool is_vector = type_is_float_vector(column->type);
	if (!is_vector && !(type_is_text(column->type) && member->kind == JSON_STRING))
		return data_error(arena, DATA_SORT_CLAUSE_INVALID, "The sort on %s must be 1 or -1",
				  column_quoted(arena, column));
	TRY(row_value_require(arena, column->name, column->type, member, DATA_SORT_CLAUSE_INVALID,
			      &sort->argument));
	if (is_vector ? column_vector_metric(call->table, column) == NULL
		      : !column_has_text_index(call->table, column))
		return data_error(arena, DATA_SORT_CLAUSE_PATH_UNINDEXED,
				  "This sort needs a %s index on %s", is_vector ? "vector" : "text",
				  column_quoted(arena, column));
	sort->method = is_vector ? SORT_BY_VECTOR : SORT_BY_WORDS;
	return NULL;
}

/* Whether the rows of one partition come in this order, or in its reverse. */
static bool
follows_clustering(const struct table *table, const struct row_filter_plan *filter,
		   const struct table_sort *sort)
{
	const struct sort_key *first = sort->keys.items;
	bool is_reversed = first->descending != first->column->descending;
	uint32_t next = 0;
	vec_for_each(key, &sort->keys) {
		while (next < table->column_count && filter->is_fixed[next])
			next++;
		if (key->column->kind != COLUMN_CLUSTERING || key->column->index != next++ ||
		    (key->descending != key->column->descending) != is_reversed)
			return false;
	}
	return true;
}

static enum sort_method
choose_method(const struct table *table, const struct row_filter_plan *filter,
	      const struct table_sort *sort)
{
	if (sort->keys.count == 0)
		return SORT_NONE;
	if (follows_clustering(table, filter, sort))
		return SORT_BY_CLUSTERING;
	/* CQL would take a clustering column of several named partitions for a sort by key. */
	const struct column *column = sort->keys.items->column;
	if (sort->keys.count == 1 &&
	    (column->kind != COLUMN_CLUSTERING || filter->by_key.count == 0) &&
	    term_source_choose(table, column, PART_WHOLE, false).index != NULL)
		return SORT_BY_INDEX;
	return SORT_IN_MEMORY;
}

struct error *
table_sort_read(struct data_call *call, const struct row_filter_plan *filter,
		struct table_sort *sort)
{
	struct arena *arena = call->arena;
	const struct json *json = &(struct json){JSON_OBJECT};
	*sort = (struct table_sort){0};
	TRY(data_get(arena, call->arguments, "sort", JSON_OBJECT, &json));
	json_for_each(member, json) {
		const struct column *column;
		bool descending;
		TRY(column_named(call, member->key, &column));
		if (!json_to_direction(member, &descending)) {
			TRY(read_ranking(call, column, member, sort));
			vec_push(arena, &sort->keys, {column});
			return json->count == 1 ? NULL
						: data_error(arena, DATA_SORT_CLAUSE_INVALID,
							     "A sort by a vector or by words takes "
							     "no other column");
		}
		if (type_is_multi_cell(column->type) || column->type->kind == TYPE_VECTOR ||
		    type_contains(column->type, TYPE_DURATION))
			return data_error(arena, DATA_SORT_CLAUSE_INVALID,
					  "The values of %s have no order",
					  column_quoted(arena, column));
		if (!filter->is_fixed[column->index])
			vec_push(arena, &sort->keys, {column, descending});
	}
	sort->method = choose_method(call->table, filter, sort);
	return NULL;
}

void
table_sort_apply(const struct table_sort *sort, struct data_statement *statement)
{
	if (sort->method == SORT_IN_MEMORY)
		return;
	vec_for_each(key, &sort->keys) {
		struct ast_ordering ordering = {key->column->name, key->descending};
		if (sort->method == SORT_BY_VECTOR)
			ordering.nearest_to = data_bind(statement, sort->argument);
		if (sort->method == SORT_BY_WORDS)
			ordering.relevant_to = data_bind(statement, sort->argument);
		vec_push(statement->call->arena, &statement->syntax.select.order_by, ordering);
	}
}
