#include "cli/admin/http_client.h"

#include <ctype.h>

#define CONNECT_TIMEOUT_NS (10 * SECOND)
#define REPLY_BYTES_MAX (256 * MIB)
#define READ_BYTES (64 * KIB)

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

struct error *
http_call(struct arena *arena, struct address server, const char *method, const char *target,
	  struct http_reply *reply)
{
	SCOPED(socket_release) struct socket *socket = NULL;
	TRY(socket_connect(arena, NULL, server, deadline_after(CONNECT_TIMEOUT_NS), &socket));
	/* In version 1.0 the body is never chunked, and ends with the connection. */
	const char *request =
		arena_printf(arena, "%s %s HTTP/1.0\r\nHost: %s\r\nContent-Length: 0\r\n\r\n",
			     method, target, address_format(server).text);
	TRY(socket_write(socket, arena, slice_of_string(request), NO_DEADLINE));
	struct buffer received = buffer_in(arena);
	TRY(read_to_end(socket, arena, &received));

	const char *text = buffer_string(&received);
	const char *blank_line = strstr(text, "\r\n\r\n");
	if (strncmp(text, "HTTP/1.", strlen("HTTP/1.")) != 0 || blank_line == NULL)
		return error_new(arena, ERROR_PROTOCOL, "%s %s", address_format(server).text,
				 received.len == 0
					 ? "hung up without an answer"
					 : "does not speak HTTP; the admin port is usually 8181");
	reply->status = (unsigned)strtoul(text + strlen("HTTP/1.1"), NULL, 10);
	reply->body = slice_skip(buffer_slice(&received), (size_t)(blank_line + 4 - text));
	return NULL;
}
