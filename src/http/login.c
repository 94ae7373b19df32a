#include "http/login.h"

#include <strings.h>

#include "http/base64.h"

#define TOKEN_PREFIX "Cassandra:"
#define BASIC_PREFIX "Basic "

static bool
split_at_colon(struct slice text, struct slice *before, struct slice *after)
{
	const uint8_t *colon = memchr(text.ptr, ':', text.len);
	if (colon == NULL)
		return false;
	*before = slice_of(text.ptr, (size_t)(colon - text.ptr));
	*after = slice_skip(text, before->len + 1);
	return true;
}

static bool
read_token(struct arena *arena, const char *token, struct credentials *credentials)
{
	struct slice name, password;
	return strncmp(token, TOKEN_PREFIX, strlen(TOKEN_PREFIX)) == 0 &&
	       split_at_colon(slice_of_string(token + strlen(TOKEN_PREFIX)), &name, &password) &&
	       base64_parse(arena, name, &credentials->name) &&
	       base64_parse(arena, password, &credentials->password);
}

static bool
read_basic(struct arena *arena, const char *header, struct credentials *credentials)
{
	struct slice pair;
	return header != NULL && strncasecmp(header, BASIC_PREFIX, strlen(BASIC_PREFIX)) == 0 &&
	       base64_parse(arena, slice_of_string(header + strlen(BASIC_PREFIX)), &pair) &&
	       split_at_colon(pair, &credentials->name, &credentials->password);
}

struct error *
http_login(struct access *access, const struct http_exchange *exchange, struct caller *caller)
{
	*caller = (struct caller){0};
	if (!access_requires_login(access))
		return NULL;
	struct arena *arena = exchange->arena;
	struct credentials credentials = {.client = exchange->peer, .are_repeated = true};
	const char *token =
		http_header(exchange, "Token") ?: http_header(exchange, "X-Cassandra-Token");
	const char *basic = http_header(exchange, "Authorization");
	bool is_read = token ? read_token(arena, token, &credentials)
			     : read_basic(arena, basic, &credentials);
	if (is_read && credentials.password.len > 0)
		return access_login(access, arena, &credentials, caller);
	return error_new(arena, ERROR_BAD_CREDENTIALS,
			 "This node requires a login: give manto --username, or send Basic "
			 "authorization or the header 'Token: " TOKEN_PREFIX
			 "<base64 name>:<base64 password>'");
}
