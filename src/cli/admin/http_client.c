#include "cli/admin/http_client.h"

#include <ctype.h>

#include "http/base64.h"
#include "http/status.h"
#include "types/json.h"

#define CONNECT_TIMEOUT_NS (10 * SECOND)
#define REPLY_BYTES_MAX (256 * MIB)
#define READ_BYTES (64 * KIB)
#define LENGTH_HEADER "Content-Length:"

void
url_put_escaped(struct buffer *out, const char *text)
{
	for (const uint8_t *at = (const uint8_t *)text; *at != '\0'; at++)
		buffer_printf(out, isalnum(*at) || *at == '_' ? "%c" : "%%%02X", *at);
}

static struct error *
read_to_end(struct socket *socket, struct arena *arena, struct buffer *received)
{
	for (size_t count = 1; count > 0 && received->len < REPLY_BYTES_MAX; received->len += count)
		TRY(socket_read(socket, arena, buffer_reserve(received, READ_BYTES), READ_BYTES,
				NO_DEADLINE, &count));
	return NULL;
}

static struct slice
compose_request(struct arena *arena, const struct http_node *node, const char *method,
		const char *target, struct slice body)
{
	struct buffer out = buffer_in(arena);
	/* In version 1.0 the answer is never chunked, and ends with the connection. */
	buffer_printf(&out, "%s %s HTTP/1.0\r\nHost: %s\r\nContent-Length: %zu\r\n", method, target,
		      address_format(node->address).text, body.len);
	if (node->login.user != NULL) {
		buffer_put_string(&out, "Authorization: Basic ");
		base64_put(&out, slice_of_string(arena_printf(arena, "%s:%s", node->login.user,
							      node->login.password)));
		buffer_put_string(&out, "\r\n");
	}
	buffer_put_string(&out, "\r\n");
	buffer_put(&out, body);
	return buffer_slice(&out);
}

static struct error *
exchange(struct arena *arena, const struct http_node *node, const char *method, const char *target,
	 struct slice body, struct http_reply *reply)
{
	SCOPED(socket_release) struct socket *socket = NULL;
	uint64_t deadline = deadline_after(CONNECT_TIMEOUT_NS);
	struct error *error = socket_connect(arena, NULL, node->address, deadline, &socket);
	if (error != NULL && error->os_error == ECONNREFUSED)
		return error_new(arena, ERROR_SERVER,
				 "%s; is a node running there? Name it with -h HOST",
				 error->message);
	TRY(error);
	TRY(socket_connect_tls(socket, arena, node->tls, deadline));
	/* A node that refuses the request may hang up on the rest, and its answer says more. */
	struct error *unsent = socket_write(
		socket, arena, compose_request(arena, node, method, target, body), NO_DEADLINE);
	struct buffer received = buffer_in(arena);
	error = read_to_end(socket, arena, &received) ?: unsent;

	const char *text = buffer_string(&received);
	const char *blank_line = strstr(text, "\r\n\r\n");
	if (strncmp(text, "HTTP/1.", strlen("HTTP/1.")) != 0 || blank_line == NULL)
		return error
			       ?: error_new(arena, ERROR_PROTOCOL, "%s %s",
					    address_format(node->address).text,
					    received.len == 0 ? "hung up without an answer"
							      : "does not speak HTTP; the admin "
								"port is usually 8181");
	reply->body = slice_skip(buffer_slice(&received), (size_t)(blank_line + 4 - text));
	const char *length = strcasestr(text, "\r\n" LENGTH_HEADER);
	if (length != NULL && length < blank_line &&
	    strtoull(length + strlen("\r\n" LENGTH_HEADER), NULL, 10) > reply->body.len)
		return error_os(arena, ECONNRESET, "the answer from %s was cut short",
				address_format(node->address).text);
	reply->status = (unsigned)strtoul(text + strlen("HTTP/1.1"), NULL, 10);
	return NULL;
}

static struct error *
refusal_of(struct arena *arena, const struct http_node *node, const struct http_reply *reply)
{
	const struct json *answer, *reason = NULL;
	if (json_parse(arena, reply->body, &answer) == NULL && answer->kind == JSON_OBJECT)
		reason = json_member(answer, "error");
	if (reason != NULL)
		return error_new(arena, ERROR_SERVER, "%.*s", SLICE_PRINT(reason->text));
	return error_new(arena, ERROR_PROTOCOL, "the answer from %s (HTTP %u) is not Manto's",
			 address_format(node->address).text, reply->status);
}

struct error *
http_call(struct arena *arena, const struct http_node *node, const char *method, const char *target,
	  struct slice body, struct http_reply *reply)
{
	*reply = (struct http_reply){0};
	TRY(exchange(arena, node, method, target, body, reply));
	return reply->status == HTTP_OK ? NULL : refusal_of(arena, node, reply);
}
