#include "query/restrictions/indexed.h"

#include "cql/print.h"
#include "query/restrictions/operator.h"
#include "query/restrictions/relation.h"

struct survey {
	struct planner *planner;
	const struct table *table;
	size_t tests;
	size_t indexed;
	/* Those that need no ALLOW FILTERING in any number, and those that need none alone. */
	size_t served;
	size_t served_alone;
	const struct table_index *plain; /* One that would serve, had it been declared as SAI. */
	bool tests_rows;
	bool is_negated;
};

static void
note_test(struct survey *survey, struct term_source source, bool is_equality)
{
	survey->tests++;
	survey->tests_rows |= !term_source_is_wide(&source);
	if (source.index == NULL)
		return;
	survey->indexed++;
	survey->served += source.index->dialect != DIALECT_PLAIN;
	survey->served_alone += is_equality;
	if (source.index->dialect == DIALECT_PLAIN)
		survey->plain = source.index;
}

static void
note_restriction(struct survey *survey, const struct restriction *restriction)
{
	const struct table *table = survey->table;
	const struct column *column = restriction->column;
	vec_for_each(test, &restriction->tests) {
		enum index_part part = !test->key    ? PART_VALUES
				       : test->value ? PART_ENTRIES
						     : PART_KEYS;
		note_test(survey, term_source_choose(table, column, part, false), true);
	}
	for (size_t i = 0; restriction->kind != RESTRICTION_CONTAINS && i < restriction->width; i++)
		note_test(survey, term_source_choose(table, &column[i], PART_WHOLE, false),
			  restriction->kind == RESTRICTION_EQ);
}

/* NULL unless it is a CLAUSE_TEST. What cannot be one gets its error from relation_plan(). */
static const struct column *
tested_column(const struct table *table, const struct ast_relation *relation)
{
	enum ast_target_kind kind = relation->target.kind;
	const struct column *column = kind == AST_TARGET_COLUMN || kind == AST_TARGET_ELEMENT
					      ? table_column(table, relation->target.column)
					      : NULL;
	if (column == NULL)
		return NULL;
	const struct type *type = column->type;
	if (kind == AST_TARGET_ELEMENT)
		return relation->op != AST_OP_EQ && type->kind == TYPE_MAP && !type->frozen &&
				       !type_contains(type, TYPE_DURATION)
			       ? column
			       : NULL;
	if (relation->op == AST_OP_NE)
		return type_is_multi_cell(type) ? NULL : column;
	if (relation->op != AST_OP_LIKE && relation->op != AST_OP_MATCH)
		return NULL;
	const struct table_index *index =
		term_source_choose(table, column, PART_WHOLE, relation->op == AST_OP_MATCH).index
			?: term_source_choose(table, column, PART_WHOLE, true).index;
	return type_is_text(type) && index != NULL && index->dialect != DIALECT_PLAIN ? column
										      : NULL;
}

static struct error *
plan_test(struct survey *survey, const struct ast_relation *relation, const struct column *column,
	  struct clause *clause)
{
	struct planner *planner = survey->planner;
	const struct table *table = survey->table;
	bool is_entry = relation->target.kind == AST_TARGET_ELEMENT;
	*clause = (struct clause){CLAUSE_TEST, .op = relation->op,
				  .source = term_source_choose(table, column,
							       is_entry ? PART_ENTRIES : PART_WHOLE,
							       relation->op == AST_OP_MATCH)};
	if (relation->op == AST_OP_LIKE && clause->source.index == NULL)
		clause->source = term_source_choose(table, column, PART_WHOLE, true);
	note_test(survey, clause->source, false);
	struct column_spec receiver = receiver_column(table, column);
	if (is_entry) {
		struct column_spec key = receiver_key(planner->arena, receiver);
		TRY(term_compile(planner, relation->target.element, &key, &clause->key));
		receiver = receiver_value(planner->arena, receiver);
	}
	return term_compile(planner, relation->value, &receiver, &clause->value);
}

static struct error *
plan_presence(struct survey *survey, const struct ast_relation *relation, struct clause *clause)
{
	const struct column *column;
	TRY(planner_column(survey->planner, survey->table, relation->target.column, &column));
	struct term_source source = {column,
				     type_is_multi_cell(column->type) ? PART_VALUES : PART_WHOLE};
	*clause = (struct clause){CLAUSE_TEST, .op = relation->op, .source = source};
	note_test(survey, source, false);
	return NULL;
}

static struct error *
plan_clause(struct survey *survey, const struct ast_relation *relation, struct clause *clause)
{
	struct arena *arena = survey->planner->arena;
	if (relation->op == AST_OP_IS_NOT_NULL && survey->is_negated)
		return plan_presence(survey, relation, clause);
	const struct column *column = tested_column(survey->table, relation);
	if (column != NULL)
		return plan_test(survey, relation, column, clause);
	if (relation->target.kind == AST_TARGET_TOKEN)
		return error_invalid(arena, "The token() function cannot be used within OR");
	if (relation->target.kind != AST_TARGET_BRANCHES) {
		struct restriction *restriction;
		TRY(relation_plan(survey->planner, survey->table, relation, &restriction));
		note_restriction(survey, restriction);
		*clause = (struct clause){CLAUSE_RESTRICTION, restriction};
		return NULL;
	}
	*clause = (struct clause){relation->op == AST_OP_NE ? CLAUSE_NONE : CLAUSE_ANY};
	bool was_negated = survey->is_negated;
	survey->is_negated |= clause->kind == CLAUSE_NONE;
	vec_for_each(branch, &relation->branches) {
		struct clause all = {CLAUSE_ALL};
		vec_for_each(part, branch) {
			struct clause child;
			TRY(plan_clause(survey, part, &child));
			vec_push(arena, &all.children, child);
		}
		vec_push(arena, &clause->children, all);
	}
	survey->is_negated = was_negated;
	return NULL;
}

static bool
filters_clustering(const struct restrictions *restrictions)
{
	vec_for_each(filter, &restrictions->filters)
		if ((*filter)->column->kind == COLUMN_CLUSTERING)
			return true;
	return false;
}

/* Across partitions, ranges of rows are one more thing to search for. */
static void
note_clustering_prefix(struct survey *survey, struct restrictions *restrictions)
{
	if (restrictions->names_partitions &&
	    (survey->served > 0 || !filters_clustering(restrictions)))
		return;
	vec_for_each(prefix, &restrictions->clustering_prefix) {
		const struct restriction *restriction = *prefix;
		bool can_filter = restriction->kind == RESTRICTION_EQ || !restriction->on_tuple ||
				  (restriction->kind == RESTRICTION_IN && restriction->width == 1);
		size_t indexed = survey->indexed;
		if (can_filter)
			note_restriction(survey, restriction);
		else
			survey->tests++;
		if (survey->indexed > indexed)
			vec_push(survey->planner->arena, &restrictions->filters, restriction);
	}
}

static struct error *
refuse_filtering(const struct survey *survey, const struct restrictions *restrictions)
{
	struct arena *arena = survey->planner->arena;
	if (survey->served == survey->tests || (survey->tests == 1 && survey->served_alone == 1))
		return NULL;
	struct error *error = restrictions_filtering_error(arena, NULL);
	if (survey->indexed == survey->tests)
		error->message = arena_printf(arena,
					      "%s. Without those words, index %s takes only one = "
					      "or CONTAINS; an index made "
					      "USING 'sai' takes any restrictions",
					      error->message, survey->plain->name);
	else
		error->message =
			arena_printf(arena, "%s. Or index each restricted column of %s USING 'sai'",
				     error->message, restrictions->table->name);
	return error;
}

bool
indexed_plan_applies(const struct table *table, const ast_relations *where)
{
	vec_for_each(relation, where)
		if (relation->branches.count == 1)
			return true;
	return table->index_count > 0;
}

struct error *
indexed_plan(struct planner *planner, const struct table *table, const ast_relations *where,
	     struct restriction_rules rules, struct restrictions *restrictions)
{
	struct arena *arena = planner->arena;
	struct survey survey = {planner, table};
	struct clause *extras = arena_new(arena, struct clause);
	extras->kind = CLAUSE_ALL;
	ast_relations plain = {0};
	vec_for_each(relation, where) {
		if (relation->target.kind != AST_TARGET_BRANCHES &&
		    !tested_column(table, relation)) {
			vec_push(arena, &plain, *relation);
			continue;
		}
		struct clause clause;
		TRY(plan_clause(&survey, relation, &clause));
		vec_push(arena, &extras->children, clause);
	}
	bool extras_test_rows = survey.tests_rows;

	struct restriction_rules lenient = rules;
	lenient.allow_filtering = true;
	TRY(restrictions_plan(planner, table, &plain, lenient, restrictions));
	vec_for_each(filter, &restrictions->filters)
		note_restriction(&survey, *filter);
	note_clustering_prefix(&survey, restrictions);
	if (survey.indexed == 0 && extras->children.count == 0)
		return rules.allow_filtering
			       ? NULL
			       : restrictions_plan(planner, table, where, rules, restrictions);
	restrictions->extras = extras;
	restrictions->extras_test_rows = extras_test_rows;
	return rules.allow_filtering ? NULL : refuse_filtering(&survey, restrictions);
}
