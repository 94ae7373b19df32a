#include "http/router.h"

#include "http/backup.h"
#include "http/console/console.h"
#include "http/data/api.h"
#include "http/gatekeeper.h"
#include "http/jobs.h"
#include "http/json_writer.h"
#include "http/login.h"
#include "http/metrics/metrics.h"
#include "http/probes.h"
#include "http/status.h"
#include "runtime/mailbox.h"

#define ADMIN_BODY_BYTES_MAX (64 * KIB)
#define VERB_PATH_PREFIX "/admin/"

static void
answer_failure(struct http_exchange *exchange, unsigned status, const char *message)
{
	struct buffer *out = &exchange->response;
	exchange->status = status;
	exchange->content_type = "application/json";
	out->len = 0;
	json_open(out, NULL, '{');
	json_add_string(out, "error", message);
	json_close(out, '}');
}

static unsigned
status_of(const struct error *error)
{
	switch (error->code) {
	case ERROR_INVALID:
	case ERROR_CONFIG:
	case ERROR_SYNTAX:
		return HTTP_BAD_REQUEST;
	case ERROR_BAD_CREDENTIALS:
		return HTTP_UNAUTHENTICATED;
	case ERROR_UNAUTHORIZED:
		return HTTP_FORBIDDEN;
	case ERROR_BOOTSTRAPPING:
	case ERROR_OVERLOADED:
	case ERROR_UNAVAILABLE:
		return HTTP_UNAVAILABLE;
	default:
		return HTTP_SERVER_ERROR;
	}
}

static const struct admin_verb *
find_route(const char *path)
{
	static const struct admin_verb others[] = {
		{"/health", .access = ADMIN_PUBLIC, .while_joining = true, .run = probe_health},
		{"/ready", .access = ADMIN_PUBLIC, .while_joining = true, .run = probe_readiness},
		{"/metrics", .access = ADMIN_READ, .while_joining = true, .run = metrics_serve},
		{"/progress", .access = ADMIN_LOGIN, .while_joining = true, .run = jobs_serve_one},
		{"/jobs", .access = ADMIN_READ, .while_joining = true, .run = jobs_serve_all},
		{"/console/pulse", .access = ADMIN_READ, .run = console_serve_pulse},
		{"/console/query", .access = ADMIN_LOGIN, .changes = true, .skips_audit = true,
		 .run = console_serve_query},
		{"/backup/plan", .changes = true, .run = backup_serve_plan},
		{"/backup/file", .run = backup_serve_file},
		{"/restore/definitions", .changes = true, .run = restore_serve_definitions},
		{"/restore/rows", .changes = true, .skips_audit = true, .run = restore_serve_rows},
	};
	/* The console's files are the same on every node, and ask for the login themselves. */
	static const struct admin_verb page = {"/", .access = ADMIN_PUBLIC, .while_joining = true,
					       .run = console_serve_file};
	if (console_find_file(path) != NULL)
		return &page;
	for (size_t index = 0; index < ARRAY_SIZE(others); index++) {
		if (strcmp(path, others[index].name) == 0)
			return &others[index];
	}
	size_t length = strlen(VERB_PATH_PREFIX);
	return strncmp(path, VERB_PATH_PREFIX, length) == 0 ? admin_find_verb(path + length) : NULL;
}

static struct error *
run_verb(struct admin_target *target, const struct admin_verb *verb, struct http_exchange *exchange,
	 struct caller caller)
{
	struct arena *arena = exchange->arena;
	if (target->mode < NODE_NORMAL && !verb->while_joining)
		return error_new(arena, ERROR_BOOTSTRAPPING, "the node is still %s",
				 node_mode_name(target->mode));
	struct admin_call call = {target, arena, &exchange->response, exchange, caller, verb};
	TRY(admin_check_arguments(&call));
	list_push_back(&target->calls, &call.link);
	struct error *error = verb->run(&call);
	list_remove(&call.link);
	if (verb->changes && !verb->skips_audit)
		gatekeeper_audit(&call, error);
	return error;
}

/* The HTTP library leaves the body out of an answer to HEAD. */
static bool
has_method(const struct http_exchange *exchange, const char *method)
{
	return strcmp(strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method, method) ==
	       0;
}

static void
refuse_method(struct http_exchange *exchange, const char *method)
{
	answer_failure(exchange, HTTP_WRONG_METHOD,
		       arena_printf(exchange->arena, "%s takes %s", exchange->path, method));
}

static void
refuse_caller(struct http_exchange *exchange, const struct error *refusal)
{
	answer_failure(exchange,
		       refusal->code == ERROR_OVERLOADED ? HTTP_TOO_MANY_REQUESTS
							 : status_of(refusal),
		       refusal->message);
}

struct admin_errand {
	struct admin_target *target;
	struct http_exchange *exchange;
	struct error *error;
};

/* On core 0. */
static void
serve_admin(void *arg)
{
	struct admin_errand *errand = arg;
	struct http_exchange *exchange = errand->exchange;
	const struct admin_verb *verb = find_route(exchange->path);
	const char *method = verb != NULL && verb->changes ? "POST" : "GET";
	struct caller caller;
	struct error *refusal = gatekeeper_admit(errand->target, verb ? verb->access : ADMIN_LOGIN,
						 exchange, &caller);
	if (refusal != NULL)
		refuse_caller(exchange, refusal);
	else if (verb == NULL)
		answer_failure(exchange, HTTP_NOT_FOUND, "there is no such path");
	else if (!has_method(exchange, method))
		refuse_method(exchange, method);
	else
		errand->error = run_verb(errand->target, verb, exchange, caller);
}

static void
serve_data(struct router *router, const char *route, struct http_exchange *exchange)
{
	if (!has_method(exchange, "POST")) {
		refuse_method(exchange, "POST");
		return;
	}
	struct caller caller;
	struct error *error = http_login(router->target->access[core_index()], exchange, &caller);
	if (error != NULL)
		data_api_refuse(exchange, error);
	else
		data_api_serve(&router->target->data_apis[core_index()], exchange, route, caller);
}

static struct error *
dispatch(struct router *router, struct http_exchange *exchange)
{
	TRY(gatekeeper_check_browser(router, exchange));
	const char *route = data_api_route(exchange->path);
	struct admin_errand errand = {router->target, exchange};
	if (route != NULL)
		serve_data(router, route, exchange);
	else
		core_call(0, serve_admin, &errand);
	return errand.error;
}

static void
handle(void *context, struct http_exchange *exchange)
{
	struct error *error = dispatch(context, exchange);
	if (error != NULL)
		answer_failure(exchange, status_of(error), error->message);
	if (strcmp(exchange->content_type, "application/json") == 0)
		buffer_put_string(&exchange->response, exchange->response.len > 0 ? "\n" : "{}\n");
}

/* Otherwise strangers could take the memory for bodies, and keep it by sending slowly. */
static bool
admits(void *context, struct http_exchange *exchange)
{
	const struct router *router = context;
	struct caller caller;
	struct error *foreign = gatekeeper_check_browser(router, exchange);
	struct error *refusal =
		foreign ?: http_login(router->target->access[core_index()], exchange, &caller);
	if (refusal != foreign && data_api_route(exchange->path) != NULL)
		data_api_refuse(exchange, refusal);
	else if (refusal != NULL)
		refuse_caller(exchange, refusal);
	return refusal == NULL;
}

static size_t
body_bytes_max(const char *path)
{
	if (slice_starts_with(slice_of_string(path), SLICE_LITERAL("/restore/")))
		return RESTORE_BODY_BYTES_MAX;
	return data_api_route(path) != NULL ? DATA_BODY_BYTES_MAX : ADMIN_BODY_BYTES_MAX;
}

struct error *
router_start(struct router *router, struct arena *arena, struct address address,
	     struct http_server **server)
{
	struct http_server_options options = {
		.address = address,
		.body_bytes_max = body_bytes_max,
		.timeout = router->timeout,
		.admits = admits,
		.handler = handle,
		.context = router,
		.tls = router->tls,
	};
	list_init(&router->target->calls);
	return http_server_start(arena, &options, server);
}
