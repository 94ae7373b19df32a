#include "http/data/statement.h"

#include "query/prepared_cache.h"

struct data_statement *
data_statement_new(struct data_call *call, enum ast_statement_kind kind, const char *name)
{
	struct data_statement *statement = arena_new(call->arena, struct data_statement);
	statement->call = call;
	statement->syntax.kind = kind;
	statement->syntax.name = (struct ast_name){call->keyspace, name};
	return statement;
}

struct ast_expr *
data_bind(struct data_statement *statement, struct slice value)
{
	struct arena *arena = statement->call->arena;
	struct ast_expr *marker = arena_new(arena, struct ast_expr);
	marker->kind = AST_EXPR_MARKER;
	marker->marker_index = (uint32_t)statement->values.count;
	vec_push(arena, &statement->syntax.markers, marker);
	vec_push(arena, &statement->values, value);
	return marker;
}

struct error *
data_plan(struct data_statement *statement, const struct prepared **plan)
{
	struct data_call *call = statement->call;
	if (statement->values.count >= UINT16_MAX)
		return data_error(call->arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "A command can have at most %d values", UINT16_MAX - 1);
	struct prepared *prepared;
	TRY(query_plan_syntax(call->service, &call->request, &statement->syntax, &prepared));
	plan_of(prepared)->audit_text = arena_string(call->arena, call->arguments->key);
	vec_push(call->arena, &call->plans, prepared);
	*plan = prepared;
	return NULL;
}

struct error *
data_run(struct data_statement *statement, struct result *result)
{
	struct data_call *call = statement->call;
	const struct prepared *plan;
	TRY(data_plan(statement, &plan));
	call->request.values = statement->values.items;
	call->request.value_count = statement->values.count;
	struct result unwanted;
	result = result ?: &unwanted;
	*result = (struct result){0};
	return query_execute(call->service, &call->request, plan, result);
}
