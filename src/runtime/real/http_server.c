/* http_server.c: libmicrohttpd, driven by one fiber that waits on the library's epoll set. */
#include "runtime/http_server.h"

#include <microhttpd.h>

#include "runtime/real/watch.h"

enum {
	IDLE_SECONDS_MAX = 60
};

struct http_server {
	struct http_server_options options;
	struct MHD_Daemon *daemon;
	bool refusing;
	bool finished;
	struct wait_group handlers;
	struct wait_group driver;
	struct watch watch;
};

struct request {
	struct http_exchange exchange;
	struct http_server *server;
	struct MHD_Connection *connection;
	struct arena arena;
	struct buffer body;
	bool is_answered;
};

const char *
http_header(const struct http_exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(
		container_of(exchange, struct request, exchange)->connection, MHD_HEADER_KIND,
		name);
}

const char *
http_query_parameter(const struct http_exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(
		container_of(exchange, struct request, exchange)->connection, MHD_GET_ARGUMENT_KIND,
		name);
}

static void
run_handler(void *arg)
{
	struct request *request = arg;
	struct http_server *server = request->server;
	request->exchange.body = buffer_slice(&request->body);
	server->options.handler(server->options.context, &request->exchange);
	request->is_answered = true;
	MHD_resume_connection(request->connection);
	watch_wake(&server->watch);
}

static void
refuse(struct request *request, unsigned status, const char *reason)
{
	request->exchange.status = status;
	buffer_printf(&request->exchange.response, "{\"error\":\"%s\"}\n", reason);
	request->is_answered = true;
}

static void
refuse_long_body(struct request *request)
{
	refuse(request, MHD_HTTP_CONTENT_TOO_LARGE,
	       arena_printf(&request->arena, "the body is longer than the limit of %zu bytes",
			    request->server->options.body_bytes_max));
}

static enum MHD_Result
send_response(struct request *request)
{
	struct slice body = buffer_slice(&request->exchange.response);
	struct MHD_Response *response =
		MHD_create_response_from_buffer(body.len, (void *)body.ptr, MHD_RESPMEM_PERSISTENT);
	if (response == NULL)
		return MHD_NO;
	MHD_add_response_header(response, "Content-Type", request->exchange.content_type);
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	enum MHD_Result result =
		MHD_queue_response(request->connection, request->exchange.status, response);
	MHD_destroy_response(response);
	return result;
}

static struct request *
new_request(struct http_server *server, struct MHD_Connection *connection, const char *method,
	    const char *path)
{
	struct request *request = xcalloc(1, sizeof(*request));
	request->server = server;
	request->connection = connection;
	request->exchange = (struct http_exchange){
		.arena = &request->arena,
		.method = method,
		.path = path,
		.status = MHD_HTTP_OK,
		.content_type = "application/json",
		.response = buffer_in(&request->arena),
	};
	const char *length = http_header(&request->exchange, "Content-Length");
	if (length != NULL && strtoull(length, NULL, 10) > server->options.body_bytes_max)
		refuse_long_body(request);
	return request;
}

/* The library takes no response in the middle of a body, so the rest of a long one is dropped. */
static void
take_body(struct request *request, struct slice part)
{
	if (request->is_answered)
		return;
	if (part.len > request->server->options.body_bytes_max - request->body.len)
		refuse_long_body(request);
	else
		buffer_put(&request->body, part);
}

/** Called after the headers, for each part of the body, after the body, and once resumed. */
static enum MHD_Result
on_progress(void *context, struct MHD_Connection *connection, const char *path, const char *method,
	    const char *version, const char *part, size_t *part_length, void **state)
{
	(void)version;
	struct http_server *server = context;
	struct request *request = *state;
	if (request == NULL) {
		*state = request = new_request(server, connection, method, path);
		return request->is_answered ? send_response(request) : MHD_YES;
	}
	if (*part_length > 0) {
		take_body(request, slice_of(part, *part_length));
		*part_length = 0;
		return MHD_YES;
	}
	if (!request->is_answered && server->refusing)
		refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, "the node is stopping");
	if (request->is_answered)
		return send_response(request);
	MHD_suspend_connection(connection);
	wait_group_spawn(&server->handlers, FIBER_FOREGROUND, run_handler, request);
	return MHD_YES;
}

static void
on_completed(void *context, struct MHD_Connection *connection, void **state,
	     enum MHD_RequestTerminationCode reason)
{
	(void)context;
	(void)connection;
	(void)reason;
	struct request *request = *state;
	if (request == NULL)
		return;
	buffer_free(&request->body);
	arena_free(&request->arena);
	free(request);
	*state = NULL;
}

static uint64_t
next_deadline(struct http_server *server)
{
	MHD_UNSIGNED_LONG_LONG timeout_ms;
	if (MHD_get_timeout(server->daemon, &timeout_ms) != MHD_YES)
		return NO_DEADLINE;
	return deadline_after(timeout_ms * MILLISECOND);
}

static void
drive(void *arg)
{
	struct http_server *server = arg;
	while (!server->finished) {
		server->watch.readable = false;
		MHD_run(server->daemon);
		watch_wait_readable(&server->watch, next_deadline(server));
	}
	/* Let the last responses out: one run resumes a connection, and the next writes. */
	MHD_run(server->daemon);
	MHD_run(server->daemon);
}

struct error *
http_server_start(struct arena *arena, const struct http_server_options *options,
		  struct http_server **started)
{
	struct address address = options->address;
	int descriptor = open_listening_descriptor(&address);
	if (descriptor < 0)
		return error_os(arena, -descriptor, "cannot listen on %s",
				address_format(address).text);
	struct http_server *server = xcalloc(1, sizeof(*server));
	server->options = *options;
	server->options.address = address;
	server->daemon = MHD_start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_progress, server,
		MHD_OPTION_LISTEN_SOCKET, descriptor, MHD_OPTION_NOTIFY_COMPLETED, on_completed,
		NULL, MHD_OPTION_CONNECTION_LIMIT, options->connections_max,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS_MAX, MHD_OPTION_END);
	if (server->daemon == NULL) {
		free(server);
		return error_new(arena, ERROR_SERVER, "cannot serve HTTP on %s",
				 address_format(address).text);
	}
	server->watch.descriptor =
		MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	wait_group_spawn(&server->driver, FIBER_FOREGROUND, drive, server);
	*started = server;
	return NULL;
}

struct address
http_server_address(const struct http_server *server)
{
	return server->options.address;
}

void
http_server_stop(struct http_server *server)
{
	if (server == NULL)
		return;
	server->refusing = true;
	wait_group_wait(&server->handlers);
	server->finished = true;
	watch_wake(&server->watch);
	wait_group_wait(&server->driver);
	struct MHD_Daemon *daemon = server->daemon;
	watch_free_with(&server->watch, server);
	MHD_stop_daemon(daemon);
}
