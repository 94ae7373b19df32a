#include "http/router.h"

#include <strings.h>

#include "http/json_writer.h"

enum {
	CONNECTIONS_MAX = 256,
	BODY_BYTES_MAX = 64 * 1024,
};

enum {
	HTTP_BAD_REQUEST = 400,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_WRONG_METHOD = 405,
	HTTP_SERVER_ERROR = 500,
	HTTP_UNAVAILABLE = 503,
};

static const struct route {
	const char *method;
	const char *path;
	admin_endpoint *endpoint;
	enum node_mode earliest_mode;
} routes[] = {
	{"GET", "/health", admin_health},
	{"GET", "/metrics", admin_metrics},
	{"GET", "/admin/info", admin_info},
	{"POST", "/admin/init", admin_init},
	{"GET", "/admin/status", admin_status, NODE_NORMAL},
	{"GET", "/admin/ring", admin_ring, NODE_NORMAL},
	{"GET", "/admin/describecluster", admin_describe_cluster, NODE_NORMAL},
	{"GET", "/admin/getendpoints", admin_get_endpoints, NODE_NORMAL},
	{"GET", "/admin/tablestats", admin_table_statistics, NODE_NORMAL},
	{"POST", "/admin/flush", admin_flush, NODE_NORMAL},
	{"POST", "/admin/compact", admin_compact, NODE_NORMAL},
	{"POST", "/admin/drain", admin_drain, NODE_NORMAL},
	{"POST", "/admin/enablehandoff", admin_enable_handoff, NODE_NORMAL},
	{"POST", "/admin/disablehandoff", admin_disable_handoff, NODE_NORMAL},
};

static bool
names_host(const char *header, const char *name)
{
	size_t length = strcspn(header, ":");
	return length == strlen(name) && strncasecmp(header, name, length) == 0;
}

/**
 * A web page can reach this port in two ways. From its own site, its browser sends an Origin that
 * is not ours. By pointing its own name at our address, it sends a Host that we do not know.
 */
static struct error *
check_caller(const struct router *router, struct http_exchange *exchange)
{
	const char *host = http_header(exchange, "Host") ?: "";
	const char *origin = http_header(exchange, "Origin");
	struct address address;
	if (!address_parse(slice_of_string(host), 0, &address) && !names_host(host, "localhost") &&
	    !names_host(host, router->host_name))
		return error_new(exchange->arena, ERROR_UNAUTHORIZED,
				 "the Host header must be an IP address, localhost or the node's "
				 "listen address");
	if (origin != NULL &&
	    strcasecmp(origin, arena_printf(exchange->arena, "http://%s", host)) != 0)
		return error_new(exchange->arena, ERROR_UNAUTHORIZED,
				 "requests from another Origin are refused");
	return NULL;
}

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

static struct error *
dispatch(const struct router *router, struct http_exchange *exchange)
{
	TRY(check_caller(router, exchange));
	const struct route *route = routes;
	while (route < routes + ARRAY_SIZE(routes) && strcmp(route->path, exchange->path) != 0)
		route++;
	if (route == routes + ARRAY_SIZE(routes))
		answer_failure(exchange, HTTP_NOT_FOUND, "there is no such path");
	else if (strcmp(route->method, exchange->method) != 0)
		answer_failure(
			exchange, HTTP_WRONG_METHOD,
			arena_printf(exchange->arena, "%s takes %s", route->path, route->method));
	else if (router->target->mode < route->earliest_mode)
		return error_new(exchange->arena, ERROR_BOOTSTRAPPING, "the node is still %s",
				 node_mode_name(router->target->mode));
	else
		return route->endpoint(router->target, exchange);
	return NULL;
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

struct error *
router_start(struct router *router, struct arena *arena, struct address address,
	     struct http_server **server)
{
	struct http_server_options options = {
		.address = address,
		.body_bytes_max = BODY_BYTES_MAX,
		.connections_max = CONNECTIONS_MAX,
		.handler = handle,
		.context = router,
	};
	return http_server_start(arena, &options, server);
}
