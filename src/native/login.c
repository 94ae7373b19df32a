#include "native/login.h"

#include "query/access/login.h"
#include "query/service.h"

#define TOKEN_BYTES_MAX (64 * KIB)

/* token = [whom to act as] NUL name NUL password. Cassandra ignores the first part too. */
static const char *
read_token(struct slice token, struct credentials *credentials)
{
	if (token.len > TOKEN_BYTES_MAX)
		return "The name and the password have more than 64 KiB";
	const uint8_t *second = token.len ? memrchr(token.ptr, 0, token.len) : NULL;
	if (second == NULL || second == token.ptr + token.len - 1)
		return "Password must not be null";
	const uint8_t *first = memrchr(token.ptr, 0, (size_t)(second - token.ptr));
	if (first == NULL || first + 1 == second)
		return "Authentication ID must not be null";
	if (memchr(token.ptr, 0, (size_t)(first - token.ptr)) != NULL)
		return "Credential format error: username or password is empty or contains "
		       "NUL(\\0) character";
	credentials->name = slice_of(first + 1, (size_t)(second - first - 1));
	credentials->password = slice_skip(token, (size_t)(second + 1 - token.ptr));
	return NULL;
}

struct error *
connection_log_in(struct connection *connection, struct arena *arena, struct slice token)
{
	struct credentials credentials = {.client = connection->peer};
	const char *fault = read_token(token, &credentials);
	if (fault != NULL)
		return error_new(arena, ERROR_BAD_CREDENTIALS, "%s", fault);
	struct caller caller;
	connection->stage = STAGE_CHECKING_LOGIN;
	struct error *error =
		access_login(connection->shard->service->access, arena, &credentials, &caller);
	connection->stage = error ? STAGE_AWAITING_LOGIN : STAGE_READY;
	/* Drivers take any other error at this stage for a passing one, and try for ever. */
	if (error != NULL && error->code == ERROR_UNAUTHORIZED)
		error->code = ERROR_BAD_CREDENTIALS;
	if (error == NULL)
		connection->caller = (struct caller){caller.role, xstrdup(caller.name)};
	return error;
}
