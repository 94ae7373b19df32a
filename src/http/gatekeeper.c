#include "http/gatekeeper.h"

#include <strings.h>

#include "cluster/cluster.h"
#include "http/login.h"
#include "query/access/access.h"
#include "query/access/audit.h"

static bool
is_among(const char *host, const char *names)
{
	size_t length = strcspn(host, ":");
	while (*names != '\0') {
		size_t name_length = strcspn(names, ", ");
		if (name_length == length && length > 0 && strncasecmp(host, names, length) == 0)
			return true;
		names += name_length + (names[name_length] != '\0');
	}
	return false;
}

static bool
is_origin(const char *origin, const char *scheme, const char *host)
{
	return host != NULL && strncasecmp(origin, scheme, strlen(scheme)) == 0 &&
	       strcasecmp(origin + strlen(scheme), host) == 0;
}

/*
 * A page can reach this port in two ways. From its own site, its browser sends an Origin that is
 * not ours. By pointing its own name at our address, it sends a Host that we do not know; but our
 * certificate is not for that name, and the browser has no password for it. A request with no Host
 * is no browser's: load balancers send such.
 */
struct error *
gatekeeper_check_browser(const struct router *router, const struct http_exchange *exchange)
{
	bool needs_login = access_requires_login(router->target->access[core_index()]);
	const char *host = http_header(exchange, "Host");
	const char *origin = http_header(exchange, "Origin");
	struct address address;
	if (!needs_login && !router->requires_tls && host != NULL &&
	    !address_parse(slice_of_string(host), 0, &address) && !is_among(host, "localhost") &&
	    !is_among(host, router->host_names))
		return error_unauthorized(exchange->arena,
					  "the Host header must be an IP address, localhost, the "
					  "node's listen address or one of its --http-hosts");
	/* A proxy in front of a node with logins may have taken TLS off. */
	bool takes_https = router->tls != NULL || needs_login;
	if (origin != NULL && !(takes_https && is_origin(origin, "https://", host)) &&
	    !(!router->requires_tls && is_origin(origin, "http://", host)))
		return error_unauthorized(exchange->arena,
					  "requests from another Origin are refused");
	return NULL;
}

struct error *
gatekeeper_admit(const struct admin_target *target, enum admin_access access,
		 const struct http_exchange *exchange, struct caller *caller)
{
	*caller = (struct caller){0};
	if (access == ADMIN_PUBLIC)
		return NULL;
	TRY(http_login(target->access[core_index()], exchange, caller));
	const struct cluster *cluster = target->clusters[core_index()];
	struct rights rights;
	TRY(rights_find(cluster, cluster->state->schema, exchange->arena, *caller, &rights));
	if (access == ADMIN_SUPERUSER && !rights.is_superuser)
		return error_unauthorized(exchange->arena, "Only superusers may use %s",
					  exchange->path);
	unsigned needed = access == ADMIN_OPERATE ? PERMISSION_EXECUTE
			  : access == ADMIN_READ  ? PERMISSION_SELECT
						  : 0;
	return rights_require(&rights, needed, resource_all(RESOURCE_ALL_MBEANS));
}

static void
put_argument(struct buffer *out, const struct admin_call *call, const char *name)
{
	const char *value = admin_argument(call, name);
	if (value != NULL)
		buffer_printf(out, " %s=%s", name, value);
}

void
gatekeeper_audit(const struct admin_call *call, const struct error *error)
{
	const struct admin_verb *verb = call->verb;
	struct buffer operation = buffer_in(call->arena);
	buffer_put_string(&operation, verb->name);
	admin_parameter_vec parameters = admin_parameters(call->arena, verb);
	vec_for_each(parameter, &parameters)
		put_argument(&operation, call, parameter->name);
	for (const struct admin_option *option = verb->options; option && option->name; option++)
		put_argument(&operation, call, option->name);
	struct audit_event event = {"ADMIN", call->caller, address_bytes(&call->exchange->peer),
				    .operation = buffer_string(&operation), .error = error};
	audit_change(call->target->access[core_index()], call->arena, &event);
}
