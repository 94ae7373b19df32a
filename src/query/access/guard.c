#include "query/access/guard.h"

#include "cql/lexer.h"
#include "cql/secret.h"
#include "query/access/audit.h"
#include "query/access/authorize.h"
#include "query/access/seal.h"
#include "query/statement.h"

/* The names are Cassandra's. */
static const char *const audit_types[AST_UNSUPPORTED + 1] = {
	[AST_TRUNCATE] = "TRUNCATE",
	[AST_CREATE_KEYSPACE] = "CREATE_KEYSPACE",
	[AST_ALTER_KEYSPACE] = "ALTER_KEYSPACE",
	[AST_DROP_KEYSPACE] = "DROP_KEYSPACE",
	[AST_CREATE_TABLE] = "CREATE_TABLE",
	[AST_ALTER_TABLE] = "ALTER_TABLE",
	[AST_DROP_TABLE] = "DROP_TABLE",
	[AST_CREATE_TYPE] = "CREATE_TYPE",
	[AST_ALTER_TYPE] = "ALTER_TYPE",
	[AST_DROP_TYPE] = "DROP_TYPE",
	[AST_CREATE_INDEX] = "CREATE_INDEX",
	[AST_DROP_INDEX] = "DROP_INDEX",
	[AST_CREATE_VIEW] = "CREATE_VIEW",
	[AST_ALTER_VIEW] = "ALTER_VIEW",
	[AST_DROP_VIEW] = "DROP_VIEW",
	[AST_CREATE_ROLE] = "CREATE_ROLE",
	[AST_ALTER_ROLE] = "ALTER_ROLE",
	[AST_DROP_ROLE] = "DROP_ROLE",
	[AST_GRANT_ROLE] = "GRANT",
	[AST_REVOKE_ROLE] = "REVOKE",
	[AST_GRANT] = "GRANT",
	[AST_REVOKE] = "REVOKE",
};

/* Comments and blanks are left out, since they could push the rest past the end of the line. */
const char *
guard_audit_text(struct arena *arena, const struct ast_statement *syntax, struct slice text)
{
	if (audit_types[syntax->kind] == NULL || slice_is_null(text))
		return NULL;
	bool defines_role = syntax->kind == AST_CREATE_ROLE || syntax->kind == AST_ALTER_ROLE;
	const uint8_t *secret = defines_role && syntax->role.password != NULL
					? text.ptr + syntax->role.password_at
					: NULL;
	struct buffer shown = buffer_in(arena);
	for (struct lexeme token;;) {
		const uint8_t *gap = text.ptr;
		lexer_next(&text, &token);
		if (token.kind == LEXEME_END)
			break;
		if (token.text.ptr != gap && shown.len > 0)
			buffer_put_u8(&shown, ' ');
		buffer_put(&shown, token.text.ptr == secret ? SLICE_LITERAL("'" SECRET_SHOWN_AS "'")
							    : token.text);
	}
	/* A NUL in a string would hide the rest of the statement. */
	for (size_t i = 0; i < shown.len; i++)
		shown.data[i] = shown.data[i] ?: ' ';
	return buffer_string(&shown);
}

struct error *
guard_admit(struct query_service *service, struct request *request, struct plan *plan)
{
	const struct schema *schema = service->cluster->state->schema;
	struct petition petition = {plan->syntax, plan->keyspace};
	TRY(authorize(service->cluster, schema, request->arena, request->caller, &petition));
	request->is_masked |= petition.is_masked;
	if (!petition.is_masked && audit_types[plan->syntax->kind] == NULL)
		plan->clearances[request->caller.role % PLAN_CLEARANCES] =
			(struct clearance){request->caller.role, schema->position};
	return NULL;
}

/* A paging state holds the key of the last row, and a forged one would ask for any key. */
static struct error *
execute_masked(struct query_service *service, struct request *request,
	       const struct statement *statement, struct result *result)
{
	struct protection protection = service->cluster->state->schema->protection;
	struct slice sealed = request->paging_state;
	if (sealed.len > 0)
		TRY(seal_open(request->arena, &protection, sealed, &request->paging_state));
	struct error *error = statement->execute(statement, service, request, result);
	request->paging_state = sealed;
	if (error == NULL && !slice_is_null(result->paging_state))
		result->paging_state =
			seal_close(request->arena, &protection, result->paging_state);
	return error;
}

static struct error *
admit_and_execute(struct query_service *service, struct request *request, struct plan *plan,
		  struct result *result)
{
	const struct statement *statement = plan->prepared.statement;
	TRY(guard_admit(service, request, plan));
	if (request->is_masked && statement->masked != NULL)
		return execute_masked(service, request, statement->masked, result);
	return statement->execute(statement, service, request, result);
}

static bool
has_changed_nothing(const struct ast_statement *syntax, const struct result *result,
		    const struct error *error)
{
	if (error != NULL)
		return error->code == ERROR_INVALID || error->code == ERROR_CONFIG ||
		       error->code == ERROR_ALREADY_EXISTS;
	return syntax->kind >= AST_CREATE_KEYSPACE && syntax->kind < AST_CREATE_ROLE &&
	       result->kind != RESULT_SCHEMA_CHANGE;
}

static void
audit(struct query_service *service, struct request *request, const struct plan *plan,
      const struct result *result, const struct error *error)
{
	const struct ast_statement *syntax = plan->syntax;
	struct audit_event event = {
		.type = audit_types[syntax->kind],
		.caller = request->caller,
		.client_address = request->client_address,
		.keyspace = syntax->name.keyspace ?: plan->keyspace,
		.name = syntax->name.name,
		.operation = plan->audit_text,
		.error = error,
		.has_changed_nothing = has_changed_nothing(syntax, result, error),
	};
	if (syntax->kind >= AST_CREATE_KEYSPACE && syntax->kind <= AST_DROP_KEYSPACE) {
		event.keyspace = event.name;
		event.name = NULL;
	}
	audit_change(service->access, request->arena, &event);
}

struct error *
guard_execute(struct query_service *service, struct request *request, struct plan *plan,
	      struct result *result)
{
	request->is_masked = false;
	struct error *error = admit_and_execute(service, request, plan, result);
	request->is_masked = false;
	if (audit_types[plan->syntax->kind] != NULL)
		audit(service, request, plan, result, error);
	return error;
}
