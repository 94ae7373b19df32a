#include "query/restrictions/restrictions.h"

#include "cluster/cluster.h"
#include "cql/print.h"
#include "query/restrictions/advice.h"
#include "query/restrictions/operator.h"
#include "query/restrictions/relation.h"
#include "query/system/system_tables.h"

struct analysis {
	struct planner *planner;
	struct arena *arena;
	const struct table *table;
	struct restriction_rules rules;
	const char *verb;
	struct restrictions *restrictions;
	uint32_t key_end; /* The index of the first column after the primary key. */
	/* A restriction that follows a range. Its advice waits for the rest of the clause. */
	struct error *misfit;
};

struct error *
restrictions_filtering_error(struct arena *arena, const struct restrictions *restrictions)
{
	struct error *error =
		error_invalid(arena, "Cannot execute this query as it might involve data filtering "
				     "and thus may have unpredictable performance. If you want to "
				     "execute this query despite the performance unpredictability, "
				     "use ALLOW FILTERING");
	return restrictions != NULL ? advise_query(arena, restrictions, error) : error;
}

static const struct restriction *
last_clustering_restriction(const struct analysis *self)
{
	for (size_t i = self->key_end; i-- > self->table->partition_key_count;)
		if (self->restrictions->by_column[i] != NULL)
			return self->restrictions->by_column[i];
	return NULL;
}

/* @last was the restriction on the latest clustering column before @added came. */
static struct error *
check_nothing_follows_slice(const struct analysis *self, const struct restriction *last,
			    const struct restriction *added)
{
	const struct column *slice = NULL, *follower = added->column;
	if (last->kind == RESTRICTION_SLICE && added->column > last->column) {
		slice = last->column;
	} else if (added->kind == RESTRICTION_SLICE && added->column < last->column) {
		slice = added->column;
		do
			follower++;
		while (self->restrictions->by_column[follower->index] == NULL);
	}
	if (slice == NULL)
		return NULL;
	return error_invalid(self->arena,
			     "%s column \"%s\" cannot be restricted (preceding column "
			     "\"%s\" is restricted by a non-EQ relation)",
			     follower == added->column ? "Clustering" : "PRIMARY KEY",
			     follower->name, slice->name);
}

static struct error *
add_restriction(struct analysis *self, struct restriction *added)
{
	struct restriction **slots = &self->restrictions->by_column[added->column->index];
	const struct restriction *last = last_clustering_restriction(self);
	struct restriction *merged = added;
	for (size_t i = 0; i < added->width; i++) {
		if (slots[i] != NULL && slots[i] != merged) {
			TRY(restriction_merge(self->arena, slots[i], added, false));
			merged = slots[i];
		}
	}
	if (added->column->kind == COLUMN_CLUSTERING && last != NULL &&
	    !self->rules.allow_filtering && self->misfit == NULL)
		self->misfit = check_nothing_follows_slice(self, last, added);
	for (size_t i = 0; i < added->width; i++)
		slots[i] = merged;
	return NULL;
}

static struct error *
add_relation(struct analysis *self, const struct ast_relation *relation)
{
	if (self->rules.statement != AST_SELECT) {
		if (relation->target.kind == AST_TARGET_INDEX)
			return error_invalid(self->arena,
					     "Custom index expressions cannot be used in WHERE "
					     "clauses for UPDATE or DELETE statements");
		if (relation->op == AST_OP_CONTAINS || relation->op == AST_OP_CONTAINS_KEY)
			return error_invalid(self->arena, "Cannot use %s with %s", self->verb,
					     cql_operator_text(relation->op));
	}
	struct restriction *restriction;
	TRY(relation_plan(self->planner, self->table, relation, &restriction));
	if (relation->target.kind != AST_TARGET_TOKEN)
		return add_restriction(self, restriction);
	if (self->restrictions->token != NULL)
		return restriction_merge(self->arena, self->restrictions->token, restriction, true);
	self->restrictions->token = restriction;
	return NULL;
}

static struct error *
advise_statement(const struct analysis *self, struct error *error)
{
	return self->rules.statement == AST_SELECT
		       ? advise_query(self->arena, self->restrictions, error)
		       : advise_key(self->arena, self->table, error);
}

static struct error *
add_relations(struct analysis *self, const ast_relations *where)
{
	struct error *error = NULL;
	for (size_t i = 0; i < where->count && error == NULL; i++)
		error = add_relation(self, &where->items[i]);
	return self->misfit != NULL ? advise_statement(self, self->misfit) : error;
}

/* A virtual table is small, so Cassandra filters it unasked. */
static bool
may_filter(const struct analysis *self)
{
	return self->rules.allow_filtering || keyspace_is_virtual(self->table->keyspace);
}

static struct error *
check_written_partition(const struct analysis *self, size_t restricted)
{
	const struct restrictions *restrictions = self->restrictions;
	struct arena *arena = self->arena;
	if (restrictions->names_partitions)
		return NULL;
	if (restrictions->token != NULL)
		return error_invalid(
			arena,
			"The token function cannot be used in WHERE clauses for %s statements",
			self->verb);
	if (restricted < self->table->partition_key_count)
		return advise_key(arena, self->table,
				  error_invalid(arena, "Some partition key parts are missing: %s",
						unrestricted_names(arena, restrictions,
								   COLUMN_PARTITION_KEY)));
	return advise_key(
		arena, self->table,
		error_invalid(arena,
			      "Only EQ and IN relation are supported on the partition key (unless "
			      "you use the token() function) for %s statements",
			      self->verb));
}

static struct error *
analyse_partition_key(struct analysis *self)
{
	struct restrictions *restrictions = self->restrictions;
	size_t restricted = 0, equalities = 0;
	for (size_t i = 0; i < self->table->partition_key_count; i++) {
		const struct restriction *restriction = restrictions->by_column[i];
		if (restriction == NULL)
			continue;
		restricted++;
		equalities += restriction->kind <= RESTRICTION_IN;
		restrictions->partition_has_in |= restriction->kind == RESTRICTION_IN;
	}
	restrictions->names_partitions = equalities == self->table->partition_key_count;
	if (self->rules.statement != AST_SELECT)
		return check_written_partition(self, restricted);
	if (restrictions->names_partitions || restricted == 0)
		return NULL;
	if (!may_filter(self))
		return restrictions_filtering_error(self->arena, restrictions);
	for (size_t i = 0; i < self->table->partition_key_count; i++)
		if (restrictions->by_column[i] != NULL)
			vec_push(self->arena, &restrictions->filters, restrictions->by_column[i]);
	return NULL;
}

/* Restrictions give ranges up to the first gap, slice or CONTAINS. The others filter. */
static void
split_clustering(struct analysis *self)
{
	struct restrictions *restrictions = self->restrictions;
	size_t prefix_end = self->table->partition_key_count;
	for (size_t i = prefix_end; i < self->key_end; i++) {
		const struct restriction *restriction = restrictions->by_column[i];
		if (restriction == NULL || restriction->column->index != i)
			continue;
		restrictions->restricted_clustering_count += restriction->width;
		restrictions->clustering_has_in |= restriction->kind == RESTRICTION_IN;
		restrictions->clustering_has_slice |= restriction->kind == RESTRICTION_SLICE;
		if (i != prefix_end || restriction->kind == RESTRICTION_CONTAINS) {
			vec_push(self->arena, &restrictions->filters, restriction);
			continue;
		}
		vec_push(self->arena, &restrictions->clustering_prefix, restriction);
		if (restriction->kind != RESTRICTION_SLICE)
			prefix_end += restriction->width;
	}
}

static struct error *
check_clustering_has_no_gap(const struct analysis *self)
{
	const struct column *gap = NULL;
	for (size_t i = self->table->partition_key_count; i < self->key_end; i++) {
		const struct column *column = &self->table->columns[i];
		if (self->restrictions->by_column[i] == NULL) {
			gap = gap ? gap : column;
		} else if (gap != NULL) {
			struct error *error =
				error_invalid(self->arena,
					      "PRIMARY KEY column \"%s\" cannot be restricted as "
					      "preceding column \"%s\" is not restricted",
					      column->name, gap->name);
			return advise_statement(self, error);
		}
	}
	return NULL;
}

static struct error *
check_written_rows(const struct analysis *self)
{
	const struct restrictions *restrictions = self->restrictions;
	struct arena *arena = self->arena;
	if (restrictions->clustering_has_slice)
		return error_invalid(arena,
				     "Slice restrictions are not supported on the clustering "
				     "columns in %s statements",
				     self->verb);
	if (self->table->is_compact && restrictions->restricted_clustering_count > 0)
		return check_clustering_has_no_gap(self);
	if (self->rules.only_static_columns || restrictions_name_rows(restrictions))
		return NULL;
	return advise_key(
		arena, self->table,
		error_invalid(arena, "Some clustering keys are missing: %s",
			      unrestricted_names(arena, restrictions, COLUMN_CLUSTERING)));
}

static struct error *
analyse_clustering(struct analysis *self)
{
	struct restrictions *restrictions = self->restrictions;
	enum ast_statement_kind statement = self->rules.statement;
	split_clustering(self);
	if (self->rules.only_static_columns && restrictions->restricted_clustering_count > 0) {
		if (statement == AST_SELECT)
			return error_invalid(self->arena, "Cannot restrict clustering columns when "
							  "selecting only static columns");
		return error_invalid(self->arena,
				     "Invalid restrictions on clustering columns since the %s "
				     "statement modifies only static columns",
				     self->verb);
	}
	if (statement == AST_INSERT || statement == AST_UPDATE)
		return check_written_rows(self);
	if (self->rules.allow_filtering)
		return NULL;
	vec_for_each(filter, &restrictions->filters)
		if ((*filter)->column->kind == COLUMN_CLUSTERING &&
		    (*filter)->kind == RESTRICTION_CONTAINS)
			return error_invalid(self->arena,
					     "Clustering columns can only be restricted with "
					     "CONTAINS with a secondary index or filtering");
	return check_clustering_has_no_gap(self);
}

static struct error *
analyse_other_columns(struct analysis *self)
{
	struct restrictions *restrictions = self->restrictions;
	struct buffer names = buffer_in(self->arena);
	for (size_t i = self->key_end; i < self->table->column_count; i++) {
		const struct column *column = &self->table->columns[i];
		if (restrictions->by_column[i] == NULL)
			continue;
		vec_push(self->arena, &restrictions->filters, restrictions->by_column[i]);
		restrictions->restricts_regular_columns |= column->kind == COLUMN_REGULAR;
		buffer_put_listed(&names, column->name);
	}
	if (names.len == 0)
		return NULL;
	if (self->rules.statement != AST_SELECT)
		return error_invalid(self->arena,
				     "Non PRIMARY KEY columns found in where clause: %s (to make a "
				     "write depend on them, use IF)",
				     buffer_string(&names));
	if (!may_filter(self))
		return restrictions_filtering_error(self->arena, restrictions);
	return NULL;
}

static const struct expr **
equality_terms(const struct analysis *self, size_t first, size_t count)
{
	const struct expr **terms = arena_array(self->arena, const struct expr *, count);
	for (size_t i = 0; i < count; i++) {
		const struct restriction *restriction = self->restrictions->by_column[first + i];
		if (restriction == NULL || restriction->kind != RESTRICTION_EQ ||
		    restriction->on_tuple)
			return NULL;
		terms[i] = restriction->operands.items[0].terms[0];
	}
	return terms;
}

/* The last marker that @relation compares with the whole column, or NULL. */
static const struct ast_expr *
compared_marker(const struct ast_relation *relation)
{
	for (size_t i = relation->in_values.count; i-- > 0;)
		if (relation->in_values.items[i]->kind == AST_EXPR_MARKER)
			return relation->in_values.items[i];
	bool compares = relation->op == AST_OP_EQ || operator_is_slice(relation->op);
	return compares && relation->value->kind == AST_EXPR_MARKER ? relation->value : NULL;
}

/* As in Cassandra, a column's last marker counts, in whichever statement of a batch. */
static void
note_partition_key_markers(struct analysis *self, const ast_relations *where)
{
	struct planner *planner = self->planner;
	while (planner->partition_key_indexes.count < self->table->partition_key_count)
		vec_push(self->arena, &planner->partition_key_indexes, NO_MARKER);
	vec_for_each(relation, where) {
		if (relation->target.kind != AST_TARGET_COLUMN || compared_marker(relation) == NULL)
			continue;
		const struct column *column = table_column(self->table, relation->target.column);
		if (column->kind == COLUMN_PARTITION_KEY)
			planner->partition_key_indexes.items[column->index] =
				(uint16_t)compared_marker(relation)->marker_index;
	}
}

struct error *
restrictions_plan(struct planner *planner, const struct table *table, const ast_relations *where,
		  struct restriction_rules rules, struct restrictions *restrictions)
{
	static const char *const verbs[] = {[AST_SELECT] = "SELECT",
					    [AST_INSERT] = "INSERT",
					    [AST_UPDATE] = "UPDATE",
					    [AST_DELETE] = "DELETE"};
	*restrictions = (struct restrictions){
		.table = table,
		.partitioner = planner->service->cluster->partitioner,
		.is_for_write = rules.statement != AST_SELECT,
		.by_column = arena_array(planner->arena, struct restriction *, table->column_count),
	};
	struct analysis self = {
		.planner = planner,
		.arena = planner->arena,
		.table = table,
		.rules = rules,
		.verb = verbs[rules.statement],
		.restrictions = restrictions,
		.key_end = table_key_count(table),
	};
	TRY(add_relations(&self, where));
	TRY(analyse_partition_key(&self));
	TRY(analyse_clustering(&self));
	TRY(analyse_other_columns(&self));

	if (restrictions->token == NULL)
		restrictions->partition_terms =
			equality_terms(&self, 0, table->partition_key_count);
	restrictions->clustering_terms =
		equality_terms(&self, table->partition_key_count, table->clustering_count);
	note_partition_key_markers(&self, where);
	return NULL;
}

struct error *
restrictions_refuse_filtering(struct arena *arena, const struct restrictions *restrictions)
{
	if (restrictions->names_partitions || keyspace_is_virtual(restrictions->table->keyspace) ||
	    restrictions->restricted_clustering_count == 0 || restrictions->extras != NULL)
		return NULL;
	return restrictions_filtering_error(arena, restrictions);
}
