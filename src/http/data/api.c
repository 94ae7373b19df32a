#include "http/data/api.h"

#include <strings.h>

#include "cluster/cluster.h"
#include "http/data/commands.h"
#include "http/data/decode.h"
#include "http/status.h"
#include "query/access/access.h"
#include "query/monitor/monitor.h"
#include "query/service.h"
#include "runtime/budget.h"

#define MEMORY_WAIT_MAX (10 * SECOND)

enum {
	SHARE_DIVISOR = 12,
	/* Smaller bodies are bounded by the number of requests under way. */
	UNCOUNTED_BODY_BYTES = 1024,
	/* A body is also held as a tree, as stored text, as terms and as a mutation. */
	BYTES_PER_BODY_BYTE = 6,
	BYTES_PER_VALUE = 200,
	RESULT_FORM_VERSION = 5,
};

void
data_api_open(struct data_api *api, struct query_service *service)
{
	api->service = service;
	api->is_closing = false;
	api->share = api->memory.available = budget_limit() / SHARE_DIVISOR;
}

void
data_api_close(struct data_api *api)
{
	api->service = NULL;
	api->is_closing = true;
	wait_group_wait(&api->calls);
}

const char *
data_api_route(const char *path)
{
	static const char astra[] = "/api/json", version[] = "/v1";
	if (strncmp(path, astra, strlen(astra)) == 0)
		path += strlen(astra);
	if (strncmp(path, version, strlen(version)) != 0)
		return NULL;
	path += strlen(version);
	return *path == '\0' || *path == '/' ? path : NULL;
}

/* The second is what curl sends unless it is told otherwise. */
static struct error *
check_content_type(const struct http_exchange *exchange)
{
	static const char *const accepted[] = {"application/json",
					       "application/x-www-form-urlencoded"};
	const char *type = http_header(exchange, "Content-Type") ?: accepted[0];
	size_t length = strcspn(type, "; ");
	for (size_t i = 0; i < ARRAY_SIZE(accepted); i++)
		if (length == strlen(accepted[i]) && strncasecmp(type, accepted[i], length) == 0)
			return NULL;
	return data_error(exchange->arena, DATA_UNSUPPORTED_CONTENT_TYPE,
			  "The Content-Type must be application/json, not %s",
			  data_quote(exchange->arena, slice_of_string(type)));
}

static struct error *
find_target(struct data_call *call, const char *route, enum data_target *target)
{
	struct arena *arena = call->arena;
	char *keyspace = arena_strdup(arena, route + (*route == '/'));
	size_t length = strlen(keyspace);
	if (length > 0 && keyspace[length - 1] == '/')
		keyspace[length - 1] = '\0';
	char *name = strchr(keyspace, '/');
	if (name != NULL)
		*name++ = '\0';
	*target = *keyspace != '\0' || name != NULL ? DATA_ON_KEYSPACE : DATA_ON_DATABASE;
	if (*target == DATA_ON_DATABASE)
		return NULL;

	const struct keyspace *found = schema_keyspace(call->schema, keyspace);
	if (found == NULL)
		return data_error(arena, DATA_UNKNOWN_KEYSPACE,
				  "The keyspace %s does not exist. Send createKeyspace to /v1",
				  data_quote(arena, slice_of_string(keyspace)));
	call->request.keyspace = call->keyspace = found->name;
	if (name == NULL)
		return NULL;
	call->table = keyspace_table(found, name);
	if (call->table == NULL)
		return data_error(arena, DATA_UNKNOWN_COLLECTION_OR_TABLE,
				  "The keyspace \"%s\" has no collection or table %s", keyspace,
				  data_quote(arena, slice_of_string(name)));
	*target = table_is_collection(call->table) ? DATA_ON_COLLECTION : DATA_ON_TABLE;
	return NULL;
}

/* A statement applies a table's masks, but nothing applies them to a collection. */
static struct error *
check_permissions(const struct data_call *call, const struct data_command *command)
{
	const struct cluster *cluster = call->service->cluster;
	struct caller caller = call->request.caller;
	if (command->target == DATA_ON_COLLECTION)
		return access_check_table(cluster, call->arena, caller, command->needs,
					  call->table);
	if (command->target != DATA_ON_TABLE)
		return NULL;
	const struct table *table = call->table;
	if (table->view != NULL)
		table = schema_table_by_id(call->schema, table->view->base);
	return access_check(cluster, call->arena, caller, command->needs,
			    resource_table(table->keyspace, table->name));
}

static enum request_kind
kind_of(const struct data_call *call, const struct data_command *command)
{
	if (call->table == NULL)
		return REQUEST_OTHER;
	return command->needs & PERMISSION_MODIFY    ? REQUEST_WRITE
	       : command->needs == PERMISSION_SELECT ? REQUEST_READ
						     : REQUEST_OTHER;
}

static struct error *
run_command(struct data_call *call, const char *route)
{
	static const struct json no_options = {JSON_OBJECT};
	struct arena *arena = call->arena;
	enum data_target target;
	const struct data_command *command;
	TRY(access_check(call->service->cluster, arena, call->request.caller, 0,
			 resource_all(RESOURCE_ALL_KEYSPACES)));
	TRY(data_decode(arena, call->exchange->body, &call->arguments));
	TRY(find_target(call, route, &target));
	TRY(data_command_find(arena, target, call->arguments->key, &command));
	TRY(check_permissions(call, command));
	TRY(data_check_members(arena, call->arguments, command->name, command->fields));
	call->options = &no_options;
	TRY(data_get(arena, call->arguments, "options", JSON_OBJECT, &call->options));
	TRY(data_check_members(arena, call->options, "\"options\"", command->options));
	struct stopwatch watch = monitor_begin(call->service->monitor);
	struct error *error = command->run(call);
	monitor_record(call->service->monitor, watch,
		       &(struct observation){&call->request, error ?: call->failure, call->table,
					     kind_of(call, command),
					     slice_of_string(command->name)});
	return error;
}

static struct error *
run_within_memory(struct data_api *api, struct data_call *call, const char *route)
{
	if (call->exchange->body.len <= UNCOUNTED_BODY_BYTES)
		return run_command(call, route);
	size_t values;
	TRY(data_count_values(call->arena, call->exchange->body, &values));
	size_t bytes =
		MIN(call->exchange->body.len * BYTES_PER_BODY_BYTE + values * BYTES_PER_VALUE,
		    api->share);
	if (!semaphore_acquire_until(&api->memory, bytes, deadline_after(MEMORY_WAIT_MAX)))
		return error_new(call->arena, ERROR_OVERLOADED,
				 "The node has no memory to spare, and has not run the command");
	budget_add(MEMORY_REQUESTS, (ptrdiff_t)bytes);
	struct error *error = run_command(call, route);
	budget_add(MEMORY_REQUESTS, -(ptrdiff_t)bytes);
	semaphore_release(&api->memory, bytes);
	return error;
}

static void
put_warnings(struct data_call *call)
{
	/* Clients compare a schema command's status with exactly {"ok":1}. */
	if (call->request.warnings.count == 0 || call->table == NULL)
		return;
	json_open(&call->status, "warnings", '[');
	vec_for_each(warning, &call->request.warnings)
		data_reply_warning(call, DATA_DATABASE_WARNING, *warning);
	json_close(&call->status, ']');
}

struct request
data_api_request(struct data_api *api, const struct http_exchange *exchange, struct caller caller)
{
	return (struct request){
		.arena = exchange->arena,
		.protocol_version = RESULT_FORM_VERSION,
		.client_address = address_bytes(&exchange->peer),
		.client_has_left = &api->is_closing,
		.caller = caller,
		.consistency = CONSISTENCY_LOCAL_QUORUM,
		.serial_consistency = CONSISTENCY_LOCAL_SERIAL,
		.timestamp = INT64_MIN,
		.now = clock_wall_us() / 1000000,
	};
}

void
data_api_refuse(struct http_exchange *exchange, const struct error *error)
{
	data_reply_finish(&(struct data_call){exchange->arena}, error, &exchange->response);
	exchange->status = error->code == ERROR_BAD_CREDENTIALS ? HTTP_UNAUTHENTICATED
			   : error->code == ERROR_OVERLOADED	? HTTP_TOO_MANY_REQUESTS
								: HTTP_UNAVAILABLE;
}

void
data_api_serve(struct data_api *api, struct http_exchange *exchange, const char *route,
	       struct caller caller)
{
	struct data_call call = {
		.arena = exchange->arena,
		.exchange = exchange,
		.service = api->service,
		.started_at = clock_wall_us(),
		.request = data_api_request(api, exchange, caller),
	};
	if (api->service == NULL) {
		data_api_refuse(exchange, error_new(call.arena, ERROR_UNAVAILABLE,
						    "The node is not serving clients"));
		return;
	}
	wait_group_add(&api->calls);
	call.schema = schema_ref(api->service->cluster->state->schema);
	data_reply_open(&call);
	struct error *error = check_content_type(exchange) ?: run_within_memory(api, &call, route);
	if (error == NULL)
		put_warnings(&call);
	data_reply_finish(&call, error, &exchange->response);
	if (error != NULL && data_error_is(error, DATA_UNSUPPORTED_CONTENT_TYPE))
		exchange->status = HTTP_WRONG_MEDIA_TYPE;
	data_call_hold_little(&call);
	vec_for_each(plan, &call.plans)
		prepared_release(plan);
	schema_unref(call.schema);
	wait_group_done(&api->calls);
}
